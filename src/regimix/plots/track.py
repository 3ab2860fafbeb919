"""Where a series' rows stand on the horizontal axis."""

# mypy: allow-untyped-calls
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import dates
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from ..arrays import Array, Floats, Integers
from ..calendar import clock
from ..data import suggestion
from ..models.series import Series
from . import style

_MOST_ROWS = 2500  # beyond this, rows are drawn in bins
_N_BINS = 600  # each a little wider than a pixel
_MOST_DIVIDED = 60  # sequences


class Track:
    """One sequence runs along its own times. Several stand end to end, by steps."""

    def __init__(self, series: Series, sequence: Any = None) -> None:
        self.series, self.bounds, self.sequence = series, series.bounds, sequence
        if sequence is not None:
            ids = [] if series.ids is None else list(series.ids)
            if sequence not in ids:
                advice = suggestion(sequence, ids) if ids else "The fit has no `sequences`."
                raise ValueError(f"There is no sequence {sequence!r}. {advice}")
            self.bounds = self.bounds[ids.index(sequence) :][:2]
        self.x = np.arange(self.bounds[-1] - self.bounds[0], dtype=float)
        self.times = _times(series) if len(self.bounds) == 2 else None
        self.origin = _origin(self.times)
        if self.times is not None:
            x = self.laid_out(self.places(self.times))
            if (skipped := np.isnan(x)).any():
                x[skipped] = np.interp(self.x[skipped], self.x[~skipped], x[~skipped])
            self.x = x

    def laid_out(self, values: Any, skipped: float = np.nan) -> Array:
        """Values for the user's rows, in time order, with `skipped` where a step has no row."""
        values, slots = np.asarray(values), self.series.timeline.slots
        if slots is not None:
            given, shape = values, (len(self.series), *values.shape[1:])
            values = np.full(shape, skipped, np.result_type(given, skipped))
            values[slots] = given
        return values[self.bounds[0] : self.bounds[-1]]

    def places(self, times: pd.Index) -> Floats:
        times = clock.stamps(times) if self.origin is None else clock.stamps(times) - self.origin
        if times.dtype.kind == "M":
            per_day = np.timedelta64(1, "D") / np.timedelta64(1, times.unit)
            return clock.ticks(times) / per_day + dates.date2num(np.datetime64("1970-01-01"))
        return np.array(
            times / pd.Timedelta(seconds=1) if times.dtype.kind == "m" else times, float
        )

    def edges(self, rows: Integers) -> Floats:
        """Where each of `rows` begins: halfway from the one before."""
        x, last = self.x, len(self.x) - 1
        inner = rows.clip(1, last)
        step = x[inner] - x[inner - 1] if last else 1.0
        return x[inner] + (rows - inner - 0.5) * step

    def label(self, ax: Axes) -> None:
        ids, times = self.series.ids, self.times
        if ids is not None and self.sequence is not None:
            style.remark(ax, style.literal(f"{ids.name or 'sequence'} {self.sequence}"))
        ax.set_xlabel("step" if times is None else style.literal(times.name or ""))
        if self.origin is not None:
            ax.set_xlabel(f"seconds after {self.origin}")
        elif times is not None and clock.stamps(times[:1]).dtype.kind == "M":
            zone = getattr(times, "tz", None)
            ax.xaxis.axis_date(zone)
            locator = dates.AutoDateLocator(zone, minticks=4, maxticks=11)
            ax.xaxis.set_major_locator(locator)
            ax.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator, zone))
        elif times is not None and times.dtype.kind == "m":
            ax.set_xlabel(f"{ax.get_xlabel()} (seconds)".lstrip())
        elif times is not None and times.dtype.kind in "iu":
            style.whole_ticks(ax.xaxis)
        elif ids is not None and 2 < len(self.bounds) <= _MOST_DIVIDED + 1:
            edges = self.edges(self.bounds)
            span = ax.get_xaxis_transform()
            ax.vlines(edges[1:-1], 0, 1, style.INK, "dashed", lw=0.8, transform=span, zorder=3)
            style.name_ticks(ax.xaxis, (edges[:-1] + edges[1:]) / 2, list(ids), most=10)
            ax.tick_params("x", length=0)
            ax.set_xlabel(style.literal(ids.name or "sequence"))

    def follow(self, ax: Axes, draw: Callable[[Integers], Iterable[Artist]]) -> None:
        """Draw the rows in view now and after every zoom, so that bins hide no detail for good.

        `draw` is given the first row of each bin, and last of all the end.
        """
        drawn: list[Artist] = []

        def redraw(_: Any) -> None:
            while drawn:
                drawn.pop().remove()
            low, high = self.x.searchsorted(sorted(ax.get_xlim()))
            low, high = max(low - 1, 0), min(high + 1, len(self.x))
            n_bins = high - low if high - low <= _MOST_ROWS else _N_BINS
            drawn.extend(draw(low + np.arange(n_bins + 1) * (high - low) // n_bins))

        self.label(ax)
        ax.set_xlim(*self.edges(np.array([0, len(self.x)])))
        redraw(ax)
        ax.callbacks.connect("xlim_changed", redraw)


def _origin(times: pd.Index | None) -> pd.Timestamp | None:
    """Matplotlib's dates resolve about a microsecond, so very quick rows count from the first."""
    if times is None or times.dtype.kind != "M" or len(times) == 1:
        return None
    days = np.ptp(dates.date2num([times.min(), times.max()]))
    return times.min() if days * 86_400 < 1e-3 * len(times) else None


def _times(series: Series) -> pd.Index | None:
    """The rows' times, or else an index of rising numbers, such as years."""
    index = series.source[0].index
    if series.times is not None:
        return series.times
    if index is None or (index.name is None and index.equals(pd.RangeIndex(len(index)))):
        return None
    rising = index.dtype.kind in "iufMm" and index.is_monotonic_increasing and index.is_unique
    return index if rising else None
