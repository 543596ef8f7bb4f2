"""A dataset's life on the Data page: append, open an older version, roll back and erase."""

from playwright.sync_api import expect

from tests.browser.harness import get_query_parameter, open_url, select_option, wait_for_script
from tests.browser.test_data_page import click_control, drop_file
from tests.services.shop import EMAIL, FEBRUARY, NAME, PERSON, find_traces, save_shop


def test_append_roll_back_and_erase(tab, server_url, workspace):
    first = save_shop(workspace)
    open_url(tab, f"{server_url}/data")
    drop_file(tab, "february.csv", FEBRUARY)
    expect(tab.get_by_text("Keep only one area or period")).to_be_visible()
    expect(tab.get_by_text("This looks like more of Shop")).to_be_visible()
    click_control(tab, "Add to Shop")
    expect(tab.get_by_text("Added 2 check-ins, 1 user, 1 venue and 1 tie.")).to_be_visible()
    assert get_query_parameter(tab, "dataset") == workspace.find_dataset("Shop", 2).digest

    select_option(tab, "Version", "1 ·")
    expect(tab.get_by_text("This is version 1 of Shop")).to_be_visible()
    click_control(tab, "Open the current version")
    click_control(tab, "Versions", "tab")
    click_control(tab, "Roll back to version 1")
    click_control(tab, "Use version 1")
    expect(tab.get_by_text("Shop is now at version 1.")).to_be_visible()
    assert workspace.find_dataset("Shop").digest == first.digest

    click_control(tab, "Erase a person", "tab")
    tab.get_by_label("User ids or email addresses").fill(EMAIL)
    click_control(tab, "See what would be erased")
    expect(tab.get_by_text("Shop, version 2: 1 user, 2 check-ins and 1 tie.")).to_be_visible()
    assert find_traces(workspace.root / "datasets" / first.digest, PERSON)
    click_control(tab, "Erase")
    expect(tab.get_by_text("Erased 1 user.")).to_be_visible()
    wait_for_script(tab)
    for entry in workspace.list_versions(first.key):
        assert not find_traces(workspace.root / "datasets" / entry.digest, PERSON, NAME, EMAIL)

    open_url(tab, f"{server_url}/data?dataset={first.digest}")  # A link from before the erasure.
    expect(tab.get_by_test_id("stMetric").filter(has_text="Users")).to_contain_text("2")
    workspace.delete_dataset(first.key)
