"""A sweep in the order of its rows, as the kernels of the complete-data score read it.

That score has these entries, in order: a count of each move, each state's emission score, and
three sets of r indicators of a block's first state, by how the block opens. The first set marks
the chunk's first row, if that follows a seam. It is no parameter's score: it is what lets this
chunk be joined to the one before.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from ..arrays import Floats, Integers
from ..kernels.memory import scratch, side_by_side
from ..kernels.row_scores import add_row_scores
from ..kernels.vector_math import LANES
from .sweep import Sweep
from .tiles import CONTINUES

_SCORES_AT_ONCE = 1 << 18


class Rows:
    """A state is `negligible` in a row if its posterior is below `precision` times its mean."""

    def __init__(self, sweep: Sweep, precision: float) -> None:
        self.sweep, tiles = sweep, sweep.tiles
        r, k = sweep.batch.n_states, len(sweep.batch.family.entries)
        self.n_own = tiles.rows.stop - tiles.rows.start
        self.count = self.n_own + bool(tiles.remaining[-1])  # a closing seam's move is ours
        self.n_entries = r * (r + k + 3)

        self.smoothed, self.filtered = scratch("by_row", 2, self.n_own + 1, r)
        tiles.to_rows(sweep.smoothed, self.smoothed)
        self.smoothed[-1] = np.exp(tiles.unpack(sweep.exiting + sweep.leaving)[-1])
        tiles.to_rows(sweep.filtered, self.filtered)
        self.negligible = precision * sweep.smoothed.sum(axis=(1, 2)) / (tiles.n_steps * LANES)
        self.transition = sweep.transition[0, ..., 0].copy()
        if sweep.space == "log":
            _leave_log_space(self.filtered[:-1], self.smoothed[:-1] > self.negligible)
            self.transition = np.exp(self.transition)

        fresh = tiles.opening != CONTINUES
        fresh[0] = True
        self.opening = np.zeros(self.count, dtype=np.int32)
        self.opening[tiles.starts[fresh] - tiles.rows.start] = 1 + tiles.opening[fresh]

    def pieces(self, every_row: bool = True) -> Iterator[tuple[Any, ...]]:
        """A kernel's first arguments, for as many rows at a time as the cache holds scores for.

        The scores are of `every_row`, or of those with several states that are not negligible.
        """
        tiles, batch = self.sweep.tiles, self.sweep.batch
        r, k = batch.n_states, len(batch.family.entries)
        at_once = max(_SCORES_AT_ONCE // (r * k), LANES)
        columns = [column[tiles.rows] for column in tiles.columns]
        edges: Sequence[int] = range(self.count)
        if not every_row:
            scored = np.flatnonzero((self.smoothed[: self.count] > self.negligible).sum(axis=1) > 1)
            columns = [column[scored[scored < self.n_own]] for column in columns]
            edges = [0, *scored[1:].tolist()]
        for number, (first, last) in enumerate(pairwise([*edges[::at_once], self.count])):
            some = [column[number * at_once :][:at_once] for column in columns]
            values = side_by_side(some, min(len(some[0]) + 1, at_once))
            scores = batch.family.scores(batch.emission, values).reshape(r, k, -1)
            yield first, last, self.smoothed, self.filtered, self.transition, scores, self.opening

    def run_scores(self, edges: Integers) -> tuple[slice, Floats]:
        """Of the runs between the series' rows `edges`: those that reach into this chunk, and the
        posterior mean of their complete-data scores here."""
        rows = self.sweep.tiles.rows
        runs = slice(edges.searchsorted(rows.start, "right") - 1, edges.searchsorted(rows.stop))
        out = np.zeros((runs.stop - runs.start, self.n_entries))
        for piece in self.pieces():
            add_row_scores(*piece, edges[runs.start : runs.stop + 1] - rows.start, out)
        return runs, out


def _leave_log_space(filtered: Floats, matters: Floats) -> None:
    """Only ratios within a row count, so scale each by its likeliest state that matters."""
    filtered -= np.where(matters, filtered, -1e300).max(axis=1, keepdims=True)
    np.exp(np.minimum(filtered, 200.0), out=filtered)
