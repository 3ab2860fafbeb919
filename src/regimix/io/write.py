"""Write a frame as CSV that reads back unchanged."""

import gzip
import re
import sys
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from ..atomic import replacing
from .escape import escape

_CHUNK_ROWS = 100_000


def write_csv(frame: pd.DataFrame, path: Path | None) -> None:
    """Write `frame` without its index to `path`, or to standard output for None or `-`."""
    if path is None or str(path) == "-":
        sys.stdout.flush()
        sys.stdout.buffer.writelines(_chunks(frame))  # UTF-8 whatever the locale
        sys.stdout.buffer.flush()
        return
    with replacing(path) as handle:
        for chunk in _chunks(frame):
            handle.buffer.write(gzip.compress(chunk, 6) if path.suffix == ".gz" else chunk)


def _chunks(frame: pd.DataFrame) -> Iterator[bytes]:
    yield (",".join(_text_cell(str(name)) for name in frame.columns) + "\n").encode()
    # The quotes tell a row of missing values from the empty rows that spreadsheets leave.
    bare = "," * (frame.shape[1] - 1)
    for start in range(0, len(frame), _CHUNK_ROWS):
        columns = [_cells(column) for _, column in frame.iloc[start : start + _CHUNK_ROWS].items()]
        rows = map(",".join, zip(*columns, strict=True))
        yield "".join('""' + bare + "\n" if row == bare else row + "\n" for row in rows).encode()


def _cells(column: pd.Series) -> list[str]:
    if column.dtype.kind in "fiu":
        pairs = zip(column.tolist(), column.isna().tolist(), strict=True)
        return ["" if missing else repr(number) for number, missing in pairs]
    codes, labels = pd.factorize(column)
    cells = [*(_text_cell(str(label)) for label in labels), ""]  # missing has code -1
    return [cells[code] for code in codes.tolist()]


def _text_cell(text: str) -> str:
    cell = escape(text)
    # Some locales split at semicolons or tabs, which could expose a formula inside the text.
    return '"' + cell.replace('"', '""') + '"' if re.search(r'[",;\t\r\n]', cell) else cell
