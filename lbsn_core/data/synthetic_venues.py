"""The synthetic city's neighbourhoods and venues."""

from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd

from lbsn_core.utils.arrays import Floats, Indices

# Centred on Birmingham, England, so that a basemap has streets. No venue is real.
CENTRE_LAT, CENTRE_LON, TIME_ZONE = 52.481, -1.899, "Europe/London"
KM_PER_DEGREE = 111.2
WEEKS = 52


class Category(NamedTuple):
    name: str
    share: float
    peak_hours: tuple[float, float]
    weekend_ratio: float  # Visits on a Saturday, relative to a weekday.
    seasonality: float  # From -1, winter only, to 1, summer only.
    nouns: str


CATEGORIES = (
    Category("Café", 16, (8.5, 15), 1.0, 0.0, "Coffee,Café,Roasters,Espresso Bar"),
    Category("Restaurant", 18, (13, 19.5), 1.5, 0.0, "Kitchen,Bistro,Grill,Noodle House"),
    Category("Bar", 13, (18.5, 21.5), 2.2, 0.1, "Tavern,Taproom,Arms,Wine Bar"),
    Category("Bakery", 6, (8, 11), 1.4, -0.1, "Bakery,Bakehouse,Patisserie"),
    Category("Gym", 6, (7, 18), 0.6, -0.3, "Gym,Yoga,Climbing Wall"),
    Category("Park", 6, (11, 16), 2.5, 0.7, "Park,Gardens,Common"),
    Category("Shop", 14, (12, 16.5), 2.0, -0.2, "Books,Records,Outfitters,Market"),
    Category("Grocery", 7, (12, 18), 1.2, 0.0, "Grocer,Pantry,Deli"),
    Category("Museum", 3, (11.5, 14.5), 2.5, -0.1, "Gallery,Museum"),
    Category("Cinema", 3, (17, 20), 2.0, -0.4, "Cinema,Picture House"),
    Category("Nightclub", 4, (22.5, 23.5), 4.0, 0.0, "Club,Ballroom,Live Room"),
    Category("Ice cream", 4, (14, 17), 2.0, 0.9, "Gelato,Creamery"),
)
_ADJECTIVES = (
    "Amber,Blue,Brass,Copper,Crooked,Golden,Green,Hidden,Iron,Jolly,Little,Lucky,Old,Paper,Quiet,"
    "Red,Silver,Twin,Velvet,Wild"
)
_NOUNS = (
    "Acorn,Anchor,Badger,Bell,Comet,Compass,Fern,Finch,Fox,Heron,Kettle,Lantern,Maple,Meadow,Moon,"
    "Otter,Pepper,Plum,Sparrow,Willow"
)


@dataclass(frozen=True)
class SyntheticVenues:
    """Generated venues. `area_*` arrays have a row per neighbourhood, the others one per venue."""

    area_centres_km: Floats
    area_weight: Floats
    area: Indices
    category: Indices
    popularity: Floats
    first_week: Indices
    last_week: Indices
    table: pd.DataFrame


def make_venues(n_venues: int, rng: np.random.Generator) -> SyntheticVenues:
    """Generate `n_venues` venues, clustered in about sqrt(`n_venues`) / 2 neighbourhoods."""
    n_areas = max(3, round(n_venues**0.5 / 2))
    # A Fermat spiral spaces the areas evenly. Central ones have the largest weights.
    area_index = np.arange(n_areas)
    angle = 2.4 * area_index
    area_centres_km = 1.25 * np.sqrt(area_index)[:, None] * np.c_[np.cos(angle), np.sin(angle)]
    area_centres_km += rng.normal(0, 0.25, area_centres_km.shape)
    area_weight = rng.lognormal(0, 0.3, n_areas) / np.sqrt(area_index + 1)
    area = rng.choice(n_areas, n_venues, p=area_weight / area_weight.sum())

    shares = np.array([category.share for category in CATEGORIES])
    category = sample_from_rows(rng.dirichlet(shares / 3, n_areas)[area], rng)
    offsets_km = area_centres_km[area] + rng.normal(0, 0.33, (n_venues, 2))
    table = pd.DataFrame(
        {
            "name": _make_names(category, rng),
            "category": np.array([category.name for category in CATEGORIES])[category],
            "lat": CENTRE_LAT + offsets_km[:, 1] / KM_PER_DEGREE,
            "lon": CENTRE_LON + offsets_km[:, 0] / (KM_PER_DEGREE * np.cos(np.radians(CENTRE_LAT))),
        },
        index=make_ids("v", n_venues).rename("venue"),
    ).round(5)

    # Some venues open, and some close, during the year.
    uniform, week = rng.random(n_venues), rng.integers(1, WEEKS, n_venues)
    first_week, last_week = np.where(uniform < 0.15, week, 0), np.where(uniform > 0.93, week, WEEKS)
    popularity = rng.lognormal(0, 1.1, n_venues)
    return SyntheticVenues(
        area_centres_km, area_weight, area, category, popularity, first_week, last_week, table
    )


def _make_names(category: Indices, rng: np.random.Generator) -> list[str]:
    names = np.empty(len(category), object)
    for index, profile in enumerate(CATEGORIES):
        words = product(*(text.split(",") for text in (_ADJECTIVES, _NOUNS, profile.nouns)))
        pool = rng.permutation([" ".join(name) for name in words])
        names[category == index] = np.resize(pool, np.sum(category == index))
    return list(names)


def make_ids(prefix: str, count: int) -> pd.Index:
    """Return the ids from `prefix` + 1 to `prefix` + `count`, zero-padded to sort numerically."""
    return prefix + pd.RangeIndex(1, count + 1).astype("str").str.zfill(len(str(count)))


def sample_from_rows(weights: Floats, rng: np.random.Generator) -> Indices:
    """Sample one column index for each row of `weights`, in proportion to that row's values."""
    totals = weights.cumsum(axis=1)
    return (totals < rng.random((len(totals), 1)) * totals[:, -1:]).sum(axis=1)


def sample_from_groups(
    group: Indices, weight: Floats, target_groups: Indices, rng: np.random.Generator
) -> Indices:
    """Sample one item index from each of `target_groups`, in proportion to `weight`.

    `group` and `weight` have one value per item. A target group whose total weight is zero is
    replaced by all items.
    """
    order = np.argsort(group, kind="stable")
    totals = np.r_[0, weight[order].cumsum()]
    low, high = (
        totals[np.searchsorted(group[order], target_groups, side)] for side in ("left", "right")
    )
    low, high = np.where(high > low, (low, high), [[0], [totals[-1]]])
    indices = np.searchsorted(totals, rng.uniform(low, high), "right") - 1
    return order[np.minimum(indices, len(order) - 1)]
