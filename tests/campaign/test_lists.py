"""Suppression, plans for each store, candidates and the brief, on a synthetic city."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import linear_sum_assignment

from lbsn_core.campaign import findings
from lbsn_core.campaign.backtest import CampaignBacktest, split_for_backtest
from lbsn_core.campaign.brief import render_brief
from lbsn_core.campaign.candidates import CandidateQuery
from lbsn_core.campaign.planner import Planner
from lbsn_core.campaign.request import Goals, Target
from lbsn_core.methods.forecast import Forecast
from lbsn_core.utils.errors import InputError
from tests.builders import parse_dataset
from tests.campaign.test_plan import copy_planner


@pytest.fixture(scope="module")
def stores(city):
    return tuple(city.venues.index[np.argsort(-city.visitor_counts)[:4]])


@pytest.fixture(scope="module")
def plan(planner, stores):
    return planner.create_plan(Target(venues=stores[:1]), Goals())


@pytest.fixture(scope="module")
def chain(stores):
    return Target(venues=stores, per_venue=True)


@pytest.fixture(scope="module")
def store_plans(planner, stores):
    """Each store's own plan, with everyone who qualifies for a list."""
    goals = Goals(invites=1000)
    return {store: planner.create_plan(Target(venues=(store,)), goals) for store in stores}


def get_followers(dataset, user):
    return set(dataset.users.index[dataset.followers[dataset.user_indices([user])].indices])


@pytest.mark.parametrize("per_venue", [False, True])
def test_omitted_users_are_named_nowhere_but_still_count(city, planner, stores, per_venue):
    target = Target(venues=stores, per_venue=per_venue)
    before = planner.create_plan(target, Goals())
    omitted = [*before.team["user"][:2], *before.new_customers["user"][:2]]
    omitted = list(dict.fromkeys([*omitted, *before.people.groupby("list")["user"].last()]))
    refuser, listed, recent, *excluded = omitted
    consent = np.where(city.users.index == refuser, "no", "yes")
    users = city.users.assign(contact=city.users.index + "@example.org", consent=consent)
    addresses = [f"{user.upper()}@example.org" for user in excluded]
    plan = copy_planner(planner, users=users).create_plan(
        target,
        Goals(pinned=(refuser,), invited=(recent,), excluded=(*addresses, "stranger")),
        suppressed_entries=[f"{listed}@example.org", refuser],
        recently_contacted=[recent],
    )
    named = [
        plan.people,
        plan.list_contacts(),
        plan.returns,
        plan.list_candidates().table.reset_index(),
    ]
    assert not pd.concat(named)["user"].isin(omitted).any()
    brief = render_brief(plan, None, None, "")
    assert not any(user in brief for user in omitted)
    assert list(plan.omissions.counts.values()) == [1, 1, 1, len(excluded)]
    assert "2 people whom you pinned: 1 without consent and 1 in a recent" in brief
    assert plan.omissions.unknown_entries == ("stranger",)
    assert plan.expected_visitors == before.expected_visitors
    reach = plan.list_candidates().table["reach"]
    pd.testing.assert_series_equal(reach, before.list_candidates().table["reach"][reach.index])


def test_the_backtest_ignores_consent_and_replays_each_store(city, planner, chain):
    def replay_plan(dataset, target):
        split, method = split_for_backtest(dataset, None)
        backtest = CampaignBacktest(split, method.model(split.history, planner.model.learned), 0)
        return backtest, backtest.replay_plan(target, Goals(invites=10))

    backtest, outcomes = replay_plan(city, chain)
    _, without_consent = replay_plan(replace(city, users=city.users.assign(consent="no")), chain)
    pd.testing.assert_frame_equal(outcomes, without_consent)
    future = city.checkins[city.seconds >= backtest.split.cutoff]
    visits = set(
        zip(city.users.index[future["user"]], city.venues.index[future["venue"]], strict=True)
    )
    invitees = Planner(backtest.model).create_plan(chain, Goals(invites=10)).new_customers
    actual = outcomes.set_index(["question", "rule"])["actual"]["invite", "This list"]
    assert actual == len(visits & set(zip(invitees["user"], invitees["venue"], strict=True))) > 0


