"""Real values with heavy tails."""

from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Floats
from ..kernels.special import log1p, log_gap, stirling
from ..parameters import Support
from .formulas import MOST_SHRINKING, Formulas
from .laws import distribution
from .normal import Normal

_LEAST = 1e-100  # stands for a tail of exactly 0


class Student(Formulas):
    """Student's t, with a `mean`, a `scale` and from 1 to infinitely many `df` in each state.

    The parameter is `inverse_df`, called `tail` below. The normal law is then the boundary 0 and
    Cauchy's is 1, and an estimate may reach either.
    """

    name = "student"
    supports: ClassVar[dict[str, Support]] = {
        "mean": "real",
        "scale": "positive",
        "inverse_df": "unit",
    }
    n_extra = 1
    mean: Floats
    scale: Floats
    inverse_df: Floats

    collapsed, log_width = Normal.collapsed, Normal.log_width

    def __init__(
        self, mean: ArrayLike, scale: ArrayLike, df: Any = None, *, inverse_df: Any = None
    ) -> None:
        if (df is None) == (inverse_df is None):
            raise ValueError("Give either df or inverse_df.")
        if df is not None:
            if np.asarray(df).dtype.kind not in "iuf" or not (np.min(df) >= 1):
                raise ValueError(f"df is {df!r}. Give numbers from 1 up to infinity.")
            inverse_df = np.divide(1, df)
        super().__init__(mean=mean, scale=scale, inverse_df=inverse_df)

    @property
    def df(self) -> Floats:
        with np.errstate(divide="ignore"):
            return 1 / self.inverse_df

    @staticmethod
    def log_density(y: Any, mean: Any, scale: Any, tail: Any) -> Any:
        z, tail = (y - mean) / scale, np.maximum(tail, _LEAST)
        peak = 0.5 * (log1p(tail, 1 + tail) / tail - 1) - np.log(scale * (2 * np.pi) ** 0.5)
        peak += stirling(2 * tail / (1 + tail))[0] - stirling(2 * tail)[0]
        return peak - 0.5 * (1 + tail) / tail * log1p(tail * z * z, 1 + tail * z * z)

    @staticmethod
    def score(y: Any, mean: Any, scale: Any, tail: Any) -> Any:
        """Also u, the weight that a row gets as a normal value of unknown variance."""
        z, s = (y - mean) / scale, 1 / (1 + tail)
        q = 1 / (1 + tail * z * z)
        u, v = (1 + tail) * q, (1 - z * z) * q  # u = 1 + tail v
        by_tail = 0.5 * v * v * log_gap(tail * v, u)[0]
        by_tail -= 0.5 * s + 2 * (stirling(2 * tail)[1] - s * s * stirling(2 * tail * s)[1])
        return u * z / scale, (u * z * z - 1) / scale, by_tail, u

    @staticmethod
    def hessian(y: Any, mean: Any, scale: Any, tail: Any) -> Any:
        z, s, precision = (y - mean) / scale, 1 / (1 + tail), 1 / (scale * scale)
        q = 1 / (1 + tail * z * z)
        u, v = (1 + tail) * q, (1 - z * z) * q
        gap, gap_slope = log_gap(tail * v, u)
        # Two forms of one number: the first holds for an outlier, the second for a tail of 0.
        bend = np.where(
            u < 0.5, (s - 2 * gap) / np.maximum(tail, _LEAST), v * gap_slope - z * z * s
        )
        _, slope, near = stirling(2 * tail * s)
        tt = 0.5 * (v * v * bend + s * s)
        tt -= 4 * (stirling(2 * tail)[2] + s * s * s * (slope - s * near))
        mm, ms, mt = u * (1 - 2 * q) * precision, -2 * u * q * z * precision, q * v * z / scale
        ss = (1 - u * z * z * (1 + 2 * q)) * precision
        return mm, ms, mt, ms, ss, mt * z, mt, mt * z, tt

    @staticmethod
    def improve(mean: Floats, scale: Floats, tail: Floats, *means: Floats) -> Any:
        """The mean and spread with rows weighted by u, and a damped scoring step for the tail."""
        mean_score, scale_score, tail_score, u = means
        z, z_squared = scale * mean_score / u, (1 + scale * scale_score) / u
        shrink = np.maximum(z_squared - z * z, MOST_SHRINKING * (1 + z_squared))
        step = tail_score * (1 + 1.8 * tail) ** 2 / 5  # the information is near 3.5 / (...)^2
        tail = tail + step.clip(-0.9 * tail, np.minimum(0.9 * (1 - tail), 0.25))
        return mean + scale * z, scale * np.sqrt(shrink), tail

    @staticmethod
    def expectation(mean: Floats, scale: Floats, tail: Floats) -> Floats:
        return mean

    @staticmethod
    def draw(rng: np.random.Generator, mean: Floats, scale: Floats, tail: Floats) -> Floats:
        return mean + scale * rng.standard_t(1 / np.maximum(tail, 1e-15))

    @staticmethod
    def law(mean: Floats, scale: Floats, tail: Floats) -> Any:
        with np.errstate(divide="ignore"):
            return distribution("t", 1 / tail, mean, scale)

    @staticmethod
    def rough(y: Floats) -> tuple[Any, ...] | None:
        centre = np.median(y)
        # Wide enough to reach a small state far away, but not so wide that outliers blur the rest.
        distance = abs(y - centre)
        reach = 30 * np.quantile(distance, 0.9, method="lower") or np.inf
        return (centre, np.minimum(distance, reach).mean(), 0.2) if np.ptp(y) else None
