"""Groups as weighted rows, which any family's own kernels can take.

Where a family has a sufficient statistic, a few rows with the same statistic stand for a group.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import pairwise

import numpy as np

from ...arrays import Array, Floats, Integers
from ...engines import Threads
from ...families import Family, MVNormal
from .groups import Conditional, Groups, standardised, tiled
from .ids import by_group
from .stand_ins import StandIns, matching, stand_ins_of
from .statistics import GroupStatistics

_CHUNK = 1 << 13

Fetch = Callable[[Integers], "WeightedRows"]


@dataclass(frozen=True)
class WeightedRows(Groups):
    family: Family
    rows: Floats
    constants: Floats
    values: list[Array]  # encoded columns, in order of group
    weight: Floats | None = None  # None, like `bounds`, if each row is a group
    bounds: Integers | None = None  # group j has the values bounds[j] to bounds[j + 1]
    # Gives some groups with their real rows. None if only their statistics are known.
    fetch: Fetch | None = None

    @classmethod
    def of(
        cls, family: Family, encoded: list[Array], codes: Integers | None, threads: Threads
    ) -> "WeightedRows":
        seen = np.logical_or.reduce([~np.isnan(column) for column in encoded]).astype(float)
        constants = np.broadcast_to(family.data_terms(encoded), seen.shape)
        if codes is None:
            return cls(family, seen, constants, encoded)
        rows, constants = by_group(codes, seen, constants)
        each = family.encoded_parts(encoded), stand_ins_of(family, encoded, codes, threads)
        parts = [
            (own, few or (codes, np.ones(len(codes)), np.array(encoded[own], dtype=float)))
            for (_, own), few in zip(*each, strict=True)
        ]
        real = _RealRows(cls(family, rows, constants, encoded), codes)
        return replace(cls.standing_in(family, rows, constants, parts), fetch=real)

    @classmethod
    def standing_in(
        cls, family: Family, rows: Floats, constants: Floats, parts: list[tuple[slice, StandIns]]
    ) -> "WeightedRows":
        """From rows for each part of the family, and the encoded columns that are its own."""
        owner, weight = (np.concatenate([part[n] for _, part in parts]) for n in (0, 1))
        values, first = np.full((parts[-1][0].stop, len(owner)), np.nan), 0
        for own, (_, _, block) in parts:  # a part's rows are missing for the other parts
            values[own, first : (first := first + block.shape[1])] = block
        order, bounds = _in_order(owner)
        columns, weight = [y[order] for y in values], weight[order].astype(float, copy=False)
        return cls(family, rows, constants, columns, weight, bounds)

    @classmethod
    def of_statistics(cls, family: Family, statistics: GroupStatistics) -> "WeightedRows":
        count, constants = statistics.count, np.zeros(len(statistics))
        if statistics.family is not None:  # its last column holds the data terms
            constants = np.nan_to_num(statistics.mean[:, -1]) * count
            statistics = statistics.of_columns(np.arange(statistics.mean.shape[1] - 1))
        owner, weight, values = matching(statistics, family.degree)
        bounds = np.r_[0, np.bincount(owner).cumsum()]
        return cls(family, count, constants, list(values), weight, bounds)

    @cached_property
    def chunks(self) -> list[tuple[slice, "WeightedRows"]]:
        cuts = np.arange(0, len(self.values[0]), _CHUNK)
        cuts = cuts if self.bounds is None else self.bounds.searchsorted(cuts)
        parts = [slice(*ends) for ends in pairwise(np.union1d(cuts, len(self)).tolist())]
        return [(part, self.take(part)) for part in parts]

    def slabs(self) -> Iterator[tuple[slice, "WeightedRows"]]:
        """As `chunks`, but cut through groups, so that a group's terms are a sum over slabs."""
        assert self.bounds is not None
        assert self.weight is not None
        for first in range(0, len(self.weight), _CHUNK):
            rows = slice(first, end := min(first + _CHUNK, len(self.weight)))
            at = slice(self.bounds.searchsorted(first, "right") - 1, self.bounds.searchsorted(end))
            bounds = self.bounds[at.start : at.stop + 1].clip(first, end) - first
            kept = self.family, self.rows[at], self.constants[at]
            yield at, WeightedRows(*kept, [y[rows] for y in self.values], self.weight[rows], bounds)

    @cached_property
    def tiles(self) -> Floats:
        return tiled(np.array(self.values, dtype=float), np.nan)

    def under(self, tables: Floats) -> "RowsUnder":
        return RowsUnder(self, tables)

    def take(self, positions: Integers | slice) -> "WeightedRows":
        kept = self.family, self.rows[positions], self.constants[positions]
        if self.bounds is None or self.weight is None:
            return WeightedRows(*kept, [column[positions] for column in self.values])
        starts = self.bounds[:-1][positions]
        lengths = self.bounds[1:][positions] - starts
        bounds = np.r_[0, lengths.cumsum()]
        rows = np.arange(bounds[-1]) + (starts - bounds[:-1]).repeat(lengths)
        some = WeightedRows(*kept, [y[rows] for y in self.values], self.weight[rows], bounds)
        if self.fetch is None or isinstance(positions, slice):
            return some
        return replace(some, fetch=partial(_among, self.fetch, positions))

    def features(self) -> list[Floats]:
        if isinstance(self.family, MVNormal):
            return [standardised(self.summed(np.array(self.values)).T / self.rows[:, None])]
        return features_of(self.under(self.family.table[None, :1]).all_scores[0] / self.rows)

    def redrawn(
        self, positions: Integers, family: Family, classes: Integers, rng: np.random.Generator
    ) -> "WeightedRows":
        if self.fetch is not None:
            return self.fetch(positions).drawn(family, classes, rng)
        like = self.take(positions)
        if like.bounds is not None:
            if self.family.takes == "trials":
                raise ValueError(
                    "This needs each row's trials, not only statistics. Fit to the rows."
                )
            like = copies(self.family, like.rows, [y[like.bounds[:-1]] for y in like.values])
        return like.drawn(family, classes, rng)

    def drawn(self, family: Family, classes: Integers, rng: np.random.Generator) -> "WeightedRows":
        """New values for groups that hold their real rows, or as many."""
        codes = None if self.bounds is None else np.arange(len(self)).repeat(np.diff(self.bounds))
        fresh = family.redraw(classes if codes is None else classes[codes], self.values, rng)
        return self.of(self.family, fresh, codes, Threads(1))

    @property
    def draws_per_group(self) -> float:
        return float(self.rows.mean()) * len(self.values)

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
        return tiled(weights, 0.0, "weights")


