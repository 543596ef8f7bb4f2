"""The synthetic city that is distributed with the package."""

from lbsn_core.data.dataset import Dataset
from lbsn_core.io.reading import read
from lbsn_core.utils.resources import SAMPLE_DIRECTORY

SAMPLE_NAME, SAMPLE_SOURCE = "Sample city (synthetic)", "Synthetic: nothing in it is real"
SAMPLE_FILES = {
    **{kind: SAMPLE_DIRECTORY / f"{kind}.csv" for kind in ("checkins", "friends", "venues")},
    "users": SAMPLE_DIRECTORY / "members.csv",
}
SAMPLE_NEXT_MONTH = SAMPLE_DIRECTORY / "next-month.csv"


def load_sample() -> Dataset:
    """Read the sample dataset: a synthetic city with friendships, amounts and members."""
    return read(*(SAMPLE_FILES[kind] for kind in ("checkins", "friends", "venues", "users")))
