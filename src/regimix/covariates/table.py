"""The user's covariates, row by row."""

import operator
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Any

import numpy as np
import pandas as pd

from ..arrays import Array, Flags, Floats, Integers
from ..data import Column, as_columns, suggestion
from .collinearity import require_independent
from .design import Design, Inputs, UnseenLevelError
from .expressions import MOST_TERMS, Input
from .syntax import parsed, require_few

_BARE_PI = re.compile(r"(?<=[^\w.])(?<!lag\()pi\b")  # within a function
_COPIED = 1 << 20  # a fit refers to a longer column, as it does to long observations

Rows = Integers | slice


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
        inputs, known = self._complete(parsed(formula).inputs, slice(None))
        if not (used := used & known).any():
            raise ValueError(f'No row has all that "{formula}" needs. Check its columns and lags.')
        design, matrix = Design.learn(formula, inputs, observed)
        require_few(formula, len(design.terms))
        matrix = self._checked(design, matrix, known, slice(None))
        require_independent(design := design.measured(matrix, used))
        return design, matrix

    def matrix(self, design: Design, rows: Rows = slice(None)) -> Floats:
        """As `Design.matrix`, with NaN throughout a row that lacks an input."""
        numeric = [name for name, variable in design.variables.items() if not variable.has_levels]
        typed = replace(
            self, columns=self.columns | {n: self.columns[n].numbers() for n in numeric}
        )
        inputs, known = typed._complete(design.inputs, rows)
        try:
            matrix = design.matrix(inputs) if known.any() else np.empty((len(design.varying), 0))
        except UnseenLevelError as error:
            factor, position, value = error.args
            raise ValueError(
                f'{factor} is "{value}" in {self._place_among(rows, known, position)}, but the '
                f"model knows only the levels {design.levels[factor][:20]}. Correct it, or fit the "
                "model again."
            ) from None
        return self._checked(design, matrix, known, rows)

    def lacks(self, one: Input, rows: Rows) -> Flags:
        return pd.isna(self._lagged(one)[rows])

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
        inside = ours >= self.bounds[:-1, None]
        if self.slots is not None:
            rows = np.full(self.bounds[-1], -1)
            rows[self.slots] = np.arange(len(self))
            ours = rows[ours * inside]
        return np.where(inside, ours, -1)

    def place(self, row: int) -> str:
        return next(iter(self.columns.values())).place(int(row))

    @cached_property
    def position(self) -> Integers:
        """How many steps each row lies after its sequence's first."""
        assert self.bounds is not None
        steps = np.arange(self.bounds[-1]) - self.bounds[:-1].repeat(np.diff(self.bounds))
        return steps if self.slots is None else steps[self.slots]

    def _lagged(self, one: Input) -> Array:
        """With NaN where the lag leaves the sequence, or reaches a skipped step."""
        values = self.columns[one.name].values
        if not one.lag or self.bounds is None:
            return values
        ours = values.astype(float if values.dtype.kind in "iuf" else object, copy=False)
        if self.slots is not None:
            ours = np.full(self.bounds[-1], np.nan, ours.dtype)
            ours[self.slots] = values
        moved = np.roll(ours, one.lag)
        for k in range(min(abs(one.lag), np.diff(self.bounds).max())):
            moved.put(
                self.bounds[:-1] + k if one.lag > 0 else self.bounds[1:] - 1 - k, np.nan, "clip"
            )
        return moved if self.slots is None else moved[self.slots]

    def _complete(self, wanted: list[Input], rows: Rows) -> tuple[Inputs, Flags]:
        """The inputs at those of `rows` that have them all, and which rows those are."""
        values = {one: self._lagged(one)[rows] for one in wanted}
        known = ~reduce(operator.or_, map(pd.isna, values.values()))
        run = slice(first := known.argmax(), first + np.count_nonzero(known))
        kept = run if known[run].all() else known  # a slice spares a copy
        return {one: _typed(self.columns[one.name], x[kept]) for one, x in values.items()}, known

    def _checked(self, design: Design, matrix: Floats, known: Flags, rows: Rows) -> Floats:
        """The `matrix` of the `known` rows, laid out among all of them."""
        if not np.isfinite(matrix).all():
            position, term = np.argwhere(~np.isfinite(matrix.T))[0]
            raise ValueError(
                f"{design.varying[term]} is {matrix[term, position]} in "
                f"{self._place_among(rows, known, position)}, but the terms of "
                f'"{design.formula}" must be finite. Correct the row or the formula.'
            )
        if known.all():
            return matrix
        whole = np.full((len(matrix), len(known)), np.nan)
        for target, term in zip(whole, matrix, strict=True):
            target[known] = term
        return whole

    def _place_among(self, rows: Rows, known: Flags, position: int) -> str:
        return self.place(np.arange(len(self))[rows][known][position])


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
    is_short = len(column.values) <= _COPIED
    return replace(column, name=name, values=np.array(column.values, copy=is_short or None))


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


def _typed(column: Column, values: Array) -> Floats | pd.Series:
    """Whole numbers become floats, whose powers cannot wrap around."""
    if values.dtype.kind in "iuf" and not len(column.ranking):
        return values.astype(float, copy=False)
    labels = pd.Series(values).infer_objects()
    if len(column.ranking):
        labels = labels.astype(pd.CategoricalDtype(column.ranking)).cat.remove_unused_categories()
    if labels.dtype.kind == "O" and (count := labels.nunique()) > MOST_TERMS:
        raise ValueError(
            f"{column.title} has {count:,} different labels, and the limit is {MOST_TERMS}. "
            "If it holds numbers, convert it."
        )
    return labels.to_numpy(float) if labels.dtype.kind in "iuf" else labels
