"""The user's covariates, row by row."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..arrays import Flags, Floats, Integers
from ..data import Column, as_columns, suggestion
from .collinearity import require_independent
from .design import Design, Inputs, UnseenLevelError
from .syntax import MOST_TERMS, Input, parsed

_BARE_PI = re.compile(r"(?<=[^\w.])(?<!lag\()pi\b")  # within a function


@dataclass(frozen=True)
class Covariates:
    """`bounds` and `slots` are a timeline's. Without them, rows stand alone."""

    columns: dict[str, Column]
    bounds: Integers | None = None
    slots: Integers | None = None

    @classmethod
    def read(cls, data: Any, formulas: Iterable[str], y: Sequence[Column]) -> "Covariates":
        """The columns that `formulas` name, from `data` or else from the observations `y`."""
        found = {str(column.name): column for column in y if column.name is not None}
        present = [*found, *(offered := names_in(data))]
        columns = {}
        for name, formula in {i.name: f for f in formulas for i in parsed(f).inputs}.items():
            if name in offered:
                own, found[name] = found.get(name), column_of(data[offered[name]], name)
                if own is not None:
                    _require_same(found[name], own)
            if name not in found:
                hint = "Pass a frame that has it as `data=`."
                raise ValueError(
                    f'The formula "{formula}" needs the column "{name}". '
                    + (hint if data is None else suggestion(name, list(dict.fromkeys(present))))
                )
            columns[name] = found[name]
            _require_aligned(columns[name], y[0])
            if "pi" in present and any(map(_BARE_PI.search, parsed(formula).factors)):
                raise ValueError(
                    f'In "{formula}", pi could be the number or the column. Rename the column, or '
                    "write np.pi for the number."
                )
        return cls(columns)

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())).values)

    def learn(self, formula: str, used: Flags, observed: list[str]) -> tuple[Design, Floats]:
        """A new design, checked on the rows that are `used`, and its `matrix`."""
        inputs, rows = self._complete(parsed(formula).inputs, np.arange(len(self)))
        if not used[rows].any():
            raise ValueError(f'No row has all that "{formula}" needs. Check its columns and lags.')
        for name, values in ((one.name, x) for one, x in inputs.items()):
            if values.dtype.kind == "O" and (count := values.nunique()) > MOST_TERMS:
                raise ValueError(
                    f'Column "{name}" has {count:,} different labels, and the limit is '
                    f"{MOST_TERMS}. If it holds numbers, convert it."
                )
        design, matrix = Design.learn(formula, inputs, observed)
        if len(design.terms) > MOST_TERMS:
            raise ValueError(
                f'"{formula}" has over {MOST_TERMS} terms. Use fewer, or fewer levels.'
            )
        self._require_finite(design, matrix, rows)
        design = design.measured(matrix if used[rows].all() else matrix[:, used[rows]])
        require_independent(design)
        return design, _spread(matrix, rows, len(self))

    def matrix(self, design: Design, rows: Integers | None = None) -> Floats:
        """(terms, rows), with NaN throughout a row that lacks an input."""
        rows = np.arange(len(self)) if rows is None else rows
        numeric = [name for name, variable in design.variables.items() if not variable.has_levels]
        typed = replace(
            self, columns=self.columns | {n: self.columns[n].numbers() for n in numeric}
        )
        inputs, kept = typed._complete(design.inputs, rows)
        try:
            matrix = design.matrix(inputs) if len(kept) else np.empty((len(design.terms), 0))
        except UnseenLevelError as error:
            factor, position, value = error.args
            raise ValueError(
                f'{factor} is "{value}" in {self.place(rows[kept[position]])}, but the model knows '
                f"only the levels {design.levels[factor][:20]}. Correct it, or fit the model again."
            ) from None
        self._require_finite(design, matrix, rows[kept])
        return _spread(matrix, kept, len(rows))

    def lacks(self, one: Input, rows: Integers) -> Flags:
        origins = self._origins(one.lag, rows)
        return (origins < 0) | pd.isna(self.columns[one.name].values[origins])

    def require(self, design: Design, needed: Flags) -> None:
        """Refuse a gap in a `needed` row, unless it is one that lagging leaves."""
        rows = np.flatnonzero(needed)
        for one in (one for one in design.inputs if len(rows) and not one.lag):
            column = self.columns[one.name]
            refused = (missing := pd.isna(column.values))[rows]
            if self.bounds is not None and not missing.all():
                refused &= self.position[rows] >= self.position[~missing].min()
            if refused.any():
                raise ValueError(
                    f"{column.title} is missing in {column.place(rows[refused.argmax()])}, but "
                    f'"{design.formula}" needs it there. Fill it in, or mark that row\'s '
                    "observations as missing too."
                )

    def last_rows(self, count: int) -> Integers:
        """(sequences, count): the rows at each one's last steps, or -1 where there is none."""
        assert self.bounds is not None
        ours = self.bounds[1:, None] - count + np.arange(count)
        return self._rows_at(ours, ours >= self.bounds[:-1, None])

    def place(self, row: int) -> str:
        return next(iter(self.columns.values())).place(int(row))

    @cached_property
    def position(self) -> Integers:
        """How many steps each row lies after its sequence's first."""
        assert self.bounds is not None
        steps = np.arange(self.bounds[-1]) - self.bounds[:-1].repeat(np.diff(self.bounds))
        return steps if self.slots is None else steps[self.slots]

    def _origins(self, lag: int, rows: Integers) -> Integers:
        """The rows that lie `lag` steps before `rows`, or -1 where there is none."""
        if not lag or self.bounds is None:
            return rows
        ours = rows if self.slots is None else self.slots[rows]
        sequence, wanted = self.bounds.searchsorted(ours, "right"), ours - lag
        inside = (self.bounds[sequence - 1] <= wanted) & (wanted < self.bounds[sequence])
        return self._rows_at(wanted, inside)

    def _rows_at(self, steps: Integers, inside: Flags) -> Integers:
        if self.slots is not None:
            rows = np.full(self.slots.max() + 1, -1)
            rows[self.slots] = np.arange(len(self))
            steps = rows[steps * inside]
        return np.where(inside, steps, -1)

    def _complete(self, wanted: list[Input], rows: Integers) -> tuple[Inputs, Integers]:
        """The inputs at those of `rows` that have them all, and those rows' positions."""
        kept = np.flatnonzero(~np.any([self.lacks(one, rows) for one in wanted], axis=0))
        origins = {one: self._origins(one.lag, rows[kept]) for one in wanted}
        return {one: _typed(self.columns[one.name], at) for one, at in origins.items()}, kept

    def _require_finite(self, design: Design, matrix: Floats, rows: Integers) -> None:
        if not np.isfinite(matrix).all():
            row, term = np.argwhere(~np.isfinite(matrix.T))[0]
            raise ValueError(
                f"{design.terms[term]} is {matrix[term, row]} in {self.place(rows[row])}, but the "
                f'terms of "{design.formula}" must be finite. Correct the row or the formula.'
            )


