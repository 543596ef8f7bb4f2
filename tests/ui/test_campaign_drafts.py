"""Drafts across sessions and versions of the dataset."""

from dataclasses import replace
from datetime import date

from lbsn_core.methods.forecast import Forecast
from lbsn_core.services.campaign_store import CampaignStore
from lbsn_core.storage.workspace import Workspace
from tests.ui.support import NETWORK, get_text, run_app
from tests.ui.test_people_pages import find_widget


def open_store(root):
    workspace = Workspace(root)
    return CampaignStore(workspace, workspace.find_version(NETWORK.digest))


def test_a_new_venue_and_its_sites_survive_a_new_session_and_an_append(open_page, tmp_path):
    app = open_page("campaign", NETWORK, Forecast())
    store = open_store(tmp_path)
    assert not store.list_summaries()
    run_app(app.segmented_control[0].set_value("new"))
    app.query_params["campaign"] = "new"  # As in a request that was sent before the save.
    find_widget(app.text_input, "Name of this site").set_value("Quay")
    run_app(find_widget(app.button, "Keep").click())
    run_app(find_widget(app.number_input, "Latitude").set_value(40.75))
    newer = replace(NETWORK, checkins=NETWORK.checkins[1:].reset_index(drop=True))
    store.workspace.add_version(store.entry.key, newer, "")
    app = open_page("campaign", newer)
    assert list(app.dataframe[0].value["Site"]) == ["This site", "Quay"]
    assert find_widget(app.number_input, "Latitude").value == 40.75
    run_app(find_widget(app.button, "New campaign").click())
    assert app.segmented_control[0].value == "venue" and len(store.list_summaries()) == 1


def test_another_venue_gets_its_own_draft_and_a_stale_tab_cannot_change_a_launch(
    open_page, tmp_path
):
    app = open_page("campaign", NETWORK, Forecast(), venue="v3", tab="Launch")
    run_app(find_widget(app.date_input, "Sent on").set_value(date(2001, 1, 1)))
    assert "before the last check-in" in get_text(app).replace("\\", "")
    run_app(find_widget(app.date_input, "Sent on").set_value(date(2030, 1, 1)))
    other_venue = open_page("campaign", NETWORK, venue="v4", tab="Launch")
    assert find_widget(other_venue.date_input, "Sent on").value is None

    stale = open_page("campaign", NETWORK, venue="v3")
    run_app(find_widget(app.button, "Launch campaign").click())
    store = open_store(tmp_path)
    [summary] = store.list_summaries()
    assert summary.window.start.year == 2030
    user = app.dataframe[0].value["user"][0]
    find_widget(stale.number_input, "Invitations per list").set_value(3)
    run_app(find_widget(stale.multiselect, "Leave out").set_value([user]))
    assert "Not saved" in stale.toast[0].value and store.load(summary.key).options["invites"] == 50
    assert user not in set(stale.dataframe[0].value["user"])

    run_app(find_widget(other_venue.button, "Launch campaign").click())
    assert len(store.list_summaries()) == 1  # Its lists predate the other launch.
