"""A path of states as a table of stays."""

import numpy as np
import pandas as pd

from ..arrays import Integers
from .series import Series


def stays(series: Series, path: Integers) -> pd.DataFrame:
    """A row per stay, from the first to the last of the user's rows in it."""
    opens = np.concatenate([[True], path[1:] != path[:-1], [True]])
    opens[series.bounds] = True
    edges = np.flatnonzero(opens)
    first, last = edges[:-1], edges[1:] - 1
    steps, rows = np.diff(edges), series.timeline.user_rows
    if series.timeline.slots is not None:  # a stay may begin in a gap, or lie wholly within one
        given = np.sort(series.timeline.slots)
        first = given[given.searchsorted(first)]
        first, last, steps = (values[first <= last] for values in (first, last, steps))
    table = {
        "state": path[first],
        "start": series.labels[rows(first)],
        "end": series.labels[rows(last)],
        "steps": steps,
    }
    if series.ids is not None:
        table = {"sequence": series.ids[series.bounds.searchsorted(first, "right") - 1], **table}
    return pd.DataFrame(table, pd.RangeIndex(len(steps)), copy=False)
