"""Each group's label, as a class number."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from ...arrays import Flags, Integers
from ...data import Column, per_row
from ...families.base import as_label
from ...models.mixture import Mixture
from ...models.mixture.data import Grouped
from ...models.mixture.ids import numbered


def read_labels(labels: Any, data: Grouped, observed: Flags) -> tuple[Integers, list[Hashable]]:
    """Each group's class, or -1, and the classes' names. An empty group's label is ignored."""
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
    else:
        codes, names = _numbered(per_row(labels, "labels", data.columns[0]))
        if data.codes is not None:
            codes = _by_group(codes, names, data.codes, data.ids)
    codes = np.where(observed, codes, -1)
    used = np.unique(codes[codes >= 0])
    return np.where(codes < 0, -1, used.searchsorted(codes)), [as_label(n) for n in names[used]]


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


def _by_group(labels: Integers, names: pd.Index, groups: Integers, ids: pd.Index) -> Integers:
    rows = np.flatnonzero(labels >= 0)
    codes = np.full(len(ids), -1)
    codes[groups[rows]] = labels[rows]
    if (differs := codes[groups[rows]] != labels[rows]).any():
        row = rows[differs.argmax()]
        raise ValueError(
            f'Group "{ids[groups[row]]}" is labelled "{names[labels[row]]}" in row {row + 1}, and '
            f'also "{names[codes[groups[row]]]}". Give a group one label, or split it.'
        )
    return codes
