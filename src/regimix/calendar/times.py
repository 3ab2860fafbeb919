"""Find each row's time, as a pandas index of dates, periods, durations or numbers."""

import re
from typing import Any

import numpy as np
import pandas as pd

from ..data import Column

_TEMPORAL = ("date", "datetime", "datetime64", "period", "timedelta", "timedelta64")
_ISO = r"\d{4}-(0[1-9]|1[0-2])(-\d\d([ T]\d\d:.*)?)?"
_DIGITS = "%Y%m%d%H%M%S"
_ADVICE = "Give each row a date such as 2024-01-31, or a number."


def read_times(time: Any, data: Column) -> pd.Index | None:
    """`time` has a value per row, or is None for the data's index of dates, or False for none."""
    if time is None:
        time = index_times(data.index)
    if time is None or time is False:
        return None
    if np.ndim(time) != 1 or len(time) != len(data.values):
        raise ValueError(
            f"`time` needs a value for each of the {len(data.values)} rows, such as frame['date']."
        )
    if isinstance(time, pd.Series) and not (data.index is None or time.index.equals(data.index)):
        raise ValueError("`time` and the data have different indexes. Align them first.")
    times = _as_index(time)
    if times.hasnans:
        place = data.place(int(times.isna().argmax()))
        raise ValueError(f"The time is missing in {place}. Give it one, or drop that row.")
    return _parsed(times, data)


def index_times(index: Any) -> pd.Index | None:
    """An index of dates, periods or durations, or its only such level."""
    if isinstance(index, pd.MultiIndex):
        found = [k for k, level in enumerate(index.levels) if _is_temporal(level)]
        return index.get_level_values(found[0]) if len(found) == 1 else None
    return index if isinstance(index, pd.Index) and _is_temporal(index) else None


def _is_temporal(index: pd.Index) -> bool:
    """Dates that were read as text count too."""
    if index.inferred_type == "string" and len(index) and re.fullmatch(_ISO, str(index[0])):
        return bool(index.dropna().str.fullmatch(_ISO).all())
    return index.inferred_type in _TEMPORAL


def _as_index(time: Any) -> pd.Index:
    if isinstance(time, pd.Index):
        return time
    if isinstance(time, pd.Series | list | tuple):
        return pd.Index(time)
    index = pd.Index(np.asarray(time), name=getattr(time, "name", None) or None)
    zone = getattr(getattr(time, "dtype", None), "time_zone", None)  # Polars hands over UTC
    return index.tz_localize("UTC").tz_convert(zone) if zone else index


def _parsed(times: pd.Index, data: Column) -> pd.Index:
    if isinstance(times, pd.DatetimeIndex | pd.PeriodIndex | pd.TimedeltaIndex):
        return times
    if isinstance(times, pd.CategoricalIndex):
        return _parsed(times.astype(times.categories.dtype), data)
    if times.inferred_type in ("timedelta", "timedelta64"):
        return pd.TimedeltaIndex(times)
    if times.inferred_type == "period":
        return pd.PeriodIndex(times)
    if times.inferred_type == "string":
        if times.str.fullmatch(r"\d{4}-?[Qq][1-4]").all():
            return pd.PeriodIndex(times, freq="Q")
        if times.str.fullmatch(r"-?\d{1,18}").all():
            return _numbers(times.astype(np.int64), data)
    if times.inferred_type in ("integer", "floating", "mixed-integer-float"):
        return _numbers(times, data)
    try:
        dates = pd.to_datetime(times, format="ISO8601")
    except (ValueError, TypeError):  # offsets from UTC that differ, or something unreadable
        how: dict[str, Any] = {"format": "ISO8601", "utc": True, "errors": "coerce"}
        local = pd.to_datetime(
            times.astype(str).str.replace(r"[+-]\d\d:\d\d$", "", regex=True), **how
        )
        # Stamps at one local time of day stand for whole days, whatever daylight saving does.
        daily = (local - local.normalize()).nunique(dropna=False) == 1
        dates = local.tz_localize(None) if daily else pd.to_datetime(times.astype(str), **how)
    if dates.hasnans:
        row = int(dates.isna().argmax())
        raise ValueError(f'The time is "{times[row]}" in {data.place(row)}. {_ADVICE}')
    return pd.DatetimeIndex(dates)


def _numbers(times: pd.Index, data: Column) -> pd.Index:
    """Whole numbers as integers. 20240131 and 202401 are dates, which do not count up evenly."""
    if times.inferred_type != "integer":
        values = times.to_numpy(float)
        if (endless := np.isinf(values)).any():
            raise ValueError(f"The time is infinite in {data.place(endless.argmax())}. {_ADVICE}")
        if (values != np.floor(values)).any() or abs(values).max() > 2**53:
            return times if times.dtype == np.float64 else times.astype(float)
    times = times.astype(np.int64)
    for n_digits in range(2, 11, 2):  # after the year
        if 1700 * 10**n_digits < times.min() and times.max() < 2200 * 10**n_digits:
            # A few rows first, which spares reading all of a long series of Unix seconds.
            for part in (times[:: len(times) // 100 + 1], times):
                layout = _DIGITS[: n_digits + 2]
                dates = pd.to_datetime(part.astype(str), format=layout, errors="coerce")
                if dates.hasnans:
                    return times
            return dates.to_period("M") if n_digits == 2 else dates
    return times
