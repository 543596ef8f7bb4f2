"""The sidebar's choice of a dataset and of its version.

The URL holds a digest. Where two versions have the same content, it holds "KEY-VERSION" for those
that the digest does not lead to.
"""

import streamlit as st

from lbsn_core.storage.workspace import DatasetEntry, Workspace
from lbsn_ui.shell import selection
from lbsn_ui.shell.text import disambiguate_labels, escape_markdown


def select_entry(workspace: Workspace, entry: DatasetEntry) -> None:
    """Make `entry` the selected dataset from the next run on."""
    preferred = workspace.find_version(entry.digest) or entry
    is_preferred = (preferred.key, preferred.version) == (entry.key, entry.version)
    selection.set_value("dataset", entry.digest if is_preferred else _format_reference(entry))


def show_dataset_picker(workspace: Workspace, default: DatasetEntry) -> DatasetEntry:
    """Show the sidebar's select boxes, and return the entry that the URL names, or `default`."""
    entries = workspace.list_versions()
    entry = None
    if linked := selection.get_value("dataset"):
        entry = next((item for item in entries if _format_reference(item) == linked), None)
        if not entry:
            entry = workspace.find_version(workspace.resolve_digest(linked))
            if entry and entry.digest != linked:  # An upgrade or an erasure has moved it.
                st.query_params["dataset"] = entry.digest
        if not entry:
            st.toast("The link's dataset is not in this workspace, so this is the sample.")
    if not entry:
        select_entry(workspace, entry := default)

    current = {item.key: item for item in entries if item.is_current}
    names = disambiguate_labels({key: item.name for key, item in current.items()})
    _show_selectbox(
        workspace, "Dataset", {names[key]: current[key] for key in names}, names[entry.key]
    )
    versions = {_label_version(item): item for item in reversed(entries) if item.key == entry.key}
    if len(versions) > 1:
        _show_selectbox(workspace, "Version", versions, _label_version(entry))
    return entry


def show_version_notice(workspace: Workspace, entry: DatasetEntry) -> None:
    """Mark a page that shows a version other than the current one."""
    if entry.is_current:
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        st.warning(
            f"This is **version {entry.version}** of {escape_markdown(entry.name)}, with its own "
            f"results. The current data is in version {entry.current_version}. Anyone who has "
            "withdrawn consent since is left out of these lists too.",
            icon=":material/history:",
        )
        if st.button("Open the current version"):
            select_entry(workspace, workspace.find_dataset(entry.key))
            st.rerun()


def _show_selectbox(
    workspace: Workspace, label: str, entries: dict[str, DatasetEntry], selected: str
) -> None:
    def select_option() -> None:
        if entry := entries.get(st.session_state[key]):
            select_entry(workspace, entry)

    key = f"select-{label.lower()}"
    st.session_state[key] = selected
    st.sidebar.selectbox(label, entries, key=key, on_change=select_option)


def _format_reference(entry: DatasetEntry) -> str:
    return f"{entry.key}-{entry.version}"


def _label_version(entry: DatasetEntry) -> str:
    return f"{entry.version} · {entry.created[:10]}{' (current)' if entry.is_current else ''}"
