"""A chunk's share of the missing information, and how neighbouring shares join.

The complete-data score has these entries, in order: a count of each move, each state's emission
score, and three sets of r indicators of a block's first state, by how the block opens. The first
set marks the chunk's first row, if that follows a seam. It is no parameter's score: it is what
lets this chunk be joined to the one before.
"""

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats
from ..kernels.information import adding_score_variance
from ..kernels.memory import scratch, side_by_side
from ..kernels.vector_math import LANES
from .sweep import Sweep
from .tiles import CONTINUES

_SCORES_AT_ONCE = 1 << 18


@dataclass(frozen=True)
class ScoreVariance:
    matrix: Floats  # less the expected counts, on the diagonal of moves and first states
    drift: Floats  # (r, entries): how the score's mean depends on the state after the last row

    def __add__(self, later: "ScoreVariance") -> "ScoreVariance":
        """Given the state at the seam, the two sides are independent."""
        r = len(self.drift)
        seam = slice(-3 * r, -2 * r)
        across = self.drift.T @ later.matrix[seam]
        matrix = self.matrix + later.matrix + across + across.T
        return ScoreVariance(matrix, later.drift + later.drift[:, seam] @ self.drift)


def score_variance(sweep: Sweep, precision: float) -> ScoreVariance:
    """A row skips a state whose posterior is below `precision` times its mean posterior."""
    tiles, family = sweep.tiles, sweep.batch.family
    r, k = sweep.batch.n_states, len(family.entries)
    n_own = tiles.rows.stop - tiles.rows.start
    n_rows = n_own + bool(tiles.remaining[-1])  # the move across a closing seam belongs here

    smoothed, filtered = scratch("by_row", 2, n_own + 1, r)
    tiles.to_rows(sweep.smoothed, smoothed)
    smoothed[-1] = np.exp(tiles.unpack(sweep.exiting + sweep.leaving)[-1])
    tiles.to_rows(sweep.filtered, filtered)
    negligible = precision * sweep.smoothed.sum(axis=(1, 2)) / (tiles.n_steps * LANES)
    transition = sweep.transition[0, ..., 0].copy()
    if sweep.space == "log":
        _leave_log_space(filtered[:-1], smoothed[:-1] > negligible)
        transition = np.exp(transition)

    fresh = tiles.opening != CONTINUES
    fresh[0] = True
    opening = np.zeros(n_rows, dtype=np.int32)
    opening[tiles.starts[fresh] - tiles.rows.start] = r * (r + k + tiles.opening[fresh])
    width = -(-r * (r + k + tiles.opening.max() + 1) // LANES) * LANES

    work = scratch("variance", 2 * r + 2 + width, width)
    work[:] = 0
    drift, half, diagonal = work[:-width].reshape(2, r + 1, width), work[-width:], np.zeros(width)
    active = np.tile(np.arange(r + 1, dtype=np.uint32), (2, 1))
    add_score_variance = adding_score_variance(k if (r, width) == (2, LANES) else 0)
    at_once = max(_SCORES_AT_ONCE // (r * k), LANES)
    for first in range(0, n_rows, at_once):
        last = min(first + at_once, n_rows)
        rows = slice(tiles.rows.start + first, tiles.rows.start + min(last, n_own))
        values = side_by_side([column[rows] for column in tiles.columns], last - first)
        scores = family.scores(sweep.batch.emission, values).reshape(r, k, -1)
        add_score_variance(
            first,
            last,
            smoothed,
            filtered,
            transition,
            scores,
            opening,
            negligible,
            drift,
            active,
            np.empty((r, r)),
            half,
            diagonal,
        )

    n_entries = r * (r + k + 3)
    held = min(width, n_entries)
    result = ScoreVariance(np.zeros((n_entries, n_entries)), np.zeros((r, n_entries)))
    result.matrix[:held, :held] = (half + half.T + np.diag(diagonal))[:held, :held]
    parity = (n_rows - 1) % 2
    in_doubt = active[parity, : active[parity, r]]
    if tiles.remaining[-1] and len(in_doubt) > 1:
        result.drift[in_doubt, :held] = (drift[parity, in_doubt] - drift[parity, r])[:, :held]
    return result


def _leave_log_space(filtered: Floats, matters: Floats) -> None:
    """Only ratios within a row count, so scale each by its likeliest state that matters."""
    filtered -= np.where(matters, filtered, -1e300).max(axis=1, keepdims=True)
    np.exp(np.minimum(filtered, 200.0), out=filtered)
