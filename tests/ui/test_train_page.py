"""Train, and the forms that it shares with the experiment pages. Jobs run in the test's process."""

import pytest

from lbsn_core.evaluation.comparison import ComparisonSettings
from lbsn_core.evaluation.statistics import Estimate
from lbsn_core.evaluation.sweep import SweepSettings
from lbsn_core.methods.registry import create_method
from lbsn_core.services.jobs import WorkspaceJobs
from lbsn_core.services.models import ModelEntry
from lbsn_core.services.tuning import AttemptJob, AttemptRepository
from lbsn_core.storage.workspace import Workspace
from lbsn_core.utils.run import Run
from lbsn_ui.views.train.scores import _format_verdict
from tests.ui.support import DATASETS, NETWORK, get_text, run_app

TUNED = ModelEntry(create_method("geowalk", dimensions=8, geographic_step=0.1, half_life=30), 3)


@pytest.fixture(autouse=True)
def submitted_jobs(monkeypatch):
    """The submitted jobs. Attempts are executed at once, and other jobs never."""
    jobs = []

    def submit(self, job, use_standby=False):
        jobs.append(job)
        if isinstance(job, AttemptJob) and not job.is_done(self.workspace):
            job.execute(self.workspace, Run(threads=1))

    monkeypatch.setattr(WorkspaceJobs, "submit", submit)
    return jobs


@pytest.fixture
def attempt_key(tmp_path):
    workspace = Workspace(tmp_path)
    workspace.add_dataset(NETWORK, "Test")
    job = AttemptJob.from_entry(TUNED, NETWORK.digest)
    job.execute(workspace, Run(threads=1))
    return job.key


def find_widget(widgets, label):
    return next(widget for widget in widgets if widget.label == label)


def click_button(app, label):
    return run_app(find_widget(app.button, label).click())


def get_plain_text(app):
    return get_text(app).replace("\\", "")


@pytest.mark.parametrize(
    ("name", "disabled_sliders", "expected_text"),
    [
        ("no ties", {"Venue step (α)", "Social affinity", "Co-visiting affinity"}, "Needs friend"),
        ("no times", {"Half-life (days)"}, "pairs are hidden from the fit"),
        ("no coordinates", {"Geographic step"}, "This dataset has no coordinates."),
        ("inferred", set(), "are not used"),
    ],
)
def test_one_click_scores_any_dataset(open_page, name, disabled_sliders, expected_text):
    app = click_button(open_page("train", DATASETS[name]), "Train")
    sliders = [*app.slider, *app.select_slider]
    assert {slider.label for slider in sliders if slider.disabled} == disabled_sliders
    assert expected_text in get_plain_text(app) and not app.error
    assert 0 < float(find_widget(app.metric, "Link AUC").value) < 1
    assert find_widget(app.button, "Sweep").disabled == (name == "no times")
    assert "PCA of the" in get_text(app)


def test_attempts_are_listed_with_their_changes_and_restored(open_page, tmp_path):
    app = click_button(open_page("train", NETWORK), "Train")
    find_widget(app.slider, "Venue step (α)").set_value(0.5)
    find_widget(app.select_slider, "Half-life (days)").set_value(30)
    click_button(click_button(app, "Train"), "Train")
    assert "You have tried" in app.toast[0].value

    app = open_page("train", NETWORK)
    table = app.dataframe[0].value
    assert list(table["Changed parameters"]) == [
        "the baseline",
        "alpha 0.5, half life 30.0",
        "none",
    ]
    repository = AttemptRepository(Workspace(tmp_path), NETWORK.digest)
    first, second = repository.list_attempts()
    scores = [repository.load_baseline_scores(), *map(repository.load_scores, [second, first])]
    assert list(table["TCD NDCG@10"]) == [each["new-customers"].mean() for each in scores]
    assert find_widget(app.slider, "Venue step (α)").value == 0.5
    assert find_widget(app.select_slider, "Half-life (days)").value == 30
    assert f"#1 :gray[({scores[2]['links'].mean():.4f})]" in get_plain_text(app)

    run_app(find_widget(app.selectbox, "Attempt").set_value(first.key))
    click_button(click_button(app, "Load parameters"), "Train")
    assert find_widget(app.slider, "Venue step (α)").value == first.entry.method.alpha
    assert len(repository.list_attempts()) == 2


