"""Sentences that summarise a plan, shared by the pages, the CLI and the brief."""

import pandas as pd

from lbsn_core.campaign.plan import Plan
from lbsn_core.campaign.probabilities import (
    AT_RISK_AFTER_DAYS,
    LAPSED_AFTER_DAYS,
    MIN_REGULAR_DAYS,
    VisitProbabilities,
)
from lbsn_core.campaign.profile import VenueProfile
from lbsn_core.campaign.request import Goals
from lbsn_core.campaign.selection import LIST_TITLES, MOST_FOLLOWED, RECRUITS, TEAM, TOP_K
from lbsn_core.campaign.sites import OWN_SITE_NAME
from lbsn_core.campaign.totals import ExpectedTotal, sum_probabilities
from lbsn_core.campaign.traits import MIN_GROUP_SIZE
from lbsn_core.data.geometry import compute_distance_km
from lbsn_core.utils.formatting import format_count, format_period, join_names

NO_TOTAL_NOTE = (
    "This venue has no history, so the forecast can order people but cannot say how many will come."
)
# By column of a plan's tables: its heading, and what it means.
COLUMN_LABELS = {
    "adds": (
        "Extra newcomers",
        "The first-time visitors expected among this person's followers, not counting the "
        "followers of recruits higher on the list.",
    ),
    "newcomers": (
        "Expected newcomers",
        "The first-time visitors expected among this person's followers.",
    ),
    "fit": (
        "Audience fit",
        "At 2×, this person's followers are twice as likely to try this venue as a typical "
        "person's are, compared with other venues.",
    ),
    "fee": ("Cost", "What it costs to recruit this person."),
    "chance": ("Chance of a visit", "Within the period that the plan looks ahead."),
    "expected_spend": (
        "Expected spend",
        "Within the period that the plan looks ahead, allowing for the chance of no visit.",
    ),
    "shared": ("Shared visitors", "Visitors of this venue who have been there too."),
    "expected": (
        "Shared by chance",
        "The shared visitors to expect of people who go out this much.",
    ),
    "lift": (
        "Times chance",
        "Shared visitors over chance, toned down where counts are small.",
    ),
}
# By key of `Plan.invitees`.
INVITEE_DEFINITIONS = {
    "new customer": "They have never been to the venue. The likeliest come first.",
    "lapsed regular": f"They came on {MIN_REGULAR_DAYS} or more days, but not in the last "
    f"{LAPSED_AFTER_DAYS}, and have been away for twice their usual gap.",
    "past visitor": "Lapsed regulars, and the past visitors whom you added.",
    "at-risk regular": f"They have been away for over {AT_RISK_AFTER_DAYS} days and longer than "
    "usual, and are less likely to come than other regulars. The steepest fall comes first.",
}


def format_expected_count(count: float) -> str:
    """Format with no decimals from 10, one from 0.1, and two below that."""
    decimals = 0 if count >= 9.95 else 1 if count >= 0.1 else 2
    return f"{count:,.{decimals}f}"


def format_range(low: int, high: int) -> str:
    """Format an 80% interval with inclusive bounds."""
    return f"80% range {low:,} to {high:,}" if low < high else f"80% range: {low:,}"


def format_range_cells(low: pd.Series, high: pd.Series) -> pd.Series:
    """Return intervals as short text for a table, and NA where the bounds are."""
    low, high = low.astype("Int64").astype("str"), high.astype("Int64").astype("str")
    return low.where(low == high, low + "–" + high)


def format_total(total: ExpectedTotal) -> str:
    """Format the expected count, followed by its interval if it has one."""
    text = format_expected_count(total.expected)
    if total.low is None or total.high is None:
        return text
    return f"{text} ({format_range(total.low, total.high)})"


def describe_visitors(probabilities: VisitProbabilities) -> str:
    """Return one sentence with the expected visitors and newcomers, or why there are none."""
    visitors = probabilities.estimate_total()
    newcomers = probabilities.estimate_total(probabilities.is_new)
    if visitors is None or newcomers is None:
        return NO_TOTAL_NOTE
    if (horizon_days := probabilities.model.horizon_days) is None:
        return "Without check-in times, these figures compare people but count no future visits."
    text = (
        f"Of {format_count(probabilities.dataset.n_users, 'known user')}, about "
        f"{format_total(visitors)} are expected in the next {format_period(horizon_days)}"
    )
    if not probabilities.is_new.any():
        return f"{text}."
    return f"{text}, {format_total(newcomers)} of them for the first time."


