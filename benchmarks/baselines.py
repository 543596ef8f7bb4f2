"""The search that chose the defaults of the published recommenders.

    python benchmarks/baselines.py DIRECTORY... [--method NAME]... [--defaults]

Each directory holds checkins.csv or checkins.csv.gz and, optionally, friends.csv. The last 20% of
the check-ins are dropped; methods are fitted on the first 80% of the rest, on one thread with seed
0, and scored on what follows. A cell is NDCG@20 over NBI's, as a geometric mean over the datasets:
new customers at up to 1,000 venues, and new venues for up to 1,000 users. The search tries each
parameter's values in turn, and keeps the best geometric mean of the two tasks. With --defaults, it
scores only the defaults, and compares their fit times with `cost`.
"""

import argparse
import time
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.sparse as sp
from threadpoolctl import threadpool_limits

from lbsn_core.evaluation.splits import split_by_share
from lbsn_core.io.reading import read
from lbsn_core.methods.base import Method
from lbsn_core.methods.registry import create_method
from lbsn_core.ranking.tasks import generate_rankings
from lbsn_core.ranking.venues import generate_recommendations
from lbsn_core.utils.arrays import Arrays, Indices
from lbsn_core.utils.run import Run

DEPTH, SAMPLE_SIZE, MIN_DEGREE = 20, 1000, 5
RUN = Run(0, threads=1)
# Candidates that differ only in these share a fit.
SCORING_PARAMETERS = {"activity_exponent", "social_share", "distance_share"}
# The search starts from the first value of each parameter.
GRIDS: dict[str, dict[str, tuple[float, ...]]] = {
    "ials": {
        "confidence": (20, 10, 40),
        "regularisation": (100, 50, 200),
        "dimensions": (64, 32, 128),
    },
    "item-knn": {"shrinkage": (300, 30, 100, 1000), "neighbours": (300, 30, 100, 1000)},
    "usg": {
        "activity_exponent": (0.5, 1, 1.5),
        "social_share": (0.1, 0.05, 0.2),
        "distance_share": (0.1, 0.05, 0.2, 0.4),
    },
    "bpr": {
        "activity_exponent": (0.25, 0, 0.5),
        "regularisation": (0.1, 0.05, 0.2),
        "learning_rate": (0.05, 0.02, 0.1),
        "dimensions": (64, 128),
    },
    "lightgcn": {
        "activity_exponent": (0.25, 0, 0.5),
        "regularisation": (0.01, 0.003, 0.03),
        "learning_rate": (0.05, 0.02),
        "layers": (3, 2, 4),
    },
}


class Validation:
    """The validation period of the dataset in `directory`, and its sampled users and venues."""

    def __init__(self, directory: Path) -> None:
        friends = next(directory.glob("friends.csv"), None)
        dataset = read(next(directory.glob("checkins.csv*")), friends)
        split = split_by_share(split_by_share(dataset).history)
        self.name, self.history = directory.name, split.history
        visited, pairs = self.history.visited, (split.future["user"], split.future["venue"])
        future = sp.csr_array((np.ones(len(split.future)), pairs), shape=visited.shape)
        self.new_venues = future.sign() > visited
        self.new_users = self.new_venues.T.tocsr()
        self.users = sample_rows(visited, self.new_venues)
        self.venues = sample_rows(self.history.visitors, self.new_users)
        self.fits: dict[str, tuple[Arrays, float]] = {}

    def measure(self, method: Method) -> dict[str, float]:
        """Return the NDCG of both tasks, and the CPU seconds of `learn`."""
        key = method.name + method.model_dump_json(exclude=SCORING_PARAMETERS)
        if key not in self.fits:
            start = time.process_time()
            self.fits = {key: (method.learn(self.history, RUN), time.process_time() - start)}
        learned, seconds = self.fits[key]
        model = method.model(self.history, learned)
        rankings = generate_rankings(model, ["new-customers"], self.venues, DEPTH, run=RUN)
        lists = generate_recommendations(model, self.users, DEPTH, RUN)
        return {
            "new-customers": compute_ndcg(self.new_users, {r.venue: r.users for r in rankings}),
            "venues": compute_ndcg(self.new_venues, {each.user: each.venues for each in lists}),
            "seconds": seconds,
            "cost": method.cost(self.history).seconds,
        }


def sample_rows(past: sp.csr_array, new: sp.csr_array) -> Indices:
    """Sample rows with at least `MIN_DEGREE` entries in `past`, and one in `new`."""
    rows = np.flatnonzero((np.diff(past.indptr) >= MIN_DEGREE) & (np.diff(new.indptr) > 0))
    return np.random.default_rng(0).permutation(rows)[:SAMPLE_SIZE]


def compute_ndcg(truth: sp.csr_array, lists: dict[int, Indices]) -> float:
    """Return the mean NDCG of `lists`, which maps a row of `truth` to its ranked columns."""
    discounts, values = 1 / np.log2(np.arange(DEPTH) + 2), []
    for row, ranked in lists.items():
        relevant = truth.indices[truth.indptr[row] : truth.indptr[row + 1]]
        gain = discounts[: len(ranked)] @ np.isin(ranked, relevant)
        values.append(gain / discounts[: len(relevant)].sum())
    return float(np.mean(values))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("directories", nargs="+", type=Path)
    parser.add_argument("--method", action="append", choices=GRIDS)
    parser.add_argument("--defaults", action="store_true")
    args = parser.parse_args()
    periods = [Validation(directory) for directory in args.directories]

    @cache
    def measure(method: Method) -> pd.DataFrame:
        return pd.DataFrame({period.name: period.measure(method) for period in periods})

    @cache
    def score(method: Method) -> float:
        ratios = (measure(method) / measure(create_method("nbi"))).loc[["new-customers", "venues"]]
        means = np.exp(np.log(ratios).mean(axis=1))
        print(method.describe(), means.round(3).to_dict(), flush=True)
        return float(means.prod() ** 0.5)

    for name in args.method or GRIDS:
        grid = {} if args.defaults else GRIDS[name]
        best = create_method(name, **{parameter: values[0] for parameter, values in grid.items()})
        for parameter, values in grid.items():
            best = max((create_method(best, **{parameter: value}) for value in values), key=score)
        print(f"Best, at {score(best):.3f}: {best!r}")
        print(measure(best).T.round(4).to_string(), end="\n\n", flush=True)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
