import numpy as np
import pandas as pd
import pytest

from lbsn_core.data.dataset import Dataset
from lbsn_core.explore.walk_preview import WalkPreview, find_main_category, summarise_walks
from lbsn_core.methods.registry import create_method
from lbsn_core.utils.errors import InputError
from tests.builders import parse_dataset

CHECKINS = "a:x a:x a:y b:x c:y c:z d:y e:w f:x f:z"
TIES = "a-b a-c b-c a-d d-e b-a"


def test_step_frequencies_of_a_worked_example():
    # User a's friends b, c and d have the co-visiting affinities 1/2, 1/3 and 1/2.
    method = create_method("lbsn2vec", alpha=0.6, social_weight=0)
    walks = WalkPreview(parse_dataset(CHECKINS, TIES)).generate_walks(method, 0, 20_000, 2)
    users, venues = [0, 0.15, 0.1, 0.15, 0, 0], [0, 0.4, 0.2, 0]
    frequencies = np.bincount(walks[:, 1], minlength=10) / len(walks)
    assert frequencies == pytest.approx(users + venues, abs=0.01)


@pytest.mark.parametrize("directed", [False, True])
def test_cached_walkers_match_fresh_ones_as_parameters_change(directed):
    dataset = parse_dataset(CHECKINS, TIES, directed)
    methods = [
        create_method("lbsn2vec"),
        create_method("plbsn2vec"),
        create_method("plbsn2vec", rho=0.1),
        create_method("plbsn2vec", alpha=0.4, social_weight=3, covisit_weight=0.5),
        create_method("plbsn2vec", social_weight=0, covisit_weight=0),
    ]
    preview = WalkPreview(dataset)
    for method in [*methods, *reversed(methods)]:
        expected = method.build_walker(dataset).generate_walks([0] * 200, 5, seed=3)
        assert np.array_equal(preview.generate_walks(method, 0, 200, 5, seed=3), expected)


def test_walks_are_seeded_and_alternate_kinds_without_ties():
    preview, method = WalkPreview(parse_dataset(CHECKINS)), create_method("plbsn2vec")
    walks = preview.generate_walks(method, 0, 50, 6, seed=3)
    assert (walks == preview.generate_walks(method, 0, 50, 6, seed=3)).all()
    assert (walks != preview.generate_walks(method, 0, 50, 6, seed=4)).any()
    assert (walks[:, 1::2] >= 6).all() and (walks[:, ::2] < 6).all()


def create_located_dataset():
    venues = {"category": ["Bar", "Bar", "Gym", "Gym"], "lat": [0, 1, 3, 9], "lon": 10.0}
    checkins = pd.DataFrame({"user": list("aaaab"), "venue": list("wxyyw")})
    return Dataset.from_tables(checkins, venues=pd.DataFrame(venues, index=list("wxyz")))


def test_an_unvisited_start_venue_raises():
    with pytest.raises(InputError, match="no check-in"):
        WalkPreview(create_located_dataset()).generate_walks(create_method("lbsn2vec"), 5, 10, 5)


def test_summary_of_a_worked_example():
    dataset = create_located_dataset()
    walks = np.array([[2, 0, 2, 0, 3], [2, 0, 4, 0, 4]])
    summary = summarise_walks(dataset, walks, dataset.venues.iloc[0])
    assert (summary.return_rate, summary.venue_rate) == (4 / 6, 0.5)
    assert summary.arrival_counts.to_dict() == {0: 4, 4: 2, 3: 1}
    assert summary.categories.to_dict() == {"Gym": 2 / 3, "Bar": 1 / 3}
    assert summary.same_category == 1 / 3
    assert summary.median_km == pytest.approx(333.6, abs=0.1)
    assert find_main_category(dataset, 1) == "Bar"
