"""Find the files of a Parquet data set, their order, and the columns that they share."""

import re
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.dataset as ds
from pyarrow.fs import LocalFileSystem

from .changes import File, readable
from .parquet import Parquet, RowGroup, footer


def open_parquet(path: Path) -> Parquet:
    """Folders such as year=2024 give columns. Names that start with . or _ are passed over."""
    pd.io.parquet.get_engine("pyarrow")  # which teaches Arrow pandas' periods
    with readable(path):
        dataset = ds.dataset(path.absolute(), format="parquet", partitioning="hive")
    if not dataset.files:
        raise ValueError(f"{path} holds neither Parquet files nor Zarr data. Check the path.")
    table = from_dataset(dataset, str(path), whole=True)
    table.paths = [path.absolute()]
    return table


def from_dataset(dataset: Any, title: str = "The Parquet data set", whole: bool = False) -> Parquet:
    """Unless it is to be read `whole`, its schema may leave out columns that the files have."""
    is_parquet = isinstance(getattr(dataset, "format", None), ds.ParquetFileFormat)
    if not (is_parquet and isinstance(dataset.filesystem, LocalFileSystem)):
        raise ValueError(
            "Only a data set of Parquet files on a mounted disk is streamed. Read others with "
            "Dask, or into memory with dataset.to_table().to_pandas()."
        )
    try:
        parts = list(dataset.get_fragments())
    except ValueError:
        raise ValueError(
            "A filtered data set is not streamed. Write its rows to files, or filter with Dask."
        ) from None
    if dataset.files == sorted(dataset.files):  # any other order is the caller's choice
        parts.sort(key=lambda part: _natural(part.path))
    groups, files, schema = [], [], dataset.schema
    for part in parts:
        with readable(part.path):
            files.append(file := File.at(Path(part.path)))
            listed = [(group.id, group.num_rows) for group in part.row_groups]
        keys = ds.get_partition_keys(part.partition_expression)
        own = footer(file).schema.to_arrow_schema()
        keys = {name: key for name, key in keys.items() if name not in own.names}
        if listed:
            schema = _joined(schema, own, keys, whole, part.path)
        groups += [RowGroup(file, number, n_rows, keys) for number, n_rows in listed]
    table = Parquet(title, groups, schema)
    table.paths = [file.path for file in files]
    return table


def _joined(schema: Any, own: Any, keys: dict[str, Any], whole: bool, path: str) -> Any:
    """Types that hold every file's values. Whole numbers in one and fractions in another agree."""
    names = {*own.names, *keys}
    odd = sorted(set(schema.names) ^ names if whole else set(schema.names) - names)
    problem = odd and f'only some have "{odd[0]}"'
    if not problem and not own.equals(schema):
        try:
            shared = pa.schema([field for field in own if field.name in schema.names])
            return pa.unify_schemas([schema, shared], promote_options="permissive")
        except pa.ArrowException as error:
            problem = f"{error!s:.200}"
    if problem:
        raise ValueError(
            f"The columns of {path} differ from the other files' ({problem}). "
            "Write all the files alike, or move that one away."
        )
    return schema


def _natural(path: str) -> list[Any]:
    """The order in which part.10 follows part.9."""
    return [int(text) if i % 2 else text for i, text in enumerate(re.split(r"([0-9]+)", path))]
