"""Windows, mailings and outcomes of a launch that is small enough to count by hand."""

from dataclasses import replace
from datetime import date

import pandas as pd
import pytest

from lbsn_core.campaign import outcome_findings
from lbsn_core.campaign.launch import CONTACTED, CONTROL, EXEMPT, Launch
from lbsn_core.campaign.mailing import build_mailing
from lbsn_core.campaign.outcome import measure_outcome
from lbsn_core.campaign.window import Window
from lbsn_core.data.dataset import Dataset

HISTORY = [(user, "x", "2024-01-31 18:00", 1) for user in "abcdefg"]
LATER = [
    ("a", "x", "2024-02-01 09:00", 10),
    ("a", "x", "2024-02-02 09:00", 5),
    ("b", "y", "2024-02-02 09:00", 70),  # At a store other than their own.
    ("c", "y", "2024-02-03 09:00", None),
    ("d", "x", "2024-02-04 09:00", 4),
    ("f", "x", "2024-02-04 09:00", 900),
    ("g", "x", "2024-02-05 09:00", 2),
    ("e", "y", "2024-02-10 18:01", 8),  # After the window.
]


def build_dataset(rows, users=None):
    checkins = pd.DataFrame(rows, columns=["user", "venue", "time", "amount"])
    return Dataset.encode_tables(checkins, users=users)


def build_launch():
    groups = [CONTACTED] * 3 + [CONTROL] * 2 + [EXEMPT]
    contacts = pd.DataFrame({"user": list("abcdef"), "venue": list("xxyxyx"), "group": groups})
    contacts = contacts.assign(list=["invite-new"] * 5 + ["recruit"], probability=0.25)
    window = Window.create(build_dataset(HISTORY), 10, None)
    followers = pd.DataFrame({"user": list("gb"), "venue": "x"})[:1]
    return Launch(contacts, followers, window, window.start, {"x": "Soho", "y": "Bow"}, 6, {})


def test_outcome_counts_visits_to_the_assigned_store_within_the_window():
    outcome = measure_outcome(build_launch(), build_dataset(HISTORY + LATER))
    assert outcome.is_complete
    assert outcome.effect.estimate == pytest.approx(2 / 3 - 1 / 2)
    groups = outcome.tabulate().set_index("group")
    assert list(groups["visitors"]) == [2, 1, 1] and list(groups["visitors_anywhere"]) == [3, 1, 1]
    assert list(groups["spend_per_person"]) == [5, 2, 900]
    assert list(groups["forecast_so_far"]) == [0.75, 0.5, 0.25]
    assert (outcome.follower_count, outcome.follower_visitor_count) == (1, 1)
    assert "Too few invitees" in outcome_findings.describe_verdict(outcome)


def test_no_effect_is_claimed_without_newer_data_or_a_control_group():
    launch = build_launch()
    assert measure_outcome(launch, build_dataset(HISTORY)).effect is None
    launch = replace(launch, contacts=launch.contacts[launch.contacts["group"] != CONTROL])
    outcome = measure_outcome(launch, build_dataset(HISTORY + LATER[:-1]))
    assert outcome.effect is outcome.spend_effect is None
    assert "counts and not an effect" in outcome_findings.describe_verdict(outcome)
    assert "covers 5 days of the 10 days" in outcome_findings.describe_coverage(outcome)
    assert "2 people erased" in outcome_findings.list_findings(outcome)[-1]


def test_a_new_venue_is_measured_once_its_id_is_known():
    launch, dataset = build_launch(), build_dataset(HISTORY + LATER)
    contacts = launch.contacts.assign(venue="", probability=float("nan"))
    launch = replace(launch, contacts=contacts, venue_labels={"": "A new venue"})
    assert not measure_outcome(launch, dataset).has_results
    outcome = measure_outcome(launch, dataset, "y")
    assert outcome.effect.estimate == pytest.approx(2 / 3)
    assert "Forecast" not in outcome_findings.format_outcome_cells(outcome, "list")


def test_dates_without_times_count_as_whole_days():
    def build_days(last_day):
        return build_dataset([("a", "x", f"2024-01-{day:02}", 1) for day in range(1, last_day + 1)])

    window = Window.create(build_days(10), 7, None)
    covered = [window.count_covered_days(build_days(day)) for day in (9, 10, 11, 17, 25)]
    assert window.start.day == 11 and covered == [0, 0, 1, 7, 7]
    assert Window.create(build_days(10), 7, date(2024, 1, 10)) == window


def test_a_launch_date_starts_at_local_midnight():
    dataset = build_dataset(HISTORY)
    dataset = replace(dataset, checkins=dataset.checkins.assign(utc_offset=540))
    start = Window.create(dataset, 7, date(2024, 2, 3)).start
    assert start == pd.Timestamp("2024-02-02 15:00", tz="UTC") and start.day == 3


def test_mailing_has_current_details_under_their_own_headers():
    users = pd.DataFrame(
        {"contact": list("ABCDEF"), "list": "gold", "consent": ["yes", "no", *["yes"] * 4]},
        index=list("abcdef"),
    )
    dataset = build_dataset([row for row in HISTORY if row[0] != "f"], users)
    dataset = replace(dataset, user_headers={"user": "Card", "contact": "Mobile"})
    mailing = build_mailing(build_launch(), dataset, ["c"])
    assert mailing.table.to_dict("records") == [
        {"user": "a", "venue": "x", "venue_name": "Soho", "list": "invite-new"}
        | {"Card": "a", "Mobile": "A", "user_list": "gold", "consent": "yes"}
    ]
    assert (mailing.suppressed_count, mailing.unknown_count) == (2, 1)