def names_in(data: Any) -> dict[str, Any]:
    """A frame's or a dict's columns, by their names as text."""
    if data is None:
        return {}
    if not (hasattr(data, "columns") or isinstance(data, dict)):
        raise ValueError(f"`data` must be a frame or a dict of columns, not {type(data).__name__}.")
    return {str(name): name for name in getattr(data, "columns", data)}


def column_of(values: Any, name: str) -> Column:
    column, *others = as_columns(values if np.ndim(values) else [values])
    if others:
        raise ValueError(f'`data` has two columns called "{name}". Rename one.')
    if column.values.dtype.kind in "mMc":
        raise ValueError(
            f'Column "{name}" holds {column.values.dtype}, but a covariate must hold numbers or '
            "labels. Make a column such as the month, or the days since the start."
        )
    return replace(column, name=name, values=column.values.copy())


def _require_aligned(column: Column, first: Column) -> None:
    if len(column.values) != len(first.values):
        raise ValueError(
            f"{column.title} has {len(column.values)} rows, but the data has {len(first.values)}. "
            "Give `data=` one row for each."
        )
    if not (column.index is None or first.index is None or column.index.equals(first.index)):
        raise ValueError("`data=` and the observations have different indexes. Align them first.")


def _require_same(column: Column, observed: Column) -> None:
    """`np.log(frame.y)` is still called y, and a forecast would feed it back in place of y."""
    _require_aligned(column, observed)
    rows = np.flatnonzero(pd.notna(column.values) & pd.notna(observed.values))
    if (differ := column.values[rows] != observed.values[rows]).any():
        raise ValueError(
            f"{column.title} differs between `data=` and the observations, first in "
            f"{column.place(rows[differ.argmax()])}, so a formula could mean either. Give the "
            "observations a name of their own, or drop that column from `data=`."
        )


def _typed(column: Column, rows: Integers) -> pd.Series:
    """Whole numbers become floats, whose powers cannot wrap around."""
    values = pd.Series(column.values[rows], name=column.name).infer_objects()
    if len(column.ranking):
        return values.astype(pd.CategoricalDtype(column.ranking)).cat.remove_unused_categories()
    return values.astype(float) if values.dtype.kind in "iuf" else values


def _spread(matrix: Floats, kept: Integers, n_rows: int) -> Floats:
    if len(kept) == n_rows:
        return matrix
    whole = np.full((len(matrix), n_rows), np.nan)
    whole[:, kept] = matrix
    return whole
