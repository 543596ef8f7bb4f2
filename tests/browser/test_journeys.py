"""End-to-end journeys through the dashboard, for each kind of user."""

import re
import subprocess

import pandas as pd
import pytest
from click.testing import CliRunner
from playwright.sync_api import expect

from lbsn_core.cli import main
from lbsn_core.data.synthetic import City
from lbsn_core.io.reading import read
from lbsn_core.methods.registry import create_method
from lbsn_core.ranking.tasks import rank_users
from lbsn_core.services.campaigns import backtest_plans
from lbsn_core.services.jobs import WorkspaceJobs
from lbsn_core.services.models import ModelEntry, list_stored_models, load_or_fit_model
from lbsn_core.utils.run import Run
from lbsn_ui.components.maps import fit_view
from lbsn_ui.shell.frame import NAVIGATION
from tests.browser.harness import (
    LBSN_COMMAND,
    click_canvas,
    download_file,
    get_query_parameter,
    open_page,
    open_url,
    select_option,
    upload_files,
    wait_for_script,
)

TRAIN_BUTTON = re.compile(r"\bTrain$")
CITY = City(users=80, venues=24, checkins=1600, seed=3)
MARKUP = "![x](http://example.invalid/x) <img src=http://example.invalid/y> <b>=1+1 :smile: $a$"


@pytest.fixture(scope="module")
def city_paths(tmp_path_factory):
    directory = tmp_path_factory.mktemp("city")
    CITY.write_csv_files(directory)
    return [directory / f"{name}.csv" for name in ("checkins", "friends", "venues")]


def test_home_shows_lists_and_a_map_without_a_click(server_url, webgl_tab):
    tab = webgl_tab
    open_url(tab, server_url)
    expect(tab.get_by_test_id("stDeckGlJsonChart").locator("canvas").first).to_be_visible()
    tables = tab.get_by_test_id("stDataFrame")
    expect(tables).to_have_count(2)
    for table in tables.first, tables.last:
        expect(table.locator("td", has_text=re.compile(r"^[A-Z]\w+ [A-Z]\w+$"))).to_have_count(5)
    expect(tab.get_by_text("Ranked by Forecast, from 60,000 check-ins")).to_be_visible()
    assert tab.external_urls == []


def test_upload_train_pick_a_venue_and_download(server_url, workspace, city_paths, tab):
    upload_files(tab, server_url, city_paths)
    open_page(tab, "Train")
    tab.get_by_role("button", name=TRAIN_BUTTON).click()
    tab.get_by_role("button", name=re.compile(r"\bAdopt$")).click()
    tab.get_by_text("trained in").wait_for()
    tab.reload()
    open_page(tab, "Overview")
    open_page(tab, "Train")
    tab.get_by_role("button", name="Find people").click()
    tab.get_by_role("heading", name="Find people").wait_for()
    dataset = read(*city_paths)
    venue = dataset.venues.index[dataset.visitor_counts > 5][7]
    select_option(tab, "Venue", dataset.venues["name"][venue])

    (entry,) = list_stored_models(workspace, dataset.digest)
    assert entry.method.name == "geowalk"
    trained = load_or_fit_model(workspace, dataset, entry.method, Run())
    for model in trained, create_method("nbi").fit(dataset):
        expected = rank_users(model, ["propagators", "new-customers"], [venue])
        actual = pd.read_csv(download_file(tab, "Download (CSV)"))
        pd.testing.assert_frame_equal(actual, expected, check_dtype=False)
        select_option(tab, "Model", "NBI · network formula", exact=True)


def test_map_click_selects_a_venue_on_find_people(server_url, workspace, webgl_tab):
    tab = webgl_tab
    # Everyone has been to "here", so no new customer is listed, and the map centres on it.
    rows = [(user, "here", 52.5, -1.9) for user in "abc"] + [("a", "there", 52.5, -1.89)]
    dataset = read(pd.DataFrame(rows, columns=["user", "venue", "lat", "lon"]))
    workspace.add_dataset(dataset, "Two venues")
    model = ModelEntry(create_method("nbi")).key
    query = f"dataset={dataset.digest}&venue=here&model={model}&invite=New+customers"
    open_url(tab, f"{server_url}/find_people?{query}")
    zoom = fit_view(dataset.venues[:1], pixels=0.56 * 470).zoom
    box = tab.get_by_test_id("stDeckGlJsonChart").bounding_box()
    x = box["x"] + box["width"] / 2 + 0.01 / 360 * 512 * 2**zoom
    y = box["y"] + box["height"] / 2
    tooltip = tab.locator(".deck-tooltip")
    click_canvas(tab, x, y, tooltip.is_visible, lambda: "venue=there" in tab.url)
    assert get_query_parameter(tab, "venue") == "there"


def test_running_job_can_be_cancelled(server_url, workspace, tab):
    open_url(tab, f"{server_url}/train")
    tab.get_by_text("More parameters").click()
    tab.get_by_label("Walks per node", exact=True).fill("100")
    tab.get_by_role("button", name=TRAIN_BUTTON).click()
    main_area = tab.get_by_test_id("stMain")
    expect(main_area.get_by_text(re.compile("about .* left"))).to_be_visible()
    main_area.get_by_role("button", name="Cancel").click()
    expect(main_area.get_by_role("button", name="Cancel")).to_have_count(0)
    statuses = WorkspaceJobs(workspace).list_statuses()
    assert [status.state for status in statuses if "walks per node 100" in status.title] == [
        "cancelled"
    ]


