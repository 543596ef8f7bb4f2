"""The DATA argument that commands share: the files, and corrections to how they are read."""

import functools
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from lbsn_core.cli.options import Command, Decorator, add_parameter_options, reject_input_overwrite
from lbsn_core.data.dataset import Dataset
from lbsn_core.data.held_out import join_split
from lbsn_core.data.report import ImportReport
from lbsn_core.data.schema import TABLE_KINDS
from lbsn_core.data.screening import Overrides
from lbsn_core.data.screening_report import describe_isolated_dates, describe_shared_ids
from lbsn_core.data.ties import TieRule
from lbsn_core.io.corrections import Corrections
from lbsn_core.io.reading import read_with_report
from lbsn_core.io.sample import SAMPLE_FILES
from lbsn_core.services.datasets import find_named_version
from lbsn_core.storage.import_reports import create_empty_report
from lbsn_core.storage.workspace import DatasetEntry, Workspace
from lbsn_core.utils.errors import InputError
from lbsn_core.utils.files import write_text
from lbsn_core.utils.formatting import replace_control_characters

WORKSPACE_PREFIX = "workspace:"
_SOURCE_KEY = "workspace source"
_TIE_PARAMETERS = [replace(field, name=f"tie_{field.name}") for field in TieRule.parameters()]


store_option = click.option(
    "--workspace",
    type=click.Path(file_okay=False, path_type=Path),
    help="The workspace of the named dataset.  [default: the dashboard's]",
)
_test_option = click.option(
    "--test",
    "test_file",
    metavar="FILE",
    help="The test check-ins of data that is already split. CHECKINS then has the training ones.",
)


def add_file_options(command: Command) -> Command:
    """Add the options for reading files, passed as `reading`: arguments of `read_with_report`."""

    @click.option("--friends", "friends_file", metavar="FILE", help="Pairs of users.")
    @click.option("--venues", "venues_file", metavar="FILE", help="Names, categories and places.")
    @click.option("--users", "users_file", metavar="FILE", help="Names, contacts and costs.")
    @click.option("--directed", is_flag=True, help="In --friends, the first follows the second.")
    @click.option(
        "--column",
        "column_roles",
        multiple=True,
        metavar="ROLE=COLUMN",
        help="A column's role, by name or number, such as user=Card or venues.name=2; "
        "nothing after = leaves the role out. Repeatable.",
    )
    @_create_table_option("--header", "with_header", "This file starts with column names.")
    @_create_table_option("--no-header", "without_header", "This file starts with data.")
    @add_parameter_options("corrections", Corrections.parameters())
    @click.option(
        "--shared-id",
        "shared_ids",
        multiple=True,
        metavar="ID",
        help="Count this user id as anonymous trade. Repeatable.",
    )
    @click.option(
        "--person-id",
        "person_ids",
        multiple=True,
        metavar="ID",
        help="Count this user id as one person, even if it looks shared. Repeatable.",
    )
    @click.option(
        "--keep-isolated-dates/--no-keep-isolated-dates",
        default=None,
        help="Use check-ins that are dated far from the rest.  [default: no]",
    )
    @click.option("--infer-ties", is_flag=True, help="Tie people who are often together.")
    @add_parameter_options("tie_rule", _TIE_PARAMETERS)
    @functools.wraps(command)
    def call_with_reading(**arguments: Any) -> None:
        paths = {kind: arguments.pop(f"{kind}_file") for kind in ("friends", "venues", "users")}
        rule = {key.removeprefix("tie_"): value for key, value in arguments.pop("tie_rule").items()}
        reading = {
            **{kind: path for kind, path in paths.items() if path is not None},
            "directed": arguments.pop("directed"),
            "infer_ties": (arguments.pop("infer_ties") or bool(rule)) and TieRule(**rule),
            **{name: arguments.pop(name) for name in Overrides.model_fields},
            "columns": dict(map(_parse_column_role, arguments.pop("column_roles"))),
            "headers": dict.fromkeys(arguments.pop("with_header"), True)
            | dict.fromkeys(arguments.pop("without_header"), False),
            **arguments.pop("corrections"),
        }
        command(**arguments, reading=reading)

    return call_with_reading


def add_data_options_with_report(command: Command) -> Command:
    """Add CHECKINS and its options, passed as `dataset` and `report`.

    CHECKINS is a file, "sample", "workspace:NAME" or "workspace:NAME@VERSION". A command without a
    `--workspace` option of its own gains one. If it receives a `Filter` as `crop`, that is applied.
    """
    has_workspace = any(
        item.name == "workspace" for item in vars(command).get("__click_params__", ())
    )

    @functools.wraps(command)
    def call_with_report(
        checkins: str, test_file: str | None, reading: dict[str, Any], **arguments: Any
    ) -> None:
        root = arguments["workspace"] if has_workspace else arguments.pop("workspace")
        crop = arguments.get("crop")
        if checkins.startswith(WORKSPACE_PREFIX):
            workspace = Workspace(root)
            dataset, report = _load_named(
                workspace, checkins.removeprefix(WORKSPACE_PREFIX), reading
            )
            if has_workspace:  # So that its stored models and results are reused.
                arguments["workspace"] = workspace.root
        elif test_file is None:
            dataset, report = _read_files(checkins, reading | {"crop": crop})
            crop = None
        else:
            dataset, report = _read_files(checkins, reading)
        if test_file is not None:
            dataset = join_split(dataset, _read_test_file(test_file, reading))
        dataset = crop.apply(dataset) if crop else dataset
        if root and has_workspace:  # What is stored there must omit its erased people.
            rest, report = Workspace(root).remove_erased(dataset, report)
            if rest is not dataset:
                click.echo("People who were erased from the workspace are left out.", err=True)
            dataset = rest
        command(**arguments, dataset=dataset, report=report)

    decorated = call_with_report if has_workspace else store_option(call_with_report)
    return click.argument("checkins")(add_file_options(_test_option(decorated)))


