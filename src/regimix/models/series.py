"""Checked observations, with each sequence's rows next to each other and in time order."""

from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..arrays import Array, Flags, Integers
from ..calendar import ROW, Timeline, read_times
from ..covariates import Covariates
from ..data import Column, per_row, pieces
from ..families import Family
from ..stored import Origin


@dataclass(frozen=True)
class Series:
    """Our rows are one step apart. A step that the user's times skip is a row of NaN."""

    columns: list[Array]  # encoded by the family, in their stored type
    timeline: Timeline
    resumed: Flags  # whether each sequence is really an excerpt from the middle of one
    source: list[Column] = field(default_factory=list)
    ids: pd.Index | None = None  # of each sequence
    # The terms for the move out of each row, and the columns that they and the family's came from.
    drivers: list[Array] = field(default_factory=list, kw_only=True)
    covariates: Covariates | None = field(default=None, kw_only=True)
    origin: Origin | None = field(default=None, kw_only=True)  # if it was stored

    @classmethod
    def read(
        cls,
        family: Family,
        columns: list[Column],
        sequences: Any,
        time: Any = None,
        step: Any = None,
    ) -> "Series":
        return cls.arranged(family.pick(columns), sequences, time, step).encoded(family)

    @classmethod
    def arranged(cls, source: list[Column], sequences: Any, time: Any, step: Any) -> "Series":
        """With no `columns` yet."""
        bounds, order, ids = np.array([0, len(source[0].values)]), None, None
        if sequences is not None:
            bounds, order, ids = _group(_checked_ids(sequences, source[0]))
        step = ROW if time is False and step is None else step
        timeline = Timeline.of(bounds, order, read_times(time, source[0]), step)
        return cls([], timeline, np.zeros(len(bounds) - 1, dtype=bool), source, ids)

    def encoded(self, family: Family) -> "Series":
        return replace(self, columns=[self.laid_out(y) for y in family.encode(self.source)])

    def as_ours(self, rows: Integers) -> Integers:
        return rows if self.timeline.slots is None else self.timeline.slots[rows]

    def laid_out(self, column: Array) -> Array:
        """From the user's rows to ours."""
        if self.timeline.slots is None:
            return column
        ours = np.full(len(self), np.nan, np.result_type(column, np.float32))
        ours[self.timeline.slots] = column
        return ours

    @property
    def bounds(self) -> Integers:
        """Sequence s is rows bounds[s] to bounds[s + 1]."""
        return self.timeline.bounds

    @cached_property
    def lengths(self) -> Integers:
        return self.bounds[1:] - self.bounds[:-1]

    @property
    def times(self) -> pd.Index | None:
        """The time of each of the user's rows."""
        return self.timeline.times

    @property
    def step(self) -> str | None:
        return None if self.timeline.step is None else str(self.timeline.step)

    @property
    def notes(self) -> list[str]:
        return list(self.timeline.notes)

    @property
    def warnings(self) -> list[str]:
        return list(self.timeline.warnings)

    @property
    def sequence_column(self) -> Hashable | None:
        return None if self.ids is None else self.ids.name

    @property
    def time_column(self) -> Hashable | None:
        return None if self.times is None else self.times.name

    @property
    def names(self) -> list[Hashable]:
        """The data's columns, by name or else by position."""
        return [c if column.name is None else column.name for c, column in enumerate(self.source)]

    @property
    def labels(self) -> pd.Index:
        """What the user calls each row: its time, its index label or its position."""
        named = (index for index in (self.times, self.source[0].index) if index is not None)
        return next(named, pd.RangeIndex(len(self.source[0].values)))

    def __len__(self) -> int:
        return int(self.bounds[-1])

    @cached_property
    def n_observed(self) -> int:
        """The number of rows in which anything was seen."""
        return count_observed(self.columns)

    def constant(self, family: Family) -> float:
        """The terms of the log-likelihood that hold no parameter."""
        return family.constant(self.columns)

    def in_memory(self, need: str) -> "Series":
        """With all its rows at hand. `need` says what for, in case they are too many."""
        return self

    def excerpts(self, starts: Integers, lengths: Integers) -> "Series":
        """A small series in which each of the given runs of rows is a sequence."""
        bounds = np.concatenate([[0], lengths.cumsum()])
        rows = np.arange(bounds[-1]) + (starts - bounds[:-1]).repeat(lengths)
        sequence = self.bounds.searchsorted(starts, side="right") - 1
        resumed = self.resumed[sequence] | (starts > self.bounds[sequence])
        drivers = [x[rows] for x in self.drivers]
        return Series(self._at(rows), Timeline(bounds), resumed, drivers=drivers)

    def place(self, row: int) -> str:
        return self.source[0].place(int(self.timeline.user_rows(np.array([row]))[0]))

    def as_given(self, result: Array, name: Any = "state", columns: Any = None) -> Any:
        """A result for each of the user's rows, in their order, and as pandas if the data was."""
        if self.timeline.slots is not None:
            result = result.take(self.timeline.slots, axis=0)
        index = self.source[0].index
        if index is None:
            return result
        if result.ndim == 1:
            return pd.Series(result, index, name=name, copy=False)
        return pd.DataFrame(result, index, columns, copy=False)

    def by_column(self, results: Array) -> Any:
        """`as_given` for (columns, n), in the shape of the data."""
        return self.as_given(
            results[0] if len(results) == 1 else results.T, self.source[0].name, self.names
        )

    def _at(self, rows: Integers) -> list[Array]:
        return [column[rows] for column in self.columns]


def count_observed(columns: list[Array]) -> int:
    count = len(columns[0])
    for rows in pieces(count if all(column.dtype.kind == "f" for column in columns) else 0):
        empty = np.isnan(columns[0][rows])
        for column in columns[1:] if empty.any() else ():
            empty &= np.isnan(column[rows])
        count -= int(np.count_nonzero(empty))
    return count


def _checked_ids(sequences: Any, data: Column) -> Column:
    ids = per_row(sequences, "sequences", data)
    if (unknown := pd.isna(ids.values)).any():
        place = data.place(int(unknown.argmax()))
        raise ValueError(f"The sequence id is missing in {place}. Give each row one.")
    return ids


def _group(ids: Column) -> tuple[Integers, Integers | None, pd.Index]:
    """Each sequence's bounds, the order that brings its rows together if need be, and its id."""
    runs = np.flatnonzero(np.concatenate([[True], ids.values[1:] != ids.values[:-1], [True]]))
    names = pd.Index(ids.values[runs[:-1]], name=ids.name)
    if names.is_unique:
        return runs, None, names
    codes = pd.factorize(ids.values)[0]
    bounds = np.concatenate([[0], np.bincount(codes).cumsum()])
    return bounds, codes.argsort(kind="stable"), names.unique()
