"""Parsing of calendar dates. An ambiguous order of day and month is an error."""

import contextlib
import warnings
from datetime import datetime
from typing import Literal

import numpy as np
import pandas as pd
from dateutil import parser

from lbsn_core.io.values import extract_groups, parse_numbers
from lbsn_core.utils.errors import InputError

DateOrder = Literal["day-first", "month-first", "year-first"]
_MAX_TEXTUAL_DATES = 50_000
_NUMERIC_DATE = (
    r"^(?:[A-Z]{2,9}\.?,? )?(?P<a>\d{1,4})[./ -] ?(?P<b>\d\d?)[./ -] ?(?P<c>\d{1,4})\.?$"
)


class _MonthNames(parser.parserinfo):
    """Month names in English, German, French and Spanish."""

    JUMP = [*parser.parserinfo.JUMP, "de"]  # noqa: RUF012
    MONTHS = [  # noqa: RUF012
        (*english, *others.split())
        for english, others in zip(
            parser.parserinfo.MONTHS,
            [
                "januar jänner janvier janv enero ene",
                "februar février févr febrero",
                "märz mär mrz mars marzo",
                "avril avr abril abr",
                "mai mayo",
                "juni juin junio",
                "juli juillet juil julio",
                "août agosto ago",
                "septembre septiembre",
                "oktober okt octobre octubre",
                "novembre noviembre",
                "dezember dez décembre déc diciembre dic",
            ],
            strict=True,
        )
    ]


_MONTH_NAMES = _MonthNames()
_ANY_MONTH = "|".join(sorted({name[:3].upper() for names in _MonthNames.MONTHS for name in names}))


def convert_to_epoch_seconds(times: pd.Series) -> pd.Series:
    """Return `times` as float Unix seconds, NaN for NaT. Naive times are taken as UTC."""
    naive = times.dt.tz_convert(None) if times.dt.tz else times
    seconds = naive.to_numpy().astype("datetime64[s]").astype(np.int64)
    return pd.Series(np.where(times.isna(), np.nan, seconds), times.index)


def parse_dates(dates: pd.Series, order: DateOrder | None) -> pd.Series:
    """Return the Unix seconds at midnight of each date, NaN where invalid.

    `dates` are distinct upper-case strings, indexed by line number. If `order` is None it is
    inferred, and `InputError` is raised if the dates do not determine it.
    """
    first, second, third = (part for _, part in extract_groups(dates, _NUMERIC_DATE).items())
    days = _parse_components(first.where(first.str.len() == 4, ""), second, third)
    if (short := first.str.len().between(1, 2)).any():
        converted = parse_numbers(third[days.notna()])
        first, second, third = first[short], second[short], third[short]
        candidates: dict[DateOrder, pd.Series] = {
            "day-first": _parse_components(third, second, first),
            "month-first": _parse_components(third, first, second),
            "year-first": _parse_components(first.where(third.str.len() <= 2, ""), second, third),
        }
        if order is None:
            _reject_partial_conversion(converted, candidates, dates)
        # In 12-04-25 the year could come first, but not if that field varies more than the last.
        first_varies_more = first.nunique() >= third.nunique()
        if order is None and (first_varies_more or candidates["year-first"].isna().all()):
            del candidates["year-first"]
        days[short] = candidates[order or _infer_order(candidates, dates)]
    textual = dates[dates.str.contains(_ANY_MONTH)].iloc[:_MAX_TEXTUAL_DATES]
    seconds = [_parse_textual_date(date, order) for date in textual]
    return days.fillna(pd.Series(seconds, textual.index, float))


def _parse_components(year: pd.Series, month: pd.Series, day: pd.Series) -> pd.Series:
    text = year + "-" + month + "-" + day
    long, short = (
        convert_to_epoch_seconds(pd.to_datetime(text, format=f"{code}-%m-%d", errors="coerce"))
        for code in ("%Y", "%y")
    )
    return long.where(year.str.len() == 4, short)


def _reject_partial_conversion(
    days_of_month: pd.Series, candidates: dict[DateOrder, pd.Series], dates: pd.Series
) -> None:
    """Raise `InputError` if a spreadsheet appears to have swapped day and month in some dates.

    A spreadsheet with the other date order swaps days up to the 12th and leaves the rest as text.
    `days_of_month` are the days of the dates that it converted.
    """
    unambiguous = candidates["day-first"].isna() != candidates["month-first"].isna()
    has_evidence = min(len(days_of_month), len(unambiguous)) >= 5
    if has_evidence and days_of_month.max() <= 12 and unambiguous.all():
        converted_line, text_line = days_of_month.index[0], unambiguous.index[0]
        raise InputError(
            f"A spreadsheet seems to have swapped day and month in dates such as "
            f"{dates[converted_line]!r} on line {converted_line}: only those after the 12th, such "
            f"as {dates[text_line]!r} on line {text_line}, are as they were typed. Use the file "
            "from before it was opened there, or choose a date order to take them all as they "
            "stand.",
            parameter="date_order",
            values=["day-first", "month-first"],
        )


def _infer_order(candidates: dict[DateOrder, pd.Series], dates: pd.Series) -> DateOrder:
    table = pd.DataFrame(candidates).dropna(how="all")
    if table.empty:
        return "day-first"
    best, runner_up = table.count().sort_values(ascending=False, kind="stable").index[:2]
    conflicts = table[table[best] != table[runner_up]].dropna(subset=[best, runner_up], how="all")
    # Dates that are valid in only one order decide. A few typing errors are tolerated.
    support_count, conflict_count = conflicts[runner_up].isna().sum(), conflicts[best].isna().sum()
    if conflicts.empty or support_count > 5 * conflict_count:
        return best
    if conflict_count:
        line, other_line = conflicts[runner_up].isna().idxmax(), conflicts[best].isna().idxmax()
        problem = (
            f"The dates mix orders of day and month: {dates[line]!r} on line {line} and "
            f"{dates[other_line]!r} on line {other_line}."
        )
    else:
        line = conflicts.index[0]
        dates_by_order = pd.to_datetime(conflicts.loc[line], unit="s")
        problem = (
            f"The date {dates[line]!r} on line {line} could be {dates_by_order[best]:%d %B %Y} or "
            f"{dates_by_order[runner_up]:%d %B %Y}, and no other date settles which is the day."
        )
    raise InputError(
        f"{problem} Choose the date order.", parameter="date_order", values=[best, runner_up]
    )


def _parse_textual_date(date: str, order: DateOrder | None) -> float:
    # dateutil fills missing fields from `default`, so only a complete date is equal under both.
    defaults = datetime(2000, 1, 1), datetime(2004, 3, 2)
    year_first = order == "year-first"
    with warnings.catch_warnings(action="ignore"), contextlib.suppress(ValueError, OverflowError):
        first, second = (
            parser.parse(date, _MONTH_NAMES, default=day, yearfirst=year_first) for day in defaults
        )
        if first == second and first.tzinfo is None:
            return (first - datetime(1970, 1, 1)).total_seconds()
    return np.nan
