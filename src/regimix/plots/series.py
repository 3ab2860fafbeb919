"""Plots along the time axis."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import QuadMesh
from matplotlib.patches import Patch

from ..arrays import Array, Floats, Integers
from ..fitting import HMMFit
from . import style
from .columns import Shown, series_of, state_names
from .track import Track

_TINT, _STRIP = 0.22, 0.045  # the shading's strength, and the height of the strip below it
_BRIEF = 0.02  # a state with a smaller share of a bin is drawn over the others
_LANE = 0.85  # of the room for each state, the height that stands for a probability of 1


def regimes(
    fit: HMMFit, column: Any = None, *, sequence: Any = None, ax: Axes | None = None
) -> Axes:
    """The series, shaded by the most probable path of states.

    Where rows outnumber pixels, each state's values show as their full range in its colour, and
    the strip at the foot is split by the states' shares.
    """
    track, shown = Track(series_of(fit), sequence), Shown(fit, column)
    y, r = track.laid_out(shown.values), fit.model.n_states
    path = np.where(np.isnan(y), r, track.laid_out(fit.decode(), skipped=r))  # r marks a gap
    colours, ax = style.colours(r), style.axes(ax, style.WIDE)

    def draw(cuts: Integers) -> Iterator[Artist]:
        counts, low, high = _by_bin_and_state(y, path, cuts, r)
        edges, shares = track.edges(cuts), counts / counts.sum(axis=1, keepdims=True).clip(1)
        yield from _shading(ax, edges, shares, colours)
        if len(counts) < cuts[-1] - cuts[0]:
            yield from _ranges(ax, edges, shares, low, high, colours)
        else:
            yield from trace(ax, track, y, slice(cuts[0], cuts[-1]), joined=not shown.law.levels)

    track.follow(ax, draw)
    ax.margins(y=2 * _STRIP)
    shown.label(ax.yaxis)
    patches = [Patch(color=colour, linewidth=0) for colour in colours]
    style.legend(ax, patches, state_names(fit))
    return ax


def probabilities(
    fit: HMMFit, *, filtered: bool = False, sequence: Any = None, ax: Axes | None = None
) -> Axes:
    """Each state's probability in a lane of its own: smoothed, or else from the past alone.

    Where rows outnumber pixels, their mean is solid and their highest is pale.
    """
    track, r = Track(series_of(fit), sequence), fit.model.n_states
    chances = track.laid_out(fit.filter() if filtered else fit.smooth(), skipped=0.0)
    colours, ax = style.colours(r), style.axes(ax, (style.WIDE[0], lanes_height(r)))

    def draw(cuts: Integers) -> Iterator[Artist]:
        edges, rows = track.edges(cuts), chances[: cuts[-1]]
        counts = np.add.reduceat(rows, cuts[:-1])
        mean = counts / counts.sum(axis=1, keepdims=True).clip(0.5)  # skipped rows do not count
        highest = np.maximum.reduceat(rows, cuts[:-1])
        for j, colour in enumerate(colours):
            floor = np.full(len(mean), j)
            yield style.steps(ax, edges, floor, j + _LANE * mean[:, j], color=colour)
            if len(mean) < cuts[-1] - cuts[0]:
                yield style.steps(
                    ax, edges, floor, j + _LANE * highest[:, j], color=colour, alpha=0.4
                )

    for j in range(r):
        ax.axhspan(j, j + _LANE, color=style.FAINT, alpha=0.4, linewidth=0)
    track.follow(ax, draw)
    style.name_ticks(ax.yaxis, np.arange(r) + _LANE / 2, state_names(fit), most=24)
    ax.set(ylim=(0, r - 1 + _LANE), ylabel=f"{'filtered ' * filtered}probability")
    ax.tick_params("y", length=0)
    ax.spines["left"].set_visible(False)
    return ax


def lanes_height(n_states: int) -> float:
    return min(1.3 + 0.35 * n_states, 7.0)


def trace(ax: Axes, track: Track, y: Floats, rows: slice, joined: bool = True) -> list[Any]:
    """A line that breaks at gaps and between sequences, with a dot wherever that leaves one row."""
    x, y, starts = track.x[rows], y[rows], track.bounds - track.bounds[0] - rows.start
    breaks = starts[(starts > 0) & (starts < len(y))]
    x, y = np.insert(x, breaks, np.nan), np.insert(y, breaks, np.nan)
    gaps = np.pad(np.isnan(y), 1, constant_values=True)
    dotted = (gaps[:-2] & gaps[2:]) | (len(y) <= 150) | (not joined)
    width = (1.1 if len(y) <= 400 else 0.6) * joined
    return ax.plot(x, y, ".-", color=style.INK, lw=width, markersize=4, markevery=dotted, mew=0)


def _shading(ax: Axes, edges: Floats, shares: Floats, colours: Floats) -> Iterator[Artist]:
    """Pale behind the data. The strip has the full colours, which are easier to tell apart."""
    span, corners = ax.get_xaxis_transform(), np.stack(np.meshgrid(edges, [0, 1]), axis=-1)
    tints = 1 - _TINT * shares @ (1 - colours)
    mesh = QuadMesh(corners, facecolors=tints, antialiased=False, transform=span, rasterized=True)
    yield ax.add_collection(mesh, autolim=False)
    tops = _STRIP * shares.cumsum(axis=1)
    for top, share, colour in zip(tops.T, shares.T, colours, strict=True):
        yield style.steps(ax, edges, top - _STRIP * share, top, color=colour, transform=span)


def _by_bin_and_state(y: Floats, path: Integers, cuts: Integers, r: int) -> list[Array]:
    """The count, the lowest and the highest of the values: each (bins, r)."""
    rows, size = slice(cuts[0], cuts[-1]), (len(cuts) - 1) * (r + 1)
    cells = np.arange(0, size, r + 1).repeat(np.diff(cuts)) + path[rows]
    low, high = np.full(size, np.inf), np.full(size, -np.inf)
    with np.errstate(invalid="ignore"):  # the gaps' own cells become NaN
        np.minimum.at(low, cells, y[rows])
        np.maximum.at(high, cells, y[rows])
    return [x.reshape(-1, r + 1)[:, :r] for x in (np.bincount(cells, minlength=size), low, high)]


def _ranges(
    ax: Axes, edges: Floats, shares: Floats, low: Floats, high: Floats, colours: Floats
) -> Iterator[Artist]:
    """A stroke for each state in each bin. Narrow states lie on top, and brief visits get a dot."""
    bins, states = shares.nonzero()
    spans = np.where(shares > 0, high - low, 0).sum(axis=0) / (shares > 0).sum(axis=0).clip(1)
    order = np.lexsort((-spans[states], shares[bins, states] < _BRIEF))
    bins, states = cells = bins[order], states[order]
    x, low, high, colours = (
        (edges[bins] + edges[bins + 1]) / 2,
        low[cells],
        high[cells],
        colours[states],
    )
    yield ax.vlines(x, low, high, colours.tolist(), lw=1.2, capstyle="round", rasterized=True)
    dots = (shares[cells] < _BRIEF) | (low == high)  # a stroke of no length leaves no mark
    yield ax.scatter(x[dots], high[dots], s=8, c=colours[dots], linewidth=0, zorder=3)
