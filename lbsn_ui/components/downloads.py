"""The download buttons of every page."""

import threading
from collections.abc import Callable
from functools import partial
from typing import Any

import pandas as pd
import streamlit as st
from streamlit import runtime
from streamlit.runtime.scriptrunner import add_script_run_ctx, get_script_run_ctx

from lbsn_core.io.csv_export import encode_csv, format_csv, format_xlsx

_XLSX_MIME = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"


def show_download_button(
    label: str,
    data: str | bytes | Callable[[], str | bytes],
    file_name: str,
    mime: str = "application/octet-stream",
    **options: Any,
) -> None:
    """Show a button that downloads `data`, which is called on click if it is callable.

    The text of a .csv file gains a byte-order mark. `options` are passed to `st.download_button`.
    """

    def encode(content: str | bytes) -> bytes:
        if isinstance(content, bytes):
            return content
        return encode_csv(content) if file_name.endswith(".csv") else content.encode()

    context = get_script_run_ctx()

    def make_file(generate: Callable[[], str | bytes]) -> bytes:
        content = encode(generate())
        # Streamlit deletes an unreferenced file after any two runs, such as a progress bar's polls,
        # which can precede the browser's request. The session's reference lasts until its rerun.
        add_reference = runtime.get_instance().media_file_mgr.add
        thread = threading.Thread(
            target=add_reference, args=(content, mime, file_name, file_name, True)
        )
        add_script_run_ctx(thread, context).start()
        thread.join()
        return content

    st.download_button(
        label,
        partial(make_file, data) if callable(data) else encode(data),
        file_name,
        mime,
        # A rerun would replace the callable while the browser asks for it.
        **{"icon": ":material/download:", "on_click": "ignore", **options},
    )


def show_table_downloads(
    label: str, table: pd.DataFrame | Callable[[], pd.DataFrame], file_stem: str, **options: Any
) -> None:
    """Show buttons that download `table` as `file_stem`.csv and `file_stem`.xlsx."""
    get_table = table if callable(table) else lambda: table
    with st.container(horizontal=True, width="content", gap="xsmall"):
        csv_name, xlsx_name = f"{file_stem}.csv", f"{file_stem}.xlsx"
        show_download_button(
            f"{label} (CSV)", lambda: format_csv(get_table()), csv_name, "text/csv", **options
        )
        disabled = options.get("disabled", False)
        show_download_button(
            "Excel", lambda: format_xlsx(get_table()), xlsx_name, _XLSX_MIME, disabled=disabled
        )
