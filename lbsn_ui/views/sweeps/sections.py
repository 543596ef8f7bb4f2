"""The sections of the Sweeps page."""

from dataclasses import replace
from itertools import cycle

import pandas as pd
import plotly.graph_objects as go
import streamlit as st

from lbsn_core.evaluation.metrics import METRIC_TITLES
from lbsn_core.evaluation.search_space import MIN_LOG_SCALE_RATIO
from lbsn_core.evaluation.sweep import MEASURED_COLUMNS, SweepSettings
from lbsn_core.evaluation.sweep_result import SweepResult, find_top_trials
from lbsn_core.methods.labels import format_label_title
from lbsn_core.services.experiments import tabulate_finished_trials
from lbsn_core.services.models import ModelEntry, adopt_model
from lbsn_ui.components import experiments
from lbsn_ui.components.charts import GROUP_COLOURS, PINK, RAMP, show_chart
from lbsn_ui.components.method_charts import build_interval_band
from lbsn_ui.shell import selection
from lbsn_ui.shell.context import Page
from lbsn_ui.shell.frame import show_errors, show_page_link
from lbsn_ui.shell.progress import ensure_job_result
from lbsn_ui.shell.text import escape_markdown


def show_result(page: Page, result: SweepResult, titles: dict[str, str]) -> None:
    """Show a finished sweep, with `titles` in place of the names of its parameters."""
    (report,) = result.build_reports(format_label_title)
    cells = report.cells.rename(columns=titles)
    report = replace(report, heading=result.format_verdict(titles), cells=cells)
    experiments.show_verdict(report, result.skipped)
    _show_adopt_button(page, result)
    trials = result.trials.rename(columns=titles)
    _show_trial_plot(trials, result.settings["search"], result.objective)
    experiments.show_table(report)
    experiments.show_downloads(result, report)


def show_partial_results(page: Page, sweep: SweepSettings) -> None:
    """Plot the finished trials of `sweep`, and refresh the plot while its job is running."""
    status = page.jobs.get_status(experiments.create_job(page, sweep).key)
    is_running = status is not None and status.state == "running"

    @st.fragment(run_every=1.5 if is_running else None)
    def show_finished_trials() -> None:
        with show_errors():
            trials = tabulate_finished_trials(page.runs, sweep, page.dataset)
            if trials.empty and is_running:
                st.caption("Each result is drawn here as it arrives.")
            elif len(trials):
                objective = f"{METRIC_TITLES[sweep.metric]}@{sweep.depth}"
                _show_trial_plot(
                    trials.rename(columns=sweep.parameter_titles), sweep.search, objective
                )

    show_finished_trials()


def _show_adopt_button(page: Page, result: SweepResult) -> None:
    """Show a button that trains the best settings of `result` and selects that model."""
    if result.best is None:
        return
    job = ModelEntry(result.best, result.settings["seed"]).create_job(page.entry.digest)
    help_text = "Fit these values on all the data, and make that the selected model."
    is_selected = selection.get_value("model") == job.entry.key and job.is_done(page.workspace)
    if not is_selected and st.session_state.get("adopted") != job.key:
        if not st.button("Adopt the best", type="primary", icon=":material/check:", help=help_text):
            return
        page.jobs.check_cost(job.estimate_cost(page.dataset))
        adopt_model(page.jobs, page.entry.digest, job.entry)
        st.session_state["adopted"] = job.key
        selection.set_value("model", job.entry.key)
        st.rerun()
    if not job.entry.method.trains() or ensure_job_result(page, job, "Train the best"):
        st.session_state["adopted"] = None
        selection.set_value("model", job.entry.key)
        st.success(
            f"{escape_markdown(job.entry.label)} is now the model.", icon=":material/check_circle:"
        )
        show_page_link("pages/find_people.py", "Find people with it", "person_search")


def _show_trial_plot(trials: pd.DataFrame, search: str, objective: str) -> None:
    """Plot the score against one or two parameters, maximised over the other parameters."""
    names = [name for name in trials if name not in MEASURED_COLUMNS]
    x_name, y_name, view = names[0], None, "Curves"
    if len(names) > 1:
        with st.container(horizontal=True, vertical_alignment="bottom"):
            views = ["Heatmap", "Curves"]
            view = st.segmented_control(
                "View", views, default=views[0], required=True, key="plot", bind="query-params"
            )
            x_name = st.selectbox("Across", names, width=200, key="across", bind="query-params")
            others = [name for name in names if name != x_name]
            y_name = st.selectbox("Against", others, width=200, key="against", bind="query-params")
    plotted_names = [x_name, *filter(None, [y_name])]
    ranked = trials.sort_values("score", ascending=False, kind="stable")
    best_trials = ranked.drop_duplicates(plotted_names)
    has_best = len(find_top_trials(trials)) == 1
    if y_name and view == "Heatmap":
        figure = (_build_heatmap if search == "grid" else _build_scatter)(
            best_trials, x_name, y_name
        )
    else:
        # A random search seldom repeats a value, so its trials are not grouped.
        figure = _build_curves(best_trials, x_name, y_name if search == "grid" else None)
        figure.update_yaxes(title=f"{objective} in validation")
    if has_best:
        _outline_first_trial(figure, best_trials, x_name, y_name if view == "Heatmap" else None)
    show_chart(figure, 380)
    note = " The best is outlined." if has_best else ""
    note += " Each point is the best over the other parameters." if len(names) > 2 else ""
    st.caption(f"{escape_markdown(objective)} in the validation period.{note}")


