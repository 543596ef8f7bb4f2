"""The time in Chromium from a changed slider on Train to that attempt's scores.

python -m benchmarks.tuning DATA [--attempts N] [--pause SECONDS]

Each attempt moves the geographic step (or ρ, without coordinates), and clicks Train at once. Before
it, the page is left alone for `--pause` seconds, as while a person reads the previous scores. The
first attempt also scores NBI. "Walks" is a slider change alone, until the page has been redrawn.
"""

import re
import statistics
import time
from tempfile import TemporaryDirectory

import click
from playwright.sync_api import Page

from lbsn_core.cli.data_options import add_data_options
from lbsn_core.data.dataset import Dataset
from lbsn_core.services.tuning import AttemptRepository
from lbsn_core.storage.workspace import Workspace
from tests.browser import harness


def move_slider(tab: Page, label: str) -> None:
    """Lower the slider by a step, and wait until the browser has sent its value."""
    tab.get_by_role("slider", name=label).press("ArrowLeft")
    harness.wait_until(lambda: tab.reruns.state != "finished", tab)


def time_attempt(tab: Page, slider_label: str, number: int) -> tuple[float, float]:
    """Return the seconds until attempt `number` has its scores, and until the page is complete."""
    start = time.perf_counter()
    move_slider(tab, slider_label)
    tab.get_by_role("button", name=re.compile(r"\bTrain$")).click()
    heading = f"Attempt {number} ·"
    tab.wait_for_function(
        "heading => [heading, 'Link AUC'].every(text => document.body.textContent.includes(text))",
        arg=heading,
        polling=50,
    )
    scores_seconds = time.perf_counter() - start
    harness.wait_for_script(tab)
    return scores_seconds, time.perf_counter() - start


@click.command(help=__doc__)
@add_data_options
@click.option("--attempts", "attempt_count", type=click.IntRange(1, 20), default=5)
@click.option("--pause", "pause_seconds", type=click.FloatRange(0), default=5.0)
def main(dataset: Dataset, attempt_count: int, pause_seconds: float) -> None:
    label = "Geographic step" if "coordinates" in dataset.features else "Return weight"
    with TemporaryDirectory() as directory, harness.launch_chromium() as browser:
        workspace = Workspace(directory)
        workspace.add_dataset(dataset, "Benchmark")
        with harness.run_server(workspace.root, env={"LBSN_BASEMAP": "none"}) as server_url:
            tab = harness.open_tab(browser.contexts[0])
            harness.open_url(tab, f"{server_url}/train?dataset={dataset.digest}")
            print(f"{'Attempt':>7}{'Fit':>10}{'Scores':>10}{'Projection':>12}")
            all_seconds = []
            for number in range(1, attempt_count + 1):
                tab.wait_for_timeout(1000 * pause_seconds)
                scores, complete = time_attempt(tab, label, number)
                fit = AttemptRepository(workspace, dataset.digest).list_attempts()[-1].seconds
                print(f"{number:7}{fit:8.2f} s{scores:8.2f} s{complete:10.2f} s", flush=True)
                all_seconds.append(scores)
            tab.wait_for_timeout(1000 * pause_seconds)
            start = time.perf_counter()
            move_slider(tab, label)
            harness.wait_for_script(tab)
            print(f"Walks: {time.perf_counter() - start:.2f} s")
    print(f"Slider to scores: median {statistics.median(all_seconds):.2f} s")


if __name__ == "__main__":
    main()
