"""Reading of files and DataFrames into a `Dataset` and an `ImportReport`."""

import warnings
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import pandas as pd

from lbsn_core.data.activity import ActivityRule
from lbsn_core.data.consent import is_consent_header
from lbsn_core.data.dataset import Dataset
from lbsn_core.data.filters import Filter
from lbsn_core.data.report import ImportReport
from lbsn_core.data.schema import TABLE_KINDS, TableKind
from lbsn_core.data.screening import Overrides, screen_dataset
from lbsn_core.data.screening_report import describe_quarantine
from lbsn_core.data.ties import TieRule
from lbsn_core.io.archive import ExportedScreening, describe_for_manifest, export_tables
from lbsn_core.io.assembly import assemble_dataset
from lbsn_core.io.corrections import Corrections
from lbsn_core.io.formats import open_table
from lbsn_core.io.input_table import InputTable
from lbsn_core.io.kinds import infer_kind
from lbsn_core.io.limits import LIMITS, Limits
from lbsn_core.io.sources import Part, Source, unpack_source
from lbsn_core.io.table import EmptyTableError, Table, TableOptions
from lbsn_core.io.validation import is_streamable, validate_inputs
from lbsn_core.utils.errors import InputError

type Sources = Source | list[Source] | tuple[Source, ...]


def read(
    checkins: Sources,
    friends: Sources | None = None,
    venues: Sources | None = None,
    users: Sources | None = None,
    **options: Any,
) -> Dataset:
    """Return the dataset of `read_with_report`, and warn of the rows that it leaves out."""
    dataset, report = read_with_report(checkins, friends, venues, users, **options)
    if len(report.rejected):
        warnings.warn(f"{report.describe_rejection()} read_with_report lists them.", stacklevel=2)
    for sentence in report.list_omissions():
        warnings.warn(sentence, stacklevel=2)
    for sentence in report.quarantined:
        warnings.warn(f"{sentence} Dataset.with_overrides changes that.", stacklevel=2)
    return dataset


def read_with_report(
    checkins: Sources,
    friends: Sources | None = None,
    venues: Sources | None = None,
    users: Sources | None = None,
    *,
    directed: bool = False,
    infer_ties: TieRule | bool = False,
    shared_ids: str | Sequence[str] = (),
    person_ids: str | Sequence[str] = (),
    keep_isolated_dates: bool | None = None,
    crop: Filter | None = None,
    limits: Limits = LIMITS,
    **corrections: Any,
) -> tuple[Dataset, ImportReport]:
    """Read a dataset, and return it with a report that accounts for every row.

    Each source is a path, bytes, an `Upload` or a DataFrame. A list of sources is concatenated.

    Args:
        checkins: The check-ins. A zip or workbook also supplies the tables that are not passed.
        friends: The friendships.
        venues: Venue details, which override those in `checkins`.
        users: User details.
        directed: Whether each tie means that the user follows the friend. Headers such as
            `follower` and `followee` imply it.
        infer_ties: The rule that infers ties from co-presence, or True for the default rule.
        shared_ids, person_ids: User ids to count as anonymous trade, or as one person each,
            whatever their behaviour.
        keep_isolated_dates: Whether to use check-ins that are dated far from the rest.
        crop: A filter to apply. Its area and dates apply while large files are streamed, so that
            `limits` bind only the rows that are kept.
        limits: The maximum size of each file.
        **corrections: The fields of `Corrections`.

    Raises:
        InputError: A file is missing, unreadable, ambiguous or too large, or has no usable row.
    """
    overrides = Corrections(**corrections)
    ids: dict[str, Any] = {"shared_ids": shared_ids, "person_ids": person_ids}
    screening_overrides = Overrides(**ids, keep_isolated_dates=keep_isolated_dates)
    sources = [
        (kind, source)
        for kind, argument in zip(TABLE_KINDS, (checkins, friends, venues, users), strict=True)
        for source in (argument if isinstance(argument, list | tuple) else [argument])
        if source is not None
    ]
    absent = TABLE_KINDS.keys() - {kind for kind, _ in sources}
    inputs, skipped = [], []
    for kind, source in sources:
        parts = unpack_source(source, limits, is_streamed=is_streamable(crop))
        if len(parts) == 1:
            inputs.append(InputTable(parts[0], kind, overrides))
            continue
        kinds = {
            part: _infer_part_kind(InputTable(part, kind, overrides), limits, crop)
            for part in parts
        }
        if kind not in kinds.values():
            names = ", ".join(part.name for part in parts)
            raise InputError(f"None of {names} holds {TABLE_KINDS[kind]} under known column names.")
        for part, part_kind in kinds.items():
            if part_kind and (part_kind == kind or (kind == "checkins" and part_kind in absent)):
                inputs.append(InputTable(part, part_kind, overrides))
            else:
                skipped.append(part.name)
    directed = directed or any(source.part.manifest.get("directed") for source in inputs[:1])
    rule = TieRule() if infer_ties is True else infer_ties or None
    dataset, report = read_inputs(
        inputs,
        directed=directed,
        infer_ties=rule,
        overrides=screening_overrides,
        crop=crop,
        limits=limits,
    )
    if unused := sorted(set(skipped) - {file.name for file in report.files}):
        report.files[0].notes.append(f"Not used from beside it: {', '.join(unused)}.")
    return dataset, report


