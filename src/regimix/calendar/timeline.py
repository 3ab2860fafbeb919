"""Lay rows out in time: in order, one step apart, with room for the steps that they skip."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..arrays import Flags, Integers
from . import clock
from .spacing import SLACK, Spacing
from .steps import ROW, Step


@dataclass(frozen=True)
class Timeline:
    """Where the user's rows stand among ours, in which each sequence is one unbroken run."""

    bounds: Integers  # sequence s is our rows bounds[s] to bounds[s + 1]
    slots: Integers | None = None  # our row for each of the user's, unless they are the same
    times: pd.Index | None = None  # of the user's rows
    step: Step | str | None = None  # ROW if the times count for nothing but their order
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()

    @classmethod
    def of(cls, bounds: Integers, order: Integers | None, times: Any, step: Any) -> "Timeline":
        """`order` lists the user's rows, sequence by sequence, and `bounds` divides that list."""
        if times is None:
            if step not in (None, ROW):
                raise ValueError("`step` needs the time of each row. Give `time` as well.")
            return cls(bounds, _inverse(order), step=step)
        step = step if step in (None, ROW) else Step.parse(step, times)
        if order is None and _frequency(times) and step in (None, own := _own_step(times)):
            return cls(bounds, None, times, own)

        inside = np.ones(len(times) - 1, dtype=bool)
        inside[bounds[1:-1] - 1] = False
        by_time = _in_time_order(times, bounds, order, inside)
        slots = _inverse(by_time)
        notes = () if by_time is order else ("The rows were put in time order.",)
        if step == ROW or not inside.any():
            return cls(bounds, slots, times, step, notes)

        spacing = Spacing(times if by_time is None else times[by_time], by_time, inside)
        step, places = spacing.measure(step)
        if places is not None:
            bounds = np.append(places[bounds[:-1]], places[-1] + 1)
            slots = places if slots is None else places[slots]
        return cls(
            bounds, slots, times, step or ROW, (*notes, *spacing.notes), (*spacing.warnings,)
        )

    def user_rows(self, ours: Integers) -> Integers:
        """The user's row at each of `ours`, or the last one before it if it was skipped."""
        return ours if self.slots is None else self._latest[ours]

    def future(self, steps: int) -> pd.Index | None:
        """The next `steps` times of each sequence in turn, if they can be known."""
        if self.times is None:
            return None
        last = self.times[self.user_rows(self.bounds[1:] - 1)]
        if self.slots is None and len(last) == 1 and _frequency(self.times):
            return _run(last, steps + 1, self.times.freq)[1:]
        if not isinstance(self.step, Step):
            return None
        ahead = np.tile(np.arange(1, steps + 1), len(last))
        return self.step.after(last.repeat(steps), ahead, self.times[-24:]).rename(last.name)

    def unexpected(self, times: pd.Index, steps: int) -> Flags:
        """Which of `times` are not the `future` ones, where those are known."""
        if (future := self.future(steps + 1)) is None:
            return np.zeros(len(times), dtype=bool)
        given, grid = (clock.wall_clock(x).to_numpy() for x in (times, future))
        grid = grid.reshape(-1, steps + 1)
        if given.dtype.kind.replace("i", "f") != grid.dtype.kind.replace("i", "f"):
            return np.ones(len(times), dtype=bool)
        error = abs(given.reshape(-1, steps) - grid[:, :-1])
        return (error > SLACK * abs(np.diff(grid))).ravel()

    @cached_property
    def _latest(self) -> Integers:
        assert self.slots is not None
        rows = np.full(self.bounds[-1], -1)
        rows[self.slots] = np.arange(len(self.slots))
        seen = rows >= 0
        return rows[seen][seen.cumsum() - 1]


def _in_time_order(times: pd.Index, bounds: Integers, order: Integers | None, inside: Flags) -> Any:
    """`order` itself, if each sequence is in time order already."""
    ticks = clock.ticks(times) if order is None else clock.ticks(times)[order]
    if not ((ticks[1:] < ticks[:-1]) & inside).any():
        return order
    by_time = np.lexsort((ticks, np.arange(len(bounds) - 1).repeat(np.diff(bounds))))
    return by_time if order is None else order[by_time]


def _inverse(order: Integers | None) -> Integers | None:
    if order is None:
        return None
    slots = np.empty_like(order)
    slots[order] = np.arange(len(order))
    return slots


def _frequency(times: pd.Index) -> bool:
    """An index with a forward frequency is complete by its own calendar, holidays and all."""
    frequency = None if isinstance(times, pd.PeriodIndex) else getattr(times, "freq", None)
    return frequency is not None and frequency.n > 0


def _own_step(times: pd.Index) -> Step | str:
    sample = times[:400] if len(times) > 8 else _run(times, 9, times.freq)
    step = Step.usual(sample, np.ones(len(sample) - 1, dtype=bool))
    return step if (abs(step.between(sample) - 1) <= SLACK).all() else ROW


def _run(times: pd.Index, count: int, frequency: Any) -> pd.Index:
    """`count` times at this frequency, from the first of `times`."""
    make = pd.timedelta_range if times.dtype.kind == "m" else pd.date_range
    return make(times[0], periods=count, freq=frequency, name=times.name)
