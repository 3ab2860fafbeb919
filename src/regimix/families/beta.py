"""Shares, strictly between 0 and 1."""

from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Array, Flags, Floats
from ..data import Column
from ..kernels.special import log1p, shape_terms
from ..parameters import Support
from .derived import derived
from .formulas import MOST_SHRINKING, SHARPEST, Formulas
from .laws import distribution
from .univariate import require_positive


class Beta(Formulas):
    """Beta values, with a `mean` a / (a + b) and a `concentration` a + b in each state."""

    name = "beta"
    supports: ClassVar[dict[str, Support]] = {"mean": "unit", "concentration": "positive"}
    degree, n_encoded = 1, 2
    mean: Floats
    concentration: Floats

    def __init__(self, mean: ArrayLike, concentration: ArrayLike) -> None:
        super().__init__(mean=mean, concentration=concentration)
        if np.isin(self.mean, [0, 1]).any():
            raise ValueError(f"mean is {self.mean.tolist()}. Give values between 0 and 1.")

    @staticmethod
    def transform(y: Array) -> list[Array]:
        return [derived(np.log, y), derived(_log_rest, y)]

    @staticmethod
    def log_density(log_y: Any, log_rest: Any, mean: Any, total: Any) -> Any:
        a, b = mean * total, (1 - mean) * total
        peak = shape_terms(a)[0] + shape_terms(b)[0] - shape_terms(total)[0]
        return a * (log_y - np.log(mean)) + b * (log_rest - log1p(-mean, 1 - mean)) + peak

    @staticmethod
    def data_term(log_y: Any, log_rest: Any) -> Any:
        return -log_y - log_rest

    @staticmethod
    def score(log_y: Any, log_rest: Any, mean: Any, total: Any) -> Any:
        u = log_y - np.log(mean) + shape_terms(mean * total)[1]
        v = log_rest - log1p(-mean, 1 - mean) + shape_terms((1 - mean) * total)[1]
        return total * (u - v), mean * u + (1 - mean) * v - shape_terms(total)[1]

    @staticmethod
    def hessian(log_y: Any, log_rest: Any, mean: Any, total: Any) -> Any:
        rest = 1 - mean
        _, slope_a, bend_a = shape_terms(mean * total)
        _, slope_b, bend_b = shape_terms(rest * total)
        cross = log_y - log_rest - np.log(mean / rest) + slope_a - slope_b
        cross += total * (mean * bend_a - rest * bend_b)
        by_mean = total * (total * (bend_a + bend_b) - 1 / (mean * rest))
        by_total = mean * mean * bend_a + rest * rest * bend_b - shape_terms(total)[2]
        return by_mean, cross, cross, by_total

    @staticmethod
    def improve(mean: Floats, total: Floats, mean_score: Floats, total_score: Floats) -> Any:
        """Find the shapes (a, b) at which log(y) and log(1 - y) have their observed means."""
        from scipy.special import digamma, zeta

        shapes = np.array([mean, 1 - mean]) * total
        expected = digamma(shapes) - digamma(total)
        observed = expected + total_score + np.array([1 - mean, -mean]) * mean_score / total
        shapes *= _rough_shapes(observed, expected) / _rough_shapes(expected, expected)
        for _ in range(2):  # Newton's method; the Hessian is a constant less a diagonal
            total, inverse = shapes.sum(axis=0), 1 / zeta(2, shapes)
            steps = (observed - digamma(shapes) + digamma(total)) * inverse
            steps += inverse * steps.sum(axis=0) / (1 / zeta(2, total) - inverse.sum(axis=0))
            shapes += steps.clip(-0.8 * shapes, 4 * shapes)
        return shapes[0] / shapes.sum(axis=0), shapes.sum(axis=0)

    @staticmethod
    def expectation(mean: Floats, total: Floats) -> Floats:
        return mean

    @staticmethod
    def draw(rng: np.random.Generator, mean: Floats, total: Floats) -> Floats:
        inside = np.finfo(float).tiny, np.nextafter(1, 0)
        return rng.beta(mean * total, (1 - mean) * total).clip(*inside)

    @staticmethod
    def law(mean: Floats, total: Floats) -> Any:
        return distribution("beta", mean * total, (1 - mean) * total)

    @staticmethod
    def rough(y: Floats) -> tuple[Any, ...] | None:
        return (y.mean(), (y * (1 - y)).mean() / y.var()) if np.ptp(y) else None

    @staticmethod
    def check(column: Column) -> None:
        column.forbid(
            lambda y: y >= 1,
            "beta values must be below 1. Divide percentages by 100. For values of exactly 1, fit "
            '"zero-inflated beta" to 1 less the values; for counts out of a total, use "binomial".',
        )
        require_positive(column, "beta")

    def collapsed(self, tables: Floats) -> Flags:
        return tables[..., 1] > SHARPEST

    def log_width(self, tables: Floats) -> Floats:
        return -0.5 * np.log(tables[..., 0] * (1 - tables[..., 0]) * tables[..., 1])


def _log_rest(y: Floats) -> Floats:
    return np.log1p(-y)


def _rough_shapes(logs: Floats, expected: Floats) -> Floats:
    """From the means of log(y) and log(1 - y), by digamma(x) ~ log(x - 1/2)."""
    gap, before = (-np.expm1(x.max(axis=0)) - np.exp(x.min(axis=0)) for x in (logs, expected))
    return 0.5 + 0.5 * np.exp(logs) / np.maximum(gap, MOST_SHRINKING * before)
