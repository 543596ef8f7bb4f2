"""The tuning loop in a browser, and typed values in every form with a start button."""

import re
from dataclasses import replace

import pytest
from playwright.sync_api import expect

from lbsn_core.methods.registry import create_method
from lbsn_core.services.jobs import WorkspaceJobs
from lbsn_core.services.models import ModelEntry
from lbsn_core.services.tuning import AttemptJob, AttemptRepository
from lbsn_core.utils.run import Run
from tests.browser.harness import (
    get_query_parameter,
    hold_job_slots,
    open_page,
    open_section,
    open_url,
    run_server,
    wait_for_script,
    wait_until,
)
from tests.builders import make_random_dataset

MARKUP = "![x](http://example.invalid/x) <b>b</b> $a$ <img src=http://example.invalid/y>"
BASE_DATASET = make_random_dataset(seed=11)
DATASET = replace(
    BASE_DATASET,
    venues=BASE_DATASET.venues.assign(
        name=MARKUP, category=MARKUP + BASE_DATASET.venues["category"]
    ),
)
TUNED = ModelEntry(create_method("geowalk", dimensions=8, alpha=0.5))


@pytest.fixture(scope="module", autouse=True)
def attempt_key(workspace):
    workspace.add_dataset(DATASET, "Tuning")
    job = AttemptJob.from_entry(TUNED, DATASET.digest)
    job.execute(workspace, Run(threads=1))
    return job.key


@pytest.fixture
def queued_jobs(server_url, workspace):
    """The workspace's queue, in which no job starts."""
    jobs = WorkspaceJobs(workspace)
    with hold_job_slots(jobs.directory):
        yield jobs
        jobs.dismiss_all(DATASET.digest)


def get_button(tab, label):
    return tab.get_by_test_id("stMain").get_by_role("button", name=re.compile(rf"(^|\s){label}$"))


def list_running_titles(jobs):
    return [status.title for status in jobs.list_statuses() if status.state == "running"]


def test_old_link_leads_to_walks_that_follow_the_sliders(tab, workspace, spare_port):
    with run_server(workspace.root, port=spare_port) as server_url:
        open_url(tab, f"{server_url}/walks?dataset={DATASET.digest}&venue=v3&user=u7&focus=User")
        venue_rate = tab.get_by_test_id("stMetric").filter(has_text="To venues")
        expect(venue_rate).to_be_visible()
        wait_for_script(tab)
        assert "/train?" in tab.url
        names = "dataset", "venue", "user", "focus"
        actual = [get_query_parameter(tab, name) for name in names]
        assert actual == [DATASET.digest, "v3", "u7", "User"]
        initial = venue_rate.inner_text()
        tab.get_by_role("slider", name="Venue step").press("End")
        expect(venue_rate).not_to_have_text(initial, use_inner_text=True)
        tab.get_by_text("More about these walks").click()
        expect(tab.get_by_test_id("stDeckGlJsonChart")).to_have_count(3)
        main = tab.get_by_test_id("stMain")
        expect(main).to_contain_text("example.invalid")
        assert not main.locator("img, a[href*=invalid], b:text-is('b'), .katex").count()
        assert tab.external_urls == []


def test_typed_value_is_trained_on_the_first_click_and_survives_a_reload(
    tab, server_url, workspace
):
    open_url(tab, f"{server_url}/train?dataset={DATASET.digest}&attempt=deleted")
    expect(tab.get_by_text("The link's attempt is no longer stored")).to_be_visible()
    tab.get_by_text("More parameters").click()
    tab.get_by_label("Window", exact=True).fill("3")
    get_button(tab, "Train").click()
    heading = tab.get_by_text("Attempt 2 · Geowalk (dimensions 8, window 3, alpha 0.5)")
    expect(heading).to_be_visible()
    attempt = AttemptRepository(workspace, DATASET.digest).list_attempts()[-1]
    assert attempt.entry.method == create_method(TUNED.method, window=3)
    tab.reload()
    expect(heading).to_be_visible()
    expect(tab.locator(".scatterlayer .point")).to_have_count(90)
    assert get_query_parameter(tab, "attempt") == attempt.key


