"""A pass over a whole series: sweep every chunk, with the right messages, and fold the results."""

import operator
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial, reduce, wraps
from typing import Any, NamedTuple, TypeVar

import numpy as np

from ..arrays import Array, Floats, Integers
from ..engines import Threads
from ..kernels.lanes import Space
from ..stored import Shares
from . import seams
from .blocks import WIDTHS, Chunk, Cut
from .seams import Messages, SeamError, Transfer
from .series import Series
from .stored_series import StoredSeries, Stretch
from .sweep import Batch, Sweep, UnderflowError

Result = TypeVar("Result")
Guessed = tuple[Any, Floats, Floats | None]  # a result, and the beliefs at its rows' two ends
_NO_BLOCKS = ...  # the result of a share in which none begins


class Pieces(NamedTuple):
    """A result for each row of a stored series, which `make` works out for a share on request."""

    shares: Shares
    make: Callable[[Stretch], Array]
    lengths: Integers
    empty: Array  # no rows of it


@dataclass
class Passes:
    """`block` is the split likelihood's m, or None for the exact likelihood.

    A batch of several models has no seams: each of its segments stays in one lane.
    """

    series: Series
    block: int | None
    engine: Threads
    reuse: bool = False
    _widths: list[int] = field(default_factory=lambda: [*WIDTHS])  # one that failed is dropped
    _cuts: dict[int, Cut] = field(default_factory=dict)
    _chunks: dict[Cut, list[Chunk]] = field(default_factory=dict)

    def run(
        self,
        batch: Batch,
        finish: Callable[[Sweep], Result],
        combine: Callable[[Result, Result], Result] = lambda left, right: left,
        *,
        both_ways: bool,
        space: Space = "linear",
    ) -> Result:
        """Call `finish` on each chunk's sweep, and `combine` its results from left to right.

        Both may be sent to a cluster, so they should not refer to the series.
        """
        cut, job = self._cut(batch), _Job(batch, finish, both_ways, space)
        while cut.has_seams and self._widths:
            guessed = partial(job.by_guessing, self._widths[0])
            try:
                return self._fold(cut, guessed, partial(_confirmed, combine))[0]
            except SeamError:
                del self._widths[0]
        return self._fold(cut, self._surely(cut, job), combine)

    def pieces(
        self,
        batch: Batch,
        finish: Callable[[Sweep], Array],
        empty: Array,
        *,
        both_ways: bool,
        space: Space = "linear",
    ) -> Pieces:
        """The rows that `finish` gives, after a like `run` has shown how the seams can be met."""
        series = self.series
        assert isinstance(series, StoredSeries)
        cut, job, widths = self._cut(batch), _Job(batch, finish, both_ways, space), [*self._widths]
        rows = None if cut.has_seams and widths else self._surely(cut, job)

        def make(stretch: Stretch) -> Array:
            each = map(
                rows or (lambda chunk: job.by_guessing(widths[0], chunk)[0]),
                cut.chunks(stretch.series, stretch.rows),
            )
            return np.concatenate([empty, *each])

        return Pieces(series.stretches, make, cut.lengths(series, series.shares.edges), empty)

    def loglik(self, batch: Batch, space: Space = "linear") -> float:
        """For one model, without the family's constant."""
        return self.run(
            batch, lambda s: s.lane_logliks.sum(), operator.add, both_ways=False, space=space
        )

    def _cut(self, batch: Batch) -> Cut:
        if batch.size not in self._cuts:
            how = self.block, batch.n_states, batch.size, self.reuse
            self._cuts[batch.size] = Cut.of(self.series, *how)
        return self._cuts[batch.size]

    def _fold(self, cut: Cut, work: Callable[[Chunk], Any], combine: Callable[..., Any]) -> Any:
        """Stored rows are folded within each share first, where it lies."""
        if isinstance(self.series, StoredSeries):
            parts = self.series.stretches.map(partial(_fold_share, cut, work, combine))
        else:
            if cut not in self._chunks:
                self._chunks[cut] = cut.chunks(self.series)
            parts = self.engine.map(work, self._chunks[cut])
        with closing(parts):  # a failed attempt must not write over the next one's results
            return reduce(combine, (part for part in parts if part is not _NO_BLOCKS))

    def _surely(self, cut: Cut, job: "_Job") -> Callable[[Chunk], Any]:
        """What to do with a chunk, with no guessing."""
        if not cut.has_seams:
            return job.without_seams
        zeros, rows = np.zeros(job.batch.n_states), np.zeros(1, dtype=np.intp)
        outer = Messages(zeros[None], zeros[None])
        if cut.n_chunks > 1 or isinstance(self.series, StoredSeries):
            products = zip(*self._fold(cut, job.product, operator.iadd), strict=True)
            rows, *runs = map(np.array, products)
            outer = seams.scan(Transfer(*runs), job.space, Messages(zeros, zeros))
        return partial(job.by_scanning, rows, outer)


