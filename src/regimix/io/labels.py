"""Turn a column of text into categories, settling which of them stand for a missing value."""

import string
import unicodedata
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from .buffers import TEXT, bytes_of, has_empty
from .escape import unescape
from .gaps import MISSING
from .header import fold
from .source import place

_MARKERS = MISSING - {"none", "-", "--"}  # those three are ordinary labels too


def as_text(column: pd.Series) -> pa.ChunkedArray:
    """Any column as pandas would write it, with "" for a missing value."""
    return pa.table({"text": column.astype("string")})["text"].cast(TEXT).fill_null("")


def mended(
    cells: pa.ChunkedArray, where: pa.ChunkedArray, mend: Callable[[str], str]
) -> pa.ChunkedArray:
    """Change the cells that `where` marks, with one call for each distinct text."""
    if not (distinct := cells.filter(where).unique()):
        return cells
    changed = pa.array(map(mend, distinct.to_pylist()), TEXT)
    return pc.coalesce(changed.take(pc.index_in(cells, distinct)), cells)


def tidy(cells: pa.ChunkedArray, name: str, notes: list[str]) -> pd.Series:
    """The text without escapes or spaces around it, each accent in one form, and NaN if empty."""

    def mend(cell: str) -> str:
        cell = cell.lstrip(" ")
        if cell != cell.strip() and not cell.startswith("'"):
            notes.append(f'Ignored the spaces around labels in column "{name}".')
        return unicodedata.normalize("NFC", unescape(cell))

    # As signed bytes, spaces lie below the apostrophe, and all that is not ASCII below 0.
    codes = (np.frombuffer(bytes_of(chunk), np.int8) for chunk in cells.chunks)
    least = min((chunk.min() for chunk in codes if len(chunk)), default=127)
    trimmed = pc.ascii_trim(cells, string.whitespace + "'") if least <= ord("'") else cells
    if least < 0 or not (trimmed is cells or trimmed.equals(cells)):
        bare = pc.and_(pc.equal(cells, trimmed), pc.string_is_ascii(cells))
        cells = mended(cells, pc.invert(bare), mend)
    if has_empty(cells):
        cells = pc.if_else(pc.equal(cells, ""), None, cells)
    return cells.to_pandas()


def categories(
    cells: pd.Series,
    notes: list[str],
    declared: Sequence[str] = (),
    levels: Sequence[Hashable] | None = None,
) -> pd.Series:
    """The labels of a fit's `levels`, if there are any, and else numbers if all labels are.

    Markers such as NA are in doubt unless they are `declared` missing, or "" is.
    """
    codes, found = pd.factorize(cells)
    distinct = found.tolist()
    known = {text: level for level in levels or () for text in _spellings(level)}
    markers = _MARKERS if "" not in declared else ()
    guessed = [t for t in distinct if t.lower() in markers and t not in known and t not in declared]
    gaps = {*declared, *guessed}
    texts = [text for text in distinct if text not in gaps]
    numbers = _as_numbers(texts)

    def first(text: str) -> str:
        return place(cells.name, cells.eq(text).idxmax(), text)

    for text in guessed:
        if levels is None and numbers is None:
            raise ValueError(
                f"{first(text)}, which may be a label or a missing value. "
                f'Pass --missing "{text}" if it is missing, or --missing "" if it is a label.'
            )
        notes.append(f'{first(text)}; read every "{text}" as missing.')
    if cells.name in texts and cells.name not in known:
        notes.append(f"{first(cells.name)}. Delete that row if it repeats the header.")
    if numbers is None and (pair := _look_alikes(texts)):
        notes.append(
            f'{first(pair[1])}, which was kept apart from "{pair[0]}". '
            "Spell them alike if they are one label."
        )

    meaning = dict(zip(texts, numbers or texts, strict=True)) | known | dict.fromkeys(gaps)
    labels = pd.Series([*map(meaning.get, distinct), None], dtype=object)  # missing has code -1
    return pd.Series(labels.to_numpy()[codes], cells.index, dtype=object, name=cells.name)


def _spellings(level: Hashable) -> set[str]:
    text = unicodedata.normalize("NFC", str(level))
    return {text, text.lower(), text.upper()} if isinstance(level, bool) else {text}


def _as_numbers(texts: list[str]) -> list[int | float] | None:
    """The numbers that are written exactly so. `07` is not one, so it stays apart from `7`."""
    with suppress(ValueError):
        numbers = [int(text) if text.lstrip("-").isdigit() else float(text) for text in texts]
        exact = all(repr(n) == t and t[-1].isdigit() for n, t in zip(numbers, texts, strict=True))
        if exact and len(set(numbers)) == len(numbers):
            return numbers
    return None


def _look_alikes(texts: list[str]) -> tuple[str, str] | None:
    """The first two labels that differ only in letter case, spacing or a final full stop."""
    seen: dict[str, str] = {}
    for text in texts:
        if (first := seen.setdefault(fold(text).rstrip("."), text)) != text:
            return first, text
    return None
