"""Counts."""

from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Array, Floats
from ..data import Column
from ..kernels.counts import log_factorials
from ..parameters import Support
from .formulas import Formulas

_LEAST_RATE = 1e-100  # keeps the derivatives finite at a rate of exactly 0


class Poisson(Formulas):
    """Poisson counts, with a mean of `rate` in each state."""

    name = "poisson"
    supports: ClassVar[dict[str, Support]] = {"rate": "nonnegative"}
    rate: Floats

    def __init__(self, rate: ArrayLike) -> None:
        super().__init__(rate=rate)

    @staticmethod
    def log_density(y: Any, rate: Any) -> Any:
        return np.where(y > 0, y * np.log(rate), 0.0) - rate

    @staticmethod
    def score(y: Any, rate: Any) -> Any:
        return (y / np.maximum(rate, _LEAST_RATE) - 1,)

    @staticmethod
    def hessian(y: Any, rate: Any) -> Any:
        rate = np.maximum(rate, _LEAST_RATE)
        return (-y / (rate * rate),)

    @staticmethod
    def improve(rate: Floats, score: Floats) -> Any:
        return (rate * (1 + score),)

    @staticmethod
    def expectation(rate: Floats) -> Floats:
        return rate

    @staticmethod
    def draw(rng: np.random.Generator, rate: Floats) -> Array:
        return rng.poisson(rate)

    @staticmethod
    def rough(y: Floats) -> tuple[Any, ...]:
        return (max(y.mean(), 1 / len(y)),)

    @staticmethod
    def check(column: Column) -> None:
        column.forbid(
            lambda y: (y < 0) | (y > np.floor(y)) if y.dtype.kind == "f" else y < 0,
            "Poisson counts must be whole and not negative. "
            "Correct it, mark it as missing, or choose another family.",
        )

    def data_terms(self, columns: Any) -> Floats:
        return -log_factorials(columns[0])
