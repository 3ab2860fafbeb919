"""Arithmetic on an index of dates, periods, durations or numbers."""

import numpy as np
import pandas as pd

from ..arrays import Array, Flags, Floats

_PER_SECOND = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}


def ticks(times: pd.Index) -> Array:
    """Numbers in the order of the times."""
    return times.to_numpy() if times.dtype.kind in "if" else times.asi8


def stamps(times: pd.Index) -> pd.Index:
    return times.to_timestamp() if isinstance(times, pd.PeriodIndex) else times


def wall_clock(times: pd.Index) -> pd.Index:
    """Days are counted by the local clock, on which daylight saving changes none of them."""
    return times.tz_localize(None) if getattr(times, "tz", None) else stamps(times)


def dates(times: pd.Index) -> Array:
    return wall_clock(times).to_numpy().astype("M8[D]")


def intervals(times: pd.Index) -> Floats:
    """From each time to the next, in seconds unless the times are numbers."""
    times = stamps(times)
    if times.dtype.kind == "f":
        return np.diff(times.to_numpy())
    lengths: Array = np.diff(ticks(times).view(np.uint64))  # nanoseconds can overflow an int64
    return lengths / _PER_SECOND[getattr(times, "unit", "s")]


def skips_weekends(times: pd.Index, inside: Flags) -> bool:
    days = dates(times)
    if not np.is_busday(days).all():
        return False
    return bool((np.busday_count(days[:-1], days[1:]) < np.diff(days).astype(int))[inside].any())


def in_months(months: Array, examples: Array) -> Array:
    """A day in each of `months`, by the first rule that gives all the days in `examples`."""
    own = examples.astype("M8[M]")
    offset = (examples - own).max()

    def choices(months: Array) -> list[Array]:
        first, last = months.astype("M8[D]"), (months + 1).astype("M8[D]") - 1
        working = np.busday_offset(first, 0, "forward"), np.busday_offset(last, 0, "backward")
        return [last, np.minimum(first + offset, last), *working]

    fitting = (rule for rule, days in enumerate(choices(own)) if (days == examples).all())
    return choices(months)[next(fitting, 1)]
