import numpy as np

from lbsn_core.campaign.reasons import _count_recent_first_visits
from tests.builders import make_random_dataset


def test_recent_first_visits_match_a_group_by():
    dataset = make_random_dataset()
    first_seconds = dataset.checkins.assign(seconds=dataset.seconds).groupby(["user", "venue"])
    is_recent = first_seconds["seconds"].min() >= dataset.seconds[-1] - 30 * 86_400
    expected = is_recent.groupby("user").sum().iloc[::-2]
    assert 0 < is_recent.mean() < 1
    actual = _count_recent_first_visits(dataset, expected.index.to_numpy())
    np.testing.assert_array_equal(actual, expected)
