"""A real dashboard server on loopback, and a Chromium that can connect to nothing else."""

import os
import re
import shutil
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import parse_qs, urlsplit

from filelock import FileLock
from playwright.sync_api import expect, sync_playwright
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg

from lbsn_core.execution.worker import MAX_CONCURRENT_JOBS
from lbsn_core.services.jobs import WorkspaceJobs
from lbsn_core.storage.launch_token import get_cookie_name, get_stored_token
from lbsn_core.storage.workspace import Workspace
from lbsn_core.utils.resources import APP_DIRECTORY

LBSN_COMMAND = [sys.executable, "-c", "from lbsn_core.cli import main; main()"]
TIMEOUT_SECONDS = int(os.environ.get("LBSN_TEST_TIMEOUT", 90))
POLL_SECONDS = 0.05
LOOPBACK_HOSTS = ("127.0.0.1", "localhost")
VIEWPORT = {"width": 1280, "height": 900}
expect.set_options(timeout=TIMEOUT_SECONDS * 1000)
# Every owner's browser context gets the token cookie of every server, whichever is created first.
_owner_contexts = set()
_owner_cookies = {}


def find_chromium():
    """Return the path of `LBSN_CHROMIUM` or of the first installed Chromium, or None."""
    preferred = os.environ.get("LBSN_CHROMIUM", "chromium-headless-shell")
    names = [preferred, "chromium", "chromium-browser", "google-chrome"]
    return next(filter(None, map(shutil.which, names)), None)


def find_free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def wait_until(condition, tab=None, timeout_seconds=TIMEOUT_SECONDS):
    """Poll `condition()` and return its first truthy value, or raise `TimeoutError`.

    Pass `tab` if the condition depends on browser events: `time.sleep` does not dispatch them.
    """
    deadline = time.monotonic() + timeout_seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"{condition} was still false after {timeout_seconds} s")
        if tab:
            tab.wait_for_timeout(POLL_SECONDS * 1000)
        else:
            time.sleep(POLL_SECONDS)
    return value


@contextmanager
def run_server(root, *options, env=None, port=None, use_launcher=True, output=None):
    """Serve the workspace at `root`, and yield the server's URL without a token.

    Args:
        options: Appended to the command line.
        env: Added to the server's environment.
        use_launcher: Run `lbsn app` if true, and `streamlit run` otherwise.
        output: An open file that receives standard output and standard error.
    """
    port = port or find_free_port()
    command = [*LBSN_COMMAND, "app", "--no-browser", "--port", str(port)]
    if not use_launcher:
        command = [sys.executable, "-m", "streamlit", "run", str(APP_DIRECTORY / "app.py")]
        command += ["--server.headless=true", f"--server.port={port}"]
    _register_owner_cookie(Workspace(root).root)
    directories = {"LBSN_WORKSPACE": str(root), "LBSN_VISITORS": str(Path(root, "visitors"))}
    server = subprocess.Popen(
        [*command, *options],
        env=os.environ | directories | (env or {}),
        stdout=output or subprocess.DEVNULL,
        stderr=output,
    )
    try:
        wait_until(lambda: server.poll() is not None or _is_listening(port))
        assert server.poll() is None, f"The server exited with code {server.returncode}"
        yield f"http://127.0.0.1:{port}"
    finally:
        server.kill()
        server.wait()
        cancel_jobs(root)


