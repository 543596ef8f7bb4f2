import re
from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest

import lbsn
from lbsn_core.campaign import backtest, findings
from lbsn_core.campaign.openings import replay_openings
from lbsn_core.campaign.planner import Planner
from lbsn_core.campaign.probabilities import append_venues
from lbsn_core.campaign.request import Goals, Target
from lbsn_core.data.geometry import compute_distance_km
from lbsn_core.evaluation.splits import split_at
from lbsn_core.methods.forecast import Forecast, ForecastModel
from lbsn_core.methods.registry import get_method_class
from lbsn_core.services.campaigns import Campaign, backtest_plans
from lbsn_core.utils.errors import InputError
from lbsn_core.utils.run import Run
from tests.builders import parse_dataset
from tests.campaign.conftest import CITY


@pytest.fixture(scope="module")
def tables():
    return CITY.generate_tables()


@pytest.fixture(scope="module")
def checkins(tables):
    """The check-ins joined with their venues: an oracle that is independent of `Dataset`."""
    return tables["checkins"].join(tables["venues"], on="venue").sort_values("time")


@pytest.fixture(scope="module")
def friends(city, tables):
    """The set of friend ids for each user id."""
    friends = {user: set() for user in city.users.index}
    for user, friend in tables["friends"][["user", "friend"]].to_numpy():
        friends[user].add(friend)
        friends[friend].add(user)
    return friends


@pytest.fixture(scope="module")
def top_venues(city):
    return tuple(city.venues.index[np.argsort(-city.visitor_counts)[:2]])


@pytest.fixture(scope="module")
def plan(planner, top_venues):
    return planner.create_plan(Target(venues=top_venues[:1]), Goals())


@pytest.fixture(scope="module")
def target_checkins(checkins, top_venues):
    return checkins[checkins["venue"] == top_venues[0]]


@pytest.fixture(scope="module")
def report(city):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(backtest, "SAMPLED_VENUE_COUNT", 6)
        return backtest_plans(city, None, Run())


def copy_planner(planner, **dataset_fields):
    """Return a planner for a modified dataset, without training again."""
    dataset = replace(planner.model.dataset, **dataset_fields)
    return Planner(Forecast().model(dataset, planner.model.learned))


def collect_friends(friends, users):
    return set().union(*(friends[user] for user in users))


def test_every_number_in_the_reasons_matches_the_checkins(plan, checkins, target_checkins, friends):
    venue, end = target_checkins.iloc[0], checkins["time"].max()
    month_ago = end - pd.Timedelta(days=30)
    last_visit = target_checkins.groupby("user")["time"].max()
    visitors, recent = set(last_visit.index), set(last_visit.index[last_visit >= month_ago])
    pairs = checkins.drop_duplicates(["user", "venue"])
    others = pairs[pairs["venue"] != venue["venue"]]
    distances = compute_distance_km(others["lat"], others["lon"], venue["lat"], venue["lon"])

    def make_row_counter(table):
        return table["user"].value_counts().get

    def count_exclusive_followers(user):
        others = collect_friends(friends, set(plan.team["user"]) - {user})
        return len(friends[user] - visitors - others)

    oracles = {
        r"(\d+) friends?,": lambda user: len(friends[user]),
        r"(\d+) never came": lambda user: len(friends[user] - visitors),
        r"(\d+) friends? came in the last month": lambda user: len(friends[user] & recent),
        r"(\d+) friends? came before": lambda user: len(friends[user] & visitors),
        r"(\d+) visits? here": make_row_counter(target_checkins),
        r"over (\d+) months? ago": lambda user: (end - last_visit[user]).days // 30,
        r"recruit for (\d+) of them": count_exclusive_followers,
        r"(\d+) venues within 1 km": make_row_counter(others[distances <= 1]),
        r"(\d+) other": make_row_counter(others[others["category"] == venue["category"]]),
        r"(\d+) new venue": make_row_counter(pairs[pairs["time"] >= month_ago]),
        r"(\d+) venues? in all": make_row_counter(pairs),
    }
    for pattern, oracle in oracles.items():
        actual = plan.people.set_index("user")["reasons"].str.extract(pattern)[0].dropna()
        assert len(actual), pattern
        assert list(actual.astype(int)) == [oracle(user) for user in actual.index], pattern


def test_team_gains_sum_to_the_probabilities_of_distinct_followers(plan, friends, target_checkins):
    covered = collect_friends(friends, plan.team["user"]) - set(target_checkins["user"])
    indices = plan.probabilities.dataset.user_indices(list(covered))
    expected = plan.probabilities.any_visit[indices].sum()
    assert plan.team["adds"].sum() == pytest.approx(expected)
    assert plan.team_totals["newcomers"].max() == pytest.approx(expected)
    assert plan.team["adds"].is_monotonic_decreasing


