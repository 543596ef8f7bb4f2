"""Saving, launching and measuring a campaign, with two tabs open on it."""

import pandas as pd
from playwright.sync_api import expect

from lbsn_core.data.dataset import Dataset
from lbsn_core.data.synthetic import City
from lbsn_core.io.reading import read_with_report
from lbsn_core.methods.forecast import Forecast
from lbsn_core.services.campaign_store import CampaignStore
from lbsn_core.services.jobs import WorkspaceJobs
from lbsn_core.services.models import load_or_fit_model
from lbsn_core.services.versions import append_export
from lbsn_core.utils.run import Run
from tests.browser.harness import (
    download_file,
    hold_job_slots,
    open_section,
    open_url,
    wait_for_script,
)


def enter_text(tab, label, text):
    field = tab.get_by_label(label, exact=True).and_(tab.locator("input"))
    field.fill(text)
    field.press("Enter")
    wait_for_script(tab)


def test_a_campaign_is_saved_launched_once_and_measured(
    server_url, workspace, create_tab, tmp_path
):
    tables = City(users=160, venues=6, checkins=700, seed=9).generate_tables()
    log, friends = tables["checkins"][["user", "venue", "time"]], tables["friends"]
    numbers = {user: f"{index}" for index, user in enumerate(sorted(set(log["user"])))}
    log, friends = log.replace({"user": numbers}), friends.replace(numbers).astype("str")
    dataset = Dataset.from_tables(log, friends, tables["venues"])
    entry = workspace.add_dataset(dataset, "Campaign cycle")
    load_or_fit_model(workspace, dataset, Forecast(), Run(threads=1))
    store, first, second = CampaignStore(workspace, entry), create_tab(), create_tab()

    with hold_job_slots(WorkspaceJobs(workspace).directory):  # The backtest stays queued.
        open_url(first, f"{server_url}/campaign?dataset={entry.digest}")
        enter_text(first, "Campaign name", "Spring")
        open_url(second, first.url)
        enter_text(first, "Leave out", "15")
        enter_text(second, "Leave out", "52")
        enter_text(second, "Leave out", "5")  # A substring of both.
        enter_text(second, "Budget", "90")
        open_url(first, f"{server_url}/campaign?dataset={entry.digest}")
        expect(first.get_by_label("Budget", exact=True)).to_have_value("90")
        expect(first.locator(".st-key-list-draft")).to_contain_text("Spring")
        assert store.find("Spring").options["excluded"] == ["15", "52", "5"]

        for tab in first, second:
            open_section(tab, "Launch")
        expect(first.get_by_text("too small to show")).to_be_visible()
        first.get_by_role("button", name="Launch campaign").dblclick()
        first.get_by_role("heading", name="Whom to contact").wait_for()
        launch = store.find("Spring").launch
        second.get_by_role("button", name="Launch campaign").click()
        second.get_by_role("heading", name="Whom to contact").wait_for()
    assert len(store.list_summaries()) == 1
    assert store.find("Spring").launch.launched_at == launch.launched_at
    wait_for_script(first)
    with first.expect_download() as download:
        mailing = pd.read_csv(download_file(first, "Mailing file"), dtype=str)
    venue_name = launch.venue_labels[mailing["venue"][0]].lower().split()[-1]
    assert download.value.suggested_filename.endswith(f"{venue_name}-spring-mailing.csv")
    assert launch.control_users and not set(mailing["user"]) & {"5", "15", *launch.control_users}

    times = pd.date_range(launch.window.start, launch.window.end, len(mailing) + 1)[:-1]
    visits = pd.concat([mailing.assign(time=times), log[:1].assign(time=launch.window.end)])
    visits["time"] = pd.to_datetime(visits["time"], utc=True).dt.floor("s")
    visits[["user", "venue", "time"]].to_csv(path := tmp_path / "next.csv", index=False)
    result = append_export(
        workspace, entry.key, lambda *_: read_with_report(path), has_checkins=True
    )
    open_url(first, f"{server_url}/campaign?dataset={result.entry.digest}&campaign=new")
    first.locator(".st-key-list-finished").get_by_role("button", name="Spring").click()
    expect(first.get_by_text("100.0% of the contacted came, against 0.0%")).to_be_visible()
    expect(first.get_by_text("The data covers all of the")).to_be_visible()
