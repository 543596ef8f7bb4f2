"""Check that NBI, computed from the files of `lbsn split`, reproduces the built-in lists.

python -m benchmarks.own_model CHECKINS [FRIENDS]
"""

import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import lbsn
from tests.external_model import compute_nbi_scores, read_split_file


def main(*files: str) -> None:
    dataset = lbsn.read(*files)
    with TemporaryDirectory() as name:
        directory = Path(name)
        lbsn.split(dataset, out=directory)
        scores = compute_nbi_scores(read_split_file(directory, "train"))
        targets, users = (read_split_file(directory, name) for name in ("targets", "target_users"))
        scores = scores[scores["venue"].isin(targets["venue"]) | scores["user"].isin(users["user"])]
        scores.to_parquet(path := directory / "scores.parquet")
        start = time.process_time()
        result = lbsn.evaluate(dataset, "nbi", scores={"outside": path}, split=directory, threads=1)
    print(f"{len(scores):,} scores; the comparison took {time.process_time() - start:.1f} CPU s")
    print(result.notes)
    for task in result.tasks:
        built_in, outside = result.record.arrays[task][:2]
        means = result.values(task, "ndcg")[:2].mean(axis=(1, 2))
        equal_count = (built_in == outside).all(axis=1).sum()
        print(f"{task}: {equal_count:,} of {len(outside):,} lists are equal; NDCG@10 {means}")


if __name__ == "__main__":
    main(*sys.argv[1:])
