"""The time to plan every store of a synthetic chain at once, after the forecast is fitted.

    python benchmarks/chain.py WORKSPACE [--users 300000] [--stores 50] [--invites 2000]

The first run generates the chain and fits the forecast. Both are kept in WORKSPACE.
"""

import argparse
import resource
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from lbsn_core.campaign.planner import Planner
from lbsn_core.campaign.request import Goals, Target
from lbsn_core.data.dataset import Dataset
from lbsn_core.data.synthetic import City
from lbsn_core.io.csv_export import format_csv
from lbsn_core.methods.forecast import Forecast
from lbsn_core.services.campaigns import Campaign
from lbsn_core.services.datasets import open_workspace_with
from lbsn_core.services.models import load_or_fit_model
from lbsn_core.utils.run import Run


def generate_chain(user_count: int, store_count: int) -> Dataset:
    """Return a dataset with friendships, amounts, and 5 check-ins per user on average."""
    tables = City(users=user_count, venues=store_count, checkins=5 * user_count).generate_tables()
    amounts = np.random.default_rng(0).lognormal(2.5, 0.6, len(tables["checkins"])).round(2)
    checkins = tables["checkins"].assign(amount=amounts)
    return Dataset.from_tables(checkins, tables["friends"], tables["venues"])


@contextmanager
def print_duration(label: str) -> Iterator[None]:
    wall_start, cpu_start = time.perf_counter(), time.process_time()
    yield
    wall, cpu = time.perf_counter() - wall_start, time.process_time() - cpu_start
    print(f"{label:32} {wall:6.1f} s, {cpu:6.1f} CPU s", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("workspace", type=Path)
    parser.add_argument("--users", type=int, default=300_000)
    parser.add_argument("--stores", type=int, default=50)
    parser.add_argument("--invites", type=int, default=2000, help="per store and list")
    args = parser.parse_args()
    with print_duration("Generate and fit (not counted)"):
        dataset = generate_chain(args.users, args.stores)
        workspace = open_workspace_with(dataset, args.workspace)
        load_or_fit_model(workspace, dataset, Forecast(), Run())
    print(dataset)
    with print_duration("Whole plan"):
        with print_duration("  Open the model"):
            planner = Planner(load_or_fit_model(workspace, dataset, Forecast(), Run()))
        with print_duration("  Predict"):
            target = Target(venues=tuple(dataset.venues.index), per_venue=True)
            plan = planner.create_plan(target, Goals(invites=args.invites))
        with print_duration("  Choose teams and assign"):
            contacts = plan.list_contacts()
        with print_duration("  Reasons, CSV and brief"):
            campaign = Campaign(plan, None)
            format_csv(plan.people), campaign.render_brief()
    assert contacts["user"].is_unique
    print(contacts.groupby("list")["probability"].agg(people="size", expected="sum").round())
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20:.1f} GiB")


if __name__ == "__main__":
    main()
