"""Conversion between a `Dataset` and the record that stores it."""

from lbsn_core.data.activity import ActivityRule
from lbsn_core.data.dataset import Dataset
from lbsn_core.data.quarantine import Quarantine
from lbsn_core.data.screening import Screening
from lbsn_core.data.ties import TieRule
from lbsn_core.utils.record import Record

_TABLE_NAMES = "users", "venues", "checkins", "ties"
_QUARANTINE_PREFIX = "quarantined-"


def build_dataset_record(dataset: Dataset, name: str, source: str) -> Record:
    about = {
        "name": name,
        "source": source,
        "directed": dataset.directed,
        "tie_rule": dataset.tie_rule and dataset.tie_rule.model_dump(),
        "activity_rule": dataset.activity_rule and dataset.activity_rule.model_dump(),
        "screening": dataset.screening.model_dump(),
        "user_headers": dict(dataset.user_headers),
    }
    tables = {key: getattr(dataset, key) for key in _TABLE_NAMES}
    if quarantine := dataset.quarantine:
        tables |= {_QUARANTINE_PREFIX + key: table for key, table in quarantine.tables.items()}
    return Record(about, tables)


def parse_dataset_record(
    record: Record, digest: str, withdrawn_ids: tuple[str, ...] = ()
) -> Dataset:
    """Return the dataset that is stored under `digest`, without screening it."""
    for name, table in record.tables.items():
        if name.endswith("checkins") and "time" in table:
            table["time"] = table["time"].dt.as_unit("s")  # Parquet's coarsest is the millisecond.
    quarantined = {
        name.removeprefix(_QUARANTINE_PREFIX): table
        for name, table in record.tables.items()
        if name.startswith(_QUARANTINE_PREFIX)
    }
    rule, activity_rule = record.about.get("tie_rule"), record.about.get("activity_rule")
    dataset = Dataset(
        **{name: record.tables[name] for name in _TABLE_NAMES},
        directed=record.about["directed"],
        tie_rule=rule and TieRule(**rule),
        activity_rule=activity_rule and ActivityRule(**activity_rule),
        screening=Screening(**record.about.get("screening", {})),
        quarantine=Quarantine(**quarantined) if quarantined else None,
        user_headers=record.about.get("user_headers", {}),
        withdrawn_ids=withdrawn_ids,
    )
    # Keep the stored digest: a later pandas might hash the same content differently.
    vars(dataset)["digest"] = digest
    return dataset
