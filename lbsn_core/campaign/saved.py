"""A named campaign, as a draft or launched, and its stored form."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any, Literal, Self

import pandas as pd

from lbsn_core.campaign.launch import Launch, LaunchSettings
from lbsn_core.campaign.request import Goals, Target
from lbsn_core.campaign.totals import ExpectedTotal
from lbsn_core.campaign.window import Window
from lbsn_core.data.dataset import Dataset
from lbsn_core.data.labels import label_venues
from lbsn_core.utils.record import Record
from lbsn_core.utils.settings import Settings

type Status = Literal["draft", "running", "finished"]
# A campaign's settings as JSON values, which need not be valid while it is a draft: the fields of
# `Target`, `Goals` and `LaunchSettings`, `horizon`, the target's `kind` and a single `venue`.
type Options = Mapping[str, Any]

ONE_VENUE, CHAIN, NEW_VENUE = "venue", "chain", "new"
PEOPLE_OPTIONS = "pinned", "invited", "excluded"
_CHAIN_FIELDS = {"venues", "per_venue"}


@dataclass(frozen=True)
class CampaignRequest:
    """Every validated setting of a campaign. `horizon` is in days, or None for the default."""

    target: Target
    goals: Goals
    horizon: float | None
    settings: LaunchSettings

    @classmethod
    def parse_options(cls, options: Options) -> Self:
        """Validate `options`, ignoring those of other kinds of target. Raises `InputError`."""

        def select_fields(settings_class: type[Settings]) -> dict[str, Any]:
            return {name: options[name] for name in settings_class.model_fields if name in options}

        fields, kind = select_fields(Target), options.get("kind", ONE_VENUE)
        if kind == ONE_VENUE:
            fields = {"venues": [options["venue"]]}
        else:
            is_chain = kind == CHAIN
            fields = {name: fields[name] for name in fields if (name in _CHAIN_FIELDS) == is_chain}
        goals, settings = select_fields(Goals), select_fields(LaunchSettings)
        horizon = options.get("horizon")
        return cls(Target(**fields), Goals(**goals), horizon, LaunchSettings(**settings))

    def dump_options(self) -> dict[str, Any]:
        """Return the options that `parse_options` turns into this request."""
        target, options = self.target, dict[str, Any](horizon=self.horizon)
        for part in target, self.goals, self.settings:
            options |= part.model_dump(mode="json")
        options["sites"] = [
            f"{site.lat}, {site.lon}, {site.name}".removesuffix(", ") for site in target.sites
        ]
        if len(target.venues) == 1 and not target.per_venue:
            return options | {"kind": ONE_VENUE, "venue": target.venues[0]}
        return options | {"kind": CHAIN if target.venues else NEW_VENUE}


@dataclass(frozen=True)
class CampaignSummary:
    """What is known of a campaign without reading its people.

    Attributes:
        key: Its id, which renaming keeps.
        name: "" for a draft that the user has not named.
        options: Without `PEOPLE_OPTIONS`, unless this is a `SavedCampaign`.
        window: None for a draft.
    """

    key: str
    name: str
    options: Options
    window: Window | None

    @classmethod
    def parse_metadata(cls, key: str, about: Mapping[str, Any]) -> CampaignSummary:
        launch = about["launch"]
        window = Window(pd.Timestamp(launch["start"]), launch["days"]) if launch else None
        return CampaignSummary(key, about["name"], about["options"], window)

    def get_status(self, dataset: Dataset) -> Status:
        """Return "finished" once `dataset` covers the whole horizon."""
        if self.window is None:
            return "draft"
        is_covered = self.window.count_covered_days(dataset) >= self.window.days
        return "finished" if is_covered else "running"


@dataclass(frozen=True)
class SavedCampaign(CampaignSummary):
    """A campaign with its people. `launch` is None for a draft."""

    launch: Launch | None = None

    @classmethod
    def parse_record(cls, key: str, record: Record) -> Self:
        summary, people = cls.parse_metadata(key, record.about), record.tables["people"]
        options = dict(summary.options)
        for name in PEOPLE_OPTIONS:
            options[name] = people["user"][people["option"] == name].tolist()
        launch = None
        if summary.window:
            about = record.about["launch"]
            launch = Launch(
                record.tables["contacts"].reset_index(drop=True),
                record.tables["followers"],
                summary.window,
                pd.Timestamp(about["launched_at"]),
                about["venue_labels"],
                about["person_count"],
                {group: ExpectedTotal(**total) for group, total in about["forecasts"].items()},
                record.tables.get("brief"),
            )
        return cls(key, summary.name, options, summary.window, launch)

    def build_record(self) -> Record:
        """Return the stored form, in which people appear only in rows that erasure can find."""
        options = dict(self.options)
        rows = [(name, entry, entry) for name in PEOPLE_OPTIONS for entry in options.pop(name, ())]
        # An exclusion may be an address, so each entry is also a `contact`.
        tables = {"people": pd.DataFrame(rows, columns=["option", "user", "contact"], dtype="str")}
        about: dict[str, Any] = {"name": self.name, "options": options, "launch": None}
        if launch := self.launch:
            tables |= {"contacts": launch.contacts, "followers": launch.followers}
            if launch.brief is not None:
                tables["brief"] = launch.brief
            about["launch"] = {
                "start": launch.window.start.isoformat(),
                "days": launch.window.days,
                "launched_at": launch.launched_at.isoformat(),
                "venue_labels": launch.venue_labels,
                "person_count": launch.person_count,
                "forecasts": {group: asdict(total) for group, total in launch.forecasts.items()},
            }
        return Record(about, tables)


def label_target(dataset: Dataset, options: Options) -> str:
    """Return the venue's label, a chain's first label and a count, or "New venue"."""
    kind = options.get("kind", ONE_VENUE)
    if kind == NEW_VENUE:
        return f"New {options.get('category') or 'venue'}"
    venue_ids = options.get("venues", ()) if kind == CHAIN else [options["venue"]]
    if not venue_ids:
        return "A chain"
    first = label_venues(dataset.venues.reindex(venue_ids[:1])).iloc[0]
    return f"{first} and {len(venue_ids) - 1} more" if len(venue_ids) > 1 else first
