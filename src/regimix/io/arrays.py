"""Parquet and .npy files, whose columns have types and no rows that are not data."""

import io
from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

from .source import Body, Request


class Arrays:
    def __init__(self, names: Sequence[str], column: Callable[[int], pd.Series]) -> None:
        self.top, self._column = [list(names)], column

    def read(self, request: Request) -> Body:
        return Body([_cells(self._column(i), i in request.numbers) for i in request.positions])


def parquet(data: bytes) -> Arrays:
    from pyarrow.parquet import read_schema

    try:
        schema = read_schema(pa.BufferReader(data))
    except (pa.ArrowException, OSError, ValueError) as error:
        raise _damaged("Parquet", error) from None
    # pandas stores an index of evenly spaced numbers, such as years, only as its description.
    indexes = (schema.pandas_metadata or {}).get("index_columns", [])
    names = [name for name in schema.names if not name.startswith("__index_level_")]
    names += [index["name"] for index in indexes if isinstance(index, dict) and index["name"]]

    def column(position: int) -> pd.Series:
        name = names[position]
        stored = [name] if name in schema.names else schema.names[:1]
        try:
            frame = pd.read_parquet(io.BytesIO(data), columns=stored)
        except (pa.ArrowException, OSError, ValueError) as error:
            raise _damaged("Parquet", error) from None
        in_index = name in indexes or name not in schema.names
        return frame.index.get_level_values(name).to_series() if in_index else frame.iloc[:, 0]

    return Arrays(names, column)


def npy(data: bytes, wanted: Sequence[str]) -> Arrays:
    try:
        array = np.load(io.BytesIO(data), allow_pickle=False)
    except Exception as error:  # its header is parsed as Python, which fails in many ways
        raise _damaged(".npy", error) from None
    if array.ndim not in (1, 2):
        raise ValueError(f"The array has shape {array.shape}. It needs a row per observation.")
    array = array.astype(array.dtype.newbyteorder("="), copy=False)
    if fields := array.dtype.names:
        return Arrays(fields, lambda position: pd.Series(array[fields[position]].squeeze()))
    table = array[:, None] if array.ndim == 1 else array
    names = [str(position) for position in range(table.shape[1])]
    if len(names) == 1:  # there is nothing else that a name could mean
        names = list(wanted[:1]) or ["y"]
    return Arrays(names, lambda position: pd.Series(table[:, position]))


def _cells(column: pd.Series, as_numbers: bool) -> pa.ChunkedArray:
    if as_numbers and (
        column.dtype.kind in "fiub" or pd.api.types.infer_dtype(column) == "decimal"
    ):
        return pa.chunked_array([column.to_numpy(np.float64, na_value=np.nan)])
    text = pa.table({"text": column.astype("string")})["text"]
    return text.cast(pa.string()).fill_null("")


def _damaged(form: str, error: Exception) -> ValueError:
    return ValueError(
        f"Cannot read the {form} file ({str(error).strip().rstrip('.'):.200}). "
        "Save it again, with columns of numbers, text or dates."
    )
