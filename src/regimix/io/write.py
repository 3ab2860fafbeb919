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
from ..engines import Threads
from .buffers import TEXT, bytes_of, joined
from .escape import escape
from .labels import as_text, mended

_CHUNK_ROWS = 10_000
_AT_ONCE = 32  # chunks, which a slow reader of a pipe leaves in memory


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
        pa.chunked_array(pa.array(c, from_pandas=True) if c.dtype.kind in "fiu" else as_text(c))
        for _, c in frame.items()
    ]

    def lines(start: int) -> pa.Buffer:
        cells = [_cells(column.slice(start, _CHUNK_ROWS).combine_chunks()) for column in columns]
        rows = joined(*cells, by=",")
        # The quotes tell a row of missing values from the empty rows that spreadsheets leave.
        bare = "," * (len(columns) - 1)
        return bytes_of(joined(pc.if_else(pc.equal(rows, bare), '""' + bare, rows), "", by="\n"))

    starts = range(0, len(frame), _CHUNK_ROWS)
    for first in range(0, len(starts), _AT_ONCE):
        yield from Threads().map(lines, starts[first : first + _AT_ONCE])


def _cells(column: pa.Array) -> pa.Array:
    if column.type == TEXT:
        distinct = column.dictionary_encode()
        texts = distinct.dictionary
        unusual = pc.match_substring_regex(texts, r"""^[^\w]|[^\w]$|[",;\t\r\n]""")
        return mended(texts, unusual, _text_cell).take(distinct.indices)
    if pa.types.is_integer(column.type):
        return column.cast(TEXT)
    text = column.cast(pa.float64()).cast(TEXT)  # the fewest digits that read back exactly
    whole = pc.ascii_is_decimal(pc.ascii_ltrim(text, "-"))
    return pc.if_else(whole, joined(text, ".0"), text) if whole.true_count else text


def _text_cell(text: str) -> str:
    cell = escape(text)
    # Some locales split at semicolons or tabs, which could expose a formula inside the text.
    return '"' + cell.replace('"', '""') + '"' if re.search(r'[",;\t\r\n]', cell) else cell
