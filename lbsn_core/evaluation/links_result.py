"""Tables computed from the record of a link prediction."""

from typing import TYPE_CHECKING, Any, get_args

import numpy as np
import pandas as pd

from lbsn_core.evaluation.experiment import parse_stored_methods
from lbsn_core.evaluation.holdout import Sampling
from lbsn_core.evaluation.reports import Report, ReportedResult, build_links_report
from lbsn_core.evaluation.statistics import MIN_FITS_TO_TEST
from lbsn_core.methods.base import Method
from lbsn_core.methods.imported import ImportedMethod
from lbsn_core.methods.labels import LabelFormatter, format_method_label
from lbsn_core.utils.errors import check_choice
from lbsn_core.utils.formatting import join_names
from lbsn_core.utils.record import Record

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FALSE_POSITIVE_RATES = np.linspace(0, 1, 101)
# The value of a method's `target` parameter in every link trial.
TARGET = "missing"
# The paper's values of `LinkProtocol.keep_from` and `one_user_share`.
PAPER_FILTER = (20, 0.9)
# Mean AUCs that differ by less than this are equal but for rounding.
_TIE_TOLERANCE = 1e-9


def has_target(method: Method) -> bool:
    """Return whether `method` has a `target` parameter, which link prediction sets to `TARGET`."""
    field = type(method).model_fields.get("target")
    return field is not None and TARGET in get_args(field.annotation)


def reset_target(method: Method) -> Method:
    """Return `method` with the default `target`: trials override it, so labels and keys omit it."""
    if not has_target(method):
        return method
    return method.model_copy(update={"target": type(method).model_fields["target"].default})


