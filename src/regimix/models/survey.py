"""A first look at stored rows: where their sequences begin, and a digest to choose a family by."""

from collections.abc import Callable, Hashable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..arrays import Array, Integers
from ..calendar import Timeline
from ..data import Column
from ..stored import Share, Shares
from .series import Series
from .stored_series import StoredSeries

_THINNED = 4096  # rows, as a rough fit takes of data in memory
_MOST_LABELS = 5000  # more than any model may have


class DisorderError(Exception):
    """The rows would have to be moved. The message says why."""


class _Seen(NamedTuple):
    digest: list[Column]
    starts: Integers  # of the sequences that begin in the share, or at the row after it
    ids: pd.Index | None
    step: Any
    time_column: Hashable | None


def survey(shares: Shares, step: Any, is_label: Callable[[Hashable], bool]) -> StoredSeries:
    """With no `columns` yet. `is_label` says of a column's name whether its labels are needed."""
    seen = list(shares.map(partial(_look, shares.edges, step, is_label)))
    first, *others = (one.ids for one in seen)
    ids = None if first is None else first.append(others)
    if ids is not None and not ids.is_unique:
        raise DisorderError(f'Sequence "{ids[ids.duplicated()][0]}" has rows far apart, so it')
    steps = {str(one.step): one.step for one in seen if one.step is not None}
    if len(steps) > 1:
        raise DisorderError("The times are not evenly spaced, so the series")
    bounds = np.concatenate([*(one.starts for one in seen), shares.edges[-1:]])
    source = [_joined(parts) for parts in zip(*(one.digest for one in seen), strict=True)]
    timeline = Timeline(bounds, step=next(iter(steps.values()), None))
    resumed, timed_by = np.zeros(len(bounds) - 1, bool), seen[0].time_column
    return StoredSeries([], timeline, resumed, source, ids, shares=shares, timed_by=timed_by)


def digest(columns: list[Column], stride: int, is_label: Callable[[Hashable], bool]) -> Integers:
    """Every so many rows, and any others that show what those may miss: a gap, a value that is not
    constant, the range of the trials or exposure, and each label."""
    first = columns[0].rows[0] if columns[0].rows else 0
    thinned = np.arange(-first % stride, len(columns[0].values), stride)
    rows: list[Any] = [thinned]
    for position, column in enumerate(columns):
        values = column.values
        if is_label(position if column.name is None else column.name):
            rows.append(pd.Series(values).drop_duplicates().index[: _MOST_LABELS + 1])
        elif pd.Series(values[thinned]).nunique() < 2:
            rows.append(_two_values(values))
        if values.dtype.kind not in "biu":
            rows.append(np.flatnonzero(pd.isna(values))[:1])
    for size in (size for size in columns[0].sizes.values() if size.strides[0]):
        known = np.flatnonzero(size == size)
        rows.append(known[[size[known].argmin(), size[known].argmax()]] if len(known) else known)
    return np.unique(np.concatenate(rows))


def _two_values(values: Array) -> Integers:
    seen = np.flatnonzero(pd.notna(values))
    return seen[[0, (values[seen] != values[seen[0]]).argmax()]] if len(seen) else seen


def _look(edges: Integers, step: Any, is_label: Callable[[Hashable], bool], share: Share) -> _Seen:
    n_own = edges[edges.searchsorted(share.first) + 1] - share.first
    series = Series.arranged(share.columns, share.part("sequences"), share.part("time"), step)
    if series.timeline.slots is not None or series.warnings:
        raise DisorderError("Some rows are out of order or unevenly spaced in time, so the series")
    starts = series.bounds[:-1]
    new = starts <= n_own
    new[0] = share.first == 0
    rows = digest(share.columns, int(edges[-1]) // _THINNED + 1, is_label)
    rows = rows[rows < n_own]
    sizes = {name: _of(size, rows) for name, size in share.columns[0].sizes.items()}
    columns = [
        replace(
            column, values=column.values[rows], index=None, sizes=sizes, rows=rows + share.first
        )
        for column in share.columns
    ]
    ids = None if series.ids is None else series.ids[new]
    return _Seen(columns, starts[new] + share.first, ids, series.timeline.step, series.time_column)


def _of(size: Array, rows: Integers) -> Any:
    return size[rows] if size.strides[0] else size[0]


def _joined(parts: tuple[Column, ...]) -> Column:
    rows, sizes = np.concatenate([part.rows for part in parts]), {}
    for name, size in parts[0].sizes.items():
        each = [part.sizes[name] for part in parts]
        sizes[name] = np.concatenate(each) if size.ndim else np.broadcast_to(size, len(rows))
    values = np.concatenate([part.values for part in parts])
    return replace(parts[0], values=values, sizes=sizes, rows=rows)
