"""Positive values, such as step lengths and rainfall."""

from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Array, Flags, Floats
from ..data import Column
from ..kernels.special import shape_terms
from ..parameters import Support
from .derived import derived
from .formulas import MOST_SHRINKING, SHARPEST, Formulas
from .laws import distribution
from .univariate import require_positive


class Gamma(Formulas):
    """Gamma values, with a `mean` and an `sd` in each state. The shape is (mean / sd)^2."""

    name = "gamma"
    supports: ClassVar[dict[str, Support]] = {"mean": "positive", "sd": "positive"}
    degree, n_encoded = 1, 2
    mean: Floats
    sd: Floats

    def __init__(self, mean: ArrayLike, sd: ArrayLike) -> None:
        super().__init__(mean=mean, sd=sd)

    @staticmethod
    def transform(y: Array) -> list[Array]:
        return [y, derived(np.log, y)]

    @staticmethod
    def log_density(y: Any, log_y: Any, mean: Any, sd: Any) -> Any:
        shape = (mean / sd) * (mean / sd)
        return shape * (log_y - np.log(mean) - (y / mean - 1)) + shape_terms(shape)[0]

    @staticmethod
    def data_term(y: Any, log_y: Any) -> Any:
        return -log_y

    @staticmethod
    def score(y: Any, log_y: Any, mean: Any, sd: Any) -> Any:
        shape, excess = (mean / sd) * (mean / sd), y / mean - 1
        by_shape = log_y - np.log(mean) - excess + shape_terms(shape)[1]
        return shape / mean * (excess + 2 * by_shape), -2 * shape / sd * by_shape

    @staticmethod
    def hessian(y: Any, log_y: Any, mean: Any, sd: Any) -> Any:
        shape, excess = (mean / sd) * (mean / sd), y / mean - 1
        _, slope, bend = shape_terms(shape)
        by_shape, bend = log_y - np.log(mean) - excess + slope, 4 * shape * bend
        cross = -shape / (mean * sd) * (2 * excess + bend + 4 * by_shape)
        by_mean = shape / (mean * mean) * (2 * excess - 1 + bend + 2 * by_shape)
        return by_mean, cross, cross, shape / (sd * sd) * (bend + 6 * by_shape)

    @staticmethod
    def improve(mean: Floats, sd: Floats, mean_score: Floats, sd_score: Floats) -> Any:
        shape = (mean / sd) ** 2
        excess = np.maximum((mean * mean_score + sd * sd_score) / shape, MOST_SHRINKING - 1)
        expected = shape_terms(shape)[1]  # this and `gap` are log(mean of y) - mean of log(y)
        gap = expected + sd * sd_score / (2 * shape) + np.log1p(excess) - excess
        # The ratio cancels the error of `_shape` as the steps settle.
        growth = _shape(np.maximum(gap, MOST_SHRINKING * expected)) / _shape(expected)
        return mean * (1 + excess), sd * (1 + excess) / np.sqrt(growth)

    @staticmethod
    def expectation(mean: Floats, sd: Floats) -> Floats:
        return mean

    @staticmethod
    def draw(rng: np.random.Generator, mean: Floats, sd: Floats) -> Floats:
        return np.maximum(rng.gamma((mean / sd) ** 2, sd * (sd / mean)), np.finfo(float).tiny)

    @staticmethod
    def law(mean: Floats, sd: Floats) -> Any:
        return distribution("gamma", (mean / sd) ** 2, 0, sd * (sd / mean))

    @staticmethod
    def rough(y: Floats) -> tuple[Any, ...] | None:
        return (y.mean(), y.std()) if np.ptp(y) else None

    @staticmethod
    def check(column: Column) -> None:
        require_positive(column, "gamma")

    def collapsed(self, tables: Floats) -> Flags:
        return (tables[..., 0] / tables[..., 1]) ** 2 > SHARPEST

    def log_width(self, tables: Floats) -> Floats:
        return np.log(tables[..., 1] / tables[..., 0])


def _shape(gap: Floats) -> Floats:
    """Solves log(shape) - digamma(shape) = gap, to within a few percent."""
    return (3 - gap + np.sqrt((gap - 3) ** 2 + 24 * gap)) / (12 * gap)
