"""How long each page takes in Chromium: on a fresh server, and then to answer each click.

python -m benchmarks.pages DATA [--workspace DIRECTORY] [--page NAME]... [--fresh NAME]...

Models and runs are computed first, and kept in --workspace. The clicks go to a copy of it. Each is
timed inside the browser, to the second frame after the page's script ends. Every click but a
page's first opening counts as warm, although most are the first use of their control. A fresh
server's first page is timed in a browser with empty caches, from the request and from the launch.
"""

import shutil
import statistics
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import click
from playwright.sync_api import Browser

from benchmarks.page_clicks import (
    measure_opening,
    measure_page,
    measure_versions,
    write_next_export,
)
from benchmarks.page_timer import Click, ClickTimer, get_elapsed_seconds, open_timed_tab
from benchmarks.page_workspace import prepare_results
from lbsn_core.cli.data_options import add_data_options
from lbsn_core.data.dataset import Dataset
from lbsn_core.services.jobs import WorkspaceJobs
from lbsn_core.storage.workspace import Workspace
from lbsn_ui.shell.frame import NAVIGATION
from tests.browser import harness

PATHS = {
    name: "" if script == "app.py" else Path(script).stem
    for group in NAVIGATION.values()
    for script, name, _ in group
}
FRESH_PAGES = "Home", "Campaign", "Embedding space"
SLOW_CLICK_SECONDS = 1
PAGE_NAME = click.Choice(list(PATHS))


@click.command(help=__doc__)
@add_data_options
@click.option("--workspace", type=Path, help="Keep models here from run to run.")
@click.option("--page", "names", type=PAGE_NAME, multiple=True, help="By default, every page.")
@click.option(
    "--fresh",
    "fresh_names",
    type=PAGE_NAME,
    multiple=True,
    help=f"Time this as a first page. By default, each --page, or {', '.join(FRESH_PAGES)}.",
)
@click.option("--verbose", is_flag=True, help="Also print every click.")
def main(
    dataset: Dataset,
    workspace: Path | None,
    names: tuple[str, ...],
    fresh_names: tuple[str, ...],
    verbose: bool,
) -> None:
    with TemporaryDirectory() as temporary_directory:
        prepared = Workspace(workspace or Path(temporary_directory, "prepared"))
        prepared.add_dataset(dataset, "Benchmark")
        prepare_results(prepared, dataset)
        root = shutil.copytree(prepared.root, Path(temporary_directory, "copy"))
        with harness.launch_chromium() as browser:
            first_pages = {
                name: measure_first_page(browser, root, f"{PATHS[name]}?dataset={dataset.digest}")
                for name in fresh_names or names or FRESH_PAGES
            }
            timer = measure_clicks(browser, root, dataset, names or tuple(PATHS))
    print(format_report(timer.clicks, first_pages))
    if verbose:
        for each in timer.clicks:
            print(f"{each.seconds:5.2f} s  {each.page_name}: {each.name}")
    if timer.failures:
        raise click.ClickException(f"These clicks timed out: {'; '.join(timer.failures)}.")


def measure_first_page(browser: Browser, root: Path, path: str) -> tuple[float, float]:
    """Return the seconds to a fresh server's page `path`, from the request and from the launch."""
    with harness.create_context(browser) as context:
        tab, start = open_timed_tab(context), time.perf_counter()
        with harness.run_server(root) as server_url:
            launch_seconds = time.perf_counter() - start
            tab.goto(f"{server_url}/{path}")
            seconds = get_elapsed_seconds(tab)
            harness.wait_for_script(tab)
    return seconds, launch_seconds + seconds


def measure_clicks(
    browser: Browser, root: Path, dataset: Dataset, names: tuple[str, ...]
) -> ClickTimer:
    """Time the clicks of the pages `names`, on one server. They change the workspace at `root`."""
    user_ids = list(dataset.users.index[(-dataset.follower_counts).argsort()[:2]])
    with harness.run_server(root) as server_url, harness.create_context(browser) as context:
        timer = ClickTimer(open_timed_tab(context), WorkspaceJobs(Workspace(root)))
        harness.open_url(timer.tab, f"{server_url}/?dataset={dataset.digest}")
        timer.wait_until_idle()
        for name in names:
            measure_opening(timer, name, is_warm=name == "Home")
            measure_page(timer, user_ids)
        if "Data" in names:
            write_next_export(dataset, export := root.parent / "next.csv")
            measure_versions(timer, export, has_campaign="Campaign" in names)
    return timer


def format_report(clicks: list[Click], first_pages: dict[str, tuple[float, float]]) -> str:
    """Return a Markdown table with a row for each page and one for all, and the slow clicks."""
    lines = [
        "| Page | First page: from the request | From the launch | First opening "
        "| Warm clicks | Median | Slowest |",
        "|---" * 7 + "|",
    ]

    def format_row(name: str, first_seconds: list[float | None], warm: list[Click]) -> str:
        cells = ["" if seconds is None else f"{seconds:.2f} s" for seconds in first_seconds]
        if slowest := max(warm, key=lambda each: each.seconds, default=None):
            label = slowest.name if name in PATHS else f"{slowest.page_name}: {slowest.name}"
            median = statistics.median(each.seconds for each in warm)
            cells += [str(len(warm)), f"{median:.2f} s", f"{slowest.seconds:.2f} s ({label})"]
        return f"| {' | '.join([name, *cells])} |"

    warm = [each for each in clicks if each.is_warm]
    openings = {each.page_name: each.seconds for each in clicks if not each.is_warm}
    for name in PATHS:
        if (
            page_clicks := [each for each in warm if each.page_name == name]
        ) or name in first_pages:
            first_seconds = [*first_pages.get(name, (None, None)), openings.get(name)]
            lines.append(format_row(name, first_seconds, page_clicks))
    lines.append(format_row("All", [None] * 3, warm))
    slow_clicks = [
        f"{each.page_name}: {each.name} ({each.seconds:.2f} s)"
        for each in warm
        if each.seconds > SLOW_CLICK_SECONDS
    ]
    lines += ["", f"Warm clicks over {SLOW_CLICK_SECONDS} s: {'; '.join(slow_clicks) or 'none'}."]
    return "\n".join(lines)


if __name__ == "__main__":
    main()
