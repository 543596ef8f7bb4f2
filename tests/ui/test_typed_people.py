import pandas as pd
import pytest

from lbsn_core.data.dataset import Dataset
from lbsn_ui.views.campaign.people import resolve_typed_people

USERS = pd.DataFrame(
    {
        "name": ["Ann Lee", "52", "Bo", "Bo", None],
        "contact": ["ann@example.org", "joann@example.org", "+44 7700 900123", None, "52"],
    },
    index=["52", "527", "41522", "31527", "a, b"],
)
DATASET = Dataset.encode_tables(pd.DataFrame({"user": USERS.index, "venue": "x"}), users=USERS)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("52", ["52"]),
        (" ANN@example.org", ["52"]),
        ("07700 900123", ["41522"]),
        ("ann lee", ["52"]),
        ("a, b", ["a, b"]),
        ("527 41522", ["527", "41522"]),
        ("527; ann@example.org", ["52", "527"]),
    ],
)
def test_exact_matches_are_chosen(text, expected):
    assert resolve_typed_people(DATASET, ["gone", text], ["gone"]) == (["gone", *expected], [])


@pytest.mark.parametrize(("text", "suggestion"), [("152", "Bo · 41522"), ("Bo", "Bo · 31527")])
def test_partial_and_ambiguous_matches_are_only_suggested(text, suggestion):
    user_ids, [message] = resolve_typed_people(DATASET, [text], [])
    assert not user_ids and suggestion in message
