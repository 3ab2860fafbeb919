"""Turn columns of text into numbers, settling what points and commas mean."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from .buffers import TEXT
from .gaps import MISSING, SPELLINGS, marker_notes, without_codes
from .source import place

COMMA_NOTE = 'Read "," as the decimal mark.'
_GLANCE = 200  # cells that may show the decimal mark
_THOUSANDS = {".": ",' ", ",": ".' "}  # by decimal mark
_TYPOGRAPHY = dict(zip("−\u00a0\u2009\u202f\u2019\uff0e\uff0d", "-   '.-", strict=True))


def parse_numbers(
    columns: dict[str, pa.ChunkedArray],
    decimal: str | None,
    declared: Sequence[str],
    *,
    prefer_point: bool,
    notes: list[str],
) -> dict[str, NDArray[np.float64]]:
    """Read all columns of text with the one decimal mark that fits every cell."""
    if text := {name: cells for name, cells in columns.items() if cells.type == TEXT}:
        columns = columns | _from_text(text, decimal, declared, prefer_point, notes)
    return {name: without_codes(_array(cells), declared) for name, cells in columns.items()}


def mostly_numerals(cells: pa.ChunkedArray) -> bool:
    """Judged by the distinct texts, so that a code for a missing value counts once."""
    texts = [text.strip().lower() for text in cells.unique()[:1000].to_pylist() if text]
    numerals = [
        re.fullmatch(f"{_numeral('.')}|{_numeral(',')}", t) for t in texts if t not in MISSING
    ]
    return 2 * sum(map(bool, numerals)) >= len(numerals)


def evident_mark(cells: Sequence[str]) -> str | None:
    """The decimal mark of the first cell that is a number with only one of the two."""
    for cell in (cell for cell in cells if "." in cell or "," in cell):
        fitting = [mark for mark in ".," if re.fullmatch(_numeral(mark), cell.lower())]
        if len(fitting) == 1:
            return fitting[0]
    return None


def _array(cells: pa.ChunkedArray) -> NDArray[np.float64]:
    """A copy that can be written to, with NaN for null."""
    return np.concatenate([chunk.to_numpy(zero_copy_only=False) for chunk in cells.chunks])


def _numeral(mark: str) -> str:
    groups = "|".join(rf"(?:[{symbol}]\d{{3}})+" for symbol in _THOUSANDS[mark])
    digits = rf"(?:\d+|[1-9]\d{{0,2}}(?:{groups}))(?:[{mark}]\d*)?|[{mark}]\d+"
    return rf"^[+-]?(?:(?:{digits})(?:e[+-]?\d+)?|inf|infinity)$"


def _from_text(
    columns: dict[str, pa.ChunkedArray],
    decimal: str | None,
    declared: Sequence[str],
    prefer_point: bool,
    notes: list[str],
) -> dict[str, pa.ChunkedArray]:
    cells = pa.chunked_array([chunk for column in columns.values() for chunk in column.chunks])
    n_rows = len(cells) // len(columns)

    def first(where: pa.ChunkedArray) -> tuple[str, int, str]:
        column, row = divmod(at := pc.index(where, True).as_py(), n_rows)
        return list(columns)[column], row, cells[at].as_py()

    codes = {code.strip().lower() for code in declared}
    gaps = pc.is_in(plain := cells, pa.array([*SPELLINGS, *declared], TEXT))
    # Most columns are plain, so the checks of each cell come only after a failure.
    mark = decimal or evident_mark(cells[:_GLANCE].to_pylist()) or "." * prefer_point
    if (values := _cast(pc.if_else(gaps, None, cells), mark)) is None:
        gaps = pc.is_in(plain := _plain(cells), pa.array(MISSING | codes, TEXT))
        numerals = pc.if_else(gaps, None, plain)
        mark = _decimal_mark(numerals, decimal, prefer_point, lambda at: place(*first(at)))
        values = _cast(_without_thousands(numerals, mark, notes), mark)
    if mark == "," and not decimal:
        notes.append(COMMA_NOTE)
    markers = plain.filter(gaps).unique().to_pylist()
    notes += marker_notes((first(pc.equal(plain, marker)) for marker in markers), declared)
    return {name: values.slice(i * n_rows, n_rows) for i, name in enumerate(columns)}


def _cast(numerals: pa.ChunkedArray, mark: str) -> Any:
    """None unless all are plainly written with `mark`."""
    if mark == "," and not pc.any(pc.match_substring(numerals, ".")).as_py():
        numerals, mark = pc.replace_substring(numerals, ",", "."), "."
    with suppress(pa.ArrowInvalid):
        return numerals.cast(pa.float64()) if mark == "." else None
    return None


def _without_thousands(numerals: pa.ChunkedArray, mark: str, notes: list[str]) -> pa.ChunkedArray:
    for symbol in sorted(_THOUSANDS[mark]):
        shorter = pc.replace_substring(numerals, symbol, "")
        if not shorter.equals(numerals):
            notes.append(f'Read "{symbol}" as a thousands mark.')
            numerals = shorter
    return numerals


def _plain(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """The cells in small ASCII letters and digits, without the spaces around them."""
    fancy = cells.filter(pc.invert(pc.string_is_ascii(cells)))
    for symbol in set("".join(fancy.to_pylist())):
        ordinary = _TYPOGRAPHY.get(symbol) or str(unicodedata.decimal(symbol, symbol))
        if ordinary != symbol:
            cells = pc.replace_substring(cells, symbol, ordinary)
    return pc.ascii_lower(pc.utf8_trim_whitespace(cells))


def _decimal_mark(
    numerals: pa.ChunkedArray,
    decimal: str | None,
    prefer_point: bool,
    shown: Callable[[pa.ChunkedArray], str],
) -> str:
    misfits = {
        mark: pc.invert(pc.match_substring_regex(numerals, _numeral(mark)))
        for mark in decimal or ".,"
    }
    counts = {mark: pc.sum(found, min_count=0).as_py() for mark, found in misfits.items()}
    mark = min(counts, key=counts.__getitem__)
    if counts[mark]:
        raise ValueError(
            f'{shown(misfits[mark])}, which is not a number with the decimal mark "{mark}". '
            "Correct the cell, or empty it if the value is missing. "
            "Delete any row that is not data, such as a title, units or totals."
        )
    if counts == {".": 0, ",": 0}:
        doubtful = pc.match_substring_regex(numerals, "," if prefer_point else "[.,]")
        if pc.any(doubtful).as_py():
            raise ValueError(
                f"{shown(doubtful)}, and no cell shows whether that mark is for decimals or "
                'thousands. Pass --decimal "." or --decimal "," to give the decimal mark.'
            )
    return mark
