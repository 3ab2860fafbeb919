"""The base of families that are a few compiled formulas."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, ClassVar

import numpy as np

from ..arrays import Array, Floats
from ..data import pieces
from ..kernels import emissions
from ..kernels.compiler import shared
from ..kernels.memory import scratch, side_by_side, spread
from ..kernels.vector_math import LANES
from .univariate import Univariate

MOST_SHRINKING = 1e-6  # of a state's variance in one step; what is left beyond may be rounding
SHARPEST = 1e11  # a larger shape or concentration multiplies rounding into the log density


class Formulas(Univariate):
    """A subclass writes static methods of (*encoded values, *parameters).

    `log_density`, `score` (a tuple of k, and then `n_extra` terms for `improve`) and `hessian` (a
    tuple of k * k) are plain arithmetic, with `np.log`, `np.where`, `np.maximum` and the functions
    of `kernels.special`. NumPy can run them, and the kernels compile them. So is any `data_term`,
    the part of the log density that depends on the values alone, which `log_density` leaves out.
    """

    portable = True
    log_density: ClassVar[Callable[..., Any]]
    score: ClassVar[Callable[..., Any]]
    hessian: ClassVar[Callable[..., Any]]
    data_term: ClassVar[Callable[..., Any] | None] = None
    improve: ClassVar[Callable[..., Any]]  # (*parameters, *means of `score`) -> better parameters

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        for formula in {"log_density", "score", "hessian", "data_term"} & vars(cls).keys():
            shared(getattr(cls, formula))

    def data_terms(self, columns: Sequence[Array] | Floats) -> Floats:
        if self.data_term is None:
            return np.zeros(())
        flat = [y if y.ndim == 1 else y.ravel() for y in columns]
        out = np.empty(len(flat[0]))
        for rows, terms in self._data_terms(flat):
            out[rows] = terms
        return out if columns[0].ndim == 1 else out.reshape(columns[0].shape)

    def constant(self, columns: list[Array]) -> float:
        if self.data_term is None:
            return 0.0
        return math.fsum(terms.sum() for _, terms in self._data_terms(columns))

    def em_step(self, tables: Floats, means: Floats) -> Floats:
        return np.array(type(self).improve(*tables.T, *means.T)).T

    def prepare(self, tables: Floats) -> Floats:
        return spread(tables)

    def add_log_density(self, prepared: Floats, values: Floats, out: Floats, first: bool) -> None:
        kernel = emissions.adding(type(self).log_density, *self.arity(prepared, values))
        kernel(prepared, values, out, first)

    def totals(self, prepared: Floats, values: Floats, weights: Floats) -> tuple[Floats, Floats]:
        n_terms = len(self.entries) + self.n_extra
        sums, mass = self._sum(type(self).score, n_terms, prepared, values, weights)
        return sums, mass.repeat(n_terms, axis=1)

    def scores(self, prepared: Floats, values: Floats) -> Floats:
        k = len(self.entries)
        out = scratch("scores", len(prepared), k, *values.shape[1:])
        kernel = emissions.listing(type(self).score, *self.arity(prepared, values), k)
        kernel(prepared, values, out)
        return out

    def curvature(self, prepared: Floats, values: Floats, weights: Floats) -> Floats:
        k = len(self.entries)
        sums, _ = self._sum(type(self).hessian, k * k, prepared, values, weights)
        return sums.sum(axis=-1).reshape(-1, k, k)

    def _sum(
        self, formula: Any, n_terms: int, prepared: Floats, values: Floats, weights: Floats
    ) -> tuple[Floats, Floats]:
        sums, mass = np.zeros((len(prepared), n_terms, LANES)), np.zeros((len(prepared), 1, LANES))
        kernel = emissions.summing(formula, *self.arity(prepared, values), n_terms)
        kernel(prepared, values, weights, sums, mass)
        return sums, mass

    def _data_terms(self, columns: list[Array]) -> Iterator[tuple[slice, Floats]]:
        """A piece at a time, in scratch memory."""
        kernel = emissions.replacing(type(self).data_term, len(columns), self._width)
        for rows in pieces(len(columns[0])):
            piece = [y[rows] for y in columns]
            kernel(values := side_by_side(piece, len(piece[0])))
            yield rows, values[0].ravel()[: len(piece[0])]

    def arity(self, prepared: Floats, values: Floats) -> tuple[int, int, int]:
        return len(values), self._width, prepared.shape[1]

    @property
    def _width(self) -> int:
        return self.n_encoded + (self.takes == "exposure")
