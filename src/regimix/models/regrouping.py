"""A start for a large model: split states until there are too many, and merge the surplus.

Random starts nearly always give one regime two states and leave another without any. Here a state
is cut across the direction in which its rows are most like their successors, and the two states
that lose least by sharing an emission are merged. Neither needs any knowledge of the family.
"""

import operator
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Integers
from ..constraints import Constraints
from ..families import Family
from ..kernels.memory import side_by_side
from ..kernels.vector_math import LANES
from . import sampling
from .passes import Passes
from .series_likelihood import add_up
from .sweep import Batch, Sweep
from .totals import Totals

_CLEAR = 2.5  # how many times more the cheapest further merge must cost than the dearest one made
_PURE = 0.85  # a state's mean posterior on its own rows; where states overlap more, costs mislead
_FEWEST = 5  # with a surplus; fewer states would each have the recursions compiled anew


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


def on_samples(
    family: Family, n_states: int, passes: Passes, rng: np.random.Generator
) -> tuple[Draft, int] | None:
    """From ever larger samples, until one confirms a clear answer. Also the last one's size."""
    size, draft = max(2048, n_states * max(200, 2 * len(family.entries))), None
    if n_states == 1 or 4 * len(passes.series) < size:
        return None
    for n_rows in (size, 3 * size, 9 * size, 9 * size, 27 * size):
        sample = Passes(sampling.sample(passes, n_rows, rng, None), None, passes.engine, True)
        regrouping = Regrouping(family, n_states, sample)
        if draft is not None and (draft := regrouping.checked(draft)).is_clear:
            break
        if n_rows < 27 * size:
            draft = regrouping.afresh() if draft is None else regrouping.again(draft)
    assert draft is not None
    return draft, regrouping.n