def describe_lists(plan: Plan) -> str:
    """Return one sentence with the number of people on each list."""
    steps = []
    if len(plan.team):
        steps.append(f"recruit {format_count(len(plan.team), 'person', 'people')} to bring friends")
    if counts := [
        format_count(len(rows), kind) for kind, rows in plan.invitees.items() if len(rows)
    ]:
        steps.append(f"invite {join_names(counts)}")
    return f"{', and '.join(steps).capitalize()}." if steps else "There is nobody to contact."


def format_headline(plan: Plan) -> str:
    """Return `describe_visitors`, after the facts about the site of a single new venue."""
    text = describe_visitors(plan.probabilities)
    if plan.sites and len(plan.probabilities.venues) == 1:
        return f"{plan.sites.table['summary'].iloc[0]} {text}"
    return text


def describe_team(plan: Plan) -> str:
    """Compare the team's expected newcomers with the baselines', or say why there is no team."""
    dataset = plan.probabilities.dataset
    if "friendships" not in dataset.features:
        return "Choosing whom to recruit needs friendships, and this dataset has none."
    if plan.team.empty:
        return "Nobody within the budget has a follower who is yet to come."
    totals = plan.team_totals
    cost = "" if plan.goals.budget is None else f", who cost {totals['spent'][TEAM]:,.10g}"
    recruits = format_count(len(plan.team), "recruit") + cost
    if plan.probabilities.has_history:
        reach = totals["newcomers"].map(format_expected_count)
        total = _format_team_total(totals.loc[TEAM])
        text = f"About {total} newcomers are expected among the followers of the {recruits}."
    else:
        reach = totals["share"].map("{:.0%}".format)
        text = f"About {reach[TEAM]} of the likely visitors follow the {recruits}."
    note = " Friendships are inferred from being at venues together."
    return (
        f"{text} A plain top list, which ignores shared followers, would reach {reach[TOP_K]}, and "
        f"the most followed people {reach[MOST_FOLLOWED]}.{note if dataset.ties_inferred else ''}"
    )


def _format_team_total(row: pd.Series) -> str:
    low, high = (None if pd.isna(bound) else int(bound) for bound in row.filter(like="interval_"))
    return format_total(ExpectedTotal(row["newcomers"], low, high))


def describe_invitees(plan: Plan, kind: str) -> str:
    """Summarise the table of `plan.invitees` that has the key `kind`."""
    people, probabilities = plan.invitees[kind], plan.probabilities
    if people.empty:
        reason = ""
        if people is plan.new_customers and not probabilities.is_new.any():
            reason = " Everyone in the data has been here."
        elif people is not plan.new_customers and "times" not in probabilities.dataset.features:
            reason = " Finding them needs the dates of visits."
        return f"There are no {kind}s to invite.{reason}"
    text = f"{format_count(len(people), kind)} to invite, the likeliest first."
    if probabilities.has_history:
        total = sum_probabilities(probabilities.model, people["chance"].to_numpy())
        text = (
            f"Of {format_count(len(people), kind)}, about {format_total(total)} would come anyway."
        )
    if count := people["user"].isin(plan.team["user"]).sum():
        verb = "is" if count == 1 else "are"
        text += f" {count:,} {verb} also on the team, and {verb} contacted only once."
    return text


def describe_economics(plan: Plan) -> list[str]:
    """Return `describe_list_cost` for each row of `plan.economics`, then the assumptions."""
    sentences = [describe_list_cost(row) for _, row in plan.economics.iterrows()]
    return [*sentences, describe_cost_assumptions(plan.goals)] if sentences else []


def describe_list_cost(row: pd.Series) -> str:
    """State the cost, the spend and the break-even point in a row of `Plan.economics`."""
    action, subject = f"Inviting the {LIST_TITLES[row['list']].lower()}", "They"
    if row["list"] == RECRUITS:
        action, subject = "Recruiting", "The recruits' followers who have not been"
    text = f"{action} costs {format_amount(row['cost'])}. "
    if pd.notna(spend := row["expected_spend"]):
        text += f"{subject} are expected to spend {format_amount(spend)} anyway. "
    visits = format_count(int(row["extra_visits"]), "extra visit")
    return (
        f"{text}At {format_amount(row['spend_per_visit'])} a visit, {visits} would cover the cost."
    )


