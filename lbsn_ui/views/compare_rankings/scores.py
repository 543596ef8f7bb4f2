"""The tabs of the Compare rankings page that show scores: overall, in pairs and by group."""

import pandas as pd
import streamlit as st

from lbsn_core.evaluation.comparison import ComparisonSettings
from lbsn_core.evaluation.metrics import METRIC_SETS, METRIC_TITLES
from lbsn_core.evaluation.slices import Grouping
from lbsn_core.evaluation.statistics import MIN_FITS_TO_TEST, SIGNIFICANCE_LEVEL
from lbsn_core.methods.imported import ImportedMethod
from lbsn_core.methods.styles import assign_method_styles
from lbsn_ui.components import experiments
from lbsn_ui.components.charts import show_chart
from lbsn_ui.views.compare_rankings import figures
from lbsn_ui.views.compare_rankings.view import ComparisonView

_DEFAULT_CHARTED_COUNT = 6
_LEGEND_ROW_PIXELS = 20
_TEST_TABLE_PIXELS = 545  # Cuts a row in two, which shows that the table scrolls.
_GROUPING_TITLES: dict[Grouping, str] = {
    "popularity": "Venue's past visitors",
    "activity": "User's past venues",
    "category": "Venue's category",
}


def show_scores(view: ComparisonView) -> None:
    experiments.show_table(view.report)
    experiments.show_downloads(view.result, view.report)
    styles, metrics = _pick_charted_methods(view), METRIC_SETS[view.definitions]
    curves = view.page.get_cached(
        ("comparison curves", view.run.key, view.run.ended, view.task, metrics),
        lambda: view.result.curves(view.task, metrics),
    )
    with st.grid(len(metrics), min_column_width=280):
        for metric in metrics:
            rows = curves[curves["metric"] == metric]
            figure = figures.build_metric_curves(rows, METRIC_TITLES[metric], styles)
            show_chart(figure, 280 + _LEGEND_ROW_PIXELS * len(styles), top_margin=10)
    st.caption(f"With up to {figures.MAX_BAND_COUNT} methods, the bands are 95% intervals.")


def show_significance(view: ComparisonView) -> None:
    tests = view.result.differences(view.task, view.depth, view.definitions)
    tests = tests.iloc[(tests["metric"] != view.metric).argsort(kind="stable")]
    number_column = st.column_config.NumberColumn
    st.dataframe(
        tests.assign(
            metric=tests["metric"].map(METRIC_TITLES),
            method=tests["method"].map(view.titles),
            other=tests["other"].map(view.titles),
            clear=(tests["p"] < SIGNIFICANCE_LEVEL)
            .map({True: "Yes", False: "No"})
            .where(tests["p"].notna(), ""),
            p=tests["p"].map(_format_p_value),
        ),
        hide_index=True,
        height=_TEST_TABLE_PIXELS if len(tests) > 15 else "content",
        column_order=["method", "other", "metric", "clear", "gap", "margin", "p"],
        placeholder="",
        column_config={
            "metric": f"Metric at {view.depth}",
            "method": "Ahead",
            "other": "Behind",
            "gap": number_column("Difference", format="%.4f"),
            "margin": number_column("± 95%, uncorrected", format="%.4f"),
            "p": "Corrected p",
            "clear": "Significant",
        },
    )
    st.caption(
        f"Paired t tests over distinct {view.lists.unit}s, with the variance between fits, "
        f"Holm-corrected for all {tests['p'].count():,} of them. A method with random training "
        f"needs {MIN_FITS_TO_TEST} fits to be tested."
    )


def show_breakdown(view: ComparisonView) -> None:
    lists = view.lists
    grouping = st.segmented_control(
        "Group by",
        [name for name in _GROUPING_TITLES if lists.has_activity or name != "activity"],
        default="popularity",
        required=True,
        format_func=_GROUPING_TITLES.__getitem__,
        key="group",
        bind="query-params",
    )
    table = view.get_cached(
        ("breakdown", grouping),
        lambda: view.result.breakdown(view.task, view.metric, view.depth, grouping),
    )
    if table.empty:
        st.caption("These venues have no categories.")
        return
    if grouping == "popularity" and lists.unit == "venue":
        _show_cold_start_button(view)
    styles = _pick_charted_methods(view)
    figure = figures.build_breakdown_figure(table, f"{lists.unit}s", view.score_title, styles)
    figure.update_yaxes(title=_GROUPING_TITLES[grouping])
    band_pixels = max(40, 10 * len(styles))
    height = 80 + band_pixels * table["group"].nunique() + _LEGEND_ROW_PIXELS * len(styles) // 2
    show_chart(figure, height, top_margin=10)
    note = f" The lists are the same in each group, but only its {lists.item}s count as hits."
    st.caption(
        f"Means over n {lists.unit}s, with 95% intervals."
        + ("" if lists.groups_units(grouping) else note)
    )
    means = table.pivot(index="method", columns="group", values="mean")
    means = means.loc[list(view.titles), table["group"].unique()].rename(index=view.titles)
    st.dataframe(
        means.style.format("{:.3f}"), height="content", column_config={"method": view.method_column}
    )


def _show_cold_start_button(view: ComparisonView) -> None:
    """Offer to repeat the run with `min_visitors` 0, unless it already has that."""
    settings = view.run.settings
    if not isinstance(settings, ComparisonSettings) or settings.protocol.min_visitors == 0:
        return
    # An imported model belongs to its split, which lacks the added venues.
    methods = tuple(each for each in settings.methods if not isinstance(each, ImportedMethod))
    notice = (
        f"This run leaves out venues with under {settings.protocol.min_visitors} past visitors."
    )
    if methods != settings.methods:
        notice += (
            " To score your own model on them, export a split with 0 as the fewest past visitors."
        )
    protocol = settings.protocol.model_copy(update={"min_visitors": 0})
    with st.container(horizontal=True, vertical_alignment="center"):
        help_text = "Fit the methods again, in a new run. This run is kept."
        if methods and st.button("Add venues with little or no history", help=help_text):
            changes = {"methods": methods, "protocol": protocol}
            experiments.start_run(view.page, settings.model_copy(update=changes))
        st.caption(notice)


def _pick_charted_methods(view: ComparisonView) -> figures.Styles:
    """Show a picker, and return the styles of the picked methods.

    The default is the best of the run's own methods, with at least one of the best floors.
    """
    picked = st.multiselect(
        "Methods in the chart",
        view.result.methods,
        format_func=view.titles.__getitem__,
        placeholder="The best methods and floors",
        key="charted",
        bind="query-params",
    )
    styles = assign_method_styles(view.titles)
    floors = [label for label in view.titles if label in view.result.floors]
    others = [label for label in view.titles if label not in floors][: _DEFAULT_CHARTED_COUNT - 1]
    charted = picked or [*others, *floors][:_DEFAULT_CHARTED_COUNT]
    return {label: styles[label] for label in view.titles if label in charted}


def _format_p_value(p: float) -> str:
    if pd.isna(p):
        return "too few fits"
    return f"{p:.4f}" if p >= 1e-4 else "< 0.0001"
