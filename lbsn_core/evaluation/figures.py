"""Figures of finished experiments, for notebooks and papers. Import it lazily: it is slow."""

import io
import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from lbsn_core.evaluation.comparison_result import ComparisonResult
from lbsn_core.evaluation.holdout import Sampling
from lbsn_core.evaluation.links_result import LinksResult
from lbsn_core.evaluation.metrics import METRIC_SETS, METRIC_TITLES, Definitions
from lbsn_core.evaluation.sweep_result import SweepResult
from lbsn_core.evaluation.truth import EvaluationTask
from lbsn_core.methods.labels import format_label_title, format_method_label
from lbsn_core.methods.registry import create_method
from lbsn_core.methods.styles import assign_method_styles, get_method_colour
from lbsn_core.utils.errors import check_choice
from lbsn_core.utils.files import open_atomic
from lbsn_core.utils.palette import GREY

_WIDTH_INCHES = 7  # The text width of a two-column paper.
_PANEL_INCHES, _LEGEND_ROW_INCHES, _LEGEND_CHARACTERS = 2.5, 0.17, 115
_MAX_PANEL_COLUMNS = 3
_DASHES: dict[str, Any] = {
    "solid": "-",
    "dash": (0, (4, 2)),
    "dot": (0, (1, 1.5)),
    "longdash": (0, (8, 2)),
    "dashdot": (0, (4, 1.5, 1, 1.5)),
    "longdashdot": (0, (8, 1.5, 1, 1.5)),
}
_STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # Labels are users' text, in which $ is a dollar sign.
    "text.usetex": False,
    "axes.formatter.use_mathtext": False,
    "font.size": 8,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#E6E6E6",
    "legend.frameon": False,
    "legend.handlelength": 3,
    "lines.linewidth": 1.3,
    "lines.markersize": 3.5,
}
# Text stays selectable, publishers reject Type 3 fonts, and equal figures give equal files.
_FILE_STYLE: dict[Any, Any] = {"svg.fonttype": "none", "pdf.fonttype": 42, "svg.hashsalt": "lbsn"}
_FILE_METADATA = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}


class ResultFigure(Figure):
    """A Matplotlib figure that a notebook displays without pyplot."""

    def _repr_png_(self) -> bytes:
        self.savefig(buffer := io.BytesIO(), format="png", dpi=130)
        return buffer.getvalue()


@mpl.rc_context(_STYLE)
def plot_comparison(
    result: ComparisonResult,
    task: EvaluationTask | None = None,
    definitions: Definitions | None = None,
) -> Figure:
    """Return each metric against the list length, with 95% bands for all but the floors."""
    task = task or result.tasks[0]
    check_choice("definitions", definitions := definitions or result.definitions, METRIC_SETS)
    metrics = METRIC_SETS[definitions]
    curves = result.curves(task, metrics)
    order = list(dict.fromkeys(result.table(task, definitions=definitions)["method"]))
    figure, panels, styles = _create_figure(len(metrics), order)
    for axes, metric in zip(panels, metrics, strict=True):
        for label in reversed(order):  # The best is drawn last, on top.
            curve = curves[(curves["metric"] == metric) & (curves["method"] == label)]
            axes.plot(curve["depth"], curve["mean"], **styles[label])
            if label not in result.floors:
                band = curve["depth"], curve["low"], curve["high"]
                axes.fill_between(*band, color=styles[label]["color"], alpha=0.13, linewidth=0)
        axes.set(xlabel="List length N", ylabel=f"{METRIC_TITLES[metric]}@N", ylim=(0, None))
    figure.suptitle(task.replace("-", " ").capitalize())
    return figure


@mpl.rc_context(_STYLE)
def plot_links(
    result: LinksResult, sampling: Sampling | None = None, sample: float | None = None
) -> Figure:
    """Return the AUC ± its deviation over seeds, and the ROC curves at the size `sample`."""
    sampling = sampling or result.samplings[0]
    sample = sample or result.samples(sampling)[0]
    summary, roc = result.summary(sampling), result.roc(sampling, sample)
    ranked = summary[summary["sample"] == sample].sort_values("auc", ascending=False)
    order = list(dict.fromkeys([*ranked["method"], *summary["method"]]))
    figure, (auc_axes, roc_axes), styles = _create_figure(2, order)
    has_one_size = summary["sample"].nunique() == 1
    for index, label in enumerate(order):
        rows = summary[summary["method"] == label].sort_values("sample")
        style: dict[str, Any] = styles[label] | {"marker": "o", "elinewidth": 0.8}
        if has_one_size:
            auc_axes.errorbar(rows["auc"], [index], xerr=rows["sd"].fillna(0), **style)
        else:
            auc_axes.errorbar(rows["sample"], rows["auc"], rows["sd"].fillna(0), **style)
        if label in roc:
            roc_axes.plot(roc.index, roc[label], **styles[label])
    size = f"{sample * 100:g}%"
    if has_one_size:
        auc_axes.set_yticks(range(len(order)), map(format_label_title, order))
        auc_axes.set(xlabel=f"AUC at {size}", ylim=(len(order) - 0.5, -0.5))
    else:
        auc_axes.xaxis.set_major_formatter(lambda share, _: f"{share * 100:g}%")
        auc_axes.set(xlabel="Sample size", ylabel="AUC")
    roc_axes.plot([0, 1], [0, 1], color=GREY, linewidth=0.5, zorder=1)
    roc_axes.set(xlabel=f"False positive rate at {size}", ylabel="True positive rate")
    hiding = "at random" if sampling == "random" else "from a time window"
    figure.suptitle(f"Link prediction, with pairs hidden {hiding}")
    return figure


