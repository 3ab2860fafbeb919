"""Number the groups and labels that rows are given, and add rows up by group."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ...arrays import Array, Floats, Integers
from ...data import Column, per_row


def numbered(column: Column) -> tuple[Integers, pd.Index]:
    """Each value's place among the distinct ones, which are sorted if they can be. -1: missing."""
    if column.values.dtype.kind in "iuf":  # rows of a group tend to come together
        ends = np.flatnonzero(column.values[1:] != column.values[:-1])
        if 4 * len(ends) + 4 < len(column.values):
            codes, distinct = numbered(replace(column, values=column.values[np.append(ends, -1)]))
            return codes.repeat(np.diff(ends, prepend=-1, append=len(column.values) - 1)), distinct
    codes, values = pd.factorize(column.values)
    distinct = pd.Index(values, name=column.name, tupleize_cols=False)
    keys = pd.Index(column.ranking).get_indexer(distinct) if len(column.ranking) else distinct
    try:
        order = keys.argsort()
    except TypeError:  # values of mixed types stay in order of appearance
        return codes, distinct
    if (np.diff(order) == 1).all():
        return codes, distinct
    return np.append(order.argsort(), -1)[codes], distinct[order]


def group_codes(groups: Any, data: Column) -> tuple[Integers, pd.Index]:
    codes, ids = numbered(per_row(groups, "groups", data))
    if codes.min() < 0:
        raise ValueError(
            f"The group id is missing in {data.place(int(codes.argmin()))}. "
            "Give the row an id, or leave it out."
        )
    return codes, ids


def by_group(codes: Any, *terms: Array) -> Floats:
    """(terms, G): each group's sums of its rows' terms. Runs are quicker to add than rows."""
    starts = np.r_[0, np.flatnonzero(codes[1:] != codes[:-1]) + 1]
    if 8 * len(starts) < len(codes):
        codes, terms = codes[starts], tuple(np.add.reduceat(x, starts, dtype=float) for x in terms)
    return np.array([np.bincount(codes, x) for x in terms], dtype=float)
