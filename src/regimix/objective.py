"""What a model offers to estimation and inference, which never learn which model it is.

A *point* is a flat vector of a model's parameters on their natural scale.
"""

from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np

from .arrays import Flags, Floats

FINE = 1e-5


@dataclass(frozen=True)
class Evaluation:
    """The log-likelihood at a point. Its observed information is `complete - missing`."""

    point: Floats
    loglik: float
    score: Floats
    weight: Floats  # how many observations bear on each parameter
    complete: Floats  # the information if the hidden states were seen, averaged over them
    missing: Floats | None  # the variance of the complete-data score, if it was asked for


class Objective(Protocol):
    n_rows: int

    def evaluate(self, point: Floats, *, missing: bool, precision: float = FINE) -> Evaluation:
        """One pass; with the `missing` information, it costs as much as several.

        That may err by up to `precision`, as a share of the complete information.
        """

    def em_step(self, points: Floats, fixed: Flags) -> tuple[Floats, Floats, Floats]:
        """For a batch: the log-likelihoods, better points, and each parameter's weight.

        The log-likelihoods may be approximate, so compare them only with each other. The better
        points obey no constraint yet; their probabilities need not sum to 1.
        """

    def collapsed(self, points: Floats) -> Flags:
        """Which points lie where the likelihood is unbounded."""

    def handicap(self, points: Floats, weight: Floats) -> Floats:
        """What to take off each point's log-likelihood when ranking maxima."""

    def sample(self, n_rows: int, rng: np.random.Generator, misfits: Floats | None = None) -> Self:
        """The objective on about `n_rows` rows, plus those that the point `misfits` fits worst."""

    def starts(self, count: int, rng: np.random.Generator) -> Floats:
        """Varied points to search from."""

    def neighbours(self, point: Floats, count: int, rng: np.random.Generator) -> Floats:
        """Points that keep most of `point`, but may lead to another maximum."""
