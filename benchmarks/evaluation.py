"""CPU seconds for each method in link prediction and in the ranking comparison.

    python benchmarks/evaluation.py [DIRECTORY...] [--synthetic USERS] [--method M]

Each directory holds checkins.csv.gz and, optionally, friends.csv. A synthetic city has the
proportions of all of Gowalla. Each figure is one trial on one thread, fit and scoring together,
beside the estimate that the pages show. Reading, splitting and sampling are excluded.
"""

import argparse
import time
from pathlib import Path

import pandas as pd
from threadpoolctl import threadpool_limits

from lbsn_core.data.dataset import Dataset
from lbsn_core.data.synthetic import City
from lbsn_core.evaluation.backtest import (
    MAX_DEPTH,
    RankingProtocol,
    RankingTrial,
    list_evaluation_tasks,
)
from lbsn_core.evaluation.links import LinkProtocol, LinkTrial
from lbsn_core.evaluation.trials import Trial
from lbsn_core.io.reading import read
from lbsn_core.methods.registry import create_method, list_methods
from lbsn_core.utils.errors import InputError


def create_trial(kind: str, name: str, dataset: Dataset, draws: int) -> Trial:
    """Return one trial of the method `name`. `kind` is "links" or "rankings"."""
    method = create_method(name)
    if kind == "links":
        return LinkTrial(method, 0, LinkProtocol(), "random", 0.1)
    protocol, tasks = RankingProtocol(draws=draws), list_evaluation_tasks(dataset)
    return RankingTrial(method, 0, protocol, 0, tasks, list_length=MAX_DEPTH)


def measure_trials(dataset: Dataset, names: list[str], draws: int) -> pd.DataFrame:
    """Return measured and estimated CPU seconds for each of `names` that `dataset` supports."""
    columns: dict[str, dict[str, float]] = {}
    for kind in ("links", "rankings"):
        create_trial(kind, "grm", dataset, draws).compute_outcome(dataset)  # Caches the split.
        for name in names:
            trial, start = create_trial(kind, name, dataset, draws), time.process_time()
            try:
                trial.compute_outcome(dataset)
            except InputError:
                continue
            columns.setdefault(kind, {})[name] = time.process_time() - start
            estimate = trial.estimate_cost(dataset)
            columns.setdefault(f"{kind}, estimated", {})[name] = estimate.seconds
    table = pd.DataFrame(columns)
    table.loc["together"] = table.sum()
    return table


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("directories", nargs="*", type=Path)
    parser.add_argument("--synthetic", type=int, action="append", default=[], metavar="USERS")
    parser.add_argument("--method", action="append", help="default: the closed-form ones")
    parser.add_argument("--draws", type=int, default=RankingProtocol().draws)
    args = parser.parse_args()
    closed_form = ("network", "metadata", "floor")
    names = args.method or [
        name for name, method in list_methods().items() if method.family in closed_form
    ]

    def print_timings(title: str, dataset: Dataset) -> None:
        with threadpool_limits(1):
            table = measure_trials(dataset, names, args.draws)
        print(f"\n{title}: {dataset}\n{table.round(2).to_string()}", flush=True)

    for directory in args.directories:
        friends = next(directory.glob("friends.csv"), None)
        print_timings(directory.name, read(directory / "checkins.csv.gz", friends))
    for users in args.synthetic:
        city = City(users=users, venues=6 * users, checkins=32 * users)
        print_timings("synthetic", city.generate_dataset())


if __name__ == "__main__":
    main()
