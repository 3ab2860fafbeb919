"""The HMM's log-likelihood as a function of its parameters."""

import copy
import operator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from ..arrays import Flags, Floats, Integers
from ..constraints import Constraints
from ..kernels.vector_math import LANES
from ..objective import EMPTY, FINE, Evaluation, Founded
from . import chain, regrouping, sampling, states
from .information import ScoreVariance, score_variance
from .narrowness import luck_of_narrow_states
from .passes import Passes
from .points import Layout
from .rows import Rows
from .series import Series
from .series_likelihood import SeriesLikelihood, add_up
from .starts import Proposals
from .sweep import Batch, Sweep
from .totals import Totals


@dataclass
class Likelihood(SeriesLikelihood):
    """With one transition matrix for all rows."""

    layout: Layout

    def evaluate(self, point: Floats, *, missing: bool, precision: float = FINE) -> Evaluation:
        layout, r = self.layout, self.layout.n_states
        batch = self.batch(point[None])

        def finish(sweep: Sweep) -> tuple[Any, ...]:
            arrays, totals = (sweep.values, sweep.smoothed), Totals.of(sweep)
            return (
                batch.family.coverage(*arrays),
                score_variance(sweep, precision) if missing else 0,
                *totals,
                *batch.family.curvature_sums(batch.emission, *arrays, totals.emission[0]),
            )

        coverage, variance, *sums = self.passes.run(batch, finish, add_up, both_ways=True)
        totals, stationary = Totals(*sums[: len(Totals._fields)]), batch.restart
        curvature = layout.family.curvature_from(batch.emission, sums[len(totals) :])

        # First for every number that the passes read: the point's, then the restart distribution.
        per_count, Z = self._chain_rule(point, stationary[0])
        emission = totals.emission[..., : self._k]
        score = np.concatenate([totals.transition, emission, totals.openings], axis=None)
        diagonal = score * per_count
        diagonal[layout.tables] = 0.0
        complete = np.diag(diagonal)
        blocks = complete[layout.tables, layout.tables].reshape(r, self._k, r, self._k)
        np.negative(curvature, out=np.einsum("jajb->jab", blocks))
        information = [complete]
        if isinstance(variance, ScoreVariance):
            information.append(matrix := variance.matrix(self._counted, per_count))
            matrix.flat[:: len(matrix) + 1] += diagonal

        # Then for the point alone, since a stationary distribution depends on the transitions.
        fold = partial(self._fold, stationary[0], Z)
        information = [fold(fold(matrix).T).T for matrix in information]
        if (by_chain := self._stationary_score(totals)[0]).any():
            bend = np.multiply.outer(chain.slope(stationary[0], Z).T, Z @ by_chain).reshape(
                r * r, -1
            )
            information[0][layout.transitions, layout.transitions] -= bend + bend.T
        weight = self._weight(point[None], totals, stationary)[0]
        weight[layout.tables] = np.minimum(weight[layout.tables], coverage.ravel())
        return Evaluation(
            point,
            float(totals.loglik[0] + self._constant),
            fold(score),
            weight,
            information[0],
            information[1] if missing else None,
        )

    def run_scores(self, point: Floats, axes: Floats, edges: Integers) -> Floats:
        layout, batch = self.layout, self.batch(point[None])
        per_count, Z = self._chain_rule(point, batch.restart[0])
        restarts = chain.slope(batch.restart[0], Z) @ axes[layout.transitions]
        starts = restarts if layout.stationary else axes[layout.initials]
        along = per_count[:, None] * np.vstack([axes[: layout.tables.stop], starts, restarts])
        counted = self._counted

        def finish(sweep: Sweep) -> list[tuple[slice, Floats]]:
            runs, scores = Rows(sweep, FINE).run_scores(edges)
            return [(runs, scores[:, counted] @ along)]

        out = np.zeros((len(edges) - 1, axes.shape[1]))
        for runs, scores in self.passes.run(batch, finish, operator.iadd, both_ways=True):
            out[runs] += scores
        return out

    def reported(self, points: Floats) -> Floats:
        return self.layout.centring.undone(self.layout.completed(points))

    def reported_slope(self, point: Floats) -> Floats:
        return self.layout.centring.undone(self.layout.completed_slope(point).T).T

    def relabelling(self, order: Integers) -> Integers:
        return self.layout.relabelling(order)

    def em_step(self, points: Floats, fixed: Flags) -> tuple[Floats, Floats, Floats]:
        """Baum and Welch's step, with a pull on the transitions from any stationary start."""
        layout = self.layout
        totals, stationary = self._batched_totals(self._em_passes, LANES, points)
        transition, _, initial = layout.split(points)
        gradient, by_chain = totals.transition, self._stationary_score(totals)
        if by_chain.any():
            pull = (chain.fundamental(transition, stationary) @ by_chain[..., None]).mT
            # A constant added to a row changes no fixed point, and this one keeps the row positive.
            n_starts = np.vecdot(stationary, by_chain)[:, None, None]
            pull += np.maximum(-pull.min(axis=2, keepdims=True), n_starts)
            gradient = gradient + stationary[..., None] * pull
        better = layout.join(
            transition * gradient,
            self._better_tables(points, totals, fixed),
            initial * totals.openings[:, 0],
        )
        return self._after_step(points, better, totals, self._weight(points, totals, stationary))

    def collapsed(self, points: Floats) -> Flags:
        return self.layout.family.collapsed(self.layout.split(points)[1]).any(axis=-1)

    def handicap(self, points: Floats, weight: Floats) -> Floats:
        layout = self.layout
        handicap = luck_of_narrow_states(
            layout.family, layout.split(points)[1], layout.split(weight)[1]
        )
        return handicap + layout.numbering.penalty * layout.is_out_of_order(points)

    def require_possible(self, point: Floats) -> None:
        """Refuse constraints that rule the data out. `point` is any that obeys them."""
        if self.collapsed(point[None]).any():
            raise ValueError(
                "The fixed values leave a state with no valid spread, such as a covariance matrix "
                "that is not positive definite. Change them."
            )
        batch = self.batch(point[None])
        closed = np.array([entry.is_closed for entry in self.layout.family.entries])
        transition, tables, initial = self.layout.split(point)
        has_zeros = not (transition.all() and tables[:, closed].all() and initial.all())
        if has_zeros and self.passes.loglik(batch) == -np.inf:
            states.refuse_impossible(self.passes, batch)

    def starts(self, count: int, rng: np.random.Generator) -> Floats:
        return self._proposals.starts(count, rng)

    def neighbours(self, point: Floats, count: int, rng: np.random.Generator) -> Floats:
        return self._proposals.neighbours(point, count, rng)

    def founded(self, constraints: Constraints, rng: np.random.Generator) -> Founded | None:
        layout, own = self.layout, slice(self.layout.tables.stop)
        is_tied = constraints.leader != np.arange(len(constraints.leader))
        if (constraints.fixed | is_tied)[own].any() or layout.numbering.penalty:
            return None
        if type(layout) is not Layout:  # formulas drive its moves
            return None
        if not (found := regrouping.on_samples(layout.family, layout.n_states, self.passes, rng)):
            return None
        (draft, n_rows), exact = found, copy.copy(self)
        exact._em_passes = self.passes
        point = layout.join(draft.chain[0], draft.table, draft.chain[1])
        return Founded(point[layout.ordering(point)], n_rows, draft.is_clear, exact)

    def batch(self, points: Floats) -> Batch:
        transition, tables, initial = self.layout.split(points)
        stationary = self.layout.restart(transition)
        initial = stationary if self.layout.stationary else initial
        return Batch.of(self.layout.family, tables, transition, initial, stationary)

    @cached_property
    def _proposals(self) -> Proposals:
        return Proposals(self.layout, self.passes.series.in_memory("A search"))

    @property
    def _k(self) -> int:
        return len(self.layout.family.entries)

    @cached_property
    def _counted(self) -> Integers:
        """The entries of the complete-data score, less those that only mark a seam."""
        r = self.layout.n_states
        return np.delete(np.arange(self.layout.initials.stop + 2 * r), np.s_[-3 * r : -2 * r])

    def _better_tables(self, points: Floats, totals: Totals, fixed: Flags) -> Floats:
        means = totals.emission / np.maximum(totals.mass, 1e-300)
        means[..., : self._k] *= ~self.layout.split(fixed)[1]
        return self.layout.family.em_step(self.layout.split(points)[1], means)

    def _after_step(
        self, points: Floats, better: Floats, totals: Totals, weight: Floats
    ) -> tuple[Floats, Floats, Floats]:
        return totals.loglik + self._constant, np.where(weight > EMPTY, better, points), weight

    def _chain_rule(self, point: Floats, stationary: Floats) -> tuple[Floats, Floats]:
        """What turns the complete-data score's counts into derivatives, for the point and then the
        restart distribution; and the chain's fundamental matrix, by which that moves."""
        layout, r = self.layout, self.layout.n_states
        transition, tables, initial = layout.split(point)
        openings = [stationary if layout.stationary else initial, stationary]
        probability = np.concatenate([transition, np.ones_like(tables), openings], axis=None)
        Z = chain.fundamental(transition, stationary) if layout.irreducible else np.zeros((r, r))
        return 1 / np.where(probability > 0, probability, np.inf), Z

    def _fold(self, stationary: Floats, Z: Floats, derivatives: Floats) -> Floats:
        """The chain rule along the first axis, in place: hand on to the transitions the derivatives
        with respect to any stationary law."""
        layout, r = self.layout, len(Z)
        by_law, by_moves = derivatives[-r:], derivatives[layout.transitions].reshape(r, r, -1)
        if layout.stationary:
            by_law += derivatives[layout.initials]
            derivatives[layout.initials] = 0.0
        pull = np.einsum("jk,ka->ja", Z, by_law.reshape(r, -1))  # BLAS would wake its threads
        by_moves += np.multiply(stationary[:, None, None], pull, out=np.empty_like(by_moves))
        return derivatives[:-r]

    def _scores(self, passes: Passes, points: Floats) -> tuple[Floats, Floats]:
        totals, stationary = self._batched_totals(passes, self._at_once, points)
        gradient = totals.transition
        if (by_chain := self._stationary_score(totals)).any():
            Z = chain.fundamental(self.layout.split(points)[0], stationary)
            gradient = gradient + stationary[..., None] * (Z @ by_chain[..., None]).mT
        initial = totals.openings[:, 0] * (not self.layout.stationary)
        return totals.loglik, self.layout.join(gradient, totals.emission[..., : self._k], initial)

    def _batched_totals(
        self, passes: Passes, at_once: int, points: Floats
    ) -> tuple[Totals, Floats]:
        totals = Totals(*self._sums(passes, at_once, points, Totals.of))
        return totals, self.layout.restart(self.layout.split(points)[0])

    def _drawn(self, point: Floats, repeats: int, rng: np.random.Generator) -> Series:
        return sampling.simulate(self.layout, point, self.passes.series, repeats, rng)

    def _stationary_score(self, totals: Totals) -> Floats:
        starts, restarts = totals.openings.transpose(1, 0, 2)
        return starts * self.layout.stationary + restarts * self.layout.irreducible

    def _weight(self, points: Floats, totals: Totals, stationary: Floats) -> Floats:
        transition, _, initial = self.layout.split(points)
        n_stationary = np.vecdot(stationary, self._stationary_score(totals))[:, None]
        departures = np.vecdot(transition, totals.transition) + stationary * n_stationary
        n_starts = np.vecdot(initial, totals.openings[:, 0])[:, None]
        r = self.layout.n_states
        return self.layout.join(
            departures.repeat(r, 1), totals.mass[..., : self._k], n_starts.repeat(r, 1)
        )