def test_invitees_are_new_or_lapsed(plan, checkins, target_checkins):
    assert len(plan.new_customers)
    assert not plan.new_customers["user"].isin(target_checkins["user"]).any()
    assert len(plan.lapsed_regulars)
    for user in plan.lapsed_regulars["user"]:
        times = target_checkins["time"][target_checkins["user"] == user]
        assert times.dt.date.nunique() >= 3
        assert (checkins["time"].max() - times.max()).days >= 30


def test_profile_counts_each_visitor_once(plan, checkins, target_checkins):
    profile, visitors = plan.profile, set(target_checkins["user"])
    assert profile.over_time["newcomers"].sum() == profile.visitors == len(visitors)
    assert profile.trade_area["visitors"].sum() == profile.visitors
    covisited = profile.covisited_venues.iloc[0]
    shared = visitors & set(checkins["user"][checkins["venue"] == covisited["venue"]])
    assert covisited["visitors"] == pytest.approx(len(shared) / profile.visitors)


def test_a_category_trait_is_the_mean_share_of_checkins_per_user(plan, checkins):
    trait = plan.traits.query("kind == 'Tastes'").iloc[0]
    shares = (checkins["category"] == trait["trait"]).groupby(checkins["user"]).mean()
    invitees = pd.concat(plan.invitees.values())["user"]
    assert trait["audience"] == pytest.approx(shares[invitees].mean())
    assert trait["everyone"] == pytest.approx(shares.mean())


def test_users_can_be_pinned_invited_and_excluded(planner, plan, city):
    excluded = plan.team["user"][0], plan.new_customers["user"][0], plan.best_fits["user"][0]
    pinned, invited = city.users.index.difference(plan.people["user"])[:2]
    goals = Goals(pinned=(pinned,), invited=(invited,), excluded=excluded)
    changed = planner.create_plan(plan.target, goals)
    assert (changed.team["user"][0], len(changed.team)) == (pinned, 10)
    assert invited in set(changed.people.query("list.str.startswith('invite')")["user"])
    assert not changed.people["user"].isin(excluded).any()


def test_fees_come_from_the_cost_column_or_else_from_follower_counts(city, planner, plan, friends):
    top_user = plan.team["user"][0]
    planner = copy_planner(planner, users=city.users.assign(cost=pd.Series({top_user: 1.5})))
    team = planner.create_plan(
        plan.target, Goals(budget=150, base_cost=5, cost_per_follower=2)
    ).team
    assert (team["user"][0], team["fee"][0]) == (top_user, 1.5)
    assert list(team["fee"][1:]) == [5 + 2 * len(friends[user]) for user in team["user"][1:]]
    assert 130 < team["fee"].sum() <= 150


def test_user_columns_do_not_overwrite_result_columns(city, planner, plan):
    columns = dict.fromkeys(["list", "chance", "fee", "rank", "user_rank"], "custom")
    planner = copy_planner(planner, users=city.users.assign(**columns))
    people = planner.create_plan(plan.target, Goals()).people
    pd.testing.assert_frame_equal(people[plan.people.columns], plan.people)
    assert (people == "custom").all().sum() == len(columns)


def test_a_chain_combines_its_venues_independently(planner, top_venues, checkins):
    first, second = (planner.create_plan(Target(venues=(venue,)), Goals()) for venue in top_venues)
    chain = planner.create_plan(Target(venues=top_venues), Goals())
    no_visit = (1 - first.probabilities.any_visit) * (1 - second.probabilities.any_visit)
    np.testing.assert_allclose(1 - chain.probabilities.any_visit, no_visit, 1e-4)
    visitors = checkins["user"][checkins["venue"].isin(top_venues)]
    assert not chain.new_customers["user"].isin(visitors).any()


def test_invitees_of_a_new_venue_follow_its_location(planner, city, checkins):
    user_longitudes = checkins.groupby("user")["lon"].median()

    def compute_invitee_longitude(lon):
        plan = planner.create_plan(Target(lat=52.48, lon=lon, category="café"), Goals(invites=20))
        return user_longitudes[plan.new_customers["user"]].mean()

    west, east = city.venues["lon"].min(), city.venues["lon"].max()
    assert compute_invitee_longitude(west) < compute_invitee_longitude(east)


