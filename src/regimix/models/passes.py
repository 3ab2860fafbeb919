"""A pass over a whole series: sweep every chunk, with the right messages, and fold the results."""

import operator
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial, reduce
from typing import Any, TypeVar

import numpy as np

from ..arrays import Floats
from ..engines import Threads
from ..kernels.lanes import Space
from . import seams
from .blocks import Chunk, cut
from .seams import Messages, SeamError, Transfer
from .series import Series
from .sweep import Batch, Sweep, UnderflowError

Result = TypeVar("Result")


@dataclass
class Passes:
    """`block` is the split likelihood's m, or None for the exact likelihood.

    A batch of several models has no seams: each of its segments stays in one lane.
    """

    series: Series
    block: int | None
    engine: Threads
    reuse: bool = False
    # How many rows to run up to a seam. A width that has failed is not tried again.
    _widths: list[int] = field(default_factory=lambda: [64, 512])
    _chunks: dict[int, list[Chunk]] = field(default_factory=dict)

    def run(
        self,
        batch: Batch,
        finish: Callable[[Sweep], Result],
        combine: Callable[[Result, Result], Result] = lambda left, right: left,
        *,
        both_ways: bool,
        space: Space = "linear",
    ) -> Result:
        """Call `finish` on each chunk's sweep, and `combine` its results from left to right."""
        chunks = self._cut(batch)
        job = _Job(batch, finish, both_ways, space)
        if not chunks[0].blocks.have_seams:
            return reduce(combine, self.engine.map(job.without_seams, chunks))
        while self._widths:
            parts = self.engine.map(partial(job.by_guessing, self._widths[0]), chunks)
            try:
                with closing(parts):  # a failed attempt must not write over the next one's results
                    return reduce(combine, _confirmed(parts))
            except SeamError:
                del self._widths[0]
        outer = Messages(*np.zeros((2, len(chunks), batch.n_states)))
        if len(chunks) > 1:
            products = zip(*self.engine.map(job.product, chunks), strict=True)
            runs = Transfer(*map(np.array, products))
            outer = seams.scan(runs, space, Messages(outer.entering[0], outer.leaving[0]))
        tasks = list(zip(chunks, map(Messages, *outer), strict=True))
        return reduce(combine, self.engine.map(job.by_scanning, tasks))

    def loglik(self, batch: Batch, space: Space = "linear") -> float:
        """For one model, without the family's constant."""
        return self.run(
            batch, lambda s: s.lane_logliks.sum(), operator.add, both_ways=False, space=space
        )

    def _cut(self, batch: Batch) -> list[Chunk]:
        if batch.size not in self._chunks:
            chunks = cut(self.series, self.block, batch.n_states, batch.size, self.reuse)
            self._chunks[batch.size] = chunks
        return self._chunks[batch.size]


def _confirmed(parts: Iterator[tuple[Result, Floats, Floats | None]]) -> Iterator[Result]:
    """The chunks' results, once the seams between the chunks are confirmed."""
    previous_end = None
    for result, start, end in parts:
        if previous_end is not None:
            seams.confirm(previous_end, start)
        previous_end = end
        yield result


def _with_fallback(method: Callable[..., Result]) -> Callable[..., Result]:
    """Give a method the job's space, and log space if it underflows there."""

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
    def by_guessing(self, space: Space, width: int, chunk: Chunk) -> tuple[Any, Any, Any]:
        """The result, and the beliefs at the chunk's two ends."""
        tiles = chunk.tiles()
        messages = seams.guess(self.batch, tiles, space, width, self.both_ways)
        sweep = self._complete(Sweep(self.batch, tiles, space), *messages)
        start, end = seams.beliefs(sweep, self.both_ways)
        inner = tiles.remaining[:-1] > 0
        seams.confirm(end[:-1][inner], start[1:][inner])
        return self.finish(sweep), start[0], end[-1] if tiles.remaining[-1] else None

    @_with_fallback
    def product(self, space: Space, chunk: Chunk) -> tuple[Floats, bool, bool]:
        return seams.product(seams.transfer(Sweep(self.batch, chunk.tiles(), space)), space)

    @_with_fallback
    def by_scanning(self, space: Space, task: tuple[Chunk, Messages]) -> Any:
        chunk, outer = task
        sweep = Sweep(self.batch, chunk.tiles(), space)
        messages = seams.scan(seams.transfer(sweep), space, outer)
        return self.finish(self._complete(sweep, *messages))

    def _complete(
        self, sweep: Sweep, entering: Floats | None = None, leaving: Floats | None = None
    ) -> Sweep:
        sweep.forward(entering, final=not self.both_ways)
        if self.both_ways:
            sweep.backward(leaving)
        return sweep
