"""Comparing candidate recruits, and pinning and excluding them."""

from playwright.sync_api import expect

from lbsn_core.data.synthetic import City
from lbsn_core.methods.forecast import Forecast
from lbsn_core.services.models import load_or_fit_model
from lbsn_core.utils.run import Run
from tests.browser.harness import click_canvas, hold_job_slots, open_url, wait_for_script

ROW_HEIGHT = 35


def test_candidates_are_compared_pinned_and_excluded(server_url, workspace, tab):
    dataset = City(users=120, venues=6, checkins=500, seed=16).generate_dataset()
    entry = workspace.add_dataset(dataset, "Candidates")
    load_or_fit_model(workspace, dataset, Forecast(), Run(threads=1))
    pins = tab.locator('[class*="st-key-pin-candidate"] button:visible')
    exclusions = tab.locator('[class*="st-key-exclude-candidate"] button:visible')

    (workspace.root / "jobs").mkdir(exist_ok=True)
    with hold_job_slots(workspace.root / "jobs"):  # The backtest stays queued.
        open_url(tab, f"{server_url}/campaign?dataset={entry.digest}&tab=Explore+recruits")
        expect(pins).to_have_count(2)
        table = tab.get_by_test_id("stDataFrame")
        table.scroll_into_view_if_needed()
        box = table.bounding_box()
        x, y = box["x"] + 60, box["y"] + 3.5 * ROW_HEIGHT
        click_canvas(tab, x, y, lambda: True, lambda: "compare=" in tab.url)
        expect(pins).to_have_count(3)
        pins.last.click()
        expect(pins.last).to_be_disabled()
        wait_for_script(tab)
        exclusions.first.click()
        expect(pins).to_have_count(2)
        wait_for_script(tab)

        open_url(tab, tab.url)
        expect(pins).to_have_count(2)
        expect(pins.last).to_be_disabled()
        expect(tab.get_by_text("1 excluded from this campaign")).to_be_visible()
        expect(tab.get_by_text("more than one of them")).to_be_visible()
