"""Starting points for any family.

A short window of consecutive rows probably lies within one state, so a fit to it is a candidate
for that state. Candidates are compared by their mean scores, which need no knowledge of the family.
"""

from itertools import cycle

import numpy as np

from ..arrays import Floats, Integers
from ..kernels.memory import side_by_side
from ..kernels.vector_math import LANES
from .chain import draw_index
from .points import Layout
from .series import Series

_N_WINDOWS = 192
_LONGEST = 64  # rows in a window


class Proposals:
    def __init__(self, layout: Layout, series: Series) -> None:
        self.layout, self.family, self.n = layout, layout.family, len(series)
        self.values = side_by_side(series.columns, self.n).copy()
        self.longest = max(min(self.n // layout.n_states, _LONGEST), 1)

    def starts(self, count: int, rng: np.random.Generator) -> Floats:
        """Each state is a window of rows."""
        r, everyone = self.layout.n_states, np.zeros(self.n, dtype=np.intp)
        centres = rng.integers(self.n, size=_N_WINDOWS)
        tables, scores = self._fit_windows(self.family.table, everyone, centres, rng)
        features = scores / (np.sqrt((scores**2).mean(axis=0)) + 1e-300)
        chosen = np.empty((count, r), dtype=np.intp)
        distance = np.ones((count, len(tables)))
        squares = (features**2).sum(axis=1)
        for j in range(r):  # k-means++: prefer windows unlike those already chosen
            chosen[:, j] = new = draw_index(distance, rng)
            to_new = abs(squares + squares[new, None] - 2 * features[new] @ features.T)
            distance = to_new if j == 0 else np.minimum(distance, to_new)
        uniform = np.full((count, r), 1 / r)
        points = self.layout.join(_chains(count, r, rng), tables[chosen], uniform)
        return self.layout.arranged(points)

    def neighbours(self, point: Floats, count: int, rng: np.random.Generator) -> Floats:
        """Most take a state j that adds little, and give it a window of state i's rows, often
        where they are poorly explained. The rest keep the emissions and redraw the chain."""
        layout, r = self.layout, self.layout.n_states
        transition, table, initial = layout.split(np.tile(point, (count, 1)))
        density = self._log_density(table[0])
        owner = density.argmax(axis=0)
        second, best = np.sort(density, axis=0)[[max(r - 2, 0), -1]]
        worth = np.bincount(owner, np.minimum(best - second, 10.0), r)
        typical = np.bincount(owner, best, r) / np.maximum(np.bincount(owner, minlength=r), 1)

        moved = np.arange(count) % 4 != 3
        k = np.flatnonzero(moved)
        centres = _centres(typical[owner] - best, typical[owner], len(k), rng)
        i = owner[centres]
        j = draw_index((np.arange(r) != i[:, None]) / (worth + 0.1 * np.median(worth) + 1e-9), rng)
        table[k, j] = self._fit_windows(table[0], owner, centres, rng)[0]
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
        out = np.empty((len(table), *self.values.shape[1:]))
        self.family.add_log_density(self.family.prepare(table[None]), self.values, out, True)
        out += self.family.data_terms(self.values)
        return np.maximum(out.reshape(len(table), -1)[:, : self.n], -1e6)

    def _fit_windows(
        self, table: Floats, owner: Integers, centres: Integers, rng: np.random.Generator
    ) -> tuple[Floats, Floats]:
        """Around each centre, take some rows of the state in `table` that is its `owner`. Return
        that state after an EM step on them alone, and their mean score before it."""
        family, host, count = self.family, owner[centres], len(centres)
        prepared = family.prepare(table[None])
        owned = np.zeros((len(table), self.values[0].size))
        owned[owner, np.arange(self.n)] = 1.0
        totals = family.totals(prepared, self.values, owned.reshape(len(table), -1, LANES))
        overall = totals[0].sum(axis=-1) / np.maximum(totals[1].sum(axis=-1), 1.0)

        # A window to a lane. Offsets run 0, 1, -1, 2, -2, ... from the centre.
        steps = np.arange(self.longest)[:, None]
        rows = (centres + (steps + 1) // 2 * (steps % 2 * 2 - 1)) % self.n
        inside = (steps < np.round(self.longest ** rng.random(count))) & (owner[rows] == host)
        groups = np.arange(-(-count // LANES) * LANES).clip(max=count - 1).reshape(-1, LANES)
        values = self.values.reshape(len(self.values), -1).take(rows[:, groups].swapaxes(0, 1), 1)
        weights = np.ascontiguousarray(inside[:, groups].swapaxes(0, 1)[:, None], dtype=float)
        sums = []
        for hosts, *arrays in zip(host[groups], values.swapaxes(0, 1).copy(), weights, strict=True):
            if len(table) > 1:
                prepared = family.prepare(table[hosts, None])
            sums.append(np.array(family.totals(prepared, *arrays)))
        score, mass = np.concatenate(sums, axis=-1)[:, 0, :, :count].mT

        prior = 0.25 * family.n_columns  # a little of the host keeps a row or two from collapsing
        mean_score = (score + prior * overall[host]) / (mass + prior)
        better = family.em_step(table[host, None], mean_score[:, None])[:, 0]
        return better, mean_score[:, : table.shape[1]]


def _centres(surprise: Floats, typical: Floats, count: int, rng: np.random.Generator) -> Integers:
    """Rows of four kinds in turn: surprising, any, in a most surprising run, and in a diffuse
    state, which may be two in one. `typical` is the mean log density of each row's state."""
    centres, n = rng.integers(len(surprise), size=count), len(surprise)
    squares = (np.maximum(surprise, 0.0) ** 2).cumsum()
    centres[::4] = squares.searchsorted(rng.random(len(centres[::4])) * squares[-1])
    diffuse = rng.integers(n, size=(len(centres[3::4]), 12))
    centres[3::4] = diffuse[np.arange(len(diffuse)), typical[diffuse].argmin(axis=1)]
    for position, length in zip(range(2, count, 4), cycle([4, 16, 1])):
        runs = np.add.reduceat(surprise, np.arange(0, n, length))
        run = rng.choice(runs.argpartition(max(len(runs) - 3, 0))[-3:])
        centres[position] = min(run * length + length // 2, n - 1)
    return centres


def _chains(count: int, r: int, rng: np.random.Generator) -> Floats:
    stay = rng.choice([0.0, 0.5, 0.8, 0.9, 0.98], size=(count, 1, 1))
    return stay * np.eye(r) + (1 - stay) * rng.dirichlet(np.full(r, 1.0), (count, r))
