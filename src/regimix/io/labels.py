"""Turn a column of text into categories, settling which of them stand for a missing value."""

import string
import unicodedata
from collections.abc import Hashable, Sequence
from contextlib import suppress

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from .escape import unescape
from .header import fold
from .numerals import MISSING

_MARKERS = MISSING - {"none", "-", "--"}  # those three are ordinary labels too
_ALIKE = "Spell them alike if they are one label."


def tidy(cells: pa.ChunkedArray, name: str, notes: list[str]) -> pd.Series:
    """The text without escapes or spaces around it, each accent in one form, and NaN if empty."""
    bare = pc.equal(cells, pc.ascii_trim(cells, string.whitespace + "'"))
    odd = cells.filter(pc.invert(pc.and_(bare, pc.string_is_ascii(cells)))).unique()
    if texts := [cell.lstrip(" ") for cell in odd.to_pylist()]:
        if any(text != text.strip() and not text.startswith("'") for text in texts):
            notes.append(f'Ignored the spaces around labels in column "{name}".')
        mended = pa.array(unicodedata.normalize("NFC", unescape(text)) for text in texts)
        cells = pc.coalesce(mended.take(pc.index_in(cells, odd)), cells)
    return pc.if_else(pc.equal(cells, ""), None, cells).to_pandas()


def categories(
    cells: pd.Series,
    notes: list[str],
    declared: Sequence[str] = (),
    levels: Sequence[Hashable] | None = None,
) -> pd.Series:
    """The labels of a fit's `levels`, if there are any, and else numbers if all labels are.

    Markers such as NA are in doubt unless they are `declared` missing, or "" is.
    """
    codes, distinct = pd.factorize(cells)
    known = {text: level for level in levels or () for text in _spellings(level)}
    markers = _MARKERS if "" not in declared else ()
    guessed = [t for t in distinct if t.lower() in markers and t not in known and t not in declared]
    gaps = {*declared, *guessed}
    numbers = {text: _as_number(text) for text in distinct if text not in gaps}
    numeric = None not in numbers.values() and len(set(numbers.values())) == len(numbers)

    def place(text: str) -> str:
        return f'Column "{cells.name}" is "{text}" in row {cells.eq(text).argmax() + 1}'

    for text in guessed:
        if levels is None and not numeric:
            raise ValueError(
                f"{place(text)}, which may be a label or a missing value. "
                f'Pass --missing "{text}" if it is missing, or --missing "" if it is a label.'
            )
        notes.append(f'{place(text)}; read every "{text}" as missing.')
    if cells.name in numbers and cells.name not in known:
        notes.append(f"{place(cells.name)}. Delete that row if it repeats the header.")
    alike: dict[str, str] = {}
    for text in () if numeric else numbers:
        if (first := alike.setdefault(fold(text).rstrip("."), text)) != text:
            notes.append(f'{place(text)}, which was kept apart from "{first:.40}". {_ALIKE}')
            break

    labels = [
        known.get(t, numbers[t] if numeric else t) if t in numbers else None for t in distinct
    ]
    values = pd.Series([*labels, None], dtype=object).to_numpy()[codes]  # missing has code -1
    return pd.Series(values, cells.index, dtype=object, name=cells.name)


def _spellings(level: Hashable) -> set[str]:
    text = unicodedata.normalize("NFC", str(level))
    return {text, text.lower(), text.upper()} if isinstance(level, bool) else {text}


def _as_number(text: str) -> int | float | None:
    """The number that is written exactly so. `07` is not one, so it stays apart from `7`."""
    for kind in (int, float):
        with suppress(ValueError):
            if repr(number := kind(text)) == text and text[-1].isdigit():
                return number
    return None
