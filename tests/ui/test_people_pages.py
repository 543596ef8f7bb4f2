"""Home, Find people, Train and Campaign."""

import re

import pytest

from lbsn_core.methods.forecast import Forecast, ForecastModel
from lbsn_core.ranking.tasks import rank_users
from lbsn_core.services.campaigns import backtest_plans
from lbsn_core.services.models import MODELS, ModelEntry, load_or_fit_model
from lbsn_core.storage.workspace import Workspace
from lbsn_core.utils.run import Run
from tests.builders import make_random_dataset, parse_dataset
from tests.ui.support import DATASETS, METHOD, NETWORK, get_text, run_app


def find_widget(widgets, label):
    return next(widget for widget in widgets if widget.label == label)


@pytest.mark.parametrize("name", DATASETS)
def test_pages_render_with_missing_features(open_page, name):
    for page in "home", "find_people", "train", "campaign":
        app = open_page(page, DATASETS[name], Forecast())
        assert not app.error, page
    for tab in (
        "Whom to recruit",
        "Whom to invite",
        "Venue profile",
        "How far to trust it",
        "Launch",
    ):
        if app.session_state["tab"] != tab:
            app.session_state["tab"] = tab
            run_app(app)
        assert "does not measure a campaign's effect" in get_text(app)


def test_forecast_caption_states_the_horizon(open_page):
    def get_page_text(dataset, method):
        return get_text(open_page("find_people", dataset, method, model=ModelEntry(method).key))

    assert "for the 12 days after the last check-in" in get_page_text(NETWORK, Forecast(horizon=12))
    assert "for the 6 hours after" in get_page_text(NETWORK, Forecast(horizon=0.25))
    assert "last check-in" not in get_page_text(DATASETS["no times"], Forecast())


def test_totals_have_intervals_and_notices(open_page, monkeypatch):
    monkeypatch.setattr(ForecastModel, "list_notices", lambda _: ["March has a gap."])
    for page in "home", "find_people", "campaign":
        app = open_page(page, NETWORK, Forecast(), model=ModelEntry(Forecast()).key)
        assert re.search(r"about [\d.]+ \(80% range \d+ to \d+\) are expected", get_text(app)), page
        assert [warning.value for warning in app.warning] == ["March has a gap."]
        assert app.dataframe[0].value["interval_low"].str.fullmatch(r"\d+(–\d+)?").all()


def test_inferred_ties_are_labelled(open_page):
    for page in "find_people", "campaign":
        assert "inferred" in get_text(open_page(page, DATASETS["inferred"], Forecast()))


def test_rankings_are_not_cached_across_datasets_or_retraining(open_page, tmp_path):
    workspace = Workspace(tmp_path)

    def assert_ranking(dataset):
        table = open_page("find_people", dataset, venue="v3").dataframe[1].value
        model = load_or_fit_model(workspace, dataset, METHOD, Run())
        assert list(table["user"]) == list(rank_users(model, ["new-customers"], ["v3"])["user"])
        return list(table["user"])

    first = assert_ranking(NETWORK)
    assert assert_ranking(make_random_dataset(seed=1)) != first
    address = NETWORK.digest, MODELS, ModelEntry(METHOD).key
    record = workspace.load_result(*address)
    workspace.delete_result(*address)
    record.arrays["vectors"][: NETWORK.n_users] *= -1
    record.about["seconds"] += 1
    workspace.save_result(*address, record)
    assert assert_ranking(NETWORK) != first


def test_campaign_supports_budget_chain_and_new_venue(open_page):
    app = open_page("campaign", NETWORK, Forecast(), venue="v3")
    run_app(find_widget(app.number_input, "Budget").set_value(80))
    assert 50 < app.dataframe[0].value["fee"].sum() <= 80

    single_venue_text = get_text(app)
    run_app(app.segmented_control[0].set_value("chain"))
    assert get_text(run_app(app)) == single_venue_text
    assert (
        get_text(run_app(find_widget(app.multiselect, "Venues").select("v4"))) != single_venue_text
    )

    run_app(app.segmented_control[0].set_value("new"))
    find_widget(app.text_input, "Name of this site").set_value("![x](y)")
    for _ in range(2):
        run_app(find_widget(app.button, "Keep").click())
    assert list(app.dataframe[0].value["Site"]) == ["![x](y)"]
    run_app(find_widget(app.multiselect, "Your existing stores").select("v4"))
    run_app(find_widget(app.number_input, "Latitude").set_value(40.75))
    sites, team = (table.value for table in app.dataframe[:2])
    assert list(sites["Site"]) == ["This site", "![x](y)"] and "Overlap" in sites
    assert len(team) and "adds" not in team and "expected" not in get_text(app)
    run_app(find_widget(app.number_input, "Latitude").set_value(0))
    assert "right way round" in get_text(app)
    assert "Nobody is near" in app.warning[0].value


def test_a_stored_backtest_is_shown_without_fitting_again(open_page, tmp_path, monkeypatch):
    dataset = make_random_dataset(users=30, venues=6, checkins=150, ties=40)
    app = open_page("campaign", dataset, Forecast())
    backtest_plans(dataset, None, Run(), Workspace(tmp_path))
    monkeypatch.setattr(Forecast, "learn", lambda *_: pytest.fail("It was fitted twice"))
    app.session_state["tab"] = "How far to trust it"
    assert "summed over 6 venues" in get_text(run_app(app))


@pytest.mark.parametrize("page", ["home", "find_people"])
def test_single_venue_opens_on_its_customers(open_page, page):
    app = open_page(page, parse_dataset("a:x b:x b:x"))
    assert set(app.dataframe[0].value["user"]) == {"a", "b"}