class RowsUnder(Conditional):
    """To the family, a batch of models is one model with all of their classes as its states."""

    def __init__(self, chunk: WeightedRows, tables: Floats) -> None:
        self.chunk, self.family, self.shape = chunk, chunk.family, tables.shape[:2]
        self.prepared = self.family.prepare(tables.reshape(1, -1, tables.shape[2]))

    @property
    def log_density(self) -> Floats:  # type: ignore[override]
        out = np.empty((np.prod(self.shape), *self.chunk.tiles.shape[1:]))
        self.family.add_log_density(self.prepared, self.chunk.tiles, out, True)
        return self.chunk.summed(out.reshape(*self.shape, -1))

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


@dataclass(frozen=True)
class _RealRows:
    """They are put in order of group when some are first asked for."""

    unordered: WeightedRows
    codes: Integers

    def __call__(self, positions: Integers) -> WeightedRows:
        return self._ordered.take(positions)

    @cached_property
    def _ordered(self) -> WeightedRows:
        order, bounds = _in_order(self.codes)
        values = [column[order] for column in self.unordered.values]
        return replace(self.unordered, values=values, weight=np.ones(bounds[-1]), bounds=bounds)


def _in_order(codes: Array) -> tuple[Integers | slice, Integers]:
    """The stable order of rows by group, and the groups' bounds in it."""
    bounds, n = np.r_[0, np.bincount(codes).cumsum()], len(codes)
    if (codes[1:] >= codes[:-1]).all():
        return slice(None), bounds
    return np.sort(codes * n + np.arange(n)) % n, bounds  # far quicker than a stable argsort


def _among(fetch: Fetch, kept: Integers, positions: Integers) -> WeightedRows:
    return fetch(kept[positions])


def copies(family: Family, rows: Floats, values: list[Array]) -> WeightedRows:
    """Groups of these sizes, each of one row over and over."""
    sizes = rows.clip(1).astype(int)
    columns, bounds = [y.repeat(sizes) for y in values], np.r_[0, sizes.cumsum()]
    return WeightedRows(family, rows, np.zeros(len(rows)), columns, np.ones(bounds[-1]), bounds)


def features_of(scores: Floats) -> list[Floats]:
    """Groups' mean scores (k, G) at the pooled fit need no knowledge of the family."""
    features = standardised(scores.T)
    # Ranks suit long tails.
    ranks = standardised(features.argsort(axis=0).argsort(axis=0).astype(float))
    return [features, features[:, :1], ranks]
