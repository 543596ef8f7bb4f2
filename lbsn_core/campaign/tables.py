"""The tables of a plan, from the lists that its selector chose."""

from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from lbsn_core.campaign.coverage import compute_marginal_gains
from lbsn_core.campaign.probabilities import VisitProbabilities
from lbsn_core.campaign.reasons import explain_invitees, explain_recruits
from lbsn_core.campaign.selection import RECRUITS, TEAM, UserList, UserSelector, compute_user_costs
from lbsn_core.campaign.spend import SpendModel
from lbsn_core.campaign.totals import compute_bounds
from lbsn_core.utils.arrays import Floats, Indices

_ECONOMICS_COLUMNS = "list", "people", "cost", "expected_spend", "spend_per_visit", "extra_visits"


class TableBuilder:
    """Builds the tables that `Plan` documents, without the columns of the users file."""

    def __init__(self, selector: UserSelector, per_venue: bool) -> None:
        self.selector, self.per_venue = selector, per_venue
        self.stores, self.goals, self.dataset = selector.stores, selector.goals, selector.dataset
        self.has_history = self.stores[0].has_history
        self.has_amounts = "amounts" in self.dataset.features

    def build_team(self) -> pd.DataFrame:
        team = self.selector.teams[TEAM]
        adds = self._mask_counts(self._compute_gains(team, "first_visit"))
        fee = {} if self.goals.budget is None else {"fee": self.selector.costs[team.users]}
        reasons = team.map_stores(self.stores, explain_recruits, object)
        bounds = self._compute_bounds(adds, self._compute_gains(team, "is_new"))
        return self._build_table(team, adds=adds, **fee, reasons=reasons, **bounds)

    def build_returns(self) -> pd.DataFrame:
        curves = []
        for rule, team in self.selector.teams.items():
            costs, gains = self.selector.costs[team.users], self._compute_gains(team, "first_visit")
            curve = pd.DataFrame({"spent": np.r_[0, costs], "newcomers": np.r_[0, gains]}).cumsum()
            users = [None, *self.dataset.users.index[team.users]]
            curves.append(curve.assign(rule=rule, people=range(len(users)), user=users))
        table = pd.concat(curves, ignore_index=True)
        share = table["newcomers"] / (sum(store.first_visit.sum() for store in self.stores) or 1)
        return table.assign(newcomers=self._mask_counts(table["newcomers"].to_numpy()), share=share)

    def build_team_totals(self, returns: pd.DataFrame) -> pd.DataFrame:
        table = returns.groupby("rule", sort=False)[
            ["people", "spent", "newcomers", "share"]
        ].last()
        teams = self.selector.teams.values()
        counts = np.array([len(team.find_new_followers(self.stores).users) for team in teams])
        return table.assign(**self._compute_bounds(table["newcomers"].to_numpy(), counts))

    def build_best_fits(self, users: Indices, fit: Floats) -> pd.DataFrame:
        store, followers = self.stores[0], self.dataset.followers[users]
        newcomers = self._mask_counts(followers @ store.first_visit)
        return self._build_table(
            UserList.from_stores([users]),
            fit=fit,
            newcomers=newcomers,
            reasons=explain_recruits(store, users, is_team=False),
            **self._compute_bounds(newcomers, followers @ store.is_new),
        )

    def build_invitees(self, name: str) -> pd.DataFrame:
        invitees = self.selector.invitees[name]
        reasons = invitees.map_stores(self.stores, explain_invitees, object)
        is_manual = np.isin(invitees.users, self.selector.invited)
        reasons[is_manual] = "Added by you. " + reasons[is_manual]
        columns = {"chance": self._mask_counts(self.get_probabilities(invitees))}
        if self.has_amounts:
            spend = invitees.map_stores(self.spend_models, SpendModel.estimate_spend)
            columns["expected_spend"] = spend
        return self._build_table(invitees, **columns, reasons=reasons)

    def build_economics(self) -> pd.DataFrame:
        rows = []
        if self.has_amounts and self.has_history:
            team = self.selector.teams[TEAM]
            fees = float(compute_user_costs(self.dataset, self.goals)[team.users].sum())
            lists = [(RECRUITS, len(team.users), fees, team.find_new_followers(self.stores))]
            for name, invitees in self.selector.invitees.items():
                size = len(invitees.users)
                lists.append((name, size, size * self.goals.invite_cost, invitees))
            for name, size, cost, customers in lists:
                estimate = partial(customers.map_stores, self.spend_models)
                amounts = pd.Series(estimate(SpendModel.estimate_spend_per_visit))
                spend = pd.Series(estimate(SpendModel.estimate_spend)).sum(min_count=1)
                if (amount := amounts.mean()) > 0 and not np.isnan(cost):
                    visits = np.ceil(round(cost / (amount * self.goals.margin), 9))
                    rows.append((name, size, cost, spend, amount, visits))
        return pd.DataFrame(rows, columns=list(_ECONOMICS_COLUMNS))

    def build_store_totals(self) -> pd.DataFrame:
        count_by_store = partial(np.bincount, minlength=len(self.stores))
        lists = {RECRUITS: self.selector.teams[TEAM], **self.selector.invitees}
        table = pd.DataFrame({name: count_by_store(rows.stores) for name, rows in lists.items()})
        visitors, spend = np.zeros((2, len(self.stores)))
        for invitees in self.selector.invitees.values():
            visitors += count_by_store(invitees.stores, self.get_probabilities(invitees))
            if self.has_amounts:
                amounts = invitees.map_stores(self.spend_models, SpendModel.estimate_spend)
                spend += count_by_store(invitees.stores, amounts)
        table.insert(0, "venue", self._get_venue_ids(np.arange(len(self.stores))))
        table["expected_visitors"] = self._mask_counts(visitors)
        return table.assign(expected_spend=spend) if self.has_amounts else table

    def build_contacts(self, probabilities: VisitProbabilities) -> pd.DataFrame:
        """`probabilities` are those of the whole target."""
        lists = {RECRUITS: self.selector.teams[TEAM], **self.selector.invitees}
        table = pd.concat(
            pd.DataFrame({"user": rows.users, "venue": rows.stores, "list": name})
            for name, rows in lists.items()
        ).drop_duplicates("user", ignore_index=True)
        users, stores = table["user"].to_numpy(), table["venue"].to_numpy()
        if not self.per_venue:
            stores = probabilities.by_venue[:, users].argmax(axis=0)
        table = table.assign(
            user=self.dataset.users.index[users],
            venue=self.dataset.venues.index[probabilities.planned_venues[stores]],
            probability=self._mask_counts(probabilities.by_venue[stores, users].astype(float)),
        )
        if self.has_amounts:
            is_pooled = len(self.stores) < len(probabilities.stores)
            models = list(map(SpendModel, probabilities.stores)) if is_pooled else self.spend_models
            contacts = UserList(users, stores)
            table["expected_spend"] = contacts.map_stores(models, SpendModel.estimate_spend)
        return table

    def get_probabilities(self, rows: UserList) -> Floats:
        """Return each user's `any_visit` at their store."""
        return rows.map_stores(self.stores, lambda store, users: store.any_visit[users])

    @cached_property
    def spend_models(self) -> list[SpendModel]:
        return list(map(SpendModel, self.stores))

    def _compute_gains(self, team: UserList, weights_name: str) -> Floats:
        """Return the marginal gains in the store's attribute `weights_name`."""

        def compute_gains(store: VisitProbabilities, users: Indices) -> Floats:
            weights = getattr(store, weights_name)
            return compute_marginal_gains(self.dataset.followers, users, weights)

        return team.map_stores(self.stores, compute_gains)

    def _mask_counts(self, counts: Floats) -> Floats:
        """Return `counts`, or NaN if the target has no history."""
        return counts if self.has_history else np.full(len(counts), np.nan)

    def _compute_bounds(self, expected: Floats, user_counts: Floats) -> dict[str, Any]:
        """Return the columns with the 80% intervals of `expected`; NA if there are none."""
        bounds = None
        if self.has_history:
            bounds = compute_bounds(self.stores[0].model, expected, user_counts)
        low, high = bounds or np.full((2, len(expected)), np.nan)
        return {"interval_low": pd.array(low, "Int64"), "interval_high": pd.array(high, "Int64")}

    def _get_venue_ids(self, stores: Indices) -> pd.Index:
        venues = np.array([store.venues[0] for store in self.stores])
        return self.dataset.venues.index[venues[stores]]

    def _build_table(self, rows: UserList, **columns: Any) -> pd.DataFrame:
        """Return `rank`, `user` and `columns`. With `per_venue`, `venue` leads and groups them."""
        ranks = pd.Series(rows.stores).groupby(rows.stores).cumcount() + 1
        table = pd.DataFrame(
            {"rank": ranks, "user": self.dataset.users.index[rows.users], **columns}
        )
        if self.per_venue:
            table.insert(0, "venue", self._get_venue_ids(rows.stores))
        table = table.astype({"reasons": "str"}).iloc[np.argsort(rows.stores, kind="stable")]
        return table.reset_index(drop=True)
