"""What a mixture asks of its data, whichever way the groups are stored."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import reduce
from typing import Any, Self

import numpy as np

from ...arrays import Floats, Integers
from ...families import Family
from ...kernels.group_means import posteriors
from ...kernels.memory import scratch
from ...kernels.vector_math import LANES


class Conditional(ABC):
    """A chunk of G groups under a batch of tables (models, r, k).

    `weights` are (models, r, G). Scores and curvature are for one model and its first k entries.
    """

    # (models, r, G): the paper's log q_jl, less the groups' `constants`. It may be overwritten.
    log_density: Floats

    @abstractmethod
    def totals(self, weights: Floats) -> Floats:
        """(2, models, r, k + extra): the weighted sums for `family.em_step`, and their weights."""

    @abstractmethod
    def scores(self, j: int, groups: Integers, k: int) -> Floats:
        """(k, groups): their scores in class j."""

    def telling_scores(self, j: int, groups: Integers, k: int) -> Floats:
        """The same, perhaps less a part that is equal in every class."""
        return self.scores(j, groups, k)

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


def tiled(array: Floats, padding: float, name: str | None = None) -> Floats:
    """From (..., G) to (..., steps, 16). Any copy is into the scratch memory of this `name`."""
    *rest, count = array.shape
    steps = -(-count // LANES)
    if count % LANES or not array.flags.c_contiguous:
        room = scratch(name, *rest, steps * LANES) if name else np.empty((*rest, steps * LANES))
        room[..., :count], room[..., count:] = array, padding
        array = room
    return array.reshape(*rest, steps, LANES)


def normalise(joint: Floats, weights: Floats | float = 1.0) -> Floats:
    """Turn log densities (..., r, G) into posteriors, in place, given the classes' `weights`
    (..., r). Returns each group's log-likelihood."""
    *batch, r, count = joint.shape
    tiles, log_weights = tiled(joint, 0.0, "joint"), np.empty((*batch, r))
    with np.errstate(divide="ignore"):
        np.log(weights, out=log_weights)
    by_model = tiles.reshape(math.prod(batch), r, *tiles.shape[-2:])
    loglik = np.empty((len(by_model), *tiles.shape[-2:]))
    posteriors(log_weights.reshape(-1, r), by_model, loglik)
    if not np.may_share_memory(tiles, joint):
        joint[:] = tiles.reshape(*batch, r, -1)[..., :count]
    return loglik.reshape(*batch, -1)[..., :count]
