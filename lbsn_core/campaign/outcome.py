"""Who came after a launch: contacted against control, and against the forecast."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd

from lbsn_core.campaign.effects import Effect, estimate_spend_effect, estimate_visit_effect
from lbsn_core.campaign.launch import CONTACTED, CONTROL, EXEMPT, Launch, encode_strata
from lbsn_core.data.dataset import Dataset


@dataclass(frozen=True, eq=False)
class Outcome:
    """What a dataset shows of a launch.

    People stay in the group that they were drawn into, even if they opted out later. Moving them
    would bias the comparison, since the control group has no such exits.

    Attributes:
        covered_days: How much of `launch.window` the data covers.
        people: `launch.contacts` with `visited` (their own venue), `visited_any` (any of the
            campaign's venues) and, with amounts, `spend` (at their own venue).
        effect: The difference in the share who `visited`. None without both groups, without data
            in the window, or for a new venue whose id is not known yet.
        spend_effect: The difference in `spend` per person. Also None without amounts, or if too
            few people spent anything.
        follower_count, follower_visitor_count: The recruits' followers who had not visited, and
            those of them who have since.
        awaits_venue: Whether the campaign is for a new venue whose id is not known yet.
    """

    launch: Launch
    covered_days: float
    people: pd.DataFrame
    effect: Effect | None
    spend_effect: Effect | None
    follower_count: int
    follower_visitor_count: int
    awaits_venue: bool

    @property
    def is_complete(self) -> bool:
        return self.covered_days >= self.launch.window.days

    @property
    def has_results(self) -> bool:
        return self.covered_days > 0 and not self.awaits_venue

    @property
    def erased_count(self) -> int:
        return self.launch.person_count - len(self.people)

    def tabulate(self, *keys: str) -> pd.DataFrame:
        """Return a row for each group within each value of `keys`, such as "list" or "venue".

        The columns are `people`, `visitors`, `visit_rate`, `visitors_anywhere`, the `forecast`
        visitors of the whole window, `forecast_so_far` (at a constant rate for each person) and,
        with amounts, `spend` and `spend_per_person`.
        """
        coverage = self.covered_days / (self.launch.window.days or 1)
        people = self.people.assign(
            so_far=1 - (1 - self.people["probability"]) ** coverage,
            group=pd.Categorical(self.people["group"], [CONTACTED, CONTROL, EXEMPT]),
        )
        groups = people.groupby([*keys, "group"])
        table = groups.agg(
            people=("visited", "size"),
            visitors=("visited", "sum"),
            visit_rate=("visited", "mean"),
            visitors_anywhere=("visited_any", "sum"),
        )
        table["forecast"] = groups["probability"].sum(min_count=1)
        table["forecast_so_far"] = groups["so_far"].sum().where(table["forecast"].notna())
        if "spend" in people:
            table[["spend", "spend_per_person"]] = groups["spend"].agg(["sum", "mean"])
        return table.reset_index().astype({"group": "str"})

    def describe_figures(self) -> dict[str, Any]:
        """Return the figures that are not tables, as JSON-serialisable values."""
        launch = self.launch
        return {
            "start": launch.window.start.isoformat(),
            "end": launch.window.end.isoformat(),
            "horizon_days": launch.window.days,
            "covered_days": self.covered_days,
            "complete": self.is_complete,
            "effect": self.effect and asdict(self.effect),
            "spend_effect": self.spend_effect and asdict(self.spend_effect),
            "detectable_effect": launch.sensitivity.uplift,
            "forecasts": {group: asdict(total) for group, total in launch.forecasts.items()},
            "followers": {"people": self.follower_count, "visitors": self.follower_visitor_count},
            "erased": self.erased_count,
        }


def measure_outcome(launch: Launch, dataset: Dataset, opened_venue: str | None = None) -> Outcome:
    """Count the visits in `launch.window`. A person whom `dataset` lacks has made none.

    `opened_venue` is the id that a new venue has in `dataset`.
    """
    venue_ids = {venue: venue or opened_venue or "" for venue in launch.venue_labels}
    covered_days = launch.window.count_covered_days(dataset)
    visits = _select_visits(launch, dataset, list(venue_ids.values()))

    contacts = launch.contacts
    pairs = pd.MultiIndex.from_arrays([contacts["user"], contacts["venue"].map(venue_ids)])
    spend = visits.groupby(["user", "venue"])["amount"].sum().reindex(pairs).to_numpy()
    people = contacts.assign(
        visited=~np.isnan(spend), visited_any=contacts["user"].isin(visits["user"])
    )
    if "amounts" in dataset.features:
        people["spend"] = np.nan_to_num(spend)

    awaits_venue = "" in venue_ids.values()
    effects = _estimate_effects(people) if covered_days and not awaits_venue else (None, None)
    followers = launch.followers["user"].drop_duplicates()
    follower_counts = len(followers), int(followers.isin(visits["user"]).sum())
    return Outcome(launch, covered_days, people, *effects, *follower_counts, awaits_venue)


def _select_visits(launch: Launch, dataset: Dataset, venue_ids: list[str]) -> pd.DataFrame:
    """Return the `user` id, `venue` id and `amount` of the window's check-ins at `venue_ids`."""
    first = last = 0
    if "times" in dataset.features:
        bounds = launch.window.start.timestamp(), launch.window.end.timestamp()
        first, last = np.searchsorted(dataset.seconds, bounds)
    checkins = dataset.checkins[first:last]
    checkins = checkins[checkins["venue"].isin(dataset.venues.index.get_indexer(venue_ids))]
    return pd.DataFrame(
        {
            "user": dataset.users.index[checkins["user"]],
            "venue": dataset.venues.index[checkins["venue"]],
            "amount": checkins["amount"].to_numpy() if "amount" in checkins else 0.0,
        }
    )


def _estimate_effects(people: pd.DataFrame) -> tuple[Effect | None, Effect | None]:
    """Return the effects on visits and on spend, among the randomised `people`."""
    people = people[people["group"] != EXEMPT]
    is_control = (people["group"] == CONTROL).to_numpy()
    if is_control.all() or not is_control.any():
        return None, None
    strata = encode_strata(people)
    effect = estimate_visit_effect(people["visited"].to_numpy(), is_control, strata)
    if "spend" not in people:
        return effect, None
    return effect, estimate_spend_effect(people["spend"].to_numpy(), is_control, strata)
