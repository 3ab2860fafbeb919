"""What all plots share. Nothing here changes Matplotlib's global settings."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ..arrays import Floats

INK, MUTED, FAINT = "#222222", "#6e6e6e", "#dddddd"
WIDE, SQUARE = (9.0, 3.0), (4.5, 3.4)  # inches
MARKERS = "osD^v"  # they tell curves and classes apart without colour
# Okabe and Ito's colours, which people with any common colour blindness can tell apart.
_DISTINCT = ["#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#F0E442", "#666666"]
# Each lies as far from all before it as those eight do from each other, under Machado's simulation
# of protanopia, deuteranopia and tritanopia.
_DISTINCT += ["#662200", "#AADD88", "#552255", "#003388", "#AA5533", "#00EEBB"]
_DISTINCT += ["#DDCCEE", "#88AA66", "#880033", "#8899FF", "#885588", "#BBBB55"]
_LEGEND_ROWS, _LONGEST = 12, 40


def colours(n: int) -> Floats:
    """(n, 3): a colour for each state or class. Beyond 20, they run from dark to light."""
    if n <= len(_DISTINCT):
        return to_rgba_array(_DISTINCT)[:n, :3]
    return colormaps["viridis"](np.linspace(0, 1, n))[:, :3]


def literal(text: Any) -> str:
    """A user's text as a label: one short line, with no mathematics read between dollar signs."""
    line = "".join(letter if letter.isprintable() else " " for letter in str(text))
    if len(line) > _LONGEST:
        line = f"{line[: _LONGEST - 11]}…{line[-10:]}"
    return line.replace("$", r"\$")


def figure(width: float, height: float) -> Figure:
    """A figure that pyplot does not know of, so that it opens no window and needs no closing."""
    return Figure((width, height), layout="constrained")


def axes(ax: Axes | None, size: tuple[float, float]) -> Axes:
    """The axes given, or else those of a new pyplot figure."""
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.figure(figsize=size, layout="constrained").subplots()
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def legend(ax: Axes, handles: Sequence[Artist], labels: Sequence[Any], **look: Any) -> None:
    """Beside the axes, where it hides nothing."""
    ax.legend(
        handles,
        [literal(label) for label in labels],
        loc="upper left",
        bbox_to_anchor=(1, 1),
        ncols=-(-len(handles) // _LEGEND_ROWS),
        frameon=False,
        fontsize="small",
        handlelength=1.2,
        columnspacing=1.0,
        **look,
    )


def remark(ax: Axes, text: str) -> None:
    """Small print above the axes, which leaves the title free."""
    ax.set_title(text, loc="right", fontsize="small", color=MUTED)


def name_ticks(axis: Axis, places: Any, names: Sequence[Any], most: int = 12) -> None:
    """Name these places, or every so many of them."""
    some = slice(None, None, -(-len(names) // most))
    axis.set_ticks(places[some], [literal(name) for name in names[some]])


def whole_ticks(axis: Axis) -> None:
    axis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10], integer=True))


def steps(ax: Axes, edges: Floats, bottom: Floats, top: Floats, **look: Any) -> Artist:
    """Fill from `bottom` to `top` between each edge and the next."""
    turns = np.r_[True, (np.diff(bottom) != 0) | (np.diff(top) != 0)]  # these keep a file small
    x = np.append(edges[:-1][turns], edges[-1]).repeat(2)[1:-1]
    return ax.fill_between(x, bottom[turns].repeat(2), top[turns].repeat(2), lw=0, **look)
