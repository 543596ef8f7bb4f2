"""Timing of an interaction inside the browser, to the second frame after its script ends."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

from playwright.sync_api import BrowserContext, Page
from playwright.sync_api import TimeoutError as PlaywrightTimeoutError

from lbsn_core.services.jobs import WorkspaceJobs
from tests.browser import harness

CLICK_TIMEOUT_SECONDS = harness.TIMEOUT_SECONDS / 15
# Until the first event, the start is that of the navigation.
_TIMER_SCRIPT = """
let startMs = 0, running = false;
for (const kind of ["pointerup", "keydown", "change"])
    addEventListener(kind, () => { startMs = performance.now(); window.seconds = null }, true);
new MutationObserver(changes => {
    const state = changes[0].target.dataset.testScriptState;
    if (state === "running" || state === "rerunRequested") running = true;
    if (state !== "notRunning" || !running) return;
    running = false;
    requestAnimationFrame(() => requestAnimationFrame(() => {
        if (!running) window.seconds ??= (performance.now() - startMs) / 1000;
    }));
}).observe(document, {subtree: true, attributeFilter: ["data-test-script-state"]});
"""


@dataclass(frozen=True)
class Click:
    """A timed interaction. `is_warm` is False for the first opening of its page on the server."""

    page_name: str
    name: str
    seconds: float
    is_warm: bool


@dataclass
class ClickTimer:
    """The `clicks` made in `tab`, and the names of those that timed out (`failures`)."""

    tab: Page
    jobs: WorkspaceJobs
    page_name: str = ""
    clicks: list[Click] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)

    def measure(self, name: str, action: Callable[[], object], is_warm: bool = True) -> None:
        """Time the rerun that `action` causes. Then wait, untimed, for any job that it started."""
        self.tab.set_default_timeout(CLICK_TIMEOUT_SECONDS * 1000)
        try:
            action()
            self.clicks.append(Click(self.page_name, name, get_elapsed_seconds(self.tab), is_warm))
        except PlaywrightTimeoutError:
            self.failures.append(f"{self.page_name}: {name}")
        self.tab.set_default_timeout(harness.TIMEOUT_SECONDS * 1000)
        self.wait_until_idle()

    def wait_until_idle(self) -> None:
        def is_idle() -> bool:
            harness.wait_for_script(self.tab)
            return all(status.state != "running" for status in self.jobs.list_statuses())

        harness.wait_until(is_idle, self.tab, timeout_seconds=math.inf)
        self.tab.get_by_test_id("stProgress").first.wait_for(state="detached")
        # Software rendering continues after a script ends, and must not count for the next click.
        self.tab.evaluate("new Promise(done => requestIdleCallback(done, {timeout: 10000}))")


def open_timed_tab(context: BrowserContext) -> Page:
    tab = harness.open_tab(context)
    tab.add_init_script(_TIMER_SCRIPT)
    return tab


def get_elapsed_seconds(tab: Page) -> float:
    """Wait for the script to end, and return the seconds since the last event or the navigation."""
    return tab.wait_for_function("window.seconds").json_value()
