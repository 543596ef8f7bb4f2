import pytest
from click.testing import CliRunner

import lbsn
from lbsn_core.cli import main
from lbsn_core.services.suppression import load_entries
from lbsn_core.storage.workspace import Workspace
from tests.builders import make_random_dataset

DATASET = make_random_dataset()


@pytest.fixture
def workspace(tmp_path):
    workspace = Workspace(tmp_path / "workspace")
    workspace.add_dataset(DATASET, "Shop")
    return workspace


def test_list_keeps_unknown_entries_and_removes_only_listed_ones(workspace, tmp_path):
    user, file = DATASET.users.index[0], tmp_path / "unsubscribed.csv"
    file.write_text("Email\nlater@example.org\n")
    table = lbsn.suppress("Shop", add=[user, user], add_list=file, workspace=workspace.root)
    assert table.to_numpy().tolist() == [[user, True], ["later@example.org", False]]
    assert table.attrs["summary"] == "1 person is left out: 1 on the suppression list."
    with pytest.raises(lbsn.InputError, match="'typo' is not on the suppression list"):
        lbsn.suppress("Shop", remove="typo", workspace=workspace.root)
    arguments = ["suppress", "Shop", "--remove", user, "--workspace", str(workspace.root)]
    assert CliRunner().invoke(main, arguments).stdout == "contact,known\nlater@example.org,False\n"


def test_damaged_list_is_not_read_as_empty(workspace):
    lbsn.suppress("Shop", add="someone", workspace=workspace.root)
    for file in workspace.root.glob("**/suppression/**/about.json"):
        file.write_text("{")
    with pytest.raises(lbsn.InputError):
        load_entries(workspace, workspace.find_dataset("Shop").key)
