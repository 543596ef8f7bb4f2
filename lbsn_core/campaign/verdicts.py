"""Sentences and tables that judge a backtest against its strongest rule."""

import pandas as pd

from lbsn_core.campaign.backtest import (
    AS_BEFORE,
    FORECAST,
    INVITE,
    INVITE_BACK,
    RECRUIT,
    VISITORS,
    BacktestReport,
)
from lbsn_core.campaign.findings import format_expected_count, format_range
from lbsn_core.campaign.openings import INVITED, MIN_OPENING_VISITORS
from lbsn_core.campaign.request import Goals
from lbsn_core.campaign.selection import TEAM
from lbsn_core.campaign.window import format_date
from lbsn_core.utils.formatting import format_count

_HEADINGS = {
    INVITE: "Invited newcomers",
    INVITE_BACK: "Invited lapsed regulars",
    RECRUIT: "Newcomers among the team's followers",
}
_PLAN_RULES = TEAM, INVITED
_MIN_INFORMATIVE_OPENINGS = 30


def find_strongest_rules(outcomes: pd.DataFrame) -> pd.DataFrame:
    """Compare the plan with the rule that found the most people, for each list in `outcomes`.

    The columns are `question`, the plan's `actual`, `strongest_rule` and its `rule_actual`.
    """
    lists = outcomes[outcomes["question"] != VISITORS]
    is_plan = lists["rule"].isin(_PLAN_RULES)
    rules = lists[~is_plan].sort_values("actual", ascending=False, kind="stable")
    strongest = rules.drop_duplicates("question")[["question", "rule", "actual"]]
    strongest = strongest.rename(columns={"rule": "strongest_rule", "actual": "rule_actual"})
    return lists.loc[is_plan, ["question", "actual"]].merge(strongest, on="question")


def tabulate_rules(outcomes: pd.DataFrame) -> pd.DataFrame:
    """Return the people who came, with a `Rule` column and a column for each list."""
    rules = outcomes["rule"].replace(dict.fromkeys(_PLAN_RULES, "This plan"))
    actual = outcomes["actual"].set_axis(rules.rename("Rule"))
    columns = {
        _HEADINGS[question]: actual[(outcomes["question"] == question).to_numpy()]
        for question in _list_questions(outcomes)
        if _is_contested(outcomes, question)
    }
    return pd.concat(columns, axis=1).astype("Int64").reset_index()


def describe_outcomes(outcomes: pd.DataFrame) -> list[str]:
    """Return one text for each `question` in an outcome table, or in `BacktestReport.totals`."""
    table = outcomes.set_index(["question", "rule"])
    strongest = find_strongest_rules(outcomes).set_index("question")

    def describe_row(question: str, rule: str) -> str:
        row = table.loc[question, rule]
        expected, actual = format_expected_count(row["expected"]), f"{row['actual']:,.0f}"
        if "coverage" in row:
            coverage = f"The 80% range held at {row['coverage']:.0%} of the venues."
            return f"{expected} were expected and {actual} came. {coverage}"
        interval = format_range(int(row["low"]), int(row["high"]))
        return f"{expected} ({interval}) were expected and {actual} came."

    sentences = [
        f"Visitors: {describe_row(VISITORS, FORECAST)} "
        f"The period before had {table['expected'][VISITORS, AS_BEFORE]:,.0f}."
    ]
    for question in _list_questions(outcomes):
        result = describe_row(question, TEAM if question == RECRUIT else INVITED)
        if _is_contested(outcomes, question):
            result += f" {_format_verdict(strongest.loc[question])}"
        sentences.append(f"{_HEADINGS[question]}: {result}")
    return sentences


def summarise_backtest(report: BacktestReport) -> str:
    """Compare the invited newcomers who came with the strongest rule's, over all tested venues."""
    strongest = find_strongest_rules(report.totals).set_index("question")
    if INVITE not in strongest.index:
        return ""
    actual, rule_actual = strongest.loc[INVITE, ["actual", "rule_actual"]]
    return (
        f"Tried on the past at {format_count(report.venue_count, 'venue')}, these invitation lists "
        f"found {format_count(int(actual), 'newcomer')}. The best simple rule found "
        f"{rule_actual:,.0f}."
    )


def describe_backtest(report: BacktestReport) -> str:
    """State the backtest's cutoff, its test period and its limitations."""
    split = report.backtest.split
    text = (
        f"Plans were made again from the check-ins before {format_date(report.local_cutoff)}, "
        f"and checked against the {format_count(split.days, 'day')} that followed. "
        "One venue's counts are small and swing by chance, so the sums over many say more."
    )
    if "friendships" in split.history.features and not split.history.ties_inferred:
        text += " Friendships have no dates, so some may be newer than that."
    return " ".join([text, *split.notes])


def describe_openings(report: BacktestReport) -> str:
    """State how the invitation list did at real openings, or that the data has none."""
    date = format_date(report.local_cutoff)
    criterion = f"first seen after {date} and visited by {MIN_OPENING_VISITORS} or more known users"
    if not report.opening_count:
        return f"No venue was {criterion}, so the list for a new venue could not be tested."
    strongest = find_strongest_rules(report.opening_totals).iloc[0]
    is_informative = report.opening_count >= _MIN_INFORMATIVE_OPENINGS
    caution = "" if is_informative else " So few openings say little."
    return (
        f"Lists of {Goals().invites} invitations were made from the earlier check-ins for "
        f"{format_count(report.opening_count, 'opening')}, {criterion}. They named "
        f"{strongest['actual']:,} of the {report.opening_visitor_count:,} known users who came. "
        f"{_format_verdict(strongest)}{caution} The team was not tested on openings."
    )


def _list_questions(outcomes: pd.DataFrame) -> list[str]:
    """Return the questions in `outcomes`, without lapsed regulars if none was invited."""
    questions = set(outcomes["question"])
    if (
        INVITE_BACK in questions
        and not outcomes["expected"][outcomes["question"] == INVITE_BACK].any()
    ):
        questions.remove(INVITE_BACK)
    return [question for question in _HEADINGS if question in questions]


def _is_contested(outcomes: pd.DataFrame, question: str) -> bool:
    """Return False for lapsed regulars who all fit on the list, so that no order matters."""
    if question != INVITE_BACK:
        return True
    return outcomes["expected"][outcomes["question"] == question].round(6).nunique() > 1


def _format_verdict(strongest: pd.Series) -> str:
    """Format a row of `find_strongest_rules`."""
    gap = int(strongest["actual"] - strongest["rule_actual"])
    relation = f"{abs(gap):,} {'more' if gap > 0 else 'fewer'} than" if gap else "as many as"
    return (
        f"That is {relation} the strongest rule, “{strongest['strongest_rule']}”, "
        f"with {strongest['rule_actual']:,.0f}."
    )
