"""Speed and quality of the embedding methods, beside gensim and other tools, in one run.

    python benchmarks/embeddings.py DIRECTORY... [--grape PYTHON] [--pecanpy PYTHON] ...

Each directory holds checkins.csv or checkins.csv.gz and, optionally, friends.csv. Every method is
fitted with default settings on the first 80% of the check-ins and evaluated on the rest. The peers
have conflicting dependencies, so each option takes the interpreter of an environment that has one.
They get node2vec's graph. Times include walk generation, and exclude reading and our compilation.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import scipy.sparse as sp
from embedding_peers import PEERS

from lbsn_core.data.dataset import Dataset
from lbsn_core.data.synthetic import City
from lbsn_core.embedding.graph import build_joint_graph
from lbsn_core.evaluation.metrics import compute_auc, compute_ranking_metrics, pad_lists
from lbsn_core.evaluation.splits import Split, split_by_share
from lbsn_core.evaluation.truth import build_ground_truth
from lbsn_core.io.reading import read
from lbsn_core.methods.embedding_model import EmbeddingModel
from lbsn_core.methods.registry import create_method
from lbsn_core.ranking.tasks import generate_rankings
from lbsn_core.utils.arrays import Floats
from lbsn_core.utils.run import Run

METHODS = ["node2vec", "lbsn2vec", "plbsn2vec", "line", "graphgan"]
WALK_METHODS = METHODS[:3]
MIN_VISITORS, DEPTH = 5, 50
type TimedFit = tuple[Floats, float, float]  # Vectors, wall seconds and CPU seconds.


def fit_method(dataset: Dataset, run: Run, name: str, **parameters: str) -> TimedFit:
    """Time one fit of the registered method `name`, after a warm-up that compiles its kernels."""
    method = create_method(name, **parameters)
    method.fit(City(users=20, venues=10, checkins=100).generate_dataset())
    wall, cpu = time.perf_counter(), sum(os.times()[:4])  # gensim runs in a child process.
    vectors = method.learn(dataset, run)["vectors"]
    return vectors, time.perf_counter() - wall, sum(os.times()[:4]) - cpu


def fit_peer(dataset: Dataset, run: Run, peer: str, python: Path) -> TimedFit:
    """Time one fit of `peer` in the interpreter `python`. Isolated nodes get zero vectors."""
    graph = build_joint_graph(dataset)
    thread_limits = dict.fromkeys(["RAYON_NUM_THREADS", "NUMBA_NUM_THREADS"], str(run.threads))
    with TemporaryDirectory() as directory:
        edges_path, vectors_path = Path(directory, "edges.tsv"), Path(directory, "vectors.npz")
        np.savetxt(edges_path, np.column_stack(sp.triu(graph).nonzero()), "%d", "\t")
        script = Path(__file__).with_name("embedding_peers.py")
        command = [python, script, peer, edges_path, vectors_path, run.threads, run.seed]
        output = subprocess.check_output(list(map(str, command)), env=os.environ | thread_limits)
        with np.load(vectors_path) as arrays:
            vectors = np.zeros((graph.shape[0], arrays["vectors"].shape[1]), np.float32)
            vectors[arrays["nodes"]] = arrays["vectors"]
    wall, cpu = json.loads(output.splitlines()[-1])
    return vectors, wall, cpu


def evaluate_vectors(split: Split, vectors: Floats) -> dict[str, float]:
    """Return mean AUC (over all users) and NDCG at `DEPTH` for the customers task.

    Venues need `MIN_VISITORS` past visitors and at least one future visitor.
    """
    history = split.history
    model = EmbeddingModel(history, vectors)
    eligible_venues = np.flatnonzero(history.visitor_counts >= MIN_VISITORS)
    venues = np.intersect1d(eligible_venues, split.future["venue"])
    truth = build_ground_truth(split, "customers", venues)
    rankings = generate_rankings(model, ["customers"], venues, DEPTH)
    lists = pad_lists((ranking.users for ranking in rankings), DEPTH)
    users, aucs = np.arange(history.n_users), []
    for block in model.blocks(np.arange(len(venues))):
        labels = truth.gains[block].toarray() > 0
        for scores, is_positive in zip(model.scores(users, venues[block]).T, labels, strict=True):
            if not is_positive.all():
                aucs.append(compute_auc(scores[is_positive], scores[~is_positive]))
    ndcg = compute_ranking_metrics(lists, truth, [DEPTH])["ndcg"].mean()
    return {"auc": np.mean(aucs), "ndcg": ndcg}


def generate_fits(history: Dataset, args: argparse.Namespace) -> Iterator[tuple[str, TimedFit]]:
    """Yield a label and a fit for each seed of each method, gensim variant and peer in `args`."""
    for seed in range(args.seeds):
        for name in args.methods:
            yield name, fit_method(history, Run(seed, args.threads), name)
    for seed in range(args.peer_seeds):
        run = Run(seed, args.threads)
        for name in args.gensim:
            yield f"{name}, gensim", fit_method(history, run, name, trainer="gensim")
        for peer in PEERS:
            if python := getattr(args, peer):
                yield peer, fit_peer(history, run, peer, python)


def measure_methods(split: Split, args: argparse.Namespace) -> pd.DataFrame:
    """Return a row per method: median times, their ratios to the first row, and mean quality."""
    rows = []
    for name, (vectors, wall, cpu) in generate_fits(split.history, args):
        print(f"{name}: {wall:.1f} s", file=sys.stderr)
        quality = evaluate_vectors(split, vectors)
        rows.append({"name": name, "wall": wall, "cpu": cpu, **quality})
    table = (
        pd.DataFrame(rows)
        .groupby("name", sort=False)
        .agg(
            seconds=("wall", "median"),
            cpu_seconds=("cpu", "median"),
            auc=("auc", "mean"),
            auc_sd=("auc", "std"),
            ndcg=("ndcg", "mean"),
            ndcg_sd=("ndcg", "std"),
        )
    )
    for column in ("seconds", "cpu_seconds"):
        table[f"{column}_ratio"] = table[column] / table[column].iloc[0]
    return table


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("directories", nargs="+", type=Path)
    parser.add_argument(
        "--methods", nargs="+", choices=METHODS, default=METHODS, help="ratios are to the first"
    )
    parser.add_argument(
        "--gensim",
        nargs="*",
        choices=WALK_METHODS,
        default=["node2vec"],
        help="methods to fit with gensim too; pass none to skip it",
    )
    for peer in PEERS:
        parser.add_argument(f"--{peer}", type=Path, metavar="PYTHON")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--peer-seeds", type=int, default=1, help="for gensim and the peers")
    parser.add_argument("--threads", type=int, default=Run().threads)
    args = parser.parse_args()
    for directory in args.directories:
        checkins = next(directory.glob("checkins.csv*"))
        split = split_by_share(read(checkins, next(directory.glob("friends.csv"), None)))
        print(f"\n{directory.name}: {split.history}, {args.threads} threads", flush=True)
        print(measure_methods(split, args).round(4).to_string(na_rep=""), flush=True)


if __name__ == "__main__":
    main()
