"""`lbsn app`."""

import os
import runpy

import click


@click.command("app")
@click.option("--port", type=click.IntRange(1, 65535), help="[default: 8501, or the next free one]")
@click.option("--demo", is_flag=True, help="Give each visitor a private workspace that expires.")
@click.option("--no-browser", is_flag=True, help="Do not open a browser.")
def command(port: int | None, demo: bool, no_browser: bool) -> None:
    """Open the dashboard, on this machine only. The printed link opens your workspace."""
    if demo:
        os.environ["LBSN_DEMO"] = "1"
        # A demo has no persistent workspace to protect, and is served under any host name.
        os.environ.setdefault("STREAMLIT_SERVER_ALLOWED_HOSTS", "*")
        os.environ.setdefault("STREAMLIT_SERVER_MAX_UPLOAD_SIZE", "50")
    if port:
        os.environ["STREAMLIT_SERVER_PORT"] = str(port)
    if no_browser:
        os.environ["STREAMLIT_SERVER_HEADLESS"] = "true"
    # Run as a program, because the core imports neither Streamlit nor the dashboard.
    runpy.run_module("lbsn_ui.shell.launcher", run_name="__main__")
