"""Cached statistics of the selected dataset."""

from datetime import date

import pandas as pd
import streamlit as st

from lbsn_core.data.lookup import find_default_venue
from lbsn_core.data.summary import Summary, summarise_dataset
from lbsn_core.explore.activity import count_by_category, get_date_range
from lbsn_core.explore.communities import Communities
from lbsn_core.services.communities import load_or_find_communities
from lbsn_ui.shell.context import Page


def get_summary(page: Page) -> Summary:
    return page.get_cached("summary", lambda: summarise_dataset(page.dataset))


def get_category_totals(page: Page) -> pd.Series:
    return page.get_cached("categories", lambda: count_by_category(page.dataset))


def get_cached_date_range(page: Page) -> tuple[date, date]:
    return page.get_cached("date range", lambda: get_date_range(page.dataset))


def get_default_venue(page: Page) -> int:
    return page.get_cached("default venue", lambda: find_default_venue(page.dataset))


def get_communities(page: Page) -> Communities:
    with st.spinner("Finding communities"):
        return page.get_cached(
            "communities", lambda: load_or_find_communities(page.workspace, page.dataset)
        )
