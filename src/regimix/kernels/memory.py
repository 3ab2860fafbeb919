"""Arrays as the kernels want them: on cache lines, with the lanes last."""

import math
import threading
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..arrays import Array, Floats
from .vector_math import LANES

_buffers = threading.local()


def scratch(name: str, *shape: int) -> Floats:
    """Uninitialised memory, reused to spare page faults when this thread asks for `name` again."""
    size = math.prod(shape)
    buffer = getattr(_buffers, name, None)
    if buffer is None or len(buffer) < size:
        buffer = aligned(size)
        setattr(_buffers, name, buffer)
    return buffer[:size].reshape(shape)


def scratch_beside(other: Floats, name: str, *shape: int) -> Floats:
    """`scratch`, or if `other` is on a card, memory there."""
    return scratch(name, *shape) if isinstance(other, np.ndarray) else np.empty(shape, like=other)


def fetched(array: Any) -> Array:
    """A NumPy array, from one that may be on a card."""
    return array if isinstance(array, np.ndarray) else array.get()


def readable(values: Array) -> Floats:
    """A user's values as contiguous doubles, read-only so that one compiled kernel serves all.

    Any conversion is into scratch memory: a Dask worker's allocator makes fresh memory slow.
    """
    if values.dtype == np.float64 and values.flags.c_contiguous:
        view = values.view()
    else:
        np.copyto(view := scratch("readable", *values.shape), values, "unsafe")
    view.flags.writeable = False
    return view


def spread(models: Floats) -> Floats:
    """Lay a batch (models, ...) out as (..., 16): lane l carries model l % len(models)."""
    rest = models.shape[1:]
    by_model = models.reshape(len(models), -1).T
    out = aligned(len(by_model) * LANES).reshape(len(by_model), -1, len(models))
    out[:] = by_model[:, None]
    return out.reshape(*rest, LANES)


def collect(totals: Floats, n_models: int) -> Floats:
    """Add up each model's lanes: (..., 16) becomes (n_models, ...)."""
    by_model = totals.reshape(-1, LANES // n_models, n_models).sum(axis=1).T
    return by_model.reshape(n_models, *totals.shape[:-1])


def side_by_side(columns: Sequence[Array], n_rows: int) -> Floats:
    """Deal rows out to the lanes in order, as (columns, steps, 16). NaN pads them to `n_rows`."""
    out = scratch("side_by_side", len(columns), -(-n_rows // LANES) * LANES)
    for column, target in zip(columns, out, strict=True):
        target[: len(column)], target[len(column) :] = column, np.nan
    return out.reshape(len(columns), -1, LANES)


def aligned(size: int) -> Floats:
    spare = np.empty(size + 7)
    return spare[-spare.__array_interface__["data"][0] % 64 // 8 :][:size]
