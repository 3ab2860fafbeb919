"""Read clean delimited text at once, with Arrow. Anything else is left to `rows`."""

from collections.abc import Collection, Sequence
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.csv as arrow_csv
from numpy.typing import NDArray

from .buffers import TEXT, for_arrow, has_empty
from .gaps import MISSING, marker_notes
from .numerals import COMMA_NOTE
from .source import Request, Row

_BLOCK = 1 << 20  # bytes that Arrow gives a thread at a time


def read_clean(
    body: memoryview,
    separator: str,
    request: Request,
    mark: str | None,
    first: Sequence[Row],
    has_quotes: bool,
) -> list[pa.ChunkedArray]:
    """Give the columns, or none if the rows need checking one by one.

    Numbers come as floats if all are plainly written with `mark`, and their gaps as usual or as
    in the `first` rows. Otherwise they come as text.
    """
    names, text = request.header.names, for_arrow(body)
    marked = [
        (names[i], n, row[i])
        for i in request.numbers
        for n, row in enumerate(first)
        if i < len(row) and row[i].lower() in MISSING
    ]
    gaps = {cell for _, _, cell in marked}
    floats = _parse(text, separator, request, mark, gaps) if mark and request.numbers else []
    if not (columns := floats or _parse(text, separator, request)):
        return []
    # Arrow counts the cells of each row, but lets empty rows and stray quotation marks pass.
    codes = np.frombuffer(text, np.uint8)
    if has_quotes and _has_stray_quotes(codes, len(columns[0])):
        return []
    if all(map(has_empty, columns)) and _has_empty_row(codes, len(names)):
        return []
    if floats and mark == "," and not request.decimal:
        request.notes.append(COMMA_NOTE)
    if floats:
        request.notes.extend(marker_notes(marked, request.missing))
    return columns


def _parse(
    text: pa.Buffer,
    separator: str,
    request: Request,
    mark: str | None = None,
    gaps: Collection[str] = (),
) -> list[pa.ChunkedArray]:
    """With no decimal `mark`, numbers stay text."""
    names = [str(i) for i in range(len(request.header.names))]
    floats = request.numbers if mark else ()
    types = {names[i]: pa.float64() if i in floats else TEXT for i in request.positions}
    with suppress(pa.ArrowInvalid):
        table = arrow_csv.read_csv(
            pa.BufferReader(text),
            arrow_csv.ReadOptions(use_threads=len(text) > _BLOCK, column_names=names),
            arrow_csv.ParseOptions(delimiter=separator, ignore_empty_lines=False),
            arrow_csv.ConvertOptions(
                check_utf8=False,  # it was decoded before
                column_types=types,
                include_columns=list(types),
                null_values=["", "NA", *request.missing, *gaps],
                decimal_point=mark or ".",
            ),
        )
        return [table[names[i]] for i in request.positions]
    return []


def _has_stray_quotes(codes: NDArray[np.uint8], n_rows: int) -> bool:
    """After a space, or left open, which joins two lines or else leaves their number odd."""
    counts = np.array([1, codes[0] == ord('"'), 0])
    for start in range(0, len(codes), _BLOCK):
        block = codes[start : start + _BLOCK + 1]
        quotes, before = block[1:] == ord('"'), block[:-1]
        counts += [
            *map(np.count_nonzero, (before == ord("\n"), quotes, quotes & (before == ord(" "))))
        ]
    n_lines, n_quotes, n_after_space = counts
    return bool(n_lines != n_rows or n_quotes % 2 or n_after_space)


def _has_empty_row(codes: NDArray[np.uint8], width: int) -> bool:
    """Every row has its separators, so an empty one is known by its length."""
    if (ends := np.flatnonzero(codes == ord("\n"))).size == 0:
        return True  # or else the lines end otherwise
    lengths = np.diff(ends, prepend=-1) - (codes[ends - 1] == ord("\r"))
    return bool(lengths.min() <= width)
