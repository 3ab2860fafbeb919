"""Parquet files, and folders of them. Only the chosen columns and row groups are decoded."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from .changes import Checksums, File, readable
from .table import Key, Table, framed, listed

_BATCH = 1 << 17  # rows decoded at a time, however long a row group is


class RowGroup(NamedTuple):
    file: Any  # a File, or a ParquetFile that the caller has opened
    number: int
    n_rows: int
    keys: dict[str, Any]  # the columns that the names of its folders give


class Parquet(Table):
    def __init__(self, title: str, groups: Sequence[RowGroup], schema: Any) -> None:
        self._groups = [group for group in groups if group.n_rows]
        indexes = (schema.pandas_metadata or {}).get("index_columns", [])
        stored = [name for name in schema.names if name in indexes]
        dated = len(indexes) == len(stored) == 1 and _is_time(schema.field(stored[0]).type)
        self._index = stored[0] if dated else None
        names = [name for name in schema.names if not name.startswith("__index_level_")]
        if len(set(names)) < len(names):
            raise ValueError(f"{title} has two columns of one name. Rename one.")
        edges = np.cumsum([0, *(group.n_rows for group in self._groups)])
        super().__init__(title, edges, names, [name for name in names if name not in stored])
        self.schema = schema
        self._nullable = _nullable(schema)
        self._cursors = _Cursors()

    def read(self, rows: slice) -> Any:
        return self.task(rows)(self._cursors)

    def task(self, rows: slice) -> Any:
        rows = self.bounded(rows)
        touched = self.touched(rows)
        first = int(self.edges[touched.start])
        groups = self._groups[touched.start : touched.stop]
        within = slice(rows.start - first, rows.stop - first)
        return partial(_read, groups, within, self.key, self._index, self._nullable)


class OpenParquet(Parquet):
    """A ParquetFile does not tell its path, so only this process can read it."""

    def __init__(self, file: Any) -> None:
        sizes = [file.metadata.row_group(i).num_rows for i in range(file.num_row_groups)]
        groups = [RowGroup(file, number, size, {}) for number, size in enumerate(sizes)]
        super().__init__("The Parquet file", groups, file.schema_arrow)
        self._checksums, self._turn = Checksums(self.title), threading.Lock()

    def read(self, rows: slice) -> Any:
        with self._turn:  # its reader is not safe for threads
            piece = super().task(rows)()
        return self._checksums.checked(piece, self.bounded(rows), self.key)

    def task(self, rows: slice) -> Any:
        return self.sent(rows)


class _Cursors(threading.local):
    """Where each thread stopped in a long row group, which can only be decoded from its start."""

    def __reduce__(self) -> Any:
        return _Cursors, ()


@lru_cache(maxsize=64)
def footer(file: File) -> Any:
    """It lists every row group, so parsing it at each read would take quadratic time."""
    with file.unchanged(), readable(file.path):
        return pq.read_metadata(file.path)


def _read(
    groups: Sequence[RowGroup],
    within: slice,
    key: Key,
    index: Any,
    types: dict[str, str],
    cursors: Any = None,
) -> Any:
    start, stop = within.start, within.stop
    pd.io.parquet.get_engine("pyarrow")  # which teaches Arrow pandas' periods
    names = list(dict.fromkeys([*listed(key), *filter(None, [index])]))
    tables = []
    for group in groups:
        with _watched(group.file), readable(getattr(group.file, "path", "the Parquet file")):
            stored = tuple(name for name in names if name not in group.keys)
            rows = slice(max(start, 0), min(stop, group.n_rows))
            columns = _decoded(group, stored, rows, vars(cursors or _Cursors()))
        for name in group.keys.keys() & names:
            columns[name] = pa.repeat(group.keys[name], rows.stop - rows.start)
        tables.append(pa.table(columns))
        start, stop = start - group.n_rows, stop - group.n_rows
    with readable("the Parquet data"):
        table = pa.concat_tables(tables, promote_options="permissive")
        series = {name: _series(table[name], types.get(name)) for name in names}
    piece = framed({name: series[name] for name in listed(key)}, key)
    if index:
        piece.index = pd.Index(series[index]).rename(None if index.startswith("__") else index)
    return piece


def _decoded(
    group: RowGroup, names: tuple[str, ...], rows: slice, cursors: dict[Any, Any]
) -> dict[str, Any]:
    if not names:
        return {}
    place, first, held, rest = cursors.pop(repr(names), (None, 0, None, None))
    if place != group[:2] or first > rows.start:
        rest = _batches(group, names)
        first, held = 0, pa.table(next(rest))
    while True:
        passed = min(rows.start - first, len(held))
        first, held = first + passed, held[passed:]
        if first + len(held) >= rows.stop:
            break
        held = pa.concat_tables([held, pa.table(next(rest))])
    if rows.stop < group.n_rows:
        cursors[repr(names)] = group[:2], first, held, rest
    return {name: held[name][: rows.stop - first] for name in names}


def _batches(group: RowGroup, names: Sequence[str]) -> Iterator[Any]:
    file = group.file
    if isinstance(file, File):
        options = {"buffer_size": _BATCH, "pre_buffer": False, "page_checksum_verification": True}
        file = pq.ParquetFile(file.path, metadata=footer(file), **options)
    return file.iter_batches(_BATCH, [group.number], list(names), use_threads=False)


def _nullable(schema: Any) -> dict[str, str]:
    """The columns that pandas wrote from its whole numbers or truth values with gaps."""
    kinds = {c["name"]: c["numpy_type"] for c in (schema.pandas_metadata or {}).get("columns", [])}
    whole = {field.name for field in schema if not pa.types.is_floating(field.type)}
    return {
        n: k for n, k in kinds.items() if n in whole and k.startswith(("Int", "UInt", "boolean"))
    }


def _series(column: Any, nullable: str | None) -> pd.Series:
    if nullable and not pa.types.is_null(column.type):
        return column.to_pandas(types_mapper=lambda _: pd.api.types.pandas_dtype(nullable))
    # A file in which every value is missing may give the column no type.
    typed = column.cast(pa.float64()) if pa.types.is_null(column.type) else column
    return typed.to_pandas(use_threads=False)


def _watched(file: Any) -> AbstractContextManager[None]:
    return file.unchanged() if isinstance(file, File) else nullcontext()


def _is_time(kind: Any) -> bool:
    return pa.types.is_temporal(kind) or getattr(kind, "extension_name", "") == "pandas.period"
