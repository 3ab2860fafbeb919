"""The shortest block whose intervals are nearly as narrow as the exact likelihood's.

The exact estimate is efficient, so a split one's variance exceeds it by the variance of their
difference (Hausman's identity). On one simulated series that small difference is far easier to
measure than either variance.
"""

import math
from bisect import bisect_left

import numpy as np

from ..arrays import Floats
from . import chain
from .likelihood import Likelihood

_WIDER = 1.05
_LADDER = [int(step * 10**power) for power in range(9) for step in (1, 1.5, 2, 3, 4, 5, 7)]
_N_RUNS = 256


def shortest(exact: Likelihood, point: Floats, axes: Floats, rng: np.random.Generator) -> int:
    """`axes` span the directions in which the estimate at `point` is free."""
    transition = exact.layout.split(point)[0]
    longest = int(np.diff(exact.passes.series.bounds).max())
    period = chain.period(transition > chain.RARE)
    lengths = [m for m in _LADDER if 2 * len(transition) <= m < longest]
    lengths = [next(n for n in range(m, m + period) if math.gcd(n, period) == 1) for m in lengths]

    n_rows = np.clip(2000 * chain.memory(transition), 1 << 18, 1 << 22)
    exact = exact.shortened(rng)
    long = exact.simulated(point, rng, repeats=math.ceil(n_rows / exact.n_rows))
    edges = np.arange(_N_RUNS + 1) * long.n_rows // _N_RUNS

    def errors(likelihood: Likelihood) -> tuple[Floats, Floats]:
        """What each run of rows adds to each parameter's error, and its model-based variance."""
        inverse = np.linalg.pinv(likelihood.information(point, axes)) @ axes.T
        return likelihood.run_scores(point, axes, edges) @ inverse, np.vecdot(axes, inverse.T)

    best, variance = errors(long)

    def is_enough(m: int) -> bool:
        excess = _N_RUNS * (errors(long.split(m))[0] - best).var(axis=0)
        return bool((excess <= (_WIDER**2 - 1) * abs(variance)).all())

    return [*lengths, longest][bisect_left(lengths, True, key=is_enough)]
