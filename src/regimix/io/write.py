"""Write a frame as CSV that reads back unchanged."""

import gzip
import re
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ..atomic import replacing
from .escape import escape
from .labels import as_text, mended

_CHUNK_ROWS = 10_000


def write_csv(frame: pd.DataFrame | Iterable[pd.DataFrame], path: Path | None) -> None:
    """Write a frame or its pieces, without the index. None and `-` are standard output."""
    pieces = [frame] if isinstance(frame, pd.DataFrame) else frame
    chunks = (chunk for i, piece in enumerate(pieces) for chunk in _chunks(piece, header=i == 0))
    if path is None or str(path) == "-":
        sys.stdout.flush()
        sys.stdout.buffer.writelines(chunks)  # UTF-8 whatever the locale
        sys.stdout.buffer.flush()
        return
    with replacing(path) as handle:
        for chunk in chunks:
            handle.buffer.write(gzip.compress(chunk, 6) if path.suffix == ".gz" else chunk)


def _chunks(frame: pd.DataFrame, header: bool) -> Iterator[bytes]:
    if header:
        yield (",".join(_text_cell(str(name)) for name in frame.columns) + "\n").encode()
    columns = [
        pa.array(column, from_pandas=True) if column.dtype.kind in "fiu" else as_text(column)
        for _, column in frame.items()
    ]
    # The quotes tell a row of missing values from the empty rows that spreadsheets leave.
    bare = "," * (len(columns) - 1)
    for start in range(0, len(frame), _CHUNK_ROWS):
        cells = [_cells(column.slice(start, _CHUNK_ROWS)) for column in columns]
        rows = pc.binary_join_element_wise(*cells, ",", null_handling="replace")
        rows = pc.if_else(pc.equal(rows, bare), '""' + bare, rows)
        yield ("\n".join(rows.to_pylist()) + "\n").encode()


def _cells(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if column.type == pa.string():
        unusual = pc.match_substring_regex(column, r"""^[^\w]|[^\w]$|[",;\t\r\n]""")
        return mended(column, unusual, _text_cell)
    if pa.types.is_integer(column.type):
        return column.cast(pa.string())
    text = column.cast(pa.float64()).cast(pa.string())  # the fewest digits that read back exactly
    whole = pc.ascii_is_decimal(pc.ascii_ltrim(text, "-"))
    return pc.if_else(whole, pc.binary_join_element_wise(text, ".0", ""), text)


def _text_cell(text: str) -> str:
    cell = escape(text)
    # Some locales split at semicolons or tabs, which could expose a formula inside the text.
    return '"' + cell.replace('"', '""') + '"' if re.search(r'[",;\t\r\n]', cell) else cell
