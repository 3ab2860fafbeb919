"""The base of families that are a few formulas in one column."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar, Self

import numpy as np

from ..arrays import Array, Floats, Integers
from ..data import Column
from ..kernels import emissions
from ..kernels.compiler import shared
from ..kernels.memory import scratch, spread
from ..kernels.vector_math import LANES
from ..parameters import Parameter, Support, checked
from .base import Family, require_columns, thinned_then_whole


class Formulas(Family):
    """A subclass lists its `supports` and writes static methods of (y, *parameters).

    `log_density`, `score` (a tuple of k) and `hessian` (a tuple of k * k) are plain arithmetic,
    with `np.log`, `np.where` and `np.maximum`. NumPy can run them, and the kernels compile them.
    """

    supports: ClassVar[dict[str, Support]]
    log_density: ClassVar[Callable[..., Any]]
    score: ClassVar[Callable[..., Any]]
    hessian: ClassVar[Callable[..., Any]]
    improve: ClassVar[Callable[..., Any]]  # (*parameters, *mean score) -> the M-step's parameters
    expectation: ClassVar[Callable[..., Any]]  # (*parameters) -> the mean
    draw: ClassVar[Callable[..., Any]]  # (rng, *parameters) -> observations

    def __init__(self, **given: Any) -> None:
        arrays = [checked(given[kind], kind, support, 1) for kind, support in self.supports.items()]
        if len({len(array) for array in arrays} - {1}) > 1:
            raise ValueError(f"Give {' and '.join(given)} one value per state, or one for all.")
        entries = [Parameter(kind, support) for kind, support in self.supports.items()]
        super().__init__(np.column_stack(np.broadcast_arrays(*arrays)), entries)

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        for formula in (cls.log_density, cls.score, cls.hessian):
            shared(formula)
        for k, kind in enumerate(cls.supports):
            setattr(cls, kind, property(lambda self, k=k: self.table[:, k]))  # type: ignore[misc]

    @staticmethod
    def check(column: Column) -> None:
        """Refuse values outside the family's range."""

    @staticmethod
    @abstractmethod
    def rough(y: Floats) -> tuple[Any, ...] | None:
        """Parameters that roughly fit `y`, or None if `y` is too uniform to have a maximum."""

    @classmethod
    def pooled(cls, columns: list[Column]) -> Self:
        require_columns(cls.name, columns, 1)
        column = columns[0].numbers()
        cls.check(column)
        for (values,) in thinned_then_whole([column.values]):
            y = values.astype(float)
            y = y[~np.isnan(y)]
            if len(y) and (parameters := cls.rough(y)):
                return cls(**dict(zip(cls.supports, parameters, strict=True)))
        raise ValueError(
            f'{column.title} is constant, so the "{cls.name}" likelihood has no maximum. '
            "Leave it out, or check that it is the right column."
        )

    def arguments(self) -> dict[str, Any]:
        return dict(zip(self.supports, self.table.T.tolist(), strict=True))

    def encode(self, columns: list[Column]) -> list[Array]:
        column = columns[0].numbers()
        self.check(column)
        return [column.values]

    def location(self, tables: Floats) -> Floats:
        return type(self).expectation(*tables.T).T

    def sample(self, states: Integers, rng: np.random.Generator) -> Array:
        return type(self).draw(rng, *(column[states] for column in self.table.T))

    def em_step(self, tables: Floats, mean_score: Floats) -> Floats:
        return np.array(type(self).improve(*tables.T, *mean_score.T)).T

    def prepare(self, tables: Floats) -> Floats:
        return spread(tables)

    def add_log_density(self, prepared: Floats, values: Floats, out: Floats, first: bool) -> None:
        emissions.adding(type(self).log_density, len(self.entries))(prepared, values[0], out, first)

    def totals(self, prepared: Floats, values: Floats, weights: Floats) -> tuple[Floats, Floats]:
        r, k = prepared.shape[:2]
        sums, mass = np.zeros((r, k, LANES)), np.zeros((r, 1, LANES))
        emissions.summing(type(self).score, k, k)(prepared, values[0], weights, sums, mass)
        return sums, mass.repeat(k, axis=1)

    def scores(self, prepared: Floats, values: Floats) -> Floats:
        r, k = prepared.shape[:2]
        out = scratch("scores", r, k, *values.shape[1:])
        emissions.listing(type(self).score, k)(prepared, values[0], out)
        return out

    def curvature(self, prepared: Floats, values: Floats, weights: Floats) -> Floats:
        r, k = prepared.shape[:2]
        sums, mass = np.zeros((r, k * k, LANES)), np.zeros((r, 1, LANES))
        emissions.summing(type(self).hessian, k, k * k)(prepared, values[0], weights, sums, mass)
        return sums.sum(axis=-1).reshape(r, k, k)
