"""Each group's label, as a class number."""

from collections.abc import Callable, Hashable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from ...arrays import Flags, Integers
from ...data import Column, per_row
from ...families.base import as_label
from ...models.mixture import Mixture
from ...models.mixture.data import Grouped
from ...models.mixture.gathering import joined
from ...models.mixture.groups import Groups
from ...models.mixture.ids import numbered
from ...models.mixture.reading import loaded
from ...models.mixture.stored_data import StoredData


def read_labels(labels: Any, data: Grouped, observed: Flags) -> tuple[Integers, list[Hashable]]:
    """Each group's class, or -1, and the classes' names. An empty group's label is ignored."""
    labels = labels if isinstance(data, StoredData) else loaded(labels)
    if isinstance(labels, Mapping):
        if strangers := [key for key in labels if key not in data.ids]:
            raise ValueError(f'`labels` names the group "{strangers[0]}", which the data lacks.')
        column = Column(None, np.fromiter(map(labels.get, data.ids), dtype=object))
        codes, names = _numbered(column)
    elif data.given is not None:
        if (
            isinstance(labels, pd.Series)
            and len(labels) == len(data.ids)
            and labels.index.isin(data.ids).all()
        ):
            labels = labels.reindex(data.ids)
        codes, names = _numbered(per_row(labels, "labels", Column(None, data.given.count)))
    elif isinstance(data, StoredData):
        (column,) = joined([*data.parts.map(_labelled_rows)])
        codes, names = numbered(column)
        codes = _by_group(codes, names, data.ids.get_indexer(column.index), data.ids, column.rows)
    else:
        codes, names = _numbered(per_row(labels, "labels", data.columns[0]))
        if data.codes is not None:
            codes = _by_group(codes, names, data.codes, data.ids, range(len(codes)))
    codes = np.where(observed, codes, -1)
    used = np.unique(codes[codes >= 0])
    return np.where(codes < 0, -1, used.searchsorted(codes)), [as_label(n) for n in names[used]]


def read_labels_of_stored_rows(
    labels: Any, data: StoredData, grouping: Callable[[Grouped], Groups]
) -> tuple[pd.Series, Integers, list[Hashable]]:
    """Without groups: the labelled rows' numbers by id, their classes, and the classes' names."""
    if labels is None:
        return pd.Series([], dtype=np.intp), np.zeros(0, np.intp), []
    parts, count = [], 0
    for part in data.parts.stream(lambda part: _labelled_rows(part, grouping(part).rows > 0)):
        parts.append(part)
        count += len(part[0].values)
        data.require_room(count, "Cross-validation", "Label fewer rows, or give `groups`.")
    (column,) = joined(parts)
    classes, names = numbered(column)
    return pd.Series(column.rows, column.index), classes, [as_label(name) for name in names]


def class_names(named: list[Hashable], n_classes: int) -> list[Hashable] | None:
    if n_classes < len(named):
        raise ValueError(
            f"The labels name {len(named)} classes, but `classes` is {n_classes}. Leave it out."
        )
    spare = (name for n in range(n_classes) if (name := f"other {n + 1}") not in named)
    return [*named, *spare][:n_classes] if named else None


def in_order_of(named: list[Hashable], start: Mixture) -> Mixture:
    """`start` with the labelled classes first, if it knows them by name."""
    if not set(named) <= set(start.names):
        return start
    names = [*named, *(name for name in start.names if name not in named)]
    order = [start.names.index(name) for name in names]
    return Mixture(
        start.emission.with_table(start.emission.table[order]), start.weights[order], names
    )


def _numbered(labels: Column) -> tuple[Integers, pd.Index]:
    """Blank text is unknown, as it is in a file."""
    codes, names = numbered(labels)
    blank = [n for n, name in enumerate(names) if isinstance(name, str) and not name.strip()]
    return np.where(np.isin(codes, blank), -1, codes), names


def _labelled_rows(part: Grouped, observed: Flags | bool = True) -> list[Column]:
    """The labels in a share, indexed by id. One row speaks for all of its group that agree."""
    assert part.share is not None
    labels = per_row(part.share.part("labels"), "labels", part.columns[0])
    codes, names = _numbered(labels)
    rows = groups = np.flatnonzero((codes >= 0) & observed)
    if part.codes is not None:
        rows = rows[~pd.Index(part.codes[rows] * len(names) + codes[rows]).duplicated()]
        groups = part.codes[rows]
    return [
        Column(None, labels.values[rows], part.ids[groups], labels.ranking, {}, part.first + rows)
    ]


def _by_group(
    labels: Integers, names: pd.Index, groups: Integers, ids: pd.Index, numbers: Any
) -> Integers:
    rows = np.flatnonzero(labels >= 0)
    codes = np.full(len(ids), -1)
    codes[groups[rows]] = labels[rows]
    if (differs := codes[groups[rows]] != labels[rows]).any():
        row = rows[differs.argmax()]
        group, own, other = ids[groups[row]], names[labels[row]], names[codes[groups[row]]]
        raise ValueError(
            f'Group "{group}" is labelled "{own}" in row {numbers[row] + 1}, and also "{other}". '
            "Give a group one label, or split it."
        )
    return codes