def test_marketer_gets_a_brief_from_a_spreadsheet(server_url, tmp_path, tab):
    tables = CITY.generate_tables()
    log = tables["checkins"].join(tables["venues"], on="venue")
    export = {
        "Date": log["time"].dt.strftime("%d.%m.%Y %H:%M"),
        "Customer": log["user"],
        "Store": log["name"],
    }
    path = tmp_path / "Loyalty export.csv"
    pd.DataFrame(export).to_csv(path, sep=";", index=False, encoding="cp1252")
    upload_files(tab, server_url, [path])
    open_page(tab, "Campaign")
    store = log["name"].value_counts().index[1]
    select_option(tab, "Venue", store)
    tab.get_by_role("tab", name="How far to trust it").click()
    tab.get_by_text("This plan, tried on the past").wait_for()
    first = pd.read_csv(download_file(tab, "Lists"))["user"][0]
    brief = download_file(tab, "Brief").read_text(encoding="utf-8")
    assert store in brief and first in brief and "were expected and" in brief

    tab.get_by_role("combobox", name="Leave out").fill(first)
    tab.keyboard.press("Enter")
    tab.mouse.click(700, 20)  # An open combobox hides the page from queries by role.
    wait_for_script(tab)
    assert first not in set(pd.read_csv(download_file(tab, "Lists"))["user"])


def test_researcher_exports_a_latex_table_that_the_cli_reproduces(server_url, tmp_path, tab):
    tables = City(users=80, venues=24, checkins=1600, seed=4).generate_tables()
    log = tables["checkins"].join(tables["venues"], on="venue")
    log["time"] = log["time"].dt.tz_convert("UTC").dt.strftime("%Y-%m-%dT%H:%M:%SZ")
    checkins, edges = tmp_path / "loc-gowalla_totalCheckins.txt.gz", tmp_path / "edges.txt.gz"
    snap_options = {"sep": "\t", "header": False, "index": False}
    log[["user", "time", "lat", "lon", "venue"]].to_csv(checkins, **snap_options)
    tables["friends"].to_csv(edges, **snap_options)
    upload_files(tab, server_url, [checkins, edges])
    open_page(tab, "Compare rankings")
    tab.get_by_role("button", name="Compare", exact=True).click()
    latex, settings = (download_file(tab, f"Download {name}") for name in ("LaTeX", "settings"))

    cli_latex = tmp_path / "cli.tex"
    command = [
        "evaluate",
        checkins,
        "--friends",
        edges,
        "--settings",
        settings,
        "--latex",
        cli_latex,
    ]
    result = CliRunner().invoke(main, list(map(str, command)), catch_exceptions=False)
    assert result.exit_code == 0, result.stderr

    def read_rows(path):  # Without the last two columns, which are times.
        return {line.rsplit("&", 2)[0] for line in path.read_text().splitlines() if "&" in line}

    assert len(read_rows(latex)) > 8
    assert read_rows(latex) <= read_rows(cli_latex)


def test_cli_and_dashboard_share_a_workspace(server_url, workspace, tab):
    open_url(tab, f"{server_url}/train")
    command = "rank sample --method geowalk --task new-customers --venue v196 --workspace"
    arguments = [*LBSN_COMMAND, *command.split(), workspace.root]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE) as process:
        tab.get_by_role("button", name="Adopt without scores").click()
        cli_list = pd.read_csv(process.stdout)
    tab.get_by_text(re.compile("^Geowalk · trained in.*selected")).wait_for()
    wait_for_script(tab)
    tab.get_by_role("button", name="Find people").first.click()  # The newest model's.
    page_list = pd.read_csv(download_file(tab, "Download (CSV)")).query("task == 'new-customers'")
    # Two fits on several threads would differ, so equal lists imply a single fit.
    pd.testing.assert_frame_equal(page_list.reset_index(drop=True), cli_list, rtol=1e-5)


def test_markup_in_user_data_is_escaped_on_every_page(server_url, workspace, tab):
    tables = CITY.generate_tables()
    venues = tables["venues"].assign(name=MARKUP, category=MARKUP + tables["venues"]["category"])
    users = pd.DataFrame({"user": tables["checkins"]["user"].unique(), "name": MARKUP, MARKUP: 1})
    dataset = read(tables["checkins"], tables["friends"], venues.reset_index(), users)
    workspace.add_dataset(dataset, MARKUP, MARKUP)
    load_or_fit_model(workspace, dataset, create_method("forecast"), Run(threads=1))
    backtest_plans(dataset, None, Run(threads=1), workspace)
    open_url(tab, f"{server_url}/?dataset={dataset.digest}")
    expect(tab.get_by_text("Ranked by Forecast")).to_be_visible()
    expect(tab.get_by_role("combobox", name="Dataset")).to_have_value(MARKUP)
    # The Explore pages are tested in test_explore.py.
    groups = [pages for group, pages in NAVIGATION.items() if group != "Explore"]
    page_names = [name for pages in groups for _, name, _ in pages]
    pages_with_sections = {"Data", "Campaign"}
    assert pages_with_sections < set(page_names)
    markup_elements = tab.locator("[src*='invalid'], [href*='invalid'], .katex")
    for name in page_names:
        open_page(tab, name)
        assert not markup_elements.count(), name
        sections = tab.get_by_role("tab")
        if name in pages_with_sections:
            expect(sections).not_to_have_count(0)
        for section in sections.all():
            section.click()
            wait_for_script(tab)
            assert not markup_elements.count(), name
    assert tab.external_urls == []
