"""Embedding space in a browser: the opening colouring, labels, zoom, the URL and the lasso."""

import re

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from lbsn_core.methods.registry import create_method
from lbsn_core.services.models import MODELS, ModelEntry, load_or_fit_model
from lbsn_core.utils.record import Record
from lbsn_core.utils.run import Run
from tests.browser.harness import (
    click_canvas,
    download_file,
    get_query_parameter,
    open_page,
    open_url,
    select_option,
    wait_for_render,
    wait_for_script,
    wait_until,
)
from tests.explore.districts import (
    CATEGORIES,
    DISTRICTS,
    build_district_city,
    build_grouped_vectors,
)

GEOWALK = ModelEntry(create_method("geowalk", dimensions=8, walks_per_node=2))
MIXED_GROUPS = np.arange(len(DISTRICTS)) % 4  # Independent of the district.
CITY = build_district_city(category=CATEGORIES[MIXED_GROUPS])
GET_RANGES = "({_fullLayout: {xaxis, yaxis}}) => [...xaxis.range, ...yaxis.range]"
# deck.gl has no handle in the DOM, so this reads the React properties above its canvas.
GET_ORBIT_ZOOM = """canvas => {
    let fiber = canvas[Object.keys(canvas).find(key => key.startsWith("__reactFiber"))];
    while (!fiber.memoizedProps?.viewState) fiber = fiber.return;
    return fiber.memoizedProps.viewState.zoom;
}"""


def store_vectors(workspace, dataset, seed, *groups):
    """Store a cosine model whose vectors are `build_grouped_vectors(*groups)`. Return its entry."""
    entry = ModelEntry(create_method("node2vec"), seed, seconds=1)
    workspace.add_dataset(dataset, "Districts")
    record = Record(entry.describe(), arrays={"vectors": build_grouped_vectors(*groups)})
    workspace.save_result(dataset.digest, MODELS, entry.key, record)
    return entry


@pytest.fixture(scope="module")
def entry(workspace):
    return store_vectors(workspace, CITY, 1, DISTRICTS)


@pytest.fixture(scope="module")
def geowalk_model(workspace, entry):
    return load_or_fit_model(workspace, CITY, GEOWALK.method, Run(threads=1))


def open_space(tab, server_url, query, dataset=CITY):
    open_url(tab, f"{server_url}/embedding_space?dataset={dataset.digest}&projection=PCA&{query}")


def get_plot(tab, index=0):
    plot = tab.locator(".js-plotly-plot").nth(index)
    plot.locator(".nsewdrag").wait_for()
    return plot


def get_visible_points(plot):
    """Return the viewport `x` and `y`, by node, of the points within the axis ranges."""
    rows = plot.evaluate("""plot => {
        const {xaxis, yaxis} = plot._fullLayout, box = plot.getBoundingClientRect();
        return plot._fullData.flatMap(({customdata, x, y}) => Array.from(customdata ?? [],
            (node, row) => [node, box.x + xaxis._offset + xaxis.l2p(x[row]),
                            box.y + yaxis._offset + yaxis.l2p(y[row])]));
    }""")
    points = pd.DataFrame(rows, columns=["node", "x", "y"]).groupby("node").first()
    box = plot.locator(".nsewdrag").bounding_box()
    relative = (points - [box["x"], box["y"]]) / [box["width"], box["height"]]
    return points[((relative > 0.06) & (relative < 0.94)).all(axis=1)]


def draw_lasso(tab, points):
    """Drag around the bounding box of `points`, and wait for the audience panel."""
    (left, top), (right, bottom) = points.min() - 5, points.max() + 5
    tab.mouse.move(right, top)
    tab.mouse.down()
    for corner in [(left, top), (left, bottom), (right, bottom), (right, top)]:
        tab.mouse.move(*corner, steps=2)
        wait_for_render(tab)
    tab.mouse.up()
    expect(tab.get_by_text("Lassoed:")).to_be_visible()
    wait_for_script(tab)


def get_scheme_box(tab):
    return tab.locator(".st-key-colour").get_by_role("combobox")


def test_opening_colouring_follows_the_model_and_a_choice_survives_a_reload(
    tab, server_url, workspace
):
    dataset = build_district_city(category=CATEGORIES[MIXED_GROUPS], name="Kiosk")
    groups_by_scheme = {
        "area": (DISTRICTS, DISTRICTS),
        "category": (MIXED_GROUPS, MIXED_GROUPS),
        "kind": (np.zeros_like(DISTRICTS), np.ones_like(DISTRICTS)),
    }
    entries = {
        scheme: store_vectors(workspace, dataset, seed, *groups)
        for seed, (scheme, groups) in enumerate(groups_by_scheme.items(), 1)
    }
    open_space(tab, server_url, f"model={entries['kind'].key}", dataset)
    for scheme, entry in entries.items():
        select_option(tab, "Model", entry.label)
        expect(get_scheme_box(tab)).to_have_value(f"Colour by {scheme}")
    get_scheme_box(tab).click()
    tab.get_by_role("option", name="Colour by community").click()
    wait_until(lambda: get_query_parameter(tab, "colour"), tab)
    open_url(tab, tab.url)
    expect(get_scheme_box(tab)).to_have_value("Colour by community")


