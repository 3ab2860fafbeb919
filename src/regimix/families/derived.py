"""Columns that follow from the data's, row by row, such as its logs."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..arrays import Array, Floats

MOST_KEPT = 1 << 22  # rows


def derived(function: Callable[..., Floats], *sources: Array) -> Array:
    """`function` of the `sources` as doubles. A long result takes no memory: see `Derived`."""
    column: Any = Derived(function, sources)
    return column if len(column) > MOST_KEPT else column[:]


@dataclass(frozen=True)
class Derived:
    """Stands in for an array, and works out the rows that are asked for each time."""

    function: Callable[..., Floats]
    sources: tuple[Array, ...]
    dtype, ndim = np.dtype(float), 1

    def __len__(self) -> int:
        return len(self.sources[0])

    def __getitem__(self, rows: Any) -> Floats:
        return self.function(*(np.asarray(x[rows], dtype=float) for x in self.sources))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Floats:
        return np.asarray(self[:], dtype)
