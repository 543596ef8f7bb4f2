"""The accuracy of `lbsn visitors`: its totals and its 80% intervals, on held-out periods.

    python benchmarks/visitors.py DIRECTORY...

Each directory holds one .csv.gz file of check-ins and, optionally, friends.csv. The history ends at
50%, 60%, 70% and 80% of the file's span, and the horizon is a quarter of the history. The 100
venues with the most past visitors are scored.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

import lbsn
from lbsn_core.data.dataset import SECONDS_PER_DAY

CUTOFF_SHARES = (0.5, 0.6, 0.7, 0.8)
VENUE_COUNT = 100


def score_cutoff(dataset: lbsn.Dataset, share: float) -> dict[str, float]:
    """Return the predicted total over the actual one, and the share of intervals that hold."""
    seconds, user = dataset.seconds, dataset.checkins["user"].to_numpy()
    is_past = seconds <= seconds[0] + share * np.ptp(seconds)
    horizon = np.ptp(seconds[is_past]) / 4
    is_future = ~is_past & (seconds <= seconds[is_past][-1] + horizon)
    history = dataset.with_checkins(is_past)
    venues = np.argsort(-history.visitor_counts, kind="stable")[:VENUE_COUNT]
    actual = dataset.with_checkins(is_future & np.isin(user, user[is_past])).visitor_counts[venues]
    model = lbsn.fit(history.compacted(), horizon=round(horizon / SECONDS_PER_DAY, 2))
    table = lbsn.visitors(model, list(dataset.venues.index[venues]))
    return {
        "total ratio": table["expected"].sum() / actual.sum(),
        "coverage": np.mean((table["low"] <= actual) & (actual <= table["high"])),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("directories", nargs="+", type=Path)
    rows = {}
    for directory in parser.parse_args().directories:
        friends = next(directory.glob("friends.csv"), None)
        dataset = lbsn.read(next(directory.glob("*.csv.gz")), friends)
        rows |= {(directory.name, share): score_cutoff(dataset, share) for share in CUTOFF_SHARES}
    table = pd.DataFrame(rows).T
    error_factor = np.exp(np.log(table["total ratio"]).abs().mean())
    print(table.round(2).to_string())
    print(f"coverage {table['coverage'].mean():.2f}, typical error factor {error_factor:.2f}")


if __name__ == "__main__":
    main()
