"""The columns of a large file, left on disk. Their rows read as they would in memory."""

import os
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..stored import Stored, scan
from ..stored.opening import stored_form
from ..stored.table import Table
from .arrays import column_names
from .gaps import without_codes
from .header import find_header
from .labels import as_text, categories, tidy

LARGE = 1 << 21  # values in a file that is worth streaming
_Convert = Callable[[pd.Series], pd.Series]


class Streamed(Stored):
    """As a frame or, with a `name`, a series."""

    is_mapped = True  # not so, but a command loads whatever an option needs, without a limit

    def __init__(
        self, table: Table, parts: dict[Any, tuple[Hashable, _Convert]], name: Any = None
    ) -> None:
        """Each of the `parts` is a column of the table, and what to make of its values."""
        self._table, self._parts, self.name = table, parts, name
        self.edges, self.width = table.edges, len(parts)
        self._source = table[[key for key, _ in parts.values()]]

    def read(self, rows: slice) -> Any:
        return _converted(partial(self._source.read, rows), self._parts, self.name)

    def task(self, rows: slice) -> Any:
        return partial(_converted, self._source.task(rows), self._parts, self.name)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._parts)

    def __getitem__(self, key: Any) -> "Streamed":
        if isinstance(key, list):
            return Streamed(self._table, {name: self._parts[name] for name in key})
        return Streamed(self._table, {key: self._parts[key]}, key)

    def items(self) -> list[tuple[Any, "Streamed"]]:
        return [(name, self[name]) for name in self]

    def set_axis(self, names: Sequence[Any], axis: int = 1) -> "Streamed":
        return Streamed(self._table, dict(zip(names, self._parts.values(), strict=True)))

    def converted(self, converters: Mapping[Any, Any]) -> "Streamed":
        """The columns that have `converters`, each made anew from its stored values."""
        parts = {name: (self._parts[name][0], convert) for name, convert in converters.items()}
        return Streamed(self._table, parts)

    def pieces(self) -> Iterator[Any]:
        """All the rows, a run at a time, each under its number."""
        length = max(LARGE // 2 // self.width, 1)
        for first in range(0, len(self), length):
            piece = self.read(slice(first, first + length))
            yield piece.set_axis(pd.RangeIndex(first, first + len(piece)))


class Sent(Table):
    """A frame that was read here, to be handed to the workers of a cluster."""

    is_mapped = True

    def __init__(self, frame: pd.DataFrame) -> None:
        # Cut as a stored file would be, but finely enough for every worker to get some.
        edges = np.linspace(0, len(frame), 17)
        super().__init__("The file", edges, list(frame), list(frame))
        self._frame = frame

    def read(self, rows: slice) -> Any:
        return self._frame.iloc[rows][self.key]

    def task(self, rows: slice) -> Any:
        return self.sent(rows)


def stream_columns(
    path: Path, named: Sequence[str], only: bool, notes: list[str], any_size: bool = False
) -> Streamed | None:
    """The columns `named`, after the `only` other one, as they are stored.

    None if the file is small, or of a kind that has to be read whole.
    """
    if str(path) == "-" or not os.access(path, os.R_OK) or not stored_form(path):
        return None
    try:
        table = scan(path)
    except ValueError:
        if path.is_dir() or path.stat().st_size > 8 * LARGE:
            raise
        return None  # the reader of small files knows more forms, and more remedies
    if len(table) * len(table.names) <= LARGE and not any_size:
        return None
    header = find_header([column_names(table, named)], named)
    positions = header.positions([header.only_other(named), *named] if only else named, notes)
    if max(positions.values()) >= len(table.names):  # an index that is described, but not stored
        return None
    return Streamed(table, {name: (table.names[at], _as_it_is) for name, at in positions.items()})


def as_numbers(column: Streamed, declared: Sequence[str]) -> _Convert | None:
    """None for numbers that are written as text, whose decimal mark only all rows can tell."""
    is_numeric = column.read(slice(0, 1)).dtype.kind in "fiub"
    return partial(_numbers, declared) if is_numeric else None


def as_labels(
    column: Streamed, notes: list[str], declared: Sequence[str], levels: Sequence[Hashable] | None
) -> _Convert:
    """What labels mean depends on all of them, so this reads the column once."""
    firsts = pd.concat([piece.drop_duplicates() for piece in column.pieces()]).drop_duplicates()
    texts = tidy(as_text(firsts), column.name, notes).set_axis(firsts.index).rename(column.name)
    meant = zip(firsts.tolist(), categories(texts, notes, declared, levels), strict=True)
    changes = {x: label for x, label in meant if pd.notna(x) and repr(x) != repr(label)}
    return partial(_labels, changes, firsts.dtype)


def _converted(read: Callable[[], Any], parts: dict[Any, Any], name: Any) -> Any:
    stored = pd.DataFrame(read(), copy=False).reset_index(drop=True)
    columns = {n: convert(stored.iloc[:, i]) for i, (n, (_, convert)) in enumerate(parts.items())}
    return pd.DataFrame(columns, copy=False) if name is None else columns[name].rename(name)


def _as_it_is(column: pd.Series) -> pd.Series:
    return column


def _numbers(declared: Sequence[str], column: pd.Series) -> pd.Series:
    if not declared and isinstance(column.dtype, np.dtype) and column.dtype.kind in "iu":
        return column  # which is lighter, and gives the same sums
    values = column.to_numpy(np.float64, na_value=np.nan, copy=bool(declared))
    return pd.Series(without_codes(values, declared), copy=False)


def _labels(changes: dict[Any, Any], dtype: Any, column: pd.Series) -> pd.Series:
    if not changes and dtype.kind in "iu" and not column.hasnans:
        return column
    codes, found = pd.factorize(column.astype(dtype) if dtype.kind == "f" else column)
    labels = pd.Series([*(changes.get(x, x) for x in found.tolist()), None], dtype=object)
    return pd.Series(labels.to_numpy()[codes], dtype=object)  # missing has code -1
