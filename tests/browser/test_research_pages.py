"""The Research pages in a browser: comparisons, link prediction and sweeps."""

import json
from dataclasses import replace

import pandas as pd
import pytest
from playwright.sync_api import expect

import lbsn
from lbsn_core.evaluation.comparison import ComparisonSettings
from lbsn_core.evaluation.links import LinksSettings, build_paper_settings
from lbsn_core.evaluation.runner import TrialRunner
from lbsn_core.evaluation.sweep import SweepSettings
from lbsn_core.methods.labels import format_label_title
from lbsn_core.methods.registry import create_method
from lbsn_core.services.models import ModelEntry, list_stored_models
from lbsn_core.services.runs import RunRepository
from lbsn_core.utils.run import Run
from tests.browser.harness import (
    download_file,
    get_query_parameter,
    open_page,
    open_section,
    open_url,
    select_option,
    wait_for_script,
    wait_until,
)
from tests.builders import make_random_dataset
from tests.experiments import compute_result

MARKUP = "![x](http://example.invalid/x) <b>bold</b>"
BASE_DATASET = make_random_dataset(users=80, venues=30, checkins=1500)
DATASET = replace(
    BASE_DATASET, venues=BASE_DATASET.venues.assign(name=MARKUP, category="<b>kind</b>")
)


@pytest.fixture(scope="module", autouse=True)
def stored_dataset(workspace):
    workspace.add_dataset(DATASET, "Research")


def test_comparison_shows_every_section_and_exports(tab, server_url, workspace):
    comparison = ComparisonSettings(methods=["nbi", "cf"])
    result = compute_result(comparison, DATASET, Run(threads=1), workspace)
    other_comparison = ComparisonSettings(methods=["grm"], protocol={"train_share": 0.5})
    compute_result(other_comparison, DATASET, Run(threads=1), workspace)
    open_url(tab, f"{server_url}/compare_rankings?dataset={DATASET.digest}&run={comparison.key}")
    verdict = result.build_reports(format_label_title)[0].heading.partition("@")[0]
    expect(tab.get_by_role("heading", name=verdict)).to_be_visible()
    expect(tab.locator(".legendtext")).to_have_count(3 * 6)
    settings = json.loads(download_file(tab, "Download settings").read_text())
    assert ComparisonSettings.parse_settings(settings) == comparison
    assert set(pd.read_csv(download_file(tab, "Download CSV"))["task"]) == set(result.tasks)
    assert "Most active (floor) &" in download_file(tab, "Download LaTeX").read_text()

    for section, text in {
        "Significance": "Holm-corrected for all 84",
        "Coverage": "the same few users",
        "One venue": "Users that two lists share",
    }.items():
        open_section(tab, section)
        expect(tab.get_by_text(text)).to_be_visible()

    open_section(tab, "By group")
    for name in ("Venues for a user", "category"):
        tab.get_by_role("radio", name=name).click()
        wait_for_script(tab)
    open_url(tab, tab.url)
    expect(tab.get_by_text("<b>kind</b>").first).to_be_visible()
    expect(tab.get_by_text("only its venues count as hits")).to_be_visible()
    assert tab.external_urls == []


def test_link_prediction_draws_the_papers_figures(tab, server_url, workspace):
    methods = ["nbi", "cf", "location", "nbi-time"]
    experiment = LinksSettings(methods=methods, samples=[0.1, 0.2], samplings=["random", "time"])
    compute_result(
        build_paper_settings(DATASET, experiment.protocol), DATASET, Run(threads=1), workspace
    )
    result = compute_result(experiment, DATASET, Run(threads=1), workspace)
    verdict = result.verdict("random", 0.1, format_label_title)
    open_url(tab, f"{server_url}/link_prediction?dataset={DATASET.digest}")
    expect(tab.get_by_role("heading", name=verdict.partition(". ")[0])).to_be_visible()
    open_section(tab, "figures")
    expect(tab.get_by_test_id("stPlotlyChart")).to_have_count(6)
    assert tab.external_urls == []


def test_a_deleted_run_is_reported_and_chosen_methods_survive_another_page(tab, server_url):
    query = f"dataset={DATASET.digest}&run=0123456789abcdef&methods=usg"
    open_url(tab, f"{server_url}/compare_rankings?{query}")
    expect(tab.get_by_text("The run in this link was deleted")).to_be_visible()
    open_page(tab, "Link prediction")
    assert get_query_parameter(tab, "methods") is None
    open_page(tab, "Compare rankings")
    wait_until(lambda: get_query_parameter(tab, "methods") == "usg", tab)


def test_find_people_lists_venues_for_a_user_and_for_everyone(tab, server_url):
    model = ModelEntry(create_method("nbi")).key
    open_url(tab, f"{server_url}/find_people?dataset={DATASET.digest}&model={model}&user=u3")
    expected = lbsn.recommend(lbsn.fit(DATASET, "nbi"))[["user", "venue"]]
    open_section(tab, "Venues for a user")
    venues = pd.read_csv(download_file(tab, "Download (CSV)"))["venue"]
    assert list(venues) == list(expected["venue"][expected["user"] == "u3"])
    open_section(tab, "Venues for everyone")
    assert pd.read_csv(download_file(tab, "Download all (CSV)"))[["user", "venue"]].equals(expected)
    assert tab.external_urls == []


def test_sweep_runs_from_the_form_and_its_best_trial_is_adopted(tab, server_url, workspace):
    open_url(tab, f"{server_url}/sweeps?dataset={DATASET.digest}")
    select_option(tab, "Method", "Recent explorers")
    values = tab.get_by_role("textbox", name="Values of Half-life")
    values.fill("1, 500")
    values.press("Enter")
    wait_for_script(tab)
    open_page(tab, "Link prediction")
    open_page(tab, "Sweeps")
    open_url(tab, tab.url)
    expect(values).to_have_value("1, 500")
    tab.get_by_role("button", name="Sweep", exact=True).click()
    tab.get_by_role("button", name="Adopt the best").click()
    expect(tab.get_by_text("is now the model")).to_be_visible()
    run = RunRepository(workspace, DATASET.digest).list_runs(SweepSettings)[0]
    assert run.settings.vary == {"half_life": "1, 500"}
    (model,) = list_stored_models(workspace, DATASET.digest)
    assert model.method == compute_result(run.settings, DATASET, Run(threads=1), workspace).best
    assert (get_query_parameter(tab, "run"), get_query_parameter(tab, "model")) == (
        run.key,
        model.key,
    )


def test_interrupted_sweep_plots_finished_trials_and_resumes(tab, server_url, workspace):
    vary = {"alpha": "0.1:0.9", "walk_length": "4:12"}
    method = create_method("lbsn2vec", dimensions=8, walks_per_node=2)
    sweep = SweepSettings(method=method, vary=vary, search="random", tries=5)
    repository = RunRepository(workspace, DATASET.digest)
    repository.save_plan(sweep)
    TrialRunner(Run(threads=1), repository).run_trials(DATASET, sweep.list_trials()[:3])
    open_url(tab, f"{server_url}/sweeps?dataset={DATASET.digest}&run={sweep.key}")
    expect(tab.locator(".scatterlayer .point")).to_have_count(4)  # 3 trials, and the best's ring.
    tab.get_by_role("button", name="Resume").click()
    expect(tab.get_by_role("heading", name="Best in validation")).to_be_visible()
    expect(tab.locator(".scatterlayer .point")).to_have_count(6)
