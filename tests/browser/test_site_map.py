"""Placing a new venue by a click on the map."""

import numpy as np
import pytest

from lbsn_core.data.synthetic import City
from lbsn_core.services.campaign_store import CampaignStore
from lbsn_core.services.jobs import WorkspaceJobs
from tests.browser.harness import click_canvas, hold_job_slots, open_url


def test_a_click_far_from_any_venue_moves_the_site_there(server_url, workspace, webgl_tab):
    dataset = City(users=30, venues=4, checkins=90, seed=18).generate_dataset()
    entry, tab = workspace.add_dataset(dataset, "Site map"), webgl_tab
    store, venue = CampaignStore(workspace, entry), dataset.venues.index[0]
    store.edit("site", {}, {"kind": "new", "venue": venue, "lat": 0.0, "lon": 0.0})

    with hold_job_slots(WorkspaceJobs(workspace).directory):  # The forecast stays queued.
        open_url(tab, f"{server_url}/campaign?dataset={entry.digest}&campaign=site")
        canvas = tab.locator("#deckgl-overlay")
        canvas.scroll_into_view_if_needed()
        box = canvas.bounding_box()
        x, y = round(box["x"] + box["width"] / 2), round(box["y"] + box["height"] / 2)
        click_canvas(tab, x - 240, y + 100, lambda: True, lambda: store.load("site").options["lon"])

    options = store.load("site").options
    degrees_per_pixel = 360 / (512 * 2**12)  # At the equator, at zoom 12.
    pixels = np.array([options["lon"], options["lat"]]) / degrees_per_pixel
    assert pixels == pytest.approx([-240, -100], abs=2)
