"""What the likelihoods of all models of a series share, however a step's matrix is made."""

import math
import operator
from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np

from ..arrays import Floats, Integers
from ..engines import Threads
from ..kernels.vector_math import LANES
from ..objective import Scores, Searchable, Variability
from . import long_run, sampling
from .passes import Passes
from .series import Series
from .stored_series import StoredSeries
from .sweep import Batch, Sweep

_EM_BLOCK = 1024  # EM only searches, so it splits long sequences rather than pay for seams
_LANE_CELLS = 1 << 17  # rows x states: a longer series fills the lanes alone, a model at a time
_FEW_PASSES = 1 << 18  # rows: a larger sample sees too few to be worth the memory of its tiles
_EXPECTED_ROWS = 1 << 20
_MOST_SIMULATED = 1 << 22  # values


@dataclass
class SeriesLikelihood(Searchable):
    """Exact or split-data, as its `passes` are."""

    layout: Any  # says where the parameters stand in a point; it has a `family` and `n_states`
    passes: Passes
    overhead = 3e4

    def __post_init__(self) -> None:
        series, block = self.passes.series, min(self.passes.block or _EM_BLOCK, _EM_BLOCK)
        self.n_rows = len(series)
        self._em_passes = Passes(series, block, self.passes.engine, self.passes.reuse)
        fits = self.n_rows * self.layout.n_states <= _LANE_CELLS
        # A lane takes a whole sequence, which may reach past a stored share.
        self._at_once = LANES if fits and not isinstance(series, StoredSeries) else 1

    @abstractmethod
    def batch(self, points: Floats) -> Batch:
        """1, 2, 4, 8 or 16 points, in lanes."""

    @abstractmethod
    def run_scores(self, point: Floats, axes: Floats, edges: Integers) -> Floats:
        """The score along `axes`, split among the runs of rows between `edges`."""

    @abstractmethod
    def _scores(self, passes: Passes, points: Floats) -> tuple[Floats, Floats]:
        """`scores` on those passes, without the family's constant."""

    @abstractmethod
    def _drawn(self, point: Floats, repeats: int, rng: np.random.Generator) -> Series:
        """Data of this shape from `point`, several times over."""

    def scores(self, points: Floats) -> tuple[Floats, Floats]:
        logliks, scores = self._scores(self.passes, points)
        return logliks + self._constant, scores

    def abreast(self, objectives: Sequence[Self]) -> Scores:
        """Each lane carries another series. There may be 1, 2, 4, 8 or 16 of them."""
        if self._at_once == 1:
            return super().abreast(objectives)
        first, each = objectives[0].passes, (one.passes.series.columns for one in objectives)
        series = replace(first.series, columns=list(map(np.stack, zip(*each, strict=True))))
        return partial(self._scores, Passes(series, first.block, first.engine, reuse=True))

    def information(self, point: Floats, axes: Floats) -> Floats:
        here = self.evaluate(point, missing=True)
        assert here.missing is not None
        return axes.T @ (here.complete - here.missing) @ axes

    def sandwich(self, point: Floats, axes: Floats) -> Variability:
        return long_run.variability(
            self.passes.series.bounds, partial(self.run_scores, point, axes)
        )

    def expected(self, point: Floats, axes: Floats, rng: np.random.Generator) -> Floats:
        repeats = math.ceil(_EXPECTED_ROWS / 4 / self.n_rows)
        each = [self.simulated(point, rng, repeats).information(point, axes) for _ in range(4)]
        return np.mean(each, axis=0) / repeats

    def best_path_loglik(self, point: Floats) -> float:
        """The log-likelihood of the data together with its most probable path."""
        return self.passes.loglik(self.batch(point[None]), "max") + self._constant

    def simulated(self, point: Floats, rng: np.random.Generator, repeats: int = 1) -> Self:
        series = self._drawn(point, repeats, rng)
        return replace(self, passes=Passes(series, self.passes.block, Threads(1), reuse=True))

    def sample(self, n_rows: int, rng: np.random.Generator, misfits: Floats | None = None) -> Self:
        batch = None if misfits is None else self.batch(misfits[None])
        series = sampling.sample(self.passes, n_rows, rng, batch)
        reuse = n_rows < _FEW_PASSES
        return replace(self, passes=Passes(series, self.passes.block, self.passes.engine, reuse))

    def shortened(self, rng: np.random.Generator) -> Self:
        """On long excerpts, if the series is too long to simulate the like of."""
        if self.n_rows <= (n_rows := _MOST_SIMULATED // len(self.passes.series.columns)):
            return self
        series = sampling.sample(self.passes, n_rows, rng, None, excerpt=1 << 16)
        return replace(self, passes=Passes(series, self.passes.block, self.passes.engine))

    def split(self, block: int | None) -> Self:
        passes = self.passes
        return replace(self, passes=Passes(passes.series, block, passes.engine, passes.reuse))

    def on_data_of(self, other: Any) -> Self:
        return replace(self, passes=other.passes).split(self.passes.block)

    def underlying(self, point: Floats, axes: Floats) -> tuple[Self, Floats, Floats]:
        return self, point, axes

    @cached_property
    def _constant(self) -> float:
        return self.passes.series.constant(self.layout.family)

    def _sums(
        self,
        passes: Passes,
        at_once: int,
        points: Floats,
        finish: Callable[[Sweep], Sequence[Floats]],
        batch_of: Callable[[Floats], Batch] | None = None,
    ) -> list[Floats]:
        """For any number of points: the arrays that `finish` gives for a batch, over all chunks."""
        parts, at_once = [], min(at_once, passes.most_models)
        for first in range(0, len(points), at_once):
            group = points[first : first + at_once]
            size = 1 << (len(group) - 1).bit_length()
            batch = (batch_of or self.batch)(group.take(range(size), axis=0, mode="clip"))
            parts.append(passes.run(batch, finish, add_up, both_ways=True))
        return [np.concatenate(part)[: len(points)] for part in zip(*parts, strict=True)]


def add_up(left: Sequence[Any], right: Sequence[Any]) -> Sequence[Any]:
    return tuple(map(operator.add, left, right))
