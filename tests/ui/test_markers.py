import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist

from lbsn_ui.components import maps
from lbsn_ui.components.markers import SPACING_PIXELS, find_free_offsets


@pytest.mark.parametrize("spread", [0, 40, 400])
def test_markers_overlap_neither_each_other_nor_the_venue(spread):
    positions, venue = np.random.default_rng(0).normal(0, spread, (50, 2)), np.zeros((1, 2))
    moved = positions + find_free_offsets(positions, venue)
    assert pdist(np.vstack([venue, moved])).min() >= SPACING_PIXELS - 1e-6


def test_separate_markers_are_not_moved():
    positions = np.array([[0.0, 0], [30, 0], [0, 30]])
    assert not find_free_offsets(positions, np.empty((0, 2))).any()


def test_view_keeps_an_outlying_venue_near_the_centre():
    points = pd.DataFrame(np.random.default_rng(0).normal(40, 0.05, (40, 2)), None, ["lat", "lon"])
    venue = pd.DataFrame({"lat": [40.0], "lon": [41.0]})
    view = maps.fit_view(points, required_points=venue)
    assert (41 - view.longitude) / 360 * 512 * 2**view.zoom == pytest.approx(125, abs=1)
