"""Models that the tests share."""

from typing import ClassVar

import numpy as np
import pandas as pd
from scipy import stats

import regimix as rx

TWO = [[0.9, 0.1], [0.3, 0.7]]
THREE = [[0.8, 0.15, 0.05], [0.1, 0.7, 0.2], [0.25, 0.05, 0.7]]
COVS = [[[1, 0.5, 0], [0.5, 2, -0.4], [0, -0.4, 1]], [[2, -0.7, 0.3], [-0.7, 1, 0], [0.3, 0, 0.5]]]

FAMILIES = {
    "poisson": rx.HMM(rx.Poisson([1, 4, 9]), THREE),
    "exponential": rx.HMM(rx.Exponential([5, 0.5]), TWO, initial=[0.2, 0.8]),
    "normal": rx.HMM(rx.Normal([0, 2, 6], [1, 0.5, 2]), THREE),
    "categorical": rx.HMM(rx.Categorical([[0.7, 0.2, 0.1], [0.1, 0.2, 0.7]], ["a", "b", "c"]), TWO),
    "mvnormal": rx.HMM(rx.MVNormal([[0, 0, 0], [2, -1, 1]], COVS), TWO),
    "diagonal": rx.HMM(
        rx.MVNormal([[0, 0], [2, -1]], [np.diag([1, 2]), np.diag([3, 1])], diagonal=True), TWO
    ),
    "dict": rx.HMM(
        {
            "rt": rx.Normal([0, 2], [1, 1.5]),
            "ok": rx.Categorical([[0.8, 0.2], [0.3, 0.7]], ["no", "yes"]),
            ("x", "y"): rx.MVNormal([[0, 0], [1, 1]], [[1, 0.3], [0.3, 1]]),
        },
        TWO,
    ),
}


class Gumbel(rx.CustomFamily):
    """A user's own family."""

    name = "gumbel"
    supports: ClassVar = {"mode": "real", "scale": "positive"}

    @staticmethod
    def log_density(y, mode, scale):
        z = (y - mode) / scale
        return -z - np.exp(-z) - np.log(scale)

    @staticmethod
    def rough(y):
        return y.mean(), y.std()

    @staticmethod
    def law(mode, scale):
        return stats.gumbel_r(mode, scale)


ONE_COLUMN = {
    family.name: family
    for family in [
        rx.Poisson([1, 4]),
        rx.NegBinomial([2, 20], [1.5, 0.1]),
        rx.Binomial([0.1, 0.6]),
        rx.Exponential([5, 0.2]),
        rx.Normal([0, 3], [1, 0.5]),
        rx.Student([0, 6], [1, 2], [1.5, 6]),
        rx.Gamma([1, 8], [1.3, 2]),
        rx.LogNormal([0, 2], [0.8, 0.3]),
        rx.Beta([0.15, 0.7], [3, 20]),
        rx.VonMises([0.3, 3], [8, 1.5]),
        rx.ZeroInflated(rx.Gamma([1, 8], [1.3, 2]), [0.4, 0.05]),
        rx.ZeroInflated(rx.Normal([-1, 3], [1, 0.5]), [0.2, 0.1]),
        rx.ZeroInflated(rx.NegBinomial([2, 20], [0.3, 0.1]), [0.4, 0.1]),
        rx.ZeroInflated(rx.Binomial([0.15, 0.7]), [0.3, 0.1]),
        Gumbel([0, 6], [1, 2]),
    ]
}

CHAINS = {
    "sticky and faint": rx.HMM(rx.Normal([0, 0.1], 1), [[0.9999, 0.0001], [0.0002, 0.9998]]),
    "slow to forget": rx.HMM(rx.Normal([0, 0.7], 1), [[0.98, 0.02], [0.02, 0.98]]),
    "periodic": rx.HMM(
        rx.Poisson([1, 2, 1.5, 3]),
        [[0, 0, 0.6, 0.4], [0, 0, 0.3, 0.7], [0.5, 0.5, 0, 0], [0.8, 0.2, 0, 0]],
    ),
    "cyclic": rx.HMM(
        rx.Normal([0, 0.02, 0.04], 1), np.roll(np.eye(3), 1, axis=1), initial=[1, 0, 0]
    ),
    "left to right": rx.HMM(
        rx.Normal([0, 1, 2], 1),
        [[0.999, 0.001, 0], [0, 0.9995, 0.0005], [0, 0, 1]],
        initial=[1, 0, 0],
    ),
    "reducible": rx.HMM(rx.Normal([0, 0.01], 1), np.eye(2), initial=[0.5, 0.5]),
    "far apart": rx.HMM(
        rx.Normal([0, 60, 120], 1), [[0.9, 0.1, 0], [0.1, 0.8, 0.1], [0, 0.1, 0.9]]
    ),
    "one state": rx.HMM(rx.Poisson([3]), [[1]]),
}


def with_gaps(y, share=0.15, seed=0):
    """A copy with scattered cells missing, and the first row, the last row and a run as well."""
    frame = pd.DataFrame(y)
    hidden = np.random.default_rng(seed).random(frame.shape) < share
    hidden[[0, -1]] = hidden[len(frame) // 2 : len(frame) // 2 + len(frame) // 20] = True
    frame = frame.mask(hidden)
    return frame if isinstance(y, pd.DataFrame) else frame.to_numpy().reshape(y.shape)


def sizes_for(emission, n):
    """Uneven trials and exposures, for the families that take them."""
    rng = np.random.default_rng(1)
    sizes = {"trials": rng.integers(1, 30, n), "exposure": rng.uniform(0.2, 3, n)}
    return {part.takes: sizes[part.takes] for part in emission.parts() if part.takes}
