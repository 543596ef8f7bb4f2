"""Isolated dates and shared ids on the Overview, Map and Data pages."""

from lbsn_core.data.dataset import Dataset
from lbsn_core.storage.workspace import Workspace
from tests.dirty import build_dataset, get_dirty_tables
from tests.storage.test_upgrade import store_unscreened
from tests.ui.support import get_text

DIRTY = build_dataset(*get_dirty_tables())


def test_overview_counts_anonymous_trade_and_no_isolated_date(open_page):
    metrics = {metric.label: metric.value for metric in open_page("overview", DIRTY).metric}
    assert (metrics["Users"], metrics["Check-ins"]) == ("120", "5,000")
    assert int(metrics["Days"]) <= 366


def test_map_counts_anonymous_trade_but_not_as_a_person(open_page):
    text = get_text(open_page("map", DIRTY))
    assert "**5,000 check-ins** by 120 people" in text
    assert "Including 2,000 anonymous check-ins" in text


def test_a_link_to_an_unscreened_dataset_opens_its_successor(open_page, tmp_path):
    unscreened = Dataset.encode_tables(get_dirty_tables()[0])
    store_unscreened(Workspace(tmp_path), unscreened, "Old shop")
    app = open_page("data", DIRTY)
    app.query_params["dataset"] = unscreened.digest
    app.run()
    assert [heading.value for heading in app.subheader] == ["Old shop"]
    assert "GUEST" in app.warning[0].value
