"""The Data page: import with corrections, derived datasets, and public datasets."""

import gzip
import re

import pytest
from playwright.sync_api import expect

from lbsn_core.io.downloads import PUBLIC_DATASETS
from lbsn_core.io.reading import read
from tests.browser.harness import (
    download_file,
    open_url,
    select_option,
    wait_for_script,
)
from tests.dirty import get_dirty_tables

VISITS_CSV = (
    "Wer;Store;Date;Category\na;x;01/02/2020 10:00;Bar\nb;x;03/02/2020 10:00;Bar\n"
    ";x;03/02/2020 10:00;Bar\nb;y;04/02/2020 10:00;Gym\n"
)


def drop_file(tab, name, text):
    payload = {"name": name, "mimeType": "text/csv", "buffer": text.encode()}
    tab.locator("input[type=file]").set_input_files(payload)


def click_control(tab, name, role="button"):
    tab.get_by_role(role, name=re.compile(rf"\b{name}$")).last.click()
    wait_for_script(tab)


def test_correct_load_filter_rename_export_and_delete(tab, server_url, workspace):
    def list_new_names():
        entries = workspace.list_datasets()
        return [entry.name for entry in entries if entry.digest not in initial_digests]

    open_url(tab, f"{server_url}/data")
    initial_digests = {entry.digest for entry in workspace.list_datasets()}
    drop_file(tab, "visits.csv", VISITS_CSV)
    expect(tab.get_by_text("None of these holds")).to_be_visible()
    select_option(tab, "This file holds", "check-ins")
    expect(tab.get_by_text("No user column was found")).to_be_visible()
    select_option(tab, "User (required)", "Wer")
    click_control(tab, "Load")
    expect(tab.get_by_text("no other date settles which is the day")).to_be_visible()
    assert list_new_names() == []
    select_option(tab, "Date order", "Day first")
    click_control(tab, "Load")
    expect(tab.get_by_text("From 01 Feb 2020 to 04 Feb 2020")).to_be_visible()
    assert "visits.csv,4,no user" in download_file(tab, "Download all rejected rows").read_text()

    drop_file(tab, "![x](http:x).csv", "")
    expect(tab.get_by_text("The file is empty")).to_be_visible()
    expect(tab.get_by_role("heading", name="visits")).to_be_visible()
    assert not tab.get_by_test_id("stMain").locator("img").count()

    click_control(tab, "Filter", "tab")
    tab.get_by_label("Fewest check-ins per user", exact=True).fill("2")
    tab.keyboard.press("Enter")
    click_control(tab, "Save as a new dataset")
    expect(tab.get_by_role("heading", name="visits, filtered")).to_be_visible()
    click_control(tab, "Rename, export, delete", "tab")
    tab.get_by_label("New name").fill("Regulars")
    click_control(tab, "Rename")
    expect(tab.get_by_role("heading", name="Regulars")).to_be_visible()
    assert list(read(download_file(tab, "Export")).users.index) == ["b"]
    click_control(tab, "Delete")
    click_control(tab, "Delete this dataset")
    expect(tab.get_by_text("Deleted Regulars")).to_be_visible()
    assert list_new_names() == ["visits"]


def test_a_shared_id_is_reported_and_can_be_overridden(tab, server_url):
    open_url(tab, f"{server_url}/data")
    drop_file(tab, "till.csv", get_dirty_tables()[0].to_csv(index=False))
    click_control(tab, "Load")
    expect(tab.get_by_text("Isolated dates: 3 check-ins")).to_be_visible()
    assert download_file(tab, "Download the rows set aside").read_text().count("GUEST") == 2001

    click_control(tab, "Shared ids and dates", "tab")
    tab.get_by_role("button", name=re.compile("^Remove GUEST")).click()
    click_control(tab, "Save as a new dataset")
    expect(tab.get_by_role("heading", name="till, corrected")).to_be_visible()
    expect(tab.get_by_text("Isolated dates: 3 check-ins")).to_be_visible()
    expect(tab.get_by_text("Shared id: 'GUEST'")).to_have_count(0)
    expect(tab.get_by_text("Import report")).to_be_visible()


@pytest.fixture
def cached_gowalla(workspace):
    """With both files in the cache, the job sends no request."""
    cache = workspace.root / "downloads"
    cache.mkdir()
    rows = "".join(f"{user}\t2010-07-01T16:00:00Z\t40.75\t-73.98\t10\n" for user in (1, 2))
    (cache / "loc-gowalla_totalCheckins.txt.gz").write_bytes(gzip.compress(rows.encode()))
    (cache / "loc-gowalla_edges.txt.gz").write_bytes(gzip.compress(b"1\t2\n"))
    urls = PUBLIC_DATASETS["gowalla"].urls.values()
    assert {url.rpartition("/")[2] for url in urls} == {path.name for path in cache.iterdir()}


def test_public_dataset_is_imported_by_a_job(tab, server_url, cached_gowalla):
    open_url(tab, f"{server_url}/data")
    tab.get_by_text("Or download a public dataset").click()
    expect(tab.get_by_text("Credit: Cho, Myers")).to_be_visible()
    click_control(tab, "Download")
    click_control(tab, "Open Gowalla, New York")
    expect(tab.get_by_role("heading", name="Gowalla, New York")).to_be_visible()
