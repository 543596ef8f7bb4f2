"""Observed facts about candidate sites for a new venue. No model is involved."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from lbsn_core.campaign.request import Site, SiteQuery, Target
from lbsn_core.data.dataset import SECONDS_PER_DAY, Dataset
from lbsn_core.data.geometry import compute_distance_km
from lbsn_core.data.labels import label_venues
from lbsn_core.utils.errors import InputError
from lbsn_core.utils.formatting import format_count

OWN_SITE_NAME = "This site"
_SAME_SITE_DEGREES = 1e-5  # About 1 m.
# The heading and the format string of each column that is shown to people.
FACT_FORMATS = {
    "active_people": ("Active people", "{:,.0f}"),
    "checkins": ("Their check-ins", "{:,.0f}"),
    "venues": ("Venues", "{:,.0f}"),
    "same_category_venues": ("Same category", "{:,.0f}"),
    "chain_customers": ("Already your customers", "{:,.0f}"),
    "chain_share": ("Overlap", "{:.0%}"),
    "nearest_store_km": ("Your nearest store", "{:,.1f} km"),
}


@dataclass(frozen=True, eq=False)
class SiteComparison:
    """The facts for `query`. `table` has a row per site, in the order given.

    A venue is *nearby* within `query.radius` km. A fact whose input is missing is NA.

    site, lat, lon:       the site's label and position.
    active_people:        distinct users with a check-in nearby in the last `active_days`.
    checkins:             those check-ins.
    venues:               nearby venues.
    same_category_venues: those of `query.category`.
    chain_customers:      active people who have ever visited one of `query.stores`.
    chain_share:          their share of the active people.
    nearest_store_km:     the distance to the nearest of `query.stores`.
    nearest_checkin_km:   the distance to the nearest venue with any check-in.
    summary:              the facts in words.

    `active_days` is None if the dataset has no times, and every check-in then counts.
    """

    query: SiteQuery
    active_days: int | None
    table: pd.DataFrame

    @property
    def caption(self) -> str:
        period = f" in the data's last {self.active_days:,} days" if self.active_days else ""
        return (
            f"Observed within {self.query.radius:g} km of each site, not predicted. "
            f"Active people checked in there{period}."
        )

    def format_cells(self) -> pd.DataFrame:
        """Return text with a row per site, and a column per fact that any site has."""
        cells = {"Site": self.table["site"]}
        for column, (heading, pattern) in FACT_FORMATS.items():
            values = self.table[column].tolist()
            if self.table[column].notna().any():
                texts = ["" if pd.isna(value) else pattern.format(value) for value in values]
                cells[heading] = pd.Series(texts)
        return pd.DataFrame(cells)

    def list_warnings(self) -> list[str]:
        """Return the label and the summary of each site that has no active people."""
        empty_sites = self.table[self.table["active_people"] == 0]
        return list(empty_sites["site"] + ": " + empty_sites["summary"])


def resolve_category(dataset: Dataset, category: str | None) -> str | None:
    """Return the dataset's spelling of `category`. Raise `InputError` if no venue has it."""
    if category is None:
        return None
    dataset.require("categories", "A new venue's category")
    names = {name.casefold(): name for name in dataset.venues["category"].dropna().unique()}
    if category.casefold() not in names:
        raise InputError(f"No venue in this dataset has the category {category!r}.")
    return names[category.casefold()]


def compute_target_facts(dataset: Dataset, target: Target) -> SiteComparison | None:
    """Compare the site of a target without history with `target.sites`; None for other targets."""
    query = _build_site_query(dataset, target)
    return None if query is None else compute_site_facts(dataset, query)


