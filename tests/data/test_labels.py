import numpy as np
import pandas as pd
import pytest

from lbsn_core.data.labels import format_file_stem, label_venues
from lbsn_core.data.lookup import search_rows

VENUES = pd.DataFrame(
    [
        ("1", "Café Grumpy", "Coffee Shop"),
        ("2", "Katz's Delicatessen", "Deli / Bodega"),
        ("3fd66200f964a52000e71ee3", None, "Bar"),
        ("Soho", None, None),
        ("Store 12", None, "Shop"),
        ("21", None, None),
        ("4", "Smørrebrød & Co", None),
        ("5", "Deli", None),
    ],
    columns=["venue", "name", "category"],
    dtype="str",
).set_index("venue")


def test_venue_label_is_name_or_category_and_short_id():
    assert list(label_venues(VENUES))[1:6] == [
        "Katz's Delicatessen",
        "Bar …e71ee3",
        "Soho",
        "Store 12",
        "Venue 21",
    ]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("cafe grumpy", ["1"]),
        ("KATZS deli", ["2"]),
        ("katz’s", ["2"]),
        ("smorrebrod", ["4"]),
        ("coffee", ["1"]),
        ("&", ["4"]),
        ("deli", ["5", "2"]),
        ("21", ["21"]),
        ("nothing", []),
    ],
)
def test_search_ignores_accents_case_and_punctuation(query, expected):
    rows = search_rows(VENUES, np.arange(len(VENUES))[::-1], query, 10)
    assert list(VENUES.index[rows]) == expected


def test_file_stem_has_no_path_or_punctuation():
    assert format_file_stem("../Café Grumpy!", "?", "Spring 2") == "café-grumpy-spring-2"
