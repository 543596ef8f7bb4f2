"""State across reloads and pages, searches, downloads and the suppression list in a browser."""

from dataclasses import replace

import pandas as pd
import pytest
from playwright.sync_api import expect

from lbsn_core.methods.registry import create_method
from lbsn_core.services.jobs import WorkspaceJobs
from lbsn_core.services.models import ModelEntry
from tests.browser.harness import (
    download_file,
    get_query_parameter,
    hold_job_slots,
    open_page,
    open_url,
    run_server,
    select_option,
    wait_for_script,
    wait_until,
)
from tests.builders import make_random_dataset

NBI_KEY = ModelEntry(create_method("nbi")).key


@pytest.fixture(scope="module")
def dataset(workspace):
    dataset = make_random_dataset(venues=60, seed=18)
    venues = dataset.venues.assign(name=None).astype({"name": "str"})
    venues.loc["v5", "name"] = "Café Grumpy"
    users = dataset.users.assign(name="Zoë " + dataset.users.index, Phone="+44 7700 900123")
    dataset = replace(dataset, venues=venues, users=users)
    workspace.add_dataset(dataset, "State")
    return dataset


def build_url(server_url, page, dataset):
    return f"{server_url}/{page}?dataset={dataset.digest}&model={NBI_KEY}&venue=v3"


def search_venues(tab, query):
    tab.get_by_label("Search venues").fill(query)
    tab.keyboard.press("Enter")
    wait_for_script(tab)


def download_people(tab):
    path = download_file(tab, "Download (CSV)")
    assert path.read_bytes().startswith(b"\xef\xbb\xbftask,")
    return pd.read_csv(path, dtype="str")


def test_map_filters_survive_a_search_a_reload_and_another_page(tab, server_url, dataset):
    open_url(tab, build_url(server_url, "map", dataset))
    summary = tab.get_by_text("check-ins by")
    unfiltered = summary.inner_text()
    tab.get_by_role("slider").first.press("ArrowRight")
    wait_until(lambda: get_query_parameter(tab, f"period-{dataset.digest[-6:]}"), tab)
    tab.get_by_test_id("stMultiSelect").get_by_role("combobox").click()
    tab.get_by_role("option", name=dataset.venues["category"].iloc[0]).click()
    tab.keyboard.press("Escape")
    wait_for_script(tab)
    filtered = summary.inner_text()
    assert filtered != unfiltered

    search_venues(tab, "no such venue")
    expect(tab.get_by_text("No venue matches")).to_be_visible()
    assert get_query_parameter(tab, "venue") == "v3"
    search_venues(tab, "cafe GRUMPY!")
    assert get_query_parameter(tab, "venue") == "v5"
    open_url(tab, tab.url)
    open_page(tab, "Find people")
    open_page(tab, "Map")
    open_url(tab, tab.url)
    assert summary.inner_text() == filtered


def test_walk_parameters_survive_a_reload(tab, server_url, dataset):
    open_url(tab, build_url(server_url, "train", dataset))
    select_option(tab, "Method", "PLBSN2vec")
    slider = tab.get_by_role("slider", name="Return weight")
    slider.press("ArrowLeft")
    wait_until(lambda: get_query_parameter(tab, "train-plbsn2vec-rho"), tab)
    open_url(tab, tab.url)
    expect(slider).to_have_value("0.79")


def test_downloads_work_beside_progress_bars_and_omit_suppressed_people(
    tab, server_url, workspace, dataset
):
    jobs = WorkspaceJobs(workspace)
    with hold_job_slots(jobs.directory):
        jobs.submit(ModelEntry(create_method("ease")).create_job(dataset.digest))
        open_url(tab, build_url(server_url, "find_people", dataset))
        with tab.expect_download() as download:
            tab.get_by_role("button", name="Download (CSV)").click()
        tab.wait_for_timeout(2500)  # Three polls of the progress bar.
        assert tab.request.get(download.value.url).ok
    jobs.cancel_all()
    people = pd.read_csv(download.value.path(), dtype="str")
    assert people["name"][0].startswith("Zoë") and people["Phone"][0] == "+44 7700 900123"
    assert download.value.suggested_filename.startswith("people-")

    open_url(tab, tab.url)
    tab.get_by_role("button", name="Do not contact").click()
    tab.get_by_role("dialog").get_by_role("textbox").fill(f"{people['user'][0]}, new@example.org")
    tab.get_by_role("button", name="Add to the list").click()
    tab.get_by_role("button", name="Do not contact (2)").wait_for()
    open_url(tab, tab.url)
    expect(tab.get_by_text("1 person is left out")).to_be_visible()
    remaining = download_people(tab)
    assert len(remaining) == len(people) and people["user"][0] not in set(remaining["user"])


def test_download_works_after_a_server_restart(tab, workspace, spare_port, dataset):
    with run_server(workspace.root, port=spare_port) as server_url:
        open_url(tab, build_url(server_url, "find_people", dataset))
        expected = download_people(tab)
    with run_server(workspace.root, port=spare_port):
        wait_until(lambda: tab.reruns.state != "finished", tab)
        wait_for_script(tab)
        assert download_people(tab).equals(expected)