def _build_curves(trials: pd.DataFrame, x_name: str, group_name: str | None) -> go.Figure:
    figure = go.Figure()
    sorted_trials = trials.sort_values(x_name)
    groups = sorted_trials.groupby(group_name) if group_name else [("", sorted_trials)]
    for (value, rows), colour in zip(groups, cycle(GROUP_COLOURS)):
        name = f"{group_name} {value}" if group_name else ""
        x = _convert_to_axis_values(rows[x_name])
        score, margin = rows["score"], rows["margin"].fillna(0)
        figure.add_trace(
            build_interval_band(x, (score - margin).clip(0), score + margin, colour, name)
        )
        figure.add_scatter(
            x=x,
            y=score,
            name=name,
            legendgroup=name,
            showlegend=bool(group_name),
            mode="lines+markers",
            line_color=colour,
            yhoverformat=".4f",
        )
    return figure.update_layout(xaxis=_build_axis(trials[x_name]))


def _build_heatmap(trials: pd.DataFrame, x_name: str, y_name: str) -> go.Figure:
    grid = trials.pivot(index=y_name, columns=x_name, values="score")
    heatmap = go.Heatmap(
        z=grid.to_numpy(),
        x=grid.columns.astype("str"),
        y=grid.index.astype("str"),
        text=grid.map(lambda score: "" if pd.isna(score) else f"{score:.4f}"),
        texttemplate="%{text}",
        colorscale=RAMP,
        colorbar={"thickness": 8, "outlinewidth": 0},
        xgap=2,
        ygap=2,
        hoverinfo="skip",
    )
    axis = {"type": "category", "showgrid": False}
    layout = {"xaxis": axis | {"title": x_name}, "yaxis": axis | {"title": y_name}}
    return go.Figure(heatmap, layout)


def _build_scatter(trials: pd.DataFrame, x_name: str, y_name: str) -> go.Figure:
    x, y = _convert_to_axis_values(trials[x_name]), _convert_to_axis_values(trials[y_name])
    colorbar = {"thickness": 8, "outlinewidth": 0}
    scatter = go.Scatter(
        x=x,
        y=y,
        mode="markers",
        marker={"color": trials["score"], "colorscale": RAMP, "colorbar": colorbar, "size": 14},
        hovertemplate="%{x}, %{y}: %{marker.color:.4f}<extra></extra>",
        showlegend=False,
    )
    layout = {"xaxis": _build_axis(trials[x_name]), "yaxis": _build_axis(trials[y_name])}
    return go.Figure(scatter, layout)


def _outline_first_trial(
    figure: go.Figure, trials: pd.DataFrame, x_name: str, y_name: str | None
) -> None:
    """Outline the first of `trials`. Without `y_name`, the vertical axis is the score."""
    columns = trials[x_name], trials[y_name or "score"]
    if isinstance(figure.data[0], go.Heatmap):
        x, y = (sorted(set(values)).index(values.iloc[0]) for values in columns)
        outline = {"color": PINK, "width": 4}
        figure.add_shape(type="rect", x0=x - 0.5, x1=x + 0.5, y0=y - 0.5, y1=y + 0.5, line=outline)
    else:
        points = {
            axis: _convert_to_axis_values(values[:1])
            for axis, values in zip("xy", columns, strict=True)
        }
        marker = {"symbol": "circle-open", "size": 22, "color": PINK, "line_width": 3}
        figure.add_scatter(
            **points, mode="markers", marker=marker, hoverinfo="skip", showlegend=False
        )


def _is_numeric(values: pd.Series) -> bool:
    return values.dtype.kind in "if"


def _convert_to_axis_values(values: pd.Series) -> pd.Series:
    return values if _is_numeric(values) else values.astype("str")


def _build_axis(values: pd.Series) -> dict[str, object]:
    if not _is_numeric(values):
        return {"title": values.name, "type": "category"}
    is_logarithmic = values.min() > 0 and values.max() / values.min() >= MIN_LOG_SCALE_RATIO
    ticks = values.unique() if values.nunique() <= 8 else None
    return {"title": values.name, "type": "log" if is_logarithmic else "linear", "tickvals": ticks}
