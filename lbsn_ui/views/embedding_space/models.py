"""Select an embedding, and get its space and projection."""

from typing import Literal

import streamlit as st

from lbsn_core.explore.projection import MIN_UMAP_NODES, EmbeddingSpace, Projection, UmapSettings
from lbsn_core.methods.embedding_model import EmbeddingModel
from lbsn_core.methods.registry import DEFAULT_EMBEDDING, create_method
from lbsn_core.services.import_store import ImportRepository
from lbsn_core.services.models import ModelEntry
from lbsn_core.services.projections import UmapJob
from lbsn_ui.components.own_model import reset_import_form, show_import_form
from lbsn_ui.components.pickers import (
    format_model_label,
    get_model_cache_key,
    get_trained_model,
    list_model_choices,
)
from lbsn_ui.shell import selection
from lbsn_ui.shell.context import Page
from lbsn_ui.shell.frame import show_errors
from lbsn_ui.shell.progress import ensure_job_result


def pick_embedding(page: Page) -> ModelEntry:
    """Return the selected embedding, and keep it in the URL.

    The shared `model` selection changes only on user input. While it names no embedding, the URL
    parameter `embedding` names the one on this page.
    """
    entries = list_model_choices(page, "embedding")
    trained = [key for key, entry in entries.items() if entry.seconds is not None]
    default = ModelEntry(create_method(DEFAULT_EMBEDDING)).key
    shared = selection.get_value("model")
    preferred = shared, _get_model_key("embedding", entries), *trained, default
    # An upload makes a new widget, so that a poll that carries the old value cannot restore it.
    widget_key = f"embedding-{len(entries)}"
    st.session_state[widget_key] = next(key for key in preferred if key in entries)
    key = st.selectbox(
        "Model",
        entries,
        format_func=lambda key: format_model_label(entries[key]),
        key=widget_key,
        on_change=lambda: selection.set_value("model", st.session_state[widget_key]),
        help="Only embeddings have a space. Train others on the Train page.",
    )
    selection.set_value("embedding", None if key == shared else key)
    return entries[key]


def pick_second_embedding(page: Page, first: ModelEntry) -> ModelEntry | None:
    """Return the embedding to compare with `first`, or None. The URL has it as `versus`."""
    entries = list_model_choices(page, "embedding")
    linked = _get_model_key("versus", entries)
    entries.pop(first.key, None)
    st.session_state["versus"] = linked if linked in entries else None
    # Not `format_model_label`: a label that changes after training would reset the widget.
    key = st.selectbox(
        "Side by side with",
        entries,
        index=None,
        format_func=lambda key: entries[key].label,
        placeholder="Nothing",
        key="versus",
        on_change=lambda: selection.set_value("versus", st.session_state["versus"]),
    )
    selection.set_value("versus", key)
    return entries[key] if key else None


def show_vector_import(page: Page) -> None:
    """Show an uploader of external vectors, which become the selected model."""
    st.markdown("**Add vectors of your own**")
    with show_errors():
        if method := show_import_form(page):
            entry = ImportRepository(page.workspace, page.dataset).save_vectors_model(method)
            selection.set_value("model", entry.key)
            reset_import_form()


def _get_model_key(name: selection.Name, entries: dict[str, ModelEntry]) -> str | None:
    notice = "One of the link's models is not in this workspace."
    entry = selection.resolve_value(name, entries.get, notice)
    return entry.key if entry else None


def get_trained_space(page: Page, entry: ModelEntry) -> EmbeddingSpace | None:
    """Return the space of `entry`, or show its progress or Train button and return None."""
    model = get_trained_model(page, entry)
    if not isinstance(model, EmbeddingModel):
        return None
    return page.get_cached(
        ("space", get_model_cache_key(page, entry)), lambda: EmbeddingSpace(model), large=True
    )


def get_projection(
    page: Page,
    entry: ModelEntry,
    space: EmbeddingSpace,
    dimensions: Literal[2, 3],
    umap: UmapSettings | None,
) -> Projection:
    """Return the UMAP projection if `umap` is set and its job is done, and otherwise the PCA."""
    if umap and len(space.nodes) < MIN_UMAP_NODES:
        st.caption(f"UMAP needs at least {MIN_UMAP_NODES} points, so this is PCA.")
    elif umap:
        job = UmapJob(
            dataset=page.entry.digest,
            model=entry.key,
            vectors=space.fingerprint,
            dimensions=dimensions,
            settings=umap,
        )
        if ensure_job_result(page, job, "Run UMAP", autostart=True):
            return page.get_cached(
                ("umap", job.key, space.fingerprint), lambda: job.load(page.workspace, space)
            )
    return page.get_cached(
        ("pca", dimensions, space.fingerprint), lambda: space.project_pca(dimensions)
    )
