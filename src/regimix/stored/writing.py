"""Write a result a run of rows at a time, so that it need not fit in memory."""

import os
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..atomic import drafting
from .opening import scan
from .zarrs import is_zarr, library

SUFFIXES = (".npy", ".parquet", ".zarr")
_CHUNK_ROWS = 1 << 18

_Placed = Iterator[tuple[slice, Any]]  # each piece, with its rows


def write(
    out: Any, pieces: Iterable[Any], n_rows: int, names: Sequence[Hashable] = (), *inputs: Any
) -> Any:
    """Write arrays or frames, in the order of their rows, to a path or into an array.

    Parquet gives the columns of arrays these `names`. None of the stored `inputs` is overwritten.
    Returns the array, a memory map for .npy, a Zarr array or group, or for Parquet its `scan`.
    """
    if callable(out):  # such as `iter`, for a command that joins several results
        return out(pieces)
    placed = _placed(pieces, n_rows)
    if not isinstance(out, str | os.PathLike):
        return _into(out, placed, n_rows)
    path = Path(out)
    check_path(path, *(source for data in inputs for source in getattr(data, "paths", ())))
    with drafting(path) as draft:
        if path.suffix == ".npy":
            _npy(draft, placed, n_rows)
        elif path.suffix == ".zarr":
            _zarr(draft, placed, n_rows)
        else:
            _parquet(draft, placed, names)
    if path.suffix == ".zarr":
        return library().open(path.absolute(), mode="r")
    return np.load(path, mmap_mode="r") if path.suffix == ".npy" else scan(path)


def check_path(path: Path, *sources: Path) -> None:
    """Refuse before the work is done, rather than lose it or an input afterwards."""
    if path.suffix not in SUFFIXES:
        raise ValueError(f"Cannot tell what to write to {path}. End it in .npy, .parquet or .zarr.")
    if path.suffix == ".zarr":
        library()
    if path.is_dir() and not (path.suffix == ".zarr" and is_zarr(path)):
        raise ValueError(f"{path} is a folder of other files. Choose another name.")
    if not (target := path.resolve()).parent.is_dir():
        raise ValueError(f"There is no folder {path.parent}. Create it, or choose another.")
    for source in map(Path.resolve, sources):
        if target.is_relative_to(source) or source.is_relative_to(target):
            raise ValueError(f"Writing {path} would change the input. Choose another name.")


def _placed(pieces: Iterable[Any], n_rows: int) -> _Placed:
    first = 0
    for piece in pieces:
        yield slice(first, first := first + len(piece)), piece
    assert first == n_rows


def _into(array: Any, placed: _Placed, n_rows: int) -> Any:
    advice = "Give `out=` an array that can be written to, or a path such as states.npy."
    is_array = isinstance(array, np.ndarray)
    if not array.flags.writeable if is_array else getattr(array, "read_only", True):  # as in Zarr
        raise ValueError(f"`out=` cannot be written to. {advice}")
    for rows, piece in placed:
        if array.shape != (shape := (n_rows, *piece.shape[1:])):
            raise ValueError(f"`out=` has shape {array.shape}, but needs {shape}. {advice}")
        values = piece.astype(array.dtype, copy=False)
        if array.dtype.kind != "f" and (piece.dtype.kind == "f" or (values != piece).any()):
            raise ValueError(f"`out=` holds {array.dtype}, but needs {piece.dtype}. {advice}")
        array[rows] = values
    return array


def _npy(path: Path, placed: _Placed, n_rows: int) -> None:
    """Through a file and not a map, with which a full disk would kill the process."""
    with path.open("wb") as handle:
        for _, piece in placed:
            if isinstance(piece, pd.DataFrame):
                piece = pd.DataFrame(_plain(piece), copy=False).to_records(index=False)
            if not handle.tell():
                dtype, shape = piece.dtype, (n_rows, *piece.shape[1:])
                header = np.lib.format.header_data_from_array_1_0(np.empty(0, dtype))
                np.lib.format.write_array_header_1_0(handle, header | {"shape": shape})
            handle.write(piece.astype(dtype, casting="safe", copy=False).tobytes())


def _zarr(path: Path, placed: _Placed, n_rows: int) -> None:
    zarr, arrays = library(), {}
    for rows, piece in placed:
        columns = _plain(piece) if isinstance(piece, pd.DataFrame) else {None: piece}
        for name, values in columns.items():
            if name not in arrays:
                others = values.shape[1:]
                shapes = {"shape": (n_rows, *others), "chunks": (min(n_rows, _CHUNK_ROWS), *others)}
                arrays[name] = zarr.create_array(path, name=name, dtype=values.dtype, **shapes)
            arrays[name][rows] = values


def _parquet(path: Path, placed: _Placed, names: Sequence[Hashable]) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    def as_table(piece: Any) -> Any:
        if not isinstance(piece, pd.DataFrame):
            piece = pd.DataFrame(piece, columns=list(map(str, names)))
        return pa.Table.from_pandas(piece, preserve_index=False, nthreads=1)

    tables = (as_table(piece) for _, piece in placed)
    first = next(tables)
    # A dictionary of probabilities only costs time.
    repeating = [field.name for field in first.schema if not pa.types.is_floating(field.type)]
    with pq.ParquetWriter(path, first.schema, use_dictionary=repeating) as writer:
        for table in chain([first], tables):
            writer.write_table(table.cast(first.schema))


def _plain(frame: pd.DataFrame) -> dict[Any, Any]:
    frame = frame.astype({name: float for name, kind in frame.dtypes.items() if kind == "Int64"})
    for name, kind in frame.dtypes.items():
        if not (isinstance(kind, np.dtype) and kind.kind in "biufmM"):
            raise ValueError(
                f'Column "{name}" holds text or zoned times. Write to .parquet or .csv instead.'
            )
    return {name: column.to_numpy() for name, column in frame.items()}
