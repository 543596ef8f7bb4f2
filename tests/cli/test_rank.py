import io

import pandas as pd
import pytest
from click.testing import CliRunner

from lbsn_core.cli import COMMANDS, main
from lbsn_core.services.models import list_stored_models
from lbsn_core.storage.workspace import Workspace

LONG_ID = "9007199254740993123"


@pytest.fixture
def run_command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in.csv").write_text(f"user,venue\n007,7\n007,x\n7,x\nNA,x\nNA,y\n{LONG_ID},y\n")
    (tmp_path / "ties.csv").write_text("user,friend\n007,7\n7,NA\n")
    return lambda arguments: CliRunner().invoke(main, arguments.split(), catch_exceptions=False)


def parse_table(text):
    return pd.read_csv(io.StringIO(text), dtype={"user": str, "venue": str}, keep_default_na=False)


def test_rank_writes_the_documented_columns_and_unaltered_ids(run_command):
    result = run_command("rank in.csv --method nbi --task customers --venue 7 --horizon 9")
    ranked = parse_table(result.stdout)
    assert list(ranked)[:5] == ["task", "venue", "rank", "user", "score"]
    assert list(ranked["rank"]) == [1, 2, 3, 4]
    # 007 holds a unit at venue 7 and a third of one from x, and passes half on to venue 7.
    assert dict(zip(ranked["user"], ranked["score"], strict=True)) == pytest.approx(
        {"007": 2 / 3, "7": 1 / 6, "NA": 1 / 6, LONG_ID: 0}
    )


def test_rank_takes_several_tasks_and_a_list_of_venues(run_command, tmp_path):
    (tmp_path / "list.txt").write_bytes(b"\xef\xbb\xbfx\r\n\r\n y \r\nx\r\n")
    result = run_command(
        "rank in.csv --friends ties.csv --task propagators --task customers --top 2 "
        "--venue-list list.txt --out out.csv"
    )
    assert (result.exit_code, result.stdout) == (0, "")
    ranked = parse_table((tmp_path / "out.csv").read_text())
    assert list(ranked["task"]) == ["propagators"] * 4 + ["customers"] * 4
    assert list(ranked["venue"]) == list("xxyyxxyy")


def test_only_a_named_workspace_is_written_to(run_command, tmp_path):
    arguments = "rank in.csv --method lbsn2vec --dimensions 4 --task customers --venue x"
    assert run_command(arguments).exit_code == 0
    assert not (tmp_path / "default").exists()
    first, second = (run_command(f"{arguments} --workspace stored").stdout for _ in range(2))
    assert first == second != ""
    workspace = Workspace(tmp_path / "stored")
    assert len(list_stored_models(workspace, workspace.list_datasets()[0].digest)) == 1


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--venue nowhere", "nowhere"),
        ("", "--venue"),
        ("--venue x --top 0", "at least 1"),
        ("--venue x --task advocates", "friendships"),
        ("--venue x --method nbi --alpha 0.3", "alpha"),
        ("--venue x --method lbsn2vec --alpha nan", "alpha"),
        ("--venue x --seed -1", "seed"),
        ("--venue x --threads 0", "threads"),
        ("--venue x --out missing/out.csv", "no directory"),
        ("--venue x --out in.csv", "input"),
    ],
)
def test_invalid_input_gets_one_message_and_status_2(run_command, options, cause):
    result = run_command(f"rank in.csv --task customers {options}")
    assert (result.exit_code, result.stdout) == (2, "")
    assert cause in result.stderr


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help(run_command, command):
    assert f"lbsn {command}" in run_command(f"{command} --help").stdout
