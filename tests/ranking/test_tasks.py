import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lbsn_core.data.dataset import Dataset
from lbsn_core.methods.base import Model
from lbsn_core.methods.registry import create_method
from lbsn_core.ranking.tasks import TASKS, rank_users, select_top
from lbsn_core.utils.errors import InputError
from lbsn_core.utils.run import Run
from tests.builders import make_random_dataset, parse_dataset


class ConstantModel(Model):
    """The same score for a user at every venue."""

    def __init__(self, dataset, user_scores):
        super().__init__(dataset)
        self.user_scores = np.asarray(user_scores, float)

    def scores(self, users, venues):
        return np.tile(self.user_scores[users, None], len(venues))


@pytest.fixture
def model():
    dataset = parse_dataset("a:cafe b:bar c:bar d:cafe e:bar", "a-b b-c b-d c-d c-e")
    return ConstantModel(dataset, [0.9, 0.5, 0.25, 0.125, 0.0625])


def list_ranking(model, task, **options):
    table = rank_users(model, [task], ["cafe"], **options)
    return list(zip(table["user"], table["score"], strict=True))


def test_customers_are_ordered_by_visit_score_and_new_customers_exclude_visitors(model):
    assert [user for user, _ in list_ranking(model, "customers")] == list("abcde")
    assert [user for user, _ in list_ranking(model, "new-customers")] == list("bce")


def test_propagator_scores_sum_over_followers_who_have_not_visited(model):
    assert dict(list_ranking(model, "propagators")) == {
        "d": 0.75, "c": 0.5625, "a": 0.5, "b": 0.25, "e": 0.25,
    }  # fmt: skip
    assert list_ranking(model, "propagators", followers="all")[0] == ("b", pytest.approx(1.275))


def test_advocates_put_past_visitors_first(model):
    assert [user for user, _ in list_ranking(model, "advocates", top=3)] == list("dac")


def test_a_directed_row_makes_the_first_a_follower_of_the_second():
    dataset = parse_dataset("fan:bar star:bar other:cafe", "fan-star", directed=True)
    scores = dict(list_ranking(ConstantModel(dataset, [1, 1, 1]), "propagators"))
    assert scores == {"star": 1, "fan": 0, "other": 0}


def test_followers_all_overrides_the_models_own_estimate(model):
    model.own_estimate = lambda task, venues: np.arange(5.0)[:, None]
    assert list_ranking(model, "advocates")[0] == ("e", 4)
    assert list_ranking(model, "propagators", followers="all")[0][0] == "b"


def test_equal_scores_are_shuffled_by_the_seed_not_listed_by_id():
    dataset = make_random_dataset(users=200, checkins=2000)
    model = ConstantModel(dataset, np.zeros(dataset.n_users))
    lists = [rank_users(model, ["customers"], ["v1"], run=Run(seed))["user"] for seed in range(30)]
    assert lists[0].equals(rank_users(model, ["customers"], ["v1"])["user"])
    assert not lists[0].equals(lists[1])
    assert dataset.user_indices(list(pd.concat(lists))).mean() == pytest.approx(99.5, abs=8)


@given(st.lists(st.integers(0, 4), max_size=30), st.integers(0, 40), st.randoms())
def test_select_top_is_a_stable_sort(scores, top, random):
    order = random.sample(range(len(scores)), len(scores))
    actual = select_top(np.array(scores, float), np.array(order, int), top)
    assert list(actual) == sorted(order, key=lambda user: -scores[user])[:top]


def test_lists_do_not_depend_on_the_block_size(monkeypatch):
    model = create_method("nbi").fit(make_random_dataset())
    venues = list(model.dataset.venues.index)
    expected = rank_users(model, TASKS, venues)
    monkeypatch.setattr("lbsn_core.methods.base.BLOCK_CELLS", 1)
    pd.testing.assert_frame_equal(rank_users(model, TASKS, venues), expected)


def test_a_list_can_be_short_or_empty():
    model = create_method("nbi").fit(parse_dataset("a:cafe b:cafe"))
    assert len(rank_users(model, ["customers"], ["cafe"], top=50)) == 2
    assert rank_users(model, ["new-customers"], ["cafe"]).empty


def test_invalid_requests_raise_with_the_cause():
    checkins = pd.DataFrame({"user": ["a"], "venue": ["cafe"]})
    venues = pd.DataFrame(index=["cafe", "empty"])
    model = create_method("nbi").fit(Dataset.from_tables(checkins, venues=venues))
    for task, venue, cause in [
        ("customers", "empty", "no history"),
        ("customers", "nowhere", "no venue with the id 'nowhere'"),
        ("propagators", "cafe", "needs friendships"),
        ("buyers", "cafe", "no task"),
    ]:
        with pytest.raises(InputError, match=cause):
            rank_users(model, [task], [venue])