# A click of 0 ms arrives with the value. During a long one, the value's rerun redraws the page.
@pytest.mark.parametrize(
    ("page", "expander", "field", "button", "click_ms"),
    [
        ("train", "More parameters", "Negative samples", "Train", 0),
        ("train", "More parameters", "Negative samples", "Train", 1000),
        ("sweeps", "Starting values and protocol", "Negative samples", "Sweep", 1000),
        ("compare_rankings", "Protocol", "Fits of each method", "Compare", 1000),
        ("link_prediction", "Filter and protocol", "Repeats", "Predict links", 0),
    ],
)
def test_value_out_of_range_starts_nothing_and_its_correction_counts_at_once(
    tab, server_url, queued_jobs, page, expander, field, button, click_ms
):
    open_url(tab, f"{server_url}/{page}?dataset={DATASET.digest}")
    tab.get_by_text(expander, exact=True).click()
    tab.get_by_label(field, exact=True).fill("500")
    get_button(tab, button).click(delay=click_ms)
    expect(tab.get_by_text(re.compile(f"{field} must be at least 1 .* not 500"))).to_be_visible()
    wait_for_script(tab)
    assert list_running_titles(queued_jobs) == []

    tab.get_by_label(field, exact=True).fill("17")
    get_button(tab, button).click(delay=click_ms)
    wait_until(lambda: list_running_titles(queued_jobs), tab)
    (status,) = [status for status in queued_jobs.list_statuses() if status.state == "running"]
    description = (queued_jobs.directory / status.key / "about.json").read_text()
    assert re.search(r'"(negatives|fits|repeats)": 17\b', description)


def test_slider_value_counts_on_an_immediate_click(tab, server_url, queued_jobs, attempt_key):
    open_url(tab, f"{server_url}/train?dataset={DATASET.digest}&attempt={attempt_key}")
    box = get_button(tab, "Train").bounding_box()
    tab.get_by_role("slider", name="Venue step").press("ArrowRight")
    tab.mouse.click(box["x"] + 20, box["y"] + 10)
    titles = wait_until(lambda: list_running_titles(queued_jobs), tab)
    assert titles == ["Trying Geowalk (dimensions 8, alpha 0.51)"]


def test_value_outside_a_widgets_own_bounds_blocks_the_primary_button(tab, server_url, workspace):
    open_url(tab, f"{server_url}/data?dataset={DATASET.digest}")
    open_section(tab, "Filter")
    field, count = (
        tab.get_by_label("Fewest check-ins per user", exact=True),
        len(workspace.list_datasets()),
    )
    field.fill("9")
    field.press("Enter")
    wait_for_script(tab)
    field.fill("-4")
    get_button(tab, "Save as a new dataset").click()
    expect(field).to_be_focused()
    wait_for_script(tab)
    assert len(workspace.list_datasets()) == count


def test_attempt_is_adopted_and_sent_on(tab, server_url, queued_jobs, attempt_key):
    open_url(tab, f"{server_url}/train?dataset={DATASET.digest}&attempt={attempt_key}")
    get_button(tab, "Adopt").dblclick()
    expect(tab.get_by_text("not trained yet")).to_be_visible()
    wait_for_script(tab)
    open_page(tab, "Find people")
    tab.reload()
    expect(tab.get_by_test_id("stMain").get_by_text(f"Training {TUNED.label}")).to_be_visible()
    assert get_query_parameter(tab, "model") == TUNED.key
    assert list_running_titles(queued_jobs) == [f"Training {TUNED.label}"]

    captions = {
        "Compare": "With your parameters: Geowalk (dimensions=8, alpha=0.5)",
        "Sweep": f"Starts from {TUNED.label}",
    }
    for button, caption in captions.items():
        open_url(tab, f"{server_url}/train?dataset={DATASET.digest}&attempt={attempt_key}")
        get_button(tab, button).click()
        expect(tab.get_by_text(caption)).to_be_visible()
