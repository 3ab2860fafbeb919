"""Counts that vary more than Poisson's."""

from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Array, Floats
from ..data import Column, is_not_count
from ..kernels.special import factorial_excess, log1p, log_gap, stirling, stirling_near
from ..parameters import Support
from .formulas import Formulas
from .laws import distribution
from .poisson import Poisson
from .univariate import REMEDY

_LEAST = 1e-100  # stands for a mean or a dispersion of exactly 0
_MOST = 1e4  # the dispersion beyond which EM does not go: it runs away in a state of zeros


class NegBinomial(Formulas):
    """Counts with a `mean` for each unit of any exposure, and a `dispersion` alpha.

    A row of mean m has the variance m + alpha m^2. Poisson's law is the boundary alpha = 0.
    The formulas follow from Stirling's, and hold no large terms that cancel, at any scale.
    """

    name = "negbinomial"
    supports: ClassVar[dict[str, Support]] = {"mean": "nonnegative", "dispersion": "nonnegative"}
    takes, discrete, n_extra = "exposure", True, 2
    mean: Floats
    dispersion: Floats

    def __init__(self, mean: ArrayLike, dispersion: ArrayLike) -> None:
        super().__init__(mean=mean, dispersion=dispersion)

    @staticmethod
    def log_density(y: Any, exposure: Any, mean: Any, alpha: Any) -> Any:
        m, alpha = mean * exposure, np.maximum(alpha, _LEAST)
        own, damping, inverse = 1 + alpha * y, 1 / (1 + alpha * m), 1 / np.maximum(y, 1.0)
        v, ratio = (y - m) * damping, own * damping  # ratio = 1 + alpha v
        positive = y * log1p(-v * inverse, ratio * m * inverse) - 0.5 * np.log(own)
        positive += stirling_near(alpha / own)[0] - stirling(alpha)[0]
        return log1p(alpha * v, ratio) / alpha + np.where(y > 0, positive, 0.0)

    @staticmethod
    def data_term(y: Any, exposure: Any) -> Any:
        return -factorial_excess(y)

    @staticmethod
    def score(y: Any, exposure: Any, mean: Any, alpha: Any) -> Any:
        """Also q and its square, which give the information in the two parameters."""
        mean = np.maximum(mean, _LEAST)
        m, own = mean * exposure, 1 + alpha * y
        damping, s = 1 / (1 + alpha * m), 1 / own
        v, q = (y - m) * damping, m * damping
        positive = (stirling_near(alpha * s)[1] * s - 0.5 * y) * s - stirling(alpha)[1]
        by_alpha = v * v * log_gap(alpha * v, own * damping)[0] + np.where(y > 0, positive, 0.0)
        return v / mean, by_alpha, q, q * q

    @staticmethod
    def hessian(y: Any, exposure: Any, mean: Any, alpha: Any) -> Any:
        mean = np.maximum(mean, _LEAST)
        m, own = mean * exposure, 1 + alpha * y
        damping, s = 1 / (1 + alpha * m), 1 / own
        v, q = (y - m) * damping, m * damping
        _, slope, bend = stirling_near(alpha * s)
        positive = (0.5 * y * y + (bend * s - 2 * y * slope) * s) * s * s - stirling(alpha)[2]
        by_alpha = v * v * (v * log_gap(alpha * v, own * damping)[1] - m * s)
        by_mean, cross = -(alpha * q * v + y * damping) / (mean * mean), -v * q / mean
        return by_mean, cross, cross, by_alpha + np.where(y > 0, positive, 0.0)

    @staticmethod
    def improve(mean: Floats, alpha: Floats, *means: Floats) -> Any:
        """A scoring step in the mean, which is exact without exposure, and then one in alpha."""
        mean_score, alpha_score, q, q_squared = means
        v = np.maximum(mean * mean_score, -q)
        ratio = np.maximum(1 + alpha * v, _LEAST)
        alpha_score = alpha_score - v * v * log_gap(alpha * v, ratio)[0] * (alpha_score != 0)
        information = q_squared * ((1 + v / q) / ratio) ** 2 * (1 - 3 / (6 + alpha))
        step = alpha_score / np.maximum(information, q_squared / 100)
        return mean * (1 + v / q), alpha + step.clip(-0.9 * alpha, np.maximum(_MOST - alpha, 0.0))

    @staticmethod
    def expectation(mean: Floats, alpha: Floats) -> Floats:
        return mean

    @staticmethod
    def draw(rng: np.random.Generator, exposure: Floats, mean: Floats, alpha: Floats) -> Array:
        alpha = np.maximum(alpha, _LEAST)
        return rng.poisson(mean * exposure * rng.gamma(1 / alpha, alpha))

    @staticmethod
    def law(exposure: Floats, mean: Floats, alpha: Floats) -> Any:
        m = np.maximum(mean * exposure, _LEAST)
        p = 1 / (1 + np.maximum(alpha * m, 1e-10))  # SciPy's form cannot reach Poisson's
        return distribution("nbinom", m * p / (1 - p), p)

    @staticmethod
    def rough(y: Floats, exposure: Any = 1.0) -> tuple[Any, ...]:
        (mean,) = Poisson.rough(y, exposure)
        m = np.broadcast_to(mean * exposure, y.shape)
        return mean, max(((y - m) ** 2 - m).sum(), 0.1 * m.sum()) / (m @ m)

    @staticmethod
    def check(column: Column) -> None:
        column.forbid(is_not_count, f"counts must be whole and not negative. {REMEDY}")

    def coverage(self, values: Floats, weights: Floats) -> Floats:
        """Zeros alone say nothing of the dispersion."""
        positive = np.einsum("jtl,tl->j", weights, values[0] > 0)
        return np.column_stack([np.full(len(weights), np.inf), positive])
