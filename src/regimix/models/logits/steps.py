"""Give a sweep its matrices, and its first states' laws where those follow from the matrices."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ...arrays import Flags, Floats
from ...kernels import first_laws, logits, recursions
from ...kernels.memory import collect, scratch, spread
from ...kernels.vector_math import LANES
from ..sweep import Batch, Sweep, UnderflowError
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
            ends = begins.astype(float), sweep.returning, sweep.gradient
            first_laws.add_pull(*self.first_steps(sweep), *ends)
        matrices = sweep.transition if sweep.space == "linear" else np.exp(sweep.transition)
        out = np.zeros((r, r * p, 2 + r * p if self.informed else 1, LANES))
        terms = sweep.tiles.drivers(), *self._terms
        logits.gather(matrices, sweep.gradient, *terms, scratch("terms", p, LANES), out)
        return collect(out, self.n_models)

    def stationary_lanes(self, sweep: Sweep) -> Flags:
        """(tiles, 16): the blocks that begin in the stationary law of their first matrix."""
        opening, layout = sweep.tiles.lane_opening, self.layout
        return (opening == STARTS) & layout.stationary | (opening == RESTARTS) & layout.irreducible

    def first_steps(self, sweep: Sweep) -> tuple[Any, ...]:
        """As `kernels.first_laws` takes them."""
        r, in_logs = self.layout.n_states, sweep.space != "linear"
        work = scratch("work", r + 2, r, LANES)
        return sweep.transition, sweep.tiles.bounds, self.moves.floor, in_logs, work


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
        law = np.empty((len(sweep.tiles.bounds) - 1, self.n_states, LANES))
        first_laws.find_laws(*provider.first_steps(sweep), law)
        return law if provider.layout.stationary else initial, law
