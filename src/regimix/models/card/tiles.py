"""Chunks as large as a card can hold, whose tiles stay there."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import cupy
import numpy as np

from ...arrays import Array, Floats
from ...kernels.vector_math import LANES
from ..blocks import Chunk, Cut
from ..series import Series
from ..tiles import Tiles

_BLOCKS = 1 << 17  # in a chunk: enough to hide the memory's latency, with few seams to run up to
_SHORTEST = 256
_BYTES_PER_CELL = 64  # a sweep takes about 24 for each row and state; the rest is for the data
_SENT = (
    "opening",
    "remaining",
    "used",
    "lane_opening",
    "moves",
    "bounds",
    "_block",
    "_tile",
    "_lane",
)


class CardTiles(Tiles):
    """The `host`'s tiles, with a copy on the card of all that a sweep reads."""

    def __init__(self, host: Tiles) -> None:
        sent = {name: cupy.asarray(getattr(host, name)) for name in _SENT}
        vars(self).update(vars(host), **sent, _kept={}, _windows={})
        self.host = host

    def windows(self, width: int, after: bool) -> Tiles:
        if (width, after) not in self._windows:
            self._windows[width, after] = CardTiles(self.host.windows(width, after))
        return self._windows[width, after]

    def _tiled(self, name: str, columns: Sequence[Array]) -> Floats:
        if name not in self._kept:
            tiled = self.host._gather(columns, np.empty((len(columns), self.n_steps, LANES)))
            self._kept[name] = cupy.asarray(tiled)
        return self._kept[name]


class _CardChunk(Chunk):
    @cached_property
    def _kept(self) -> Tiles:
        return CardTiles(self._lay_out())


@dataclass(frozen=True)
class CardCut(Cut):
    @classmethod
    def like(cls, cut: Cut, width: int) -> Self:
        """For one model, and rows of `width` states or columns."""
        n_chunks = -(-cut.n_rows * width * _BYTES_PER_CELL // cupy.cuda.Device().mem_info[1])
        longest = max(-(-cut.n_rows // (n_chunks * _BLOCKS)), _SHORTEST)
        if cut.segment <= max(longest, 4 * _SHORTEST):
            longest = cut.segment
        return cls(**vars(replace(cut, n_chunks=n_chunks, longest=longest, keep=True)))

    def chunks(self, series: Series, share: slice | None = None) -> list[Chunk]:
        """Each fills the card, so none is grouped with others."""
        each = super().chunks(series)
        return [_CardChunk(series, one.blocks, one.numbers, 1, keep=True) for one in each]
