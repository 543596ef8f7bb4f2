import numpy as np
import pandas as pd
import pytest

from lbsn_ui.components.maps import fit_view


def test_fit_view_ignores_outliers_and_includes_required_points():
    points = pd.DataFrame({"lon": [10.0] * 99 + [50.0], "lat": 0.0})
    assert fit_view(points).longitude == 10
    required = pd.DataFrame({"lon": [11, np.nan], "lat": 0.0})
    view = fit_view(points, pixels=200, required_points=required)
    assert view.longitude == 10.5
    assert 512 * 2**view.zoom / 360 == pytest.approx(1.2 * 200, rel=0.01)
