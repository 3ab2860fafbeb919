"""Event times as a series: a row for each event, which holds the gap to the next one."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ...arrays import Floats
from ...calendar import ROW, Timeline, clock, read_times
from ...data import Column, as_columns, suggestion
from ..series import Series

SECONDS = {"second": 1, "minute": 60, "hour": 3600, "day": 86_400, "week": 604_800}
SECONDS["year"] = 31_557_600  # 365.25 days
TIES = ("auto", "keep", "spread")
_USUAL_UNITS = ("day", "hour", "minute")
_LATEST = 1e100  # a gap times a rate must not overflow
_SEED = 1_851_203  # unlike any that simulated data is likely to have used
_FEW_TIES, _FEW_TIES_SHARE = 5, 0.01


@dataclass(frozen=True)
class Events(Series):
    """A sequence's last event has a gap of NaN."""

    unit: str | None = None  # of the gaps; None for plain numbers

    @classmethod
    def of(cls, given: Any, sequences: Any, unit: str | None, ties: str) -> "Events":
        """Timestamps with no `unit` get the longest usual one that their mean gap fills."""
        if ties not in TIES:
            raise ValueError(f"ties cannot be {ties!r}. {suggestion(ties, TIES)}")
        column, times = _read(given)
        series = Series.arranged([column], sequences, False, None)
        order = None if series.timeline.slots is None else series.timeline.slots.argsort()
        series = replace(series, timeline=Timeline.of(series.bounds, order, times, ROW))
        slots = series.timeline.slots
        in_order = (
            times if slots is None else times[series.timeline.user_rows(np.arange(len(slots)))]
        )
        gaps = np.empty(len(times))
        gaps[:-1], gaps[series.bounds[1:] - 1] = clock.intervals(in_order), np.nan
        notes = series.notes
        if is_stamped(times):
            mean = np.nansum(gaps) / max(len(gaps) - len(series.resumed), 1)
            unit = unit or next((u for u in _USUAL_UNITS if SECONDS[u] <= mean), "second")
            gaps /= SECONDS[unit]
        if n_ties := int(np.count_nonzero(gaps == 0)):
            many = n_ties > max(_FEW_TIES, _FEW_TIES_SHARE * len(gaps))
            spreading = many if ties == "auto" else ties == "spread"
            notes.append(f"{n_ties:,} event(s) have the same time as the one before. ")
            if spreading and (gaps > 0).any():
                notes[-1] += (
                    f"Times were taken as rounded to {_spread(gaps):.6g} {unit or 'unit'}(s), "
                    'and placed at random within that. ties="keep" takes them as exact.'
                )
            else:
                notes[-1] += "Each counts as a gap of 0."
        timeline = replace(series.timeline, notes=tuple(notes), warnings=_doubts(series))
        return cls([gaps], timeline, series.resumed, series.source, series.ids, unit)

    @property
    def gaps(self) -> Floats:
        return self.columns[0]

    def span(self, sequence: Any) -> slice:
        """The rows of a sequence, which need not be named if there is only one."""
        ids = [] if self.ids is None else list(self.ids)
        if sequence is None and len(ids) <= 1:
            return slice(0, len(self))
        if sequence not in ids:
            advice = suggestion(sequence, ids) if ids else "The data has no `sequences`."
            raise ValueError(f"Name one sequence as `sequence=`, not {sequence!r}. {advice}")
        return slice(*self.bounds[ids.index(sequence) :][:2])

    def times_of(self, rows: slice) -> pd.Index:
        assert self.times is not None
        return clock.stamps(self.times[self.timeline.user_rows(np.arange(rows.start, rows.stop))])

    def elapsed(self, times: pd.Index, origin: Any) -> Floats:
        """From `origin` to each of `times`, in the gaps' unit."""
        tick = pd.Timedelta(seconds=SECONDS[self.unit]) if is_stamped(times) and self.unit else 1
        return np.asarray((times - origin) / tick, dtype=float)


def checked_unit(unit: Any) -> str | None:
    if unit is not None and not (isinstance(unit, str) and unit in SECONDS):
        raise ValueError(f"unit cannot be {unit!r}. {suggestion(unit, list(SECONDS))}")
    return unit


def is_stamped(times: Any) -> bool:
    """Whether times are dates or durations, as opposed to plain numbers."""
    return times.dtype.kind not in "if"


def as_times(given: Any) -> pd.Index:
    return clock.stamps(_read(given)[1])


def _read(given: Any) -> tuple[Column, pd.Index]:
    """The times, and a blank column that knows their name and index."""
    if isinstance(given, pd.Series | pd.Index) and len(given):
        name, index = given.name, given.index if isinstance(given, pd.Series) else None
    else:
        first, *others = as_columns(given)
        if others:
            raise ValueError(f"The data has {len(others) + 1} columns. Pass the times' alone.")
        if first.index is not None:  # a frame, whose column may have a time zone
            return _read(given.iloc[:, 0])
        name, index, given = first.name, None, given if np.ndim(given) == 1 else first.values
    column = Column(name, np.broadcast_to(0.0, len(given)), index)
    times = read_times(given, column)
    assert times is not None
    if not is_stamped(times) and max(times.values.max(), -times.values.min()) > _LATEST:
        place = column.place(int((abs(times.values) > _LATEST).argmax()))
        raise ValueError(
            f"The time in {place} is beyond ±{_LATEST:g}. Correct it, or drop the row."
        )
    return column, times if times.name == name else times.rename(name)


def _doubts(series: Series) -> tuple[str, ...]:
    """Gaps, counts or marks would pass for times, but they rise and fall at random."""
    if series.timeline.slots is None or is_stamped(series.times):
        return ()
    assert series.times is not None
    sequence = series.bounds.searchsorted(series.timeline.slots, "right")
    rows = sequence.argsort(kind="stable")
    changes = np.diff(series.times.to_numpy()[rows])[np.diff(sequence[rows]) == 0]
    if min((changes > 0).sum(), (changes < 0).sum()) <= max(len(changes) / 4, _FEW_TIES):
        return ()
    return (
        "The times are in no order, and were sorted. If these numbers are the gaps between events, "
        "pass their cumulative sum. If they are times, sort them to silence this.",
    )


def _spread(gaps: Floats) -> float:
    """Move each event to a random place in its tick, in place, and return the tick.

    Where the rate holds for a tick, that is the law of the unrounded times. The seed is fixed, so
    that every method sees the same events.
    """
    tick = _tick(gaps)
    instants = np.concatenate([[0], (~(gaps[:-1] < tick / 2)).cumsum()])
    places = np.random.default_rng(_SEED).random(len(gaps))
    gaps[:-1] += tick * np.diff(places[np.lexsort((places, instants))])
    np.abs(gaps, out=gaps)  # a time finer than the tick may pass its neighbour
    return tick


def _tick(gaps: Floats) -> float:
    """The least gap above 0, unless a few times were recorded more finely than the rest."""
    positive = np.sort(gaps[gaps > 0])
    few = min(int((gaps == 0).sum()), len(positive)) // 10
    is_common = positive[2 * few] <= 1.001 * positive[few]
    return float(positive[few if is_common else 0])
