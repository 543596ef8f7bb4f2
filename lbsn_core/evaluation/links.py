"""The experiment of "Link prediction in Foursquare network", for any methods."""

from collections import defaultdict
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Annotated, Any

import numpy as np
import pandas as pd
from pydantic import Field, field_validator

from lbsn_core.data.dataset import Dataset
from lbsn_core.data.filters import apply_paper_filter
from lbsn_core.evaluation.experiment import ExperimentSettings, MethodField, label_methods
from lbsn_core.evaluation.holdout import Holdout, SampleOf, Sampling, sample_holdout
from lbsn_core.evaluation.links_result import (
    FALSE_POSITIVE_RATES,
    PAPER_FILTER,
    TARGET,
    has_target,
    reset_target,
)
from lbsn_core.evaluation.metrics import compute_auc, compute_roc_curve
from lbsn_core.evaluation.runner import TrialRunner
from lbsn_core.evaluation.trials import Trial, find_refusal
from lbsn_core.methods.base import Method, check_finite_scores
from lbsn_core.methods.forecast import Forecast
from lbsn_core.methods.imported import describe_missing_pairs
from lbsn_core.methods.labels import LabelFormatter
from lbsn_core.methods.nbi_2step import NbiTwoStep
from lbsn_core.methods.presets import PRESETS
from lbsn_core.methods.registry import create_methods
from lbsn_core.utils.cost import Cost
from lbsn_core.utils.errors import InputError
from lbsn_core.utils.formatting import join_names
from lbsn_core.utils.record import Record
from lbsn_core.utils.settings import Settings

PAPER_SAMPLES = (0.05, 0.1, 0.15, 0.2, 0.25, 0.3)
_OUTCOME_FIELDS = ("auc", "fit_seconds", "hidden_pairs", "checkins_left")
_SIDES = ("user", "venue")


class LinkProtocol(Settings):
    """The venue filter, and the unit of the sample size."""

    keep_from: int = Field(
        default=PAPER_FILTER[0],
        ge=1,
        le=1_000_000,
        title="Fewest check-ins",
        description="The paper's filter drops venues with fewer check-ins than this.",
    )
    one_user_share: float = Field(
        default=PAPER_FILTER[1],
        ge=0.01,
        le=1,
        title="Largest share of one user",
        description="It also drops venues where one user has more than this share of them.",
    )
    sample_of: SampleOf = Field(
        default="pairs",
        title="Sample size is a share of",
        description="The number of hidden pairs is a share of the distinct pairs or, "
        "as in the paper's figures, of the check-ins.",
    )

    def filter_network(self, dataset: Dataset) -> Dataset:
        return apply_paper_filter(dataset, self.keep_from, self.one_user_share)


@dataclass(frozen=True)
class LinkTrial(Trial):
    """One method on one holdout. The outcome holds `_OUTCOME_FIELDS` and the `roc` array."""

    kind = "LinkTrial"

    protocol: LinkProtocol
    sampling: Sampling
    sample: float

    @property
    def method_revision(self) -> int:
        return self.method.link_revision or self.method.revision

    def describe_conditions(self) -> Any:
        return self.protocol.model_dump(), self.sampling, self.sample

    def estimate_cost(self, dataset: Dataset) -> Cost:
        target = {"target": TARGET} if has_target(self.method) else {}
        trial = replace(self, method=self.method.model_copy(update=target))
        return Trial.estimate_cost(trial, _get_network(self.protocol, dataset))

    def estimate_scoring_seconds(self, dataset: Dataset) -> float:
        # Two-step NBI multiplies four matrices, and the product is dense; two stay sparse.
        dense_seconds = 7e-10 * dataset.n_venues if isinstance(self.method, NbiTwoStep) else 0
        seconds = 0.01 + max(1e-6, dense_seconds) * dataset.visited.nnz
        if isinstance(self.method, Forecast):  # It scores all users at the venue of each pair.
            seconds += self.method.estimate_scoring_seconds(dataset, dataset.n_venues, 0)
        return seconds

    def compute_outcome(self, dataset: Dataset) -> Record:
        holdout = get_holdout(dataset, self.protocol, self.sampling, self.sample, self.seed)
        target = {"target": TARGET} if has_target(self.method) else {}
        model, seconds = self.fit_model(holdout.remaining, period=holdout.period, **target)
        pairs = np.c_[holdout.positives, holdout.negatives]
        scores = check_finite_scores(model.pair_scores(*pairs))
        positives, negatives = np.split(scores, [holdout.positives.shape[1]])
        about = {
            "auc": compute_auc(positives, negatives),
            "fit_seconds": seconds,
            "hidden_pairs": len(positives),
            "checkins_left": len(holdout.remaining.checkins),
            "notes": describe_missing_pairs(model),
        }
        roc = compute_roc_curve(positives, negatives, FALSE_POSITIVE_RATES)
        return Record(about, arrays={"roc": roc})


# A worker's consecutive trials nearly always share one network and one holdout.
_get_network = lru_cache(maxsize=1)(LinkProtocol.filter_network)


