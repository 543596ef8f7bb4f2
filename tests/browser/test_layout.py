"""Maps, labels, toolbars and notices in a browser, and the views of Data and Map in the URL."""

import json
from dataclasses import replace

import numpy as np
import pytest
from playwright.sync_api import expect
from scipy.spatial.distance import pdist

from lbsn_core.methods.registry import create_method
from lbsn_core.services.jobs import WorkspaceJobs
from lbsn_core.services.models import ModelEntry
from lbsn_core.utils.run import Run
from tests.browser.harness import (
    VIEWPORT,
    get_query_parameter,
    open_page,
    open_section,
    open_url,
    select_option,
    wait_for_script,
)
from tests.builders import make_random_dataset
from tests.services.test_job_failures import store_status

LONG_ID = "3fd66200f964a52000e71ee3"
# deck.gl draws on a canvas, so this reads the specification from the React properties.
GET_DECK_JSON = """element => {
    let fiber = element[Object.keys(element).find(key => key.startsWith("__reactFiber"))];
    while (!fiber.memoizedProps?.element?.json) fiber = fiber.return;
    return fiber.memoizedProps.element.json;
}"""


@pytest.fixture(scope="module")
def dataset(workspace):
    """A dataset whose venue "Soho" is 40 km east of the others."""
    dataset = make_random_dataset(seed=181)
    venues = dataset.venues.rename({"v0": "Soho", "v1": LONG_ID})
    venues.loc["Soho", "lon"], venues.loc[LONG_ID, "category"] = -73.45, "Bakery"
    dataset = replace(dataset, venues=venues)
    workspace.add_dataset(dataset, "Layout")
    workspace.add_dataset(make_random_dataset(seed=182), "Another layout")
    return dataset


def get_marker_pixels(tab, id_part):
    """Return the (x, y) from the map's centre of each point of the layers with `id_part`."""
    deck = json.loads(tab.get_by_test_id("stDeckGlJsonChart").evaluate(GET_DECK_JSON))
    view = deck["initialViewState"]

    def project(lon, lat):
        y = -np.log(np.tan(np.pi / 4 + np.radians(lat) / 2))
        return np.array([np.radians(lon), y]) * 256 / np.pi * 2 ** view["zoom"]

    rows = [row for layer in deck["layers"] if id_part in layer["id"] for row in layer["data"]]
    points = [project(row["lon"], row["lat"]) + row.get("offset", 0) for row in rows]
    return np.array(points) - project(view["longitude"], view["latitude"])


def assert_marker_is_whole(tab, id_part):
    box = tab.get_by_test_id("stDeckGlJsonChart").bounding_box()
    offsets = np.abs(get_marker_pixels(tab, id_part))
    assert len(offsets) and (2 * (offsets + 12) < [box["width"], box["height"]]).all()


def test_find_people_is_legible_and_views_follow_the_url(tab, server_url, workspace, dataset):
    jobs, job = (
        WorkspaceJobs(workspace),
        ModelEntry(create_method("ease")).create_job(dataset.digest),
    )
    store_status(jobs, job, "failed", "Training EASE")
    query = f"dataset={dataset.digest}&model={ModelEntry(create_method('nbi')).key}"
    open_url(tab, f"{server_url}/find_people?{query}&venue={LONG_ID}")
    venue_box = tab.locator(".st-key-select-venue").get_by_role("combobox")
    assert venue_box.input_value().startswith("Bakery …e71ee3 · ")
    expect(failure := tab.get_by_text("Training EASE failed")).to_be_visible()
    job.execute(workspace, Run(threads=1))
    select_option(tab, "Venue", "Soho")
    assert venue_box.input_value().startswith("Soho · ") and not failure.count()

    numbers = get_marker_pixels(tab, "-labels")
    assert len(numbers) == 40
    assert pdist(np.vstack([numbers, get_marker_pixels(tab, "target")])).min() > 22
    table = tab.get_by_test_id("stDataFrame").first
    table.hover()
    expect(toolbar := table.get_by_test_id("stElementToolbar")).to_be_visible()
    tab.set_viewport_size({"width": 390, "height": 800})
    expect(toolbar).to_be_hidden()
    assert_marker_is_whole(tab, "target")
    tab.set_viewport_size(VIEWPORT)

    period = f"period-{dataset.digest[-6:]}"
    filters = f"{period}=2020-11-01&{period}=2021-02-01"
    open_url(tab, f"{server_url}/map?{query}&venue=Soho&{filters}")
    assert_marker_is_whole(tab, "venue-labels")
    total = tab.get_by_text("600 check-ins")
    assert not total.count()
    select_option(tab, "Dataset", "Another layout")
    expect(total).to_be_visible()
    assert not get_query_parameter(tab, period)

    open_page(tab, "Data")
    open_section(tab, "Filter")
    field = tab.get_by_label("Fewest check-ins per user", exact=True)
    field.fill("11")
    field.press("Enter")
    expect(tab.get_by_text("Save as a new dataset")).to_be_visible()
    wait_for_script(tab)
    open_url(tab, tab.url)
    expect(field).to_have_value("11")