@pytest.mark.parametrize(
    ("venue_columns", "pattern"),
    [
        ({}, r"\d+ km (north|east|south|west)"),
        (
            {"category": CATEGORIES[DISTRICTS]},
            r"\d+ km [a-z]+(Bar|Gym|Park|Shop)",
        ),
        ({"category": [f"c{n}" for n in DISTRICTS], "lat": np.nan, "lon": np.nan}, r"Community \d"),
    ],
    ids=["no categories", "no names", "no coordinates"],
)
def test_cluster_labels_are_distinct_and_have_no_id(
    tab, server_url, workspace, venue_columns, pattern
):
    dataset = build_district_city(**venue_columns)
    entry = store_vectors(workspace, dataset, 1, DISTRICTS)
    open_space(tab, server_url, f"model={entry.key}", dataset)
    *labels, focus_label = get_plot(tab).locator(".annotation-text").all_text_contents()
    assert (
        re.fullmatch(r"(Venue|Bar|c\d) v\d+", focus_label) and len(set(labels)) == len(labels) >= 3
    )
    assert all(re.match(pattern, label) for label in labels), labels
    legend = tab.locator("[data-testid=stHtml]", has_text="Selected, and its nearest")
    assert not re.search(r"\b[uv]\d{3}", " ".join([*labels, legend.inner_text()]))


def test_zoom_survives_a_click_a_lasso_and_clear(webgl_tab, server_url, entry):
    tab = webgl_tab
    open_space(tab, server_url, f"model={entry.key}")
    plot = get_plot(tab)
    initial_ranges = plot.evaluate(GET_RANGES)
    tab.mouse.move(*get_visible_points(plot).loc[48:71].mean())
    for _ in range(4):
        tab.mouse.wheel(0, -100)
        wait_for_render(tab)
    wait_until(lambda: tab.evaluate("window.lbsnZoomRanges.size"), tab)
    tab.wait_for_timeout(300)  # Plotly applies the last wheel event after a delay.
    ranges = plot.evaluate(GET_RANGES)
    assert ranges[1] - ranges[0] < 0.9 * (initial_ranges[1] - initial_ranges[0])

    def assert_ranges(expected):
        wait_for_script(tab)
        assert get_plot(tab).evaluate(GET_RANGES) == pytest.approx(expected)

    users = get_visible_points(plot).loc[48:71]
    click_canvas(
        tab,
        *users.iloc[0],
        lambda: plot.evaluate("plot => plot._hoverdata?.[0]?.customdata") in range(48, 72),
        lambda: get_query_parameter(tab, "focus") == "User",
    )
    expect(plot.locator(".annotation-text", has_text="User u")).to_be_visible()
    assert_ranges(ranges)
    tab.get_by_role("radio", name="Lasso").click()
    assert_ranges(ranges)
    draw_lasso(tab, users)
    user_count = int(re.search(r"\d+", tab.get_by_text("Lassoed:").inner_text())[0])
    assert len(users) <= user_count <= 24
    assert_ranges(ranges)
    tab.get_by_role("button", name="Clear").last.click()
    expect(tab.get_by_text("Lassoed")).to_have_count(0)
    assert_ranges(ranges)
    plot.hover()
    plot.locator("[data-title='Reset axes']").click()
    tab.get_by_role("radio", name="Click").click()
    assert_ranges(initial_ranges)


def test_zoom_in_3d_survives_a_selection(webgl_tab, server_url, entry):
    tab = webgl_tab
    open_space(tab, server_url, f"model={entry.key}&dimensions=3D")
    canvas = tab.get_by_test_id("stDeckGlJsonChart").first.locator("canvas").first

    def zoom_in():
        canvas.hover()
        tab.mouse.wheel(0, -100)
        wait_for_render(tab)
        return canvas.evaluate(GET_ORBIT_ZOOM)

    wait_until(zoom_in, tab)
    tab.wait_for_timeout(300)
    zoom = canvas.evaluate(GET_ORBIT_ZOOM)
    select_option(tab, "Venue", "v050")
    expect(tab.get_by_text(re.compile(r"Nearest to \w+ v050"))).to_be_visible()
    assert canvas.evaluate(GET_ORBIT_ZOOM) == zoom > 0


def test_both_models_survive_a_reload_after_a_newer_one_is_trained(tab, server_url, workspace):
    dataset = build_district_city(name="Stall")
    older, first = (store_vectors(workspace, dataset, seed, DISTRICTS) for seed in (1, 2))
    shared_key = ModelEntry(create_method("nbi")).key
    open_space(tab, server_url, f"model={shared_key}", dataset)
    select_option(tab, "Side by side with", older.label)
    store_vectors(workspace, dataset, 3, DISTRICTS)
    open_url(tab, tab.url)
    titles = tab.locator("p", has_text="· PCA").locator("strong")
    expect(titles).to_have_text([first.label, older.label])
    assert get_query_parameter(tab, "model") == shared_key

    select_option(tab, "Model", older.label)
    open_url(tab, tab.url)
    expect(titles).to_have_text([older.label])
    assert get_query_parameter(tab, "versus") is None


def test_lasso_is_scored_by_the_model_it_was_drawn_in(webgl_tab, server_url, entry, geowalk_model):
    tab = webgl_tab
    open_space(tab, server_url, f"model={entry.key}&versus={GEOWALK.key}&venue=v003&tool=Lasso")
    draw_lasso(tab, get_visible_points(get_plot(tab, 1)).loc[:23])
    # The lasso also keeps its model once that is no longer shown.
    select_option(tab, "Side by side with", "LINE")
    open_page(tab, "Data")
    assert get_query_parameter(tab, "lasso") is None
    open_page(tab, "Embedding space")
    open_url(tab, tab.url)
    expect(tab.get_by_text(f"Drawn in and scored by {GEOWALK.label}")).to_be_visible()
    audience = pd.read_csv(download_file(tab, "Download audience"))
    expected = geowalk_model.scores(CITY.user_indices(audience["user"].tolist()), np.array([3]))
    assert len(audience) >= 20 and set(audience["model"]) == {GEOWALK.label}
    assert audience["score"].tolist() == pytest.approx(expected[:, 0], rel=1e-4)