def test_stores_share_nobody_and_expect_the_most_visits(planner, chain, store_plans):
    quota = 6
    plan = planner.create_plan(chain, Goals(team_size=3, invites=quota))
    assert plan.people["user"].is_unique
    assert list(plan.team.groupby("venue").size()) == [3] * 4
    assert plan.people.groupby(["venue", "list"]).size().max() == quota
    slots = []
    for own in store_plans.values():
        for table, limit in zip(own.invitees.values(), (None, None, quota), strict=True):
            chances = table[~table["user"].isin(plan.team["user"])][:limit].set_index("user")[
                "chance"
            ]
            slots += [chances] * quota
    matrix = pd.concat(slots, axis=1).fillna(0).to_numpy()
    expected = matrix[linear_sum_assignment(matrix, maximize=True)].sum()
    assert plan.people["chance"].sum() == pytest.approx(expected)
    assert plan.store_totals["expected_visitors"].sum() == pytest.approx(expected)
    assert plan.list_contacts().query("list != 'recruit'")["probability"].sum() == pytest.approx(
        expected
    )


def test_stores_share_one_budget_and_keep_pins(city, planner, chain, store_plans):
    pinned, invited = city.users.index[np.argsort(city.follower_counts)[[100, -1]]]
    plan = planner.create_plan(chain, Goals(budget=400, pinned=(pinned,), invited=(invited,)))
    assert 370 < plan.team["fee"].sum() <= 400
    lists = plan.list_contacts().set_index("user")["list"]
    assert (lists[pinned], lists[invited][:6]) == ("recruit", "invite")
    expected = 0
    for store, team in plan.team.groupby("venue")["user"]:
        covered = set().union(*(get_followers(city, user) for user in team))
        expected += (
            store_plans[store].probabilities.first_visit[city.user_indices(list(covered))].sum()
        )
    assert plan.team["adds"].sum() == pytest.approx(expected)
    assert plan.team_totals["newcomers"].max() == pytest.approx(expected)


@pytest.mark.parametrize("shortlist_size", [2, 1000])
def test_each_recruit_of_a_store_adds_the_most_that_is_left(
    city, planner, chain, store_plans, monkeypatch, shortlist_size
):
    monkeypatch.setattr("lbsn_core.campaign.store_selection._SHORTLIST_SIZE", shortlist_size)
    plan = planner.create_plan(chain, Goals(team_size=2))
    weights = {store: own.probabilities.first_visit for store, own in store_plans.items()}
    teams = {store: [] for store in weights}
    for _ in range(8):
        gains = pd.DataFrame(
            {store: city.followers @ weights[store] for store in teams if len(teams[store]) < 2},
            city.users.index,
        )
        user, store = (
            gains.drop([user for team in teams.values() for user in team]).stack().idxmax()
        )
        teams[store].append(user)
        weights[store][city.user_indices(list(get_followers(city, user)))] = 0
    assert plan.team.groupby("venue")["user"].agg(list).to_dict() == teams


def test_threads_do_not_change_the_probabilities(city, planner, chain, monkeypatch):
    monkeypatch.setattr("lbsn_core.campaign.probabilities._PAIRS_PER_BLOCK", 1)
    actual = Planner(planner.model, threads=3).create_plan(chain, Goals()).probabilities.by_venue
    expected = planner.model.scores(np.arange(city.n_users), city.venue_indices(list(chain.venues)))
    np.testing.assert_allclose(actual, expected.T, rtol=1e-4)


def test_contacts_of_a_chain_get_their_likeliest_store(city, planner, stores):
    plan = planner.create_plan(Target(venues=stores), Goals())
    contacts = plan.list_contacts().set_index("user")
    assert sorted(contacts.index) == sorted(set(plan.people.query("list != 'good-fit'")["user"]))
    assert set(contacts.query("list == 'recruit'").index) == set(plan.team["user"])
    scores = planner.model.scores(
        city.user_indices(list(contacts.index)), city.venue_indices(list(stores))
    )
    assert list(contacts["venue"]) == [stores[index] for index in scores.argmax(axis=1)]
    np.testing.assert_allclose(contacts["probability"], scores.max(axis=1))


def test_candidates_are_filtered_and_sorted(plan):
    candidates = plan.list_candidates()
    assert candidates.search(CandidateQuery())["reach"].iloc[0] >= plan.team["adds"].max() - 1e-9
    assert candidates.search(CandidateQuery(sort_by="fit")).index[0] == plan.best_fits["user"][0]
    query = CandidateQuery(sort_by="cost", min_reach=0.1, min_fit=1, max_cost=35, min_past_visits=1)
    actual = candidates.search(query)
    expected = candidates.table.query(
        "reach >= 0.1 and fit >= 1 and cost <= 35 and past_visits >= 1"
    )
    assert len(actual) > 1 and set(actual.index) == set(expected.index)
    assert list(actual["cost"]) == sorted(20 + expected["followers"])


