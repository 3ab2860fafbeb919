"""Starting points for any family.

A short window of consecutive rows probably lies within one state, so a fit to it is a candidate
for that state. Candidates are compared by their mean scores, which need no knowledge of the family.
"""

import numpy as np

from ..arrays import Floats, Integers
from ..kernels.memory import side_by_side
from .points import Layout
from .series import Series

_N_WINDOWS = 192


class Proposals:
    def __init__(self, layout: Layout, series: Series) -> None:
        self.layout, self.series = layout, series
        family, n = layout.family, len(series)
        self.pooled = family.table[None]
        values = side_by_side(series.columns, n)
        scores = family.scores(family.prepare(self.pooled), values).reshape(-1, values[0].size)
        self.running = np.concatenate([np.zeros((1, len(scores))), scores.T[:n].cumsum(axis=0)])
        self.spread = np.sqrt((scores[:, :n] ** 2).mean(axis=1)) + 1e-300
        self.n_seen = np.concatenate([[0], scores[:, :n].any(axis=0).cumsum()])

    def starts(self, count: int, rng: np.random.Generator) -> Floats:
        r = self.layout.n_states
        tables, features = self._windows(rng)
        chosen = np.empty((count, r), dtype=np.intp)
        distance = np.ones((count, len(tables)))
        for j in range(r):  # k-means++: prefer windows unlike those already chosen
            chosen[:, j] = _draw(distance, rng)
            to_new = ((features - features[chosen[:, j], None]) ** 2).sum(axis=-1)
            distance = to_new if j == 0 else np.minimum(distance, to_new)
        order = self.layout.family.location(tables[chosen]).argsort(axis=1)
        chosen = np.take_along_axis(chosen, order, axis=1)
        stay = rng.choice([0.0, 0.5, 0.8, 0.9, 0.98], size=(count, 1, 1))
        transition = stay * np.eye(r) + (1 - stay) * rng.dirichlet(np.full(r, 3.0), (count, r))
        return self.layout.join(transition, tables[chosen], np.full((count, r), 1 / r))

    def neighbours(self, point: Floats, count: int, rng: np.random.Generator) -> Floats:
        raise NotImplementedError

    def _windows(self, rng: np.random.Generator) -> tuple[Floats, Floats]:
        n = len(self.series)
        longest = max(min(n // self.layout.n_states, 64), 1)
        lengths = np.round(longest ** rng.random(_N_WINDOWS)).astype(np.intp)
        first = rng.integers(0, n - lengths + 1)
        seen = self.n_seen[first + lengths] - self.n_seen[first]
        prior = 0.25 * len(self.spread)
        mean_score = self.running[first + lengths] - self.running[first]
        mean_score += prior * self.running[-1] / self.n_seen[-1]
        mean_score /= (seen + prior)[:, None]
        tables = self.layout.family.em_step(self.pooled, mean_score[:, None])[:, 0]
        features = mean_score / self.spread
        return tables, features


def _draw(weights: Floats, rng: np.random.Generator) -> Integers:
    """An index for each row, with chances in proportion to its weights."""
    running = weights.cumsum(axis=1)
    return (running[:, :-1] < rng.random((len(weights), 1)) * running[:, -1:]).sum(axis=1)
