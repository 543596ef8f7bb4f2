"""The Explore pages in a browser: clicks, the lasso, tooltips and files."""

import os
import zipfile
from dataclasses import replace

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from lbsn_core.explore.projection import EmbeddingSpace
from lbsn_core.methods.registry import create_method
from lbsn_core.ranking.tasks import rank_users
from lbsn_core.services.jobs import WorkspaceJobs
from lbsn_core.services.models import ModelEntry, load_or_fit_model
from lbsn_core.utils.run import Run
from lbsn_ui.components.maps import fit_view
from tests.browser.harness import (
    click_canvas,
    download_file,
    get_query_parameter,
    hold_job_slots,
    open_page,
    open_url,
    run_server,
    select_option,
    wait_for_render,
    wait_for_script,
)
from tests.builders import make_random_dataset

MARKUP = "![x](http://example.invalid/x) <b>b</b> $a$ <img src=http://example.invalid/y>"
METHOD = create_method("plbsn2vec", dimensions=8)
SECOND_METHOD = create_method("node2vec", dimensions=8)


@pytest.fixture(scope="module")
def model(workspace):
    dataset = make_random_dataset()
    venues = dataset.venues.assign(
        name=MARKUP + dataset.venues.index, category=MARKUP + dataset.venues["category"]
    )
    dataset = replace(dataset, venues=venues, users=dataset.users.assign(name=MARKUP))
    workspace.add_dataset(dataset, "Markup names")
    load_or_fit_model(workspace, dataset, SECOND_METHOD, Run(threads=1))
    return load_or_fit_model(workspace, dataset, METHOD, Run(threads=1))


def build_url(server_url, page, model, query=""):
    selection = f"dataset={model.dataset.digest}&model={ModelEntry(METHOD).key}&venue=v3&user=u7"
    return f"{server_url}/{page}?{selection}{query}"


def get_screen_positions(tab, nodes):
    """Return the viewport (x, y) of each of `nodes` in the first Plotly chart."""
    tab.locator(".js-plotly-plot .main-svg").first.wait_for()
    return tab.evaluate(
        """nodes => nodes.map(node => {
            const plot = document.querySelector(".js-plotly-plot");
            const {xaxis, yaxis} = plot._fullLayout, box = plot.getBoundingClientRect();
            const trace = plot._fullData.find(trace => trace.customdata?.includes(node));
            const row = trace.customdata.indexOf(node);
            return [box.x + xaxis._offset + xaxis.l2p(trace.x[row]),
                    box.y + yaxis._offset + yaxis.l2p(trace.y[row])];
        })""",
        list(map(int, nodes)),
    )


def click_node(tab, node, is_selected):
    """Click the point of `node` in the first Plotly chart until `is_selected()`."""
    x, y = get_screen_positions(tab, [node])[0]
    script = "document.querySelector('.js-plotly-plot')._hoverdata?.[0]?.customdata"
    click_canvas(tab, x, y, lambda: tab.evaluate(script) == node, is_selected)


@pytest.mark.parametrize("page", ["overview", "map", "network", "embedding_space"])
def test_deep_link_works_as_first_request_and_names_are_escaped(
    tab, model, workspace, spare_port, page
):
    with run_server(workspace.root, port=spare_port) as server_url:
        open_url(tab, build_url(server_url, page, model, "&projection=PCA"))
        tab.locator(".js-plotly-plot .main-svg").first.wait_for()
        main = tab.get_by_test_id("stMain")
        expect(main).to_contain_text("example.invalid" if page != "overview" else "![x](http")
        assert not main.locator("img, a[href*=invalid], b:text-is('b'), .katex").count()
        assert not tab.get_by_test_id("stAlert").count()
        assert (get_query_parameter(tab, "venue"), get_query_parameter(tab, "user")) == ("v3", "u7")
        assert tab.external_urls == []


def test_map_click_selects_a_venue_that_persists_across_pages(webgl_tab, server_url, model):
    tab = webgl_tab
    venues = model.dataset.venues
    view, target = fit_view(venues), venues.loc["v11"]
    # A selected venue near the edge would move the view.
    central = np.hypot(venues["lat"] - view.latitude, venues["lon"] - view.longitude).drop("v11")
    url = build_url(server_url, "map", model).replace("venue=v3", f"venue={central.idxmin()}")
    open_url(tab, url)
    box = tab.get_by_test_id("stDeckGlJsonChart").bounding_box()
    pixels_per_degree = 512 * 2**view.zoom / 360
    x = box["x"] + box["width"] / 2 + (target["lon"] - view.longitude) * pixels_per_degree
    north_degrees = (target["lat"] - view.latitude) / np.cos(np.radians(view.latitude))
    y = box["y"] + box["height"] / 2 - north_degrees * pixels_per_degree
    tooltip = tab.locator(".deck-tooltip")
    click_canvas(tab, x, y, tooltip.is_visible, lambda: get_query_parameter(tab, "venue") == "v11")
    tab.mouse.move(x + 1, y + 1)
    expect(tooltip).to_contain_text(MARKUP + "v11")
    open_page(tab, "Train")
    assert get_query_parameter(tab, "venue") == "v11"


