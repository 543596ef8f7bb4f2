"""Expansion of paths, uploads and DataFrames, including archives and workbooks, into tables."""

import gzip
import io
import json
import re
import zipfile
import zlib
from collections.abc import Callable, Generator, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

import pandas as pd
from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from lbsn_core.data.schema import TABLE_KINDS, TableKind
from lbsn_core.io.limits import LIMITS, MAX_PARTS, UNLIMITED, Limits
from lbsn_core.utils.errors import InputError

MANIFEST = "lbsn-explorer.json"
_GZIP_MAGIC, _ZIP_MAGIC, _XLS_MAGIC = b"\x1f\x8b", b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_IGNORED_MEMBERS = re.compile(
    r"(^|/)(\.|__MACOSX)|readme|licen[cs]e|\.(md|pdf|docx?|html?|png|jpe?g)$|/$", re.IGNORECASE
)
_BYTES_PER_CELL = 32


@dataclass(frozen=True)
class Upload:
    """A named file in memory."""

    name: str
    content: bytes = field(repr=False)


type Source = str | Path | bytes | Upload | pd.DataFrame
type _Opener = Callable[[], AbstractContextManager[Any]]


@dataclass(frozen=True, eq=False)
class Part:
    """One table of a source, which is decompressed only when it is read.

    Attributes:
        content: The table itself, or a function that opens its bytes.
        sheet: The name of a workbook's sheet.
        manifest: The manifest of the export that holds the table.
        notes: Sentences for the import report.
    """

    name: str
    content: pd.DataFrame | _Opener
    sheet: str | None = None
    manifest: dict[str, Any] = field(default_factory=dict)
    notes: tuple[str, ...] = ()

    @property
    def declared_kind(self) -> TableKind | None:
        """The kind that the manifest declares for this table, if any."""
        kind = self.manifest.get("kinds", {}).get(self.name)
        return kind if kind in TABLE_KINDS else None

    def open(self) -> AbstractContextManager[Any]:
        """Open the unpacked bytes. Raise `InputError` if the table is a DataFrame."""
        if isinstance(self.content, pd.DataFrame):
            raise InputError(f"{self.name} is not a file.")
        return self.content()

    def read_blocks(self, block_bytes: int, limits: Limits) -> Generator[bytes]:
        """Yield the unpacked bytes. Raise `InputError` if they are corrupt or exceed `limits`."""
        size = 0
        with wrap_read_errors(self.name), self.open() as file:
            while block := file.read(block_bytes):
                limits.validate_size(self.name, size=(size := size + len(block)))
                yield block

    def load(self, limits: Limits = LIMITS) -> bytes:
        return b"".join(self.read_blocks(1 << 24, limits))


def unpack_source(source: Source, limits: Limits = LIMITS, is_streamed: bool = False) -> list[Part]:
    """Return the tables of `source`: one per file of a zip or visible sheet, else one.

    Raises `InputError` if `source` is missing or corrupt, or exceeds `limits`. With `is_streamed`,
    `limits` bind only what must be loaded whole: pipes, workbooks and zips within archives.
    """
    if isinstance(source, pd.DataFrame):
        return [Part("The DataFrame", source)]
    if isinstance(source, bytes):
        source = Upload("The file", source)
    if isinstance(source, Upload):
        part, size = Part(source.name, partial(io.BytesIO, source.content)), len(source.content)
    else:
        path = Path(source)
        if not path.exists() or path.is_dir():
            raise InputError(f"There is no file {path}.")
        part, size = Part(path.name, partial(path.open, "rb")), path.stat().st_size
        if not path.is_file():  # A pipe can be read only once.
            part = _load_part(part, limits)
    stream_limits = UNLIMITED if is_streamed else limits
    stream_limits.validate_size(part.name, size=size)
    return _list_parts(part, limits, stream_limits)


@contextmanager
def wrap_read_errors(name: str) -> Iterator[None]:
    """Convert the errors of file-reading libraries to an `InputError` that names `name`."""
    try:
        yield
    except InputError:
        raise
    except EOFError as error:
        raise make_truncation_error(name) from error
    except (
        OSError,
        ValueError,
        RuntimeError,
        zlib.error,
        zipfile.BadZipFile,
        CalamineError,
    ) as error:
        cause = " ".join(str(error).split())[:200]
        raise InputError(f"{name} cannot be read ({cause}). Save or download it again.") from error


def make_truncation_error(name: str) -> InputError:
    return InputError(
        f"{name} cannot be read: it is truncated (cut short). Download or copy it again."
    )


