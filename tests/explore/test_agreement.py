import numpy as np
import pytest
from scipy.spatial.distance import cdist

from lbsn_core.explore.agreement import measure_explained_bits, measure_neighbour_agreement

RNG = np.random.default_rng(0)
BLOBS = np.repeat(np.arange(8), 50)
POSITIONS = RNG.standard_normal((400, 2)) + 100 * BLOBS[:, None]


def test_agreement_equals_a_brute_force_count():
    positions, groups = RNG.random((40, 3)), RNG.integers(3, size=40)
    neighbours = np.argsort(cdist(positions, positions))[:, 1:6]
    observed = np.mean(groups[neighbours] == groups[:, None])
    expected = np.mean((groups == groups[:, None])[~np.eye(40, dtype=bool)])
    kappa = (observed - expected) / (1 - expected)
    assert measure_neighbour_agreement(positions, groups, 5) == pytest.approx(kappa)


def test_random_groups_agree_at_chance_however_unequal_their_sizes():
    groups = (np.random.default_rng(1).random(400) < 0.1).astype(int)
    assert measure_neighbour_agreement(POSITIONS, groups) == pytest.approx(0, abs=0.05)


@pytest.mark.parametrize(
    ("groups", "expected"),
    [
        (BLOBS, 3),
        (BLOBS // 4, 1),
        (np.where(BLOBS < 4, BLOBS, -1), 1),
        (np.zeros(400, int), 0),
        (np.full(400, -1), 0),
    ],
)
def test_separate_groups_explain_their_entropy_times_their_coverage(groups, expected):
    assert measure_explained_bits(POSITIONS, groups) == pytest.approx(expected)