def get_workspace_source() -> tuple[Workspace, DatasetEntry] | None:
    """Return the workspace and entry that the current command's `workspace:NAME` names, if any."""
    return click.get_current_context().meta.get(_SOURCE_KEY)


def _read_files(checkins: str, reading: dict[str, Any]) -> tuple[Dataset, ImportReport]:
    files: dict[str, Any] = dict(SAMPLE_FILES) if checkins == "sample" else {"checkins": checkins}
    if reading["infer_ties"]:
        files.pop("friends", None)
    reading = files | reading
    reject_input_overwrite(reading.get(kind) for kind in TABLE_KINDS)
    return read_with_report(**reading)


def _read_test_file(path: str, reading: dict[str, Any]) -> Dataset:
    """Read `path` with the corrections that apply to the training check-ins."""
    reject_input_overwrite([path])
    corrections = {name: reading[name] for name in Corrections.model_fields if name in reading}
    dataset, report = read_with_report(path, **corrections)
    print_import_warnings(report)
    return dataset


def _load_named(
    workspace: Workspace, reference: str, reading: dict[str, Any]
) -> tuple[Dataset, ImportReport]:
    """Return a stored dataset, with the screening and tie options applied, and its report."""
    applicable = {"infer_ties", *Overrides.model_fields}
    if any(value for name, value in reading.items() if name not in applicable):
        raise InputError(
            f"{WORKSPACE_PREFIX}NAME is already read, so it takes no files and no options for "
            "reading them. lbsn append adds files to it."
        )
    entry = find_named_version(workspace, reference)
    click.get_current_context().meta[_SOURCE_KEY] = workspace, entry
    dataset = workspace.load_dataset(entry.digest)
    overrides = {name: reading[name] for name in Overrides.model_fields}
    if Overrides(**overrides) != Overrides():
        dataset = dataset.with_overrides(**overrides)
    if reading["infer_ties"]:
        dataset = dataset.with_inferred_ties(reading["infer_ties"])
    return dataset, workspace.load_import_report(entry.digest) or create_empty_report()


def add_data_options(command: Command) -> Command:
    """Add the data options, passed as `dataset`. Print import warnings on standard error."""

    @functools.wraps(command)
    def call_with_dataset(report: ImportReport, **arguments: Any) -> None:
        print_data_notices(arguments["dataset"], report)
        command(**arguments)

    return add_data_options_with_report(call_with_dataset)


def print_data_notices(dataset: Dataset, report: ImportReport) -> None:
    """Print on standard error what was left out, set aside or inferred."""
    if not get_workspace_source():  # Its warnings were printed when it was stored.
        print_import_warnings(report)
    for notice in list_quarantine_notices(dataset):
        click.echo(notice, err=True)
    if rule := dataset.tie_rule:
        click.echo(f"Ties are inferred: people {rule}.", err=True)


def print_import_warnings(report: ImportReport) -> None:
    """Print a line on standard error for each kind of row that was left out."""
    if len(report.rejected):
        click.echo(f"{report.describe_rejection()} lbsn inspect lists them.", err=True)
    for sentence in report.list_omissions():
        click.echo(sentence, err=True)


def print_lines(lines: Iterable[str]) -> None:
    """Print `lines`, which may hold users' text, on standard output."""
    write_text(None, "".join(f"{replace_control_characters(line)}\n" for line in lines))


def list_quarantine_notices(dataset: Dataset) -> list[str]:
    """Return a line on the isolated dates and one on the shared ids, each with its override."""
    remedies = [
        (describe_isolated_dates(dataset), "--keep-isolated-dates uses them."),
        (describe_shared_ids(dataset), "--person-id ID counts one as a person."),
    ]
    return [f"{finding} {remedy}" for finding, remedy in remedies if finding]


def _create_table_option(flag: str, name: str, help_text: str) -> Decorator:
    return click.option(
        flag, name, type=click.Choice(list(TABLE_KINDS)), multiple=True, help=help_text
    )


def _parse_column_role(text: str) -> tuple[str, str | None]:
    role, equals, column = text.partition("=")
    if not equals:
        raise InputError(f"--column takes ROLE=COLUMN, such as user=Card, not {text!r}.")
    return role.strip(), column or None
