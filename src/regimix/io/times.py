"""Turn a column of text into dates, months, quarters or numbers."""

import re
from contextlib import suppress
from datetime import date
from operator import methodcaller

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ..engines import Threads
from .buffers import joined
from .labels import as_text
from .numerals import parse_numbers
from .source import place

# The formats apply to a cell's words and numbers, joined by single spaces: see `_words`.
_FORMATS = {
    "day": ["%Y %m %d", "%G w %V %u", "%Y %b %d", "%d %b %Y", "%b %d %Y", "%d %b %y", "%b %d %y"],
    "dmy": ["%d %m %Y", "%d %m %y"],
    "mdy": ["%m %d %Y", "%m %d %y"],
    "ymd": ["%y %m %d"],
    "month": ["%Y %m", "%Y m %m", "%m %Y", "%b %Y", "%Y %b", "%b - %y"],
    "quarter": ["%Y q %m", "q %m %Y", "%m q %Y", "q %m %y", "%m q %y"],  # %m holds the quarter
}
_ORDERS = ["dmy", "mdy", "ymd"]
_REWRITES = [
    (r"^(\d{4})(\d\d)(\d\d)?$", r"\1 \2 \3"),
    (r"^(\d{4})-?w(\d\d?)$", r"\1 w \2 1"),  # a week is known by its Monday
    (r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)(st|nd|rd|th)\b", ""),
    (r"^([a-z]{3,})-(\d\d)$", r"\1 _ \2"),  # Jan-24 is a month, but Jan 24 may be a day
]
_STAMP = (
    r"(?is)^(?P<day>.*?)(?:[T ,]+(?P<clock>\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[ap]m)?)"
    r" ?(?P<zone>Z|UTC|GMT|[+-]\d\d(?::?\d\d)?)?)?$"
)
_NUMBER = r"^[+-]?\d*[.,]?\d+([eE][+-]?\d+)?$"
# Numbers that are months or days: 202401, 2024.01 and 20240131.
_COMPACT = r"^(1[6-9]|2[01])\d\d\.?(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])?$"
_ADVICE = "Write all times in one form, such as 2024-01-31 14:30, 2024-01, 2024Q1 or 2024."


def parse_times(
    column: pd.Series, order: str | None, decimal: str | None, notes: list[str]
) -> pd.Index:
    """Give a DatetimeIndex, a PeriodIndex or numbers, in the column's own order."""
    if order not in (None, *_ORDERS):
        raise ValueError(f'--date-order is "{order}", but it must be dmy, mdy or ymd.')
    if column.isna().any():
        raise ValueError(
            f'Column "{column.name}" is empty in row {column.isna().argmax() + 1}. '
            "Give every row its time, or delete the row."
        )
    text = as_text(column)
    if _all_match(text[:1], _NUMBER) and not all(_all_match(x, _COMPACT) for x in (text[:1], text)):
        return _numbers(column, text, decimal, notes)
    with suppress(pa.ArrowInvalid):  # the usual case, in one step
        if _all_match(text[:1], r"^\d{4}-\d\d-\d\d[T \d:.]*$"):
            stamps = Threads().map(methodcaller("cast", pa.timestamp("us")), text.chunks)
            return pd.DatetimeIndex(np.concatenate([*stamps]), name=column.name)
    day, clock, zone = pc.extract_regex(text.combine_chunks(), _STAMP).flatten()
    days = _calendar(column, day, order, notes)
    if _all_match(clock, "^$"):
        return days.rename(column.name)
    if isinstance(days, pd.PeriodIndex):
        raise _misfit(column, 0)
    return _with_clock(column, days, clock, zone).rename(column.name)


def _numbers(column: pd.Series, cells: pa.Array, decimal: str | None, notes: list[str]) -> pd.Index:
    with suppress(pa.ArrowInvalid):  # floats would round a count of nanoseconds
        return pd.Index(cells.cast(pa.int64()).to_numpy(), name=column.name)
    text = {str(column.name): cells}
    [read] = parse_numbers(text, decimal, (), prefer_point=False, notes=notes).values()
    if not (usable := abs(read) < 2**63).all():
        raise _misfit(column, int(usable.argmin()))
    return pd.Index(read.astype(np.int64) if (read % 1 == 0).all() else read, name=column.name)


