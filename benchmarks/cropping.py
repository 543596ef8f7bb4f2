"""Time and peak memory of `lbsn prepare --area` on files that exceed the size limits.

python benchmarks/cropping.py DIRECTORY [--layout tist] [--rows 35000000]

If DIRECTORY lacks them, synthetic files are written to it first: about 2.5 GB in the layout of
Foursquare TIST2015, whose coordinates are in a venues file, or 0.7 GB a million rows in Yelp's.
"""

import argparse
import multiprocessing
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from lbsn_core.io.downloads import CITIES

_AREA = CITIES["New York"][0]
_CITY_SHARE = 0.03
_BLOCK_ROWS = 250_000


def append_lines(path: Path, *pieces: pa.Array | str) -> None:
    """Append a line for each row, which is the concatenation of `pieces`."""
    lines = pc.binary_join_element_wise(*pieces, "\n", "")
    with path.open("ab") as file:
        file.write(memoryview(lines.buffers()[2])[: pc.sum(pc.binary_length(lines)).as_py()])


def format_numbers(values: np.ndarray) -> pa.Array:
    return pa.array(values).cast(pa.string())


def write_synthetic(directory: Path, layout: str, row_count: int) -> None:
    """Write check-ins and venues, and the number of check-ins in `_AREA` to expected.txt."""
    rng = np.random.default_rng(0)
    venue_count, user_count = row_count // 9 + 1, row_count // 125 + 1  # As in TIST2015.
    in_city = rng.random(venue_count) < _CITY_SHARE
    south, west, north, east = _AREA
    lat, lon = (
        format_numbers(np.where(in_city, *rng.uniform(low, high, (venue_count, 2)).T).round(6))
        for low, high in (([south, -50], [north, 39]), ([west, -180], [east, 180]))
    )
    ids = pa.array([f"4b{number * 2654435761:022x}" for number in range(venue_count)])
    checkins, venues = directory / "checkins.txt", directory / "venues.txt"
    if layout == "tist":
        append_lines(venues, ids, "\t", lat, "\t", lon, "\tCafé\tUS")
    else:
        append_lines(
            venues, '{"business_id":"', ids, '","latitude":', lat, ',"longitude":', lon, "}"
        )
    time_format = "%a %b %d %H:%M:%S +0000 %Y" if layout == "tist" else "%Y-%m-%d %H:%M:%S"
    times = pa.array(
        pd.date_range("2012-04-03", "2013-09-16", 200_000).strftime(time_format).tolist()
    )
    expected_count = 0
    for start in range(0, row_count, _BLOCK_ROWS):
        rows = np.arange(start, min(start + _BLOCK_ROWS, row_count))
        venue = (venue_count * rng.random(len(rows)) ** 2).astype(int)
        expected_count += int(in_city[venue].sum())
        user = format_numbers(rng.integers(user_count, size=len(rows)))
        place, when = ids.take(venue), times.take(rows * len(times) // row_count)
        if layout == "tist":
            append_lines(checkins, user, "\t", place, "\t", when, "\t-240")
        else:
            review = '","text":"' + "Good food, slow service. " * 24 + '"}'
            pieces = '{"user_id":"', user, '","business_id":"', place, '","date":"', when, review
            append_lines(checkins, *pieces)
    (directory / "expected.txt").write_text(f"{expected_count:,}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--layout", choices=["tist", "yelp"], default="tist")
    parser.add_argument("--rows", type=int, default=35_000_000)
    args = parser.parse_args()
    checkins, venues = args.directory / "checkins.txt", args.directory / "venues.txt"
    if not checkins.exists():
        args.directory.mkdir(parents=True, exist_ok=True)
        # In another process, since a child's peak memory starts from its parent's.
        writer = multiprocessing.get_context("spawn").Process(
            target=write_synthetic, args=(args.directory, args.layout, args.rows)
        )
        writer.start()
        writer.join()
    command = [sys.executable, "-c", "from lbsn_core.cli import main; main()", "prepare", checkins]
    command += ["--venues", venues, "--area", *map(str, _AREA)]
    start = time.perf_counter()
    process = subprocess.Popen([*command, "--out", args.directory / "city.zip"])
    _, status, usage = os.wait4(process.pid, 0)
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9
    print(f"Expected {(args.directory / 'expected.txt').read_text()} check-ins")
    print(
        f"{checkins.stat().st_size / 1e9:.1f} GB: {time.perf_counter() - start:.0f} s, "
        f"{usage.ru_utime + usage.ru_stime:.0f} s CPU, {peak:.2f} GB at peak"
    )
    sys.exit(os.waitstatus_to_exitcode(status))


if __name__ == "__main__":
    main()
