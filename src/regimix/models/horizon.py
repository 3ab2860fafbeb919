"""The rows of a forecast: what they are called, and their trials and exposure."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from ..calendar import index_times, read_times
from ..covariates.table import names_in
from ..data import SIZES, Sizes, as_columns, as_sizes
from ..parameters import whole_number
from .series import Series

_MOST_CELLS = 10_000_000  # each is visited about 100 times, to find two quantiles


def checked_steps(steps: Any, cells_per_step: int) -> int:
    if whole_number(steps, "`steps`") * cells_per_step > _MOST_CELLS:
        raise ValueError(
            f"Steps times sequences times states times draws make {steps * cells_per_step:,}, and "
            f"the limit is {_MOST_CELLS:,}. Forecast fewer steps, or use fewer draws."
        )
    return int(steps)


def numbered(steps: int) -> pd.Index:
    return pd.RangeIndex(1, steps + 1, name="step")


def future_index(series: Series, steps: int) -> pd.Index:
    """The times to come if they are known, and otherwise 1, 2, ...; for each sequence in turn."""
    times = series.timeline.future(steps)
    if series.ids is None:
        return numbered(steps) if times is None else times
    if times is None:
        return pd.MultiIndex.from_product([series.ids, numbered(steps)])
    return pd.MultiIndex.from_arrays([series.ids.repeat(steps), times])


def require_in_order(series: Series, steps: int, **future: Any) -> None:
    """What is given for the steps counts by position, so any ids or times in it must agree."""
    for option, given in (item for item in future.items() if item[1] is not None):
        index = future_index(series, steps)
        wrong = np.zeros(len(index), dtype=bool)
        ids = None if series.ids is None else _labels(given, series.sequence_column)
        if ids is not None and len(ids) > 1:
            wrong |= np.resize(ids, len(index)) != index.get_level_values(0).to_numpy()
        times = None if series.times is None else _labels(given, series.time_column)
        times = index_times(getattr(given, "index", None)) if times is None else times
        if times is not None and len(times) in {steps, len(index)}:
            times = read_times(times, as_columns(np.empty(len(times)))[0])
            wrong |= series.timeline.unexpected(times, steps)
        if wrong.any():
            expected = ", ".join(map(str, index.to_frame().astype(str).iloc[wrong.argmax()]))
            raise ValueError(
                f"Row {wrong.argmax() + 1} of the forecast is for {expected}, but that of "
                f"`{option}=` is not. Give it the steps in order, for any sequences in the order "
                "that the data first shows them, or leave out its times and ids."
            )


def _labels(given: Any, name: Hashable | None) -> Any:
    """A column or an index level, if there is one of that name."""
    if name is None:
        return None
    is_table = hasattr(given, "columns") or isinstance(given, dict)
    if is_table and (key := names_in(given).get(str(name))) is not None and np.ndim(given[key]):
        return given[key]
    has_level = isinstance(given, pd.Series | pd.DataFrame) and name in given.index.names
    return given.index.get_level_values(name) if has_level else None


def usual_sizes(series: Series) -> dict[str, float]:
    """The series' trials and exposure: their one value, or NaN if they vary."""
    sizes = series.source[0].sizes.items()
    ranges = {
        name: (np.fmin.reduce(size), np.fmax.reduce(size)) for name, size in sizes if name in SIZES
    }
    return {name: low if low == high else np.nan for name, (low, high) in ranges.items()}


def future_sizes(usual: dict[str, float], n_rows: int, steps: int, **given: Any) -> Sizes:
    """Trials and exposure for every row, by default the `usual` ones."""
    sizes = usual | {name: size for name, size in given.items() if size is not None}
    for name, size in sizes.items():
        if np.size(size) not in (1, steps, n_rows) or np.any(pd.isna(size)):
            raise ValueError(
                f"A forecast depends on the {name} to come. Give `future_{name}` one number, or "
                f"one for each of the {steps} step(s)."
            )
        sizes[name] = np.resize(size, n_rows)
    return as_sizes(sizes.get("trials"), sizes.get("exposure"), n_rows)
