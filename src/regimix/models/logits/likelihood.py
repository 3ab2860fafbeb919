"""The log-likelihood of an HMM whose moves depend on covariates."""

import operator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from ...arrays import Array, Flags, Floats, Integers
from ...covariates.coefficients import damped, newton_step, predictors
from ...kernels.vector_math import LANES
from ...objective import FINE, Evaluation
from ...parameters import bounds_of
from ..differences import missing_information
from ..likelihood import Likelihood
from ..passes import Passes
from ..series_likelihood import add_up
from ..starts import Proposals
from ..sweep import Batch, Sweep
from ..tiles import STARTS
from ..totals import Totals
from .layout import LogitLayout
from .model import NO_BLOCKS
from .steps import LogitBatch

_LANE_CELLS = 1 << 16  # rows x moves: beyond this, 16 models' matrices leave the cache
_NOISE = 1e-10  # events: on a logit's way to infinity, less information than this is rounding
_FEWEST = 0.01  # events: however little bears on a logit, it is differenced as if these did


@dataclass
class LogitLikelihood(Likelihood):
    layout: LogitLayout

    def __post_init__(self) -> None:
        super().__post_init__()
        self._at_once = LANES if self.n_rows * self.layout.n_states**2 <= _LANE_CELLS else 1

    def split(self, block: int | None) -> Self:
        if block is not None:
            raise ValueError(NO_BLOCKS)
        return super().split(None)

    def batch(self, points: Floats) -> Batch:
        return LogitBatch.at(self.layout, points)

    def evaluate(self, point: Floats, *, missing: bool, precision: float = FINE) -> Evaluation:
        layout, batch = self.layout, self._informed_batch(point[None])

        def finish(sweep: Sweep) -> tuple[Any, ...]:
            family, arrays = batch.family, (sweep.values, sweep.smoothed)
            totals = Totals.of(sweep)
            return *totals, family.curvature(batch.emission, *arrays), family.coverage(*arrays)

        *sums, curvature, coverage = self.passes.run(batch, finish, add_up, both_ways=True)
        totals, (moves, cells, initial) = Totals(*sums), layout.split(np.arange(len(point)))
        score = self._score(totals)[0]
        complete = np.zeros((len(point) + 1,) * 2)  # the first row and column take what is no move
        rows = layout.moves.squared(moves + 1).reshape(layout.n_states, -1)
        complete[rows[:, :, None], rows[:, None]] = self._move_information(totals)[0]
        complete = complete[1:, 1:]
        complete[cells[:, :, None], cells[:, None]] = -curvature
        complete[initial, initial] = score[initial] / np.where(point > 0, point, np.inf)[initial]

        weight = self._weights(point[None], totals)[0]
        weight[cells] = np.minimum(weight[cells], coverage)
        hidden = self._missing(point, complete) if missing else None
        loglik = float(totals.loglik[0] + self._constant)
        return Evaluation(point, loglik, score, weight, complete + _NOISE * self._per_event, hidden)

    def run_scores(self, point: Floats, axes: Floats, edges: Integers) -> Floats:
        layout, moves, batch = self.layout, self.layout.moves, self.batch(point[None])

        def finish(sweep: Sweep) -> Floats:
            tiles = sweep.tiles
            batch.transitions.gather(sweep)
            runs = (edges.searchsorted(tiles.row_numbers(), "right") - 1).clip(max=len(edges) - 2)

            def total(shares: Floats, steps: Any = ...) -> Array:
                return np.bincount(runs[steps].ravel(), shares.ravel(), len(edges) - 1)

            terms = [*[1.0] * moves.design.has_intercept, *np.nan_to_num(tiles.drivers())]
            terms = [x - origin for x, origin in zip(terms, moves.origin, strict=True)]
            sums = [
                total(sweep.gradient[:, i, j] * x)
                for i, j in np.transpose(moves.pairs)
                for x in terms
            ]
            scores = batch.family.scores(batch.emission, sweep.values)
            sums += [
                total(gamma * s)
                for gamma, own in zip(sweep.smoothed, scores, strict=True)
                for s in own
            ]
            first = np.exp(np.minimum(sweep.returning, 230.0)).swapaxes(0, 1)
            sums += [total(x * (tiles.lane_opening == STARTS), tiles.bounds[:-1]) for x in first]
            return np.transpose(sums[: layout.initials.stop]) @ axes

        return self.passes.run(batch, finish, operator.add, both_ways=True)

    def em_step(self, points: Floats, fixed: Flags) -> tuple[Floats, Floats, Floats]:
        """The moves from each state take one damped Newton step of their logistic regression."""
        layout, moves, r = self.layout, self.layout.moves, self.layout.n_states
        sums = self._sums(self._em_passes, LANES, points, Totals.of, self._informed_batch)
        totals, (coefficients, _, initial) = Totals(*sums), layout.split(points)
        score = totals.transition[..., 0] * moves.squared(~layout.split(fixed)[0]).reshape(r, -1)
        moments = moves.design.moments(moves.origin)
        scale = np.tile(np.sqrt(moments.diagonal()), r)
        step = newton_step(self._move_information(totals), score, scale)
        better = layout.join(
            coefficients + damped(self._by_move(step), moments),
            self._better_tables(points, totals, fixed),
            initial if layout.stationary else initial * totals.openings[:, 0],
        )
        return self._after_step(points, better, totals, self._weights(points, totals))

    def starts(self, count: int, rng: np.random.Generator) -> Floats:
        return self._tilted(self.layout.from_constant(self._proposals.starts(count, rng)), rng)

    def neighbours(self, point: Floats, count: int, rng: np.random.Generator) -> Floats:
        layout = self.layout
        constant = self._proposals.neighbours(layout.to_constant(point), count, rng)
        points, own = layout.from_constant(constant), layout.split(point)[0]
        layout.split(points)[0][::3] += own - layout.moves.constant(layout.moves.typical(own))
        return self._tilted(points, rng)

    @cached_property
    def _proposals(self) -> Proposals:
        return Proposals(self.layout.constant, self.passes.series)

    def _tilted(self, points: Floats, rng: np.random.Generator) -> Floats:
        """Give a third of the points random slopes, of about 1 per standard deviation."""
        moves, tilted = self.layout.moves, self.layout.split(points)[0][2::3]
        spread = np.sqrt(moves.design.cov.diagonal() * moves.shape[1])
        slopes = rng.standard_normal(tilted.shape) / np.where(spread > 0, spread, np.inf)
        tilted += (
            slopes
            - (slopes @ (moves.design.mean - moves.origin))[..., None] * moves.design.constant
        )
        return points

    def _informed_batch(self, points: Floats) -> Batch:
        return LogitBatch.at(self.layout, points, informed=True)

    def _scores(self, passes: Passes, points: Floats) -> tuple[Floats, Floats]:
        totals = Totals(*self._sums(passes, self._at_once, points, Totals.of))
        return totals.loglik, self._score(totals)

    def _score(self, totals: Totals) -> Floats:
        emission, initial = totals.emission[..., : self._k], totals.openings[:, 0]
        return self.layout.join(self._by_move(totals.transition[..., 0]), emission, initial)

    def _by_move(self, by_state: Floats) -> Floats:
        r, (i, j) = self.layout.n_states, self.layout.moves.pairs
        return by_state.reshape(len(by_state), r, r, -1)[:, i, j]

    def _move_information(self, totals: Totals) -> Floats:
        lower = totals.transition[..., 2:]
        return lower + np.tril(lower, -1).mT

    def _weights(self, points: Floats, totals: Totals) -> Floats:
        layout = self.layout
        departures = totals.transition[:, :, :1, 1].repeat(totals.transition.shape[2], axis=2)
        n_starts = np.zeros((len(points), layout.n_states))
        if not layout.stationary:
            n_starts += np.vecdot(layout.split(points)[2], totals.openings[:, 0])[:, None]
        return layout.join(self._by_move(departures), totals.mass[..., : self._k], n_starts)

    def _missing(self, point: Floats, complete: Floats) -> Floats:
        (low, high), least = self._bounds, _FEWEST * np.diag(self._per_event.diagonal())
        sides = np.where(high - point < point - low, -1.0, 1.0)
        return missing_information(self.scores, point, complete + least, sides) - least

    @cached_property
    def _bounds(self) -> tuple[Floats, Floats]:
        return bounds_of(self.layout.parameters())

    @cached_property
    def _per_event(self) -> Floats:
        """About the information that one event gives each predictor on a log or logit scale."""
        parameters, origin = self.layout.parameters(), self.layout.centring.origin
        information = np.zeros((len(parameters), len(parameters)))
        for first, cells in predictors(parameters):
            moments = first.design.moments(origin[cells])
            information[np.ix_(cells, cells)] = moments * (first.link != "identity")
        return information
