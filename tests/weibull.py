"""A compiled family that the package does not have, as its one file would be written."""

from typing import ClassVar

import numpy as np

from regimix.families.derived import derived
from regimix.families.formulas import SHARPEST, Formulas
from regimix.families.laws import distribution
from regimix.families.univariate import require_positive


class Weibull(Formulas):
    """Values with the cdf 1 - exp(-(y / scale)^shape)."""

    name = "compiled weibull"
    supports: ClassVar = {"scale": "positive", "shape": "positive"}

    @staticmethod
    def transform(y):
        return [derived(np.log, y)]

    @staticmethod
    def log_density(log_y, scale, shape):
        z = shape * (log_y - np.log(scale))
        return np.log(shape) + z - np.exp(z)

    @staticmethod
    def data_term(log_y):
        return -log_y

    @staticmethod
    def score(log_y, scale, shape):
        z = shape * (log_y - np.log(scale))
        return shape / scale * (np.exp(z) - 1), (1 + z - z * np.exp(z)) / shape

    @staticmethod
    def hessian(log_y, scale, shape):
        z = shape * (log_y - np.log(scale))
        u = np.exp(z)
        cross = (u - 1 + z * u) / scale
        by_scale = shape / (scale * scale) * (1 - u - shape * u)
        return by_scale, cross, cross, -(1 + z * z * u) / (shape * shape)

    @staticmethod
    def improve(scale, shape, scale_score, shape_score):
        """The best scale for this shape, and a damped scoring step in the log of the shape."""
        mean_u = np.maximum(1 + scale * scale_score / shape, 1e-6)
        return scale * mean_u ** (1 / shape), shape * np.exp(
            (shape * shape_score / 2).clip(-0.5, 0.5)
        )

    @staticmethod
    def expectation(scale, shape):
        return distribution("weibull_min", shape, 0, scale).mean()

    @staticmethod
    def draw(rng, scale, shape):
        return scale * rng.weibull(shape)

    @staticmethod
    def law(scale, shape):
        return distribution("weibull_min", shape, 0, scale)

    @staticmethod
    def rough(y):
        return (y.mean(), 1.28 / np.log(y).std()) if np.ptp(y) else None

    @staticmethod
    def check(column):
        require_positive(column, "Weibull")

    def collapsed(self, tables):
        return tables[..., 1] > SHARPEST

    def log_width(self, tables):
        return -np.log(tables[..., 1])
