"""Results as plain text, HTML and LaTeX tables. Each table covers one protocol."""

import html
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from textwrap import fill
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from tabulate import DataRow, Line, TableFormat, tabulate

from lbsn_core.evaluation.holdout import Sampling
from lbsn_core.methods.base import Method
from lbsn_core.methods.imported import ImportedMethod
from lbsn_core.methods.labels import LabelFormatter, format_label_title

if TYPE_CHECKING:
    from lbsn_core.evaluation.links_result import LinksResult

BEST_MARK, WORSE_MARK = " ★", " †"
_LATEX_ESCAPES = {
    **{character: "\\" + character for character in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "±": r"$\pm$",
    "†": r"$\dagger$",
    "★": r"$\star$",
}
_LATEX_TABLE = r"""\begin{table}
\centering
\caption{%s}
\providecommand{\resizebox}[3]{#3}
\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%%
\begin{tabular}{%s}
%s
\end{tabular}}
\end{table}
"""
# tabulate's "latex_booktabs" would escape the markup in the cells, and indent each row.
_TOP, _MIDDLE, _BOTTOM = (Line(rf"\{name}rule", "", "", "") for name in ("top", "mid", "bottom"))
_ROW = DataRow("", " & ", r" \\")
_BOOKTABS = TableFormat(_TOP, _MIDDLE, None, _BOTTOM, _ROW, _ROW, 0, None)


@dataclass(frozen=True)
class Report:
    """A table with its heading and caption. Every value of `cells` is a formatted string."""

    heading: str
    cells: pd.DataFrame
    caption: str

    def format_text(self) -> str:
        """Return the heading, the aligned table and the caption, wrapped at 100 columns."""
        # The header is passed as a row, since tabulate pads real headers by two more spaces.
        rows = [self.cells.columns, *self.cells.to_numpy()]
        table = tabulate(rows, tablefmt="plain", disable_numparse=True)
        return f"{_wrap_text(self.heading)}\n\n{table}\n\n{_wrap_text(self.caption)}\n"

    def format_latex(self) -> str:
        """Return a booktabs `table` environment. With graphicx, a wide table shrinks to fit."""
        header = list(map(_escape_latex, self.cells.columns))
        rows = self.cells.map(_format_latex_cell).to_numpy()
        body = tabulate(rows, header, _BOOKTABS, stralign=None, disable_numparse=True)
        return _LATEX_TABLE % (_escape_latex(self.caption), "l" * len(header), body)

    def format_html(self) -> str:
        """Return the heading, the table and the caption, with all their text escaped."""
        heading, caption = html.escape(self.heading), html.escape(self.caption)
        table = self.cells.to_html(index=False, border=0)
        # The classes stop a notebook from typesetting text between dollar signs.
        return (
            f'<div class="tex2jax_ignore mathjax_ignore"><p><strong>{heading}</strong></p>'
            f"{table}<p><small>{caption}</small></p></div>"
        )


class ReportedResult(ABC):
    """A result that exports its tables to LaTeX, and displays them in a notebook."""

    @abstractmethod
    def build_reports(self, format_label: LabelFormatter = str) -> list[Report]:
        """Return the result's tables, with each method's label passed through `format_label`."""

    def to_latex(self) -> str:
        """Return a booktabs `table` environment for each table."""
        return "\n".join(report.format_latex() for report in self.build_reports(format_label_title))

    def _repr_html_(self) -> str:
        return "\n".join(report.format_html() for report in self.build_reports(format_label_title))


def build_links_report(
    result: LinksResult,
    sampling: Sampling,
    sample: float | None = None,
    format_label: LabelFormatter = str,
) -> Report:
    """Return the methods × sample sizes table of AUC.

    The row order and the heading refer to `sample`, which defaults to the first size.
    """
    sample = sample or result.samples(sampling)[0]
    summary = result.summary(sampling)
    best = summary["auc"] == summary.groupby("sample")["auc"].transform("max")
    marks = np.where(best, BEST_MARK, "")
    summary["cell"] = format_with_error(summary["auc"], summary["sd"]) + marks
    order = summary[summary["sample"] == sample].sort_values("auc", ascending=False)["method"]
    cells = summary.pivot(index="method", columns="sample", values="cell")
    cells = cells.loc[list(dict.fromkeys([*order, *cells.index]))].fillna("")
    cells.columns = [f"AUC at {size * 100:g}%" for size in cells.columns]
    seconds = summary.groupby("method")["fit_seconds"].mean()
    cells["Fit (s)"] = format_seconds(seconds[cells.index], result.methods)
    caption = f"{result.protocol(sampling, format_label)} ★ the highest mean."
    cells = cells.rename(index=format_label).reset_index(names="Method")
    return Report(result.verdict(sampling, sample, format_label), cells, caption)


def format_with_error(means: pd.Series, errors: pd.Series) -> pd.Series:
    """Return "MEAN ± ERROR" for each of `means`, or "MEAN" where the error is NaN."""
    # Scores below 0.1 need a fourth decimal to show a difference.
    decimals = 3 if means.max() >= 0.1 else 4
    margins = pd.Series([f" ± {text}" for text in format_decimals(errors, decimals)], errors.index)
    return format_decimals(means, decimals) + margins.where(errors.notna(), "")


def format_decimals(values: pd.Series, decimals: int) -> list[str]:
    return [f"{value:.{decimals}f}" for value in values]


def format_seconds(seconds: pd.Series, methods: Mapping[str, Method]) -> list[str]:
    """Format `seconds`, indexed by label. The time of an imported model is unknown: "n/a"."""
    return [
        "n/a" if isinstance(methods.get(label), ImportedMethod) else text
        for label, text in zip(seconds.index, format_decimals(seconds, 2), strict=True)
    ]


def _wrap_text(text: str) -> str:
    return fill(text, 100, break_on_hyphens=False)


def _format_latex_cell(text: str) -> str:
    return rf"\textbf{{{_escape_latex(text)}}}" if text.endswith(BEST_MARK) else _escape_latex(text)


def _escape_latex(text: str) -> str:
    return text.translate(str.maketrans(_LATEX_ESCAPES))
