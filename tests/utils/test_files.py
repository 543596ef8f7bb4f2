import errno
import os
import threading
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

from lbsn_core.cli import main
from lbsn_core.io.archive import export_zip
from lbsn_core.storage import records
from lbsn_core.utils import files
from lbsn_core.utils.files import open_atomic, write_atomic
from lbsn_core.utils.record import Record
from tests.builders import make_random_dataset

posix_only = pytest.mark.skipif(os.name != "posix", reason="Needs POSIX file semantics")


@pytest.mark.parametrize(
    "command",
    [
        "prepare data.zip --out",
        "inspect data.zip --rejected",
        "embed data.zip --method line --samples-per-edge 1 --out",
        "rank data.zip --method nbi --task customers --venue v1 --out",
        "campaign data.zip --venue v1 --no-backtest --out",
        "campaign data.zip --venue v1 --no-backtest --brief",
        "evaluate data.zip --method nbi --task customers --draws 1 --csv",
        "links data.zip --method nbi --latex",
        "sweep data.zip --method recent --vary half_life=1,2 --draws 1 --save-settings",
    ],
)
@pytest.mark.parametrize("previous", [{"result": b"previous"}, {}], ids=["existing", "new"])
def test_a_failed_write_leaves_the_output_directory_unchanged(
    command, previous, tmp_path, monkeypatch
):
    def raise_disk_full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.chdir(tmp_path)
    expected = {"data.zip": export_zip(make_random_dataset()), **previous}
    for name, content in expected.items():
        Path(name).write_bytes(content)
    monkeypatch.setattr(os, "fsync", raise_disk_full)
    result = CliRunner().invoke(main, [*command.split(), "result"], catch_exceptions=False)
    assert result.exit_code == 2
    assert "result: " in result.stderr and "No space left" in result.stderr
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == expected


@posix_only
def test_a_replaced_file_keeps_its_mode_and_its_symbolic_link(tmp_path):
    target, link = tmp_path / "target", tmp_path / "link"
    target.write_bytes(b"previous")
    target.chmod(0o600)
    link.symlink_to(target)
    with open_atomic(link) as file:
        assert os.fstat(file.fileno()).st_mode & 0o777 == 0o600
        file.write(b"new")
    assert link.is_symlink() and target.read_bytes() == b"new"
    assert target.stat().st_mode & 0o777 == 0o600


@posix_only
def test_a_pipe_is_written_and_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    writer = threading.Thread(target=write_atomic, args=(pipe, b"content"))
    writer.start()
    assert pipe.read_bytes() == b"content" and pipe.is_fifo()
    writer.join()


@posix_only
def test_redirected_standard_output_is_appended_to_and_not_replaced(tmp_path):
    (log := tmp_path / "log").write_bytes(b"first ")
    saved_descriptor = os.dup(1)
    try:
        with log.open("ab") as file:
            os.dup2(file.fileno(), 1)
        write_atomic(Path("/dev/stdout"), b"second ")
        os.write(1, b"third")
    finally:
        os.dup2(saved_descriptor, 1)
        os.close(saved_descriptor)
    assert log.read_bytes() == b"first second third"


def block_renames(monkeypatch, is_blocked):
    """Make `Path.replace` fail as it does on Windows while another process has the file open."""
    replace = Path.replace

    def replace_unless_blocked(source, target):
        if is_blocked(source):
            error = PermissionError(errno.EACCES, "Access is denied")
            error.winerror = 5
            raise error
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", replace_unless_blocked)


def test_a_rename_is_retried_while_the_file_is_in_use(tmp_path, monkeypatch):
    failures = iter([True] * 3)
    block_renames(monkeypatch, lambda source: next(failures, False))
    write_atomic(tmp_path / "result", b"new")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"new"]


def test_a_record_is_stored_even_if_its_directory_stays_in_use(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "RENAME_TIMEOUT_SECONDS", 0.05)
    block_renames(monkeypatch, Path.is_dir)
    records.write_record(tmp_path / "model", Record({"seed": 1}, arrays={"x": np.arange(3)}))
    stored = records.read_record(tmp_path / "model")
    assert (stored.about["seed"], stored.arrays["x"].tolist()) == (1, [0, 1, 2])
