"""Find people: venues for a user, and for everyone."""

import pytest

import lbsn
from lbsn_core.services.jobs import WorkspaceJobs
from lbsn_core.storage.workspace import Workspace
from lbsn_core.utils.run import Run
from tests.ui.support import (
    DATASETS,
    METHOD,
    NETWORK,
    get_decks,
    get_layer_rows,
    get_text,
    run_app,
)


@pytest.fixture
def open_everyone(open_page, monkeypatch):
    """A function that opens the view and runs its job in this process."""
    monkeypatch.setattr(
        WorkspaceJobs, "submit", lambda jobs, job: job.execute(jobs.workspace, Run(threads=1))
    )

    def open_view(dataset):
        app = open_page("find_people", dataset, view="Venues for everyone")
        start = next(button for button in app.button if button.label == "Find venues for everyone")
        return run_app(start.click())

    return open_view


def test_a_users_table_and_map_show_the_list_of_the_api(open_page, tmp_path):
    app = open_page("find_people", NETWORK, view="Venues for a user", user="u3", length="4")
    expected = lbsn.recommend(lbsn.fit(NETWORK, METHOD, workspace=tmp_path), "u3", 4)
    columns = ["rank", "score", "reasons"]
    assert app.dataframe[0].value[columns].equals(expected[columns])
    rows = get_layer_rows(get_decks(app)[0], "recommended")
    markers = {row["label"]: row["venue"] for row in rows if "label" in row}
    assert markers == dict(zip("1234", expected["venue"], strict=True))


@pytest.mark.parametrize("name", ["three points", "no coordinates", "incomplete"])
def test_both_views_render_with_missing_features(open_page, open_everyone, name):
    dataset = DATASETS[name]
    user = dataset.users.index[1]
    one_user = open_page("find_people", dataset, view="Venues for a user", user=user)
    for app in one_user, open_everyone(dataset):
        assert not app.error
        assert bool(app.dataframe) == (name != "three points")


def test_suppression_applies_to_stored_lists(open_page, open_everyone, tmp_path):
    app = open_everyone(NETWORK)
    assert "User u3" in set(app.dataframe[0].value["user"])
    lbsn.suppress(Workspace(tmp_path).list_datasets()[0].name, add="u3", workspace=tmp_path)
    assert "User u3" not in set(run_app(app).dataframe[0].value["user"])
    assert "1 person is left out" in get_text(app)
    app = open_page("find_people", NETWORK, view="Venues for a user", user="u3")
    assert "must not be contacted" in app.warning[0].value