def test_network_matches_the_ranking_exports_and_selects_on_click(tab, server_url, model):
    open_url(tab, build_url(server_url, "network", model))
    score = rank_users(model, ["propagators"], ["v3"], 60).set_index("user").loc["u7", "score"]
    expect(tab.get_by_test_id("stMetric").nth(1)).to_contain_text(f"{score:.3g}")
    graph = nx.read_graphml(download_file(tab, "GraphML"))
    assert sum(nx.get_node_attributes(graph, "share").values()) == pytest.approx(score, abs=1e-5)
    follower = pd.read_csv(download_file(tab, "Shares as CSV"))["user"][0]
    (node,) = model.dataset.user_indices([follower])
    click_node(tab, node, lambda: get_query_parameter(tab, "user") == follower)


def test_scatter_click_selects_a_user(webgl_tab, server_url, model):
    tab = webgl_tab
    open_url(tab, build_url(server_url, "embedding_space", model, "&projection=PCA"))
    space = EmbeddingSpace(model)
    user = int(space.project_pca(2).positions[:60, 0].argmax())
    click_node(tab, user, lambda: "focus=User" in tab.url)
    assert get_query_parameter(tab, "user") == model.dataset.users.index[user]


def test_lasso_selection_exports_as_an_audience(webgl_tab, server_url, model):
    tab = webgl_tab
    open_url(tab, build_url(server_url, "embedding_space", model, "&projection=PCA&tool=Lasso"))
    positions = np.array(get_screen_positions(tab, range(60)))
    sorted_x = np.sort(positions[:, 0])
    gap_index = 20 + np.diff(sorted_x[20:40]).argmax()
    left, right = sorted_x[0] - 4, sorted_x[gap_index : gap_index + 2].mean()
    top, bottom = positions[:, 1].min() - 4, positions[:, 1].max() + 4
    tab.mouse.move(right, bottom)  # The chart's toolbar covers the top right.
    tab.mouse.down()
    for corner in [(right, top), (left, top), (left, bottom), (right, bottom)]:
        tab.mouse.move(*corner, steps=2)
        wait_for_render(tab)
    tab.mouse.up()
    expect(tab.get_by_text(f"Lassoed: {gap_index + 1} users")).to_be_visible()
    audience = pd.read_csv(download_file(tab, "Download audience"))
    assert set(audience["user"]) == set(model.dataset.users.index[positions[:, 0] < right])
    tab.get_by_role("button", name="Clear").last.click()
    expect(tab.get_by_text("Lassoed")).to_have_count(0)


def test_two_models_render_side_by_side_and_vectors_export(tab, server_url, model):
    open_url(tab, build_url(server_url, "embedding_space", model, "&projection=PCA"))
    select_option(tab, "Side by side with", "node2vec (dimensions 8)")
    expect(tab.get_by_test_id("stPlotlyChart")).to_have_count(2)
    expect(tab.get_by_text("The two models share")).to_be_visible()
    tab.get_by_role("button", name="Vectors").click()
    assert download_file(tab, "For gensim").read_text().startswith("90 8\n")
    archive = zipfile.ZipFile(download_file(tab, "Embedding Projector"))
    assert np.loadtxt(archive.open("vectors.tsv")) == pytest.approx(model.vectors, rel=1e-5)


def test_pca_is_shown_while_two_tabs_wait_for_umap(create_tab, workspace, spare_port):
    dataset = make_random_dataset(users=8, venues=4, checkins=60, ties=10)
    workspace.add_dataset(dataset, "Twelve nodes")
    model = load_or_fit_model(workspace, dataset, METHOD, Run(threads=1))
    tabs = {"2D": create_tab(), "3D": create_tab()}
    # Each job would compile UMAP for over a minute, and interprets it on 12 nodes in about 1 s.
    # Run with NUMBA_DISABLE_JIT=0 to test the compiled kernels.
    env = {"NUMBA_DISABLE_JIT": os.environ.get("NUMBA_DISABLE_JIT", "1")}
    with run_server(workspace.root, env=env, port=spare_port) as server_url:
        with hold_job_slots(WorkspaceJobs(workspace).directory):
            for dimensions, tab in tabs.items():
                open_url(
                    tab,
                    build_url(server_url, "embedding_space", model, f"&dimensions={dimensions}"),
                )
                expect(tab.get_by_text("· PCA")).to_be_visible()
        for tab in tabs.values():
            expect(tab.get_by_text("· UMAP")).to_be_visible()
            wait_for_script(tab)
