"""Blocks laid side by side in lanes, as the kernels read them."""

from collections.abc import Sequence

import numpy as np

from ..arrays import Array, Flags, Floats, Integers
from ..kernels import transpose
from ..kernels.layout import deal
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
        self.starts, self.lengths = starts, lengths
        self.opening, self.remaining = opening, remaining

        n_tiles = -(-len(starts) * copies // LANES)
        by_block = np.empty((2, len(starts)), np.intp)
        by_lane = np.empty((4, n_tiles, LANES), np.intp)
        self.moves, self.bounds = np.empty((n_tiles, LANES)), np.empty(n_tiles + 1, np.intp)
        blocks = starts, lengths, opening, remaining, (-lengths).argsort(kind="stable")
        self.rows = slice(*deal(*blocks, copies, by_block, by_lane, self.moves, self.bounds))
        self._tile, self._lane = by_block[0], by_block[1]
        self._block, self.lane_opening, self.used = by_lane[0], by_lane[3], by_lane[2] > 0
        self.geometry = by_lane[1], by_lane[2], self.bounds
        self.n_opening = np.bincount(opening, minlength=3).tolist()  # blocks of each kind
        self.n_steps = int(self.bounds[-1])
        self._kept: dict[str, Floats] = {}
        self._windows: dict[tuple[int, bool], Tiles] = {}
        self._pattern: Tiles | None = None

    def filled(self, columns: list[Array], drivers: Sequence[Array]) -> "Tiles":
        """The same layout for other rows."""
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), columns=columns, _drivers=drivers)
        twin._kept, twin._windows, twin._pattern = {}, {}, self
        return twin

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
            self._windows[width, after] = (
                self._pattern.windows(width, after).filled(self.columns, self._drivers)
                if self._pattern
                else _Windows.around(self, min(width, int(self.lengths.max())), after)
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
        for c, column in enumerate(columns):
            rows, own = readable(column[..., self.rows]), starts
            if rows.ndim > 1:
                own = starts + np.arange(LANES) % len(rows) * rows.shape[1]
            transpose.to_tiles(rows.ravel(), own, lengths, bounds, out[c])
        return out


class _Windows(Tiles):
    """Short runs of rows beside seams."""

    @classmethod
    def around(cls, tiles: Tiles, width: int, after: bool) -> "_Windows":
        before = tiles.starts[tiles.opening == CONTINUES] - width
        followed = (tiles.remaining > 0) & after
        starts = np.concatenate([before, (tiles.starts + tiles.lengths)[followed]])
        lengths, zeros = np.full(len(starts), width), np.zeros_like(starts)
        lengths[len(before) :] = np.minimum(tiles.remaining[followed], width)
        return cls(tiles.columns, starts, lengths, zeros, zeros, 1, tiles.keep, tiles._drivers)

    def _gather(self, columns: Sequence[Array], out: Floats) -> Floats:
        """Rows that lie far apart are picked out, lest all those between be converted too."""
        if self.rows.stop - self.rows.start < 8 * self.n_steps * LANES:
            return super()._gather(columns, out)
        first = self.lengths.cumsum() - self.lengths
        rows = np.arange(first[-1] + self.lengths[-1]) + (self.starts - first).repeat(self.lengths)
        for c, column in enumerate(columns):
            picked = readable(column[..., rows].ravel())
            transpose.to_tiles(picked, first[self._block], *self.geometry[1:], out[c])
        return out
