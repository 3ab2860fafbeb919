"""The plot of events in time."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from ..fitting.mmpp import MMPPFit
from . import style
from .columns import data_of
from .track import Track

_N_STEPS, _SAMPLES = 600, 64  # of the curve, and within each for its mean
_MOST_TICKS, _MOST_BARS = 500, 150


def intensity(fit: MMPPFit, *, sequence: Any = None, ax: Axes | None = None) -> Axes:
    """The expected rate of events given all of them, over their histogram and each state's rate.

    Of several sequences it shows the one with most events, unless another is named.
    """
    events = data_of(fit)
    if not isinstance(fit, MMPPFit):
        raise ValueError("This plot is for a fit to events, by `fit_mmpp`. Try `regimes`.")
    if sequence is None and events.ids is not None:
        sequence = events.ids[np.diff(events.bounds).argmax()]
    track, rows = Track(events, sequence), events.span(sequence)
    duration, ends = np.nansum(events.gaps[rows]), (track.x[0], track.x[-1])
    if ends[0] == ends[1]:
        raise ValueError("This sequence's events are all at one time. Name another `sequence`.")
    curve = fit.intensity(_N_STEPS * _SAMPLES, sequence=sequence)["intensity"].to_numpy()
    counts, edges = np.histogram(track.x, min(int(len(track.x) ** 0.5) * 2, _MOST_BARS))

    ax, rates = style.axes(ax, style.WIDE), fit.model.rate
    bars = style.steps(ax, edges, 0 * counts, counts * len(counts) / duration, color=style.FAINT)
    colours = style.colours(len(rates))
    levels = [ax.axhline(x, color=c, lw=1, ls="--") for x, c in zip(rates, colours, strict=True)]
    means = curve.reshape(_N_STEPS, _SAMPLES).mean(axis=1)
    line = ax.stairs(means, np.linspace(*ends, _N_STEPS + 1), baseline=None, color=style.INK)
    top = 1.1 * max(means.max(), counts.max() * len(counts) / duration)
    if len(track.x) <= _MOST_TICKS:
        ax.vlines(track.x, 0, 0.04 * top, color=style.INK, lw=0.5)
    track.label(ax)
    # A brief state's rate may be far above any mean, so the legend gives each.
    top = 1.05 * max(top, rates.max(initial=0, where=rates < 3 * top))
    ax.set(xlim=ends, ylim=(0, top), ylabel=f"events per {fit.model.unit or 'unit of time'}")
    names = [f"state {j}: {rate:.3g}" for j, rate in enumerate(rates)]
    style.legend(ax, [line, bars, *levels], ["intensity", "observed", *names])
    return ax
