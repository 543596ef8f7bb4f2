"""The options that add an external model's results to `lbsn evaluate` and `lbsn links`."""

import functools
from collections import defaultdict
from pathlib import Path
from typing import Any

import click

from lbsn_core.cli.options import Command, reject_input_overwrite
from lbsn_core.services.imports import IMPORT_CLASSES, NO_IMPORTS, Imports
from lbsn_core.utils.errors import InputError

_META_KEY = "imports"


def add_import_options(command: Command) -> Command:
    """Add `--scores`, `--vectors` and `--split`, whose values `get_imports` returns."""

    @click.option(
        "--scores",
        multiple=True,
        metavar="NAME=FILE",
        help="Add your own model from a table of user,venue,score. Repeat a NAME for each fit.",
    )
    @click.option(
        "--vectors",
        multiple=True,
        metavar="NAME=FILE",
        help="The same from word2vec text, as lbsn embed writes, scored by cosine.",
    )
    @click.option(
        "--split",
        multiple=True,
        metavar="DIRECTORY",
        type=click.Path(exists=True, path_type=Path),
        help="What lbsn split wrote for your model: use that split, and verify it.",
    )
    @functools.wraps(command)
    def call_with_imports(split: tuple[Path, ...], **arguments: Any) -> None:
        options = {name: _group_files(name, arguments.pop(name)) for name in IMPORT_CLASSES}
        imports = Imports.pop_options({**options, "split": split})
        click.get_current_context().meta[_META_KEY] = imports
        command(**arguments)

    return call_with_imports


def get_imports() -> Imports:
    """Return the imports of the current command, which are none if it lacks the options."""
    return click.get_current_context().meta.get(_META_KEY, NO_IMPORTS)


def _group_files(option: str, values: tuple[str, ...]) -> dict[str, list[Path]]:
    files = defaultdict(list)
    for value in values:
        name, _, file = value.partition("=")
        if not (name.strip() and file):
            raise InputError(f"--{option} takes NAME=FILE, not {value!r}.")
        files[name.strip()].append(Path(file).expanduser())  # Shells expand no ~ after the =.
    reject_input_overwrite(path for paths in files.values() for path in paths)
    return files
