"""The speed of recommendations, and the peak memory of streamed lists at two sizes.

    python benchmarks/recommend.py DIRECTORY [--only speed|memory] [--method M]

The directory holds checkins.csv or checkins.csv.gz and, optionally, friends.csv. Times exclude
reading, training and compilation. Memory is that of the whole command, and needs Linux or macOS.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

import lbsn

LIST_LENGTHS = (20, 400)
COMMANDS = {
    "recommend": ["recommend"],
    "rank": ["rank", "--all-venues", "--task", "new-customers"],
}


def time_call(function: Callable[[], object]) -> tuple[float, float]:
    """Return the wall seconds and the CPU seconds of `function()`."""
    wall, cpu = time.perf_counter(), time.process_time()
    function()
    return time.perf_counter() - wall, time.process_time() - cpu


def report_speed(model: lbsn.Model) -> None:
    """Print the times for the first list, for later single lists and for 1,000 lists."""
    users = list(np.random.default_rng(0).permutation(model.dataset.users.index)[:1000])
    first, *later = (time_call(partial(lbsn.recommend, model, user, 20)) for user in users[:21])
    timings = {
        "first user": first,
        "median of later users": tuple(map(statistics.median, zip(*later, strict=True))),
        f"{len(users):,} users": time_call(partial(lbsn.recommend, model, users, 20)),
    }
    for name, (wall, cpu) in timings.items():
        print(f"{name}: {wall:.3f} s, {cpu:.3f} s of CPU", flush=True)


def report_memory(arguments: list[str]) -> None:
    """Print the rows and the peak memory of each of `COMMANDS`, given its common `arguments`."""
    unit_bytes = 1 if sys.platform == "darwin" else 1024
    program = [sys.executable, "-c", "from lbsn_core.cli import main; main()"]
    with tempfile.TemporaryDirectory() as directory:
        out = Path(directory, "out.parquet")
        for name, command in COMMANDS.items():
            for top in LIST_LENGTHS:
                call = [*program, *command, *arguments, "--top", str(top), "--out", str(out)]
                process = subprocess.Popen(call, stderr=subprocess.DEVNULL)
                _, status, usage = os.wait4(process.pid, 0)
                if status:
                    raise SystemExit(f"lbsn {name} failed.")
                megabytes, cpu = usage.ru_maxrss * unit_bytes / 1e6, usage.ru_utime + usage.ru_stime
                row_count = pq.read_metadata(out).num_rows
                print(f"{name}: {row_count:,} rows, {megabytes:.0f} MB, {cpu:.0f} s of CPU")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("directory", type=Path)
    parser.add_argument("--only", choices=["speed", "memory"])
    parser.add_argument("--method", default="forecast")
    args = parser.parse_args()
    checkins = next(args.directory.glob("checkins.csv*"))
    friends = next(args.directory.glob("friends.csv"), None)
    # Memory comes first, because a child's peak starts at the size of its parent.
    if args.only != "speed":
        friends_option = ["--friends", str(friends)] if friends else []
        report_memory([str(checkins), *friends_option, "--method", args.method])
    if args.only != "memory":
        report_speed(lbsn.fit(lbsn.read(checkins, friends), args.method))


if __name__ == "__main__":
    main()
