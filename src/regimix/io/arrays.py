"""Parquet, Zarr and .npy data, whose columns have types and no rows that are not data."""

import io
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ..stored import scan
from ..stored.table import Table
from .buffers import for_arrow
from .labels import as_text
from .source import Body, Request

# The names, and a way to read the columns at some positions.
_Opened = tuple[Sequence[str], Callable[[list[int]], list[pd.Series]]]


class Arrays:
    def __init__(self, data: bytes | Path, wanted: Sequence[str]) -> None:
        if isinstance(data, Path):
            self._form, (names, self._columns) = "stored", _folder(data, wanted)
        else:
            is_parquet = data.startswith(b"PAR1")
            self._form = "Parquet" if is_parquet else ".npy"
            with self._readable():
                names, self._columns = _parquet(data) if is_parquet else _npy(data, wanted)
        self.top = [list(names)]

    def read(self, request: Request) -> Body:
        with self._readable():
            columns = zip(request.positions, self._columns(request.positions), strict=True)
            return Body([_cells(column, i in request.numbers) for i, column in columns])

    @contextmanager
    def _readable(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # damage raises anything from KeyError to SystemError
            if self._form == "stored" and isinstance(error, ValueError):
                raise  # it names the file, and a remedy
            raise ValueError(
                f"Cannot read the {self._form} file ({str(error).strip().rstrip('.'):.200}). "
                "Save it again, with columns of numbers, text or dates."
            ) from None


def column_names(table: Table, wanted: Sequence[str]) -> list[str]:
    """Those that the commands know a stored table's columns by."""
    if hasattr(table, "schema") and not any(map(Path.is_dir, table.paths)):
        return [*map(str, table.names), *_described(table.schema)]
    return [*map(str, table.names)] if table.names[0] != 0 else _numbered(table.width, wanted)


def _folder(path: Path, wanted: Sequence[str]) -> _Opened:
    table = scan(path)

    def columns(positions: list[int]) -> list[pd.Series]:
        return [pd.Series(table[table.names[i]].read(slice(None))) for i in positions]

    return column_names(table, wanted), columns


def _parquet(data: bytes) -> _Opened:
    from pyarrow.parquet import read_schema

    buffer = for_arrow(data)
    schema = read_schema(pa.BufferReader(buffer))
    indexes = (schema.pandas_metadata or {}).get("index_columns", [])
    names = [name for name in schema.names if not name.startswith("__index_level_")]
    names += _described(schema)

    def columns(positions: list[int]) -> list[pd.Series]:
        wanted = [names[i] for i in positions]
        stored = [name for name in dict.fromkeys(wanted) if name in schema.names]
        frame = pd.read_parquet(pa.BufferReader(buffer), columns=stored or schema.names[:1])
        return [
            frame.iloc[:, [n for n in stored if n not in indexes].index(name)]
            if name in stored and name not in indexes
            else frame.index.get_level_values(name).to_series()
            for name in wanted
        ]

    return names, columns


def _npy(data: bytes, wanted: Sequence[str]) -> _Opened:
    array = np.load(io.BytesIO(data), allow_pickle=False)
    array = array.astype(array.dtype.newbyteorder("="), copy=False)
    if array.ndim not in (1, 2):
        raise ValueError(f"its shape is {array.shape}, not rows by columns")
    if fields := array.dtype.names:
        return fields, lambda positions: [pd.Series(array[fields[i]]) for i in positions]
    table = array[:, None] if array.ndim == 1 else array
    return _numbered(table.shape[1], wanted), lambda at: [pd.Series(table[:, i]) for i in at]


def _numbered(width: int, wanted: Sequence[str]) -> list[str]:
    if width == 1:  # there is nothing else that a name could mean
        return list(wanted[:1]) or ["y"]
    return [str(position) for position in range(width)]


def _described(schema: Any) -> list[str]:
    """pandas stores an index of evenly spaced numbers, such as years, only as its description."""
    indexes = (schema.pandas_metadata or {}).get("index_columns", [])
    return [index["name"] for index in indexes if isinstance(index, dict) and index["name"]]


def _cells(column: pd.Series, as_numbers: bool) -> pa.ChunkedArray:
    numeric = column.dtype.kind in "fiub" or pd.api.types.infer_dtype(column) == "decimal"
    if as_numbers and numeric:
        return pa.chunked_array([column.to_numpy(np.float64, na_value=np.nan)])
    (text := as_text(column)).validate(full=True)
    return text
