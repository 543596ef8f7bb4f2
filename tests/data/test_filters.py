import pytest

from lbsn_core.data.filters import Filter, apply_paper_filter
from lbsn_core.io.reading import read
from lbsn_core.utils.errors import InputError
from tests.builders import parse_dataset
from tests.io.files import build_expected, make_upload


@pytest.mark.parametrize(
    ("settings", "venues", "checkins"),
    [
        ({"first_day": "2012-04-08", "last_day": "2012-04-12"}, ["4b0a1", "7"], 2),
        ({"area": (35.6, 139, 36, 139.72)}, ["7"], 2),
        ({"area": (35, 139.72, 36, 0)}, ["007", "4b0a1"], 4),
        ({"around": (35.6581, 139.7017, 6.4)}, ["7"], 2),
        ({"around": (35.6581, 139.7017, 6.6)}, ["4b0a1", "7"], 4),
        ({"categories": ["Park"]}, ["007"], 2),
        ({"min_user_checkins": 2}, ["007", "7"], 2),
    ],
)
def test_filters(settings, venues, checkins):
    filtered = Filter(**settings).apply(build_expected())
    assert (list(filtered.venues.index), len(filtered.checkins)) == (venues, checkins)


def test_dates_are_local():
    dataset = read(
        make_upload("user,venue,time\na,x,2020-01-01T23:00-05:00\nb,x,2020-01-02T09:00-05:00\n")
    )
    assert list(Filter(last_day="2020-01-01").apply(dataset).users.index) == ["a"]


def test_minimum_counts_hold_simultaneously():
    dataset = parse_dataset("a:x a:y b:x b:y c:y c:z d:z", "a-b b-c")
    filtered = Filter(min_user_checkins=2, min_venue_checkins=2).apply(dataset)
    assert (list(filtered.users.index), len(filtered.ties)) == (["a", "b"], 1)


def test_paper_filter_thresholds():
    visits = "a:edge " * 18 + "b:edge " * 2 + "a:home " * 19 + "b:home " + "c:quiet d:quiet " * 9
    assert list(apply_paper_filter(parse_dataset(visits)).venues.index) == ["edge"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"min_user_checkins": 9}, "No check-in passes"),
        ({"paper": True}, "No venue has 20"),
        ({"categories": ["Bar"]}, "needs categories"),
        ({"around": (0, 0, 1)}, "needs coordinates"),
        ({"first_day": "2021-01-01", "last_day": "2020-01-01"}, "after the last"),
    ],
)
def test_invalid_or_empty_filters_raise(settings, message):
    with pytest.raises(InputError, match=message):
        Filter(**settings).apply(parse_dataset("a:x"))
