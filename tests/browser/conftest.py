"""One browser and one server per pytest worker, configured to use little CPU time."""

import os

import pytest

from lbsn_core.storage.workspace import Workspace
from tests.browser import harness

SERVER_ENVIRONMENT = {
    "LBSN_BASEMAP": "none",
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
}
CHROMIUM_FLAGS = [
    # Pages live for seconds, which does not repay V8's optimising compilers.
    "--js-flags=--no-maglev --no-turbofan --no-flush-bytecode --single-threaded-gc",
    # The tabs of a context share a renderer, and so its compiled scripts.
    "--process-per-site",
]
DISABLE_ANIMATIONS = """{
    const sheet = new CSSStyleSheet();
    sheet.replaceSync(`*, ::before, ::after {
        animation-duration: 1ms !important; animation-iteration-count: 1 !important;
        transition-duration: 0s !important; caret-color: transparent !important }`);
    document.adoptedStyleSheets.push(sheet);
}"""
# Compiling a chart's shaders for the software GPU takes one to two seconds of CPU.
DISABLE_WEBGL = """{
    const {getContext} = HTMLCanvasElement.prototype;
    HTMLCanvasElement.prototype.getContext = function (type, ...options) {
        return type.includes("webgl") ? null : getContext.call(this, type, ...options);
    };
}"""


@pytest.fixture(scope="package", autouse=True)
def browser():
    if not harness.find_chromium():
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop("No browser: install Chromium, or set LBSN_CHROMIUM to Chrome's path")
    with pytest.MonkeyPatch.context() as patch, harness.launch_chromium(*CHROMIUM_FLAGS) as browser:
        for name, value in SERVER_ENVIRONMENT.items():
            patch.setenv(name, value)
        yield browser


@pytest.fixture
def create_tab(browser):
    """A factory of tabs, which are closed after the test.

    A tab opens in `context` if one is passed, in a new context if there are `context_options`
    for `harness.create_context`, and otherwise in the owner's shared context, with warm caches.
    """
    shared_context, tabs = browser.contexts[0], []

    def create_tab(context=None, webgl=False, **context_options):
        if context_options:
            context = harness.create_context(browser, **context_options)
        tab = harness.open_tab(context or shared_context)
        tab.add_init_script(DISABLE_ANIMATIONS if webgl else DISABLE_ANIMATIONS + DISABLE_WEBGL)
        tabs.append(tab)
        return tab

    yield create_tab
    for tab in tabs:
        tab.close()
    for context in set(browser.contexts) - {shared_context}:
        context.close()


@pytest.fixture
def tab(create_tab):
    return create_tab()


@pytest.fixture
def webgl_tab(create_tab):
    return create_tab(webgl=True)


@pytest.fixture(scope="package")
def workspace(tmp_path_factory):
    """The shared server's workspace. Each module adds datasets that no other module uses."""
    return Workspace(tmp_path_factory.mktemp("workspace"))


@pytest.fixture(scope="package")
def shared_server_url(browser, workspace):
    with harness.run_server(workspace.root) as url:
        browser.contexts[0].pages[0].goto(f"{url}/_stcore/health")  # Keeps the renderer alive.
        yield url


@pytest.fixture
def server_url(shared_server_url, workspace):
    yield shared_server_url
    harness.cancel_jobs(workspace.root)


@pytest.fixture(scope="package")
def spare_port():
    """A port for short-lived servers. Reusing one keeps the browser's caches, keyed by URL."""
    return harness.find_free_port()
