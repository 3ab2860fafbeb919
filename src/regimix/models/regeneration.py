"""Rydén's Theorem 4: the split-data estimate's covariance, by regenerative simulation.

The blocks start afresh whenever one begins in the state i0. With h a block's score, and U the sum
of h over a cycle from one such block to the next,

    A = E[sum of h h' over a cycle],    V = E[U U'],    C(m) = A⁻¹ V A⁻¹ / α_i0.
"""

import math
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from ..arrays import Floats
from ..data import as_columns
from ..engines import Threads
from . import chain
from .likelihood import Likelihood
from .passes import Passes
from .points import Layout
from .series import Series

CYCLES = 20_000
NEVER = 1e-9  # a less likely move is on the boundary
_N_RUNS = 16  # independent runs of cycles, whose spread gives the Monte Carlo error
_MOVES = 400  # how often the rarest move should be seen
_MOST_CELLS = 1 << 25  # rows x states, for a default number of cycles
_PIECE = 1 << 17  # rows simulated at a time


@dataclass(frozen=True)
class Cycles:
    """Each run's estimates of A and V, along some axes."""

    A: Floats
    V: Floats
    share: float  # α_i0
    count: int

    @property
    def is_singular(self) -> bool:
        A = self.A.mean(axis=0)
        scale = np.sqrt(A.diagonal())
        return (
            not scale.all() or np.linalg.eigvalsh(A / scale / scale[:, None]).min(initial=1) < 1e-10
        )

    def cov(self) -> Floats:
        """C(m)."""
        return self._cov(self.A.mean(axis=0), self.V.mean(axis=0))

    def error(self, loadings: Floats) -> Floats:
        """The jackknife's relative error in each standard deviation of `loadings` @ estimate."""
        n = len(self.A)
        covs = self._cov(*((runs.sum(axis=0) - runs) / (n - 1) for runs in (self.A, self.V)))
        with np.errstate(all="ignore"):
            return np.log(np.vecdot(loadings @ covs, loadings)).std(axis=0) / 2 * (n - 1) ** 0.5

    def _cov(self, A: Floats, V: Floats) -> Floats:
        return np.linalg.solve(A, np.linalg.solve(A, V).mT) / self.share


def default_cycles(transition: Floats, block: int) -> int:
    """20,000, but more if some move is rare, and fewer if the blocks are very long."""
    share = chain.stationary(transition)
    moves = share[:, None] * transition
    wanted = max(CYCLES * block / share.max(), _MOVES / moves[transition > NEVER].min())
    return math.ceil(min(wanted, _MOST_CELLS / len(share)) * share.max() / block - 1e-6)


def obstacle(transition: Floats, block: int, cycles: int | None = None) -> str | None:
    """Why the theorem does not hold, or that many cycles cannot show it."""
    if not chain.recurrent_states(transition).all():
        return "some state can never be returned to (condition C1)"
    if math.gcd(block, period := chain.period(transition)) > 1:
        return f"blocks of {block} share a factor with the chain's period, {period}"
    cycles = cycles or default_cycles(transition, block)
    if cycles < 20 * _N_RUNS:
        return f"{cycles:,} cycles of blocks of {block:,} are too few"
    if cycles * block < 50 * chain.stationary(transition).max() * chain.memory(transition):
        return f"the chain switches too seldom to be seen in {cycles:,} cycles"
    return None


def simulate(
    layout: Layout,
    point: Floats,
    axes: Floats,
    block: int,
    cycles: int,
    rng: np.random.Generator,
    engine: Threads,
    **sizes: Any,
) -> Cycles:
    """i0 is the commonest state, so a cycle holds at most r blocks on average. `sizes` gives any
    trials or exposure, as one number for all rows."""
    share = layout.restart(layout.split(point)[0])
    quota = -(-cycles // _N_RUNS)
    run = partial(_run, layout, point, axes, block, quota, share, sizes)
    A, V = np.array(list(engine.map(run, rng.spawn(_N_RUNS)))).transpose(1, 0, 2, 3) / quota
    return Cycles(A, V, share.max(), quota * _N_RUNS)


def _run(
    layout: Layout,
    point: Floats,
    axes: Floats,
    m: int,
    quota: int,
    share: Floats,
    sizes: dict[str, Any],
    rng: np.random.Generator,
) -> tuple[Floats, Floats]:
    """The sums of h h' and of U U' over `quota` consecutive cycles of one chain."""
    transition, table, _ = layout.split(point)
    family, i0 = layout.family.with_table(table), share.argmax()
    A, V = np.zeros((2, axes.shape[1], axes.shape[1]))
    state, unfinished = i0, np.zeros(axes.shape[1])
    while quota:
        n_blocks = min(int(1.2 * (quota + _PIECE / 16 / m) / share[i0]), _PIECE // m) + 1
        path = chain.walk(
            transition, np.eye(len(share))[state], np.array([0, n_blocks * m + 1]), rng
        )
        closing = np.flatnonzero(path[m::m] == i0)[:quota]  # the blocks that end a cycle
        quota -= len(closing)
        n_blocks, state = n_blocks if quota else closing[-1] + 1, path[-1]

        y = family.sample(path[: n_blocks * m], rng, **sizes)
        series = Series.read(family, as_columns(y, **sizes), None)
        likelihood = Likelihood(layout, Passes(series, m, Threads(1)))
        h = likelihood.run_scores(point, axes, np.arange(n_blocks + 1) * m)
        running = unfinished + h.cumsum(axis=0)
        U = np.diff(running[closing], axis=0, prepend=0.0)
        unfinished = running[-1] - U.sum(axis=0)
        A, V = A + h.T @ h, V + U.T @ U
    return A, V
