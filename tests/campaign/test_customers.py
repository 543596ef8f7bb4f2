"""Regulars at risk, spend and related venues, on examples with known answers."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from lbsn_core.campaign.probabilities import VisitProbabilities
from lbsn_core.campaign.related_venues import find_related_venues
from lbsn_core.campaign.request import Goals
from lbsn_core.campaign.selection import AT_RISK_REGULARS, LAPSED_REGULARS, UserSelector
from lbsn_core.campaign.spend import SpendModel
from lbsn_core.campaign.tables import TableBuilder
from lbsn_core.data.dataset import Dataset


def make_shop(visits, probabilities, horizon_days=30):
    """Return fixed `probabilities` by user, for `visits` of (user, days ago, amount)."""
    table = pd.DataFrame(visits, columns=["user", "age", "amount"]).assign(venue="shop")
    table["time"] = pd.Timestamp("2024-12-31") - pd.to_timedelta(table["age"], "D")
    dataset = Dataset.encode_tables(table)
    model = SimpleNamespace(dataset=dataset, horizon_days=horizon_days)
    by_venue = pd.Series(probabilities)[dataset.users.index].to_numpy()[None]
    return VisitProbabilities(model, np.array([0]), by_venue)


def make_selector(shop, **goals):
    return UserSelector([shop], Goals(**goals), 0, np.zeros(shop.dataset.n_users, bool))


def test_regulars_at_risk_are_overdue_and_unlikely_but_not_lapsed():
    customers = {
        "punctual": ([0, 10, 20], 0.7),
        "quarterly": ([40, 130, 220], 0.5),
        "weekly": ([21, 28, 35], 0.4),
        "monthly": ([45, 75, 105], 0.3),
        "overdue but likely": ([21, 28, 35], 0.9),
        "lapsed": ([40, 47, 54], 0.2),
        "twice": ([21, 28], 0.1),
    }
    visits = [(user, age, 1) for user, (ages, _) in customers.items() for age in ages]
    shop = make_shop(visits, {user: chance for user, (_, chance) in customers.items()})
    lists = {
        name: list(shop.dataset.users.index[rows.users])
        for name, rows in make_selector(shop).invitees.items()
    }
    assert (lists[AT_RISK_REGULARS], lists[LAPSED_REGULARS]) == (["weekly", "monthly"], ["lapsed"])


def test_spend_counts_a_day_as_one_visit_and_shrinks_to_the_mean():
    visits = [("ann", age, 30) for age in (0, 10, 40, 50)] + [("bob", 90, 4), ("bob", 90, 1)]
    shop = make_shop([*visits, ("cy", 100, np.nan)], {"ann": 0.5, "bob": 0.1, "cy": 0.2})
    model, users = SpendModel(shop), np.arange(3)
    per_visit = [(120 + 2 * 25) / 6, (5 + 2 * 25) / 3, 25]
    np.testing.assert_allclose(model.estimate_spend_per_visit(users), per_visit)
    assert model.estimate_spend(users)[0] == pytest.approx(0.5 * 2 * per_visit[0])


def test_expected_spend_matches_a_simulated_future():
    rng, user_count = np.random.default_rng(0), 2000
    rates, baskets = rng.gamma(2, 0.02, user_count), rng.lognormal(3, 0.5, user_count)
    users, ages = np.nonzero(rng.random((user_count, 200)) < rates[:, None])
    visits = zip(users.astype(str), ages, baskets[users], strict=True)
    probabilities = {str(user): 1 - (1 - rate) ** 50 for user, rate in enumerate(rates)}
    shop = make_shop(list(visits), probabilities, horizon_days=50)
    expected = (50 * rates * baskets)[shop.dataset.users.index.astype(int)]
    actual = SpendModel(shop).estimate_spend(np.arange(len(expected)))
    assert actual.sum() == pytest.approx(expected.sum(), rel=0.05)
    assert np.corrcoef(actual, expected)[0, 1] > 0.85


def test_extra_visits_cover_the_cost_at_the_margin():
    visits = [(user, age, 20) for user in ("ann", "bob") for age in (60, 70, 80)]
    shop = make_shop([*visits, ("cy", 0, 20)], {"ann": 0.5, "bob": 0.25, "cy": 0.5})
    table = TableBuilder(make_selector(shop, invite_cost=8, margin=0.25), False).build_economics()
    assert table.to_numpy().tolist() == [[LAPSED_REGULARS, 2, 16, 15, 20, 4]]


def test_related_venues_allow_for_active_users_and_small_counts():
    """The café's visitors go out most, so they are over-represented everywhere."""
    rng, user_count = np.random.default_rng(0), 1000
    is_active = np.arange(user_count) < 300
    activity = np.where(is_active, 1, 0.1)
    is_fan = is_active & (rng.random(user_count) < 0.3)
    rates = {f"shop{index}": 0.3 * activity for index in range(60)} | {
        "park": 2 * activity,
        "cafe": 20 * is_fan,
        "other cafe": 0.1 * activity + 0.5 * is_fan,
        "bookshop": 0.05 * activity + 0.8 * is_fan,
        "kiosk": 20 * (is_fan & (is_fan.cumsum() <= 5)),
    }
    pairs = [
        (str(user), venue)
        for venue, rate in rates.items()
        for user in np.flatnonzero(rng.poisson(rate))
    ]
    venues = pd.DataFrame(
        {"category": ["Café" if "cafe" in name else "Other" for name in rates]}, rates
    )
    dataset = Dataset.encode_tables(pd.DataFrame(pairs, columns=["user", "venue"]), venues=venues)
    competitors, partners = find_related_venues(dataset, dataset.venue_indices(["cafe"]))
    assert list(competitors["venue"]) == ["other cafe"]
    assert partners["venue"][0] == "bookshop"
    assert set(partners["venue"]) <= {"bookshop", "kiosk"}
