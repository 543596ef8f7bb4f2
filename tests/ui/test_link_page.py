"""The method picker and the Link prediction page."""

from lbsn_core.evaluation.links import LinkProtocol, LinksSettings, build_paper_settings
from lbsn_core.methods.location import Location
from lbsn_core.storage.workspace import Workspace
from lbsn_core.utils.run import Run
from tests.experiments import compute_result
from tests.ui.support import DATASETS, NETWORK, get_text, run_app

PROTOCOL = LinkProtocol(keep_from=1)


def store_run(root, settings, dataset=NETWORK):
    workspace = Workspace(root)
    workspace.add_dataset(dataset, "Test")
    compute_result(settings, dataset, Run(threads=1), workspace)


def test_the_picker_keeps_presets_and_single_methods_in_the_url(open_page):
    app = open_page("link_prediction", NETWORK, **{"link-methods": "usg,unknown,nbi"})
    assert app.pills("link-methods-recommender").value == ["usg"]
    assert app.segmented_control("link-methods-preset").value is None
    run_app(app.segmented_control("link-methods-preset").set_value("embedding-paper"))
    assert app.pills("link-methods-recommender").value == []
    app.pills("link-methods-embedding").set_value(["line"])
    run_app(app.pills("link-methods-network").set_value(["cf"]))
    assert app.query_params["link-methods"] in ("line,cf", ["line,cf"])


def test_the_papers_figures_come_only_from_the_papers_run(open_page, tmp_path, monkeypatch):
    monkeypatch.setattr("lbsn_core.evaluation.links.PAPER_SAMPLES", (0.1,))
    dataset, tab = DATASETS["no times"], "The paper's figures"
    store_run(tmp_path, LinksSettings(methods=["nbi"], protocol=PROTOCOL), dataset)
    app = open_page("link_prediction", dataset, tab=tab)
    assert len(app.get("plotly_chart")) == 1
    assert "Run the paper's experiment" in [button.label for button in app.button]
    store_run(tmp_path, build_paper_settings(dataset, PROTOCOL), dataset)
    assert len(run_app(app).get("plotly_chart")) == 5 and "This needs times" in get_text(app)


def test_stale_and_deleted_runs_are_reported(open_page, tmp_path, monkeypatch):
    store_run(tmp_path, LinksSettings(methods=["location"], protocol=PROTOCOL))
    (warning,) = open_page("link_prediction", NETWORK, run="0123456789abcdef").warning
    assert "deleted" in warning.value
    monkeypatch.setattr(Location, "revision", 99)
    (warning,) = open_page("link_prediction", NETWORK).warning
    assert "has changed since" in warning.value
