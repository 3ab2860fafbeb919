"""Recognise data that is not in memory. A library is imported only once its data turns up."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from .base import Stored
from .changes import readable
from .mapped import Map, open_npy, whole_map
from .table import Table
from .zarrs import Zarr, is_zarr, open_zarr


def scan(path: str | os.PathLike[str]) -> Table:
    """Open a .npy file, a Parquet file or folder, or a Zarr store, and read none of its rows.

    Pass the result in place of data in memory. `table["a"]` and `table[["a", "b"]]` select columns.
    """
    path = Path(path)
    form = stored_form(path)
    if form == "npy":
        return open_npy(path)
    if form == "zarr":
        return open_zarr(path)
    if form == "parquet":
        from .parts import open_parquet

        return open_parquet(path)
    raise ValueError(
        f"{path} is not .npy, Parquet or Zarr data, so it cannot be streamed. Read it first, "
        "as with pandas.read_csv or dask.dataframe.read_csv."
    )


def stored_form(path: Path) -> str | None:
    """By content, as a name may be wrong."""
    if path.is_dir():
        return "zarr" if is_zarr(path) else "parquet"
    if path.exists() and not path.is_file():  # a look into a pipe would use it up
        return None
    with readable(path), path.open("rb") as handle:
        start = handle.read(5)
    return {b"\x93NUMP": "npy", b"PAR1\x15": "parquet"}.get(start)


def as_stored(data: Any) -> Stored | None:
    """None for data in memory."""
    if isinstance(data, Stored):
        return data
    if isinstance(data, str | os.PathLike):
        return scan(data)
    if type(data) in (np.memmap, np.ndarray):
        return None if whole_map(data) is None else Map(data)
    kinds = {f"{kind.__module__.split('.')[0]}.{kind.__name__}" for kind in type(data).__mro__}
    if kinds & {"zarr.Array", "zarr.Group"}:
        return Zarr(data)
    if kinds & {"dask.Array", "dask.Series", "dask.DataFrame"}:
        from .lazy import Lazy

        return Lazy(data)
    if "pyarrow.ParquetFile" in kinds:
        from .parquet import OpenParquet

        return OpenParquet(data)
    if "pyarrow.Dataset" in kinds:
        from .parts import from_dataset

        return from_dataset(data)
    return None