class LinksResult(ReportedResult):
    """A finished link prediction. Members raise `InputError` for a `sampling` or `sample` not run.

    Attributes:
        trials: A row by `sampling`, `sample`, `method` (its label) and `seed`. `target` is the
            value at which a method with that parameter was fitted, and otherwise empty.
        methods: The methods by label, without any that no longer exists.
        network: The sizes of the network after the filter.
        skipped: The distinct reasons why trials could not run.
        notes: A `note` by `sampling`, `sample`, `method` and `seed`, such as a count of the pairs
            that an imported model lacks.
    """

    def __init__(self, record: Record) -> None:
        self.record = record
        stored = parse_stored_methods(record.about["settings"])
        stored |= {format_method_label(reset_target(each)): each for each in stored.values()}
        labels = {key: format_method_label(reset_target(each)) for key, each in stored.items()}
        self.methods = {labels[key]: method for key, method in stored.items()}
        trials = record.tables["trials"]
        self.trials = trials.assign(method=[labels.get(key, key) for key in trials["method"]])
        targeted = [label for label, method in self.methods.items() if has_target(method)]
        self.trials["target"] = np.where(self.trials["method"].isin(targeted), TARGET, "")
        self.network: dict[str, int] = record.about["network"]
        self.samplings: list[Sampling] = list(self.trials["sampling"].unique())
        self.skipped = list(dict.fromkeys(cell["reason"] for cell in record.about["skipped"]))
        self.notes: list[dict[str, Any]] = record.about.get("notes", [])

    def protocol(self, sampling: Sampling, format_label: LabelFormatter = str) -> str:
        """Return the experimental conditions and the `notes`, as a table caption."""
        settings = self.record.about["settings"]
        unit = "pairs" if settings["protocol"]["sample_of"] == "pairs" else "check-ins"
        sentences = [
            self.describe_filter(),
            f"Pairs are hidden {'at random' if sampling == 'random' else 'from a time window'}, "
            f"their number a share of the {unit}. Mean AUC ± standard deviation over seeds. "
            f"Samples, each with its own fit: {settings['repeats']}, from seed {settings['seed']}.",
        ]
        trials = self._select_trials(sampling)
        if targeted := list(map(format_label, trials["method"][trials["target"] != ""].unique())):
            sentences.append(f"Fitted with target={TARGET}: {', '.join(targeted)}.")
        sentences += [
            f"{format_label(note['method'])}, seed {note['seed']}: {note['note']}"
            for note in self.notes
            if note["sampling"] == sampling
        ]
        return " ".join(sentences)

    def describe_filter(self) -> str:
        """Return sentences on the venue filter, and on what it has seen of the hidden pairs."""
        protocol, network = self.record.about["settings"]["protocol"], self.network
        limits = protocol["keep_from"], protocol["one_user_share"]
        origin = "as published" if limits == PAPER_FILTER else "with other limits"
        text = (
            f"The link paper's filter, {origin}, keeps venues with at least {limits[0]} "
            f"check-ins, at most {limits[1] * 100:g}% of them by one user: {network['users']:,} "
            f"users, {network['venues']:,} venues and {network['checkins']:,} check-ins. As in the "
            "paper, it counts the hidden check-ins too."
        )
        if self.record.about.get("is_prefiltered"):
            text += " So does the activity filter that made this dataset."
        return text

    def build_reports(self, format_label: LabelFormatter = str) -> list[Report]:
        return [build_links_report(self, name, None, format_label) for name in self.samplings]

    def samples(self, sampling: Sampling) -> list[float]:
        """Return the sample sizes that were scored, as shares."""
        return self._select_trials(sampling)["sample"].unique().tolist()

    def summary(self, sampling: Sampling) -> pd.DataFrame:
        """Return the mean `auc` over seeds, and its deviation `sd`, by `sample` and `method`."""
        cells = self._select_trials(sampling).groupby(["sample", "method"], sort=False)
        means = {name: (name, "mean") for name in ("fit_seconds", "hidden_pairs", "checkins_left")}
        return cells.agg(auc=("auc", "mean"), sd=("auc", "std"), **means).reset_index()

    def roc(self, sampling: Sampling, sample: float) -> pd.DataFrame:
        """Return mean true positive rates, as false positive rates × methods."""
        trials = self._select_trials(sampling, sample)
        curves = pd.DataFrame(self.record.arrays["roc"][trials.index], columns=FALSE_POSITIVE_RATES)
        return curves.groupby(trials["method"].to_numpy(), sort=False).mean().T

    def verdict(self, sampling: Sampling, sample: float, format_label: LabelFormatter = str) -> str:
        """Return sentences that compare the two methods with the highest mean AUC.

        No win is claimed among equal means, or from too few fits of a randomly trained method.
        """
        by_seed = self._select_trials(sampling, sample).pivot(
            index="seed", columns="method", values="auc"
        )
        means = by_seed.mean().sort_values(ascending=False)
        titles, top_auc = list(map(format_label, means.index)), f"{means.iloc[0]:.3f}"
        prefix = f"At a {sample * 100:g}% {sampling} sample,"
        if len(means) == 1:
            return f"{prefix} {titles[0]} has an AUC of {top_auc}."
        if (tie_count := (means > means.iloc[0] - _TIE_TOLERANCE).sum()) > 1:
            return f"{prefix} {join_names(titles[:tie_count])} share the highest AUC, {top_auc}."
        # Any randomly trained method could overtake the first with other seeds.
        random_titles = [format_label(each) for each in means.index if self._is_random(each)]
        if random_titles and len(by_seed) < MIN_FITS_TO_TEST:
            return (
                f"{prefix} {titles[0]} has an AUC of {top_auc} and {titles[1]} "
                f"{means.iloc[1]:.3f}. No win is claimed from fewer than {MIN_FITS_TO_TEST} fits "
                f"of {join_names(random_titles)}, whose training can vary."
            )
        win_count = (by_seed[means.index[0]] > by_seed[means.index[1]]).sum()
        return (
            f"{prefix} {titles[0]} has the highest AUC, {top_auc}. Next is {titles[1]} with "
            f"{means.iloc[1]:.3f}, which it beats in {win_count} of {len(by_seed)} samples."
        )

    def plot(self, sampling: Sampling | None = None, sample: float | None = None) -> Figure:
        """Return a Matplotlib figure of the AUC and the ROC curves. The defaults are the first."""
        from lbsn_core.evaluation.figures import plot_links  # Matplotlib is slow to import.

        return plot_links(self, sampling, sample)

    def _is_random(self, label: str) -> bool:
        """Return whether the training of `label` is random, or may be because it is unknown."""
        method = self.methods.get(label)
        return method is None or isinstance(method, ImportedMethod) or method.has_random_training()

    def _select_trials(self, sampling: Sampling, sample: float | None = None) -> pd.DataFrame:
        check_choice("sampling", sampling, self.samplings)
        trials = self.trials[self.trials["sampling"] == sampling]
        if sample is not None:
            check_choice("sample", sample, trials["sample"].unique().tolist())
        return trials if sample is None else trials[trials["sample"] == sample]
