"""The Explore pages on datasets with missing features. Rendering is tested in a browser."""

import itertools
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from lbsn_core.data.dataset import Dataset
from lbsn_core.data.geometry import compute_coarse_centres
from lbsn_core.services.lassos import Lasso, save_lasso
from lbsn_core.services.models import ModelEntry, delete_model, load_or_fit_model
from lbsn_core.storage.workspace import Workspace
from lbsn_core.utils.run import Run
from lbsn_ui.views.embedding_space.colouring import list_schemes
from tests.ui.support import DATASETS, METHOD, NETWORK, get_decks, get_layer_rows, get_text, run_app


@pytest.mark.parametrize(
    ("page", "name", "expected"),
    [
        ("overview", "three points", "no categories"),
        ("overview", "no times", "no times"),
        ("overview", "directed", "of follows stay"),
        ("overview", "inferred", "Inferred ties"),
        ("overview", "no ties", "need friendships"),
        ("overview", "incomplete", "one of 1 community"),
        ("map", "three points", "no coordinates"),
        ("network", "three points", "needs friendships"),
        ("network", "directed", "Contagion score"),
        ("network", "inferred", "Inferred followers"),
        ("network", "incomplete", "Contagion score"),
    ],
)
def test_page_renders_and_reports_missing_features(open_page, page, name, expected):
    app = open_page(page, DATASETS[name])
    assert expected in get_text(app) and not app.error


@pytest.mark.parametrize("name", ["no times", "no ties", "directed", "incomplete"])
def test_map_layers_show_users_only_at_coarse_centres(open_page, name):
    app = open_page("map", DATASETS[name])
    layers = app.button_group[0]
    (deck,) = get_decks(run_app(layers.set_value(layers.options)))
    centres = set(compute_coarse_centres(DATASETS[name]).itertuples(index=False, name=None))
    people = (
        get_layer_rows(deck, "people")
        + get_layer_rows(deck, "ties")
        + get_layer_rows(deck, "followers")
    )
    assert people and {(row["lat"], row["lon"]) for row in people} <= centres
    assert get_layer_rows(deck, "density") and get_layer_rows(deck, "venues")
    assert ("lack of coordinates: 1 venue" in get_text(app)) == (name == "incomplete")


def test_empty_period_reports_zero_checkins(open_page):
    times = NETWORK.checkins["time"]
    app = open_page("map", NETWORK.with_checkins((times.dt.month != 1).to_numpy()))
    app.button_group[0].set_value(app.button_group[0].options)
    january = pd.Timestamp("2021-01-02").date(), pd.Timestamp("2021-01-20").date()
    assert "**0 check-ins**" in get_text(run_app(app.slider[0].set_value(january)))


def test_map_defaults_to_densest_city_and_follows_selected_venue(open_page):
    venues = NETWORK.venues.copy()
    remote_venue = venues.index[NETWORK.visitor_counts.argmax()]
    venues.loc[remote_venue, ["lat", "lon"]] = 35.7, 139.7
    app = open_page("map", replace(NETWORK, venues=venues))
    assert get_decks(app)[0]["initialViewState"]["longitude"] == pytest.approx(-73.95, abs=0.05)
    for venue, longitude in [(venues.index.drop(remote_venue)[0], -73.95), (remote_venue, 139.7)]:
        (deck,) = get_decks(run_app(app.selectbox("select-venue").set_value(venue)))
        assert deck["initialViewState"]["longitude"] == pytest.approx(longitude, abs=0.05)


def test_truncated_map_is_reported_and_keeps_selected_venue(open_page, monkeypatch):
    monkeypatch.setattr("lbsn_ui.views.map.layers.MAX_VENUES", 5)
    least_active = NETWORK.venues.index[NETWORK.visits.sum(axis=0).argmin()]
    app = open_page("map", NETWORK, venue=least_active)
    assert (
        "the 5 busiest of 30 venues" in get_text(app)
        and len(get_layer_rows(get_decks(app)[0], "venues")) == 5
    )
    assert least_active in [row.get("venue") for row in get_layer_rows(get_decks(app)[0], "venue-")]


