"""The validated inputs of a campaign plan."""

import csv
import re
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from lbsn_core.utils.errors import InputError
from lbsn_core.utils.settings import Settings

MAX_CHAIN_VENUES = 200
MAX_SITES = 200
MAX_INVITES = 100_000


class Site(Settings):
    """A candidate position for a new venue, in degrees."""

    lat: float = Field(ge=-90, le=90)
    lon: float = Field(ge=-180, le=180)
    name: str = ""

    @classmethod
    def parse_text(cls, text: str) -> Self:
        """Parse "LAT,LON" or "LAT,LON,NAME". Raise `InputError` for anything else."""
        try:
            lat, lon, *name = next(csv.reader([text], skipinitialspace=True))
            position = {"lat": float(lat), "lon": float(lon)}
        except ValueError, csv.Error:
            raise InputError(
                f"The site {text!r} is not a latitude, a longitude and an optional name, "
                "such as: 52.48, -1.9, High Street."
            ) from None
        if re.match(r"(\s*-?\d+,\d+\s*(,|$)){2}", text):
            raise InputError(
                f"The site {text!r} seems to have decimal commas. Use points, as in: 52.48, -1.9."
            )
        return cls(**position, name=", ".join(filter(None, map(str.strip, name))))

    @property
    def label(self) -> str:
        return self.name or f"{self.lat:.4f}, {self.lon:.4f}"


def _convert_to_site(value: Any) -> Any:
    """Convert text or (lat, lon[, name]) to a `Site`, and leave other values to pydantic."""
    if isinstance(value, str):
        return Site.parse_text(value)
    if isinstance(value, tuple | list) and len(value) in (2, 3):
        return Site(**dict(zip(Site.model_fields, value, strict=False)))
    return value


class SiteQuery(Settings):
    """Candidate `sites` for a new venue, and the ids of its chain's existing `stores`."""

    sites: tuple[Annotated[Site, BeforeValidator(_convert_to_site)], ...] = Field(
        default=(), max_length=MAX_SITES
    )
    stores: tuple[str, ...] = Field(default=(), max_length=MAX_CHAIN_VENUES)
    category: str | None = Field(
        default=None, title="Category", description="Category of a new venue."
    )
    radius: float = Field(
        default=1,
        ge=0.1,
        le=100,
        title="Radius (km)",
        description="Kilometres around a site in which people and venues are counted.",
    )
    active_days: int = Field(
        default=90,
        ge=1,
        le=36_500,
        title="Active in the last (days)",
        description="Only check-ins in this many days at the end of the data count around a site.",
    )


class Target(SiteQuery):
    """One venue, a chain of `venues` that count as one, or a new venue's location and category.

    With `per_venue`, each of `venues` has lists of its own, and no user is on more than one.
    A new venue's location is compared with the other candidate `sites`.
    """

    venues: tuple[str, ...] = Field(default=(), max_length=MAX_CHAIN_VENUES)
    lat: float | None = Field(
        default=None, ge=-90, le=90, title="Latitude", description="Latitude of a new venue."
    )
    lon: float | None = Field(
        default=None, ge=-180, le=180, title="Longitude", description="Longitude of a new venue."
    )
    per_venue: bool = Field(
        default=False,
        title="Plan each store",
        description="Give each venue its own team and lists, with each person at one venue only.",
    )

    @model_validator(mode="after")
    def _validate_target_kind(self) -> Self:
        if (self.lat is None) != (self.lon is None):
            raise ValueError("A new venue needs both a latitude and a longitude.")
        if (self.sites or self.stores) and self.lat is None:
            raise ValueError("Other sites and stores need a new venue's latitude and longitude.")
        if bool(self.venues) == (self.lat is not None or self.category is not None):
            raise ValueError("Name either venues, or a new venue's coordinates and category.")
        if self.per_venue and not self.venues:
            raise ValueError("A plan for each store needs existing venues, not a new venue.")
        return self


class Goals(Settings):
    """The sizes of a plan's lists, its budget, and the users to include or exclude.

    With `Target.per_venue`, `team_size` and `invites` apply to each venue, and `budget` to all
    venues together.
    """

    team_size: int = Field(
        default=10,
        ge=1,
        le=200,
        title="People to recruit",
        description="How many people to recruit, where there is no budget.",
    )
    budget: float | None = Field(
        default=None,
        ge=0,
        le=1e12,
        title="Budget",
        description="For recruits alone: take as many as this pays for, instead of a fixed number.",
    )
    base_cost: float = Field(
        default=20,
        ge=0,
        le=1e9,
        title="Cost per person",
        description="For anyone with no cost in the users file.",
    )
    cost_per_follower: float = Field(
        default=1,
        ge=0,
        le=1e9,
        title="Plus, per follower",
        description="Added for each follower of anyone with no cost in the users file.",
    )
    invites: int = Field(
        default=50,
        ge=1,
        le=MAX_INVITES,
        title="Invitations per list",
        description="How many to invite on each list: new customers, lapsed and at-risk regulars.",
    )
    invite_cost: float = Field(
        default=1,
        ge=0,
        le=1e9,
        title="Cost per invitation",
        description="What one invitation costs, with any voucher. It is not part of the budget.",
    )
    margin: float = Field(
        default=1,
        ge=0.01,
        le=1,
        title="Margin",
        description="The share of what customers spend that you keep, such as 0.3 for 30%.",
    )
    # User ids: always on the team, always invited, and on no list. `excluded` may also hold
    # contact addresses and unknown ids.
    pinned: tuple[str, ...] = Field(default=(), max_length=200)
    invited: tuple[str, ...] = Field(default=(), max_length=2000)
    excluded: tuple[str, ...] = ()

    @model_validator(mode="after")
    def _validate_user_ids(self) -> Self:
        if conflicts := {*self.pinned, *self.invited} & set(self.excluded):
            raise ValueError(f"{min(conflicts)!r} is both pinned and excluded.")
        return self
