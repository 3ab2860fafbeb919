"""Cut a series into blocks, and the blocks into chunks that a thread can work on.

A *segment* is a run of rows that the likelihood treats as independent of the others: a whole
sequence for the exact likelihood, or m rows of one for the split likelihood. A long segment is
cut further, into *blocks* that fill the lanes; these meet at *seams*.
"""

from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from itertools import pairwise

import numpy as np

from ..arrays import Integers
from ..calendar import Timeline
from ..kernels.vector_math import LANES
from .series import Series
from .tiles import CONTINUES, RESTARTS, STARTS, Tiles

_CHUNK_CELLS = 1 << 19  # rows x states in a chunk: its buffers should stay in the cache
_SHORTEST, _LONGEST = 256, 4096  # rows in a block, where a segment must be cut
_KEEP_CELLS = 1 << 22  # up to this size, a series' tiles are kept from pass to pass
_FEW_BLOCKS = 512
_GROUP = 8  # chunks
WIDTHS = 64, 512  # how many rows to run up to a seam
OVERLAP = _LONGEST + 2 * WIDTHS[-1]  # a stored share's last block, and a run-up on either side


class Blocks:
    """Numbers the blocks from the start of each sequence, without listing them."""

    def __init__(self, series: Series, segment: int, longest: int) -> None:
        self.series, self.segment = series, segment
        self.pieces = -(-segment // longest)
        self.length = -(-segment // self.pieces)
        whole, rest = divmod(series.lengths, segment)
        self.before = np.zeros(len(whole) + 1, np.intp)  # blocks before each sequence
        np.add.accumulate(whole * self.pieces - (-rest // self.length), out=self.before[1:])

    def __len__(self) -> int:
        return int(self.before[-1])

    def holding(self, rows: Integers) -> Integers:
        """The numbers of the blocks that hold `rows`."""
        sequence = self.series.bounds.searchsorted(rows, side="right") - 1
        segment, offset = np.divmod(rows - self.series.bounds[sequence], self.segment)
        return self.before[sequence] + segment * self.pieces + offset // self.length

    def preceding(self, rows: Integers) -> Integers:
        """How many blocks begin before `rows`."""
        return np.where(rows > 0, self.holding(np.maximum(rows - 1, self.series.bounds[0])) + 1, 0)

    def locate(self, numbers: Integers) -> tuple[Integers, Integers, Integers, Integers]:
        """Each block's first row, its length, how it opens, and the rows left in its segment."""
        series = self.series
        if len(self) == len(series.resumed):  # each sequence is one block
            opening = STARTS + series.resumed[numbers] * (RESTARTS - STARTS)
            return series.bounds[numbers], series.lengths[numbers], opening, numbers * 0
        bounds, sequence = series.bounds, self.before.searchsorted(numbers, side="right") - 1
        segment, piece = np.divmod(numbers - self.before[sequence], self.pieces)
        segment_start = bounds[sequence] + segment * self.segment
        starts = segment_start + piece * self.length
        available = np.minimum(segment_start + self.segment, bounds[sequence + 1]) - starts
        lengths = np.minimum(available, self.length)
        fresh = np.where((segment > 0) | series.resumed[sequence], RESTARTS, STARTS)
        return starts, lengths, np.where(piece > 0, CONTINUES, fresh), available - lengths


@dataclass(frozen=True, eq=False)
class Chunk:
    """Consecutive blocks. Each stands in `copies` lanes, one for each model of a batch."""

    series: Series
    blocks: Blocks
    numbers: range
    copies: int
    keep: bool
    group: "Chunk | None" = None  # it and some neighbours as one, whose seams are guessed together
    pattern: Tiles | None = None  # its layout, if that is known already

    def tiles(self) -> Tiles:
        """The layout of many short blocks takes as much memory as their rows."""
        return self._kept if self.keep or len(self.numbers) <= _FEW_BLOCKS else self._lay_out()

    @cached_property
    def _kept(self) -> Tiles:
        return self._lay_out()

    def _lay_out(self) -> Tiles:
        series = self.series
        if self.pattern is not None:
            return self.pattern.filled(series.columns, series.drivers)
        located = self.blocks.locate(np.arange(self.numbers.start, self.numbers.stop))
        return Tiles(series.columns, *located, self.copies, self.keep, series.drivers)


@dataclass(frozen=True)
class Cut:
    """Chunks of equal size, chosen by the problem alone and never by the number of threads."""

    n_rows: int
    n_chunks: int
    segment: int
    longest: int  # rows in a block
    copies: int
    keep: bool

    @classmethod
    def of(
        cls, series: Series, segment: int | None, n_states: int, copies: int, reuse: bool
    ) -> "Cut":
        n_rows = len(series)
        cells = n_rows * copies * max(n_states, len(series.columns))
        alone = _CHUNK_CELLS // (3 if copies == 1 else 1)  # less is not worth waking a thread for
        n_chunks = 1 if cells < alone else 2 * -(-cells // (2 * _CHUNK_CELLS))
        most = n_rows if len(series.resumed) == 1 else int(series.lengths.max())
        segment = min(segment or n_rows, most)
        longest = segment
        if copies == 1 and segment > 4 * _SHORTEST:
            n_blocks = n_chunks * LANES * -(-n_rows // (n_chunks * LANES * _LONGEST))
            longest = max(-(-n_rows // n_blocks), _SHORTEST)
        keep = reuse and n_rows * copies * len(series.columns) <= _KEEP_CELLS
        return cls(n_rows, n_chunks, segment, longest, copies, keep)

    @property
    def has_seams(self) -> bool:
        return self.segment > self.longest

    def chunks(self, series: Series, share: slice | None = None) -> list[Chunk]:
        """Of the whole series, or of a stored `share` of its rows."""
        is_lone = len(series.resumed) == 1 and not (share or series.resumed[0])
        if is_lone and self.n_chunks == 1 and self.segment == self.n_rows < _CHUNK_CELLS:
            blocks, pattern = _lone_sequence(self)
            how = self.copies, self.keep, None, pattern
            return [Chunk(series, blocks, range(len(blocks)), *how)]
        blocks, per_tile = Blocks(series, self.segment, self.longest), LANES // self.copies
        low, high, first, last = 0, self.n_rows, 0, len(blocks)
        if share is not None:
            low, high = ends = self._owned(np.array([share.start, share.stop]))
            first, last = blocks.preceding(ends).tolist()
        edges = {first, last}
        if (count := -(-self.n_chunks * int(high - low) // self.n_rows)) > 1:
            inner = blocks.holding(low + np.arange(1, count) * (high - low) // count) - first
            inner = (inner + per_tile // 2) // per_tile * per_tile + first
            edges.update(np.clip(inner, first, last).tolist())
        between = partial(Chunk, series, blocks, copies=self.copies, keep=self.keep and not share)
        numbers = [range(*pair) for pair in pairwise(sorted(edges))]
        if len(numbers) < 2 or not self.has_seams:
            return [*map(between, numbers)]
        groups = (numbers[n : n + _GROUP] for n in range(0, len(numbers), _GROUP))
        wholes = ((between(range(some[0].start, some[-1].stop)), some) for some in groups)
        return [between(own, group=whole) for whole, some in wholes for own in some]

    def lengths(self, series: Series, edges: Integers) -> Integers:
        """How many rows the chunks of each share between `edges` hold."""
        blocks = Blocks(series, self.segment, self.longest)
        numbers = blocks.preceding(self._owned(edges))
        starts = blocks.locate(numbers[numbers < len(blocks)])[0]
        starts = np.pad(starts, (0, len(edges) - len(starts)), constant_values=self.n_rows)
        return starts[1:] - starts[:-1]

    def _owned(self, edges: Integers) -> Integers:
        """A share has the blocks whose run-up begins in it."""
        return np.where(edges > 0, np.minimum(edges + WIDTHS[-1], self.n_rows), 0)


@lru_cache(32)
def _lone_sequence(cut: Cut) -> tuple[Blocks, Tiles]:
    """A short sequence takes longer to lay out than to sweep, and others as long often follow."""
    series = Series([], Timeline(np.array([0, cut.n_rows])), np.zeros(1, dtype=bool))
    blocks = Blocks(series, cut.segment, cut.longest)
    return blocks, Chunk(series, blocks, range(len(blocks)), cut.copies, cut.keep).tiles()
