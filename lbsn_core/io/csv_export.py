"""CSV and xlsx output that is safe against formula injection in spreadsheets."""

import io

import pandas as pd

from lbsn_core.data.schema import REQUIRED_COLUMNS
from lbsn_core.utils.errors import InputError

_ID_COLUMNS = {name for names in REQUIRED_COLUMNS.values() for name in names}
_FORMULA_START = r"\s*[=+\-@]"
# Ids such as -Xy3 and @ann cannot call a function, and must stay unescaped to join to their source.
_SAFE_ID = r"[+\-@]?[\w.\-]*"
# Digits and separators alone cannot call a function or read a cell.
_PHONE_NUMBER = r"\+(?:[ ().\-/]*[0-9]){7,15}\)?"
_MAX_XLSX_ROWS = 1_048_575


def format_csv(table: pd.DataFrame) -> str:
    """Return `table` as CSV without its index, with an apostrophe before formula-like text."""
    escaped = table.copy()
    for name in table.select_dtypes(["str", "object", "category"]):
        text = _normalise_newlines(table[name].astype("str"))
        is_formula = text.str.match(_FORMULA_START) & ~text.str.fullmatch(_PHONE_NUMBER)
        if name in _ID_COLUMNS:
            is_formula &= ~text.str.fullmatch(_SAFE_ID)
        escaped[name] = text.mask(is_formula, "'" + text)
    header = _normalise_newlines(table.columns.astype("str"))
    escaped.columns = header.where(~header.str.match(_FORMULA_START), "'" + header)
    return escaped.to_csv(index=False, lineterminator="\n")


def encode_csv(text: str) -> bytes:
    """Return `text` as UTF-8 with a byte-order mark, without which Excel garbles accents."""
    return text.encode("utf-8-sig")


def format_xlsx(table: pd.DataFrame) -> bytes:
    """Return `table` as a workbook in which text is stored unaltered, and never as a formula.

    Raises `InputError` if it has more rows than a sheet holds.
    """
    if len(table) > _MAX_XLSX_ROWS:
        raise InputError(f"A sheet holds {_MAX_XLSX_ROWS:,} rows, not {len(table):,}. Use CSV.")
    zoned = table.select_dtypes("datetimetz")  # Excel has no type for them.
    file = io.BytesIO()
    with pd.ExcelWriter(file, engine="xlsxwriter") as writer:
        sheet = writer.book.add_worksheet()
        # The default handler turns =1+1 and {=1+1} into formulas, and URLs into links.
        sheet.add_write_handler(str, lambda _, *cell: sheet.write_string(*cell) if cell[2] else 0)
        table.astype(dict.fromkeys(zoned, "str")).to_excel(
            writer, sheet_name=sheet.name, index=False, freeze_panes=(1, 0)
        )
        sheet.autofit()
    return file.getvalue()


def _normalise_newlines(text: pd.Series | pd.Index) -> pd.Series | pd.Index:
    """Replace CR and CRLF by LF: pandas writes a lone CR unquoted, which starts a new row."""
    return text.str.replace("\r\n?", "\n", regex=True)
