"""Time an append, a repeated append and an erasure.

    python benchmarks/versions.py CHECKINS [FRIENDS]

The first 90% of the check-ins are stored, and the last 15% are appended as a CSV export, so a third
of it overlaps. The result is checked against reading every row at once.
"""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from tempfile import TemporaryDirectory

import lbsn
from lbsn_core.io.archive import export_tables
from lbsn_core.services.datasets import save_dataset
from lbsn_core.storage.workspace import Workspace


@contextmanager
def print_duration(label: str) -> Iterator[None]:
    wall, cpu = time.perf_counter(), time.process_time()
    yield
    print(f"{label}: {time.perf_counter() - wall:.2f} s, {time.process_time() - cpu:.2f} CPU s")


def main(checkins: str, friends: str | None = None) -> None:
    whole = lbsn.read(checkins, friends)
    tables = export_tables(whole)
    rows, venues = tables["checkins"], tables["venues"]
    dataset, report = lbsn.read_with_report(rows[: len(rows) * 90 // 100], friends, venues)
    export = rows[len(rows) * 85 // 100 :].to_csv(index=False).encode()
    print(whole)
    with TemporaryDirectory() as root:
        save_dataset(Workspace(root), dataset, "Benchmark", "", report)
        with print_duration("Append"):
            result = lbsn.append("Benchmark", export, workspace=root)
        print(
            *result.describe(),
            f"Equals one import: {result.entry.digest == whole.digest}",
            sep="\n",
        )
        with print_duration("Append again"):
            lbsn.append("Benchmark", export, workspace=root)
        user_id = whole.users.index[whole.checkins["user"].mode()[0]]
        with print_duration("Erase the busiest user from both versions"):
            erasure = lbsn.erase(user_id, workspace=root)
        print(*erasure.describe(), sep="\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
