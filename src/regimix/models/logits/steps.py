"""Give a sweep its matrices, and its first states' laws where those follow from the matrices."""

from dataclasses import dataclass

import numpy as np

from ...arrays import Flags, Floats
from ...kernels import logits, recursions
from ...kernels.memory import collect, scratch, spread
from ...kernels.vector_math import LANES
from .. import chain
from ..sweep import Batch, Sweep, UnderflowError, log
from ..tiles import RESTARTS, STARTS
from .layout import LogitLayout


class LogitTransitions:
    """`gather` gives (models, r, r p, ...), as `kernels.logits.gather` describes."""

    def __init__(self, layout: LogitLayout, coefficients: Floats, informed: bool) -> None:
        self.layout, self.moves, self.n_models = layout, layout.moves, len(coefficients)
        self.coefficients, self.informed = spread(layout.moves.squared(coefficients)), informed
        self._terms = (
            np.arange(self.moves.shape[1]) - self.moves.design.has_intercept,
            self.moves.origin,
        )

    def matrices(self, sweep: Sweep) -> Floats:
        r, in_logs = self.layout.n_states, sweep.space != "linear"
        out = scratch("matrices", sweep.tiles.n_steps, r, r, LANES)
        work = scratch("terms", self.moves.shape[1] + r + 1, LANES)
        terms = sweep.tiles.drivers(), *self._terms
        logits.fill_matrices(self.coefficients, self.moves.barred, *terms, in_logs, work, out)
        if not in_logs and work[-1].min() < r * recursions.SAFE:
            raise UnderflowError
        return out

    def gather(self, sweep: Sweep) -> Floats:
        """This leaves the gradient with respect to each step's logits in `sweep.gradient`."""
        r, p = self.layout.n_states, self.moves.shape[1]
        if (begins := self.stationary_lanes(sweep)).any():
            self._add_pull(sweep, begins)
        matrices = sweep.transition if sweep.space == "linear" else np.exp(sweep.transition)
        out = np.zeros((r, r * p, 2 + r * p if self.informed else 1, LANES))
        terms = sweep.tiles.drivers(), *self._terms
        logits.gather(matrices, sweep.gradient, *terms, scratch("terms", p, LANES), out)
        return collect(out, self.n_models)

    def stationary_lanes(self, sweep: Sweep) -> Flags:
        """(tiles, 16): the blocks that begin in the stationary law of their first matrix."""
        opening, layout = sweep.tiles.lane_opening, self.layout
        return (opening == STARTS) & layout.stationary | (opening == RESTARTS) & layout.irreducible

    def first_matrices(self, sweep: Sweep) -> Floats:
        """(tiles, 16, r, r)."""
        first = sweep.transition[sweep.tiles.bounds[:-1]].transpose(0, 3, 1, 2)
        return self.moves.lifted(first if sweep.space == "linear" else np.exp(first))

    def _add_pull(self, sweep: Sweep, begins: Flags) -> None:
        """A stationary start bears on the first step's matrix, about as much as one move does."""
        matrices = self.first_matrices(sweep)
        law = chain.irreducible_stationary(matrices)
        by_law = np.exp(np.minimum(sweep.returning, 230.0)).mT * begins[..., None]
        pull = chain.fundamental(matrices, law) @ by_law[..., None]
        pull = law[..., None] * (pull.mT - matrices @ pull + begins[..., None, None])
        sweep.gradient[sweep.tiles.bounds[:-1]] += pull.transpose(0, 2, 3, 1)


@dataclass(frozen=True)
class LogitBatch(Batch):
    transitions: LogitTransitions

    @classmethod
    def at(cls, layout: LogitLayout, points: Floats, informed: bool = False) -> Batch:
        coefficients, tables, initial = layout.split(points)
        uniform = np.full((len(points), layout.n_states), 1 / layout.n_states)
        provider = LogitTransitions(layout, coefficients, informed)
        initial = uniform if layout.stationary else initial
        return cls.of(layout.family, tables, provider, initial, uniform)

    def first_laws(self, sweep: Sweep) -> tuple[Floats, Floats]:
        provider, (initial, restart) = self.transitions, super().first_laws(sweep)
        if not provider.stationary_lanes(sweep).any():
            return initial, restart
        law = log(chain.irreducible_stationary(provider.first_matrices(sweep))).mT.copy()
        return law if provider.layout.stationary else initial, law
