"""A series whose rows stay on disk or on a cluster, and are visited a share at a time."""

import math
from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from ..arrays import Array, Integers
from ..calendar import Timeline
from ..families import Family
from ..stored import Share, Shares
from .series import Series, count_observed

_REMEDY = "Pass a part of the rows, or load them yourself."


@dataclass(frozen=True)
class Shifted:
    """Some rows of a column, under the numbers that they have in the whole."""

    values: Array
    first: int

    def __getitem__(self, key: Any) -> Array:
        rows = key[-1] if isinstance(key, tuple) else key
        if isinstance(rows, slice):
            # The kernels do not check bounds, and a slice past the end would only come out short.
            assert self.first <= rows.start <= rows.stop <= self.first + len(self.values)
            return self.values[rows.start - self.first : rows.stop - self.first]
        return self.values[rows - self.first]


@dataclass(frozen=True)
class Stretch:
    """A share as passes read it. Its `series` has the sequences that reach into it."""

    series: Series
    rows: slice  # its own, without the overlap


@dataclass(frozen=True, kw_only=True)
class StoredSeries(Series):
    """Its `source` and `columns` hold only a digest of the rows: see `survey.digest`."""

    shares: Shares
    family: Family | None = None  # that encodes it
    timed_by: Hashable | None = None  # the times are not kept, but later data is read by their name

    @property
    def time_column(self) -> Hashable | None:
        return self.timed_by

    def encoded(self, family: Family) -> "StoredSeries":
        source = family.pick(self.source)
        return replace(self, source=source, columns=family.encode(source), family=family)

    @cached_property
    def stretches(self) -> Shares:
        assert self.family is not None
        return self.shares.mapped(partial(_stretch, self.family, self.bounds, self.shares.edges))

    @cached_property
    def n_observed(self) -> int:
        return sum(count for count, _ in self._tallies)

    def constant(self, family: Family) -> float:
        return math.fsum(constant for _, constant in self._tallies)

    def place(self, row: int) -> str:
        return f"row {row + 1}"

    def in_memory(self, need: str) -> Series:
        assert self.family is not None
        source = self.family.pick(Share(0, self.shares.whole(need, _REMEDY)).columns)
        series = Series([], self.timeline, self.resumed, source, self.ids, origin=self.origin)
        return series.encoded(self.family)

    def _at(self, rows: Integers) -> list[Array]:
        each = np.split(rows, rows.searchsorted(self.shares.edges[1:-1]))
        wanted = {share: own for share, own in enumerate(each) if len(own)}
        found = self.stretches.map(lambda stretch, own: stretch.series._at(own), wanted)
        return [np.concatenate(column) for column in zip(*found, strict=True)]

    @cached_property
    def _tallies(self) -> list[tuple[int, float]]:
        assert self.family is not None
        return list(self.stretches.map(partial(_tally, self.family)))


def _stretch(family: Family, bounds: Integers, edges: Integers, share: Share) -> Stretch:
    encoded, first = family.encode(family.pick(share.columns)), share.first
    own = bounds[bounds.searchsorted(first, "right") - 1 :]
    own = own[: own.searchsorted(first + len(encoded[0])) + 1].copy()
    columns: list[Any] = [Shifted(values, first) for values in encoded]
    series = Series(columns, Timeline(own), np.zeros(len(own) - 1, dtype=bool))
    return Stretch(series, slice(first, int(edges[edges.searchsorted(first) + 1])))


def _tally(family: Family, stretch: Stretch) -> tuple[int, float]:
    columns = [column[stretch.rows] for column in stretch.series.columns]
    return count_observed(columns), family.constant(columns)
