"""The Data page's form for downloading a public dataset."""

from urllib.parse import urlsplit

import streamlit as st

from lbsn_core.io.downloads import CITIES, PUBLIC_DATASETS
from lbsn_core.services.downloads import DownloadJob
from lbsn_ui.shell import selection
from lbsn_ui.shell.context import Page
from lbsn_ui.shell.progress import ensure_job_result
from lbsn_ui.shell.text import escape_markdown


def show_public_datasets(page: Page) -> None:
    """Show the download form in an expander. Visitors cannot download."""
    expander = st.expander(
        "Or download a public dataset",
        key="data-downloads",
        icon=":material/public:",
        bind="query-params",
    )
    if not expander.open:
        return
    with expander:
        if page.is_visitor:
            st.caption("Downloads are off in a temporary workspace. Run the dashboard yourself.")
            return
        name_column, city_column = st.columns(2)
        name = name_column.selectbox(
            "Public dataset",
            PUBLIC_DATASETS,
            format_func=lambda name: PUBLIC_DATASETS[name].title,
            key="download-name",
            bind="query-params",
        )
        source, city = PUBLIC_DATASETS[name], None
        if source.worldwide:
            regions = [*CITIES, "The whole world"]
            city = city_column.selectbox(
                "Crop to",
                regions,
                regions.index("New York"),
                key="download-city",
                bind="query-params",
            )
        host = urlsplit(source.urls["checkins"]).hostname
        st.caption(
            escape_markdown(f"{source.description} Fetched once from {host}, whose terms apply.")
        )
        st.caption(escape_markdown(f"Credit: {source.credit}"))
        job = DownloadJob(name=name, city=city if city in CITIES else None)
        if ensure_job_result(page, job, "Download"):
            digest = job.find_stored_digest(page.workspace)
            if digest == page.entry.digest:
                st.caption("This is the dataset shown below.")
            elif st.button(f"Open {job.label}", type="primary"):
                selection.set_value("dataset", digest)
                st.rerun()