def test_overlap_partitions_the_followers(city, plan):
    candidates = plan.list_candidates()
    users = list(candidates.table["followers"].nlargest(3).index)
    followers = {user: get_followers(city, user) for user in users}
    overlap = candidates.compute_overlap(users)
    assert len(overlap) == 7 and overlap["followers"][3:].any()
    for row in overlap.itertuples():
        inside = set.intersection(*(followers[user] for user in row.users))
        outside = set().union(*(followers[user] for user in users if user not in row.users))
        assert row.followers == len(inside - outside)
    reach = overlap["reach"][[users[0] in subset for subset in overlap["users"]]].sum()
    assert reach == pytest.approx(candidates.table["reach"][users[0]])
    for invalid in [users[:1], [users[0], "stranger"]]:
        with pytest.raises(InputError):
            candidates.compute_overlap(invalid)


def test_the_brief_names_branches_budget_and_pins_but_no_control_user(city, planner, plan, chain):
    planner = copy_planner(planner, venues=city.venues.assign(name="Bean"))
    pinned = plan.team["user"][0]
    plan = planner.create_plan(chain, Goals(budget=1234, pinned=(pinned,)))
    control, contacted = plan.new_customers["user"][:2]
    brief = render_brief(plan, None, None, "", omitted_users=[control])
    assert all(f"Bean ({store})" in brief for store in chain.venues)
    assert "budget for recruits is 1,234" in brief and f"Always recruited: User {pinned}" in brief
    assert contacted in brief and control not in brief


def test_the_brief_says_where_a_new_venue_is(city, planner):
    venue = city.venues.iloc[city.visitor_counts.argmax()]
    lat, lon = venue["lat"], venue["lon"]
    target = Target(lat=lat, lon=lon, category="café", sites=((lat, lon, "Corner"),))
    text = findings.describe_target(planner.create_plan(target, Goals()))
    assert (
        text
        == f"A new venue (Café), “Corner”, at {lat:.4f}, {lon:.4f}, 0.1 km from {venue['name']}."
    )


def test_dates_without_times_give_no_hours(city, planner, plan):
    checkins = city.checkins.assign(time=city.checkins["time"].dt.floor("D"))
    planner = copy_planner(planner, checkins=checkins.drop(columns="utc_offset"))
    brief = render_brief(planner.create_plan(plan.target, Goals()), None, None, "")
    assert "Busy hours" in render_brief(plan, None, None, "")
    assert "Busy hours" not in brief and "nights" not in brief and "Visitors each" in brief


@pytest.mark.parametrize("per_venue", [False, True])
@pytest.mark.parametrize("lacking", ["ties", "consent", "valid costs", "known amounts", "history"])
def test_incomplete_data_gives_a_plan(city, planner, stores, lacking, per_venue):
    checkins = city.checkins.assign(amount=10.0)
    is_at_store = checkins["venue"].isin(city.venue_indices(list(stores)))
    fields = {
        "ties": {"ties": city.ties[:0]},
        "consent": {"users": city.users.assign(consent="no")},
        "valid costs": {"users": city.users.assign(cost=-1.0)},
        "known amounts": {"checkins": checkins.assign(amount=checkins["amount"].mask(is_at_store))},
        "history": {"checkins": checkins[~is_at_store].reset_index(drop=True)},
    }[lacking]
    planner = copy_planner(planner, **{"checkins": checkins} | fields)
    plan = planner.create_plan(Target(venues=stores[:2], per_venue=per_venue), Goals(invites=5))
    assert plan.list_contacts().empty == (lacking == "consent")
    assert plan.list_followers().empty == (lacking in ("ties", "consent"))
    assert plan.economics.empty == (lacking in ("consent", "known amounts", "history"))
    assert not re.search(r"\bnan\b", render_brief(plan, None, None, ""))


def test_stores_are_planned_without_times():
    dataset = parse_dataset("a:cafe b:cafe c:bar d:bar e:inn")
    dataset = replace(dataset, checkins=dataset.checkins.drop(columns="time").assign(amount=5.0))
    target = Target(venues=("cafe", "bar"), per_venue=True)
    plan = Planner(Forecast().fit(dataset)).create_plan(target, Goals(invite_cost=2))
    assert sorted(plan.list_contacts()["user"]) == list("abcde")
    assert "At 5 a visit, 2 extra visits" in render_brief(plan, None, None, "")
