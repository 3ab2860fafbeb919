"""The fitted laws over the histogram."""

import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from ..arrays import Floats
from ..fitting import Fit
from . import style
from .columns import Shown, state_names
from .pooled import Pooled

_MOST_BINS = 80
_SAMPLE = 10_000  # values that are enough to choose the bins by


def densities(fit: Fit, column: Any = None, *, ax: Axes | None = None) -> Axes:
    """Each state's or class's density times its share of the rows, and their sum.

    Positive values that span several powers of ten get a logarithmic axis.
    """
    shown = Shown(fit, column)
    seen = ~np.isnan(shown.values)
    law, pooled, y = shown.law, Pooled(fit, shown, seen), shown.values[seen]
    n, remarks = len(y), []
    if not law.discrete and (zero := pooled.at("mass", np.zeros(1)).sum()):
        y = y[y != 0]
        remarks.append(f"zeros: {1 - len(y) / n:.1%}, fitted {zero:.1%}")
    in_logs = not law.discrete and _is_lopsided(y)
    scale, spaced = (np.log10, np.geomspace) if in_logs else (np.asarray, np.linspace)
    edges = _edges(y, *pooled.reach(), law, in_logs)
    counts = np.histogram(scale(y), len(edges) - 1, tuple(scale(edges[[0, -1]])))[0]
    if beyond := len(y) - counts.sum():
        remarks.append(f"{beyond:,} beyond the axis")

    widths = np.diff(scale(edges))
    if law.discrete:
        x = edges[:-1] + widths / 2
        curves = np.diff(pooled.at("cdf", edges), axis=0) / widths[:, None]
    else:
        x = pooled.grid(spaced(edges[0], edges[-1], 401))
        curves = pooled.at("density", x) * (x[:, None] * math.log(10) if in_logs else 1)
    ax, heights = style.axes(ax, (6.0, 3.4)), counts / n / widths
    bars = ax.stairs(heights, edges, fill=True, color=style.FAINT)
    if law.levels:
        ax.vlines(edges, 0, heights.max(), colors="white", linewidth=min(40 / len(edges), 8))
    lines = _curves(ax, x, curves, law)
    # A density may be unbounded at an end, and a narrow state far taller than any bin.
    top = 1.05 * np.clip(curves.sum(axis=1).max(), heights.max(), 1.6 * heights.max())
    ax.set(xscale="log" if in_logs else "linear", xlim=edges[[0, -1]], ylim=(0, top or 1))
    ax.set_ylabel("share" if law.levels else "density" + " per power of ten" * in_logs)
    shown.label(ax.xaxis)
    style.remark(ax, "; ".join(remarks))
    style.legend(ax, [*lines, bars], [*state_names(fit), "together", "data"])
    return ax


def _curves(ax: Axes, x: Floats, curves: Floats, law: Any) -> list[Any]:
    """A line for each state and one for their sum. Labels have no order, so nothing joins them."""
    each: dict[str, Any] = {"marker": "o", "markersize": 3} if law.discrete else {}
    total: dict[str, Any] = {"linestyle": "--"}
    if law.levels:
        each = {"marker": "o", "linestyle": ""}
        total = {"marker": "_", "markersize": 14, "linestyle": ""}
    colours = style.colours(curves.shape[1])
    lines = [ax.plot(x, y, color=c, **each)[0] for y, c in zip(curves.T, colours, strict=True)]
    return lines + ax.plot(x, curves.sum(axis=1), color=style.INK, linewidth=1, **total)


def _is_lopsided(y: Floats) -> bool:
    """Whether half of the values, all positive, would fall into the first bin or two."""
    if not len(y) or y.min() <= 0:
        return False
    median, high = np.quantile(y[:: len(y) // _SAMPLE + 1], [0.5, 0.99])
    return bool(high > 20 * median)


def _edges(y: Floats, low: float, high: float, law: Any, in_logs: bool) -> Floats:
    """Equal bins over the data, less any values that lie far beyond the states' reach."""
    least, most = (y.min(), y.max()) if len(y) else (low, high)
    margin = math.inf if law.levels or in_logs else (high - low) / 2
    low, high = np.clip([low - margin, high + margin], least, most)
    count = min(max(round(1.5 * len(y) ** 0.5), 8), _MOST_BINS)
    if in_logs:
        return np.geomspace(low, high, count + 1)
    if not (law.discrete or low == high or (y[:_SAMPLE] % 1 == 0).all()):
        return np.linspace(low, high, count + 1)
    # Every bin holds as many whole numbers as the next.
    low, high = math.floor(low), math.ceil(high)
    width = 1 if law.levels else max(round((high - low) / count), 1)
    return low - 0.5 + width * np.arange((high - low) // width + 2, dtype=float)
