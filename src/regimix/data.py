"""Turn lists, arrays and pandas or Polars objects into plain columns, without copying."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from .arrays import Array, Flags

_PIECE = 1 << 16
SIZES = ("trials", "exposure")
# Each row's `SIZES` where they were given, and under each formula's text its terms, (rows, terms).
Sizes = dict[str, Array]


@dataclass(frozen=True)
class Column:
    name: Hashable | None
    values: Array
    index: Any = None  # the pandas index, if there was one
    ranking: Sequence[Any] = ()  # its labels in order, if its type has such an order
    sizes: Sizes = field(default_factory=dict)
    rows: Any = None  # each value's row among all the data's, if these are only some of them

    @property
    def title(self) -> str:
        return "The data" if self.name is None else f'Column "{self.name}"'

    def place(self, row: int) -> str:
        """A row as people count it, from 1."""
        number = row if self.rows is None else self.rows[row]
        if self.index is None or self.index[row] == number:
            return f"row {number + 1}"
        return f"row {number + 1} (index {self.index[row]})"

    def refuse(self, row: int, reason: str) -> NoReturn:
        value = self.values[row]
        shown = f'"{value}"' if isinstance(value, str) else str(value).removesuffix(".0")
        raise ValueError(f"{self.title} is {shown} in {self.place(row)}, but {reason}")

    def forbid(self, is_bad: Callable[[Array], Flags], reason: str) -> None:
        """Refuse the first row for which `is_bad` holds."""
        for rows in pieces(len(self.values)):
            bad = is_bad(self.values[rows])
            if np.count_nonzero(bad):
                self.refuse(rows.start + int(bad.argmax()), reason)

    def numbers(self) -> "Column":
        """This column with finite numbers, and NaN where a value is missing."""
        column, values = self, self.values
        if values.dtype.kind not in "biuf":
            advice = 'this family needs numbers. Convert it, or use "categorical" for labels.'
            if values.dtype.kind not in "OUST":
                self.refuse(0, advice)
            parsed = pd.to_numeric(pd.Series(values, dtype=object), errors="coerce")
            values = parsed.to_numpy(dtype=float, na_value=np.nan)
            if (unparsed := np.isnan(values) & pd.notna(self.values)).any():
                self.refuse(int(unparsed.argmax()), advice)
            column = replace(self, values=values)
        if values.dtype.kind == "f":
            column.forbid(np.isinf, "values must be finite. Use NaN for a missing value.")
        return column


def pieces(n_rows: int) -> list[slice]:
    """Rows to take at a time, so that a check or a sum takes no memory to speak of."""
    return [slice(first, first + _PIECE) for first in range(0, n_rows, _PIECE)]


def as_columns(
    data: Any, trials: Any = None, exposure: Any = None, *, first: int = 0
) -> list[Column]:
    """`first` counts any rows that come before these."""
    if isinstance(data, pd.DataFrame):
        columns = [_column(name, series, data.index) for name, series in data.items()]
    elif isinstance(data, pd.Series):
        columns = [_column(data.name, data, data.index)]
    elif hasattr(data, "get_columns"):  # a Polars frame
        columns = [_column(series.name, series) for series in data.get_columns()]
    else:
        array = _values(data)
        if not array.ndim:
            raise ValueError(
                f"The data is a {type(data).__name__}. Pass a list, an array, a series or a frame."
            )
        if array.ndim > 2:
            raise ValueError(
                f"The data has shape {array.shape}. Pass a series, or a table with a row for "
                "each time. Stack several sequences, and give each row's as `sequences=`."
            )
        name = getattr(data, "name", None) or None
        table = array[:, None] if array.ndim == 1 else array
        columns = [Column(name, values, ranking=_ranking(data)) for values in table.T]
    if not columns or not len(columns[0].values):
        raise ValueError("The data is empty. Pass at least one row.")
    n_rows = len(columns[0].values)
    sizes = as_sizes(trials, exposure, n_rows, columns[0].index, first)
    if not (sizes or first):
        return columns
    return [replace(column, sizes=sizes, rows=range(first, first + n_rows)) for column in columns]


def as_sizes(
    trials: Any, exposure: Any, n_rows: int | None = None, index: Any = None, first: int = 0
) -> Sizes:
    """Each is None, one number, or a number for each row. One number takes no memory."""
    sizes = {}
    for name, given in (("trials", trials), ("exposure", exposure)):
        if given is None:
            continue
        advice = f"Give `{name}=` one number, or one for each row, such as frame['{name}']."
        single = not hasattr(given, "__len__") or getattr(given, "shape", None) == ()
        if isinstance(given, str) or (single and np.asarray(given).dtype.kind not in "iuf"):
            raise ValueError(f"{name} is {given!r}. {advice}")
        size, *others = as_columns(np.reshape(given, 1) if single else given, first=first)
        if others or not (single or n_rows in (None, len(size.values))):
            raise ValueError(f"{name} has shape {np.shape(given)}, for {n_rows} rows. {advice}")
        if not (index is None or size.index is None or index.equals(size.index)):
            raise ValueError(f"`{name}=` and the data have different indexes. Align them first.")
        size = replace(size, name=name if size.name is None else size.name).numbers()
        size.forbid(lambda x: x < 0, f"{name} cannot be negative. Correct it.")
        if name == "trials":
            size.forbid(is_not_count, "trials must be whole. Correct it.")
        shape = (n_rows or ()) if single else len(size.values)
        sizes[name] = np.broadcast_to(size.values[0] if single else size.values, shape)
    return sizes


def is_not_count(y: Array) -> Flags:
    return (y < 0) | (y > np.floor(y)) if y.dtype.kind == "f" else y < 0


def per_row(given: Any, option: str, data: Column) -> Column:
    advice = f"Give `{option}` one value per row, such as frame['name']."
    if np.isscalar(given):
        raise ValueError(f"`{option}` is {given!r}. {advice}")
    if isinstance(given, list | pd.MultiIndex) and isinstance(next(iter(given), 0), tuple):
        given = np.fromiter(given, dtype=object)
    column, *others = as_columns(given, first=data.rows[0] if data.rows else 0)
    if others:
        raise ValueError(
            f"`{option}` has {1 + len(others)} columns. {advice} To combine columns, pass "
            "pd.MultiIndex.from_frame(columns)."
        )
    if len(column.values) != len(data.values):
        raise ValueError(
            f"The data has {len(data.values)} rows, for {len(column.values)} values. {advice}"
        )
    if not (column.index is None or data.index is None or column.index.equals(data.index)):
        raise ValueError(f"`{option}` and the data have different indexes. Align them first.")
    return column


def select(columns: list[Column], names: Sequence[Hashable]) -> list[Column]:
    """Find columns by name or, in an array, by position."""
    if all(column.name is None for column in columns):
        if all(isinstance(name, int) and 0 <= name < len(columns) for name in names):
            columns = [replace(column, name=n) for n, column in enumerate(columns)]
        elif len(columns) == len(names):
            return [replace(c, name=n) for n, c in zip(names, columns, strict=True)]
        else:
            raise ValueError(
                f"The data has {len(columns)} unnamed columns, but the model needs {list(names)}. "
                "Pass a frame with those columns."
            )
    present = [column.name for column in columns]
    for name in names:
        if present.count(name) > 1:
            raise ValueError(f'The data has two columns called "{name}". Rename one.')
        if name not in present:
            raise ValueError(f'The data has no column "{name}". {suggestion(name, present)}')
    return [columns[present.index(name)] for name in names]


def suggestion(wrong: Any, choices: Sequence[Any]) -> str:
    """A sentence that offers the nearest of `choices`, or lists them."""
    names = [str(choice) for choice in choices]
    if close := get_close_matches(str(wrong), names, n=1):
        return f'Did you mean "{close[0]}"?'
    return f"Choose from: {', '.join(names[:20])}{', ...' if len(names) > 20 else ''}."


def _column(name: Hashable | None, series: Any, index: Any = None) -> Column:
    return Column(name, _values(series), index, _ranking(series))


def _ranking(series: Any) -> Sequence[Any]:
    dtype: Any = getattr(series, "dtype", None)
    is_ranked = isinstance(dtype, pd.CategoricalDtype) or type(dtype).__name__ == "Enum"  # Polars'
    return list(dtype.categories) if is_ranked else ()


def _values(series: Any) -> Array:
    if isinstance(series, pd.Series) and not isinstance(series.dtype, np.dtype):
        if series.dtype.kind in "iuf" and series.hasnans:  # a nullable type
            return series.to_numpy(dtype=float, na_value=np.nan)
        return series.to_numpy()
    if type(series).__module__ == "cupy":
        return series.get()
    if isinstance(series, np.ma.MaskedArray):
        return np.ma.filled(series.astype(float if series.dtype.kind in "biuf" else object), np.nan)
    try:
        array = np.asarray(series)
    except ValueError:
        if hasattr(series, "edges"):  # stored rows, whose own error says what to do
            raise
        raise ValueError(
            "The rows of the data differ in length. Stack several sequences, "
            "and give each row's as `sequences=`."
        ) from None
    if array.dtype.kind == "U" and isinstance(series, list | tuple):
        return np.array(series, dtype=object)  # NumPy would turn NaN and numbers into text
    return array