def preview_table(part: Part, options: TableOptions) -> Table:
    """Return the first `HEAD_ROWS` rows of `part`, from which its kind and roles are inferred."""
    return open_table(part, replace(options, head_only=True))


def _infer_part_kind(
    candidate: InputTable, limits: Limits, crop: Filter | None
) -> TableKind | None:
    if candidate.part.declared_kind:
        return candidate.part.declared_kind
    try:
        options = replace(candidate.build_options(limits), is_streamed=is_streamable(crop))
        head = preview_table(candidate.part, options)
    except EmptyTableError:
        return None
    if any(candidate.corrections.get_columns(candidate.kind).values()):
        with suppress(InputError):
            candidate.resolve_roles(head)
            return candidate.kind
    return infer_kind(head.cells, head.has_header, candidate.part.name)


def read_inputs(
    inputs: Sequence[InputTable],
    *,
    directed: bool = False,
    infer_ties: TieRule | None = None,
    overrides: Overrides | None = None,
    crop: Filter | None = None,
    limits: Limits = LIMITS,
) -> tuple[Dataset, ImportReport]:
    """Read `inputs`, concatenating the tables of each kind. See `read_with_report`."""
    if not any(source.kind == "checkins" for source in inputs):
        raise InputError("Add a file of check-ins: a user and a venue on each row.")
    validated, files, rejected, directed = validate_inputs(inputs, directed, crop, limits)
    manifest = inputs[0].part.manifest
    listed_venues = [rows["venue"] for rows in validated.rows["venues"]]
    user_ids = [user for rows in validated.rows["users"] for user in rows["user"].tolist()]
    dataset = assemble_dataset(validated, directed)
    if infer_ties is None and manifest.get("tie_rule") and dataset.ties.empty:
        infer_ties = TieRule(**manifest["tie_rule"])
    dataset = _screen_inputs(dataset, inputs, listed_venues, overrides or Overrides())
    if crop and str(crop):
        dataset = crop.apply(dataset)
        files[0].notes.append(f"Filtered after these rows were counted: {crop}.")
    if infer_ties:
        dataset = dataset.with_inferred_ties(infer_ties)
    counts, quarantined = dict(validated.counts), describe_quarantine(dataset)
    listed_users = pd.Index(user_ids, dtype="str")
    report = ImportReport(files, rejected, counts, quarantined, validated.unmatched, listed_users)
    return dataset, report


def _screen_inputs(
    dataset: Dataset, inputs: Sequence[InputTable], listings: list[pd.Series], overrides: Overrides
) -> Dataset:
    """Screen `dataset`, continuing from the manifest if its check-ins include an export's.

    `listings` has the ids of each venues table.
    """
    listed = pd.concat(listings) if listings else pd.Series([], dtype="str")
    manifests = [source.part.manifest for source in inputs if source.kind == "checkins"]
    if rule := manifests[0].get("activity_rule"):
        dataset = replace(dataset, activity_rule=ActivityRule(**rule))
    if not (content := next(filter(None, (item.get("screening") for item in manifests)), None)):
        return screen_dataset(dataset, overrides, listed)
    if not isinstance(content, dict):
        raise InputError("The export's manifest is damaged. Unzip it and load the CSV files.")
    export = ExportedScreening(**content)
    # The export lists each of its unlisted venues once, so only a second listing counts.
    listed = listed[~listed.isin(export.unlisted_venues) | listed.duplicated()]
    has_new_rows = len(dataset.checkins) != export.checkin_count
    return screen_dataset(dataset, overrides, listed, export.screening, has_new_rows=has_new_rows)


def extend_dataset(
    dataset: Dataset,
    inputs: Sequence[InputTable],
    *,
    directed: bool = False,
    limits: Limits = LIMITS,
) -> tuple[Dataset, ImportReport]:
    """Return a copy of `dataset` extended by `inputs`, and the report on reading it.

    New friendships or users replace the existing ones, except for consent columns that they lack.
    New venue details override the existing ones.
    `directed` applies only to new friendships.
    """
    kinds = {source.kind for source in inputs}
    inputs = list(inputs)
    manifest, tables = describe_for_manifest(dataset), export_tables(dataset)
    if "friends" in kinds or dataset.ties_inferred:
        tables.pop("friends", None)
    if "checkins" in kinds:
        del tables["checkins"]
    if "users" in kinds and (users := tables.pop("users", None)) is not None:
        manifest["user_headers"] = {}
        if consents := list(filter(is_consent_header, users)):
            tables["users"] = users[["user", *consents]]
    for kind, table in tables.items():
        part = Part(f"Stored {TABLE_KINDS[kind]}", table, manifest=manifest)
        inputs.append(InputTable(part, kind, Corrections()))
    if "friends" in kinds:
        return read_inputs(inputs, directed=directed, limits=limits)
    return read_inputs(
        inputs, directed=dataset.directed, infer_ties=dataset.tie_rule, limits=limits
    )
