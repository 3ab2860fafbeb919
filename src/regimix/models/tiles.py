"""Blocks laid side by side in lanes, as the kernels read them."""

from collections.abc import Sequence

import numpy as np

from ..arrays import Array, Flags, Floats, Integers
from ..kernels import transpose
from ..kernels.memory import readable, scratch
from ..kernels.vector_math import LANES

# How a block opens: at a seam, at the start of a sequence, or at a later segment of one.
CONTINUES, STARTS, RESTARTS = 0, 1, 2


class Tiles:
    """Blocks, longest first so that little is padding. Arguments are per block, in row order."""

    def __init__(
        self,
        columns: list[Array],
        starts: Integers,
        lengths: Integers,
        opening: Integers,
        remaining: Integers,
        copies: int = 1,
        keep: bool = False,
        drivers: Sequence[Array] = (),
    ) -> None:
        self.columns, self.keep, self._drivers = columns, keep, drivers
        self.starts, self.lengths, self.opening, self.remaining = (
            starts,
            lengths,
            opening,
            remaining,
        )
        self.rows = slice(int(starts.min()), int((starts + lengths).max()))

        order = (-lengths).argsort(kind="stable")
        slots = np.arange(-(-len(order) * copies // LANES) * LANES).reshape(-1, LANES) // copies
        self.used = slots < len(order)  # this and the rest are (tiles, 16)
        self._block = order.take(slots, mode="clip")
        self._tile, self._lane = np.divmod(order.argsort() * copies, LANES)
        lane_lengths = lengths[self._block] * self.used
        self.lane_opening = opening[self._block] * self.used
        self.moves = lane_lengths - (remaining[self._block] == 0).astype(float)
        self.bounds = np.concatenate([[0], lane_lengths[:, 0].cumsum()])
        self.geometry = starts[self._block] - self.rows.start, lane_lengths, self.bounds
        self.n_steps = int(self.bounds[-1])
        self._kept: dict[str, Floats] = {}
        self._windows: dict[tuple[int, bool], Tiles] = {}

    def values(self) -> Floats:
        """The observations, (columns, steps, 16)."""
        return self._tiled("values", self.columns)

    def drivers(self) -> Floats:
        """The terms on which each step's move depends, in the same form."""
        return self._tiled("drivers", self._drivers)

    def pack(self, per_block: Floats) -> Floats:
        """(blocks, r) as (tiles, r, 16)."""
        return per_block[self._block].transpose(0, 2, 1).copy()

    def unpack(self, tiled: Floats) -> Floats:
        """(tiles, ..., 16) as (blocks, ...)."""
        return tiled[self._tile, ..., self._lane]

    def slots(self, chosen: Flags) -> tuple[Integers, tuple[Integers, Integers]]:
        """A number from 1 for each tile with a `chosen` block, and 0 for the rest. Then each such
        block's number and lane."""
        slots = np.zeros(len(self.used), dtype=np.intp)
        slots[self._tile[chosen]] = 1
        slots *= slots.cumsum()
        return slots, (slots[self._tile[chosen]], self._lane[chosen])

    def to_rows(self, tiled: Floats, out: Floats) -> None:
        """Write (r, steps, 16) to `out` (rows, r), whose first row is these tiles' first."""
        work = np.empty(transpose.SIDE * len(tiled) + LANES, np.intp)
        transpose.to_rows(tiled, *self.geometry, work, out)

    def row_numbers(self) -> Integers:
        """(steps, 16): each cell's row in the series. Padding counts on from its block."""
        firsts = self.starts[self._block] - self.bounds[:-1, None]
        return firsts.repeat(np.diff(self.bounds), axis=0) + np.arange(self.n_steps)[:, None]

    def closing_at_seams(self) -> Integers:
        """For each such block: its first row, its length, its first step and its lane."""
        blocks = np.array([self.starts, self.lengths, self.bounds[self._tile], self._lane])
        return blocks.T[self.remaining > 0].copy()

    def windows(self, width: int, after: bool) -> "Tiles":
        """The rows just before each opening seam, and then those `after` each closing one."""
        if (width, after) not in self._windows:
            width_before = min(width, int(self.lengths.max()))
            before = self.starts[self.opening == CONTINUES] - width_before
            followed = (self.remaining > 0) & after
            starts = np.concatenate([before, (self.starts + self.lengths)[followed]])
            lengths = np.full(len(starts), width_before)
            lengths[len(before) :] = np.minimum(self.remaining[followed], width_before)
            zeros = np.zeros_like(starts)
            self._windows[width, after] = Tiles(
                self.columns, starts, lengths, zeros, zeros, keep=self.keep, drivers=self._drivers
            )
        return self._windows[width, after]

    def _tiled(self, name: str, columns: Sequence[Array]) -> Floats:
        shape = len(columns), self.n_steps, LANES
        if not self.keep:
            return self._gather(columns, scratch(name, *shape))
        if name not in self._kept:
            self._kept[name] = self._gather(columns, np.empty(shape))
        return self._kept[name]

    def _gather(self, columns: Sequence[Array], out: Floats) -> Floats:
        """A column may hold several series of one shape, (copies, rows): one for each model."""
        starts, lengths, bounds = self.geometry
        for column, target in zip(columns, out, strict=True):
            rows = readable(column[..., self.rows])
            own = np.arange(LANES) % len(rows) * rows.shape[1] if rows.ndim > 1 else 0
            transpose.to_tiles(rows.ravel(), starts + own, lengths, bounds, target)
        return out
