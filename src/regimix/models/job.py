"""What a pass does with its chunks: sweep each with the right messages, and `finish` it."""

from collections.abc import Callable, Generator
from dataclasses import dataclass
from functools import partial, wraps
from typing import Any, NamedTuple, TypeVar

from ..arrays import Floats, Integers
from ..engines import Threads
from ..kernels.lanes import Space
from . import seams
from .blocks import WIDTHS, Chunk
from .seams import Messages, Transfer
from .sweep import Batch, Sweep, UnderflowError

Result = TypeVar("Result")


class Guessed(NamedTuple):
    """A result, and the beliefs at its rows' two ends, which its neighbours must share."""

    result: Any
    start: Floats
    end: Floats | None


def confirmed(combine: Callable[..., Any], left: Guessed, right: Guessed) -> Guessed:
    if left.end is not None:
        seams.confirm(left.end, right.start)
    return Guessed(combine(left.result, right.result), left.start, right.end)


def _group(chunk: Chunk, width: int) -> Chunk:
    return chunk.group if chunk.group and width == WIDTHS[0] else chunk


def _with_fallback(method: Callable[..., Result]) -> Callable[..., Result]:
    """Give a method the job's space, and log space if it underflows there."""

    @wraps(method)  # a cluster finds it by name
    def guarded(job: "Job", *arguments: Any) -> Result:
        try:
            return method(job, job.space, *arguments)
        except UnderflowError:
            return method(job, "log", *arguments)

    return guarded


@dataclass(frozen=True)
class Job:
    batch: Batch
    finish: Callable[[Sweep], Any]
    both_ways: bool
    space: Space = "linear"
    with_gradient: bool = True  # of the transitions, if it goes both ways

    @_with_fallback
    def without_seams(self, space: Space, chunk: Chunk) -> Any:
        return self.finish(self._complete(Sweep(self.batch, chunk.tiles(), space)))

    def by_guessing(
        self, width: int, engine: Threads, chunks: list[Chunk]
    ) -> Generator[Guessed, None, None]:
        """The shortest run-ups of a whole group of chunks share one sweep."""
        groups = list(dict.fromkeys(_group(chunk, width) for chunk in chunks))
        guesses = dict(zip(groups, engine.map(partial(self._guess, width), groups), strict=True))
        return engine.map(partial(self._from_guesses, width, guesses), chunks)

    @_with_fallback
    def transfer(self, space: Space, chunk: Chunk) -> list[Transfer]:
        return [seams.transfer(Sweep(self.batch, chunk.tiles(), space))]

    @_with_fallback
    def given(self, space: Space, messages: Messages, chunk: Chunk) -> Any:
        """`messages` has those of all the series' blocks."""
        own = messages.at(slice(chunk.numbers.start, chunk.numbers.stop))
        return self.finish(self._complete(Sweep(self.batch, chunk.tiles(), space), *own))

    @_with_fallback
    def product(self, space: Space, chunk: Chunk) -> list[tuple[int, Floats, bool, bool]]:
        sweep = Sweep(self.batch, chunk.tiles(), space)
        return [(sweep.tiles.rows.start, *seams.product(seams.transfer(sweep), space))]

    @_with_fallback
    def by_scanning(self, space: Space, rows: Integers, outer: Messages, chunk: Chunk) -> Any:
        """`outer` has the messages of the chunks that begin at `rows`."""
        sweep = Sweep(self.batch, chunk.tiles(), space)
        outer = outer.at(rows.searchsorted(sweep.tiles.rows.start))
        return self.finish(self._complete(sweep, *seams.scan(seams.transfer(sweep), space, outer)))

    @_with_fallback
    def _guess(self, space: Space, width: int, group: Chunk) -> Messages:
        return seams.guess(self.batch, group.tiles(), space, width, self.both_ways)

    @_with_fallback
    def _from_guesses(
        self, space: Space, width: int, guesses: dict[Chunk, Messages], chunk: Chunk
    ) -> Guessed:
        tiles, group = chunk.tiles(), _group(chunk, width)
        first = chunk.numbers.start - group.numbers.start
        messages = guesses[group].at(slice(first, first + len(chunk.numbers)))
        sweep = self._complete(Sweep(self.batch, tiles, space), *messages)
        start, end = seams.beliefs(sweep, self.both_ways)
        inner = tiles.remaining[:-1] > 0
        seams.confirm(end[:-1][inner], start[1:][inner])
        return Guessed(self.finish(sweep), start[0], end[-1] if tiles.remaining[-1] else None)

    def _complete(
        self, sweep: Sweep, entering: Floats | None = None, leaving: Floats | None = None
    ) -> Sweep:
        sweep.forward(entering, final=not self.both_ways)
        if self.both_ways:
            sweep.backward(leaving, self.with_gradient)
        return sweep
