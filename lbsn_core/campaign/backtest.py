"""Backtests: make a plan one horizon before the data ends, and score it on the remainder."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from lbsn_core.campaign.openings import INVITED
from lbsn_core.campaign.probabilities import VisitProbabilities
from lbsn_core.campaign.request import Goals, Target
from lbsn_core.campaign.rules import fit_rules, sum_scores
from lbsn_core.campaign.selection import LAPSED_REGULARS, NEW_CUSTOMERS, UserList
from lbsn_core.campaign.store_selection import create_selector
from lbsn_core.campaign.totals import compute_bounds
from lbsn_core.data.dataset import SECONDS_PER_DAY, Dataset
from lbsn_core.data.suppression import match_users
from lbsn_core.evaluation.splits import Split, split_at
from lbsn_core.evaluation.truth import MIN_VISITORS, compute_relevance
from lbsn_core.methods.base import Model
from lbsn_core.methods.forecast import Forecast
from lbsn_core.utils.arrays import Indices, Mask
from lbsn_core.utils.record import Record
from lbsn_core.utils.run import Run

SAMPLED_VENUE_COUNT = 200
# Values of the stored `question` and `rule` columns.
RECRUIT, INVITE, INVITE_BACK, VISITORS = "recruit", "invite", "invite-back", "visitors"
FORECAST, AS_BEFORE = "Forecast", "As before"
_BIN_EDGES = np.r_[0, np.logspace(-4, 0, 13)[:-1]]  # Lower edges of the calibration bins.
_MIN_PAIRS_PER_BIN = 30
_MIN_VISITS_PER_BIN = 5


def can_backtest(dataset: Dataset) -> bool:
    """Return whether the dataset has check-in times that span at least a day."""
    return "times" in dataset.features and int(np.ptp(dataset.seconds)) >= SECONDS_PER_DAY


def split_for_backtest(dataset: Dataset, horizon: float | None) -> tuple[Split, Forecast]:
    """Hold out the last `horizon` days, and return the split and a forecast for that period.

    At most half of the span is held out, and a quarter if `horizon` is None.

    Raises:
        InputError: The dataset has no times.
    """
    dataset.require("times", "A backtest")
    span = int(np.ptp(dataset.seconds))
    test_seconds = span / 4 if horizon is None else min(horizon * SECONDS_PER_DAY, span / 2)
    split = split_at(dataset, int(dataset.seconds[-1] - test_seconds) + 1)
    return split, Forecast(horizon=max(test_seconds / SECONDS_PER_DAY, 0.01))


@dataclass(frozen=True, eq=False)
class CampaignBacktest:
    """Scores plans from a `model` that was fitted on `split.history`.

    An outcome table has a row for each `question` and `rule`, with `expected` and `actual` counts,
    and `low` and `high`, the 80% interval of the forecast's `expected`:

    recruit:     distinct newcomers among a team's followers.
    invite:      newcomers among the invitees.
    invite-back: visitors among the invited lapsed regulars.
    visitors:    known users who visited. "As before" expects as many as in the previous period.

    With `Target.per_venue`, the counts are summed over the venues.
    """

    split: Split
    model: Model
    seed: int

    def replay_plan(self, target: Target, goals: Goals) -> pd.DataFrame | None:
        """Return the plan's outcome table, or None if no target venue predates the cutoff."""
        venues = self.split.history.venues.index.get_indexer(pd.Index(target.venues, dtype="str"))
        venues = np.unique(venues[venues >= 0])
        if not len(venues):
            return None
        probabilities = VisitProbabilities.from_model(self.model, venues)
        stores = probabilities.stores if target.per_venue else [probabilities]
        return self._compute_outcomes(stores, goals, target.per_venue)

    def replay_sample(self, run: Run) -> dict[str, pd.DataFrame]:
        """Score the default `Goals` at up to `SAMPLED_VENUE_COUNT` random venues.

        Returns:
            `outcomes`: the outcome tables, with a `venue` column. `calibration`: for each
            non-empty probability bin, its user-venue `pairs` and `expected` and `actual` visits.
        """
        counts = self.split.history.visitor_counts
        eligible = np.flatnonzero(counts >= min(MIN_VISITORS, int(counts.max())))
        venues = np.random.default_rng(self.seed).permutation(eligible)[:SAMPLED_VENUE_COUNT]
        outcomes, sums = {}, np.zeros((3, len(_BIN_EDGES)))
        for index, venue in enumerate(venues):
            run.report(index / len(venues), "Replaying plans")
            probabilities = VisitProbabilities.from_model(self.model, np.array([venue]))
            venue_id, expected = probabilities.venue_table.index[0], probabilities.any_visit
            outcomes[venue_id] = self._compute_outcomes([probabilities], Goals())
            bin_indices = np.searchsorted(_BIN_EDGES, expected, "right") - 1
            actual = self._find_future_visitors(probabilities.venues)
            for row, weights in enumerate([None, expected, actual]):
                sums[row] += np.bincount(bin_indices, weights, len(_BIN_EDGES))
        bins = pd.DataFrame(sums.T, columns=["pairs", "expected", "actual"]).query("pairs > 0")
        table = pd.concat(outcomes, names=["venue"]).reset_index("venue").reset_index(drop=True)
        return {"outcomes": table, "calibration": bins.reset_index(drop=True)}

    def _find_future_visitors(self, venues: Indices) -> Mask:
        """Return the mask of users who visited any of `venues` after the cutoff."""
        return compute_relevance(self.split, "customers", venues).sum(axis=0) > 0

    @cached_property
    def _rule_models(self) -> dict[str, Model]:
        return fit_rules(self.split.history)

    def _compute_outcomes(
        self, stores: list[VisitProbabilities], goals: Goals, per_venue: bool = False
    ) -> pd.DataFrame:
        """Score the lists for `stores`. Of the omitted users, only `goals.excluded` apply."""
        history = self.split.history
        is_excluded, _ = match_users(history.users, goals.excluded)
        selector = create_selector(stores, goals, self.seed, is_excluded, per_venue)
        expected = np.array([store.any_visit for store in stores])
        rule_scores = {
            rule: np.array([sum_scores(model, store.venues) for store in stores])
            for rule, model in self._rule_models.items()
        }
        # The users who are counted, by question and rule.
        groups: dict[tuple[str, str], UserList] = {}
        if "friendships" in history.features:
            teams = selector.teams | {
                rule: selector.select_top_propagators(scores)
                for rule, scores in rule_scores.items()
            }
            for rule, team in teams.items():
                groups[RECRUIT, rule] = team.find_new_followers(stores)
        invitees = {INVITED: selector.invitees} | {
            rule: selector.select_invitees(scores) for rule, scores in rule_scores.items()
        }
        for question, name in (INVITE, NEW_CUSTOMERS), (INVITE_BACK, LAPSED_REGULARS):
            groups |= {(question, rule): lists[name] for rule, lists in invitees.items()}

        actual = np.array([self._find_future_visitors(store.venues) for store in stores])
        cells = {key: (group.stores, group.users) for key, group in groups.items()}
        totals = np.array([*(expected[cell].sum() for cell in cells.values()), expected.sum()])
        sizes = np.array([*(len(group.users) for group in groups.values()), expected.size])
        low, high = compute_bounds(self.model, totals, sizes) or np.full((2, len(totals)), np.nan)
        rows = [
            (*key, totals[index], actual[cell].sum(), low[index], high[index])
            for index, (key, cell) in enumerate(cells.items())
        ]
        previous_count = sum(
            (store.visitor_statistics["since_last"] <= self.split.days).sum() for store in stores
        )
        rows.append((VISITORS, FORECAST, totals[-1], actual.sum(), low[-1], high[-1]))
        rows.append((VISITORS, AS_BEFORE, previous_count, actual.sum(), np.nan, np.nan))
        return pd.DataFrame(rows, columns=["question", "rule", "expected", "actual", "low", "high"])


