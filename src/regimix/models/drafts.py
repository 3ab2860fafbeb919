"""Rough models with any number of states and no constraints, and EM for them on a sample."""

import operator
from typing import NamedTuple

import numpy as np

from ..arrays import Floats
from ..constraints import Constraints
from ..families import Family
from ..kernels.memory import side_by_side
from ..kernels.vector_math import LANES
from .passes import Passes
from .series_likelihood import add_up
from .sweep import Batch, Sweep
from .totals import Totals


class Draft(NamedTuple):
    moves: Floats  # (states, states): expected counts
    table: Floats
    loglik: float = -np.inf
    is_clear: bool = False  # whether no exchange of one state for another is in sight

    @property
    def chain(self) -> tuple[Floats, Floats]:
        """The transition matrix and the states' shares. Every move stays possible."""
        moves = self.moves + 0.3 / len(self.moves)
        return moves / moves.sum(axis=1, keepdims=True), moves.sum(axis=1) / moves.sum()


class Sample:
    """Arrays for its rows are (states, n)."""

    def __init__(self, family: Family, passes: Passes) -> None:
        self.family, self.passes, self.n = family, passes, len(passes.series)
        self.values = side_by_side(passes.series.columns, self.n).copy()
        self.columns = self.values.reshape(len(self.values), -1)[:, : self.n]
        self._entries = Constraints(family.entries, {})

    def improved(self, draft: Draft, n_steps: int) -> Draft:
        for _ in range(n_steps):
            totals = Totals(*self.passes.run(self._batch(draft), Totals.of, add_up, both_ways=True))
            table = self._stepped(draft.table, totals.emission[0], totals.mass[0])
            draft = Draft(draft.chain[0] * totals.transition[0], table, float(totals.loglik[0]))
        return draft

    def refitted(self, table: Floats, weights: Floats) -> Floats:
        tiled = np.zeros((len(table), self.values[0].size))
        tiled[:, : self.n] = weights
        prepared = self.family.prepare(table[None])
        totals = self.family.totals(prepared, self.values, tiled.reshape(len(table), -1, LANES))
        return self._stepped(table, *np.sum(totals, axis=-1))

    def _stepped(self, table: Floats, totals: Floats, mass: Floats) -> Floats:
        """EM's step, a little short so that a state of few rows does not collapse at once."""
        means = totals / (mass + 0.25 * self.family.n_columns)
        better = self._entries.project(self.family.em_step(table[None], means[None])[0])
        better = np.where(self._entries.feasible(better)[:, None], better, table)
        return np.where(self.family.collapsed(better[None]).T, table, better)

    def posterior(self, draft: Draft) -> Floats:
        def by_row(sweep: Sweep) -> list[Floats]:
            rows = sweep.tiles.rows
            out = np.empty((rows.stop - rows.start, len(draft.table)))
            sweep.tiles.to_rows(sweep.smoothed, out)
            return [out]

        parts = self.passes.run(self._batch(draft), by_row, operator.iadd, both_ways=True)
        return np.vstack(parts).T.copy()

    def log_density(self, table: Floats) -> Floats:
        out = np.empty((len(table), *self.values.shape[1:]))
        self.family.add_log_density(self.family.prepare(table[None]), self.values, out, True)
        out += self.family.data_terms(self.values)
        return np.maximum(out.reshape(len(table), -1)[:, : self.n], -1e6)

    def _batch(self, draft: Draft) -> Batch:
        transition, shares = (part[None] for part in draft.chain)
        return Batch.of(self.family, draft.table[None], transition, shares, shares)
