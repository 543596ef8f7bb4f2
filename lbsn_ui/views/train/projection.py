"""The projection of an attempt's vectors."""

import streamlit as st

from lbsn_core.explore.projection import MIN_UMAP_NODES
from lbsn_core.services.tuning import Attempt, AttemptRepository, AttemptUmapJob
from lbsn_ui.components import maps
from lbsn_ui.components.charts import show_chart
from lbsn_ui.components.node_scatter import build_node_scatter, list_schemes
from lbsn_ui.shell.context import Page
from lbsn_ui.shell.progress import ensure_job_result


def show_projection(page: Page, attempt: Attempt) -> None:
    """Show the PCA of the attempt's vectors or, once requested and computed, their UMAP."""
    dataset, repository = page.dataset, AttemptRepository(page.workspace, page.entry.digest)
    version = attempt.key, attempt.ended
    space = page.get_cached(
        ("attempt space", version), lambda: repository.load_space(dataset, attempt.key), large=True
    )
    if space is None:
        st.caption(f"{attempt.entry.method.title} learns no vectors, so it has no projection.")
        return
    with st.container(horizontal=True):
        techniques = ["PCA", "UMAP"] if len(space.nodes) >= MIN_UMAP_NODES else ["PCA"]
        is_umap = _pick_mode("Projection", techniques) == "UMAP"
        scheme = _pick_mode("Colour by", list_schemes(dataset))
    job = AttemptUmapJob(dataset=page.entry.digest, attempt=attempt.key)
    with st.container():
        is_umap = is_umap and ensure_job_result(page, job, "Run UMAP", autostart=True)
    if is_umap:
        positions = job.load_positions(page.workspace)
    else:
        positions = page.get_cached(
            ("attempt PCA", version), lambda: space.project_pca(2).positions
        )
    figure, colours = build_node_scatter(page, space.nodes, positions, scheme)
    show_chart(figure, 290, top_margin=0, key="attempt-projection")
    maps.show_legend(colours)
    technique = "UMAP" if is_umap else "PCA"
    st.caption(f"{technique} of the {len(space.nodes):,} most active users and venues.")


def _pick_mode(label: str, modes: list[str]) -> str | None:
    """Return the chosen one of `modes`. No widget is shown for fewer than two."""
    if len(modes) < 2:
        return next(iter(modes), None)
    return st.segmented_control(
        label,
        modes,
        default=modes[0],
        required=True,
        key=label.lower().replace(" ", "-"),
        bind="query-params",
        label_visibility="collapsed",
        size="small",
    )
