"""Draw the gaps between events, by following every jump of the chain."""

import numpy as np

from ...arrays import Floats, Integers
from ...kernels.jumps import follow_jumps

_AT_ONCE = 1 << 20
_MOST_JUMPS = 1e5  # for each event


def draw(
    switches: Floats, rate: Floats, initial: Floats, bounds: Integers, rng: np.random.Generator
) -> tuple[Floats, Integers]:
    """Each event's gap and state. A sequence starts at each of `bounds` but the last."""
    r, flows = len(rate), switches + np.diag(rate)
    total = flows.sum(axis=1)
    silent = switches / np.where(total > 0, total, 1)[:, None] + np.diag(total == 0)
    if abs(np.linalg.eigvals(silent)).max() > 1 - 1 / _MOST_JUMPS:
        raise ValueError(
            f"This model can fall silent for good, or switch over {_MOST_JUMPS:,.0f} times for "
            "each event, so its events cannot be simulated. Check its rates, or use fewer states."
        )
    cumulative = np.vstack([flows, initial]).cumsum(axis=1)
    cumulative /= cumulative[:, -1:]
    gaps, path = np.zeros(bounds[-1]), np.empty(bounds[-1], dtype=np.intp)
    gaps[bounds[1:] - 1] = np.nan
    row, state, count = 0, r, min(len(gaps) * 5 // 4 + 256, _AT_ONCE)
    while row < len(gaps):
        numbers = rng.random(count), rng.standard_exponential(count)
        row, state = follow_jumps(cumulative, 1 / total, *numbers, row, state, gaps, path)
    return gaps, path
