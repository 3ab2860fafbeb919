"""The variance of a sum of scores that depend on their neighbours, without a model for that.

Low-frequency cosine transforms of a stationary series are nearly independent, and each has the
variance of its scaled sum. The mean of their outer products gives intervals a t law, with a degree
of freedom for each. This is known as the equal-weighted cosine estimator.
"""

from collections.abc import Callable

import numpy as np

from ..arrays import Floats, Integers
from ..objective import Variability

_MOST_RUNS = 8192
_MANY_SEQUENCES = 20
_FEWEST_COSINES = 4


def variability(bounds: Integers, run_scores: Callable[[Integers], Floats]) -> Variability:
    """`run_scores(edges)` sums the scores between the rows `edges`; `bounds` part the sequences."""
    from scipy.fft import dct

    n_rows = int(bounds[-1])
    independent = n_rows**2 / np.square(np.diff(bounds), dtype=float).sum() >= _MANY_SEQUENCES
    if independent:  # runs of whole sequences, within which any dependence is allowed
        edges = bounds[_evenly(len(bounds) - 1)]
        df = n_rows**2 / np.square(np.diff(edges), dtype=float).sum() - 1
    else:
        edges = _evenly(n_rows)
    runs = run_scores(edges)
    cosines = dct(runs, axis=0, norm="ortho")[1:]
    if not independent:
        usual = max(min(0.4 * n_rows ** (2 / 3), _MOST_RUNS / 2), _FEWEST_COSINES)
        cosines = cosines[: _flat_band(cosines[: int(usual)] ** 2)]
        df = len(cosines)
    return Variability(
        cosines.T @ cosines * ((len(edges) - 1) / max(len(cosines), 1)), None, df, runs
    )


def _evenly(count: int) -> Integers:
    runs = min(count, _MOST_RUNS)
    return np.arange(runs + 1) * count // runs


def _flat_band(power: Floats) -> int:
    """How many frequencies to use. Long dependence shows as more power in the lowest ones."""
    from scipy.special import fdtrc

    count = len(power)
    while count >= 2 * _FEWEST_COSINES:
        lower = count >> np.arange(1, (count // _FEWEST_COSINES).bit_length())[:, None]
        running = power[:count].cumsum(axis=0)
        below = running[lower[:, 0] - 1]
        ratio = below / lower / ((running[-1] - below) / (count - lower) + 1e-300)
        if (fdtrc(lower, count - lower, ratio) * ratio.size > 0.02).all():
            break
        count //= 2
    return count
