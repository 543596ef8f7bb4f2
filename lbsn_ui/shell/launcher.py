"""The server process of `lbsn app`: validate the configuration, start Streamlit, print the link."""

import os
import threading
import time

from streamlit import cli_util, config, runtime
from streamlit.web import bootstrap

from lbsn_core.storage.launch_token import get_stored_token
from lbsn_core.storage.workspace import Workspace
from lbsn_core.utils.resources import APP_DIRECTORY
from lbsn_ui.shell import owner_token
from lbsn_ui.shell.preload import preload_dashboard
from lbsn_ui.shell.sign_in import is_sign_in_required


def run_server() -> None:
    """Serve until interrupted. Raises `SignInConfigError` before a port is opened."""
    os.environ[owner_token.LAUNCHER_VARIABLE] = "1"
    # As in `streamlit run`, this adds the script's .streamlit directory to the search path.
    script = config._main_script_path = str(APP_DIRECTORY / "app.py")
    bootstrap.load_config_options({})
    has_owner = (
        not os.environ.get("LBSN_DEMO")
        and not is_sign_in_required()
        and config.get_option("server.address") in owner_token.LOOPBACK_HOSTS
    )
    preload_dashboard()
    # Streamlit's own banner and browser tab would have no token.
    overrides = {"server.headless": True, "logger.hideWelcomeMessage": True} if has_owner else {}
    if has_owner:
        arguments = get_stored_token(Workspace().root), not config.get_option("server.headless")
        threading.Thread(target=_announce_link, args=arguments, daemon=True).start()
    for name, value in overrides.items():
        config.set_option(name, value)
    bootstrap.run(script, False, [], overrides)


def _announce_link(stored_token: str, open_browser: bool) -> None:
    # The runtime starts after the socket is bound, so `server.port` is final by then.
    while not runtime.exists() or runtime.get_instance().state is runtime.RuntimeState.INITIAL:
        time.sleep(0.05)
    owner_token.print_link(stored_token)
    if open_browser:
        cli_util.open_browser(owner_token.build_link(owner_token.verifier.issue_single_use_token()))


if __name__ == "__main__":
    run_server()
