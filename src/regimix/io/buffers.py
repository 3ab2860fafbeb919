"""Arrow's memory, and the bytes of its text."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

TEXT = pa.large_string()  # as pandas holds it


def for_arrow(data: bytes | memoryview) -> pa.Buffer:
    """A copy that Arrow owns: a thread of its that frees Python's memory at exit aborts us."""
    buffer = pa.allocate_buffer(len(data))
    memoryview(buffer).cast("B")[:] = data
    return buffer


def bytes_of(cells: pa.Array) -> pa.Buffer:
    """The text of all the cells, end to end."""
    offsets = _offsets(cells)
    return cells.buffers()[2][offsets[0] : offsets[-1]]


def has_empty(column: pa.ChunkedArray) -> bool:
    texts = map(_offsets, column.chunks) if column.type == TEXT else ()
    return bool(column.null_count) or any((ends[1:] == ends[:-1]).any() for ends in texts)


def joined(*parts: pa.Array | str, by: str = "") -> pa.Array:
    """Cell by cell, with nothing for a null."""
    texts = (pa.scalar(part, TEXT) if isinstance(part, str) else part for part in (*parts, by))
    return pc.binary_join_element_wise(*texts, null_handling="replace")


def _offsets(cells: pa.Array) -> NDArray[np.int64]:
    return np.frombuffer(cells.buffers()[1], np.int64)[cells.offset :][: len(cells) + 1]
