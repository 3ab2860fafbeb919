"""Cut a series into blocks, and the blocks into chunks that a thread can work on.

A *segment* is a run of rows that the likelihood treats as independent of the others: a whole
sequence for the exact likelihood, or m rows of one for the split likelihood. A long segment is
cut further, into *blocks* that fill the lanes; these meet at *seams*.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from ..arrays import Integers
from ..kernels.vector_math import LANES
from .series import Series
from .tiles import CONTINUES, RESTARTS, STARTS, Tiles

_CHUNK_CELLS = 1 << 19  # rows x states in a chunk: its buffers should stay in the cache
_SHORTEST, _LONGEST = 256, 4096  # rows in a block, where a segment must be cut
_KEEP_CELLS = 1 << 22  # up to this size, a series' tiles are kept from pass to pass


class Blocks:
    """Numbers the blocks from the start of each sequence, without listing them."""

    def __init__(self, series: Series, segment: int, longest: int) -> None:
        self.series, self.segment = series, segment
        self.pieces = -(-segment // longest)
        self.length = -(-segment // self.pieces)
        self.have_seams = self.pieces > 1
        whole, rest = np.divmod(np.diff(series.bounds), segment)
        counts = whole * self.pieces - (-rest // self.length)
        self.before = np.concatenate([[0], counts.cumsum()])  # blocks before each sequence

    def __len__(self) -> int:
        return int(self.before[-1])

    def holding(self, rows: Integers) -> Integers:
        """The numbers of the blocks that hold `rows`."""
        sequence = self.series.bounds.searchsorted(rows, side="right") - 1
        segment, offset = np.divmod(rows - self.series.bounds[sequence], self.segment)
        return self.before[sequence] + segment * self.pieces + offset // self.length

    def locate(self, numbers: Integers) -> tuple[Integers, Integers, Integers, Integers]:
        """Each block's first row, its length, how it opens, and the rows left in its segment."""
        bounds, sequence = self.series.bounds, self.before.searchsorted(numbers, side="right") - 1
        segment, piece = np.divmod(numbers - self.before[sequence], self.pieces)
        segment_start = bounds[sequence] + segment * self.segment
        starts = segment_start + piece * self.length
        available = np.minimum(segment_start + self.segment, bounds[sequence + 1]) - starts
        lengths = np.minimum(available, self.length)
        fresh = np.where((segment > 0) | self.series.resumed[sequence], RESTARTS, STARTS)
        return starts, lengths, np.where(piece > 0, CONTINUES, fresh), available - lengths


@dataclass(frozen=True)
class Chunk:
    """Consecutive blocks. Each stands in `copies` lanes, one for each model of a batch."""

    blocks: Blocks
    numbers: range
    copies: int
    keep: bool

    def tiles(self) -> Tiles:
        return self._kept if self.keep else self._lay_out()

    @cached_property
    def _kept(self) -> Tiles:
        return self._lay_out()

    def _lay_out(self) -> Tiles:
        series, numbers = self.blocks.series, np.arange(self.numbers.start, self.numbers.stop)
        located = self.blocks.locate(numbers)
        return Tiles(series.columns, *located, self.copies, self.keep, series.drivers)


def cut(
    series: Series, segment: int | None, n_states: int, copies: int, reuse: bool
) -> list[Chunk]:
    """Chunks of equal size, chosen by the problem alone and never by the number of threads."""
    n_rows = len(series)
    cells = n_rows * copies * max(n_states, len(series.columns))
    n_chunks = 1 if cells < _CHUNK_CELLS // 3 else 2 * -(-cells // (2 * _CHUNK_CELLS))
    segment = min(segment or n_rows, int(np.diff(series.bounds).max()))
    longest = segment
    if copies == 1 and segment > 4 * _SHORTEST:
        n_blocks = n_chunks * LANES * -(-n_rows // (n_chunks * LANES * _LONGEST))
        longest = max(-(-n_rows // n_blocks), _SHORTEST)
    blocks = Blocks(series, segment, longest)
    per_tile = LANES // copies
    inner = blocks.holding(np.arange(1, n_chunks) * n_rows // n_chunks)
    inner = np.minimum((inner + per_tile // 2) // per_tile * per_tile, len(blocks))
    keep = reuse and n_rows * copies * len(series.columns) <= _KEEP_CELLS
    edges = sorted({0, *inner.tolist(), len(blocks)})
    return [Chunk(blocks, range(*pair), copies, keep) for pair in pairwise(edges)]
