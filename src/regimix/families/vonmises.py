"""Angles."""

from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Array, Flags, Floats
from ..data import Column, Sizes
from ..kernels.memory import spread
from ..parameters import Support, checked
from .derived import derived
from .formulas import MOST_SHRINKING, SHARPEST, Formulas
from .laws import AngleLaw, Law, distribution, wrapped


class VonMises(Formulas):
    """Angles in radians, with a `mean` direction and a `concentration` in each state.

    A model's means lie in (-pi, pi]. While fitting they move freely, so that none jumps.
    """

    name = "vonmises"
    supports: ClassVar[dict[str, Support]] = {"mean": "real", "concentration": "nonnegative"}
    periods: ClassVar[dict[str, float]] = {"mean": 2 * np.pi}
    degree, n_encoded = 1, 2
    mean: Floats
    concentration: Floats

    def __init__(self, mean: ArrayLike, concentration: ArrayLike) -> None:
        angles = wrapped(checked(mean, "mean", "real", 1))
        super().__init__(mean=angles, concentration=concentration)

    def tidied(self, table: Floats) -> Floats:
        return np.column_stack([wrapped(table[:, 0]), table[:, 1]])

    @staticmethod
    def transform(y: Array) -> list[Array]:
        return [derived(_cos, y), derived(_sin, y)]

    def prepare(self, tables: Floats) -> Floats:
        """The formulas take the mean's cosine c and sine s, the concentration, and its terms."""
        mean, kappa = tables.T
        return spread(np.array([np.cos(mean), np.sin(mean), kappa, *_bessel_terms(kappa)]).T)

    @staticmethod
    def log_density(cos: Any, sin: Any, c: Any, s: Any, kappa: Any, *terms: Any) -> Any:
        return kappa * (cos * c + sin * s - 1) + terms[0]

    @staticmethod
    def score(cos: Any, sin: Any, c: Any, s: Any, kappa: Any, *terms: Any) -> Any:
        return kappa * (sin * c - cos * s), cos * c + sin * s - terms[1]

    @staticmethod
    def hessian(cos: Any, sin: Any, c: Any, s: Any, kappa: Any, *terms: Any) -> Any:
        cross = sin * c - cos * s
        return -kappa * (cos * c + sin * s), cross, cross, -terms[2]

    @staticmethod
    def improve(mean: Floats, kappa: Floats, mean_score: Floats, kappa_score: Floats) -> Any:
        kappa = np.maximum(kappa, 1e-100)
        expected = _bessel_terms(kappa)[1]
        along, across = expected + kappa_score, mean_score / kappa  # the mean vector
        along = np.where(across == 0, np.maximum(along, 0.0), along)  # a fixed mean cannot turn
        length = np.minimum(np.hypot(along, across), 1 - MOST_SHRINKING * (1 - expected))
        # The ratio cancels the error of `_concentration` as the steps settle.
        growth = _concentration(length) / _concentration(expected)
        return mean + np.arctan2(across, along), kappa * growth

    @staticmethod
    def expectation(mean: Floats, kappa: Floats) -> Floats:
        return wrapped(mean)

    @staticmethod
    def draw(rng: np.random.Generator, mean: Floats, kappa: Floats) -> Floats:
        return rng.vonmises(mean, kappa)

    @staticmethod
    def rough(y: Floats) -> tuple[Any, ...] | None:
        vector = np.exp(1j * y).mean()
        length = np.clip(abs(vector), 0.05, 1 - 1e-15)
        return (np.angle(vector), _concentration(length)) if np.ptp(y) else None

    @staticmethod
    def check(column: Column) -> None:
        column.forbid(
            lambda y: abs(y) > 6.3,  # a full turn, rounded up
            "von Mises angles must be in radians, at most a turn from 0. "
            "Multiply degrees by pi / 180, or hours by pi / 12.",
        )

    def collapsed(self, tables: Floats) -> Flags:
        return tables[..., 1] > SHARPEST

    def log_width(self, tables: Floats) -> Floats:
        return -0.5 * np.log1p(tables[..., 1])

    def law_at(self, sizes: Sizes, *parameters: Floats) -> Law:
        mean, kappa = parameters
        vectors = _bessel_terms(kappa)[1] * np.exp(1j * mean)
        return AngleLaw(distribution("vonmises", kappa, mean), vectors)


def _cos(y: Floats) -> Floats:
    """NumPy's tangent is up to ten times as quick as its cosine and sine."""
    return 2 / (1 + np.tan(0.5 * y) ** 2) - 1


def _sin(y: Floats) -> Floats:
    t = np.tan(0.5 * y)
    return 2 * t / (1 + t * t)


def _bessel_terms(kappa: Floats) -> tuple[Floats, Floats, Floats]:
    """The log density at the mode, and the mean and variance of the cosine about it."""
    from scipy.special import i0e, i1e

    kappa = np.maximum(kappa, 1e-100)
    scaled, w = i0e(kappa), 1 / np.maximum(kappa, 1e3)
    mean = i1e(kappa) / scaled
    series = w * w * (1 / 2 + w / 4 + 3 / 8 * w * w)  # where the exact form cancels
    variance = np.where(kappa > 1e3, series, 1 - mean / kappa - mean * mean)
    return -np.log(2 * np.pi * scaled), mean, variance


def _concentration(length: Floats) -> Floats:
    """The concentration whose mean vector has about this length."""
    return length * (2 - length**2) / (1 - length**2)
