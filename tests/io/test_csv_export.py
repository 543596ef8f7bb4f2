import io

import openpyxl
import pandas as pd

from lbsn_core.io.csv_export import format_csv, format_xlsx


def round_trip_csv(table):
    return pd.read_csv(
        io.StringIO(format_csv(pd.DataFrame(table))), dtype=str, keep_default_na=False
    )


def test_formula_text_is_escaped():
    formulas = ["=1+1", "+SUM(A1)", "-2+3", "@cmd|x", "\t=1"]
    table = round_trip_csv({"user": formulas, "=name": formulas, "score": -0.5})
    assert list(table) == ["user", "'=name", "score"]
    assert list(table["user"]) == list(table["'=name"]) == ["'" + text for text in formulas]
    assert set(table["score"]) == {"-0.5"}


def test_ids_are_not_escaped():
    ids = ["007", "7", "NA", "9007199254740993123", "-Xy_3", "@ann", "a,b", 'say "hi"']
    assert list(round_trip_csv({"user": ids})["user"]) == ids


def test_carriage_return_does_not_start_a_row():
    assert list(round_trip_csv({"name": ["Ann\r=1+1"]})["name"]) == ["Ann\n=1+1"]


def test_phone_numbers_are_unaltered_and_formulas_are_not():
    phones = ["+44 7700 900123", "+1 (212) 555-0100", "+447700900123"]
    formulas = ["+1+1", "+44 7700 900123+cmd|' /C calc'!A0", "+4477009001\n=1", "+A1234567"]
    text = format_csv(pd.DataFrame({"phone": phones + formulas}))
    read = pd.read_csv(io.StringIO(text), dtype="str")["phone"]
    assert list(read) == phones + ["'" + formula for formula in formulas]


def test_workbook_stores_text_as_text():
    texts = ["=1+1", "{=1+1}", "+44 7700 900123", "007", "Zoë", "http://example.invalid/"]
    times = pd.Timestamp("2024-01-01", tz="UTC")
    table = pd.DataFrame({"=header": [*texts, None], "number": 1.5, "time": times})
    sheet = openpyxl.load_workbook(io.BytesIO(format_xlsx(table))).active
    cells = sheet["A"][:-1]
    assert [(cell.value, cell.data_type) for cell in cells] == [
        (text, "s") for text in ["=header", *texts]
    ]
    assert not any(cell.hyperlink for cell in cells)
    assert [cell.value for cell in sheet[8]] == [None, 1.5, "2024-01-01 00:00:00+00:00"]
