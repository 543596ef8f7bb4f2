"""The basemap in a browser: requests per theme, attribution, and rendered pixels."""

import io
import json
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect
from plotly.colors import hex_to_rgb

from lbsn_ui.components.charts import PROPAGATOR
from tests.browser.harness import (
    open_url,
    run_server,
    wait_until,
)
from tests.builders import make_random_dataset

LIGHT_STYLE = "https://tiles.openfreemap.org/styles/positron"
DARK_STYLE = "https://tiles.openfreemap.org/styles/dark"
ATTRIBUTION = "OpenFreeMap © OpenMapTiles Data from OpenStreetMap"
DATASET = make_random_dataset(seed=1)
MAP_PATH = f"/map?dataset={DATASET.digest}"
BACKGROUND_RGB, POLYGON_RGB = (255, 0, 255), (0, 255, 0)
MARKER_RGB = hex_to_rgb(PROPAGATOR)


@pytest.fixture(scope="module", autouse=True)
def stored_dataset(workspace):
    workspace.add_dataset(DATASET, "Basemap")


@pytest.fixture
def run_basemap_server(workspace, spare_port):
    return lambda value: run_server(
        workspace.root, env={"LBSN_BASEMAP": value, "LBSN_BASEMAP_DARK": ""}, port=spare_port
    )


class CorsRequestHandler(SimpleHTTPRequestHandler):
    def end_headers(self):
        self.send_header("Access-Control-Allow-Origin", "*")
        super().end_headers()


def build_style(geojson, attribution):
    source = {"type": "geojson", "data": geojson, "attribution": attribution}
    background = {"background-color": f"rgb{BACKGROUND_RGB}"}
    fill = {"fill-color": f"rgb{POLYGON_RGB}"}
    layers = [
        {"id": "sea", "type": "background", "paint": background},
        {"id": "land", "type": "fill", "source": "land", "paint": fill},
    ]
    return {"version": 8, "sources": {"land": source}, "layers": layers}


@pytest.fixture
def loopback_style_url(tmp_path):
    """The URL of a style with a background, and a polygon over the western half of the venues."""
    lon, lat = DATASET.venues[["lon", "lat"]].median()
    ring = [[lon + east, lat + north] for east, north in [(0, -9), (0, 9), (-9, 9), (-9, -9)]]
    polygon = {"type": "Polygon", "coordinates": [[*ring, ring[0]]]}
    (tmp_path / "land.json").write_text(json.dumps(polygon))
    handler = partial(CorsRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        origin = f"http://127.0.0.1:{server.server_port}"
        style = build_style(f"{origin}/land.json", "Test tiles")
        (tmp_path / "style.json").write_text(json.dumps(style))
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        yield f"{origin}/style.json"
        server.shutdown()


def pop_external_urls(tab):
    wait_until(lambda: tab.external_urls, tab)
    urls = set(tab.external_urls)
    tab.external_urls.clear()
    return urls


def count_map_pixels(tab, rgb):
    """Count the pixels of exactly this colour in the map, in a screenshot of the page."""
    clip = tab.get_by_test_id("stDeckGlJsonChart").bounding_box()
    image = Image.open(io.BytesIO(tab.screenshot(clip=clip))).convert("RGB")
    return (np.asarray(image) == rgb).all(axis=2).sum()


def test_default_style_follows_the_theme_and_is_attributed(create_tab, run_basemap_server):
    tab = create_tab(webgl=True, color_scheme="dark")
    with run_basemap_server("") as server_url:
        open_url(tab, server_url + MAP_PATH)
        assert pop_external_urls(tab) == {DARK_STYLE}

        tab.get_by_test_id("stMainMenuButton").click()
        tab.get_by_role("menuitemradio", name="Light").click()
        assert pop_external_urls(tab) == {LIGHT_STYLE}

        # On a first load, the stored choice (light) differs from the system's (dark).
        # The light style is now mocked, with an attribution of its own as the real one has.
        style = build_style({"type": "FeatureCollection", "features": []}, ATTRIBUTION)
        tab.route(LIGHT_STYLE, lambda route: route.fulfill(json=style))
        open_url(tab, server_url + MAP_PATH)
        expect(tab.get_by_text(ATTRIBUTION)).to_have_count(2)
        attribution = tab.get_by_text(ATTRIBUTION).filter(visible=True)
        expect(attribution).to_have_count(1)
        expect(attribution.get_by_role("link")).to_have_count(3)
        # A trial click fails if another element covers the link.
        attribution.get_by_role("link", name="OpenStreetMap").click(trial=True)
        chart = tab.get_by_test_id("stDeckGlJsonChart")
        chart.hover()
        chart.get_by_role("button", name="Fullscreen").click()
        expect(chart.get_by_role("button", name="Close fullscreen")).to_be_attached()
        attribution.get_by_role("link", name="OpenStreetMap").click(trial=True)
        assert pop_external_urls(tab) == {LIGHT_STYLE}


def test_none_draws_the_layers_without_any_external_request(webgl_tab, server_url):
    tab = webgl_tab
    open_url(tab, server_url + MAP_PATH)  # The shared server has LBSN_BASEMAP=none.
    wait_until(lambda: count_map_pixels(tab, MARKER_RGB) > 50)
    assert tab.locator(".mapboxgl-canvas").count() == 0
    assert tab.get_by_text("OpenFreeMap").count() == 0
    assert tab.external_urls == []


def test_custom_style_is_drawn_under_the_layers(webgl_tab, run_basemap_server, loopback_style_url):
    tab = webgl_tab
    with run_basemap_server(loopback_style_url) as server_url:
        open_url(tab, server_url + MAP_PATH)
        wait_until(lambda: count_map_pixels(tab, POLYGON_RGB) > 50_000)
        wait_until(lambda: count_map_pixels(tab, MARKER_RGB) > 50)
        assert count_map_pixels(tab, BACKGROUND_RGB) > 50_000
        expect(tab.get_by_text("Test tiles")).to_be_visible()
        assert tab.get_by_text("OpenFreeMap").count() == 0
        assert tab.external_urls == []
