"""Checked observations, with each sequence's rows next to each other."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..arrays import Array, Flags, Integers
from ..data import Column, as_columns
from ..families import Family


@dataclass(frozen=True)
class Series:
    columns: list[Array]  # encoded by the family, in their stored type
    bounds: Integers  # sequence s is rows bounds[s] to bounds[s + 1]
    resumed: Flags  # whether each sequence is really an excerpt from the middle of one
    order: Integers | None = None  # the user's row at each of ours, if they differ
    source: list[Column] = field(default_factory=list)
    sequence_column: Hashable | None = None

    @classmethod
    def read(cls, family: Family, columns: list[Column], sequences: Any) -> "Series":
        source = family.pick(columns)
        encoded = family.encode(source)
        bounds, order, name = np.array([0, len(encoded[0])]), None, None
        if sequences is not None:
            ids = _checked_ids(sequences, source[0])
            (bounds, order), name = _group(ids), ids.name
        if order is not None:
            encoded = [column[order] for column in encoded]
        return cls(encoded, bounds, np.zeros(len(bounds) - 1, dtype=bool), order, source, name)

    def __len__(self) -> int:
        return int(self.bounds[-1])

    @cached_property
    def n_observed(self) -> int:
        """The number of rows in which anything was seen."""
        if any(column.dtype.kind != "f" or not np.isnan(column.min()) for column in self.columns):
            return len(self)
        empty = np.isnan(self.columns[0])
        for column in self.columns[1:]:
            empty &= np.isnan(column)
        return len(self) - int(np.count_nonzero(empty))

    def excerpts(self, starts: Integers, lengths: Integers) -> "Series":
        """A small series in which each of the given runs of rows is a sequence."""
        bounds = np.concatenate([[0], lengths.cumsum()])
        rows = np.arange(bounds[-1]) + (starts - bounds[:-1]).repeat(lengths)
        sequence = self.bounds.searchsorted(starts, side="right") - 1
        resumed = self.resumed[sequence] | (starts > self.bounds[sequence])
        return Series([column[rows] for column in self.columns], bounds, resumed)

    def place(self, row: int) -> str:
        return self.source[0].place(row if self.order is None else int(self.order[row]))

    def as_given(self, result: Array) -> Any:
        """A result for each row, in the user's order of rows, and as pandas if the data was."""
        if self.order is not None:
            ours, result = result, np.empty_like(result)
            result[self.order] = ours
        index = self.source[0].index
        if index is None:
            return result
        if result.ndim == 1:
            return pd.Series(result, index, name="state", copy=False)
        return pd.DataFrame(result, index, copy=False)


def _checked_ids(sequences: Any, data: Column) -> Column:
    advice = "Give `sequences` one id per row, such as frame['id']."
    if np.isscalar(sequences):
        raise ValueError(f"sequences is {sequences!r}. {advice}")
    ids, *others = as_columns(sequences)
    if others or len(ids.values) != len(data.values):
        raise ValueError(
            f"The data has {len(data.values)} rows, for {len(ids.values)} ids. {advice}"
        )
    if not (ids.index is None or data.index is None or ids.index.equals(data.index)):
        raise ValueError("`sequences` and the data have different indexes. Align them first.")
    if (unknown := pd.isna(ids.values)).any():
        raise ValueError(
            f"The sequence id is missing in {data.place(int(unknown.argmax()))}. {advice}"
        )
    return ids


def _group(ids: Column) -> tuple[Integers, Integers | None]:
    """Each sequence's bounds, and the order that brings its rows together if they are apart."""
    runs = np.flatnonzero(np.concatenate([[True], ids.values[1:] != ids.values[:-1], [True]]))
    if pd.Index(ids.values[runs[:-1]]).is_unique:
        return runs, None
    codes = pd.factorize(ids.values)[0]
    return np.concatenate([[0], np.bincount(codes).cumsum()]), codes.argsort(kind="stable")
