"""What the reader asks of a file, whatever its format."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from .header import Header

Row = list[str]
TEXT = pa.large_string()  # as pandas holds it


@dataclass(frozen=True)
class Request:
    """The columns to read, by position, and how."""

    header: Header
    numbers: list[int]
    labels: list[int]
    decimal: str | None
    missing: Sequence[str]
    skip_empty_rows: bool
    notes: list[str] = field(default_factory=list)

    @property
    def positions(self) -> list[int]:
        return self.numbers + self.labels


class Body(NamedTuple):
    """What lies below the header."""

    columns: list[pa.ChunkedArray]  # for each position: text, or floats that are beyond doubt
    first_rows: Sequence[Row] = ()
    last_rows: Sequence[Row] = ()
    prefer_point: bool = True  # whether 1.234 has a decimal point, if nothing shows otherwise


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


class Source(Protocol):
    top: list[Row]  # the rows that the header is among

    def read(self, request: Request) -> Body: ...
