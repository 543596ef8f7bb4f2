"""From LBSN2vec to geowalk, one change at a time.

    python benchmarks/ablation.py DIRECTORY... [--validation]

Each directory holds checkins.csv or checkins.csv.gz and, optionally, friends.csv. Every variant is
fitted on the first 80% of the check-ins, on one thread with seed 0, and ranks users at 1,000 random
venues. A cell is its NDCG divided by NBI's, as a geometric mean over the datasets.
"""

import argparse
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.sparse as sp

from lbsn_core.data.dataset import Dataset
from lbsn_core.evaluation.backtest import RankingProtocol, RankingTrial
from lbsn_core.io.reading import read
from lbsn_core.methods.base import Method
from lbsn_core.methods.geowalk import Geowalk
from lbsn_core.methods.lbsn2vec import Lbsn2vec
from lbsn_core.methods.nbi import Nbi
from lbsn_core.methods.probability_model import ProbabilityRule
from lbsn_core.utils.arrays import Arrays
from lbsn_core.utils.run import Run

DEPTHS = {"new-customers": 50, "customers": 50, "propagators": 10}
PROTOCOL = RankingProtocol(targets=1000, draws=1)
RULE_FIELDS = {"activity_weight", "revisit_weight", "normalises_venues"}
LBSN2VEC = dict(Lbsn2vec()) | {
    "geographic_step": 0,
    "category_step": 0,
    "smoothing": 0,
    "sharpness": 1,
    "visit_weights": "count",
    "activity_weight": 0,
    "revisit_weight": 0,
    "normalises_venues": False,
}
# The fields that each step resets to geowalk's defaults, or else sets. The steps accumulate.
STEPS: dict[str, list[str] | dict[str, str]] = {
    "LBSN2vec": [],
    "Both matrices in place of the cosine": ["scoring"],
    "The user's rate of first visits": ["activity_weight"],
    "Normalised for each venue": ["normalises_venues"],
    "The user's own visits": ["revisit_weight"],
    "64 dimensions, walks of 40": ["dimensions", "walk_length"],
    "α = 0.8": ["alpha"],
    "No affinities": ["social_weight", "covisit_weight"],
    "Log of the check-ins": {"visit_weights": "log"},
    "Decay with age": ["visit_weights"],
    "Geographic step": ["geographic_step"],
    "Category step": ["category_step"],
    "Smoothing": ["smoothing"],
    "Sharpness 1.6: geowalk": ["sharpness"],
}
_last_fit: dict[str, Arrays] = {}


class Variant(Geowalk):
    """Geowalk with switches for the parts that have no parameter."""

    visit_weights: str = "decayed"
    activity_weight: float = ProbabilityRule.activity_weight
    revisit_weight: float = ProbabilityRule.revisit_weight
    normalises_venues: bool = ProbabilityRule.normalises_venues

    def compute_visit_weights(self, dataset: Dataset) -> sp.csr_array:
        if self.visit_weights == "decayed":
            return super().compute_visit_weights(dataset)
        counts = dataset.visits.astype(np.float64)
        return counts.log1p() if self.visit_weights == "log" else counts

    def create_probability_rule(self, dataset: Dataset) -> ProbabilityRule:
        rule = super().create_probability_rule(dataset)
        return replace(rule, **self.model_dump(include=RULE_FIELDS))

    def learn(self, dataset: Dataset, run: Run) -> Arrays:
        """Return both matrices. Consecutive variants that differ only in scoring share a fit."""
        key = dataset.digest + self.model_dump_json(exclude={"scoring", "sharpness", *RULE_FIELDS})
        if key not in _last_fit:
            _last_fit.clear()
            inputs, outputs, _ = self.train_weights(dataset, run)
            _last_fit[key] = {"vectors": inputs, "inputs": inputs, "outputs": outputs}
        return _last_fit[key]


def list_variants() -> dict[str, Variant]:
    values, defaults, variants = dict(LBSN2VEC), dict(Variant()), {}
    for label, step in STEPS.items():
        values |= step if isinstance(step, dict) else {name: defaults[name] for name in step}
        variants[label] = Variant(**values)
    assert Variant(**values) == Variant(), "The steps must end at geowalk's defaults."
    return variants


def measure_ndcg(method: Method, dataset: Dataset, validation: bool) -> pd.Series:
    """Return the mean NDCG of each task in `DEPTHS` that `dataset` supports."""
    trial = RankingTrial(method, 0, PROTOCOL, 0, tuple(DEPTHS), validation)
    outcome = trial.compute_outcome(dataset)
    return pd.Series(
        {
            task: trial.score_outcome(dataset, outcome, task, "ndcg", depth).mean()
            for task, depth in DEPTHS.items()
            if task in outcome.arrays
        }
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("directories", nargs="+", type=Path)
    parser.add_argument("--validation", action="store_true", help="leave out the last 20%% first")
    args = parser.parse_args()
    ratios = {}
    for directory in args.directories:
        checkins = next(directory.glob("checkins.csv*"))
        dataset = read(checkins, next(directory.glob("friends.csv"), None))
        baseline = measure_ndcg(Nbi(), dataset, args.validation)
        for label, variant in list_variants().items():
            ratios[directory.name, label] = (
                measure_ndcg(variant, dataset, args.validation) / baseline
            )
            print(directory.name, label, *ratios[directory.name, label].round(3), file=sys.stderr)
    table = np.log(pd.DataFrame(ratios).T).groupby(level=1, sort=False).mean()
    print(np.exp(table).filter(DEPTHS).round(2).to_string())


if __name__ == "__main__":
    main()
