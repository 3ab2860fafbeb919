"""The HMM's log-likelihood as a function of its parameters."""

import operator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from ..arrays import Flags, Floats
from ..kernels.memory import collect
from ..kernels.vector_math import LANES
from ..objective import FINE, Evaluation
from . import chain, sampling, states
from .information import ScoreVariance, score_variance
from .passes import Passes
from .points import Layout
from .starts import Proposals
from .sweep import Batch, Sweep
from .tiles import RESTARTS, STARTS

_EM_BLOCK = 1024  # EM only searches, so it splits long sequences rather than pay for seams
_EMPTY = 1e-100  # a smaller weight is rounding, and says nothing of where a state belongs
_FEW_ROWS = 10  # for each column: so few rows can lie close together by chance


@dataclass(frozen=True)
class _Totals:
    """Sums over rows, for each model of a batch. Gradients treat all numbers as unconstrained."""

    loglik: Floats
    transition: Floats
    emission: Floats
    mass: Floats  # the weight of the rows behind `emission`
    openings: Floats  # (models, 2, r): for a sequence's first state, and for a later segment's

    def __add__(self, other: "_Totals") -> "_Totals":
        return _Totals(*map(operator.add, vars(self).values(), vars(other).values()))


def _totals(sweep: Sweep) -> _Totals:
    batch, tiles = sweep.batch, sweep.tiles
    emission, mass = batch.family.totals(batch.emission, sweep.values, sweep.smoothed)
    opens = tiles.lane_opening == np.array([STARTS, RESTARTS])[:, None, None]
    openings = np.einsum("otl,tjl->ojl", opens, np.exp(np.minimum(sweep.returning, 230.0)))
    return _Totals(
        collect(sweep.lane_logliks.sum(axis=0), batch.size),
        batch.transitions.gather(tiles, sweep.gradient),
        *(collect(total, batch.size) for total in (emission, mass, openings)),
    )


