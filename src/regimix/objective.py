"""What a model offers to estimation and inference, which never learn which model it is.

A *point* is a flat vector of a model's parameters on their natural scale.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from .arrays import Flags, Floats, Integers
from .constraints import Constraints

FINE = 1e-5
EMPTY = 1e-100  # a smaller weight is rounding, and says nothing of where a state belongs

Scores = Callable[[Floats], tuple[Floats, Floats]]  # points -> log-likelihoods and their gradients


@dataclass(frozen=True)
class Evaluation:
    """The log-likelihood at a point. Its observed information is `complete - missing`."""

    point: Floats
    loglik: float
    score: Floats
    weight: Floats  # how many observations bear on each parameter
    complete: Floats  # the information if the hidden states were seen, averaged over them
    missing: Floats | None  # the variance of the complete-data score, if it was asked for

    def permuted(self, order: Integers) -> "Evaluation":
        if (order[1:] > order[:-1]).all():
            return self
        square = np.ix_(order, order)
        missing = None if self.missing is None else self.missing[square]
        point, score, weight = self.point[order], self.score[order], self.weight[order]
        return Evaluation(point, self.loglik, score, weight, self.complete[square], missing)


class Variability(NamedTuple):
    """The two parts of a sandwich, along axes in which the observed information is the identity."""

    score: Floats  # the covariance of the score
    information: Floats | None = None  # in place of the observed information
    df: float | Floats = math.inf  # of the intervals' t law: one for all, or for each parameter
    runs: Floats | None = None  # the parts of the score that `score` was measured from


class Objective(ABC):
    n_rows: int
    overhead = 1e6  # roughly the nanoseconds that `scores` takes for a point, besides its rows

    @abstractmethod
    def evaluate(self, point: Floats, *, missing: bool, precision: float = FINE) -> Evaluation:
        """One pass; with the `missing` information, it costs as much as several.

        That may err by up to `precision`, as a share of the complete information.
        """

    @abstractmethod
    def collapsed(self, points: Floats) -> Flags:
        """Which points lie where the likelihood is unbounded or undefined."""

    @abstractmethod
    def sandwich(self, point: Floats, axes: Floats) -> Variability:
        """From the data's own scores along `axes` (parameters, d), with no trust in the model."""

    @abstractmethod
    def expected(self, point: Floats, axes: Floats, rng: np.random.Generator) -> Floats:
        """(d, d): the mean information in data of this shape, drawn from `point`."""

    @abstractmethod
    def simulated(self, point: Floats, rng: np.random.Generator) -> Self:
        """The objective on data of this shape, drawn from `point`. It uses one thread."""

    @abstractmethod
    def on_data_of(self, other: Any) -> Self:
        """This form of model, on the data of another objective of its kind."""

    def scores(self, points: Floats) -> tuple[Floats, Floats]:
        """For a batch: the log-likelihoods and their gradients."""
        return self.abreast([self] * len(points))(points)

    def abreast(self, objectives: Sequence[Self]) -> Scores:
        """`scores` with a point for each of several `simulated` objectives, up to constants."""

        def scores(points: Floats) -> tuple[Floats, Floats]:
            pairs = zip(objectives, points, strict=True)
            each = [objective.evaluate(point, missing=False) for objective, point in pairs]
            return np.array([one.loglik for one in each]), np.array([one.score for one in each])

        return scores

    def reported(self, points: Floats) -> Floats:
        """A batch with the entries filled in, or added at the end, that follow from the others."""
        return points

    def reported_slope(self, point: Floats) -> Floats:
        """The derivative of `reported`."""
        return np.eye(len(point))

    def relabelling(self, order: Integers) -> Integers | None:
        """The indices that make state order[j] of a point its state j, if points have states."""
        return None


class Founded(NamedTuple):
    """A start that a model has worked out from a sample of `n_rows`."""

    point: Floats
    n_rows: int
    is_clear: bool  # whether the sample leaves no doubt that it lies on the highest hill
    objective: "Searchable"  # on all rows, with an EM whose log-likelihood is exact


class Searchable(Objective):
    """An objective that EM can climb, and whose highest maximum can be searched for."""

    @abstractmethod
    def em_step(self, points: Floats, fixed: Flags) -> tuple[Floats, Floats, Floats]:
        """For a batch: the log-likelihoods, better points, and each parameter's weight.

        The log-likelihoods may be approximate, so compare them only with each other. The better
        points obey no constraint yet; their probabilities need not sum to 1.
        """

    @abstractmethod
    def handicap(self, points: Floats, weight: Floats) -> Floats:
        """What to take off each point's log-likelihood when ranking maxima."""

    @abstractmethod
    def sample(self, n_rows: int, rng: np.random.Generator, misfits: Floats | None = None) -> Self:
        """The objective on about `n_rows` rows, plus those that the point `misfits` fits worst."""

    @abstractmethod
    def starts(self, count: int, rng: np.random.Generator) -> Floats:
        """Varied points to search from."""

    @abstractmethod
    def neighbours(self, point: Floats, count: int, rng: np.random.Generator) -> Floats:
        """Points that keep most of `point`, but may lead to another maximum."""

    def founded(self, constraints: Constraints, rng: np.random.Generator) -> Founded | None:
        return None
