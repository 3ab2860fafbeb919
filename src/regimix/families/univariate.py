"""The base of families with one column of numbers, and one number for each parameter."""

from collections.abc import Callable
from typing import Any, ClassVar, Self

import numpy as np

from ..arrays import Array, Floats, Integers
from ..data import Column, Sizes, pieces
from ..parameters import Parameter, Support, checked
from .base import Family, require_columns, thinned_then_whole
from .derived import derived
from .laws import Law, by_state

REMEDY = "Correct it, mark it as missing, or choose another family."


class Univariate(Family):
    """A subclass lists its `supports`, and describes its law in static methods.

    If it `takes` trials or an exposure, that size follows `y` in the arguments of `rough` and
    `transform`, and comes before the parameters in those of `draw` and `law`.
    """

    supports: ClassVar[dict[str, Support]]
    discrete: ClassVar[bool] = False
    periods: ClassVar[dict[str, float]] = {}  # of the parameters that are angles
    rough: ClassVar[Callable[..., Any]]  # (y) -> parameters, or None if `y` is too uniform
    expectation: ClassVar[Callable[..., Any]]  # (*parameters) -> the mean, at a size of 1
    draw: ClassVar[Callable[..., Any]]  # (rng, *parameters) -> observations
    law: ClassVar[Callable[..., Any]]  # (*parameters) -> a frozen SciPy distribution

    def __init__(self, **given: Any) -> None:
        arrays = [checked(given[kind], kind, support, 1) for kind, support in self.supports.items()]
        if len({len(array) for array in arrays} - {1}) > 1:
            raise ValueError(f"Give {' and '.join(given)} one value per state, or one for all.")
        entries = [
            Parameter(kind, support, period=self.periods.get(kind, np.inf))
            for kind, support in self.supports.items()
        ]
        super().__init__(np.column_stack(np.broadcast_arrays(*arrays)), entries)

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        for k, kind in enumerate(vars(cls).get("supports", ())):
            setattr(cls, kind, property(lambda self, k=k: self.table[:, k]))  # type: ignore[misc]

    @staticmethod
    def check(column: Column) -> None:
        """Refuse values outside the family's range."""

    @staticmethod
    def transform(y: Array) -> list[Array]:
        """The terms of the data that the log density reads. See `derived`."""
        return [y]

    @classmethod
    def pooled(cls, columns: list[Column]) -> Self:
        require_columns(cls.name, columns, 1)
        for sample in thinned_then_whole(cls._read(columns[0])):
            seen = ~np.isnan(sample[0])
            data = [values[seen].astype(float) for values in sample]
            if seen.any() and (parameters := cls.rough(*data)) is not None:
                family = cls(**dict(zip(cls.supports, np.ravel(parameters), strict=True)))
                if not family.collapsed(family.table).any():
                    return family
        raise ValueError(
            f'{columns[0].title} is constant, or all but, so the "{cls.name}" likelihood has no '
            "maximum. Leave it out, or check that it is the right column."
        )

    def arguments(self) -> dict[str, Any]:
        return dict(zip(self.supports, self.table.T.tolist(), strict=True))

    def encode(self, columns: list[Column]) -> list[Array]:
        y, *size = self._read(columns[0])
        return [*self.transform(y), *size]

    def location(self, tables: Floats) -> Floats:
        return type(self).expectation(*tables.T).T

    def sizes_in(self, encoded: list[Array]) -> Sizes:
        """The sizes that `encode` put among these columns."""
        return {self.takes: encoded[1]} if self.takes and encoded[1:] else {}

    def redraw(
        self, states: Integers, encoded: list[Array], rng: np.random.Generator
    ) -> list[Array]:
        y = self._sample(states, rng, sizes := self.sizes_in(encoded))
        return [*self.transform(np.where(np.isnan(encoded[0]), np.nan, y)), *sizes.values()]

    def _sample(self, states: Integers, rng: np.random.Generator, sizes: Sizes) -> Array:
        size = self._size(sizes)
        known = [np.nan_to_num(values) for values in size]
        y = type(self).draw(rng, *known, *(column[states] for column in self.table.T))
        return np.where(np.isnan(size[0]), np.nan, y) if np.isnan(size).any() else y

    def _marginals(self, sizes: Sizes) -> list[Law]:
        return [self.law_at(sizes, *self.table.T)]

    def law_at(self, sizes: Sizes, *parameters: Floats) -> Law:
        """Each parameter is (r,), or (rows, r)."""
        size = [by_state(values) for values in self._size(sizes)]
        means = type(self).expectation(*parameters) * (size[0] if size else 1.0)
        return Law(type(self).law(*size, *parameters), means)

    def _size(self, sizes: Sizes) -> list[Any]:
        """The size that this family takes, or nothing."""
        return [sizes.get(self.takes, 1.0)] if self.takes else []

    @classmethod
    def _read(cls, column: Column) -> list[Array]:
        """The checked values, and their sizes if the family was given any."""
        column = column.numbers()
        cls.check(column)
        if cls.takes not in column.sizes:
            return [column.values]
        sizes, complete = column.sizes[cls.takes], True
        for rows in pieces(len(sizes)):
            y, size = column.values[rows], sizes[rows]
            if (unknown := np.isnan(size) & ~np.isnan(y)).any():
                reason = f"`{cls.takes}=` is missing there. Fill it in, or mark the row as missing."
                column.refuse(rows.start + int(unknown.argmax()), reason)
            if (beyond := y > size if cls.takes == "trials" else (y > 0) & (size == 0)).any():
                reason = f"`{cls.takes}=` is only {size[beyond][0]:g} there. Correct one of them."
                column.refuse(rows.start + int(beyond.argmax()), reason)
            complete &= bool(size.all() and not np.isnan(y).any())
        both = [column.values, sizes]
        return both if complete else [derived(_where_seen, x, *both) for x in both]


def _where_seen(values: Floats, y: Floats, size: Floats) -> Floats:
    """A row of no size shows nothing."""
    return np.where(np.isnan(y) | (size == 0), np.nan, values)


def require_positive(column: Column, family: str) -> None:
    column.forbid(lambda y: y < 0, f"{family} values cannot be negative. {REMEDY}")
    column.forbid(
        lambda y: y == 0,
        f'{family} values must be above 0. To give zeros a share, use "zero-inflated {family}".',
    )
