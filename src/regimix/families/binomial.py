"""Successes in a known number of trials."""

from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Array, Floats
from ..data import Column, Sizes, is_not_count
from ..kernels.special import log1p, log_factorial
from ..parameters import Support, whole_number
from .formulas import Formulas
from .laws import distribution
from .univariate import REMEDY

_LEAST = 1e-100  # keeps the derivatives finite at a probability of exactly 0 or 1


class Binomial(Formulas):
    """Successes, each with the chance `prob` in each state.

    `trials` holds wherever a call gives none. A fit keeps it if it was one number.
    """

    name = "binomial"
    supports: ClassVar[dict[str, Support]] = {"prob": "unit"}
    takes, discrete, degree, n_encoded, n_extra = "trials", True, 1, 2, 1
    prob: Floats
    trials: int | None

    def __init__(self, prob: ArrayLike, trials: int | None = None) -> None:
        super().__init__(prob=prob)
        vars(self)["trials"] = None if trials is None else whole_number(trials, "trials")

    @staticmethod
    def log_density(y: Any, trials: Any, prob: Any) -> Any:
        failures = np.where(trials > y, (trials - y) * log1p(-prob, 1 - prob), 0.0)
        return np.where(y > 0, y * np.log(prob), 0.0) + failures

    @staticmethod
    def data_term(y: Any, trials: Any) -> Any:
        return log_factorial(trials) - log_factorial(y) - log_factorial(trials - y)

    @staticmethod
    def score(y: Any, trials: Any, prob: Any) -> Any:
        return y / np.maximum(prob, _LEAST) - (trials - y) / np.maximum(1 - prob, _LEAST), trials

    @staticmethod
    def hessian(y: Any, trials: Any, prob: Any) -> Any:
        prob, rest = np.maximum(prob, _LEAST), np.maximum(1 - prob, _LEAST)
        return (-y / (prob * prob) - (trials - y) / (rest * rest),)

    @staticmethod
    def improve(prob: Floats, score: Floats, trials: Floats) -> Any:
        return ((prob + prob * (1 - prob) * score / trials).clip(0, 1),)

    @staticmethod
    def expectation(prob: Floats) -> Floats:
        return prob

    @staticmethod
    def draw(rng: np.random.Generator, trials: Array, prob: Floats) -> Array:
        return rng.binomial(np.asarray(trials, dtype=np.int64), prob)

    @staticmethod
    def law(trials: Floats, prob: Floats) -> Any:
        return distribution("binom", trials, prob)

    @staticmethod
    def rough(y: Floats, trials: Any = 1.0) -> tuple[Any, ...]:
        return ((y.sum() + 0.5) / (np.maximum(trials, y).sum() + 1),)

    @staticmethod
    def check(column: Column) -> None:
        column.forbid(is_not_count, f"successes must be whole and not negative. {REMEDY}")

    @classmethod
    def pooled(cls, columns: list[Column]) -> Self:
        """Without `trials=`, values of 0 and 1 are single trials."""
        prob, trials = super().pooled(columns).prob, columns[0].sizes.get("trials")
        if trials is None:
            return cls(prob, None if (columns[0].numbers().values > 1).any() else 1)
        return cls(prob, None if trials.strides[0] else int(trials[0]))

    def arguments(self) -> dict[str, Any]:
        return super().arguments() | {"trials": self.trials}

    def encode(self, columns: list[Column]) -> list[Array]:
        trials = np.broadcast_to(self._size(columns[0].sizes)[0], len(columns[0].values))
        return super().encode([replace(columns[0], sizes={"trials": trials})])

    def _size(self, sizes: Sizes) -> list[Any]:
        if "trials" not in sizes and self.trials is None:
            raise ValueError(
                "The binomial family needs `trials=`. Give one number, or one for each row."
            )
        return [sizes.get("trials", self.trials)]
