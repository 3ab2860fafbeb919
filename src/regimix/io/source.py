"""What the reader asks of a file, whatever its format."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

import pyarrow as pa

from .header import Header

Row = list[str]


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


def place(name: Hashable, row: int, cell: str) -> str:
    """How a message points at a cell. People count rows from 1."""
    return f'Column "{name}" is "{cell:.40}" in row {row + 1}'


class Source(Protocol):
    top: list[Row]  # the rows that the header is among

    def read(self, request: Request) -> Body: ...
