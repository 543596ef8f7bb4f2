"""Launching, mailing and measuring, through the commands and the API."""

import json
import shlex
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner

import lbsn
from lbsn_core.cli import main
from lbsn_core.data.synthetic import City
from lbsn_core.methods.forecast import Forecast
from lbsn_core.services.campaign_store import CampaignStore
from lbsn_core.storage.workspace import Workspace
from lbsn_core.utils.run import Run

TABLES = City(users=150, venues=8, checkins=700).generate_tables()
LOG = TABLES["checkins"][["user", "venue", "time"]].assign(amount=5.0)
FIRST, SECOND = LOG["venue"].value_counts().index[2:4]
OPTIONS = f"--venue {FIRST} --invites 20 --team-size 2 --horizon 20 --no-backtest"
FILES = "shop.csv --friends friends.csv --users members.csv"


@pytest.fixture(scope="module")
def learned():
    return Forecast(horizon=20).learn(lbsn.Dataset.from_tables(LOG, TABLES["friends"]), Run(0, 1))


@pytest.fixture(autouse=True)
def export_files(tmp_path, monkeypatch, learned):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(Forecast, "learn", lambda *_: learned)
    LOG.to_csv("shop.csv", index=False)
    TABLES["friends"].to_csv("friends.csv", index=False)
    users = sorted(set(LOG["user"]))
    phones = [f"+44 7700 900{index:03}" for index in range(len(users))]
    members = pd.DataFrame({"Member ID": users, "Name": "Zoë =1", "Mobile": phones})
    members.to_csv("members.csv", index=False)


def run_command(line, exit_code=0):
    result = CliRunner().invoke(main, shlex.split(line), catch_exceptions=False)
    assert result.exit_code == exit_code, result.output
    return result


def read_table(path):
    return pd.read_csv(path, dtype=str)


def append_visits(rows, days):
    """Append a check-in for each of `rows`, `days` after the data's end."""
    time = LOG["time"].max() + pd.Timedelta(days=days)
    rows[["user", "venue"]].assign(time=time, amount=12.0).to_csv("next.csv", index=False)
    run_command("append shop next.csv")


def get_outcome(name="Spring"):
    return json.loads(run_command(f"outcome {name} --json").stdout)


