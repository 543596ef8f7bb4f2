"""Whether regulars at risk come less than other regulars, and whether expected spend holds.

    python benchmarks/regulars.py CHECKINS [--friends FILE]

Lists are made at the backtest's cutoff for the venues with most regulars, and checked against the
rest of the data.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

import lbsn
from lbsn_core.campaign.backtest import split_for_backtest
from lbsn_core.campaign.probabilities import MIN_REGULAR_DAYS, VisitProbabilities
from lbsn_core.campaign.request import Goals
from lbsn_core.campaign.selection import AT_RISK_REGULARS, UserSelector
from lbsn_core.campaign.spend import SpendModel
from lbsn_core.evaluation.splits import Split

VENUE_COUNT = 300


def list_outcomes(
    dataset: lbsn.Dataset, split: Split, probabilities: VisitProbabilities
) -> pd.DataFrame:
    """Return a row for each group of past visitors and each of its users."""
    history, statistics = split.history, probabilities.visitor_statistics
    venue = dataset.venue_indices(list(probabilities.venue_table.index))[0]
    future = dataset.checkins[
        (dataset.seconds >= split.cutoff) & (dataset.checkins["venue"] == venue)
    ]
    future = future.assign(
        user=history.users.index.get_indexer(dataset.users.index)[future["user"]]
    )
    table = pd.DataFrame(
        {
            "forecast": probabilities.any_visit[statistics.index],
            "came": statistics.index.isin(future["user"]),
        },
        statistics.index,
    )
    if "amounts" in dataset.features:
        table["expected spend"] = SpendModel(probabilities).estimate_spend(table.index.to_numpy())
        table["spend"] = future.groupby("user")["amount"].sum().reindex(table.index, fill_value=0)
    selector = UserSelector([probabilities], Goals(), 0, np.zeros(history.n_users, bool))
    groups = {
        "other regulars": statistics.query("regular and not (lapsed or at_risk)").index,
        "at risk": statistics.query("at_risk").index,
        "at risk, listed": selector.invitees[AT_RISK_REGULARS].users,
        "lapsed": statistics.query("lapsed").index,
        "all past visitors": statistics.index,
    }
    return pd.concat({name: table.loc[users] for name, users in groups.items()}, names=["group"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("checkins", type=Path)
    parser.add_argument("--friends", type=Path)
    args = parser.parse_args()
    dataset = lbsn.read(args.checkins, friends=args.friends)
    split, method = split_for_backtest(dataset, None)
    model = method.fit(split.history)
    frequent_counts = (split.history.visits >= MIN_REGULAR_DAYS).sum(axis=0)
    venues = np.argsort(-frequent_counts, kind="stable")[:VENUE_COUNT]
    groups = pd.concat(
        list_outcomes(dataset, split, VisitProbabilities.from_model(model, venue))
        for venue in venues[:, None]
    ).groupby("group", sort=False)
    print(f"{len(venues)} venues, {split.days} days")
    print(groups.mean().assign(people=groups.size()).round(3).to_string())


if __name__ == "__main__":
    main()
