"""The campaign plan for one target: its lists, totals and tables."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from lbsn_core.campaign.candidates import Candidates, compute_fit
from lbsn_core.campaign.omissions import Omissions
from lbsn_core.campaign.probabilities import VisitProbabilities
from lbsn_core.campaign.profile import VenueProfile, build_profile
from lbsn_core.campaign.request import Goals, Target
from lbsn_core.campaign.selection import (
    AT_RISK_REGULARS,
    GOOD_FITS,
    INVITEE_LISTS,
    LAPSED_REGULARS,
    NEW_CUSTOMERS,
    RECRUITS,
    TEAM,
    UserSelector,
    compute_user_costs,
)
from lbsn_core.campaign.sites import SiteComparison
from lbsn_core.campaign.tables import TableBuilder
from lbsn_core.campaign.totals import ExpectedTotal, sum_probabilities
from lbsn_core.campaign.traits import find_common_traits
from lbsn_core.ranking.tasks import join_user_columns, select_top
from lbsn_core.utils.arrays import Floats
from lbsn_core.utils.errors import InputError

CAVEAT = (
    "This predicts who will visit. It does not measure a campaign's effect: "
    "many of these people would come anyway."
)
_PEOPLE_COLUMNS = (
    *("list", "venue", "rank", "user", "chance", "expected_spend", "adds", "newcomers", "fit"),
    *("fee", "reasons", "interval_low", "interval_high"),
)


@dataclass(frozen=True, eq=False)
class Plan:
    """The users to recruit and invite for `target`. Each table is computed on first access.

    Tables of users have `rank`, `user`, their own numeric columns, `reasons`, and then the columns
    of the users file. With `target.per_venue`, `venue` comes first, `rank` restarts at each venue,
    and figures refer to that venue. `horizon_days` is None if the dataset has no times.

    For a target without history, expected totals are None, the columns that would imply one
    (`chance`, `adds`, `newcomers`) are NaN, and `sites` has the facts about its location, if any.

    Attributes:
        notices: Sentences on gaps or an unusual recent pace in the data, and on left-out venues.
        omissions: The users who are on no list, and why.
    """

    target: Target
    goals: Goals
    horizon_days: float | None
    probabilities: VisitProbabilities
    sites: SiteComparison | None
    notices: list[str]
    omissions: Omissions
    _selector: UserSelector
    _get_baseline: Callable[[], Floats]

    @property
    def expected_newcomers(self) -> float | None:
        """The expected number of the dataset's users who visit for the first time."""
        return self.totals["newcomers"].expected if self.totals else None

    @property
    def expected_visitors(self) -> float | None:
        """The expected number of the dataset's users who visit, newcomers included."""
        return self.totals["visitors"].expected if self.totals else None

    @cached_property
    def totals(self) -> dict[str, ExpectedTotal]:
        """Expected visitors, with 80% intervals, among these groups. Empty without history.

        visitors: all users. newcomers: those who have not visited. team: its followers among
        them. new_customers, lapsed_regulars, at_risk_regulars: the invitees.
        """
        probabilities, selector = self.probabilities, self._selector
        if not probabilities.has_history:
            return {}
        lists = {
            "team": selector.teams[TEAM].find_new_followers(selector.stores),
            "new_customers": selector.invitees[NEW_CUSTOMERS],
            "lapsed_regulars": selector.invitees[LAPSED_REGULARS],
            "at_risk_regulars": selector.invitees[AT_RISK_REGULARS],
        }
        groups = {
            "visitors": probabilities.any_visit,
            "newcomers": probabilities.any_visit[probabilities.is_new],
        } | {name: self._tables.get_probabilities(rows) for name, rows in lists.items()}
        return {name: sum_probabilities(probabilities.model, row) for name, row in groups.items()}

    @cached_property
    def profile(self) -> VenueProfile:
        return build_profile(self.probabilities)

    @cached_property
    def team(self) -> pd.DataFrame:
        """The users to recruit, with `adds` and, given a budget, their `fee`.

        `adds` is the expected newcomers among followers who follow no earlier member, and
        `interval_low` and `interval_high` are its 80% interval.
        """
        return self._join_users(self._lists[RECRUITS])

    @cached_property
    def returns(self) -> pd.DataFrame:
        """By `rule` (the team and two baselines): cumulative `spent`, `newcomers` and `people`.

        `share` is `newcomers` as a share of all expected newcomers, and is known without history.
        """
        return self._tables.build_returns()

    @cached_property
    def team_totals(self) -> pd.DataFrame:
        """The last row of `returns` for each rule, with the 80% interval of `newcomers`."""
        return self._tables.build_team_totals(self.returns)

    @cached_property
    def best_fits(self) -> pd.DataFrame:
        """Users whose followers prefer the target, with `fit` (1 is average) and `newcomers`.

        They are alternatives, and are not contacted. The table is empty with `target.per_venue`.
        """
        return self._join_users(self._lists[GOOD_FITS])

    @cached_property
    def new_customers(self) -> pd.DataFrame:
        """Invitees who have never visited, with their `chance` and any `expected_spend`."""
        return self._join_users(self._lists[NEW_CUSTOMERS])

    @cached_property
    def lapsed_regulars(self) -> pd.DataFrame:
        """Lapsed regulars and the past visitors in `goals.invited`, as in `new_customers`."""
        return self._join_users(self._lists[LAPSED_REGULARS])

    @cached_property
    def at_risk_regulars(self) -> pd.DataFrame:
        """Regulars who are overdue but have not lapsed, as in `new_customers`."""
        return self._join_users(self._lists[AT_RISK_REGULARS])

    @property
    def invitees(self) -> dict[str, pd.DataFrame]:
        """The invitee tables, keyed by a singular noun for their users.

        A target without history has no past visitors, and only the first table.
        """
        tables = {"new customer": self.new_customers}
        if self.probabilities.has_history:
            has_manual_invitees = self.lapsed_regulars["user"].isin(self.goals.invited).any()
            label = "past visitor" if has_manual_invitees else "lapsed regular"
            tables |= {label: self.lapsed_regulars, "at-risk regular": self.at_risk_regulars}
        return tables

    @cached_property
    def traits(self) -> pd.DataFrame:
        """The result of `find_common_traits` for all invitees."""
        users = np.concatenate([rows.users for rows in self._selector.invitees.values()])
        return find_common_traits(self.probabilities.dataset, users)

    @cached_property
    def people(self) -> pd.DataFrame:
        """All tables of users, concatenated and labelled by the first column, `list`."""
        table = pd.concat(self._lists, names=["list"]).reset_index("list").reset_index(drop=True)
        return self._join_users(table.filter(_PEOPLE_COLUMNS))

    @cached_property
    def economics(self) -> pd.DataFrame:
        """A row for each non-empty `list`. The table is empty without amounts or history.

        people, cost:    its length, and its fees or invitations.
        expected_spend:  within the horizon, with no campaign; for recruits, of their new followers.
        spend_per_visit: the mean over those people.
        extra_visits:    the additional visits whose margin would cover `cost`.
        """
        return self._tables.build_economics()

    @cached_property
    def store_totals(self) -> pd.DataFrame:
        """By `venue`: each list's length, and the invitees' `expected_visitors` and any spend.

        The table is empty without `target.per_venue`.
        """
        table = self._tables.build_store_totals()
        return table if self.target.per_venue else table[:0]

    def list_contacts(self) -> pd.DataFrame:
        """Return a row per person: `user`, `venue`, `list`, `probability`, any `expected_spend`.

        A recruit who is also an invitee counts as a recruit. `venue` is the person's store or, in
        a chain that counts as one, their likeliest; both figures refer to it. A new venue is "".
        """
        return self._tables.build_contacts(self.probabilities)

    def list_followers(self) -> pd.DataFrame:
        """Return the `user` and `venue` of the recruits' followers who have not visited.

        It is for counting only, since it includes omitted users.
        """
        probabilities, selector = self.probabilities, self._selector
        rows = selector.teams[TEAM].find_new_followers(selector.stores)
        stores = rows.stores
        if not self.target.per_venue:
            stores = probabilities.by_venue[:, rows.users].argmax(axis=0)
        venues = probabilities.dataset.venues.index[probabilities.planned_venues[stores]]
        return pd.DataFrame({"user": selector.dataset.users.index[rows.users], "venue": venues})

    def list_candidates(self, venue: str | None = None) -> Candidates:
        """Return who could be recruited for the target, or for its `venue` alone.

        Raises `InputError` if the plan does not cover `venue`.
        """
        probabilities = self.probabilities
        if venue is not None:
            stores = {store.venue_table.index[0]: store for store in probabilities.stores}
            if venue not in stores:
                raise InputError(f"The venue {venue!r} is not part of this plan.")
            probabilities = stores[venue]
        fit = compute_fit(probabilities, self._get_baseline())
        costs = compute_user_costs(probabilities.dataset, self.goals)
        return Candidates.from_users(probabilities, self._selector.allowed, fit, costs)

    @cached_property
    def _tables(self) -> TableBuilder:
        return TableBuilder(self._selector, self.target.per_venue)

    @cached_property
    def _lists(self) -> dict[str, pd.DataFrame]:
        allowed = self._selector.allowed
        fit: Floats = np.zeros(self.probabilities.dataset.n_users)
        if "friendships" in self.probabilities.dataset.features and not self.target.per_venue:
            fit = compute_fit(self.probabilities, self._get_baseline())
        top = select_top(fit, allowed[fit[allowed] > 1], self.goals.team_size)
        return {
            RECRUITS: self._tables.build_team(),
            GOOD_FITS: self._tables.build_best_fits(top, fit[top]),
        } | {name: self._tables.build_invitees(name) for name in INVITEE_LISTS}

    def _join_users(self, table: pd.DataFrame) -> pd.DataFrame:
        return join_user_columns(table, self.probabilities.dataset)
