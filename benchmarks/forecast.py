"""The forecast's calibration and speed.

    python benchmarks/forecast.py DIRECTORY... [--until 0.8] [--gensim] [--full-size]

Each directory holds checkins.csv or checkins.csv.gz and, optionally, friends.csv. The forecast is
fitted on the first 80% of the check-ins. Its probabilities are summed over the users known by then,
and compared with their visits in the rest. `--until` first drops the latest check-ins, to hold them
out while tuning. Times exclude reading and compilation.
"""

import argparse
import os
import resource
import sys
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from lbsn_core.data.dataset import Dataset
from lbsn_core.data.synthetic import City
from lbsn_core.evaluation.splits import split_by_share
from lbsn_core.evaluation.truth import MIN_VISITORS
from lbsn_core.io.reading import read
from lbsn_core.methods.forecast import Forecast
from lbsn_core.methods.registry import create_method
from lbsn_core.ranking.tasks import generate_rankings, list_supported_tasks
from lbsn_core.utils.run import Run

VENUES_PER_GROUP = 1000
PROBABILITY_BINS = [0, 0.001, 0.01, 0.03, 0.1, 0.3, 0.6, 1]


def report_calibration(dataset: Dataset, run: Run) -> None:
    """Print predicted and actual visitors, by venue group and by probability bin."""
    split = split_by_share(dataset)
    is_history = dataset.seconds < split.cutoff
    # Not `split.history`, which excludes the venues that open after the cutoff.
    history, future = dataset.with_checkins(is_history), dataset.with_checkins(~is_history)
    known_users = np.flatnonzero(history.visited.sum(1))
    user_codes = np.searchsorted(known_users, history.checkins["user"]).astype(np.int32)
    history = replace(
        split.history, venues=dataset.venues, checkins=history.checkins.assign(user=user_codes)
    )
    model = Forecast(horizon=split.days).fit(history, run)

    counts, rng = history.visitor_counts, np.random.default_rng(run.seed)
    groups = {
        f"{MIN_VISITORS} or more past visitors": counts >= MIN_VISITORS,
        "fewer past visitors": (counts > 0) & (counts < MIN_VISITORS),
        "no history": (counts == 0) & (future.visitor_counts > 0),
    }
    totals, binned = {}, np.zeros((3, len(PROBABILITY_BINS) - 1))
    for group, members in groups.items():
        venues = rng.permutation(np.flatnonzero(members))[:VENUES_PER_GROUP]
        probabilities = model.scores(np.arange(len(known_users)), venues).astype(float)
        labels = future.visited[known_users][:, venues].toarray().astype(float)
        has_visited = history.visited[:, venues].toarray() > 0
        segments = {
            "all": np.ones_like(has_visited),
            "newcomers": ~has_visited,
            "returning": has_visited,
        }
        for segment, mask in segments.items():
            if labels[mask].any():
                totals[group, segment] = len(venues), probabilities[mask].sum(), labels[mask].sum()
        for row, weights in enumerate([None, probabilities, labels]):
            binned[row] += np.histogram(probabilities, PROBABILITY_BINS, weights=weights)[0]

    table = pd.DataFrame(totals, index=["venues", "predicted", "actual"]).T
    print(f"Visitors in {split.days} days")
    print(table.round().astype(int).assign(ratio=(table["predicted"] / table["actual"]).round(2)))
    bins = pd.IntervalIndex.from_breaks(PROBABILITY_BINS, closed="left", name="chance")
    print(pd.DataFrame(binned.T.round().astype(int), bins, ["pairs", "predicted", "actual"]))


def get_cpu_seconds() -> float:
    """Return the CPU time of this process and its finished children, such as gensim's."""
    return sum(os.times()[:4])


def time_call[T](name: str, function: Callable[[], T]) -> tuple[T, float, float]:
    """Return `function()`, its wall seconds and its CPU seconds, and print them under `name`."""
    wall, cpu = time.perf_counter(), get_cpu_seconds()
    result = function()
    wall, cpu = time.perf_counter() - wall, get_cpu_seconds() - cpu
    print(f"{name}: {wall:.2f} s, {cpu:.2f} s of CPU", flush=True)
    return result, wall, cpu


def report_speed(dataset: Dataset, run: Run, gensim: bool) -> None:
    """Print the time to train, load and rank; with `gensim`, also against its LBSN2vec."""
    method = Forecast()
    learned, wall, cpu = time_call("learn", lambda: method.learn(dataset, run))
    model = time_call("model", lambda: method.model(dataset, learned))[0]
    venues, tasks = np.argmax(dataset.visitor_counts, keepdims=True), list_supported_tasks(dataset)
    time_call("one venue's lists", lambda: list(generate_rankings(model, tasks, venues, 50)))
    if gensim:
        peer = create_method("lbsn2vec", trainer="gensim")
        peer.fit(City(users=20, venues=10, checkins=100).generate_dataset())
        _, peer_wall, peer_cpu = time_call("lbsn2vec with gensim", lambda: peer.learn(dataset, run))
        print(f"ratio: {wall / peer_wall:.2f}, {cpu / peer_cpu:.2f} of CPU")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("directories", nargs="*", type=Path)
    parser.add_argument("--until", type=float, default=1, help="the share of check-ins to use")
    parser.add_argument("--only", choices=["calibration", "speed"])
    parser.add_argument("--gensim", action="store_true", help="also time lbsn2vec with gensim")
    parser.add_argument("--full-size", action="store_true", help="also time a very large city")
    parser.add_argument("--threads", type=int, default=Run().threads)
    args = parser.parse_args()
    run = Run(threads=args.threads)
    # Compiles the kernels.
    Forecast().fit(City(users=20, venues=10, checkins=100).generate_dataset())

    for directory in args.directories:
        checkins = next(directory.glob("checkins.csv*"))
        dataset = read(checkins, next(directory.glob("friends.csv"), None))
        if args.until < 1:
            dataset = split_by_share(dataset, args.until).history
        print(f"\n{directory.name}: {dataset}")
        if args.only != "speed":
            report_calibration(dataset, run)
        if args.only != "calibration":
            report_speed(dataset, run, args.gensim)
    if args.full_size:
        dataset = City(users=200_000, venues=1_200_000, checkins=6_400_000).generate_dataset()
        print(f"\nsynthetic: {dataset}")
        report_speed(dataset, run, gensim=False)
        unit_bytes = 1 if sys.platform == "darwin" else 1024
        peak_bytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit_bytes
        print(f"peak memory: {peak_bytes / 1e9:.1f} GB")


if __name__ == "__main__":
    main()