def test_invalid_requests_name_the_cause(planner, plan):
    users = tuple(plan.team["user"][:2])
    for request, message in [
        (lambda: Target(), "either"),
        (lambda: Target(lat=1), "both a latitude"),
        (lambda: Target(venues=("a",), sites=("1,2",)), "need a new venue's latitude"),
        (lambda: planner.create_plan(Target(lat=30, lon=-40), Goals()), "nobody to invite"),
        (lambda: Goals(pinned=("a",), excluded=("a",)), "both pinned and excluded"),
        (lambda: Target(lat=1, lon=1, per_venue=True), "existing venues"),
        (lambda: planner.create_plan(plan.target, Goals(pinned=users, team_size=1)), "More people"),
        (lambda: planner.create_plan(plan.target, Goals(pinned=("nobody",))), "nobody"),
        (
            lambda: planner.create_plan(plan.target, Goals(pinned=users, budget=1)),
            "over the budget",
        ),
        (lambda: planner.create_plan(Target(lat=-1.9, lon=52.48), Goals()), "right way round"),
        (lambda: planner.create_plan(Target(category="Zoo"), Goals()), "Zoo"),
    ]:
        with pytest.raises(InputError, match=message):
            request()


def test_backtest_outcomes_match_the_checkins(report, plan, checkins, target_checkins, friends):
    history = checkins[checkins["time"] < report.cutoff]
    is_future = target_checkins["time"] >= report.cutoff
    visitors = set(target_checkins["user"][is_future]) & set(history["user"])
    newcomers = visitors - set(target_checkins["user"][~is_future])
    past_plan = Planner(report.backtest.model).create_plan(plan.target, plan.goals)
    outcomes = report.backtest.replay_plan(plan.target, plan.goals)
    actual = outcomes.query("question != 'invite-back'").set_index("rule")["actual"]
    returned = outcomes.query("question == 'invite-back' and rule == 'This list'")["actual"]
    assert returned.item() == len(visitors & set(past_plan.lapsed_regulars["user"]))
    assert len(past_plan.probabilities.dataset.checkins) == len(history)
    assert actual["Forecast"] == len(visitors)
    assert actual["This list"] == len(newcomers & set(past_plan.new_customers["user"]))
    assert actual["This team"] == len(newcomers & collect_friends(friends, past_plan.team["user"]))
    bins, totals = report.record.tables["calibration"], report.totals.set_index("rule")
    assert bins["expected"].sum() == pytest.approx(totals["expected"]["Forecast"])
    assert bins["actual"].sum() == totals["actual"]["Forecast"]


@pytest.mark.parametrize("name", ["recent", "repeat", "nearby", "nearby-nbi"])
def test_a_rule_in_the_backtest_scores_its_ranking(report, plan, target_checkins, friends, name):
    is_future = target_checkins["time"] >= report.cutoff
    newcomers = set(target_checkins["user"][is_future]) - set(target_checkins["user"][~is_future])
    model, goals = lbsn.fit(report.backtest.split.history, name), Goals(invites=20, team_size=3)
    invitees = lbsn.rank(model, "new-customers", plan.target.venues, 20)["user"]
    team = lbsn.rank(model, "propagators", plan.target.venues, 3)["user"]
    newcomers &= set(model.dataset.users.index)
    outcomes = report.backtest.replay_plan(plan.target, goals)
    actual = outcomes[outcomes["rule"] == get_method_class(name).title].set_index("question")[
        "actual"
    ]
    assert actual["invite"] == len(newcomers & set(invitees))
    assert actual["recruit"] == len(newcomers & collect_friends(friends, team)) > 0


def test_coverage_is_the_share_of_venues_within_their_intervals(report):
    rows = report.record.tables["outcomes"].query("rule == 'Forecast'")
    low, high = report.backtest.model.compute_interval(rows["expected"].to_numpy())
    expected = ((low <= rows["actual"]) & (rows["actual"] <= high)).mean()
    assert report.totals.set_index("rule")["coverage"]["Forecast"] == pytest.approx(expected)


def test_openings_are_scored_as_plans_for_a_new_venue(city, report, top_venues, checkins):
    cutoff, learned = report.backtest.split.cutoff, report.record.arrays
    venue = city.venues.loc[top_venues[0]]
    is_target = city.checkins["venue"] == city.venue_indices([venue.name])[0]
    dataset = city.with_checkins(~is_target | (city.seconds >= cutoff))
    split = split_at(dataset, cutoff)
    rows = replay_openings(dataset, split, learned, 200, Run()).set_index(["venue", "rule"])
    assert not rows.index.get_level_values("venue").isin(split.history.venues.index).any()

    later = checkins[(checkins["venue"] == venue.name) & (checkins["time"] >= report.cutoff)]
    visitors = set(later["user"]) & set(split.history.users.index)
    location = venue[["lat", "lon", "category"]].to_dict()
    past_plan = lbsn.campaign(ForecastModel(split.history, learned), **location)
    nearby = lbsn.fit(append_venues(split.history, city.venues.loc[[venue.name]]), "nearby")
    for rule, users in {
        "This list": past_plan.new_customers["user"],
        "Nearby explorers": lbsn.rank(nearby, "new-customers", venue.name, 50)["user"],
    }.items():
        assert list(rows.loc[venue.name, rule]) == [len(visitors), len(visitors & set(users))]


