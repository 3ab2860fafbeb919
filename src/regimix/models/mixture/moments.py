"""Reduce rows to `GroupStatistics`, in one pass."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from ...arrays import Array, Integers
from ...data import Column
from ...engines import Threads
from ...kernels.memory import scratch
from ...kernels.moments import adding_moments
from .statistics import GroupStatistics

_CELLS_AT_ONCE = 1 << 17


class Moments:
    """Gathers `GroupStatistics` from chunks of rows, in memory for the groups alone."""

    def __init__(self, n_groups: int, n_columns: int) -> None:
        self._d = d = n_columns
        self._records = np.zeros((n_groups, 2 + 2 * d + d * (d + 1) // 2))

    def add(self, codes: Array, columns: Sequence[Array], threads: Threads | None = None) -> None:
        """`codes` number each row's group from 0, and a negative one skips the row.

        Each thread takes a range of groups, so every group's rows are added in the order given.
        """
        add, at_once = adding_moments(self._d), _CELLS_AT_ONCE // self._d + 1

        def add_groups(bounds: tuple[int, int]) -> None:
            for first in range(0, len(codes), at_once):
                some = np.require(codes[first : first + at_once], np.intp, ["C", "W"])
                if some.min() < bounds[1] and some.max() >= bounds[0]:
                    values = scratch("moments", self._d, len(some))
                    for column, target in zip(columns, values, strict=True):
                        target[:] = column[first : first + at_once]
                    add(values, some, *bounds, self._records, np.empty(self._d))

        threads = threads if threads and len(codes) > at_once else Threads(1)
        edges = np.linspace(0, len(self._records), threads.count + 1).astype(int).tolist()
        list(threads.map(add_groups, list(pairwise(edges))))

    def statistics(self, ids: Any = None, columns: Any = None) -> GroupStatistics:
        d = self._d
        count, _, origin, sums, products = np.split(self._records, [1, 2, 2 + d, 2 + 2 * d], axis=1)
        shift = sums / count.clip(1)
        scatter, (a, b) = np.empty((len(count), d, d)), np.tril_indices(d)
        scatter[:, a, b] = scatter[:, b, a] = products - sums[:, a] * shift[:, b]
        arrays = count[:, 0].copy(), origin + shift, scatter
        return GroupStatistics.trusted(*arrays, ids=ids, columns=columns)

    @property
    def overflowed(self) -> bool:
        """Whether some value was infinite, or too large to square."""
        return bool(np.isinf(self._records).any())


def reduced(
    columns: list[Column], codes: Integers, ids: pd.Index, threads: Threads
) -> GroupStatistics:
    moments = Moments(len(ids), len(columns))
    moments.add(codes, [column.values for column in summable(columns)], threads)
    if moments.overflowed:
        for column in columns:
            column.numbers().forbid(lambda y: abs(y) > 1e140, "that is too large. Rescale it.")
    names = [column.name for column in columns]
    return moments.statistics(ids, None if None in names else names)


def summable(columns: list[Column]) -> list[Column]:
    """As numbers, but perhaps infinite: a sum shows that more quickly than a search."""
    return [c if c.values.dtype.kind in "biuf" else c.numbers() for c in columns]
