"""The best parameters and the summary of a finished sweep."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from lbsn_core.evaluation.metrics import METRIC_TITLES
from lbsn_core.evaluation.reports import (
    BEST_MARK,
    Report,
    ReportedResult,
    format_decimals,
    format_with_error,
)
from lbsn_core.evaluation.statistics import MIN_FITS_TO_TEST
from lbsn_core.evaluation.trials import count_default_fits
from lbsn_core.methods.base import Method
from lbsn_core.methods.labels import LabelFormatter, format_method_label
from lbsn_core.methods.registry import create_method
from lbsn_core.utils.record import Record

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Scores that differ by less than this differ only by the order of summation.
_SCORE_TOLERANCE = 1e-12


def find_top_trials(trials: pd.DataFrame) -> pd.DataFrame:
    """Return the rows of `trials` that share the highest `score`."""
    return trials[trials["score"] >= trials["score"].max() - _SCORE_TOLERANCE]


class SweepResult(ReportedResult):
    """`trials` has the swept parameters, the validation `score` and its 95% `margin`."""

    def __init__(self, record: Record) -> None:
        self.record = record
        self.trials = record.tables["trials"]
        self.settings: dict[str, Any] = record.about["settings"]
        self.skipped: list[str] = record.about["skipped"]

    @property
    def best(self) -> Method | None:
        """The method with the highest validation score, or None if several share that score."""
        is_tied = len(find_top_trials(self.trials)) > 1
        return None if is_tied else create_method(self.record.about["best"])

    @property
    def best_values(self) -> dict[str, Any]:
        """The swept parameters of `best`. It is empty if there is no best."""
        best = self.best
        return {name: getattr(best, name) for name in self.settings["vary"]} if best else {}

    @property
    def objective(self) -> str:
        return f"{METRIC_TITLES[self.settings['metric']]}@{self.settings['depth']}"

    @property
    def protocol(self) -> str:
        split, task = self.record.about["validation"], self.settings["task"]
        period = (
            f"a validation period of {split['days']:,} days from "
            f"{pd.Timestamp(split['cutoff'], unit='s'):%Y-%m-%d}, which ends before the test period"
        )
        drawn = "" if task == "venues" else f"; {split['venues']:,} venues drawn"
        scope = f"{self.objective} for {task} on {period}{drawn}."
        return " ".join([scope, *split.get("notes", []), f"Seed {self.settings['seed']}."])

    @property
    def verdict(self) -> str:
        return self.format_verdict({})

    def format_verdict(self, titles: Mapping[str, str]) -> str:
        """Return sentences on the best values, with `titles` in place of parameters' names."""
        top_score = f"{self.objective} {self.trials['score'].max():.3f}"
        if (best := self.best) is None:
            return (
                f"No setting is best: {len(find_top_trials(self.trials))} of {len(self.trials)} "
                f"share the highest validation score ({top_score})."
            )
        values = ", ".join(
            f"{titles.get(name, name)} = {value}" for name, value in self.best_values.items()
        )
        choice = f"Best in validation: {values} ({top_score})."
        test = self.record.about["test"]
        if test is None:
            return f"{choice} The test period could not be scored."
        scored = f"{choice} In the test period it scores {test['best']:.3f}"
        if self.record.about["best"] == self.settings["method"]:
            return f"{scored}. These are the starting values."
        direction = "better" if test["best"] > test["start"] else "worse"
        finding = f"significantly {direction}" if test["significant"] else "no clear difference"
        if test.get("fits", 1) < count_default_fits(best):
            finding = f"no difference is claimed from fewer than {MIN_FITS_TO_TEST} fits"
        return f"{scored}, against {test['start']:.3f} for the starting values: {finding}."

    def plot(self) -> Figure:
        """Return a figure of the validation score against each swept parameter."""
        from lbsn_core.evaluation.figures import plot_sweep

        return plot_sweep(self)

    def label_trials(self) -> pd.Series:
        """Return the method label of each of `trials`, which states its fixed parameters too."""
        rows = self.trials[list(self.settings["vary"])].to_dict("records")
        methods = (create_method(self.settings["method"] | values) for values in rows)
        return pd.Series(map(format_method_label, methods), self.trials.index)

    def build_reports(self, format_label: LabelFormatter = str) -> list[Report]:
        """Return one table: the candidates and their validation scores, best first."""
        trials = self.trials.sort_values("score", ascending=False, kind="stable")
        cells = trials[list(self.settings["vary"])].astype("str")
        marks = np.where((np.arange(len(trials)) == 0) & bool(self.best), BEST_MARK, "")
        cells[self.objective] = format_with_error(trials["score"], trials["margin"]) + marks
        cells["Fit (s)"] = format_decimals(trials["fit_seconds"], 2)
        start = format_label(format_method_label(create_method(self.settings["method"])))
        unit = "users" if self.settings["task"] == "venues" else "venues"
        caption = (
            f"Starting from {start}. {self.protocol} Means over {unit} from one fit each, "
            "with 95% intervals."
        )
        return [Report(self.verdict, cells, caption)]
