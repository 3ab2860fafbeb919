"""What all plots share. Nothing here changes Matplotlib's global settings."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure

from ..arrays import Floats

INK, MUTED, FAINT = "#222222", "#6e6e6e", "#dddddd"
WIDE, SQUARE = (9.0, 3.0), (4.5, 3.4)  # inches
# Okabe and Ito's colours, which people with any common colour blindness can tell apart.
_DISTINCT = ["#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#F0E442", "#666666"]
_LEGEND_ROWS = 10


def colours(n: int) -> Floats:
    """(n, 3): a colour for each state or class. Beyond eight, they run from dark to light."""
    if n <= len(_DISTINCT):
        return to_rgba_array(_DISTINCT)[:n, :3]
    return colormaps["viridis"](np.linspace(0, 1, n))[:, :3]


def literal(text: Any) -> str:
    """A user's text, such that Matplotlib reads no mathematics between its dollar signs."""
    return str(text).replace("$", r"\$")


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


def legend(ax: Axes, handles: Sequence[Artist], labels: Sequence[Any]) -> None:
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
    )
