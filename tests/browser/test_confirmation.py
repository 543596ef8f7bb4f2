"""A confirmation names its target, closes, and deletes one target however often it is clicked."""

import pytest
from playwright.sync_api import expect

from lbsn_core.evaluation.comparison import ComparisonSettings
from lbsn_core.methods.labels import format_label_title
from lbsn_core.methods.registry import create_method
from lbsn_core.services.models import list_stored_models, load_or_fit_model
from lbsn_core.services.runs import RunRepository
from lbsn_core.utils.run import Run
from tests.browser.harness import (
    open_url,
    wait_for_script,
)
from tests.builders import make_random_dataset, parse_dataset

MARKUP = "![x](http://example.invalid/x) <b>b</b>"
METHOD = create_method("plbsn2vec", dimensions=8, walks_per_node=1)
DATASET = make_random_dataset(seed=2)


@pytest.fixture(scope="module", autouse=True)
def stored_dataset(workspace):
    workspace.add_dataset(DATASET, "Confirmation")


def get_delete_buttons(tab):
    return tab.get_by_test_id("stMain").get_by_role("button", name="Delete")


def get_centre(locator):
    locator.hover()  # Waits for the end of the dialog's animation.
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def confirm_with_double_click(tab, kind):
    """Wait until the dialog has closed, and return the position that was clicked."""
    position = get_centre(tab.get_by_role("button", name=f"Delete this {kind}"))
    tab.mouse.dblclick(*position, delay=60)
    expect(tab.get_by_role("dialog")).to_have_count(0)
    wait_for_script(tab)
    return position


def test_repeated_clicks_delete_one_run(tab, server_url, workspace):
    runs = RunRepository(workspace, DATASET.digest)
    for method in "nbi", "cf", "grm":
        runs.save_plan(ComparisonSettings(methods=[method]))
    target, *other_runs = runs.list_runs(ComparisonSettings)
    open_url(tab, f"{server_url}/compare_rankings?dataset={DATASET.digest}")
    tab.mouse.dblclick(*get_centre(get_delete_buttons(tab)), delay=200)
    expect(tab.get_by_role("dialog")).to_contain_text(
        target.settings.format_title(format_label_title)
    )
    tab.mouse.click(*confirm_with_double_click(tab, "run"))
    wait_for_script(tab)
    expect(tab.get_by_role("dialog")).to_have_count(0)
    assert runs.list_runs(ComparisonSettings) == other_runs


def test_second_click_does_not_reach_another_models_delete_button(tab, server_url, workspace):
    for seed in 1, 2, 3:
        load_or_fit_model(workspace, DATASET, METHOD, Run(threads=1, seed=seed))
    open_url(tab, f"{server_url}/train?dataset={DATASET.digest}")
    dialog = tab.get_by_role("dialog")
    get_delete_buttons(tab).first.click()
    expect(dialog).to_contain_text("seed 3")
    dialog.get_by_role("button", name="Keep it").click()
    expect(dialog).to_have_count(0)

    get_delete_buttons(tab).nth(1).click()
    expect(dialog).to_contain_text("seed 2")
    x, y = confirm_with_double_click(tab, "model")
    # Whether a Delete button lies under the dialog depends on the viewport, so put one there.
    get_delete_buttons(tab).first.evaluate(
        """(button, [x, y]) => {
            button.style = `position: fixed; z-index: 9; left: ${x - 20}px; top: ${y - 20}px`;
            button.onclick = () => window.deleteClickCount++;
            window.deleteClickCount = 0;
        }""",
        [x, y],
    )
    tab.mouse.click(x, y)
    assert tab.evaluate("deleteClickCount") == 0
    tab.mouse.click(x + 20, y)
    expect(dialog).to_contain_text("seed 3")
    assert tab.evaluate("deleteClickCount") == 1
    assert [entry.seed for entry in list_stored_models(workspace, DATASET.digest)] == [1, 3]


def test_dataset_name_is_text_and_repeated_clicks_delete_one_dataset(tab, server_url, workspace):
    target = workspace.add_dataset(parse_dataset("a:x b:x"), MARKUP)
    open_url(tab, f"{server_url}/data?dataset={target.digest}")
    expected_digests = {entry.digest for entry in workspace.list_datasets()} - {target.digest}
    tab.get_by_role("tab", name="Rename, export, delete").click()
    get_delete_buttons(tab).click()
    name = tab.get_by_role("dialog").locator("strong")
    assert name.inner_text().replace("\u2060", "") == MARKUP
    tab.mouse.click(*confirm_with_double_click(tab, "dataset"))
    wait_for_script(tab)
    assert {entry.digest for entry in workspace.list_datasets()} == expected_digests
    assert target.digest not in tab.url
    assert tab.external_urls == []