@lru_cache(maxsize=1)
def get_holdout(
    dataset: Dataset, protocol: LinkProtocol, sampling: Sampling, sample: float, seed: int
) -> Holdout:
    """Return the sample that every method's trial with these arguments is scored on."""
    network = _get_network(protocol, dataset)
    return sample_holdout(network, sample, sampling, protocol.sample_of, seed)


class LinksSettings(ExperimentSettings):
    """Every method at every sample size, under each kind of sampling, `repeats` times."""

    command = "links"
    kind = "lbsn_core.evaluation.links:LinkPrediction"

    methods: tuple[MethodField, ...] = Field(min_length=1)
    samples: tuple[Annotated[float, Field(gt=0, lt=1)], ...] = Field(
        default=(0.1,), min_length=1, max_length=20
    )
    samplings: tuple[Sampling, ...] = Field(default=("random",), min_length=1)
    protocol: LinkProtocol = Field(default_factory=LinkProtocol)
    repeats: int = Field(
        default=3,
        ge=1,
        le=100,
        title="Repeats",
        description="Samples drawn at each size, each with its own seed, for the error bars.",
    )

    @field_validator("methods")
    @classmethod
    def _reset_targets(cls, methods: tuple[Method, ...]) -> tuple[Method, ...]:
        return tuple(map(reset_target, methods))

    def describe(self, digest: str) -> dict[str, Any]:
        """Return the `title` and the `settings`, with the `target` that the trials fit."""
        about = super().describe(digest)
        for method, description in zip(self.methods, about["settings"]["methods"], strict=True):
            if has_target(method):
                description["target"] = TARGET
        return about

    @property
    def title(self) -> str:
        return self.format_title(str)

    def format_title(self, format_label: LabelFormatter) -> str:
        labels = list(map(format_label, label_methods(self.methods)))
        return f"Predicting links with {join_names(labels)}"

    def list_trials(self) -> list[LinkTrial]:
        methods = label_methods(self.methods).values()
        return [
            LinkTrial(method, self.get_seed(repeat), self.protocol, sampling, sample)
            for sampling in dict.fromkeys(self.samplings)
            for sample in dict.fromkeys(self.samples)
            for repeat in range(self.repeats)
            for method in methods
        ]


def build_paper_settings(dataset: Dataset, protocol: LinkProtocol) -> LinksSettings:
    """Return the run behind the paper's figures, as far as the features of `dataset` allow.

    It has the paper's methods, sample sizes and unit of sample size, and the filter of `protocol`.
    """
    methods = create_methods(PRESETS["link-paper"].names)
    return LinksSettings(
        methods=tuple(method for method in methods if dataset.features.issuperset(method.needs)),
        samples=PAPER_SAMPLES,
        samplings=("random", "time") if "times" in dataset.features else ("random",),
        protocol=protocol.model_copy(update={"sample_of": "checkins"}),
    )


def compute_links(settings: LinksSettings, dataset: Dataset, runner: TrialRunner) -> Record:
    """Run the trials, and return the record that `LinksResult` reads.

    Raises `InputError` if the filter leaves no venue, or every trial is refused.
    """
    network = _get_network(settings.protocol, dataset)
    labels = {method: label for label, method in label_methods(settings.methods).items()}
    trials = settings.list_trials()
    cells: dict[tuple[str, float, str], list[Record]] = defaultdict(list)
    for trial, outcome in zip(trials, runner.run_trials(dataset, trials), strict=True):
        cells[trial.sampling, trial.sample, labels[trial.method]].append(outcome)

    rows, curves, skipped, notes = [], [], [], []
    for (sampling, sample, method), repeats in cells.items():
        cell = {"sampling": sampling, "sample": sample, "method": method}
        if reason := find_refusal(repeats):
            skipped.append(cell | {"reason": reason})
            continue
        for repeat, outcome in enumerate(repeats):
            measured = {name: outcome.about[name] for name in _OUTCOME_FIELDS}
            rows.append(cell | {"seed": settings.get_seed(repeat)} | measured)
            curves.append(outcome.arrays["roc"])
            for note in outcome.about.get("notes", ()):
                notes.append(cell | {"seed": rows[-1]["seed"], "note": note})
    if not rows:
        raise InputError(" ".join(dict.fromkeys(str(cell["reason"]) for cell in skipped)))
    sizes = {"users": network.n_users, "venues": network.n_venues}
    sizes |= {"checkins": len(network.checkins), "pairs": network.visited.nnz}
    is_filtered = dataset.activity_rule is not None
    about = {"network": sizes, "skipped": skipped, "notes": notes, "is_prefiltered": is_filtered}
    return Record(about, {"trials": pd.DataFrame(rows)}, {"roc": np.array(curves, np.float32)})


def compute_degree_distributions(dataset: Dataset) -> pd.DataFrame:
    """Return the `count` of nodes by `side` (user or venue) and `degree`, in check-ins."""
    parts = {side: dataset.checkins[side].value_counts().value_counts() for side in _SIDES}
    return pd.concat(parts, names=["side", "degree"]).sort_index().reset_index(name="count")