@dataclass(frozen=True, eq=False)
class BacktestReport:
    """A backtest, and a `record` that holds the tables of `replay_sample` and `openings`."""

    backtest: CampaignBacktest
    record: Record

    @property
    def cutoff(self) -> pd.Timestamp:
        return pd.Timestamp(self.backtest.split.cutoff, unit="s", tz="UTC")

    @property
    def local_cutoff(self) -> pd.Timestamp:
        """`cutoff` as a naive time, at the UTC offset of the last check-in before it."""
        history = self.backtest.split.history
        elapsed = pd.Timedelta(seconds=self.backtest.split.cutoff - history.seconds[-1])
        return history.local_times.iloc[-1] + elapsed

    @property
    def venue_count(self) -> int:
        """The number of sampled venues."""
        return self.record.tables["outcomes"]["venue"].nunique()

    @property
    def totals(self) -> pd.DataFrame:
        """`expected` and `actual` summed over the sampled venues, by `question` and `rule`.

        `coverage` is the share of the venues whose `actual` was within its 80% interval. Venues
        with an empty list do not count.
        """
        table = self.record.tables["outcomes"]
        is_covered = table["actual"].between(table["low"], table["high"]).astype(float)
        table = table.assign(
            coverage=is_covered.where(table["low"].notna() & (table["expected"] > 0))
        )
        rules = table.groupby(["question", "rule"], sort=False)
        return rules.agg({"expected": "sum", "actual": "sum", "coverage": "mean"}).reset_index()

    @property
    def opening_count(self) -> int:
        """The number of sampled openings."""
        return self.record.tables["openings"]["venue"].nunique()

    @property
    def opening_visitor_count(self) -> int:
        """The known visitors of each sampled opening, summed."""
        return int(self.record.tables["openings"].drop_duplicates("venue")["visitors"].sum())

    @property
    def opening_totals(self) -> pd.DataFrame:
        """By `question` and `rule`: the `actual` visitors on the lists for the sampled openings."""
        openings = self.record.tables["openings"].assign(question=INVITE)
        return openings.groupby(["question", "rule"], sort=False)["actual"].sum().reset_index()

    @property
    def calibration(self) -> pd.DataFrame:
        """By probability bin: the mean `chance`, the share who `came`, and user-venue `pairs`.

        Bins with too few pairs or visits for a stable estimate are omitted.
        """
        bins = self.record.tables["calibration"]
        visits = bins[["expected", "actual"]].max(axis=1)
        bins = bins[(bins["pairs"] >= _MIN_PAIRS_PER_BIN) & (visits >= _MIN_VISITS_PER_BIN)]
        shares = bins[["expected", "actual"]].div(bins["pairs"], axis=0)
        return shares.set_axis(["chance", "came"], axis=1).assign(pairs=bins["pairs"].astype(int))
