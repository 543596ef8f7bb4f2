"""The sample's files: the synthetic city with amounts, members and a following month.

`python -m lbsn_core.data.synthetic_sample DIRECTORY` writes them.
"""

import sys
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from lbsn_core.data.synthetic import City
from lbsn_core.utils.files import open_atomic

_NEXT_MONTH_WEEKS = 5
_CONSENT_RATE = 0.92
_MEDIAN_AMOUNTS = {
    "Café": 6, "Restaurant": 32, "Bar": 18, "Bakery": 5, "Gym": 9, "Park": 3, "Shop": 24,
    "Grocery": 21, "Museum": 11, "Cinema": 15, "Nightclub": 28, "Ice cream": 5,
}  # fmt: skip
# Display names are a colour and an animal, so that none is a person's.
_COLOURS = (
    "Amber Aqua Ash Azure Beige Blue Bronze Brown Cherry Cobalt Copper Coral Cream Crimson Cyan "
    "Ebony Gold Green Grey Hazel Indigo Ivory Jade Khaki Lemon Lilac Lime Magenta Maroon Mauve "
    "Mint Navy Ochre Olive Orange Peach Pearl Pink Plum Red Rose Ruby Rust Sage Teal"
)
_ANIMALS = (
    "Badger Bear Beaver Bison Crane Deer Dove Eagle Elk Falcon Ferret Finch Fox Gecko Goose Hare "
    "Hawk Heron Ibis Jay Koala Lark Lemur Lynx Marten Mole Moose Newt Otter Owl Panda Puffin "
    "Quail Raven Robin Seal Shrew Stoat Stork Swan Swift Tapir Tern Vole Wren"
)


def generate_sample_tables() -> dict[str, pd.DataFrame]:
    """Return the sample's tables, by file name."""
    city = City()
    checkins, friends, venues = city.generate_tables(_NEXT_MONTH_WEEKS).values()
    rng = np.random.default_rng([city.seed, 2])
    user, ids = pd.factorize(checkins["user"], sort=True)
    medians = checkins["venue"].map(venues["category"]).map(_MEDIAN_AMOUNTS)
    factors = rng.lognormal(0, 0.3, len(ids))[user] * rng.lognormal(0, 0.35, len(user))
    checkins = checkins.drop(columns="utc_offset").assign(amount=(medians * factors).round(1))
    order = ["time", "user", "venue"]
    return {
        "checkins.csv": checkins[: city.checkins].sort_values(order),
        "next-month.csv": checkins[city.checkins :].sort_values(order),
        "friends.csv": friends,
        "venues.csv": venues.reset_index(),
        "members.csv": _generate_members(ids, friends, rng),
    }


def _generate_members(
    ids: pd.Index, friends: pd.DataFrame, rng: np.random.Generator
) -> pd.DataFrame:
    pairs = list(map(" ".join, product(_COLOURS.split(), _ANIMALS.split())))
    names = pd.Series(rng.choice(pairs, len(ids), replace=False))
    friend_counts = friends.stack().value_counts().reindex(ids, fill_value=0).to_numpy()
    costs = (20 + friend_counts) * rng.lognormal(0, 0.25, len(ids))
    return pd.DataFrame(
        {
            "user": ids,
            "name": names,
            "email": names.str.lower().str.replace(" ", ".") + "@example.org",
            "consent": np.where(rng.random(len(ids)) < _CONSENT_RATE, "yes", "no"),
            "cost": costs.round().astype(int),
        }
    )


if __name__ == "__main__":
    for file_name, table in generate_sample_tables().items():
        with open_atomic(Path(sys.argv[1]) / file_name) as file:
            table.to_csv(file, index=False)
