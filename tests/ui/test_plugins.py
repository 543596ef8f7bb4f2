import pytest

from lbsn_core.methods.discovery import PLUGINS_VARIABLE
from lbsn_core.storage.workspace import Workspace
from tests.methods.test_plugins import PLUGIN
from tests.ui.support import NETWORK


@pytest.mark.parametrize("role", ["owner", "visitor"])
def test_pages_offer_a_plugin_to_no_visitor(open_page, tmp_path, monkeypatch, role):
    (path := tmp_path / f"{role}.py").write_text(PLUGIN)
    monkeypatch.setenv(PLUGINS_VARIABLE, str(path))
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr("lbsn_ui.shell.access.get_role", lambda: role)
    monkeypatch.setattr("lbsn_ui.shell.access.open_workspace", lambda _: Workspace(tmp_path))
    app = open_page("compare_rankings", NETWORK, methods="nbi")
    options = [option for group in app.get("button_group") for option in group.options]
    assert "NBI" in options and ("constant" in options) == (role == "owner")
