"""The forecast fan."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ..fitting import HMMFit
from ..parameters import whole_number
from . import style
from .columns import Shown, series_of
from .series import trace
from .track import Track

_BANDS = {0.95: "#d3dfeb", 0.8: "#a9c0d6", 0.5: "#7a9dbf"}


def forecast(
    fit: HMMFit,
    steps: int = 30,
    column: Any = None,
    *,
    sequence: Any = None,
    history: int | None = None,
    ax: Axes | None = None,
    **options: Any,
) -> Axes:
    """The last `history` rows, and then the forecast's mean and central intervals.

    A column of labels shows the chance of each instead. Of several sequences, the last is shown
    by default. `options`, such as `draws`, go to `fit.predictive`.
    """
    series, shown = series_of(fit), Shown(fit, column)
    if sequence is None and series.ids is not None:
        sequence = series.ids[-1]
    track, law = Track(series, sequence), fit.predictive(steps, **options)
    name, first = series.names[shown.number], 0
    if series.ids is not None:
        first = series.ids.get_loc(sequence) * steps
    own = slice(first, first + steps)
    if series.timeline.future(1) is None:
        pace = np.median(np.diff(track.x[-50:])) if len(track.x) > 1 else 1
        x = track.x[-1] + pace * np.arange(1, steps + 1)
    else:
        x = track.places(law.index.get_level_values(-1)[own])
    history = max(3 * steps, 30) if history is None else whole_number(history, "history")

    ax = style.axes(ax, style.WIDE)
    track.label(ax)
    if shown.law.levels:
        _chances(ax, x, law.density(list(shown.law.levels), name).iloc[own])
        ax.set_ylabel("probability")
        return ax
    edges = np.r_[track.x[-1], x, 2 * x[-1] - np.r_[track.x[-1], x][-2]]
    edges = (edges[:-1] + edges[1:]) / 2
    bands = []
    for level, colour in _BANDS.items():
        ends = law.quantile([(1 - level) / 2, (1 + level) / 2], name).to_numpy()[own]
        bands.append(style.steps(ax, edges, *ends.T, color=colour))
    mean = law.table()["mean" if len(series.names) == 1 else f"{name}.mean"].to_numpy()[own]
    lines = ax.plot(x, mean, "-" if steps > 1 else "o", color="#12395c", linewidth=1.6)
    rows = slice(max(len(track.x) - history, 0), len(track.x))
    lines += trace(ax, track, track.laid_out(shown.values), rows)
    ax.set_xlim(track.edges(np.array([rows.start]))[0], edges[-1])
    shown.label(ax.yaxis)
    labels = ["data", "mean", *(f"{level:.0%}" for level in reversed(_BANDS))]
    style.legend(ax, [*bands, *lines][::-1], labels)
    return ax


def _chances(ax: Axes, x: Any, table: pd.DataFrame) -> None:
    ax.set_prop_cycle(color=style.colours(table.shape[1]).tolist())
    lines = ax.plot(x, table.to_numpy(), ".-")
    ax.set_ylim(bottom=0)
    style.legend(ax, lines, list(table.columns))
