"""Hand a result for each row back: in memory, on disk, or as a Dask array."""

from typing import Any

import numpy as np

from ..arrays import Array
from ..stored import write
from .passes import Pieces
from .series import Series


def delivered(series: Series, result: Array | Pieces, out: Any, n_states: int) -> Any:
    """`result` is a path of states, or their probabilities."""
    origin = series.origin
    if not isinstance(result, Pieces):
        given = series.as_given(result)
        if out is None:
            return given if origin is None else _like_input(np.asarray(given), origin.partitions)
        each, n_rows, empty = iter([np.asarray(given)]), len(given), result[:0]
    elif out is None and origin and origin.partitions:
        return result.shares.as_dask(*result[1:]).rechunk({0: origin.partitions})
    else:
        each, n_rows, empty = result.shares.stream(result.make), len(series), result.empty
    if empty.ndim > 1:
        names = [f"p{j}" for j in range(n_states)]
    else:
        names, narrow = ["state"], np.min_scalar_type(-n_states)
        each = each if out is None else (path.astype(narrow) for path in each)
    out = np.empty((n_rows, *empty.shape[1:]), empty.dtype) if out is None else out
    return write(out, each, n_rows, names, origin)


def _like_input(result: Array, partitions: tuple[int, ...]) -> Any:
    if not partitions:
        return result
    import dask.array

    return dask.array.from_array(result, (partitions, *result.shape[1:]), name=False)
