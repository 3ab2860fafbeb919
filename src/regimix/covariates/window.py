"""Covariates on a regular grid, for the rows of a forecast, a simulation or a stream."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ..arrays import Array, Floats
from ..data import Column
from .design import Design, Variable
from .table import Covariates, column_of, names_in

_FILL_IN = "Fill it in, or leave out the rows from there on and forecast as many more steps."


@dataclass(frozen=True)
class Window:
    """Some sequences side by side. Step 0 is the first after the `past` ones, which lags read."""

    variables: dict[str, Variable]
    cells: dict[str, Array]  # each is (sequences, past + steps)
    past: int
    option: str = "data"  # by which the user gives the steps' covariates

    @classmethod
    def blank(cls, designs: Sequence[Design], typical: bool = False) -> "Window":
        """One sequence whose past is unknown, or else `typical` throughout."""
        variables = {name: known for design in designs for name, known in design.variables.items()}
        past = 1 + max(0, *(one.lag for design in designs for one in design.inputs))
        cells: dict[str, Array] = {
            name: np.full((1, past), known.typical if typical else np.nan, known.dtype)
            for name, known in variables.items()
        }
        return cls(variables, cells, past)

    @classmethod
    def after(cls, covariates: Covariates, designs: Sequence[Design]) -> "Window":
        """With each sequence's last rows as its past."""
        blank = cls.blank(designs)
        rows = covariates.last_rows(blank.past)
        cells = {
            name: np.where(rows < 0, np.nan, _stored(covariates.columns[name], known, rows))
            for name, known in blank.variables.items()
        }
        return replace(blank, cells=cells)

    def __len__(self) -> int:
        return len(next(iter(self.cells.values())))

    def extended(self, data: Any, steps: int, option: str = "data") -> "Window":
        """`data` has a row for each step, or for each step of each sequence in turn."""
        offered, cells = names_in(data), {}
        for name, known in self.variables.items():
            new: Array = np.full(steps, np.nan, known.dtype)
            if name in offered and known.column is None:
                new = _stored(column_of(data[offered[name]], name), known)
            if len(new) not in (1, steps, steps * len(self)):
                each = f", or {steps} for each of {len(self)} sequences" * (len(self) > 1)
                raise ValueError(f"`{option}=` has {len(new)} rows. Give it {steps}{each}.")
            cells[name] = np.hstack([self.cells[name], np.resize(new, (len(self), steps))])
        return replace(self, cells=cells, option=option)

    def repeated(self, count: int) -> "Window":
        return replace(self, cells={name: np.tile(x, (count, 1)) for name, x in self.cells.items()})

    def moved_on(self) -> "Window":
        """Step 0 becomes the past's last."""
        return replace(self, cells={name: x[:, 1:] for name, x in self.cells.items()})

    def observe(self, step: int | slice, columns: Any) -> None:
        """Record the observations that formulas read, from a value per sequence of each column."""
        for name, known in self.variables.items():
            if known.column is not None:
                self.cells[name][:, self.past :][:, step] = columns[known.column]

    def terms(self, design: Design, first: int, last: int, strict: bool = True) -> Floats:
        """(terms, sequences, steps), from `first` up to `last`. If `strict`, a gap is refused."""
        lags = [one.lag for one in design.inputs]
        start = max(self.past + first - max(0, *lags), 0)
        part = {n: x[:, start : self.past + last - min(0, *lags)] for n, x in self.cells.items()}
        width = next(iter(part.values())).shape[1]
        columns = {name: Column(name, x.ravel()) for name, x in part.items()}
        grid = _Grid(columns, np.arange(len(self) + 1) * width, first=start - self.past)
        assert grid.bounds is not None
        rows = (grid.bounds[:-1, None] + np.arange(first, last) - grid.first).ravel()
        for one in design.inputs if strict else ():
            if (lacking := grid.lacks(one, rows)).any():
                row = rows[lacking.argmax()]
                past = row % width + grid.first < one.lag
                remedy = _FILL_IN if past else f"Give the column as `{self.option}=`."
                raise ValueError(
                    f'"{design.formula}" needs {one} for {grid.place(row)}, but it is missing. '
                    + remedy
                )
        return grid.matrix(design, rows).reshape(len(design.varying), len(self), last - first)

    def stepwise(self, design: Design, steps: int) -> Callable[[int], Floats]:
        """Gives a step's `terms` as the observations arrive. It is quick if they are bare lags."""
        if (fed := design.bare_feedback()) is None:
            return lambda step: self.terms(design, step, step + 1)[..., 0]
        terms = self.terms(design, 0, steps)

        def at(step: int) -> Floats:
            for term, one in fed.items():
                terms[term, :, step] = self.cells[one.name][:, self.past + step - one.lag]
            return terms[..., step]

        return at


@dataclass(frozen=True)
class _Grid(Covariates):
    first: int = 0  # the step of each sequence's first row

    def place(self, row: int) -> str:
        assert self.bounds is not None
        step = row % self.bounds[1] + self.first
        return f"step {step + 1}" if step >= 0 else "the last row"


def _stored(column: Column, known: Variable, rows: Any = ...) -> Array:
    column = column if known.has_levels else column.numbers()
    return np.where(pd.isna(column.values[rows]), np.nan, column.values[rows].astype(known.dtype))
