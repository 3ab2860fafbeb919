"""A chunk's share of the missing information, and how neighbouring shares join."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats
from ..kernels.information import adding_score_variance
from ..kernels.memory import scratch
from ..kernels.vector_math import LANES
from .rows import Rows
from .sweep import Sweep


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
    tiles, rows = sweep.tiles, Rows(sweep, precision)
    r, k = sweep.batch.n_states, len(sweep.batch.family.entries)
    width = -(-r * (r + k + tiles.opening.max() + 1) // LANES) * LANES

    work = scratch("variance", 2 * r + 2 + width, width)
    work[:] = 0
    drift, half, diagonal = work[:-width].reshape(2, r + 1, width), work[-width:], np.zeros(width)
    active = np.tile(np.arange(r + 1, dtype=np.uint32), (2, 1))
    add_score_variance = adding_score_variance(k if (r, width) == (2, LANES) else 0)
    for piece in rows.pieces():
        add_score_variance(*piece, rows.negligible, drift, active, np.empty((r, r)), half, diagonal)

    n_entries = rows.n_entries
    held = min(width, n_entries)
    result = ScoreVariance(np.zeros((n_entries, n_entries)), np.zeros((r, n_entries)))
    result.matrix[:held, :held] = (half + half.T + np.diag(diagonal))[:held, :held]
    parity = (rows.count - 1) % 2
    in_doubt = active[parity, : active[parity, r]]
    if tiles.remaining[-1] and len(in_doubt) > 1:
        result.drift[in_doubt, :held] = (drift[parity, in_doubt] - drift[parity, r])[:, :held]
    return result
