"""Round trips of datasets through export and storage."""

import pandas as pd
import pytest

from lbsn_core.data.dataset import Dataset
from lbsn_core.data.ties import TieRule
from lbsn_core.io.archive import export_zip
from lbsn_core.io.corrections import Corrections
from lbsn_core.io.input_table import InputTable
from lbsn_core.io.reading import extend_dataset, read, read_with_report
from lbsn_core.io.sources import unpack_source
from lbsn_core.storage.workspace import Workspace
from lbsn_core.utils.errors import InputError
from lbsn_core.utils.record import Record
from tests.builders import make_random_dataset, parse_dataset
from tests.data.test_ties import make_meetings
from tests.io.files import FRIENDS, ROWS, assert_datasets_equal, make_upload


def make_edge_case_dataset():
    users = pd.DataFrame(
        {"user": ["7", "NA"], "name": ["=1+1", "<b>"], "cost": [1.125, 3], "Tier": ["01", ""]}
    )
    venues = pd.DataFrame({"venue": ["7", "=unvisited()"], "name": ['![x](y), "z"', "@a"]})
    return read(ROWS, FRIENDS, venues, users, directed=True, time_zone="Asia/Tokyo")


@pytest.mark.parametrize(
    "make_dataset",
    [
        make_edge_case_dataset,
        make_random_dataset,
        lambda: make_meetings().with_inferred_ties(TieRule(days=2)),
        lambda: read(ROWS[["user", "venue"]]),
    ],
)
def test_export_and_storage_round_trip(make_dataset, tmp_path):
    dataset, workspace = make_dataset(), Workspace(tmp_path)
    stored = workspace.load_dataset(workspace.add_dataset(dataset, "Mine").digest)
    for copy in (read(export_zip(dataset)), stored):
        assert_datasets_equal(copy, dataset)
        assert (copy.directed, copy.tie_rule) == (dataset.directed, dataset.tie_rule)


def test_export_escapes_formulas():
    cells = b"".join(part.load() for part in unpack_source(export_zip(make_edge_case_dataset())))
    assert b",'=1+1" in cells and b"\n'=unvisited()" in cells


def test_files_can_be_added_to_a_stored_dataset():
    dataset = make_edge_case_dataset()
    names = InputTable(
        unpack_source(make_upload("venue,name\n007,Green\n"))[0], "venues", Corrections()
    )
    extended, _ = extend_dataset(dataset, [names])
    venues = dataset.venues.copy()
    venues.loc["007", "name"] = "Green"
    assert_datasets_equal(
        extended, Dataset(dataset.users, venues, dataset.checkins, dataset.ties, True)
    )


def test_the_report_is_stored_and_deleted_with_its_dataset(tmp_path):
    dataset, report = read_with_report(make_upload("user,venue\na,x\n,x\n"))
    workspace = Workspace(tmp_path)
    workspace.add_dataset(dataset, "Mine", report=report)
    stored = workspace.load_import_report(dataset.digest)
    assert (stored.files, list(stored.rejected["line"])) == (report.files, [3])
    workspace.delete_dataset(dataset.digest)
    assert not list(tmp_path.rglob("*.parquet"))


@pytest.mark.parametrize("file", ["about.json", "checkins.parquet"])
def test_corrupt_dataset_is_isolated_and_repaired_by_adding_it_again(file, tmp_path):
    workspace, corrupt, intact = Workspace(tmp_path), parse_dataset("a:x"), parse_dataset("b:y")
    for dataset in (corrupt, intact, corrupt):
        workspace.add_dataset(dataset, "Mine")
    workspace.save_result(corrupt.digest, "models", "one", Record({"preserved": True}))
    (tmp_path / "datasets" / corrupt.digest / file).write_bytes(b"{")
    assert {entry.digest for entry in workspace.list_datasets()} == {corrupt.digest, intact.digest}
    with pytest.raises(InputError, match="damaged"):
        workspace.load_dataset(corrupt.digest)
    workspace.add_dataset(corrupt, "Again")
    assert_datasets_equal(workspace.load_dataset(corrupt.digest), corrupt)
    assert workspace.load_result(corrupt.digest, "models", "one").about["preserved"]


def test_corrupt_result_is_replaced_and_newer_format_is_preserved(tmp_path):
    workspace, dataset = Workspace(tmp_path), parse_dataset("a:x")
    directory = tmp_path / "datasets" / workspace.add_dataset(dataset, "Mine").digest
    for key in ("corrupt", "intact"):
        workspace.save_result(dataset.digest, "models", key, Record({}))
    (directory / "models" / "corrupt" / "about.json").write_text("{")
    assert list(workspace.list_results(dataset.digest, "models")) == ["intact"]
    workspace.save_result(dataset.digest, "models", "corrupt", Record({}))
    assert len(workspace.list_results(dataset.digest, "models")) == 2
    (directory / "about.json").write_text('{"format": 99}')
    workspace.add_dataset(dataset, "Mine")
    assert (directory / "about.json").read_text() == '{"format": 99}'
