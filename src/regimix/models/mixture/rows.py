"""Groups as weighted rows, which any family's own kernels can take.

Where a family has a sufficient statistic, a few rows with the same statistic stand for a group.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from ...arrays import Array, Floats, Integers
from ...engines import Threads
from ...families import Categorical, Family, MVNormal
from .groups import Conditional, Groups, standardised, tiled
from .statistics import GroupStatistics, Moments

_CHUNK = 1 << 13

StandIns = tuple[Integers, Floats, Floats]  # each row's group and weight, and (columns, rows)


@dataclass(frozen=True)
class WeightedRows(Groups):
    family: Family
    rows: Floats
    constants: Floats
    values: list[Array]  # encoded columns, in order of group
    weight: Floats | None = None  # None, like `bounds`, if each row is a group
    bounds: Integers | None = None  # group j has the values bounds[j] to bounds[j + 1]
    source: tuple[list[Array], Integers] | None = None  # the real rows and their groups

    @classmethod
    def of(
        cls, family: Family, encoded: list[Array], codes: Integers | None, threads: Threads
    ) -> "WeightedRows":
        seen = np.logical_or.reduce([~np.isnan(column) for column in encoded]).astype(float)
        constants = np.broadcast_to(family.data_terms(encoded), seen.shape)
        if codes is None:
            return cls(family, seen, constants, encoded)
        rows, constants = (np.bincount(codes, x).astype(float) for x in (seen, constants))
        parts = [
            (own, _stand_ins(part, encoded[own], codes, len(rows), threads))
            for part, own in family.encoded_parts(encoded)
        ]
        owner, weight = (np.concatenate([part[n] for _, part in parts]) for n in (0, 1))
        values, first = np.full((len(encoded), len(owner)), np.nan), 0
        for own, (_, _, block) in parts:  # a part's rows are missing for the other parts
            values[own, first : (first := first + block.shape[1])] = block
        order, bounds = owner.argsort(kind="stable"), np.r_[0, np.bincount(owner).cumsum()]
        columns, weight = list(values[:, order]), weight[order].astype(float)
        return cls(family, rows, constants, columns, weight, bounds, (encoded, codes))

    @classmethod
    def of_statistics(cls, family: Family, statistics: GroupStatistics) -> "WeightedRows":
        count, constants = statistics.count, np.zeros(len(statistics))
        if statistics.family is not None:  # its last column holds the data terms
            constants = np.nan_to_num(statistics.mean[:, -1]) * count
            statistics = statistics.of_columns(np.arange(statistics.mean.shape[1] - 1))
        owner, weight, values = _matching(statistics, family.degree)
        bounds = np.r_[0, np.bincount(owner).cumsum()]
        return cls(family, count, constants, list(values), weight, bounds)

    @cached_property
    def chunks(self) -> list[tuple[slice, "WeightedRows"]]:
        cuts = np.arange(0, len(self.values[0]), _CHUNK)
        cuts = cuts if self.bounds is None else self.bounds.searchsorted(cuts)
        parts = [slice(*ends) for ends in pairwise(np.union1d(cuts, len(self)).tolist())]
        return [(part, self.take(part)) for part in parts]

    @cached_property
    def tiles(self) -> Floats:
        return tiled(np.array(self.values, dtype=float), np.nan)

    def under(self, tables: Floats) -> Conditional:
        return _RowsUnder(self, tables)

    def take(self, positions: Integers | slice) -> "WeightedRows":
        kept = self.family, self.rows[positions], self.constants[positions]
        if self.bounds is None or self.weight is None:
            return WeightedRows(*kept, [column[positions] for column in self.values])
        starts = self.bounds[:-1][positions]
        lengths = self.bounds[1:][positions] - starts
        bounds = np.r_[0, lengths.cumsum()]
        rows = np.arange(bounds[-1]) + (starts - bounds[:-1]).repeat(lengths)
        return WeightedRows(*kept, [y[rows] for y in self.values], self.weight[rows], bounds)

    def features(self) -> list[Floats]:
        """Mean scores at the pooled fit need no knowledge of the family."""
        if isinstance(self.family, MVNormal):
            return [standardised(self.summed(np.array(self.values)).T / self.rows[:, None])]
        scores = _RowsUnder(self, self.family.table[None, :1]).all_scores[0] / self.rows
        features = standardised(scores.T)
        # Ranks suit long tails.
        ranks = standardised(features.argsort(axis=0).argsort(axis=0).astype(float))
        return [features, features[:, :1], ranks]

    def redrawn(
        self, positions: Integers, family: Family, classes: Integers, rng: np.random.Generator
    ) -> "WeightedRows":
        like, codes = self._whole.take(positions), None
        if like.bounds is not None:
            codes = np.arange(len(like)).repeat(np.diff(like.bounds))
        fresh = family.redraw(classes if codes is None else classes[codes], like.values, rng)
        return self.of(self.family, fresh, codes, Threads(1))

    @property
    def draws_per_group(self) -> float:
        return float(self.rows.mean()) * len(self.values)

    @cached_property
    def _whole(self) -> "WeightedRows":
        """The same groups with their real rows, or with as many copies of a stand-in."""
        if self.bounds is None:
            return self
        if self.source is None and self.family.takes == "trials":
            raise ValueError("This needs each row's trials, not only statistics. Fit to the rows.")
        copies = np.arange(len(self)).repeat(self.rows.clip(1).astype(int))
        encoded, codes = self.source or ([y[self.bounds[copies]] for y in self.values], copies)
        order, bounds = codes.argsort(kind="stable"), np.r_[0, np.bincount(codes).cumsum()]
        values = [column[order] for column in encoded]
        return replace(self, values=values, weight=np.ones(len(order)), bounds=bounds)

    def summed(self, terms: Floats) -> Floats:
        """From a last axis of rows to one of groups."""
        terms = terms[..., : len(self.values[0])]
        if self.bounds is None or self.weight is None:
            return terms
        return np.add.reduceat(terms * self.weight, self.bounds[:-1], axis=-1)

    def dealt(self, weights: Floats) -> Floats:
        """From the groups' weights to tiles of their rows' weights."""
        weights = weights.reshape(-1, len(self))
        if self.bounds is not None and self.weight is not None:
            weights = weights.repeat(np.diff(self.bounds), axis=1) * self.weight
        return tiled(weights, 0.0)


class _RowsUnder(Conditional):
    """To the family, a batch of models is one model with all of their classes as its states."""

    def __init__(self, chunk: WeightedRows, tables: Floats) -> None:
        self.chunk, self.family, self.shape = chunk, chunk.family, tables.shape[:2]
        self.prepared = self.family.prepare(tables.reshape(1, -1, tables.shape[2]))
        out = np.empty((np.prod(self.shape), *chunk.tiles.shape[1:]))
        self.family.add_log_density(self.prepared, chunk.tiles, out, True)
        self.log_density = chunk.summed(out.reshape(*self.shape, -1))

    def totals(self, weights: Floats) -> Floats:
        totals = self.family.totals(self.prepared, self.chunk.tiles, self.chunk.dealt(weights))
        return np.sum(totals, axis=-1).reshape(2, *self.shape, -1)

    def scores(self, j: int, groups: Integers, k: int) -> Floats:
        return self.all_scores[j, :k].take(groups, axis=1)

    @cached_property
    def all_scores(self) -> Floats:
        scores = self.family.scores(self.prepared, self.chunk.tiles)
        return self.chunk.summed(scores.reshape(*scores.shape[:2], -1))

    def curvature(self, weights: Floats, totals: Floats, k: int) -> Floats:
        weights = self.chunk.dealt(weights)
        return self.family.curvature(self.prepared, self.chunk.tiles, weights)[:, :k, :k]

    def coverage(self, weights: Floats) -> Floats:
        return self.family.coverage(self.chunk.tiles, self.chunk.dealt(weights))

    def influence(self) -> Floats:
        return self.chunk.rows


def _stand_ins(
    family: Family, columns: list[Array], codes: Integers, n_groups: int, threads: Threads
) -> StandIns:
    """Rows that give each group the same log density as its own, and at least one to each."""
    if isinstance(family, Categorical):
        levels = np.append(np.arange(len(family.levels)), np.nan)
        cells = codes * len(levels) + np.nan_to_num(columns[0], nan=len(levels) - 1).astype(int)
        cells, counts = np.unique(cells, return_counts=True)
        return cells // len(levels), counts.astype(float), levels[None, cells % len(levels)]
    if family.degree:
        moments = Moments(n_groups, len(columns))
        moments.add(codes, columns, threads)
        statistics = moments.statistics()
        n_seen = np.count_nonzero(~np.isnan(columns))
        if statistics.n_values == n_seen:  # no group's rows differ in their gaps
            return _matching(statistics, family.degree)
    return codes, np.ones(len(codes)), np.array(columns, dtype=float)


def _matching(statistics: GroupStatistics, degree: int | None) -> StandIns:
    """The mean for degree 1. For degree 2, a point each side of it along each of the d axes."""
    count, (n_groups, d) = statistics.count, statistics.mean.shape
    if degree == 1:
        return np.arange(n_groups), count, statistics.mean.T
    reach = statistics.roots().mT * np.sqrt(d / count.clip(1))[:, None, None]
    points = statistics.mean[:, None] + np.concatenate([reach, -reach], axis=1)
    return np.arange(n_groups).repeat(2 * d), count.repeat(2 * d) / (2 * d), points.reshape(-1, d).T
