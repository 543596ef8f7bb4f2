import pytest
from streamlit.components.v2.component_manager import BidiComponentManager
from streamlit.testing.v1 import AppTest

from lbsn_core.services.models import MODELS, ModelEntry, load_or_fit_model
from lbsn_core.storage.workspace import Workspace
from lbsn_core.utils.resources import APP_DIRECTORY
from lbsn_core.utils.run import Run
from tests.ui.support import METHOD, NETWORK, run_app


@pytest.fixture(scope="session")
def load_model_record(tmp_path_factory):
    """A function that returns the record of a method fitted on a dataset, fitting it only once."""
    workspace = Workspace(tmp_path_factory.mktemp("models"))

    def load_record(dataset, method):
        workspace.add_dataset(dataset, "Test")
        load_or_fit_model(workspace, dataset, method, Run(threads=1))
        return workspace.load_result(dataset.digest, MODELS, ModelEntry(method).key)

    return load_record


@pytest.fixture
def open_page(tmp_path, monkeypatch, load_model_record):
    """A function that runs a page as the owner, with `METHOD` and `methods` already trained."""
    monkeypatch.setenv("LBSN_WORKSPACE", str(tmp_path))
    monkeypatch.setattr("lbsn_ui.shell.access.get_role", lambda: "owner")
    monkeypatch.setattr("lbsn_ui.shell.access.get_sample", lambda: NETWORK)
    monkeypatch.setattr("lbsn_ui.shell.progress._MAX_AUTOSTART_SECONDS", -1)
    monkeypatch.setattr("lbsn_core.services.tuning.start_standby", lambda _: None)
    monkeypatch.setattr("streamlit.page_link", lambda *_, **__: None)
    # Each `AppTest` would scan every installed package for components, and no page uses one.
    monkeypatch.setattr(
        BidiComponentManager, "discover_and_register_components", lambda *_, **__: None
    )

    def run_page(page, dataset, *methods, **query_params):
        workspace = Workspace(tmp_path)
        workspace.add_dataset(dataset, "Test")
        for method in METHOD, *methods:
            address = dataset.digest, MODELS, ModelEntry(method).key
            if not workspace.has_result(*address):
                workspace.save_result(*address, load_model_record(dataset, method))
        script = APP_DIRECTORY / ("app.py" if page == "home" else f"pages/{page}.py")
        app = AppTest.from_file(script, default_timeout=120)
        defaults = {"dataset": dataset.digest, "model": ModelEntry(METHOD).key, "projection": "PCA"}
        app.query_params.update(defaults | query_params)
        return run_app(app)

    return run_page