def test_every_total_has_the_interval_of_the_model(planner, plan):
    for name, expected, size in [
        ("visitors", plan.probabilities.any_visit.sum(), CITY.users),
        ("team", plan.team["adds"].sum(), CITY.users),
        ("new_customers", plan.new_customers["chance"].sum(), len(plan.new_customers)),
        ("lapsed_regulars", plan.lapsed_regulars["chance"].sum(), len(plan.lapsed_regulars)),
    ]:
        low, high = np.minimum(planner.model.compute_interval(expected), size)
        total = plan.totals[name]
        assert (total.expected, total.low, total.high) == (pytest.approx(expected), low, high)
        assert findings.format_range(low, high) in lbsn.brief(plan, backtest=False)


def test_notices_reach_the_brief(planner, plan, monkeypatch):
    monkeypatch.setattr(ForecastModel, "list_notices", lambda _: ["March has a gap."])
    assert "March has a gap." in lbsn.brief(
        planner.create_plan(plan.target, Goals()), backtest=False
    )
    assert planner.create_plan(Target(lat=52.48, lon=-1.9), Goals()).notices == []


@pytest.mark.parametrize("is_listed", [False, True])
def test_a_venue_without_history_has_facts_and_no_total(city, planner, report, is_listed):
    venue = city.venues.iloc[[0]].rename(lambda _: "planned")
    planner = copy_planner(planner, venues=pd.concat([city.venues, venue]))
    location = venue.iloc[0][["lat", "lon", "category"]].to_dict()
    target = Target(venues=("planned",)) if is_listed else Target(**location)
    plan = planner.create_plan(target, Goals())
    assert (plan.expected_visitors, plan.expected_newcomers, plan.totals) == (None, None, {})
    assert (len(plan.team), len(plan.new_customers)) == (10, 50)
    assert plan.people[["chance", "adds", "newcomers", "interval_high"]].isna().all(axis=None)
    assert plan.team_totals["newcomers"].isna().all() and 0 < plan.team_totals["share"].max() < 1
    facts = lbsn.sites(city, (location["lat"], location["lon"])).iloc[0]
    brief = Campaign(plan, report).render_brief()
    assert f"{facts['active_people']} people checked in within 1 km" in brief
    assert not re.search(r"expected|Chance|Extra newcomers|\bnan\b", brief)


def test_a_venue_without_history_adds_nothing_to_a_chain(city, planner, plan):
    venue = city.venues.iloc[[0]].rename(lambda _: "planned")
    planner = copy_planner(planner, venues=pd.concat([city.venues, venue]))
    chain = planner.create_plan(Target(venues=(*plan.target.venues, "planned")), Goals())
    assert chain.expected_visitors == planner.create_plan(plan.target, Goals()).expected_visitors
    assert "leaves out 1 venue" in chain.notices[-1]


def test_brief_escapes_markup_and_has_no_external_resources(city, planner, plan, report):
    markup = '<img src="http://example.invalid/x"><script>'
    venues = city.venues.assign(name=markup, category=markup + city.venues["category"])
    users = city.users.assign(name=markup, address="1 Private Road")
    plan = copy_planner(planner, venues=venues, users=users).create_plan(plan.target, Goals())
    brief, parser, tags, text = Campaign(plan, report).render_brief(markup), HTMLParser(), [], []
    parser.handle_starttag = lambda tag, attributes: tags.extend([tag, *dict(attributes)])
    parser.handle_data = text.append
    parser.feed(brief)
    assert not {"img", "script", "link", "src", "href"} & set(tags)
    assert markup in text
    assert "Private Road" not in brief
    assert "does not measure a campaign's effect" in "".join(text)
    assert not re.search("lift|caused", brief)


@pytest.mark.parametrize("timed", [True, False])
def test_a_minimal_dataset_gives_a_brief(timed):
    dataset = parse_dataset("a:cafe b:cafe c:bar")
    if not timed:
        dataset = replace(dataset, checkins=dataset.checkins.drop(columns="time"))
    plan = Planner(Forecast().fit(dataset)).create_plan(Target(venues=("cafe",)), Goals())
    report = backtest_plans(dataset, None, Run()) if timed else None
    assert list(plan.people["user"]) == ["c"]
    assert "needs friendships" in Campaign(plan, report).render_brief()
