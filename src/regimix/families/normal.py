"""Real values."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Flags, Floats
from ..parameters import Support
from .formulas import Formulas
from .laws import special

_ROOT_TWO_PI = math.sqrt(2 * math.pi)


class Normal(Formulas):
    """Normal values, with a `mean` and a standard deviation `sd` in each state."""

    name = "normal"
    degree = 2
    supports: ClassVar[dict[str, Support]] = {"mean": "real", "sd": "positive"}
    mean: Floats
    sd: Floats

    def __init__(self, mean: ArrayLike, sd: ArrayLike) -> None:
        super().__init__(mean=mean, sd=sd)

    @staticmethod
    def log_density(y: Any, mean: Any, sd: Any) -> Any:
        z = (y - mean) / sd
        return -0.5 * z * z - np.log(sd * _ROOT_TWO_PI)

    @staticmethod
    def score(y: Any, mean: Any, sd: Any) -> Any:
        z = (y - mean) / sd
        return z / sd, (z * z - 1) / sd

    @staticmethod
    def hessian(y: Any, mean: Any, sd: Any) -> Any:
        z, precision = (y - mean) / sd, 1 / (sd * sd)
        cross = -2 * z * precision
        return -precision, cross, cross, (1 - 3 * z * z) * precision

    @staticmethod
    def improve(mean: Floats, sd: Floats, mean_score: Floats, sd_score: Floats) -> Any:
        z, z_squared = sd * mean_score, 1 + sd * sd_score  # weighted means, about the old mean
        shrink = np.maximum(z_squared - z * z, 1e-12 * (1 + z_squared))  # below that is rounding
        return mean + sd * z, sd * np.sqrt(shrink)

    @staticmethod
    def expectation(mean: Floats, sd: Floats) -> Floats:
        return mean

    @staticmethod
    def draw(rng: np.random.Generator, mean: Floats, sd: Floats) -> Floats:
        return mean + sd * rng.standard_normal(len(mean))

    @staticmethod
    def law(mean: Floats, sd: Floats) -> Any:
        return _Distribution(mean, sd)

    @staticmethod
    def rough(y: Floats) -> tuple[Any, ...] | None:
        return (y.mean(), y.std()) if np.ptp(y) else None

    def collapsed(self, tables: Floats) -> Flags:
        return lost_in_rounding(tables[..., 0], tables[..., 1], axis=-1)

    def log_width(self, tables: Floats) -> Floats:
        return np.log(tables[..., 1])


@dataclass(frozen=True)
class _Distribution:
    """As `scipy.stats.norm`, which takes longer to import than a command takes to run."""

    mean: Floats
    sd: Floats

    def pdf(self, y: Floats) -> Floats:
        return np.exp(Normal.log_density(y, self.mean, self.sd))

    def cdf(self, y: Floats) -> Floats:
        return special().ndtr((y - self.mean) / self.sd)

    def sf(self, y: Floats) -> Floats:
        return special().ndtr((self.mean - y) / self.sd)

    def ppf(self, p: Floats) -> Floats:
        return self.mean + self.sd * special().ndtri(p)


def lost_in_rounding(mean: Floats, sd: Floats, axis: int) -> Flags:
    """Whether a state's spread is too small for doubles to tell, beside the states on `axis`."""
    return sd <= 4 * np.finfo(float).eps * (abs(mean) + sd).max(axis=axis, keepdims=True)
