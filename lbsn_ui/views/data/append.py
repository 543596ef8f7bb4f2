"""The offer to add uploaded files to a stored dataset, as its next version."""

from contextlib import suppress
from typing import Literal

import pandas as pd
import streamlit as st

from lbsn_core.data.dataset import Dataset
from lbsn_core.data.filters import Filter
from lbsn_core.data.report import ImportReport
from lbsn_core.io.corrections import Corrections
from lbsn_core.io.input_table import InputTable
from lbsn_core.io.limits import Limits
from lbsn_core.io.reading import read_inputs
from lbsn_core.io.sources import unpack_source
from lbsn_core.services.versions import AppendResult, append_export, compute_similarity
from lbsn_core.storage.workspace import DatasetEntry
from lbsn_core.utils.errors import InputError
from lbsn_ui.shell.context import Page
from lbsn_ui.shell.dataset_picker import select_entry
from lbsn_ui.shell.text import escape_markdown
from lbsn_ui.views.data.manage import set_notice


def find_similar_dataset(page: Page, ids: dict[str, pd.Series]) -> DatasetEntry | None:
    """Return the dataset that has most of an upload's `user` and `venue` ids, if any has enough.

    The selected dataset is preferred to one that has more.
    """
    scores = {}
    for entry in page.workspace.list_datasets():
        with suppress(InputError):
            if score := compute_similarity(page.workspace.load_ids(entry.digest), ids):
                scores[entry] = entry.key == page.entry.key, score
    return max(scores, key=scores.__getitem__, default=None)


def show_append_offer(entry: DatasetEntry, has_checkins: bool) -> bool:
    """Show the offer to append to `entry`, and return whether it was accepted."""
    name = escape_markdown(entry.name)
    reason = (
        f"**This looks like more of {name}**: it has the same people and venues. Rows that are "
        "there already count once. Loaded alone, its regulars would look like new customers."
        if has_checkins
        else f"None of these holds check-ins. Add a file that does, or update **{name}** with them."
    )
    with st.container(border=True):
        st.markdown(f"{reason} Adding makes a new version, which you can roll back.")
        return show_append_button(entry, "primary")


def show_append_button(entry: DatasetEntry, style: Literal["primary", "secondary"]) -> bool:
    label = f"Add to {escape_markdown(entry.name)}"
    return st.button(label, f"append-{entry.key}", type=style, icon=":material/playlist_add:")


def append_inputs(
    page: Page,
    entry: DatasetEntry,
    inputs: list[InputTable],
    directed: bool,
    crop: Filter | None,
    limits: Limits,
) -> None:
    """Append `inputs` to the dataset of `entry`, and select the result. `crop` binds check-ins."""

    def read_export(
        stand_in: pd.DataFrame | None, is_directed: bool
    ) -> tuple[Dataset, ImportReport]:
        parts = [] if stand_in is None else unpack_source(stand_in)
        tables = [*inputs, *(InputTable(part, "checkins", Corrections()) for part in parts)]
        return read_inputs(
            tables, directed=directed or is_directed, crop=None if parts else crop, limits=limits
        )

    has_checkins = any(table.kind == "checkins" for table in inputs)
    with st.spinner("Adding"):
        result = append_export(page.workspace, entry.key, read_export, has_checkins=has_checkins)
    select_append_result(page, result)


def select_append_result(page: Page, result: AppendResult) -> None:
    select_entry(page.workspace, result.entry)
    headline, *lines = result.describe()
    if len(result.report.rejected):
        lines.append(result.report.describe_rejection())
    set_notice(escape_markdown(headline), lines)