def test_truncated_projection_is_reported_and_keeps_selected_user(open_page, monkeypatch):
    monkeypatch.setattr("lbsn_ui.views.embedding_space.scatter.MAX_DRAWN_POINTS", {3: 10})
    least_active = int(np.diff(NETWORK.visited.indptr).argmin())
    query_params = {"user": NETWORK.users.index[least_active], "focus": "User", "dimensions": "3D"}
    app = open_page("embedding_space", NETWORK, **query_params)
    assert "the 10 most active of 90 points" in get_text(app)
    assert [row["node"] for row in get_layer_rows(get_decks(app)[0], "focus")] == [least_active]
    neighbours = [row["node"] for row in get_layer_rows(get_decks(app)[0], "neighbours")]
    assert len(neighbours) == 20 and app.dataframe[0].value.index.tolist() == neighbours


@pytest.mark.parametrize("name", ["three points", "no coordinates", "inferred", "incomplete"])
def test_projection_renders_in_every_supported_scheme(open_page, name):
    app = open_page("embedding_space", DATASETS[name])
    missing_count = {"three points": 3, "no coordinates": 1}.get(name, 0)
    schemes = list_schemes(DATASETS[name])
    assert (
        len(schemes) == 5 - missing_count
        and get_text(app).count("this dataset has none") == missing_count
    )
    for scheme in schemes:
        assert run_app(app.selectbox("colour").set_value(scheme)).get("plotly_chart")


@pytest.mark.parametrize("scoring", ["cosine", "probability"])
def test_score_colours_follow_the_models_own_scores(open_page, scoring):
    method = METHOD.model_copy(update={"scoring": scoring})
    query_params = {"colour": "Score for the venue", "venue": "v3", "dimensions": "3D"}
    app = open_page(
        "embedding_space", NETWORK, method, model=ModelEntry(method).key, **query_params
    )
    model = load_or_fit_model(Workspace(), NETWORK, method, Run())
    scores = model.scores(np.arange(60), NETWORK.venue_indices(["v3"]))[:, 0]
    levels = [
        [row["node"] for row in get_layer_rows(get_decks(app)[0], f"{level}-")]
        for level in range(6)
    ]
    levels = list(filter(None, levels))
    assert len(levels) > 2 and sorted(itertools.chain(*levels)) == list(range(60))
    assert all(scores[low].max() < scores[high].min() for low, high in itertools.pairwise(levels))
    assert ("cosines are its scores" in get_text(app)) == (scoring == "cosine")


def test_lasso_is_dropped_with_its_model(open_page):
    other = METHOD.model_copy(update={"dimensions": 4})
    app, entry = open_page("embedding_space", NETWORK, other), ModelEntry(other)
    address = Workspace(), NETWORK.digest, entry
    app.query_params["lasso"] = save_lasso(*address[:2], Lasso(entry, np.array([1, 2, 70])))
    assert "Lassoed: 2 users" in get_text(run_app(app))
    delete_model(*address)
    assert "Lassoed" not in get_text(run_app(app))


def test_link_to_an_unknown_second_model_is_reported(open_page):
    app = open_page("embedding_space", NETWORK, versus="0123456789abcdef")
    assert "not in this workspace" in app.toast[0].value and "versus" not in app.query_params


def test_umap_falls_back_to_pca_for_three_points(open_page):
    app = open_page("embedding_space", DATASETS["three points"], projection="UMAP", dimensions="3D")
    assert (
        "UMAP needs at least 10 points" in get_text(app)
        and len(get_layer_rows(get_decks(app)[0], "focus")) == 1
    )


@pytest.mark.parametrize("page", ["network", "train", "embedding_space"])
def test_venue_without_checkins_is_reported(open_page, page):
    text = get_text(open_page(page, DATASETS["incomplete"], venue="z")).replace("\\", "")
    assert "no history" in text or "no check-in" in text


def test_user_without_followers_is_reported(open_page):
    assert "has no followers" in get_text(open_page("network", DATASETS["incomplete"], user="c"))


def test_overview_of_dates_without_hours_names_no_hour(open_page):
    checkins = pd.DataFrame({"user": list("abc"), "venue": "x"})
    times = pd.to_datetime(["2024-01-01", "2024-01-02", "2024-01-09"])
    text = get_text(open_page("overview", Dataset.from_tables(checkins.assign(time=times))))
    assert "Busiest: Tue. These check-ins have dates" in text