def _load_part(part: Part, limits: Limits) -> Part:
    return replace(part, content=partial(io.BytesIO, part.load(limits)))


def _list_parts(part: Part, limits: Limits, stream_limits: Limits, depth: int = 0) -> list[Part]:
    with wrap_read_errors(part.name), part.open() as file:
        magic = file.read(4)
    if magic.startswith((_GZIP_MAGIC, _ZIP_MAGIC)) and depth > 2:
        raise InputError(f"{part.name} is packed too many times over. Unpack it first.")
    if magic.startswith(_GZIP_MAGIC):
        unpacked = replace(part, content=partial(_open_gzip, part))
        return _list_parts(unpacked, limits, stream_limits, depth + 1)
    if magic == _XLS_MAGIC:
        return _list_sheets(part, limits)
    if magic == _ZIP_MAGIC:  # Seeking within an archive is slow, so an inner zip is loaded.
        archive = _load_part(part, limits) if depth else part
        return _list_zip_parts(archive, limits, stream_limits, depth)
    return [part]


@contextmanager
def _open_gzip(part: Part) -> Iterator[gzip.GzipFile]:
    with part.open() as file, gzip.open(file) as unpacked:
        yield unpacked


@contextmanager
def _open_zip(part: Part) -> Iterator[zipfile.ZipFile]:
    with part.open() as file:
        if not zipfile.is_zipfile(file):  # It has the magic number, and lacks the final directory.
            raise make_truncation_error(part.name)
        with zipfile.ZipFile(file) as archive:
            yield archive


@contextmanager
def _open_member(part: Part, path: str) -> Iterator[Any]:
    with _open_zip(part) as archive, archive.open(path) as member:
        yield member


def _list_zip_parts(part: Part, limits: Limits, stream_limits: Limits, depth: int) -> list[Part]:
    name = part.name
    with wrap_read_errors(name), _open_zip(part) as archive:
        size, paths = sum(member.file_size for member in archive.infolist()), archive.namelist()
        stream_limits.validate_size(name, size=size)
        if "xl/workbook.xml" in paths or "content.xml" in paths:
            sheets = [path for path in paths if re.fullmatch(r"xl/worksheets/[^/]+\.xml", path)]
            cell_count = max((_count_sheet_cells(archive, path) for path in sheets), default=0)
            limits.validate_size(name, size=max(size, cell_count * _BYTES_PER_CELL))
            return _list_sheets(part, limits)
        manifest = {}
        if MANIFEST in paths:
            text = Part(name, partial(archive.open, MANIFEST)).load(limits)
            manifest = dict(json.loads(text))
    if manifest:  # An export lists the files to read back.
        paths = [path for path in paths if path in manifest.get("kinds", ())]
    parts: list[Part] = []
    for path in paths:
        if not _IGNORED_MEMBERS.search(path):
            opener = partial(_open_member, part, path)
            member = Part(PurePosixPath(path).name, opener, manifest=manifest)
            parts += _list_parts(member, limits, stream_limits, depth + 1)
            if len(parts) > MAX_PARTS:
                raise InputError(f"{name} holds more than {MAX_PARTS} tables. Zip fewer.")
    if not parts:
        raise InputError(f"{name} is empty of tables.")
    return parts


def _count_sheet_cells(archive: zipfile.ZipFile, path: str) -> int:
    """Return the area of a sheet's declared range, which calamine allocates in full."""
    with archive.open(path) as sheet:
        corner = re.search(rb'<dimension ref="\w+:([A-Z]{1,3})(\d{1,9})"', sheet.read(4096))
    if not corner:
        return 0
    columns = sum((letter - 64) * 26**power for power, letter in enumerate(corner[1][::-1]))
    return columns * int(corner[2])


def _list_sheets(part: Part, limits: Limits) -> list[Part]:
    part = _load_part(part, limits)
    with wrap_read_errors(part.name), part.open() as file:
        sheets = CalamineWorkbook.from_filelike(file).sheets_metadata
    visible = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
    if not visible:
        raise InputError(f"{part.name} has only hidden sheets. Unhide the one to read.")
    if hidden := ", ".join(sheet.name for sheet in sheets if sheet.name not in visible):
        part = replace(part, notes=(f"Hidden sheets were not read: {hidden}.",))
    return [
        replace(part, name=f"{part.name} ({sheet})" if len(visible) > 1 else part.name, sheet=sheet)
        for sheet in visible[:MAX_PARTS]
    ]