def describe_cost_assumptions(goals: Goals) -> str:
    """State the cost per invitation and the margin behind `Plan.economics`."""
    margin = f"you keep {goals.margin:.0%} of what is spent"
    if goals.margin == 1:
        margin = "everything spent counts, since no margin is set"
    return f"An invitation costs {goals.invite_cost:,.10g}, and {margin}."


def format_amount(amount: float) -> str:
    """Format money with two decimals, or none if it is whole or at least 100."""
    return f"{amount:,.0f}" if amount >= 100 or amount % 1 == 0 else f"{amount:,.2f}"


def describe_target(plan: Plan) -> str:
    """Say what kind of target the plan is for and, for a new venue, where it is."""
    target, probabilities = plan.target, plan.probabilities
    if len(probabilities.venues) > 1:
        count = len(probabilities.venues)
        if target.per_venue:
            return f"{count} stores, each with its own lists. Nobody is on more than one list."
        return f"A chain of {count} stores, planned as one: a visit to any of them counts."
    venue = probabilities.venue_table.iloc[0]
    kind = "" if pd.isna(venue["category"]) else f" ({venue['category']})"
    position = "" if pd.isna(venue["lat"]) else f" at {venue['lat']:.4f}, {venue['lon']:.4f}"
    if target.venues:
        return f"One venue{kind}{position}, with the id {venue.name}."
    if plan.sites and (site := plan.sites.query.sites[0].name) not in ("", OWN_SITE_NAME):
        position = f", “{site}”,{position}"
    return f"A new venue{kind}{position}{_describe_landmark(probabilities)}."


def _describe_landmark(probabilities: VisitProbabilities) -> str:
    """Return the distance to the nearest named venue that is too busy to be a home, or ""."""
    dataset, site = probabilities.dataset, probabilities.venue_table.iloc[0]
    venues = dataset.venues[dataset.visitor_counts >= MIN_GROUP_SIZE].dropna(subset=["name", "lat"])
    if venues.empty or pd.isna(site["lat"]):
        return ""
    lat, lon = venues[["lat", "lon"]].to_numpy().T
    distances = compute_distance_km(lat, lon, site["lat"], site["lon"])
    return f", {max(distances.min(), 0.1):.1f} km from {venues['name'].iloc[distances.argmin()]}"


def describe_goals(plan: Plan) -> str:
    """State the budget or the team size, and the length of the lists."""
    goals, scope = plan.goals, " for each store" if plan.target.per_venue else ""
    invitations = f"Up to {format_count(goals.invites, 'invitation')} on each list{scope}."
    if "friendships" not in plan.probabilities.dataset.features:
        return invitations
    if goals.budget is None:
        recruits = format_count(goals.team_size, "recruit")
        return f"No budget is set: up to {recruits}{scope}. {invitations}"
    scope = ", shared by all stores" if plan.target.per_venue else ""
    return f"The budget for recruits is {goals.budget:,.12g}{scope}. {invitations}"


def describe_related_venues(plan: Plan) -> dict[str, tuple[str, pd.DataFrame]]:
    """Return, by heading, an explanation and the table of each kind of related venue."""
    profile = plan.profile
    if plan.probabilities.venue_table["category"].isna().all():
        note = "Without a category for this venue, competitors cannot be told from partners."
        return {"Venues that share its visitors": (note, profile.partners)}
    return {
        "Competitors": ("Venues of the same kind that share its visitors.", profile.competitors),
        "Possible partners": ("Venues of other kinds that share its visitors.", profile.partners),
    }


def describe_profile(profile: VenueProfile) -> str:
    """State the counts of visitors, check-ins and regulars, and the visitors' median distance."""
    visitors = format_count(profile.visitors, "visitor")
    text = f"{visitors} made {format_count(profile.checkins, 'check-in')}."
    if profile.regulars is not None:
        text += (
            f" It has {format_count(profile.regulars, 'regular')}, who came on {MIN_REGULAR_DAYS} "
            f"or more days: {profile.lapsed:,} lapsed and {profile.at_risk:,} at risk."
        )
    if profile.median_km is not None:
        text += f" Half of its visitors mostly go out within {profile.median_km:.1f} km of it."
    return text
