"""Sentences and tables on a launch and its outcome, shared by the page and the CLI."""

import pandas as pd

from lbsn_core.campaign.findings import format_expected_count, format_total
from lbsn_core.campaign.holdout import Sensitivity
from lbsn_core.campaign.launch import CONTACTED, CONTROL, EXEMPT, FOLLOWERS, Launch
from lbsn_core.campaign.outcome import Outcome
from lbsn_core.campaign.selection import LIST_TITLES
from lbsn_core.campaign.window import format_date
from lbsn_core.utils.formatting import format_count, format_period

GROUP_TITLES = {CONTACTED: "Contacted", CONTROL: "Control group", EXEMPT: "Always contacted"}
# With fewer, one or two visitors in a small control group can put 0 outside the interval.
_MIN_VISITORS_FOR_VERDICT = 5
_CELL_FORMATS = {
    "people": ("People", "{:,}".format),
    "visitors": ("Came", "{:,}".format),
    "visit_rate": ("Share", "{:.1%}".format),
    "visitors_anywhere": ("Came to any store", "{:,}".format),
    "forecast_so_far": ("Forecast", format_expected_count),
    "spend": ("Spent", "{:,.2f}".format),
    "spend_per_person": ("Spent per person", "{:,.2f}".format),
}


def describe_sensitivity(sensitivity: Sensitivity) -> str:
    """State the smallest effect that the control group could detect, and whether that is useful."""
    if not sensitivity.control_count:
        return "Without a control group, the outcome can count visitors but not show an effect."
    text = (
        f"With {sensitivity.contacted_count:,} invitees contacted and "
        f"{sensitivity.control_count:,} in the control group, "
    )
    baseline, uplift = sensitivity.baseline, sensitivity.uplift
    if uplift is None:
        text += "no effect could be detected reliably."
    else:
        rates = "at worst, since there is no forecast of how many will come"
        if baseline is not None:
            rates = f"a rise from {baseline:.1%} to {baseline + uplift:.1%}"
        text += (
            f"the smallest effect that would reliably show is {100 * uplift:.1f} more visitors in "
            f"every 100 people: {rates}."
        )
    if sensitivity.is_too_small:
        return f"This campaign is too small to show a realistic effect. {text}"
    return text


def describe_window(launch: Launch) -> str:
    """State the period in which visits count."""
    if not (window := launch.window).days:
        return "The data has no check-in times, so what follows a launch cannot be measured."
    return f"Visits count for {format_period(window.days)} from {format_date(window.start)}."


def describe_coverage(outcome: Outcome) -> str:
    """State how much of the horizon the data covers, or what is needed for an outcome."""
    window = outcome.launch.window
    if not window.days:
        return describe_window(outcome.launch)
    horizon = f"{format_period(window.days)} from {format_date(window.start)}"
    if not outcome.covered_days:
        return f"The data covers none of the {horizon} yet. Append newer check-ins to see who came."
    if outcome.is_complete:
        return f"The data covers all of the {horizon}."
    share = outcome.covered_days / window.days
    return (
        f"The data covers {format_period(outcome.covered_days)} of the {horizon} "
        f"({min(share, 0.99):.0%}), so these figures are provisional."
    )


def describe_verdict(outcome: Outcome) -> str:
    """Return one sentence on whether the campaign changed visits. Requires `has_results`."""
    if (effect := outcome.effect) is None:
        return "There was no control group, so these are counts and not an effect."
    people = outcome.people
    if people["visited"][people["group"] != EXEMPT].sum() < _MIN_VISITORS_FOR_VERDICT:
        return "Too few invitees have come to tell whether the campaign had an effect."
    if effect.low > 0:
        return "Contacted people came more often than the control group, beyond usual chance."
    if effect.high < 0:
        return "Contacted people came less often than the control group, beyond usual chance."
    return "No effect on visits shows: the difference between the groups is within chance."


def list_findings(outcome: Outcome) -> list[str]:
    """Return sentences on visits, spend, the forecast and followers. Requires `has_results`."""
    groups, findings = outcome.tabulate().set_index("group"), []
    if effect := outcome.effect:
        contacted, control = groups.loc[CONTACTED], groups.loc[CONTROL]
        size = contacted["people"]
        findings.append(
            f"{contacted['visit_rate']:.1%} of the contacted came, against "
            f"{control['visit_rate']:.1%} of the control group: {100 * effect.estimate:+.1f} "
            f"percentage points (95% interval {100 * effect.low:+.1f} to {100 * effect.high:+.1f})"
            f", or {size * effect.low:+,.0f} to {size * effect.high:+,.0f} extra visitors."
        )
        if spend := outcome.spend_effect:
            findings.append(
                f"They spent {contacted['spend_per_person']:,.2f} a person, against "
                f"{control['spend_per_person']:,.2f}: {spend.estimate:+,.2f} (95% interval "
                f"{spend.low:+,.2f} to {spend.high:+,.2f})."
            )
        elif "spend" in groups:
            findings.append("Too few people spent anything to compare the groups' spend.")
    if CONTACTED in groups.index:
        invitees = format_count(groups.loc[CONTACTED, "people"], "contacted invitee")
        text = f"Of {invitees}, {groups.loc[CONTACTED, 'visitors']:,} came."
        findings.append(text + _describe_forecast(outcome, CONTACTED))
    if outcome.follower_count:
        findings.append(
            f"Of the recruits' {format_count(outcome.follower_count, 'follower')} who had not "
            f"been, {outcome.follower_visitor_count:,} came."
            f"{_describe_forecast(outcome, FOLLOWERS)} Followers have no control group, so this is "
            "a count and not an effect."
        )
    if outcome.erased_count:
        erased = format_count(outcome.erased_count, "person", "people")
        findings.append(f"The figures leave out {erased} erased since the launch.")
    return findings


def _describe_forecast(outcome: Outcome, group: str) -> str:
    if (total := outcome.launch.forecasts.get(group)) is None:
        return ""
    period = "" if outcome.is_complete else " by the end"
    return f" Without a campaign, the forecast was about {format_total(total)}{period}."


def format_outcome_cells(outcome: Outcome, *keys: str) -> pd.DataFrame:
    """Return `outcome.tabulate(*keys)` as text under titles, without uninformative columns."""
    table, labels = outcome.tabulate(*keys).dropna(axis=1, how="all"), outcome.launch.venue_labels
    if len(labels) == 1:
        table = table.drop(columns="visitors_anywhere")
    titles = {"list": ("List", LIST_TITLES), "venue": ("Store", labels)}
    cells = {titles[key][0]: table[key].map(titles[key][1]) for key in keys}
    cells["Group"] = table["group"].map(GROUP_TITLES)
    for name, (title, format_cell) in _CELL_FORMATS.items():
        if name in table:
            is_partial = name == "forecast_so_far" and not outcome.is_complete
            cells[f"{title} so far" if is_partial else title] = table[name].map(format_cell)
    return pd.DataFrame(cells)
