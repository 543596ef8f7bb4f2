"""Remake the screenshots in docs/, on the sample.

python -m benchmarks.screenshots [--image NAME]... [--workspace DIRECTORY]

The campaign images come last, because they launch a campaign and append the sample's next month.
"""

import io
import shutil
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import click
from PIL import Image
from playwright.sync_api import Page

from lbsn_core.utils.resources import APP_DIRECTORY
from tests.browser import harness

VENUE = "v196"
WIDTH = 1280
JOB_TIMEOUT_SECONDS = 900


def open_finished_page(tab: Page, url: str) -> None:
    """Open `url`, and wait for the jobs that it starts."""
    harness.open_url(tab, url)
    wait_for_jobs(tab)


def wait_for_jobs(tab: Page) -> None:
    """Wait until the page shows no progress bar. The end of one job can start another."""

    def is_idle() -> bool:
        tab.wait_for_timeout(1000)
        harness.wait_for_script(tab)
        return not tab.get_by_test_id("stProgress").count()

    harness.wait_until(is_idle, tab, JOB_TIMEOUT_SECONDS)


def click_button(tab: Page, name: str) -> None:
    tab.get_by_test_id("stMain").get_by_role("button", name=name).first.click()
    wait_for_jobs(tab)


def show_upload_preview(tab: Page, server_url: str) -> None:
    harness.open_url(tab, f"{server_url}/data")
    paths = [APP_DIRECTORY / "sample_data" / name for name in ("checkins.csv", "members.csv")]
    tab.locator("input[type=file]").set_input_files(paths)
    tab.locator("strong", has_text="members.csv").wait_for()
    harness.wait_for_script(tab)


def show_attempt(tab: Page, server_url: str) -> None:
    open_finished_page(tab, f"{server_url}/train?venue={VENUE}")
    if not tab.get_by_text("Attempt 1").count():
        click_button(tab, "Train")


def show_outcome(tab: Page, server_url: str) -> None:
    open_finished_page(tab, f"{server_url}/campaign?venue={VENUE}")
    harness.open_section(tab, "Launch")
    click_button(tab, "Launch campaign")
    campaign = harness.get_query_parameter(tab, "campaign")
    harness.open_page(tab, "Data")
    harness.open_section(tab, "Versions")
    click_button(tab, "Add the sample's next month")
    digest = harness.get_query_parameter(tab, "dataset")
    open_finished_page(tab, f"{server_url}/campaign?dataset={digest}&campaign={campaign}")


# The path in docs/, the height in pixels, and a page's address or a function that shows it.
IMAGES: dict[str, tuple[str, int, str | Callable[[Page, str], None]]] = {
    "home": ("screenshot.png", 800, f"?venue={VENUE}"),
    "embedding": (
        "images/embedding-space.png",
        900,
        f"embedding_space?venue={VENUE}&projection=PCA",
    ),
    "data": ("images/data-preview.png", 900, show_upload_preview),
    "compare": ("images/compare-rankings.png", 1000, "compare_rankings"),
    "train": ("images/train.png", 1060, show_attempt),
    "plan": ("images/campaign-plan.png", 1100, f"campaign?venue={VENUE}"),
    "outcome": ("images/campaign-outcome.png", 900, show_outcome),
}


def save_image(tab: Page, path: Path) -> None:
    """Save the viewport with a palette of 256 colours, which is a third of the size."""
    tab.mouse.move(WIDTH - 1, 300)  # Hovering shows toolbars.
    tab.wait_for_timeout(4000)  # Maps draw after the script ends.
    image = Image.open(io.BytesIO(tab.screenshot())).convert("RGB")
    image.quantize(method=Image.Quantize.MAXCOVERAGE, kmeans=3, dither=Image.Dither.NONE).save(
        path, optimize=True
    )
    click.echo(f"{path.name}: {path.stat().st_size / 1000:.0f} kB")


@click.command(help=__doc__)
@click.option("--image", "names", type=click.Choice(list(IMAGES)), multiple=True)
@click.option(
    "--workspace",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Start from a copy of this workspace, to reuse its models.",
)
def main(names: tuple[str, ...], workspace: Path | None) -> None:
    with TemporaryDirectory() as root, harness.launch_chromium() as browser:
        if workspace:
            shutil.copytree(workspace, root, dirs_exist_ok=True)
        with harness.run_server(root, env={"LBSN_BASEMAP": "none"}) as server_url:
            tab = harness.open_tab(browser.contexts[0])
            for name, (path, height, target) in IMAGES.items():
                if names and name not in names:
                    continue
                tab.set_viewport_size({"width": WIDTH, "height": height})
                if callable(target):
                    target(tab, server_url)
                else:
                    open_finished_page(tab, f"{server_url}/{target}")
                save_image(tab, APP_DIRECTORY / "docs" / path)


if __name__ == "__main__":
    main()
