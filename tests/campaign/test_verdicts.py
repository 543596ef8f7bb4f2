import pandas as pd
import pytest

from lbsn_core.campaign.verdicts import describe_outcomes, tabulate_rules


def build_outcomes(list_count):
    rows = [
        ("invite", "This list", 4.0, list_count, 1, 8),
        ("invite", "Recent explorers", 2.0, 3, 0, 5),
        ("invite", "Nearby explorers", 3.0, 6, 1, 6),
        ("invite-back", "This list", 0.0, 0, 0, 0),
        ("invite-back", "Recent explorers", 0.0, 0, 0, 0),
        ("visitors", "Forecast", 20.0, 25, 12, 30),
        ("visitors", "As before", 18, 25, None, None),
    ]
    return pd.DataFrame(rows, columns=["question", "rule", "expected", "actual", "low", "high"])


@pytest.mark.parametrize(
    ("list_count", "relation"), [(9, "3 more than"), (6, "as many as"), (4, "2 fewer than")]
)
def test_the_verdict_is_against_the_strongest_rule(list_count, relation):
    visitors, invitees = describe_outcomes(build_outcomes(list_count))
    assert "20 (80% range 12 to 30) were expected and 25 came" in visitors
    assert invitees.endswith(f"That is {relation} the strongest rule, “Nearby explorers”, with 6.")


@pytest.mark.parametrize(("rule_expected", "has_verdict"), [(2.0, False), (1.5, True)])
def test_lapsed_regulars_get_a_verdict_only_if_the_lists_differ(rule_expected, has_verdict):
    outcomes = build_outcomes(9)
    outcomes.loc[outcomes["question"] == "invite-back", "expected"] = [2.0, rule_expected]
    assert ("strongest rule" in describe_outcomes(outcomes)[-1]) == has_verdict


def test_the_table_has_every_rule_and_no_empty_list():
    assert tabulate_rules(build_outcomes(9)).to_dict("list") == {
        "Rule": ["This plan", "Recent explorers", "Nearby explorers"],
        "Invited newcomers": [9, 3, 6],
    }
