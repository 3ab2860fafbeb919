"""Each group's count, mean and scatter: all that a normal law needs of its rows."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ...arrays import Array, Floats, Integers
from ...data import Column
from ...engines import Threads
from ...families import Family, MVNormal
from ...families.base import as_label
from ...families.field_effect import FieldEffect, square_roots
from ...kernels.memory import scratch
from ...kernels.moments import adding_moments
from .checks import require_possible
from .ids import numbered

_CELLS_AT_ONCE = 1 << 17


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
        from .stored_data import read  # which builds on this file

        if groups is None:
            raise ValueError("Give `groups` one value per row, such as frame['name'].")
        data = read(y, groups, Threads(threads), **sizes)
        if not sizes and (family is None or Family.named(family) in (MVNormal, FieldEffect)):
            assert data.statistics is not None
            return data.statistics
        if family is None or not Family.named(family).degree:
            raise ValueError(
                f"The family {family!r} has no count, mean and scatter that suffice. Name one such "
                'as "poisson" or "gamma", or fit the rows.'
            )
        form, name = data.roughly_fitted(Family.named(family).pooled), data.names[0]

        def of_terms(part: Any) -> GroupStatistics:
            encoded = form.encode(form.pick(part.columns))
            encoded.append(np.where(np.isnan(encoded[0]), np.nan, form.data_terms(encoded)))
            moments = Moments(len(part.ids), len(encoded))
            moments.add(part.codes, encoded, part.engine)
            return moments.statistics(part.ids, None if name is None else [name])

        statistics = data.reduced(of_terms)
        vars(statistics)["family"] = form
        return statistics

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