def test_files_are_launched_appended_to_and_measured():
    launch = f"campaign {FILES} {OPTIONS} --holdout 0.25 --save Spring --mailing m.csv"
    assert "lbsn append shop " in run_command(f"{launch} --out lists.csv --brief b.html").stderr
    mailing, lists = read_table("m.csv"), read_table("lists.csv")
    control = set(lists["user"][lists["campaign_group"] == "control"])
    assert set(lists["user"][lists["list"] != "good-fit"]) - set(mailing["user"]) == control
    assert mailing["user"].is_unique and set(mailing["venue"]) == {FIRST}
    assert list(mailing)[4:] == ["Member ID", "Name", "Mobile"]
    assert mailing["Mobile"].str.startswith("+44 ").all()
    assert Path("m.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    assert not any(user in Path("b.html").read_text("utf-8") for user in control)
    assert get_outcome()["effect"] is None
    details = lists.set_index(lists["user"].isin(control))[["name", "contact"]]
    assert details.loc[True].isna().all(axis=None) and details.loc[False].notna().all(axis=None)

    repeat = run_command(f"{launch} --seed 7")
    assert "launched before" in repeat.stderr and not set(repeat.stdout.split()) & control
    assert read_table("m.csv").equals(mailing)
    assert "other settings" in run_command(f"{launch} --invites 21", 2).stderr

    invitees = mailing[mailing["list"] != "recruit"]
    append_visits(invitees[:12], days=10)
    outcome = get_outcome()
    assert outcome["effect"]["estimate"] == pytest.approx(12 / len(invitees))
    assert outcome["spend_effect"]["estimate"] == pytest.approx(144 / len(invitees))
    assert outcome["effect"]["low"] < outcome["effect"]["estimate"] < outcome["effect"]["high"]
    assert (outcome["status"], int(outcome["covered_days"])) == ("running", 10)
    assert lbsn.measure_campaign("spring").effect.low == outcome["effect"]["low"]
    assert "95% interval" in run_command("outcome Spring").stdout

    visitor, other = invitees["user"].iloc[0], invitees.iloc[1]
    run_command(f"suppress shop --add '{other['Mobile']}'")
    run_command(f"erase --user {visitor} --yes")
    assert "1 who opted out" in run_command("outcome Spring --mailing later.xlsx").stderr
    expected = set(mailing["user"]) - {visitor, other["user"]}
    assert set(pd.read_excel("later.xlsx", engine="calamine")["user"]) == expected
    assert set(lbsn.load_mailing("Spring")["user"]) == expected
    run_command("outcome Spring --brief later.html")
    brief = Path("later.html").read_text("utf-8")
    assert {user for user in {*mailing["user"], *control} if f">{user}<" in brief} == expected
    assert "1 person who may no longer" in brief and brief == lbsn.load_brief("Spring")
    assert get_outcome()["effect"]["estimate"] == pytest.approx(11 / (len(invitees) - 1))

    workspace = Workspace()
    workspace.set_current_version(workspace.find_dataset("shop").key, 1)
    assert (get_outcome()["covered_days"], get_outcome()["effect"]) == (0, None)


def test_later_campaigns_avoid_recent_contacts_and_running_control_groups():
    run_command(f"campaign {FILES} {OPTIONS} --holdout 0.5 --save Spring --out lists.csv")
    groups = read_table("lists.csv").dropna(subset="campaign_group")
    everyone = set(groups["user"])
    control = set(groups["user"][groups["campaign_group"] == "control"])

    def list_people(options=""):
        run_command(f"campaign workspace:shop {OPTIONS} --mailing m.csv {options}")
        return set(read_table("m.csv")["user"]) & everyone

    def format_date(days):
        return f"--launch-date {(LOG['time'].max() + pd.Timedelta(days=days)).date()}"

    assert not list_people("--cooldown 0")
    assert list_people("--cooldown 0 --no-protect-running") == everyone
    assert set() < list_people(format_date(25)) <= control
    assert list_people(format_date(32)) == everyone


def test_stores_share_nobody_and_an_exclusion_list_applies():
    command = f"campaign {FILES} {OPTIONS} --venue {SECOND} --per-venue --mailing m.csv"
    run_command(command)
    mailing = read_table("m.csv")
    assert mailing["user"].is_unique and set(mailing["venue"]) == {FIRST, SECOND}
    Path("stop.txt").write_text(f"{mailing['user'][0]}\n{mailing['Mobile'][1]}\nunknown\n")
    assert (
        "cannot be measured"
        in run_command(f"{command} --exclude-list stop.txt --holdout .1").stderr
    )
    assert not set(mailing["user"][:2]) & set(read_table("m.csv")["user"])


def test_a_launch_keeps_its_exclusion_list_and_takes_later_ones():
    launch = f"campaign {FILES} {OPTIONS} --save Spring --mailing m.csv"
    run_command(launch)
    user = read_table("m.csv")["user"][3]
    Path("stop.txt").write_text(f"{user}\nunknown\n")
    run_command(f"{launch} --exclude-list stop.txt")
    run_command(launch)
    assert user not in {*read_table("m.csv")["user"], *lbsn.load_mailing("Spring")["user"]}


def test_files_and_earlier_versions_follow_the_stored_list_and_later_refusals():
    run_command(f"prepare {FILES} --save shop")
    listed, refused, allowed = read_table("members.csv")["Member ID"][:3]
    run_command(f"suppress shop --add {listed}")
    consent = read_table("members.csv").assign(Consent="yes")
    consent.loc[consent["Member ID"] == refused, "Consent"] = "no"
    consent.to_csv("later.csv", index=False)
    run_command("append shop shop.csv --users later.csv")
    for data in "workspace:shop@1", f"{FILES} --workspace {Workspace().root}":
        options = f"--method activity --task customers --venue {FIRST} --top 999 --out r.csv"
        run_command(f"rank {data} {options}")
        assert set(read_table("r.csv")["user"]) & {listed, refused, allowed} == {allowed}


def test_a_refused_launch_stores_nothing():
    for options in "--holdout 20", "--launch-date 2001-01-01", "--venue nowhere", "--save ' '":
        run_command(f"campaign {FILES} {OPTIONS} --save Spring {options}", 2)
    assert not Workspace().list_datasets()
    assert "no campaign called" in run_command("outcome Spring", 2).stderr


def test_a_new_venue_is_launched_from_python_and_named_later():
    dataset = lbsn.Dataset.from_tables(LOG, TABLES["friends"], TABLES["venues"])
    lat, lon = dataset.venues[["lat", "lon"]].iloc[0]
    options = {"lat": lat, "lon": lon, "site": (lat, lon, "A, B"), "horizon": 20, "holdout": 0.2}
    mailing = lbsn.launch_campaign(dataset, "shop", **options)
    assert lbsn.launch_campaign("shop", "shop", **options, seed=1).equals(mailing)
    append_visits(mailing[mailing["list"] != "recruit"].assign(venue="opened"), days=19)
    assert lbsn.measure_campaign("shop").effect is None
    assert lbsn.measure_campaign("shop", venue="opened").effect.estimate == 1
    assert get_outcome("shop")["effect"]["estimate"] == 1
    with pytest.raises(lbsn.InputError, match="launched on earlier data"):
        lbsn.launch_campaign("shop", "shop", **options)


def test_concurrent_edits_of_a_draft_are_merged():
    workspace = Workspace()
    store = CampaignStore(workspace, workspace.add_dataset(lbsn.Dataset.from_tables(LOG), "shop"))
    initial = {"venue": FIRST, "pinned": ["a", "b"]}
    edits = [{"excluded": ([], [user])} for user in "acd"] + [{"budget": (None, 70)}]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda edit: store.edit("key", edit, initial), edits))
    options = store.load("key").options
    assert (sorted(options["excluded"]), options["pinned"]) == (list("acd"), ["b"])
    assert options["budget"] == 70
    store.edit("key", {"name": ("", "Spring")}, initial)
    with pytest.raises(lbsn.InputError, match="Another campaign"):
        store.edit("other", {"name": ("", " spring"), "invites": (50, 5)}, initial)
    assert store.load("other").options["invites"] == 5
    assert "is a draft" in run_command("outcome Spring", 2).stderr