def _calendar(column: pd.Series, cells: pa.Array, order: str | None, notes: list[str]) -> pd.Index:
    """Read the part before the time of day, in the one format that fits every cell.

    A mix is refused: it is what a spreadsheet leaves after swapping some days and months.
    """
    first = [_words(cells[0].as_py())]
    fitting = {
        kind: form
        for kind, forms in _FORMATS.items()
        for form in forms
        if (kind not in _ORDERS or order in (None, kind)) and not _parse(first, form).hasnans
    }
    if not fitting:
        raise _misfit(column, 0)
    encoded = cells.dictionary_encode()  # each distinct cell is parsed once
    rows = encoded.indices.to_numpy()
    words = [_words(cell) for cell in encoded.dictionary.to_pylist()]
    found = {kind: _parse(words, form) for kind, form in fitting.items()}
    best = min(found, key=lambda kind: found[kind].isna().sum())
    if (dates := found[best]).hasnans:
        raise _misfit(column, int(dates.isna()[rows].argmax()))
    for kind, other in found.items():
        if not other.hasnans and (other != dates).any():
            row = int((other != dates)[rows].argmax())
            raise ValueError(
                f"{_place(column, row)}, which may be {dates[rows[row]]:%d %B %Y} or "
                f"{other[rows[row]]:%d %B %Y}. Pass --date-order {best} for the first, "
                f"or --date-order {kind} for the second."
            )
    if best == "quarter":
        dates = pd.PeriodIndex.from_ordinals(4 * (dates.year - 1970) + dates.month - 1, freq="Q")
    elif best == "month":
        dates = dates.to_period("M")
    if not re.match(r"\d{4}[^\d.]", column.iloc[0]):
        shown = dates[:1].astype(str)[0]
        notes.append(f"{_place(column, 0)}; read its date as {shown}, and the others likewise.")
    return dates[rows]


def _words(cell: str) -> str:
    cell = cell.lower()
    for pattern, replacement in _REWRITES:
        cell = re.sub(pattern, replacement, cell)
    words = re.findall(r"\d+|[^\W\d]+", cell)
    return " ".join(word if word.isdigit() else word[:3] for word in words).replace("_", "-")


def _parse(words: list[str], form: str) -> pd.DatetimeIndex:
    """Give NaT for a cell that does not fit."""
    dates = pd.to_datetime(words, format=form, errors="coerce")
    if "%y" in form:  # the century that puts the year at most ten years ahead
        ahead = dates.year > date.today().year + 10
        dates = dates.where(~ahead, dates - pd.DateOffset(years=100))
    return dates.where(dates.month <= 4) if "q" in form else dates


def _with_clock(column: pd.Series, days: pd.Index, clock: pa.Array, zone: pa.Array) -> pd.Index:
    zoned = pc.not_equal(zone, "").to_numpy(zero_copy_only=False)
    if zoned.any() and not zoned.all():
        raise _misfit(column, int(np.argmax(zoned != zoned[0])))
    # One time of day throughout marks whole days, which a change to summer time must not shift.
    if in_utc := zoned.any() and len(clock.unique()) > 1:
        clock = joined(clock, zone)
    encoded = clock.dictionary_encode()
    stamps = ["1970-01-01 " + text.replace(",", ".") for text in encoded.dictionary.to_pylist()]
    read = pd.to_datetime(stamps, format="mixed", errors="coerce", utc=True).tz_localize(None)
    times = days + (read - pd.Timestamp(0).as_unit("us"))[encoded.indices.to_numpy()]
    if times.hasnans:
        raise _misfit(column, int(times.isna().argmax()))
    return times.tz_localize("UTC") if in_utc else times


def _all_match(cells: pa.Array, pattern: str) -> bool:
    return pc.all(pc.match_substring_regex(cells, pattern)).as_py()


def _place(column: pd.Series, row: int) -> str:
    return place(column.name, row, column.iloc[row])


def _misfit(column: pd.Series, row: int) -> ValueError:
    like = f' like "{column.iloc[0]:.40}" in row 1' if row else ""
    return ValueError(f"{_place(column, row)}, which is not a time{like}. {_ADVICE}")
