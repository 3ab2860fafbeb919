"""What a mixture asks of its data, whichever way the groups are stored."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import reduce
from typing import Any, Self

import numpy as np

from ...arrays import Floats, Integers
from ...families import Family
from ...kernels.vector_math import LANES


class Conditional(ABC):
    """A chunk of G groups under a batch of tables (models, r, k).

    `weights` are (models, r, G). Scores and curvature are for one model and its first k entries.
    """

    log_density: Floats  # (models, r, G): the paper's log q_jl, less the groups' `constants`

    @abstractmethod
    def totals(self, weights: Floats) -> Floats:
        """(2, models, r, k + extra): the weighted sums for `family.em_step`, and their weights."""

    @abstractmethod
    def scores(self, j: int, groups: Integers, k: int) -> Floats:
        """(k, groups): their scores in class j."""

    @abstractmethod
    def curvature(self, weights: Floats, totals: Floats, k: int) -> Floats:
        """(r, k, k): the weighted Hessian of the log density. `totals` have the same weights."""

    @abstractmethod
    def coverage(self, weights: Floats) -> Floats:
        """(r, k): a cap on each entry's weight, since a group can show only some entries."""

    @abstractmethod
    def influence(self) -> Floats:
        """(r, G) or (G,): in proportion to what each group would tell of a class's mean."""


class Groups(ABC):
    """Groups of rows, as one family sees them."""

    family: Family
    rows: Floats  # (G,): how many rows of each group were observed
    constants: Floats  # (G,): the part of the log density that holds no parameter

    def __len__(self) -> int:
        return len(self.rows)

    def seen_by(self, family: Family) -> Self:
        """For another family that reads the same statistics."""
        return replace(self, family=family)  # type: ignore[type-var]

    @property
    @abstractmethod
    def chunks(self) -> Sequence[tuple[Integers | slice, Self]]:
        """Parts that fit in the cache, each with its groups' positions."""

    @abstractmethod
    def under(self, tables: Floats) -> Conditional:
        """For one of the `chunks`."""

    @abstractmethod
    def take(self, positions: Integers) -> Self: ...

    @abstractmethod
    def features(self) -> list[Floats]:
        """One or more tables (G, f), in which groups of one class tend to lie close."""

    @abstractmethod
    def redrawn(
        self, positions: Integers, family: Family, classes: Integers, rng: np.random.Generator
    ) -> Self:
        """Groups with the sizes and gaps of those at `positions`, drawn from these classes."""

    @property
    @abstractmethod
    def draws_per_group(self) -> float:
        """About how many random numbers `redrawn` needs for each."""


def added(parts: Iterable[list[Any]]) -> list[Any]:
    """The sum, in order, of each thing that the parts list."""
    return reduce(lambda a, b: [x + y for x, y in zip(a, b, strict=True)], parts)


def standardised(features: Floats) -> Floats:
    """Columns with mean 0 and variance 1, and 0 for what is missing."""
    seen = np.isfinite(features)
    n = np.maximum(seen.sum(axis=0), 1)
    centred = np.where(seen, features - np.sum(features, axis=0, where=seen) / n, 0.0)
    return centred / (np.sqrt((centred**2).sum(axis=0) / n) + 1e-300)


def tiled(array: Floats, padding: float) -> Floats:
    """From (n, G) to (n, steps, 16)."""
    if extra := -array.shape[1] % LANES:
        array = np.hstack([array, np.full((len(array), extra), padding)])
    return np.ascontiguousarray(array).reshape(len(array), array.shape[1] // LANES, LANES)
