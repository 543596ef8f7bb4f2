"""Previews of the default embedding and of the latest comparison."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go
import streamlit as st

from lbsn_core.evaluation.backtest import DEFAULT_DEPTH
from lbsn_core.evaluation.comparison import ComparisonSettings
from lbsn_core.evaluation.comparison_result import ComparisonResult
from lbsn_core.explore.projection import EmbeddingSpace, Projection
from lbsn_core.methods.embedding_model import EmbeddingModel
from lbsn_core.methods.labels import format_label_title
from lbsn_core.methods.registry import DEFAULT_EMBEDDING, create_method
from lbsn_core.methods.styles import assign_method_styles
from lbsn_core.services.models import ModelEntry
from lbsn_core.services.starter import COMPARED_METHODS
from lbsn_ui.components import experiments
from lbsn_ui.components.charts import VENUE, build_ranked_bars, show_chart
from lbsn_ui.components.node_scatter import build_node_scatter, list_schemes
from lbsn_ui.components.pickers import get_model_cache_key, get_trained_model
from lbsn_ui.shell.context import Page

_MAX_NODES = 1500
_MAX_BARS = 5
_STATIC = {"staticPlot": True}


def show_embedding(page: Page, venue: int) -> None:
    """Show the PCA of the default embedding, with the index `venue` marked, or its progress."""
    entry = ModelEntry(create_method(DEFAULT_EMBEDDING))
    model = get_trained_model(page, entry)
    if not isinstance(model, EmbeddingModel):
        return
    scheme = next(iter(list_schemes(page.dataset)), None)

    def build_figure() -> tuple[Projection, go.Figure]:
        projection = EmbeddingSpace(model, _MAX_NODES).project_pca(2)
        nodes, positions = projection.space.nodes, projection.positions.round(3)
        figure = build_node_scatter(page, nodes, positions, scheme)[0]
        return projection, figure.update_traces(hovertext=None)

    projection, background = page.get_cached(
        ("home embedding", get_model_cache_key(page, entry)), build_figure, large=True
    )
    x, y = projection.get_positions(np.array([page.dataset.n_users + venue])).T
    marker = {"color": VENUE, "size": 14, "line": {"color": "white", "width": 2}}
    figure = go.Figure(background).add_scatter(x=x, y=y, marker=marker, showlegend=False)
    show_chart(figure, 170, top_margin=0, config=_STATIC)
    colours = f", coloured by {scheme.lower()}" if scheme else ""
    st.caption(f"Similar people and venues lie together{colours}. The large dot is this venue.")


def show_comparison(page: Page) -> None:
    """Show the best methods of the latest comparison, its progress, or a button to start one."""
    if "times" not in page.dataset.features:
        st.caption("A comparison needs the times of check-ins, and this dataset has none.")
        return
    runs = experiments.list_runs(page, ComparisonSettings)
    if not runs:
        st.caption("Hide the latest visits, and see which method's lists predict them best.")
        if st.button("Compare methods", icon=":material/play_arrow:"):
            names = [name for name in COMPARED_METHODS if name in page.methods]
            methods = tuple(map(create_method, names))
            experiments.start_run(page, ComparisonSettings(methods=methods))
        return
    run = next((run for run in runs if run.ended), runs[0])
    if (result := experiments.get_run_result(page, run, ComparisonResult)) is None:
        return
    task = "new-customers" if "new-customers" in result.tasks else result.tasks[0]

    def compute_scores() -> pd.Series:
        means = result.values(task, "ndcg", DEFAULT_DEPTH).mean(axis=(1, 2))
        return pd.Series(means, result.methods).nlargest(_MAX_BARS)

    scores = page.get_cached(("home scores", run.key, run.ended), compute_scores)
    styles = assign_method_styles(result.methods)
    colours = [styles[label]["color"] for label in scores.index]
    bars = build_ranked_bars(scores.rename(format_label_title), colours, ".3f")
    show_chart(bars, 160, top_margin=0, config=_STATIC)
    st.caption(
        f"{experiments.TASK_TITLES[task]}: how well each method's top {DEFAULT_DEPTH} matched "
        "what happened later (NDCG)."
    )
