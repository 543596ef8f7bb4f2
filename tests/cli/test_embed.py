"""The `lbsn embed` command."""

import pytest
from click.testing import CliRunner

from lbsn_core.cli import main

NAMES = ["lbsn2vec", "plbsn2vec", "node2vec", "line", "graphgan"]


def invoke_embed(directory, *options):
    (directory / "checkins.csv").write_text("user,venue\nann,Joe's Bar\nbob,Joe's Bar\nbob,cafe\n")
    arguments = ["embed", directory / "checkins.csv", "--out", directory / "out.txt", *options]
    return CliRunner().invoke(main, list(map(str, arguments)))


@pytest.mark.parametrize("name", NAMES)
def test_lbsn_embed_writes_word2vec_text(tmp_path, name):
    result = invoke_embed(
        tmp_path, "--method", name, "--dimensions", 5, "--seed", 1, "--threads", 1
    )
    assert (result.exit_code, result.stdout) == (0, "")
    header, *rows = (line.split() for line in (tmp_path / "out.txt").read_text().splitlines())
    assert header == ["4", "5"] and [len(row) for row in rows] == [6] * 4
    assert [row[0] for row in rows] == ["user:ann", "user:bob", "venue:Joe's%20Bar", "venue:cafe"]


@pytest.mark.parametrize(
    ("options", "message"),
    [("nbi", "is not one of"), ("plbsn2vec --rho 0", "rho"), ("line --alpha 0.5", "'alpha'")],
)
def test_invalid_options_leave_the_output_file_unchanged(tmp_path, options, message):
    (tmp_path / "out.txt").write_text("old")
    result = invoke_embed(tmp_path, "--method", *options.split())
    assert result.exit_code == 2 and message in result.stderr
    assert (tmp_path / "out.txt").read_text() == "old"
