"""Pick rows out of shares, and put together what the shares return."""

from collections.abc import Callable, Iterable, Sequence, Sized
from dataclasses import replace
from itertools import chain
from typing import TypeVar

import numpy as np
import pandas as pd

from ...arrays import Floats, Integers
from ...data import Column

Part = TypeVar("Part")
_MOST_LEVELS = 5000  # more distinct values than a categorical family can have
NO_DRAWS = 'Use cov_type="observed" or "sandwich", and method="wald" or "profile".'


def folded(
    parts: Iterable[Part], merge: Callable[[list[Part]], Part], of: Callable[[Part], Sized]
) -> Part:
    """Merge whenever the parts that wait outweigh those merged: little memory, and linear time."""
    held: list[Part] = []
    waiting = 0
    for part in parts:
        held.append(part)
        if (waiting := waiting + len(of(part))) > 3 * len(of(held[0])):
            held, waiting = [merge(held)], 0
    return merge(held)


def scattered(parts: Iterable[tuple[Integers | slice, Floats]], n_groups: int) -> Floats:
    """Add up arrays whose last axes are the groups at some positions."""
    total = np.empty(0)
    for positions, part in parts:
        total = total if total.size else np.zeros((*part.shape[:-1], n_groups))
        total[..., positions] += part
    return total


def taken(columns: list[Column], rows: Integers) -> list[Column]:
    """These rows, which remember their places."""
    one = columns[0]
    places = one.rows[rows] if isinstance(one.rows, np.ndarray) else rows + (one.rows or [0])[0]
    index = None if one.index is None else one.index[rows]
    sizes = {name: size[rows] for name, size in one.sizes.items()}
    return [
        replace(c, values=c.values[rows], index=index, sizes=sizes, rows=places) for c in columns
    ]


def joined(parts: Sequence[list[Column]]) -> list[Column]:
    """Rows that were `taken`, one part after another."""
    one, *others = firsts = [columns[0] for columns in parts]
    index = None if one.index is None else one.index.append([c.index for c in others])
    sizes = {name: np.concatenate([c.sizes[name] for c in firsts]) for name in one.sizes}
    rows = None if one.rows is None else np.concatenate([c.rows for c in firsts])
    return [
        Column(
            pieces[0].name,
            np.concatenate([c.values for c in pieces]),
            index,
            list(dict.fromkeys(chain.from_iterable(c.ranking for c in pieces))),
            sizes,
            rows,
        )
        for pieces in zip(*parts, strict=True)
    ]


def telling(columns: list[Column]) -> list[Column]:
    """A row with each value of any column that has few. A sample could miss a rare one."""
    rows = [np.zeros(1, np.intp)]
    for values in (column.values for column in columns):
        if len(pd.unique(values[: 2 * _MOST_LEVELS])) <= _MOST_LEVELS:
            repeats = pd.Series(values, dtype=values.dtype, copy=False).duplicated()
            rows.append(np.flatnonzero(~repeats.to_numpy())[:_MOST_LEVELS])
    return taken(columns, np.unique(np.concatenate(rows)))
