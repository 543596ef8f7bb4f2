"""The uploader, and the buttons that load its files as a dataset or append them to one."""

from dataclasses import replace
from functools import partial
from typing import Any

import streamlit as st

from lbsn_core.data.filters import Filter
from lbsn_core.data.schema import TableKind
from lbsn_core.io.input_table import InputTable
from lbsn_core.io.kinds import infer_kinds
from lbsn_core.io.limits import LIMITS, MAX_PARTS, VISITOR_LIMITS, Limits
from lbsn_core.io.reading import extend_dataset, preview_table, read_inputs
from lbsn_core.io.sources import Part, Upload, unpack_source
from lbsn_core.io.table import EmptyTableError, Table, TableOptions
from lbsn_core.io.validation import is_streamable
from lbsn_core.storage.workspace import MAX_NAME_LENGTH
from lbsn_core.utils.errors import InputError
from lbsn_ui.shell.context import Page
from lbsn_ui.shell.frame import show_errors
from lbsn_ui.shell.text import escape_markdown
from lbsn_ui.views.data.append import (
    append_inputs,
    find_similar_dataset,
    show_append_button,
    show_append_offer,
)
from lbsn_ui.views.data.crop import show_crop_form
from lbsn_ui.views.data.file_form import (
    FileChoice,
    UploadedPart,
    get_session_cached,
    show_file_form,
)
from lbsn_ui.views.data.manage import clear_uploads, store_and_select_dataset


def show_upload_form(page: Page) -> None:
    """Show the uploader, a form for each file, and the button that loads them as a dataset."""
    limits = VISITOR_LIMITS if page.is_visitor else LIMITS
    batch = st.session_state.setdefault("data-batch", 0)
    uploads = st.file_uploader(
        "Check-ins (a user and a venue on each row) and, if you have them, friendships, venues and "
        "users",
        accept_multiple_files=True,
        key=f"data-files-{batch}",
        max_upload_size=limits.max_bytes // 1_000_000,
        help="CSV, TSV, Excel, Parquet or JSON Lines, also gzipped or zipped; each file up to "
        f"{limits}. Gowalla, Brightkite, Foursquare, Weeplaces, Yelp and RecBole files are "
        "recognised, as is any table with plain column names.",
    )
    crop = show_crop_form(batch) if uploads else None
    files = _unpack_uploads(uploads, limits, is_streamable(crop) and not page.is_visitor)
    if not files:
        return
    heads = {file.key: (file.head, file.part) for file in files if file.head}
    kinds = get_session_cached(("", *heads), lambda: _infer_file_kinds(heads))
    load_container = st.container()
    choices, is_ready = list[FileChoice](), True
    for file in files:
        with st.container(border=True, key=f"data-file-{file.key}"):
            try:
                if choice := show_file_form(file, kinds.get(file.key), limits):
                    choices.append(choice)
            except InputError as error:
                is_ready = False
                st.error(escape_markdown(error.message), icon=":material/error:")
    with load_container:
        _show_load_form(page, choices, is_ready, crop, limits)


def _infer_file_kinds(heads: dict[str, tuple[Table, Part]]) -> dict[str, TableKind | None]:
    kinds = infer_kinds([(head, part.name) for head, part in heads.values()])
    pairs = zip(heads.items(), kinds, strict=True)
    return {key: part.declared_kind or kind for (key, (_, part)), kind in pairs}


def _unpack_uploads(uploads: list[Any], limits: Limits, is_streamed: bool) -> list[UploadedPart]:
    ids = {"", *(upload.file_id for upload in uploads)} if uploads else set()
    cached = st.session_state.get("data-kept", {})
    st.session_state["data-kept"] = {key: value for key, value in cached.items() if key[0] in ids}
    if len(uploads) > MAX_PARTS:
        raise InputError(f"Add at most {MAX_PARTS} files at once.")

    def unpack_upload(upload: Any) -> list[UploadedPart]:
        files = []
        parts = unpack_source(Upload(upload.name, upload.getvalue()), limits, is_streamed)
        for index, part in enumerate(parts):
            head = None
            try:
                head = preview_table(part, TableOptions(limits=limits))
            except InputError as error:
                if isinstance(error, EmptyTableError) and len(parts) > 1:
                    continue
            files.append(UploadedPart(upload.file_id, f"{upload.file_id}_{index}", part, head))
        if not files:
            raise InputError(f"{upload.name} is empty.")
        return files

    files: list[UploadedPart] = []
    for upload in uploads:
        with show_errors():
            files += get_session_cached(
                (upload.file_id, is_streamed), partial(unpack_upload, upload)
            )
    return files


def _show_load_form(
    page: Page, choices: list[FileChoice], is_ready: bool, crop: Filter | None, limits: Limits
) -> None:
    """Show the buttons that append the files or load them. A similar dataset is offered first."""
    inputs = [choice.table for choice in choices]
    checkins = next((table.part for table in inputs if table.kind == "checkins"), None)
    if is_ready and not inputs:
        return
    ids = next((choice.ids for choice in choices if choice.table.kind == "checkins"), None)
    similar = find_similar_dataset(page, ids) if ids else None
    is_stated_directed = any(choice.is_directed for choice in choices)
    target = similar or page.entry
    is_offered = is_ready and bool(similar or not checkins)
    with st.container():
        is_appending = is_offered and show_append_offer(target, bool(checkins))
    default_name = checkins.name.split(".")[0] if checkins else f"{page.entry.name}, extended"
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.text_input(
            "Or make a separate dataset, named" if is_offered else "Name",
            default_name[:MAX_NAME_LENGTH],
            max_chars=MAX_NAME_LENGTH,
            width=360,
        )
        is_loading = st.button(
            "Load" if checkins or not is_ready else "Add to a copy",
            type="secondary" if is_offered else "primary",
            disabled=not is_ready,
            icon=":material/check:",
        )
        if is_ready and not is_offered and not page.is_sample:
            is_appending = show_append_button(target, "secondary")
        directed = any(table.kind == "friends" for table in inputs) and st.toggle(
            "Ties are one-way: the user follows the friend", is_stated_directed
        )
    if not is_ready:
        st.caption("Put right, or leave out, each file that is marked below.")
    if is_stated_directed and not directed:
        inputs = [
            replace(table, corrections=table.corrections.model_copy(update={"mutual": True}))
            for table in inputs
        ]
    if is_appending:
        append_inputs(page, target, inputs, directed, crop, limits)
    elif is_loading:
        _load_inputs(page, inputs, name, directed, crop, limits)
    else:
        return
    clear_uploads()
    st.rerun()


def _load_inputs(
    page: Page,
    inputs: list[InputTable],
    name: str,
    directed: bool,
    crop: Filter | None,
    limits: Limits,
) -> None:
    """Store `inputs` as a new dataset. Without check-ins, they extend the selected one."""
    names = ", ".join(table.part.name for table in inputs)
    with st.spinner("Reading"):
        if any(table.kind == "checkins" for table in inputs):
            dataset, report = read_inputs(inputs, directed=directed, crop=crop, limits=limits)
            source = f"Read from {names}" + (f". Filtered: {crop}" if crop else "")
        else:
            dataset, report = extend_dataset(page.dataset, inputs, directed=directed, limits=limits)
            source = f"{page.entry.source}. With {names}"
    store_and_select_dataset(page, dataset, name, source, report)
