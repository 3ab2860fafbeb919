"""Counts."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Array, Floats
from ..data import Column, is_not_count
from ..kernels.special import log_factorial
from ..parameters import Support
from .formulas import Formulas
from .laws import special
from .univariate import REMEDY

_LEAST_RATE = 1e-100  # keeps the derivatives finite at a rate of exactly 0


class Poisson(Formulas):
    """Poisson counts, with a mean of `rate` in each state, for each unit of any exposure."""

    name = "poisson"
    supports: ClassVar[dict[str, Support]] = {"rate": "nonnegative"}
    takes, discrete, degree, n_extra = "exposure", True, 1, 1
    rate: Floats

    def __init__(self, rate: ArrayLike) -> None:
        super().__init__(rate=rate)

    @staticmethod
    def log_density(y: Any, exposure: Any, rate: Any) -> Any:
        return np.where(y > 0, y * np.log(rate), 0.0) - rate * exposure

    @staticmethod
    def data_term(y: Any, exposure: Any) -> Any:
        return y * np.log(exposure) - log_factorial(y)

    @staticmethod
    def score(y: Any, exposure: Any, rate: Any) -> Any:
        return y / np.maximum(rate, _LEAST_RATE) - exposure, exposure

    @staticmethod
    def hessian(y: Any, exposure: Any, rate: Any) -> Any:
        rate = np.maximum(rate, _LEAST_RATE)
        return (-y / (rate * rate),)

    @staticmethod
    def improve(rate: Floats, score: Floats, exposure: Floats) -> Any:
        return (rate * (1 + score / exposure),)

    @staticmethod
    def expectation(rate: Floats) -> Floats:
        return rate

    @staticmethod
    def draw(rng: np.random.Generator, exposure: Floats, rate: Floats) -> Array:
        return rng.poisson(rate * exposure)

    @staticmethod
    def law(exposure: Floats, rate: Floats) -> Any:
        return _Distribution(rate * exposure)

    @staticmethod
    def rough(y: Floats, exposure: Any = 1.0) -> tuple[Any, ...]:
        return (max(y.mean(), 1 / len(y)) / np.mean(exposure),)

    @staticmethod
    def check(column: Column) -> None:
        column.forbid(is_not_count, f"Poisson counts must be whole and not negative. {REMEDY}")


@dataclass(frozen=True)
class _Distribution:
    """As `scipy.stats.poisson`, which takes longer to import than a command takes to run."""

    mean: Floats

    def pmf(self, y: Floats) -> Floats:
        count = y.clip(0, 1e300).round()
        logs = special().xlogy(count, self.mean) - special().gammaln(count + 1) - self.mean
        return np.where(y == count, np.exp(logs), 0 * count)

    def cdf(self, y: Floats) -> Floats:
        return np.select([y < 0, y >= 0], [0.0, special().pdtr(abs(y), self.mean)], np.nan)

    def sf(self, y: Floats) -> Floats:
        return np.select([y < 0, y >= 0], [1.0, special().pdtrc(abs(y), self.mean)], np.nan)

    def ppf(self, p: Floats) -> Floats:
        y = np.ceil(special().pdtrik(p, self.mean))
        return y - (self.cdf(y - 1) >= p)
