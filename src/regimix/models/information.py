"""A chunk's share of the missing information, and how neighbouring shares join."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Integers
from ..kernels.information import RANK, add_pending, adding_score_variance, gather_symmetric
from ..kernels.memory import scratch
from ..kernels.vector_math import LANES
from . import lane_variance
from .rows import Rows
from .sweep import Sweep

_MANY_ENTRIES = 8  # in a state's emission score


@dataclass(frozen=True)
class ScoreVariance:
    """It is `half + half.T`, less the expected counts on the diagonal of moves and first states."""

    half: Floats
    drift: Floats  # (r, entries): how the score's mean depends on the state after the last row
    places: Integers  # where each entry, in the order that `rows` gives, stands in those two

    def __add__(self, later: "ScoreVariance") -> "ScoreVariance":
        """Given the state at the seam, the two sides are independent."""
        r = len(self.drift)
        seam = self.places[-3 * r : -2 * r]
        half, drift = self.half + later.half, later.drift.copy()
        half[seam], half[:, seam], drift[:, seam] = self.half[seam], self.half[:, seam], 0.0
        if len(states := np.flatnonzero(self.drift.any(axis=1))):
            across = later.half[seam[states]] + later.half[:, seam[states]].T
            across[:, seam] = 0.0
            moved = np.flatnonzero(self.drift.any(axis=0))
            half[moved] += np.einsum("ja,jb->ab", self.drift[states][:, moved], across)
            drift += np.einsum("ij,ja->ia", later.drift[:, seam[states]], self.drift[states])
        return ScoreVariance(half, drift, self.places)

    def matrix(self, entries: Integers, scale: Floats) -> Floats:
        """Of those `entries`, each times its `scale`."""
        out = np.empty((len(entries), len(entries)))
        gather_symmetric(self.half, self.places[entries], scale, out)
        return out


def score_variance(sweep: Sweep, precision: float) -> ScoreVariance:
    """A row may skip a state whose posterior is below `precision` times its mean posterior."""
    r, k = sweep.batch.n_states, len(sweep.batch.family.entries)
    cells = np.arange(r * -(-(r + 3 + k + (k >= _MANY_ENTRIES)) // LANES) * LANES).reshape(r, -1)
    parts = cells[:, :r], cells[:, r + 3 : r + 3 + k], cells[:, r : r + 3].T
    places = np.concatenate(parts, axis=None)
    if not lane_variance.suits(sweep, precision):
        return ScoreVariance(*_by_rows(sweep, precision, cells), places)
    half, drift = np.zeros((cells.size, cells.size)), np.zeros((r, cells.size))
    half[places[:, None], places], drift[:, places] = lane_variance.in_lanes(sweep)
    return ScoreVariance(half, drift, places)


def _by_rows(sweep: Sweep, precision: float, cells: Integers) -> tuple[Floats, Floats]:
    rows, entries = Rows(sweep, precision), sweep.batch.family.entries
    (r, size), k = cells.shape, len(entries)
    width, deferred = r * size, k >= _MANY_ENTRIES
    every_row = not deferred or any(entry.is_closed for entry in entries)

    half, diagonal = np.zeros((width, width)), np.zeros(width)
    drift, work = scratch("drift", 2, r + 1, width), scratch("emissions", r + 1, size)
    pending, counts = scratch("pending", r, r, 2, RANK * deferred, size), np.zeros((r, r), np.intp)
    drift[:] = work[:] = pending[:] = 0.0
    listed, passed = np.zeros((3, r + 1), np.intp), np.zeros((r, r))
    light = 2 * min(precision, 1e-3) ** 2 * rows.count  # no standard error then moves by 0.2%
    carried = drift, listed, work, np.empty((r, r)), pending, counts, passed, half, diagonal
    for piece in rows.pieces(every_row):
        adding_score_variance(deferred)(*piece, rows.negligible, light, every_row, *carried)
    if deferred:
        add_pending(pending, counts, k, half)
    half.flat[:: width + 1] += diagonal / 2

    parity = (rows.count - 1) % 2
    in_doubt, live = listed[parity, : listed[parity, r]], listed[2, : listed[2, r]]
    onwards = np.zeros((r, width))
    if sweep.tiles.remaining[-1] and len(in_doubt) > 1:
        held = np.ix_(in_doubt, cells[live].ravel())
        onwards[held] = (drift[parity, :r] - drift[parity, r])[held]
    return half, onwards