def _is_listening(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
        return True
    return False


def _register_owner_cookie(root):
    name, token = get_cookie_name(root), get_stored_token(root)
    cookie = _owner_cookies[name] = {"name": name, "value": token, "url": "http://127.0.0.1"}
    for context in list(_owner_contexts):
        context.add_cookies([cookie])


def cancel_jobs(root):
    """Cancel the jobs of the workspace at `root`, of its visitors and of its signed-in users."""
    for directory in [root, *Path(root).glob("visitors/[!.]*"), *Path(root).glob("people/*")]:
        WorkspaceJobs(Workspace(directory)).cancel_all()


@contextmanager
def hold_job_slots(slots_directory):
    """Lock every job slot in `slots_directory`, so that submitted jobs stay queued."""
    with ExitStack() as locks:
        for slot in range(MAX_CONCURRENT_JOBS):
            locks.enter_context(FileLock(slots_directory / f".slot-{slot}"))
        yield


@contextmanager
def launch_chromium(*extra_flags):
    """Yield a browser whose first context is an owner's, with HTTP and V8 code caches on disk.

    Hosts other than `LOOPBACK_HOSTS`, IP literals included, do not resolve and are also assigned
    to a proxy that refuses connections. Playwright's `route` would disable both caches.
    """
    with socket.socket() as proxy, TemporaryDirectory() as profile, sync_playwright() as playwright:
        proxy.bind(("127.0.0.1", 0))  # Reserves the port, and never listens.
        flags = [
            f"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE {', EXCLUDE '.join(LOOPBACK_HOSTS)}",
            f"--proxy-server=127.0.0.1:{proxy.getsockname()[1]}",
            # `<-loopback>` removes the implicit bypass, which includes link-local addresses.
            f"--proxy-bypass-list=<-loopback>;{';'.join(LOOPBACK_HOSTS)}",
            "--disable-quic",
            # A software GPU for WebGL alone: compositing with it takes four times the CPU.
            "--use-angle=swiftshader-webgl",
            "--enable-unsafe-swiftshader",
        ]
        context = playwright.chromium.launch_persistent_context(
            profile, executable_path=find_chromium(), args=[*flags, *extra_flags], viewport=VIEWPORT
        )
        browser = context.browser
        try:
            _configure_context(context, is_owner=True)
            yield browser
        finally:
            _owner_contexts.difference_update(browser.contexts)
            context.close()


def create_context(browser, is_owner=True, viewport=VIEWPORT, **options):
    """Return a context with its own cookies and empty caches.

    With `is_owner`, it holds the launch token of each workspace passed to `run_server`.
    """
    context = browser.new_context(viewport=viewport, **options)
    _configure_context(context, is_owner)
    return context


def _configure_context(context, is_owner):
    context.set_default_timeout(TIMEOUT_SECONDS * 1000)
    if is_owner:
        context.add_cookies(list(_owner_cookies.values()))
        _owner_contexts.add(context)
        context.on("close", lambda closed: _owner_contexts.discard(closed))


class RerunTracker:
    """Reads a tab's WebSocket frames to tell whether a rerun that it requested is unfinished."""

    def __init__(self):
        self.state, self.is_fragment = "finished", False

    def attach(self, websocket):
        self.state = "finished"
        websocket.on("framesent", self.handle_sent_frame)
        websocket.on("framereceived", self.handle_received_frame)

    def handle_sent_frame(self, payload):
        message = BackMsg.FromString(payload)
        if message.HasField("rerun_script") and not message.rerun_script.is_auto_rerun:
            self.state, self.is_fragment = "requested", bool(message.rerun_script.fragment_id)

    def handle_received_frame(self, payload):
        message = ForwardMsg.FromString(payload)
        if self.state == "requested" and message.HasField("new_session"):
            self.state = "running"
        elif self.state == "running" and message.HasField("script_finished"):
            final_statuses = [ForwardMsg.FINISHED_SUCCESSFULLY]
            if self.is_fragment:  # Otherwise a finished fragment is one with `run_every`.
                final_statuses.append(ForwardMsg.FINISHED_FRAGMENT_RUN_SUCCESSFULLY)
            if message.script_finished in final_statuses:
                self.state = "finished"


def open_tab(context):
    """Return a new page. Its `external_urls` lists its requests to hosts other than loopback."""
    tab = context.new_page()
    tab.external_urls, tab.reruns = [], RerunTracker()

    def record_request(request):
        if urlsplit(request.url).hostname not in (None, *LOOPBACK_HOSTS):
            tab.external_urls.append(request.url)

    tab.on("request", record_request)
    tab.on("websocket", tab.reruns.attach)
    return tab


def wait_for_render(tab):
    """Wait for two frames and their follow-up tasks, in which React commits pending updates."""
    tab.evaluate("""async () => {
        for (const _ of [1, 2]) await new Promise(r => requestAnimationFrame(() => setTimeout(r)));
    }""")


def wait_for_script(tab):
    """Wait until the last requested rerun has finished and rendered. Fail if the page crashed."""
    tab.locator("h1").first.wait_for()
    wait_for_render(tab)
    wait_until(lambda: tab.reruns.state == "finished", tab)
    wait_for_render(tab)
    tab.locator('[data-testid="stApp"][data-test-script-state="notRunning"]').wait_for()
    assert not tab.get_by_test_id("stException").count(), "The page crashed: see the server's log"


def open_url(tab, url):
    tab.goto(url)
    wait_for_script(tab)


def open_page(tab, page_name):
    """Follow the sidebar's link to `page_name`, without reloading the app."""
    tab.get_by_test_id("stSidebar").get_by_role("link", name=page_name).click()
    title = "LBSN" if page_name == "Home" else page_name
    tab.get_by_role("heading", level=1, name=title).wait_for()
    wait_for_script(tab)


def open_section(tab, name):
    """Select the `st.tabs` section whose label contains `name`."""
    tab.get_by_role("tab", name=name).click()
    wait_for_script(tab)


def get_query_parameter(tab, name):
    """Return the value of `name` in the tab's URL, or None, as it briefly is during a change."""
    return parse_qs(urlsplit(tab.url).query).get(name, [None])[0]


def select_option(tab, label, text, exact=False):
    """Type `text` into the select box with `label`, and select the first matching option."""
    box = tab.get_by_test_id("stSelectbox").filter(has=tab.get_by_text(label, exact=True))
    box.get_by_role("combobox").click()
    box.get_by_role("combobox").fill(text)
    tab.get_by_role("option", name=text, exact=exact).first.click()
    wait_for_script(tab)


def click_canvas(tab, x, y, is_hovered, is_selected):
    """Hover over a point until `is_hovered()`, then click it until `is_selected()`.

    A canvas handles the pointer only once it has drawn, and deck.gl discards a click whose
    `pointerdown` took over 250 ms to handle, as it can on a loaded machine.
    """

    def hover_point():
        tab.mouse.move(x + 1, y)
        tab.mouse.move(x, y)
        wait_for_render(tab)
        return is_hovered()

    def click_point():
        wait_until(hover_point, tab)
        tab.mouse.down()
        tab.mouse.up()
        with suppress(TimeoutError):
            wait_until(is_selected, tab, timeout_seconds=3)
        wait_for_script(tab)
        return is_selected()

    wait_until(click_point, tab)


def upload_files(tab, server_url, paths):
    """Load `paths` as a dataset on the Data page, with the inferred column roles."""
    open_url(tab, f"{server_url}/data")
    initial_url = tab.url
    tab.locator("input[type=file]").set_input_files(paths)
    for path in paths:
        tab.locator("strong", has_text=Path(path).name).wait_for()
    wait_for_script(tab)
    tab.get_by_role("button", name=re.compile(r"\bLoad$")).click()
    tab.wait_for_url(lambda url: url != initial_url)
    wait_for_script(tab)


def download_file(tab, button_name):
    """Click the first button that matches `button_name`, and return the downloaded file's path."""
    with tab.expect_download() as download:
        tab.get_by_role("button", name=button_name).first.click()
    return download.value.path()
