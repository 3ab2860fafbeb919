"""hmmlearn's ways of giving data and seeds, turned into ours."""

from typing import Any

import numpy as np

from ..arrays import Array, Integers


def as_rows(X: Any) -> Array:
    """(n, features). Names and indexes are dropped: columns count by position."""
    rows = np.asanyarray(X)
    return rows[:, None] if rows.ndim == 1 else rows


def sequence_ids(lengths: Any, X: Array) -> Integers | None:
    if lengths is None:
        return None
    counts = np.asarray(lengths)
    if counts.ndim != 1 or counts.dtype.kind not in "iu" or (counts < 1).any():
        raise ValueError("lengths must list each sequence's number of rows, from 1 up.")
    if counts.sum() != len(X):
        raise ValueError(f"lengths adds up to {counts.sum()}, but X has {len(X)} rows.")
    return np.arange(len(counts)).repeat(counts.astype(np.intp))


def as_seed(random_state: Any) -> Any:
    """None stands for NumPy's global generator, which hmmlearn programs often seed."""
    if random_state is None or isinstance(random_state, np.random.RandomState):
        return int((random_state or np.random).randint(2**31 - 1))
    return random_state