class Regrouping:
    def __init__(self, family: Family, n_states: int, passes: Passes) -> None:
        self.family, self.n_states, self.passes = family, n_states, passes
        self.n, self._entries = len(passes.series), Constraints(family.entries, {})
        self.values = side_by_side(passes.series.columns, self.n).copy()
        self._most = max(n_states + n_states // 2, n_states + 2, _FEWEST)

    def afresh(self) -> Draft:
        owner, table = np.zeros(self.n, dtype=np.intp), self.family.table[:1]
        while len(table) < self._most:
            owner, table = self._split(owner, table)
        return self._reduced(owner, table)

    def checked(self, draft: Draft) -> Draft:
        """`draft` on these rows. It stays clear if no split promises much of what a merge costs."""
        was_clear, draft = draft.is_clear, self._improved(draft, 3)
        if not was_clear:
            return draft
        posterior = self._posterior(draft)
        purity = (posterior**2).sum(axis=1) / (posterior.sum(axis=1) + 1e-300)
        promises = self._cuts(posterior.argmax(axis=0), draft.table)[0]
        is_dear = self._is_dear(self._merges(draft, posterior)[2], max(promises))
        return draft._replace(is_clear=is_dear and purity.min() > _PURE)

    def again(self, draft: Draft) -> Draft:
        """The better of `draft`, and what splitting and merging make of it."""
        owner, table = self._posterior(draft).argmax(axis=0), draft.table
        while len(table) < self._most:
            owner, table = self._split(owner, table)
        new = self._reduced(owner, table)
        return new if new.is_clear or new.loglik > draft.loglik else draft

    def _is_dear(self, losses: Floats, gain: float) -> bool:
        """Whether every merge loses far more than `gain`, and more than fitting noise gains."""
        return bool(losses.min() > max(_CLEAR * gain, len(self.family.entries) + 2 * self.n_states))

    def _cuts(self, owner: Integers, table: Floats) -> tuple[list[float], list[Integers]]:
        """For each state, what a split promises and the rows of one half. `owner` is each row's."""
        own = self._log_density(table)[owner, np.arange(self.n)]
        features = np.vstack([self.values.reshape(len(self.values), -1)[:, : self.n], own])
        members = [np.flatnonzero(owner == j) for j in range(len(table))]
        promises, sides = zip(*(_cut(features[:, rows]) for rows in members), strict=True)
        return list(promises), [rows[side] for rows, side in zip(members, sides, strict=True)]

    def _split(self, owner: Integers, table: Floats) -> tuple[Integers, Floats]:
        promises, halves = self._cuts(owner, table)
        chosen, owner = np.argsort(promises)[::-1][: self._most - len(table)], owner.copy()
        for new, j in enumerate(chosen, len(table)):
            owner[halves[j]] = new
        table = np.vstack([table, table[chosen]])
        return owner, self._refitted(table, owner == np.c_[: len(table)])

    def _reduced(self, owner: Integers, table: Floats) -> Draft:
        count = len(table)
        moves = np.bincount(owner[:-1] * count + owner[1:], minlength=count**2)
        draft, dearest = self._improved(Draft(moves.reshape(count, -1) * 1.0, table), 6), 0.0
        while True:
            partner, pooled, loss = self._merges(draft, self._posterior(draft))
            if not (surplus := len(partner) - self.n_states):
                return draft._replace(is_clear=self._is_dear(loss, dearest))
            # Half of them at a time, since each merge changes the cost of its neighbours.
            target, table, taken = np.arange(len(partner)), draft.table.copy(), set()
            for j in loss.argsort()[:surplus]:
                if not taken & {j, partner[j]} and len(taken) < surplus:
                    taken |= {j, partner[j]}
                    target[j], table[partner[j]] = partner[j], pooled[j]
                    cost = loss[j]
            kept = np.unique(target)
            joins, before = (target == kept[:, None]) * 1.0, draft.loglik
            draft = self._improved(Draft(joins @ draft.moves @ joins.T, table[kept]), 3)
            # EM mends some of what a merge was expected to lose if it took in a stray state.
            dearest = max(dearest, float(np.clip(before - draft.loglik, cost / 2, cost)))

    def _merges(self, draft: Draft, posterior: Floats) -> tuple[Integers, Floats, Floats]:
        """For each state: the one that explains its rows next best, an emission for both, and the
        log-likelihood that sharing it would lose if the rows' posteriors were independent."""
        density = self._log_density(draft.table)
        explained = posterior @ density.T
        np.fill_diagonal(explained, -np.inf)
        partner = explained.argmax(axis=1)
        both = posterior + posterior[partner]
        pooled = self._refitted(draft.table[partner], both)

        pair, row = np.nonzero(both > 1e-3)
        shared, ratio = self._log_density(pooled)[pair, row], 1 - both[pair, row]
        for j in (pair, partner[pair]):
            ratio += posterior[j, row] * np.exp(np.minimum(shared - density[j, row], 50.0))
        return partner, pooled, np.bincount(pair, -np.log(np.maximum(ratio, 1e-300)), len(partner))

    def _improved(self, draft: Draft, n_steps: int) -> Draft:
        for _ in range(n_steps):
            totals = Totals(*self.passes.run(self._batch(draft), Totals.of, add_up, both_ways=True))
            table = self._stepped(draft.table, totals.emission[0], totals.mass[0])
            draft = Draft(draft.chain[0] * totals.transition[0], table, float(totals.loglik[0]))
        return draft

    def _refitted(self, table: Floats, weights: Floats) -> Floats:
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

    def _posterior(self, draft: Draft) -> Floats:
        def by_row(sweep: Sweep) -> list[Floats]:
            rows = sweep.tiles.rows
            out = np.empty((rows.stop - rows.start, len(draft.table)))
            sweep.tiles.to_rows(sweep.smoothed, out)
            return [out]

        parts = self.passes.run(self._batch(draft), by_row, operator.iadd, both_ways=True)
        return np.vstack(parts).T.copy()

    def _log_density(self, table: Floats) -> Floats:
        out = np.empty((len(table), *self.values.shape[1:]))
        self.family.add_log_density(self.family.prepare(table[None]), self.values, out, True)
        out += self.family.data_terms(self.values)
        return np.maximum(out.reshape(len(table), -1)[:, : self.n], -1e6)

    def _batch(self, draft: Draft) -> Batch:
        transition, shares = (part[None] for part in draft.chain)
        return Batch.of(self.family, draft.table[None], transition, shares, shares)


def _cut(features: Floats) -> tuple[float, Floats]:
    """Along the most autocorrelated mixture of `features` (d, rows): about what that correlation
    adds to the log-likelihood, and which rows lie on one side of the mean."""
    count = features.shape[1]
    if count < 4:
        return -1.0, np.zeros(count, dtype=bool)
    seen = ~np.isnan(features)
    mean = features.sum(axis=1, where=seen) / np.maximum(seen.sum(axis=1), 1)
    x = np.where(seen, features - mean[:, None], 0.0)
    x /= abs(x).max(axis=1, keepdims=True) + 1e-300
    sizes, directions = np.linalg.eigh(x @ x.T)
    x = (directions / np.sqrt(np.maximum(sizes, 1e-12))).T @ x
    lagged = x[:, 1:] @ x[:, :-1].T
    correlations, directions = np.linalg.eigh((lagged + lagged.T) / 2)
    best = abs(correlations).argmax()
    return -count / 2 * np.log1p(-(correlations[best] ** 2)), directions[:, best] @ x > 0
