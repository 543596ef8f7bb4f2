"""The clicks that `benchmarks.pages` times: every page's controls and tabs, and a campaign."""

import re
from functools import partial
from pathlib import Path

from playwright.sync_api import Locator, Page

from benchmarks.page_timer import ClickTimer
from lbsn_core.data.dataset import Dataset
from tests.browser import harness

MAX_SLIDERS = 2
_CAMPAIGN_NAME = "Spring offer"
_JOB_OPTIONS = re.compile("^(UMAP|3D)$")  # These start a job.
_CAMPAIGN_KIND_LABEL = "Campaign for"  # Its options are timed by name.


def measure_opening(timer: ClickTimer, page_name: str, is_warm: bool) -> None:
    timer.page_name = page_name
    link = timer.tab.get_by_test_id("stSidebar").get_by_role("link", name=page_name)
    timer.measure("open the page", link.click, is_warm)


def measure_page(timer: ClickTimer, user_ids: list[str]) -> None:
    """Time the open page's controls, each of its tabs with their own, and its other features."""
    main, seen_labels = timer.tab.get_by_test_id("stMain"), set[str]()
    _measure_controls(timer, main, seen_labels)
    if timer.page_name == "Find people":
        _measure_suppression(timer, user_ids[0])
    tabs = main.get_by_role("tab").filter(visible=True)
    for name in tabs.all_inner_texts()[1:]:
        timer.measure(f"tab {name}", tabs.filter(has_text=name).first.click)
        if timer.page_name != "Data":  # Its forms do nothing until they are submitted.
            _measure_controls(timer, main, seen_labels)
    if timer.page_name == "Campaign":
        _measure_campaign(timer, user_ids[1])


def measure_versions(timer: ClickTimer, export: Path, has_campaign: bool) -> None:
    """Time the append of `export`, the launched campaign's outcome, and a change of version."""
    tab = timer.tab
    measure_opening(timer, "Data", is_warm=True)

    def upload_export() -> None:
        tab.locator("input[type=file]").first.set_input_files(export)
        _get_button(tab, "Add to .*").wait_for()

    timer.measure("upload an export", upload_export)
    timer.measure("append an export", _get_button(tab, "Add to .*").click)
    if has_campaign:
        timer.page_name = "Campaign"
        harness.open_page(tab, "Campaign")
        timer.jobs.cancel_all()  # The forecast of a new draft, which an outcome does not need.
        timer.wait_until_idle()
        timer.measure("outcome", tab.get_by_role("button", name=_CAMPAIGN_NAME).first.click)
    timer.measure("earlier version", partial(_select_option, tab, _get_box(tab, "Version"), 0))


def write_next_export(dataset: Dataset, path: Path) -> None:
    """Write the last twentieth of the check-ins, moved to just after the end of `dataset`."""
    rows = dataset.checkins.nlargest(len(dataset.checkins) // 20, "time")
    rows[["user", "venue", "time"]].assign(
        user=dataset.users.index[rows["user"]],
        venue=dataset.venues.index[rows["venue"]],
        time=rows["time"] + 1.01 * (rows["time"].max() - rows["time"].min()),
    ).to_csv(path, index=False)


def _measure_controls(timer: ClickTimer, main: Locator, seen_labels: set[str]) -> None:
    """Change each visible picker, slider and button group that is not in `seen_labels`."""
    actions = {}
    for label in "Venue", "User", "Search for":
        if (box := _get_box(timer.tab, label)).count():
            actions[label] = partial(_select_option, timer.tab, box, 1)
    sliders = main.get_by_test_id("stSlider").filter(visible=True).get_by_role("slider")
    for slider in [each for each in sliders.all() if each.is_enabled()][:MAX_SLIDERS]:
        key = slider.evaluate("input => input.value === input.max ? 'ArrowLeft' : 'ArrowRight'")
        actions.setdefault(slider.get_attribute("aria-label"), partial(slider.press, key))
    groups = (
        main.get_by_test_id("stButtonGroup")
        .filter(visible=True)
        .locator("[aria-label]:has(button)")
    )
    for label in groups.evaluate_all("groups => groups.map(group => group.ariaLabel)"):
        group = groups.and_(timer.tab.get_by_label(label, exact=True))
        unselected = group.locator("button:enabled:is([aria-checked=false], [aria-pressed=false])")
        unselected = unselected.filter(has_not_text=_JOB_OPTIONS)
        if label != _CAMPAIGN_KIND_LABEL and unselected.count():
            actions[label] = unselected.first.click
    for label, action in actions.items():
        if label not in seen_labels:
            seen_labels.add(label)
            timer.measure(label, action)


def _measure_suppression(timer: ClickTimer, user_id: str) -> None:
    timer.measure("open the suppression list", _get_button(timer.tab, "Do not contact").click)

    def add_entry() -> None:
        timer.tab.get_by_role("dialog").locator("textarea").fill(user_id)
        _get_button(timer.tab, "Add to the list").click()

    timer.measure("suppress a person", add_entry)


def _measure_campaign(timer: ClickTimer, user_id: str) -> None:
    """Edit a draft whose Launch tab is open, compare sites, and launch it."""
    tab = timer.tab
    timer.measure("name", partial(_enter_text, tab, "Campaign name", _CAMPAIGN_NAME))
    timer.measure("leave out a person", partial(_enter_text, tab, "Leave out", user_id))
    timer.measure("budget", partial(_enter_text, tab, "Budget", "90"))
    kinds = tab.get_by_test_id("stButtonGroup").locator("button")
    timer.measure("a chain", kinds.filter(has_text="A chain").click)
    timer.measure("a new venue", kinds.filter(has_text="A new venue").click)
    if _get_button(tab, "Keep").count():
        timer.measure("keep a site", _get_button(tab, "Keep").click)
        latitude = float(tab.get_by_label("Latitude", exact=True).input_value()) + 0.01
        timer.measure("compare sites", partial(_enter_text, tab, "Latitude", f"{latitude:.4f}"))
    timer.measure("one venue", kinds.filter(has_text="One venue").click)
    timer.measure("launch", _get_button(tab, "Launch campaign").click)


def _get_box(tab: Page, label: str) -> Locator:
    boxes = tab.get_by_test_id("stSelectbox").filter(has=tab.get_by_text(label, exact=True))
    return boxes.get_by_role("combobox").filter(visible=True).first


def _get_button(tab: Page, pattern: str) -> Locator:
    return tab.get_by_role("button", name=re.compile(rf"(^|\s){pattern}$")).first


def _select_option(tab: Page, box: Locator, index: int) -> None:
    box.click()
    tab.get_by_role("option", selected=False).nth(index).click()


def _enter_text(tab: Page, label: str, text: str) -> None:
    field = tab.get_by_label(label, exact=True).and_(tab.locator("input"))
    field.fill(text)
    field.press("Enter")
