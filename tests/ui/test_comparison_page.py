import pytest

import lbsn
from lbsn_core.evaluation.comparison import ComparisonSettings
from lbsn_core.services.jobs import WorkspaceJobs
from lbsn_core.storage.workspace import Workspace
from lbsn_core.utils.run import Run
from tests.experiments import compute_result
from tests.ui.support import NETWORK, get_text, run_app

COMPARISON = ComparisonSettings(methods=["nbi"], tasks=["new-customers", "venues"])


@pytest.fixture
def result(tmp_path):
    (workspace := Workspace(tmp_path)).add_dataset(NETWORK, "Test")
    return compute_result(COMPARISON, NETWORK, Run(threads=1), workspace)


@pytest.fixture
def submit_form(monkeypatch):
    """A function that clicks a button by its label, and returns the experiment that it starts."""
    jobs = []
    monkeypatch.setattr(WorkspaceJobs, "submit", lambda _, job: jobs.append(job))

    def click_button(app, label):
        run_app(next(button for button in app.button if button.label == label).click())
        return jobs[0].experiment

    return click_button


def test_a_link_holds_two_versions_of_one_method(open_page, submit_form):
    query = {"methods": "plbsn2vec", "compare-plbsn2vec-versions": "2"}
    query |= {"compare-plbsn2vec-2-rho": "0.3", "compare-cutoff": "2021-06-01"}
    experiment = submit_form(open_page("compare_rankings", NETWORK, **query), "Compare")
    methods = ["plbsn2vec", {"method": "plbsn2vec", "rho": 0.3}]
    assert experiment == ComparisonSettings(methods=methods, protocol={"cutoff": "2021-06-01"})


def test_a_link_to_a_deleted_run_says_so(open_page, result):
    for page in ("compare_rankings", "sweeps"):  # With another run, and with none.
        assert "was deleted" in open_page(page, NETWORK, run="0123456789abcdef").warning[0].value


def test_one_users_view_lists_the_venues_that_no_method_named(open_page, result):
    query = {"task": "Venues for a user", "section": "One venue or user", "depth": "1"}
    app = open_page("compare_rankings", NETWORK, run=COMPARISON.key, **query)
    missed = result.missed("venues", app.selectbox("select-user").value, 1)
    assert f"named by no method: {len(missed)} of" in get_text(app) and not app.warning
    assert list(app.dataframe[1].value["Past visitors"]) == list(missed["visitors"])


def test_a_button_adds_venues_with_little_history(open_page, result, submit_form):
    app = open_page("compare_rankings", NETWORK, section="By group")
    experiment = submit_form(app, "Add venues with little or no history")
    assert (experiment.methods, experiment.protocol.min_visitors) == (COMPARISON.methods, 0)


def test_adding_such_venues_omits_a_model_of_another_split(open_page, submit_form, tmp_path):
    scores = {"mine": lbsn.split(NETWORK).train.drop_duplicates(["user", "venue"]).assign(score=1)}
    Workspace(tmp_path).add_dataset(NETWORK, "Test")
    lbsn.evaluate(NETWORK, "nbi", scores=scores, task="customers", threads=1, workspace=tmp_path)
    app = open_page("compare_rankings", NETWORK, section="By group")
    assert "To score your own model" in get_text(app)
    assert submit_form(app, "Add venues with little or no history").methods == COMPARISON.methods
