"""Waiting times."""

from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Flags, Floats
from ..data import Column
from ..parameters import Support
from .formulas import Formulas
from .laws import distribution
from .univariate import REMEDY


class Exponential(Formulas):
    """Exponential waiting times, with a mean of 1 / `rate` in each state."""

    name = "exponential"
    degree = 1
    supports: ClassVar[dict[str, Support]] = {"rate": "positive"}
    rate: Floats

    def __init__(self, rate: ArrayLike) -> None:
        super().__init__(rate=rate)

    @staticmethod
    def log_density(y: Any, rate: Any) -> Any:
        return np.log(rate) - rate * y

    @staticmethod
    def score(y: Any, rate: Any) -> Any:
        return (1 / rate - y,)

    @staticmethod
    def hessian(y: Any, rate: Any) -> Any:
        return (-1 / (rate * rate),)

    @staticmethod
    def improve(rate: Floats, score: Floats) -> Any:
        return (rate / np.maximum(1 - rate * score, 1e-10),)  # beyond that, rounding rules

    @staticmethod
    def expectation(rate: Floats) -> Floats:
        return 1 / rate

    @staticmethod
    def draw(rng: np.random.Generator, rate: Floats) -> Floats:
        return rng.standard_exponential(len(rate)) / rate

    @staticmethod
    def law(rate: Floats) -> Any:
        return distribution("expon", 0, 1 / rate)

    @staticmethod
    def rough(y: Floats) -> tuple[Any, ...] | None:
        return (1 / y.mean(),) if y.any() else None

    @staticmethod
    def check(column: Column) -> None:
        column.forbid(lambda y: y < 0, f"exponential values cannot be negative. {REMEDY}")

    def collapsed(self, tables: Floats) -> Flags:
        rate = tables[..., 0]
        return rate > 1e20 * rate.min(axis=-1, keepdims=True)  # onto values of exactly 0