@dataclass
class Likelihood:
    """The exact or split-data likelihood, as an `Objective`."""

    layout: Layout
    passes: Passes

    def __post_init__(self) -> None:
        series, block = self.passes.series, min(self.passes.block or _EM_BLOCK, _EM_BLOCK)
        self.n_rows = len(series)
        self._constant = self.layout.family.constant(series.columns)
        self._em_passes = Passes(series, block, self.passes.engine, self.passes.reuse)

    def evaluate(self, point: Floats, *, missing: bool, precision: float = FINE) -> Evaluation:
        layout, r = self.layout, self.layout.n_states
        batch, stationary = self.batch(point[None])

        def finish(sweep: Sweep) -> tuple[_Totals, Floats, Floats, ScoreVariance | int]:
            curvature = batch.family.curvature(batch.emission, sweep.values, sweep.smoothed)
            coverage = batch.family.coverage(sweep.values, sweep.smoothed)
            return (
                _totals(sweep),
                curvature,
                coverage,
                score_variance(sweep, precision) if missing else 0,
            )

        totals, curvature, coverage, variance = self.passes.run(
            batch, finish, lambda a, b: tuple(map(operator.add, a, b)), both_ways=True
        )

        # First for every number that the passes read: the point's, then the restart distribution.
        transition, _, initial = layout.split(point)
        openings = [stationary[0] if layout.stationary else initial, stationary[0]]
        probability = np.concatenate([transition, np.ones_like(totals.mass), openings], axis=None)
        score = np.concatenate([totals.transition, totals.emission, totals.openings], axis=None)
        per_count = 1 / np.where(probability > 0, probability, np.inf)
        diagonal = score * per_count
        diagonal[layout.tables] = 0.0
        complete = np.diag(diagonal)
        cells = np.arange(len(score))[layout.tables].reshape(r, -1)
        complete[cells[:, :, None], cells[:, None]] = -curvature
        information = [complete]
        if isinstance(variance, ScoreVariance):
            kept = np.delete(np.arange(len(score) + r), np.s_[-3 * r : -2 * r])
            matrix = variance.matrix[np.ix_(kept, kept)] * per_count * per_count[:, None]
            information.append(matrix + np.diag(diagonal))

        # Then the chain rule, since a stationary distribution depends on the transitions.
        jacobian = np.eye(len(score), len(point))
        by_chain = self._stationary_score(totals)[0]
        if by_chain.any():
            Z = chain.fundamental(transition, stationary[0])
            slope = chain.slope(stationary[0], Z)
            jacobian[-r:, layout.transitions] = slope
            if layout.stationary:
                jacobian[layout.initials] = jacobian[-r:]
        information = [jacobian.T @ matrix @ jacobian for matrix in information]
        if by_chain.any():
            bend = np.multiply.outer(slope.T, Z @ by_chain).reshape(r * r, r * r)
            information[0][layout.transitions, layout.transitions] -= bend + bend.T
        weight = self._weight(point[None], totals, stationary)[0]
        weight[layout.tables] = np.minimum(weight[layout.tables], coverage.ravel())
        return Evaluation(
            point,
            float(totals.loglik[0] + self._constant),
            score @ jacobian,
            weight,
            information[0],
            information[1] if missing else None,
        )

    def em_step(self, points: Floats, fixed: Flags) -> tuple[Floats, Floats, Floats]:
        """Baum and Welch's step, with a pull on the transitions from any stationary start."""
        layout = self.layout
        totals, stationary = self._batched_totals(points)
        transition, tables, initial = layout.split(points)
        gradient, by_chain = totals.transition, self._stationary_score(totals)
        if by_chain.any():
            pull = (chain.fundamental(transition, stationary) @ by_chain[..., None]).mT
            # A constant added to a row changes no fixed point, and this one keeps the row positive.
            n_starts = np.vecdot(stationary, by_chain)[:, None, None]
            pull += np.maximum(-pull.min(axis=2, keepdims=True), n_starts)
            gradient = gradient + stationary[..., None] * pull
        mean_score = totals.emission / np.maximum(totals.mass, 1e-300) * ~layout.split(fixed)[1]
        better = layout.join(
            transition * gradient,
            layout.family.em_step(tables, mean_score),
            initial * totals.openings[:, 0],
        )
        weight = self._weight(points, totals, stationary)
        return totals.loglik + self._constant, np.where(weight > _EMPTY, better, points), weight

    def collapsed(self, points: Floats) -> Flags:
        return self.layout.family.collapsed(self.layout.split(points)[1]).any(axis=-1)

    def handicap(self, points: Floats, weight: Floats) -> Floats:
        """A state of few rows that is much narrower than the others loses three rows' credit."""
        layout, family = self.layout, self.layout.family
        rows = layout.split(weight)[1].max(axis=-1)
        width = family.log_width(layout.split(points)[1])
        narrowing = np.maximum(width.max(axis=-1, keepdims=True) - width - family.n_columns, 0.0)
        per_column, lucky = rows / family.n_columns, np.minimum(rows, 3 * family.n_columns)
        handicap = np.vecdot(narrowing, np.where(per_column < _FEW_ROWS, lucky, 0.0))
        return handicap + layout.numbering.penalty * layout.is_out_of_order(points)

    def require_possible(self, point: Floats) -> None:
        """Refuse constraints that rule the data out. `point` is any that obeys them."""
        if self.collapsed(point[None]).any():
            raise ValueError(
                "The fixed values leave a state with no valid spread, such as a covariance matrix "
                "that is not positive definite. Change them."
            )
        batch = self.batch(point[None])[0]
        if (point == 0).any() and self.passes.loglik(batch) == -np.inf:
            states.refuse_impossible(self.passes, batch)

    def sample(self, n_rows: int, rng: np.random.Generator, misfits: Floats | None = None) -> Self:
        batch = None if misfits is None else self.batch(misfits[None])[0]
        series = sampling.sample(self.passes, n_rows, rng, batch)
        return replace(self, passes=Passes(series, self.passes.block, self.passes.engine, True))

    def starts(self, count: int, rng: np.random.Generator) -> Floats:
        return self._proposals.starts(count, rng)

    def neighbours(self, point: Floats, count: int, rng: np.random.Generator) -> Floats:
        return self._proposals.neighbours(point, count, rng)

    def batch(self, points: Floats) -> tuple[Batch, Floats]:
        """The points in lanes, and the distributions from which their later segments start."""
        transition, tables, initial = self.layout.split(points)
        stationary = self.layout.restart(transition)
        initial = stationary if self.layout.stationary else initial
        return Batch.of(self.layout.family, tables, transition, initial, stationary), stationary

    @cached_property
    def _proposals(self) -> Proposals:
        return Proposals(self.layout, self.passes.series)

    def _batched_totals(self, points: Floats) -> tuple[_Totals, Floats]:
        """Totals for any number of points, 16 at a time."""
        parts = []
        for first in range(0, len(points), LANES):
            group = points[first : first + LANES]
            size = 1 << (len(group) - 1).bit_length()
            batch, stationary = self.batch(group.take(range(size), axis=0, mode="clip"))
            totals = self._em_passes.run(batch, _totals, operator.add, both_ways=True)
            parts.append([*vars(totals).values(), stationary])
        *sums, stationary = (
            np.concatenate(part)[: len(points)] for part in zip(*parts, strict=True)
        )
        return _Totals(*sums), stationary

    def _stationary_score(self, totals: _Totals) -> Floats:
        starts, restarts = totals.openings.transpose(1, 0, 2)
        return starts * self.layout.stationary + restarts * self.layout.irreducible

    def _weight(self, points: Floats, totals: _Totals, stationary: Floats) -> Floats:
        transition, _, initial = self.layout.split(points)
        n_stationary = np.vecdot(stationary, self._stationary_score(totals))[:, None]
        departures = np.vecdot(transition, totals.transition) + stationary * n_stationary
        n_starts = np.vecdot(initial, totals.openings[:, 0])[:, None]
        r = self.layout.n_states
        return self.layout.join(departures.repeat(r, 1), totals.mass, n_starts.repeat(r, 1))
