"""`lbsn recommend`, and the streaming and suppression that it shares with `lbsn rank`."""

import io

import pandas as pd
import pytest
from click.testing import CliRunner

import lbsn
from lbsn_core.cli import main
from lbsn_core.io.archive import export_zip
from lbsn_core.ranking.tasks import TASKS, rank_users
from lbsn_core.storage.workspace import Workspace
from lbsn_core.utils.errors import InputError
from tests.builders import make_random_dataset

FILES = {
    "in.csv": "user,venue\n007,7\n007,x\n7,x\nNA,x\nNA,=y\nall,7\nall,x\nall,=y\n",
    "ties.csv": "user,friend\n007,7\n7,NA\n",
    "users.csv": "user,email,consent\n007,a@example.org,yes\n7,b@example.org,no\n"
    "NA,c@example.org,yes\nall,d@example.org,yes\n",
    "exclude.txt": "C@example.org\n",
    "empty.txt": "",
}


@pytest.fixture
def run_command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("lbsn_core.services.chunks.MAX_CHUNK_ROWS", 1)
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)
    return lambda arguments: CliRunner().invoke(
        main, [*arguments.split(), "--method", "nbi"], catch_exceptions=False
    )


def parse_table(text):
    return pd.read_csv(io.StringIO(text), dtype={"user": str, "venue": str}, keep_default_na=False)


def test_everyone_gets_their_unvisited_venues_with_safe_ids(run_command):
    table = parse_table(run_command("recommend in.csv --horizon 9").stdout)
    assert list(table)[:4] == ["user", "rank", "venue", "score"]
    lists = table.groupby("user")["venue"].agg(set).to_dict()
    assert lists == {"007": {"'=y"}, "7": {"7", "'=y"}, "NA": {"7"}}
    assert table["rank"].tolist() == [1, 1, 2, 1]
    # User 7's unit at x goes to 4 visitors. User 007 passes on 1/2 of theirs, and "all" 1/3.
    assert table["score"][1] == pytest.approx((1 / 2 + 1 / 3) / 4)


def test_named_users_keep_their_order_and_are_listed_once(run_command, tmp_path):
    (tmp_path / "list.txt").write_bytes(b"\xef\xbb\xbf007\r\n\r\nNA\r\n")
    result = run_command("recommend in.csv --user NA --user-list list.txt --top 1")
    assert parse_table(result.stdout)["user"].tolist() == ["NA", "007"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("recommend in.csv --user nobody", "no user with the id 'nobody'"),
        ("recommend in.csv --user-list empty.txt", "at least one user"),
        ("recommend in.csv --top 0", "at least 1"),
        ("recommend in.csv --exclude-list exclude.txt --out exclude.txt", "is an input file"),
        ("rank in.csv --task customers --all-venues --venue x", "takes no --venue"),
    ],
)
def test_bad_input_is_refused(run_command, arguments, message):
    result = run_command(arguments)
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr


def test_chunked_files_equal_the_tables_that_are_made_at_once(run_command, tmp_path, monkeypatch):
    (tmp_path / "data.zip").write_bytes(export_zip(make_random_dataset()))
    model = lbsn.fit(lbsn.read("data.zip"), "nbi")
    tasks = " ".join(f"--task {task}" for task in TASKS)
    expected_tables = {
        f"rank data.zip --all-venues {tasks}": rank_users(model, TASKS, model.dataset.venues.index)
    }
    monkeypatch.setattr("lbsn_core.services.chunks.MAX_CHUNK_ROWS", 10**6)
    expected_tables["recommend data.zip"] = lbsn.recommend(model)
    monkeypatch.setattr("lbsn_core.services.chunks.MAX_CHUNK_ROWS", 250)
    for command, expected in expected_tables.items():
        run_command(f"{command} --out out.parquet")
        pd.testing.assert_frame_equal(pd.read_parquet("out.parquet"), expected)
        columns = ["user", "rank", "venue"]
        assert parse_table(run_command(command).stdout)[columns].equals(expected[columns])


@pytest.mark.parametrize("name", ["out.csv", "out.parquet"])
def test_a_failure_after_the_first_chunk_keeps_the_previous_output(
    run_command, tmp_path, monkeypatch, name
):
    def fail_after_first_user(self, user, venues):
        if user:
            raise InputError("It failed.")
        return [""] * len(venues)

    target = "lbsn_core.ranking.reasons.VenueExplainer.explain_venues"
    monkeypatch.setattr(target, fail_after_first_user)
    (tmp_path / name).write_text("previous")
    assert run_command(f"recommend in.csv --out {name}").exit_code == 2
    assert (tmp_path / name).read_text() == "previous"
    assert {path.name for path in tmp_path.iterdir()} == {*FILES, name}


def test_suppressed_people_are_replaced_and_still_count_as_followers(run_command):
    command = "rank in.csv --friends ties.csv --task propagators --venue 7"
    everyone = parse_table(run_command(command).stdout).set_index("user")["score"]
    result = run_command(f"{command} --users users.csv --exclude-list exclude.txt --top 2")
    scores = parse_table(result.stdout).set_index("user")["score"]
    assert scores.to_dict() == everyone[["007", "all"]].to_dict()
    assert scores["007"] > 0  # From the suppressed user 7.
    assert "2 people are left out" in result.stderr


def test_a_named_dataset_applies_its_suppression_list(run_command, tmp_path):
    Workspace(tmp_path / "ws").add_dataset(lbsn.read("in.csv", users="users.csv"), "Shop")
    lbsn.suppress("Shop", add="007", workspace="ws")
    result = run_command("recommend workspace:Shop --workspace ws")
    assert set(parse_table(result.stdout)["user"]) == {"NA"}
    assert "2 people are left out" in result.stderr
    result = run_command("recommend workspace:Shop --workspace ws --user 007 --out out.parquet")
    assert pd.read_parquet("out.parquet").empty
    assert "1 person is left out" in result.stderr


def test_the_api_warns_of_suppressed_people_and_counts_them(run_command):
    model = lbsn.fit(lbsn.read("in.csv", users="users.csv"), "nbi")
    with pytest.warns(UserWarning, match="2 people are left out"):
        ranked = lbsn.rank(model, "customers", "x", exclude="all")
    with pytest.warns(UserWarning, match="2 people are left out"):
        recommended = lbsn.recommend(model, exclude_list="exclude.txt")
    assert (set(ranked["user"]), set(recommended["user"])) == ({"007", "NA"}, {"007"})
    assert ranked.attrs["left_out"] == recommended.attrs["left_out"] == 2
