"""A pass over a whole series: meet the seams in the cheapest way, and fold the chunks' results."""

import operator
from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial, reduce
from typing import Any, ClassVar, NamedTuple

import numpy as np

from ..arrays import Array, Integers
from ..engines import Threads
from ..kernels.lanes import Space
from ..kernels.vector_math import LANES
from ..stored import Shares
from . import seams
from .blocks import WIDTHS, Chunk, Cut
from .job import Job, Result, confirmed
from .seams import Messages, SeamError, Transfer
from .series import Series
from .stored_series import StoredSeries, Stretch
from .sweep import Batch, Sweep

Work = Callable[[Threads, list[Chunk]], Generator[Any, None, None]]  # a result for each chunk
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
    most_models: ClassVar[int] = LANES  # in a batch
    _widths: list[int] = field(default_factory=lambda: [*WIDTHS])  # one that failed is dropped
    _cuts: dict[int, Cut] = field(default_factory=dict)
    _chunks: dict[Cut, list[Chunk]] = field(default_factory=dict)

    def run(
        self,
        batch: Batch,
        finish: Callable[[Sweep], Result],
        combine: Callable[[Result, Result], Result] = lambda left, right: left,
        **how: Any,
    ) -> Result:
        """Call `finish` on each chunk's sweep, and `combine` its results from left to right.

        Both may be sent to a cluster, so they should not refer to the series. `how` is for `Job`.
        """
        cut, job = self._cut(batch), Job(batch, finish, **how)
        while cut.has_seams and self._widths:
            guessed = partial(job.by_guessing, self._widths[0])
            try:
                return self._fold(cut, guessed, partial(confirmed, combine)).result
            except SeamError:
                del self._widths[0]
        return self._fold(cut, self._surely(cut, job), combine)

    def pieces(
        self, batch: Batch, finish: Callable[[Sweep], Array], empty: Array, **how: Any
    ) -> Pieces:
        """The rows that `finish` gives, after a like `run` has shown how the seams can be met."""
        series = self.series
        assert isinstance(series, StoredSeries)
        cut, job = self._cut(batch), Job(batch, finish, **how)
        guessing = cut.has_seams and bool(self._widths)
        work = partial(job.by_guessing, self._widths[0]) if guessing else self._surely(cut, job)

        def make(stretch: Stretch) -> Array:
            parts = work(Threads(1), cut.chunks(stretch.series, stretch.rows))
            return np.concatenate([empty, *(part.result if guessing else part for part in parts)])

        return Pieces(series.stretches, make, cut.lengths(series, series.shares.edges), empty)

    def loglik(self, batch: Batch, space: Space = "linear") -> float:
        """For one model, without the family's constant."""
        return self.run(batch, Sweep.loglik, operator.add, both_ways=False, space=space)

    def _cut(self, batch: Batch) -> Cut:
        if batch.size not in self._cuts:
            how = self.block, batch.n_states, batch.size, self.reuse
            self._cuts[batch.size] = Cut.of(self.series, *how)
        return self._cuts[batch.size]

    def _fold(self, cut: Cut, work: Work, combine: Callable[..., Any]) -> Any:
        """Stored rows are folded within each share first, where it lies."""
        if isinstance(self.series, StoredSeries):
            parts = self.series.stretches.map(partial(_fold_share, cut, work, combine))
        else:
            if cut not in self._chunks:
                self._chunks[cut] = cut.chunks(self.series)
            parts = work(self.engine, self._chunks[cut])
        with closing(parts):  # a failed attempt must not write over the next one's results
            return reduce(combine, (part for part in parts if part is not _NO_BLOCKS))

    def _surely(self, cut: Cut, job: Job) -> Work:
        """What to do with the chunks, with no guessing."""
        if not cut.has_seams:
            return partial(_each, job.without_seams)
        ends = Messages(*np.zeros((2, job.batch.n_states)))
        if isinstance(self.series, StoredSeries):  # its blocks' matrices are too many to gather
            products = self._fold(cut, partial(_each, job.product), operator.iadd)
            rows, *runs = map(np.array, zip(*products, strict=True))
            outer = seams.scan(Transfer(*runs), job.space, ends)
            return partial(_each, partial(job.by_scanning, rows, outer))
        transfers = self._fold(cut, partial(_each, job.transfer), operator.iadd)
        blocks = Transfer(*map(np.concatenate, zip(*transfers, strict=True)))
        return partial(_each, partial(job.given, seams.scan(blocks, job.space, ends)))


def _each(
    task: Callable[[Chunk], Any], engine: Threads, chunks: list[Chunk]
) -> Generator[Any, None, None]:
    return engine.map(task, chunks)


def _fold_share(cut: Cut, work: Work, combine: Callable[..., Any], stretch: Stretch) -> Any:
    chunks = cut.chunks(stretch.series, stretch.rows)
    return reduce(combine, work(Threads(1), chunks)) if chunks else _NO_BLOCKS
