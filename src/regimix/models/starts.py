"""Starting points for any family.

A short window of consecutive rows probably lies within one state, so a fit to it is a candidate
for that state. Candidates are compared by their mean scores, which need no knowledge of the family.
"""

import numpy as np

from ..arrays import Array, Floats, Integers
from ..kernels.memory import side_by_side
from .points import Layout
from .series import Series

_N_WINDOWS = 192


class Proposals:
    def __init__(self, layout: Layout, series: Series) -> None:
        self.layout, self.series = layout, series
        family, n = layout.family, len(series)
        self.values = side_by_side(series.columns, n).copy()
        scores = family.scores(family.prepare(family.table[None]), self.values)
        scores = scores.reshape(len(family.entries), -1)[:, :n]
        self.spread = np.sqrt((scores**2).mean(axis=1)) + 1e-300
        self.scores, self.seen = _running(scores), _running(np.any(scores, axis=0))

    def starts(self, count: int, rng: np.random.Generator) -> Floats:
        r = self.layout.n_states
        _, tables, features = self._windows(rng)
        chosen = np.empty((count, r), dtype=np.intp)
        distance = np.ones((count, len(tables)))
        squares = (features**2).sum(axis=1)
        for j in range(r):  # k-means++: prefer windows unlike those already chosen
            chosen[:, j] = new = _draw(distance, rng)
            to_new = abs(squares + squares[new, None] - 2 * features[new] @ features.T)
            distance = to_new if j == 0 else np.minimum(distance, to_new)
        uniform = np.full((count, r), 1 / r)
        return self.layout.arranged(
            self.layout.join(_chains(count, r, rng), tables[chosen], uniform)
        )

    def neighbours(self, point: Floats, count: int, rng: np.random.Generator) -> Floats:
        """Most take a state that adds little, and put it where the data is poorly explained.
        The rest keep the emissions and redraw the chain."""
        layout, r, each = self.layout, self.layout.n_states, np.arange(count)
        transition, table, initial = layout.split(np.tile(point, (count, 1)))
        density = self._log_density(table[0])
        (first, last), tables, _ = self._windows(rng, -density.max(axis=0))
        running = _running(density)
        host = (running[last] - running[first]).argmax(axis=1)  # the state that has each window
        second, best = np.sort(density, axis=0)[[max(r - 2, 0), -1]]
        worth = np.bincount(density.argmax(axis=0), best - second, r)
        window = rng.integers(len(tables), size=count)
        i = host[window]
        j = _draw((np.arange(r) != i[:, None]) / (worth + 0.1 * np.median(worth) + 1e-9), rng)

        moved = each % 4 != 3
        k, i, j, window = each[moved], i[moved], j[moved], window[moved]
        table[k, j] = tables[window]
        transition[k, j] = transition[k, i]
        transition[k, :, j] = transition[k, :, i] = transition[k, :, i] / 2
        stay = rng.choice([0.0, 0.6, 0.9], len(k))
        for own, other in ((i, j), (j, i)):
            transition[k, own, own] *= 1 + stay
            transition[k, own, other] *= 1 - stay
        fresh = np.where(moved, 0.1, rng.choice([0.3, 1.0], count))[:, None, None]
        transition = (1 - fresh) * transition + fresh * _chains(count, r, rng)
        initial = np.where(moved[:, None], 1 / r, np.eye(r)[rng.integers(r, size=count)] + 1e-6)
        return layout.arranged(layout.join(transition, table, initial))

    def _log_density(self, table: Floats) -> Floats:
        family = self.layout.family
        out = np.empty((len(table), *self.values.shape[1:]))
        family.add_log_density(family.prepare(table[None]), self.values, out, True)
        return np.maximum(out.reshape(len(table), -1)[:, : len(self.series)], -1e6)

    def _windows(
        self, rng: np.random.Generator, surprise: Floats | None = None
    ) -> tuple[tuple[Integers, Integers], Floats, Floats]:
        """Random windows: their bounds, their fitted tables, and their standardised mean scores.

        Half of them are centred on rows of high `surprise`, if it is given.
        """
        family, n = self.layout.family, len(self.series)
        longest = max(min(n // self.layout.n_states, 64), 1)
        lengths = np.round(longest ** rng.random(_N_WINDOWS)).astype(np.intp)
        centres = rng.integers(n, size=_N_WINDOWS)
        if surprise is not None:
            running = (np.maximum(surprise - np.median(surprise), 0.0) ** 2).cumsum()
            centres[::2] = running.searchsorted(rng.random(_N_WINDOWS // 2) * running[-1])
        first = (centres - lengths // 2).clip(0, n - lengths)
        last = first + lengths
        # A little of the whole series keeps a fit to a row or two from collapsing.
        prior = 0.25 * family.n_columns
        overall = self.scores[-1] / max(self.seen[-1], 1)
        mean_score = self.scores[last] - self.scores[first] + prior * overall
        mean_score /= (self.seen[last] - self.seen[first] + prior)[:, None]
        tables = family.em_step(family.table[None], mean_score[:, None])[:, 0]
        return (first, last), tables, mean_score / self.spread


def _running(rows: Array) -> Floats:
    """Running sums of (..., n), from 0, as (n + 1, ...)."""
    return np.concatenate([np.zeros((*rows.shape[:-1], 1)), rows.cumsum(axis=-1)], axis=-1).T


def _chains(count: int, r: int, rng: np.random.Generator) -> Floats:
    stay = rng.choice([0.0, 0.5, 0.8, 0.9, 0.98], size=(count, 1, 1))
    return stay * np.eye(r) + (1 - stay) * rng.dirichlet(np.full(r, 1.0), (count, r))


def _draw(weights: Floats, rng: np.random.Generator) -> Integers:
    """An index for each row, with chances in proportion to its weights."""
    running = weights.cumsum(axis=1)
    return (running[:, :-1] < rng.random((len(weights), 1)) * running[:, -1:]).sum(axis=1)