@mpl.rc_context(_STYLE)
def plot_sweep(result: SweepResult) -> Figure:
    """Return the validation score and its 95% interval against each swept parameter."""
    names, method = list(result.settings["vary"]), result.settings["method"]["method"]
    figure, panels, _ = _create_figure(len(names), [])
    trials, colour = result.trials, get_method_colour(method)
    for axes, name in zip(panels, names, strict=True):
        positions = _position_values(axes, trials[name])
        errors = trials["margin"].fillna(0)
        axes.errorbar(positions, trials["score"], errors, fmt="o", color=colour, elinewidth=0.6)
        top_scores = trials["score"].groupby(positions).max()
        axes.plot(top_scores.index, top_scores, color=colour)
        if result.best:
            best = trials["score"].argmax()
            point = positions[best], trials["score"].iloc[best]
            axes.plot(*point, "*", color="black", markersize=9, zorder=3)
        axes.set(xlabel=name, ylabel=f"Validation {result.objective}")
    task = result.settings["task"].replace("-", " ")
    start = format_label_title(format_method_label(create_method(result.settings["method"])))
    figure.suptitle(f"{start} for {task}" + " (★ best)" * bool(result.best), wrap=True)
    return figure


def _position_values(axes: Axes, values: pd.Series) -> np.ndarray:
    """Return the x coordinate of each value, after giving `axes` a scale that suits them."""
    if values.dtype.kind not in "iuf" or values.isna().any():
        positions, categories = pd.factorize(values.map(str))
        axes.set_xticks(range(len(categories)), categories)
        return positions
    if values.min() > 0 and values.max() >= 30 * values.min():
        axes.set_xscale("log")
        axes.minorticks_off()
        axes.xaxis.set_major_formatter("{x:g}")
    if values.nunique() <= 6:
        axes.set_xticks(values.unique())
    return values.to_numpy()


def _create_figure(
    panel_count: int, labels: Sequence[str]
) -> tuple[Figure, list[Axes], dict[str, dict[str, Any]]]:
    """Return a figure with a legend of the methods `labels`, its panels, and their line styles."""
    assigned = assign_method_styles(labels)
    styles = {
        label: {"color": assigned[label]["color"], "linestyle": _DASHES[assigned[label]["dash"]]}
        for label in labels
    }
    titles = list(map(format_label_title, styles))
    legend_columns = max(1, _LEGEND_CHARACTERS // (max(map(len, titles), default=0) + 9))
    column_count = min(panel_count, _MAX_PANEL_COLUMNS)
    row_count = math.ceil(panel_count / column_count)
    height = max(row_count * _PANEL_INCHES, len(titles) * _LEGEND_ROW_INCHES)
    height += math.ceil(len(titles) / legend_columns) * _LEGEND_ROW_INCHES
    width = _WIDTH_INCHES if column_count > 1 else _WIDTH_INCHES / 2
    figure = ResultFigure((width, height), layout="constrained")
    panels = [figure.add_subplot(row_count, column_count, n + 1) for n in range(panel_count)]
    if titles:
        handles = [Line2D([], [], **style) for style in styles.values()]
        figure.legend(handles, titles, loc="outside lower center", ncols=legend_columns)
    return figure, panels, styles


def write_figures(result: ComparisonResult | LinksResult | SweepResult, directory: Path) -> None:
    """Write each figure of `result` as SVG and PDF, creating `directory` if necessary."""
    directory.mkdir(parents=True, exist_ok=True)
    for name, figure in _generate_figures(result):
        for suffix, metadata in _FILE_METADATA.items():
            with mpl.rc_context(_FILE_STYLE), open_atomic(directory / f"{name}.{suffix}") as file:
                figure.savefig(file, format=suffix, metadata=metadata)


def _generate_figures(
    result: ComparisonResult | LinksResult | SweepResult,
) -> Iterator[tuple[str, Figure]]:
    if isinstance(result, ComparisonResult):
        yield from ((f"evaluate-{task}", plot_comparison(result, task)) for task in result.tasks)
    elif isinstance(result, LinksResult):
        yield from ((f"links-{name}", plot_links(result, name)) for name in result.samplings)
    else:
        yield "sweep", plot_sweep(result)