def _fold_share(
    cut: Cut, work: Callable[[Chunk], Any], combine: Callable[..., Any], stretch: Stretch
) -> Any:
    chunks = cut.chunks(stretch.series, stretch.rows)
    return reduce(combine, map(work, chunks)) if chunks else _NO_BLOCKS


def _confirmed(combine: Callable[..., Any], left: Guessed, right: Guessed) -> Guessed:
    """Neighbours' results as one, once the seam between them is confirmed."""
    if left[2] is not None:
        seams.confirm(left[2], right[1])
    return combine(left[0], right[0]), left[1], right[2]


def _with_fallback(method: Callable[..., Result]) -> Callable[..., Result]:
    """Give a method the job's space, and log space if it underflows there."""

    @wraps(method)  # a cluster finds it by name
    def guarded(job: "_Job", *arguments: Any) -> Result:
        try:
            return method(job, job.space, *arguments)
        except UnderflowError:
            return method(job, "log", *arguments)

    return guarded


@dataclass(frozen=True)
class _Job:
    """What a pass does with one chunk."""

    batch: Batch
    finish: Callable[[Sweep], Any]
    both_ways: bool
    space: Space

    @_with_fallback
    def without_seams(self, space: Space, chunk: Chunk) -> Any:
        return self.finish(self._complete(Sweep(self.batch, chunk.tiles(), space)))

    @_with_fallback
    def by_guessing(self, space: Space, width: int, chunk: Chunk) -> Guessed:
        tiles = chunk.tiles()
        messages = seams.guess(self.batch, tiles, space, width, self.both_ways)
        sweep = self._complete(Sweep(self.batch, tiles, space), *messages)
        start, end = seams.beliefs(sweep, self.both_ways)
        inner = tiles.remaining[:-1] > 0
        seams.confirm(end[:-1][inner], start[1:][inner])
        return self.finish(sweep), start[0], end[-1] if tiles.remaining[-1] else None

    @_with_fallback
    def product(self, space: Space, chunk: Chunk) -> list[tuple[int, Floats, bool, bool]]:
        sweep = Sweep(self.batch, chunk.tiles(), space)
        return [(sweep.tiles.rows.start, *seams.product(seams.transfer(sweep), space))]

    @_with_fallback
    def by_scanning(self, space: Space, rows: Integers, outer: Messages, chunk: Chunk) -> Any:
        """`outer` has the messages of the chunks that begin at `rows`."""
        sweep = Sweep(self.batch, chunk.tiles(), space)
        number = rows.searchsorted(sweep.tiles.rows.start)
        outer = Messages(outer.entering[number], outer.leaving[number])
        messages = seams.scan(seams.transfer(sweep), space, outer)
        return self.finish(self._complete(sweep, *messages))

    def _complete(
        self, sweep: Sweep, entering: Floats | None = None, leaving: Floats | None = None
    ) -> Sweep:
        sweep.forward(entering, final=not self.both_ways)
        if self.both_ways:
            sweep.backward(leaving)
        return sweep