@pytest.mark.parametrize(
    ("name", "slider"), [("node2vec", "Return parameter (p)"), ("plbsn2vec", "Return weight (ρ)")]
)
def test_walks_follow_the_sliders_of_other_methods(open_page, name, slider):
    app = run_app(open_page("train", NETWORK).selectbox("train-method").set_value(name))
    initial = find_widget(app.metric, "Return rate").value
    run_app(find_widget(app.slider, slider).set_value(0.1))
    assert find_widget(app.metric, "Return rate").value != initial


@pytest.mark.parametrize(
    ("name", "expected"), [("three points", "Add or infer"), ("inferred", "along inferred ties")]
)
def test_walk_details_report_missing_features(open_page, name, expected):
    app = open_page("train", DATASETS[name])
    app.session_state["walk-details"] = True
    assert expected in get_text(run_app(app)) and not app.error


@pytest.mark.parametrize(
    ("mean", "p", "expected"), [(0.1, 0.01, "Above"), (-0.1, 0.01, "Below"), (0.1, 0.2, "noise")]
)
def test_a_difference_is_reported_only_if_significant(mean, p, expected):
    assert expected in _format_verdict(Estimate(mean, 0, p))


def test_a_method_without_walks_or_vectors_is_scored(open_page):
    app = run_app(open_page("train", NETWORK).selectbox("train-method").set_value("ease"))
    text = get_text(click_button(app, "Train"))
    assert "no random walks" in text and "no projection" in text and "Link AUC" in text


def test_a_parameter_is_disabled_by_another_and_gets_its_value_back(open_page, submitted_jobs):
    app = open_page("train", NETWORK)
    run_app(find_widget(app.number_input, "Sharpness").set_value(3.0))
    click_button(run_app(find_widget(app.selectbox, "Scoring").set_value("cosine")), "Train")
    assert find_widget(app.number_input, "Sharpness").disabled
    assert submitted_jobs[0].entry.changes == "scoring cosine"
    run_app(find_widget(app.selectbox, "Scoring").set_value("probability"))
    assert find_widget(app.number_input, "Sharpness").value == 3


def test_an_adopted_attempt_stays_selected_while_it_is_untrained(
    open_page, attempt_key, submitted_jobs
):
    app = click_button(open_page("train", NETWORK), "Adopt")
    assert submitted_jobs == [TUNED.create_job(NETWORK.digest)]
    assert app.session_state["selection"]["model"] == TUNED.key
    app = open_page("find_people", NETWORK, model=TUNED.key)
    assert app.selectbox("select-model").value == TUNED.key


def test_a_sweep_starts_from_an_attempt(open_page, attempt_key, submitted_jobs):
    click_button(open_page("sweeps", NETWORK, attempt=attempt_key), "Sweep")
    vary = {"geographic_step": "0.025, 0.05, 0.1, 0.2"}
    assert submitted_jobs[0].experiment == SweepSettings(method=TUNED.method, vary=vary, seed=3)


def test_a_comparison_receives_an_attempt_once(open_page, attempt_key, submitted_jobs):
    app = open_page("compare_rankings", NETWORK, attempt=attempt_key)
    run_app(find_widget(app.number_input, "Window").set_value(2))
    click_button(app, "Compare")
    methods = [create_method(TUNED.method, window=2), "nbi"]
    assert submitted_jobs[0].experiment == ComparisonSettings(methods=methods, seed=3)


@pytest.mark.parametrize("page", ["train", "sweeps", "compare_rankings"])
@pytest.mark.parametrize("key", ["0123456789abcdef", "../x"])
def test_an_unknown_attempt_in_a_link_is_ignored(open_page, page, key):
    assert not open_page(page, NETWORK, attempt=key).error


def test_a_sweep_varies_only_parameters_with_an_effect(open_page):
    app = open_page("sweeps", DATASETS["no coordinates"])
    assert find_widget(app.multiselect, "Parameters to vary").value == ["alpha"]
    app = open_page("sweeps", DATASETS["no ties"])
    run_app(app.selectbox("sweep-method").set_value("plbsn2vec"))
    varied = find_widget(app.multiselect, "Parameters to vary")
    assert varied.value == ["rho"] and not any("α" in label for label in varied.options)
    assert "would have no effect. This dataset has no friendships." in get_plain_text(app)


@pytest.mark.parametrize("page", ["sweeps", "compare_rankings", "link_prediction"])
def test_every_method_form_disables_inactive_parameters(open_page, page):
    app = open_page(
        page, DATASETS["no ties"], **dict.fromkeys(["methods", "link-methods"], "geowalk")
    )
    if page == "link_prediction":
        assert find_widget(app.number_input, "Half-life (days)").disabled
    assert find_widget(app.number_input, "Venue step chance (α)").disabled
    assert "This dataset has no friendships." in get_plain_text(app)
