"""Each group's count, mean and scatter: all that a normal law needs of its rows."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ...arrays import Floats, Integers
from ...data import Column
from ...engines import Threads
from ...families import Family
from ...families.base import as_label
from ...families.field_effect import square_roots
from .checks import require_possible
from .ids import numbered


@dataclass(frozen=True, init=False, eq=False, repr=False)
class GroupStatistics:
    """For G groups and d columns: `count` (G,), `mean` (G, d) and `scatter` (G, d, d).

    The scatter is the sum of (row - mean)(row - mean)'. NaN in `mean` marks a column that the
    group lacks. `ids` name the groups and `columns` the columns. `a + b` merges by id.
    """

    count: Floats
    mean: Floats
    scatter: Floats
    ids: pd.Index
    columns: tuple[Hashable, ...] | None
    family: Family | None  # a rough fit, if the columns are that family's terms of the data

    def __init__(
        self,
        count: ArrayLike,
        mean: ArrayLike,
        scatter: ArrayLike,
        ids: Any = None,
        columns: Iterable[Any] | None = None,
    ) -> None:
        count, mean, scatter = (np.array(x, dtype=float) for x in (count, mean, scatter))
        if mean.ndim == scatter.ndim == 1:
            mean, scatter = mean[:, None], scatter[:, None, None]
        shape = mean.shape
        if len(shape) != 2 or (count.shape, scatter.shape) != (shape[:1], shape + shape[1:]):
            raise ValueError(
                f"count, mean and scatter have shapes {count.shape}, {shape} and {scatter.shape}. "
                "For G groups and d columns, give (G,), (G, d) and (G, d, d)."
            )
        self._hold(count, mean, scatter, ids, columns)
        if len(self.ids) != len(self) or len(self.columns or mean.T) != shape[1]:
            raise ValueError(f"Give {len(self)} ids and {shape[1]} column names, or none.")
        require_possible(self.ids, count, mean, scatter)

    def __len__(self) -> int:
        return len(self.count)

    def __repr__(self) -> str:
        rows, d = self.count.sum(), self.mean.shape[1]
        return f"GroupStatistics({len(self):,} groups, {rows:,.0f} rows, {d} columns)"

    def __add__(self, other: Self) -> Self:
        return self.merged([self, other])

    @property
    def n_values(self) -> int:
        """How many observed values these sum up."""
        return round(self.count @ (~np.isnan(self.mean)).sum(axis=1))

    def roots(self) -> Floats:
        """(G, d, d): a matrix R for each group, whose scatter is R R'."""
        return square_roots(self.scatter)

    @classmethod
    def of(
        cls,
        y: Any,
        groups: Any,
        family: str | None = None,
        *,
        threads: int | None = None,
        **sizes: Any,
    ) -> "GroupStatistics":
        """Reduce rows, in any order, in memory or stored. A group whose rows lack different
        columns keeps those with the fullest pattern.

        With a `family` such as "gamma", the statistics are of the terms that its density reads,
        such as y and log y. `sizes` are its `trials=` or `exposure=`.
        """
        from .reading import statistics_of  # which builds on this class

        return statistics_of(y, groups, family, Threads(threads), sizes)

    @classmethod
    def merged(cls, chunks: Iterable[Self]) -> Self:
        """The statistics of all the chunks' rows together. Groups are matched by id."""
        parts = list(chunks)
        if len({(part.columns, part.mean.shape[1], type(part.family)) for part in parts}) != 1:
            raise ValueError("To merge statistics, give at least one, all of the same columns.")
        ids = parts[0].ids.append([part.ids for part in parts[1:]])
        arrays = zip(*((part.count, part.mean, part.scatter) for part in parts), strict=True)
        stacked = parts[0]._like(*map(np.concatenate, arrays))
        codes, ids = numbered(Column(ids.name, ids.to_numpy()))
        return stacked.pooled(codes, len(ids), ids)

    @classmethod
    def trusted(cls, *arrays: Floats, ids: Any = None, columns: Any = None) -> Self:
        """Take over a count, mean and scatter that need no check and no copy."""
        statistics = object.__new__(cls)
        statistics._hold(arrays[0], arrays[1], arrays[2], ids, columns)
        return statistics

    def pooled(self, codes: Integers, n_groups: int, ids: Any = None) -> Self:
        """Join the groups that share a code from 0 up. A negative code drops its group."""
        seen, d = ~np.isnan(self.mean), self.mean.shape[1]
        order = np.lexsort([*~seen.T[::-1], -seen.sum(axis=1), codes])  # fullest pattern first
        order = order[codes[order] >= 0]
        first = order[codes[order].searchsorted(codes[order])]
        alike = (seen[order] == seen[first]).all(axis=1)
        order, first = order[alike], first[alike]
        starts = np.flatnonzero(order == first)
        n, offset = self.count[order], self.mean[order] - self.mean[first]
        total = np.add.reduceat(n, starts)
        shift = np.add.reduceat(n[:, None] * offset, starts) / total.clip(1)[:, None]
        offset -= shift[(order == first).cumsum() - 1]
        about_mean = np.einsum("g,ga,gb->gab", n, offset, offset) + self.scatter[order]
        count, mean, scatter = np.zeros(n_groups), *map(np.zeros, [(n_groups, d), (n_groups, d, d)])
        at = codes[order[starts]]
        count[at], mean[at] = total, self.mean[order[starts]] + shift
        scatter[at] = np.add.reduceat(about_mean, starts)
        return self._like(count, mean, scatter, ids=ids)

    def take(self, positions: Any) -> Self:
        """The groups at these positions, or where this mask is true."""
        arrays = (np.array(x[positions]) for x in (self.count, self.mean, self.scatter))
        return self._like(*arrays, ids=self.ids[positions])

    def of_columns(self, positions: Integers) -> Self:
        scatter = self.scatter[:, positions[:, None], positions]
        names = None if self.family else self.columns and [self.columns[n] for n in positions]
        arrays = self.count.copy(), self.mean[:, positions], scatter
        return self.trusted(*arrays, ids=self.ids, columns=names)

    def _like(self, *arrays: Floats, ids: Any = None) -> Self:
        other = self.trusted(*arrays, ids=ids, columns=self.columns)
        vars(other)["family"] = self.family
        return other

    def _hold(self, count: Floats, mean: Floats, scatter: Floats, ids: Any, columns: Any) -> None:
        mean[count == 0] = np.nan
        lacking = np.isnan(mean)
        count[lacking.all(axis=1)] = 0
        scatter[lacking] = scatter.mT[lacking] = 0.0
        for array in (count, mean, scatter):
            array.flags.writeable = False
        ids = pd.Index(range(len(count)) if ids is None else ids, tupleize_cols=False)
        names = None if columns is None else tuple(map(as_label, columns))
        vars(self).update(
            count=count, mean=mean, scatter=scatter, ids=ids, columns=names, family=None
        )
