"""Time and peak memory of reading a SNAP-layout file, against pandas alone.

python benchmarks/reading.py FILE [--rows 6000000]

If FILE does not exist, synthetic check-ins of Gowalla's proportions are written to it first.
"""

import argparse
import multiprocessing
import resource
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd

from lbsn_core.io.reading import read


def write_synthetic(path: Path, row_count: int) -> None:
    """Write `row_count` random check-ins to `path` in the SNAP layout."""
    rng = np.random.default_rng(0)
    n_users, n_venues = row_count // 30 + 1, row_count // 5 + 1
    venue = (n_venues * rng.random(row_count) ** 2).astype(int)
    times = np.datetime64("2009-02-01", "s") + rng.integers(0, 600 * 86_400, row_count)
    table = {
        "user": np.sort((n_users * rng.random(row_count) ** 2).astype(int)),
        "time": np.datetime_as_string(times, timezone="UTC"),
        "lat": rng.uniform(-60, 70, n_venues).round(10)[venue],
        "lon": rng.uniform(-180, 180, n_venues).round(10)[venue],
        "venue": venue,
    }
    pd.DataFrame(table).to_csv(path, sep="\t", header=False, index=False)


def read_with_pandas(path: Path) -> None:
    pd.to_datetime(pd.read_csv(path, sep="\t", header=None)[1])


def measure_reader(reader: Callable[[Path], object], path: Path) -> tuple[float, float, float]:
    """Return the wall seconds and CPU seconds of `reader(path)`, and the peak memory in GB."""
    wall, cpu = time.perf_counter(), time.process_time()
    reader(path)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    unit_bytes = 1 if sys.platform == "darwin" else 1024
    return time.perf_counter() - wall, time.process_time() - cpu, peak * unit_bytes / 1e9


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--rows", type=int, default=6_000_000)
    parser.add_argument("--repeats", type=int, default=5, help="the median of this many is shown")
    args = parser.parse_args()
    # A fresh process for each step, so that each has its own peak memory.
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, context, max_tasks_per_child=1) as pool:
        if not args.file.exists():
            pool.submit(write_synthetic, args.file, args.rows).result()
        readers = read_with_pandas, read
        runs = [
            [pool.submit(measure_reader, reader, args.file).result() for reader in readers]
            for _ in range(args.repeats)
        ]
    medians = np.median(runs, axis=0)
    for name, (wall, cpu, peak) in zip(
        ["read_csv + to_datetime", "lbsn read"], medians, strict=True
    ):
        print(f"{name:24}{wall:6.1f} s  {cpu:6.1f} s CPU  {peak:5.2f} GB")
    wall_ratio, cpu_ratio, _ = medians[1] / medians[0]
    print(f"ratio: {wall_ratio:.2f} of wall time, {cpu_ratio:.2f} of CPU time")


if __name__ == "__main__":
    main()