def _build_site_query(dataset: Dataset, target: Target) -> SiteQuery | None:
    """Return the query for a target without history: its own sites, then `target.sites`.

    Return None if the target has a check-in or lacks coordinates.
    """
    fields: dict[str, Any] = {name: getattr(target, name) for name in SiteQuery.model_fields}
    if target.lat is not None and target.lon is not None:
        own = Site(lat=target.lat, lon=target.lon, name=OWN_SITE_NAME)
        for site in target.sites:  # A candidate at the same position supplies the name.
            if max(abs(site.lat - own.lat), abs(site.lon - own.lon)) < _SAME_SITE_DEGREES:
                own = site
        fields["sites"] = tuple(dict.fromkeys([own, *target.sites]))
        return SiteQuery(**fields)
    indices = pd.unique(dataset.venue_indices(list(target.venues)))
    venues = dataset.venues.iloc[indices].dropna(subset=["lat", "lon"])
    if venues.empty or dataset.visitor_counts[indices].any():
        return None
    rows = zip(venues["lat"], venues["lon"], label_venues(venues), strict=True)
    fields.update(sites=tuple(rows), category=next(iter(venues["category"].mode()), None))
    return SiteQuery(**fields)


def compute_site_facts(dataset: Dataset, query: SiteQuery) -> SiteComparison:
    """Count the people and venues around each of `query.sites`.

    Raises:
        InputError: There is no site, the dataset has no coordinates, or the category or a store
            is unknown.
    """
    dataset.require("coordinates", "Comparing sites")
    if not query.sites:
        raise InputError("Name at least one site.", parameter="site", values=["52.48,-1.9"])
    category = resolve_category(dataset, query.category)
    in_category = (dataset.venues["category"] == category).to_numpy()
    stores = dataset.venue_indices(list(query.stores))
    is_customer = np.zeros(dataset.n_users, bool)
    is_customer[dataset.visitors[stores].indices] = True
    active_days, recent = None, dataset.checkins
    if "times" in dataset.features:
        active_days = query.active_days
        recent = recent[dataset.seconds >= dataset.seconds[-1] - active_days * SECONDS_PER_DAY]
    recent_users, recent_venues = recent["user"].to_numpy(), recent["venue"].to_numpy()
    lat, lon = dataset.venues[["lat", "lon"]].to_numpy().T

    rows = []
    for site in query.sites:
        distances = compute_distance_km(lat, lon, *np.array([site.lat, site.lon]))
        is_nearby = distances <= query.radius
        checkin_users = recent_users[is_nearby[recent_venues]]
        people = np.unique(checkin_users)
        rows.append(
            {
                "site": site.label,
                "lat": site.lat,
                "lon": site.lon,
                "active_people": len(people),
                "checkins": len(checkin_users),
                "venues": is_nearby.sum(),
                "same_category_venues": (is_nearby & in_category).sum() if category else None,
                "chain_customers": is_customer[people].sum() if len(stores) else None,
                "chain_share": is_customer[people].mean() if len(stores) and len(people) else None,
                "nearest_store_km": pd.Series(distances[stores]).min(),
                "nearest_checkin_km": pd.Series(distances[dataset.visitor_counts > 0]).min(),
            }
        )
    table = pd.DataFrame(rows).astype(
        {"same_category_venues": "Int64", "chain_customers": "Int64", "chain_share": float}
    )
    summaries = [_describe_site(row, query.radius, active_days) for _, row in table.iterrows()]
    return SiteComparison(query, active_days, table.assign(summary=summaries))


def _describe_site(facts: pd.Series, radius_km: float, active_days: int | None) -> str:
    scope = f"within {radius_km:g} km"
    if not (distance := facts["nearest_checkin_km"]) <= radius_km:
        decimals = 0 if distance >= 10 else 2
        closest = "" if pd.isna(distance) else f" The closest is {distance:,.{decimals}f} km away."
        return f"Nobody is near. This dataset has no check-in {scope}.{closest}"
    if active_days:
        scope += f" in the last {format_count(active_days, 'day')}"
    if not facts["active_people"]:
        return f"Nobody has checked in {scope}."
    text = f"{format_count(facts['active_people'], 'person', 'people')} checked in {scope}"
    if pd.notna(facts["chain_share"]):
        text += f", {facts['chain_share']:.0%} of whom have been to one of your stores"
    if pd.notna(venue_count := facts["same_category_venues"]):
        text += f". That area has {format_count(venue_count, 'venue')} of the same category"
    return text + "."
