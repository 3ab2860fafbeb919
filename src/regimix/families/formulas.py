"""The base of families that are a few compiled formulas."""

from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from ..arrays import Floats
from ..kernels import emissions
from ..kernels.compiler import shared
from ..kernels.memory import scratch, spread
from ..kernels.vector_math import LANES
from .univariate import Univariate

MOST_SHRINKING = 1e-6  # of a state's variance in one step; what is left beyond may be rounding
SHARPEST = 1e11  # a larger shape or concentration multiplies rounding into the log density


class Formulas(Univariate):
    """A subclass writes static methods of (*encoded values, *parameters).

    `log_density`, `score` (a tuple of k, and then `n_extra` terms for `improve`) and `hessian` (a
    tuple of k * k) are plain arithmetic, with `np.log`, `np.where`, `np.maximum` and the functions
    of `kernels.special`. NumPy can run them, and the kernels compile them.
    """

    portable = True
    log_density: ClassVar[Callable[..., Any]]
    score: ClassVar[Callable[..., Any]]
    hessian: ClassVar[Callable[..., Any]]
    improve: ClassVar[Callable[..., Any]]  # (*parameters, *means of `score`) -> better parameters

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        for formula in {"log_density", "score", "hessian"} & vars(cls).keys():
            shared(getattr(cls, formula))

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

    def arity(self, prepared: Floats, values: Floats) -> tuple[int, int, int]:
        return len(values), self.n_encoded + (self.takes == "exposure"), prepared.shape[1]
