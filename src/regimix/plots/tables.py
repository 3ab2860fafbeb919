"""Plots of tables: estimates, and Rydén's figures."""

from collections.abc import Iterable
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ..data import suggestion
from ..fitting import Fit
from ..parameters import Parameter
from . import style
from .columns import require_fit

_MOST_ROWS = 200


def estimates(
    fit: Fit,
    names: str | Iterable[str] | None = None,
    *,
    level: float = 0.95,
    method: Any = "auto",
    ax: Axes | None = None,
) -> Axes:
    """Estimates with their intervals. A hollow dot has no standard error; an arrow, no end.

    `names` holds kinds, such as "transition" or "dwell", or full names. They share one scale, so
    the default is only the emission's first kind.
    """
    require_fit(fit)
    known = parameters(fit, level, method)
    if names is None:
        first = known["kind"] == fit.model.emission.entries[0].kind
        names = known.index[first] if first.any() else fit.params.index
    rows: list[int] = []
    for name in [names] if isinstance(names, str) else names:
        found = np.flatnonzero((known.index == name) | (known["kind"] == name))
        if not len(found):
            advice = suggestion(name, list(known["kind"].unique()))
            raise ValueError(f'The fit has no parameter "{name}". {advice}')
        rows += found.tolist()
    if not 0 < len(rows) <= _MOST_ROWS:
        raise ValueError(f"That names {len(rows)} estimates. Name from 1 to {_MOST_ROWS}.")

    table, y = known.iloc[rows], np.arange(len(rows))
    palette = np.vstack([style.colours(fit.model.emission.n_states), np.full(3, 0.13)])
    colours = palette[table["state"]]
    ax = style.axes(ax, (5.0, 1.0 + 0.25 * len(rows)))
    fills = np.where((table["status"] == "estimated").to_numpy()[:, None], colours, 1.0)
    ax.scatter(table["estimate"], y, s=28, c=fills, edgecolors=colours, zorder=3)
    ends = table[["estimate", "lower", "upper"]].to_numpy()
    ax.update_datalim([(x, 0) for x in ends[np.isfinite(ends)]])
    ax.autoscale_view()
    view = ax.set_xlim(ax.get_xlim())
    lower, upper = ends[:, 1:].clip(*view).T
    ax.hlines(y, lower, upper, colors=colours, linewidth=2)
    for end, arrow, open_rows in zip(view, "<>", np.isinf(ends[:, 1:]).T, strict=True):
        x = np.full(open_rows.sum(), end)
        ax.scatter(x, y[open_rows], s=28, c=colours[open_rows], marker=arrow, clip_on=False)
    style.name_ticks(ax.yaxis, y, list(table.index), most=_MOST_ROWS)
    ax.set(ylim=(len(rows) - 0.4, -0.6), xlabel=f"estimate and {level * 100:g}% interval")
    ax.locator_params("x", nbins=5)
    ax.ticklabel_format(axis="x", scilimits=(-3, 5))
    ax.grid(axis="x", color=style.FAINT, linewidth=0.6)
    ax.set_axisbelow(True)
    return ax


def parameters(fit: Fit, level: float, method: Any) -> pd.DataFrame:
    """The table of parameters and derived values, with each one's kind, its state (or -1), and
    whether it is part of a covariance matrix."""
    table = pd.concat([fit.table(level, method), fit.derived(None, level, method)])
    own = {p.name: p for p in [*fit.model.parameters(), *fit.model.derived_parameters()]}
    rows = [own.get(name, Parameter(name, "real")) for name in table.index]
    states = [int(p.key[0]) if p.kind in ("weight", "initial") and p.key else p.state for p in rows]
    return table.assign(
        kind=[p.kind for p in rows],
        state=[-1 if state is None else state for state in states],
        matrix=[len(p.key) > 1 for p in rows],
    )


def block_lengths(table: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """Rydén's Figures 1 and 2: a curve for each column against the block length in the index.

    The name of the columns, if they have one, labels the vertical axis.
    """
    ax = style.axes(ax, (6.0, 3.4))
    looks = zip(table.items(), style.colours(table.shape[1]), cycle(style.MARKERS))
    lines = [
        ax.plot(table.index, values, color=colour, marker=marker, markersize=4, linewidth=1.3)[0]
        for (_, values), colour, marker in looks
    ]
    ax.set(xlabel="block length m", ylabel=style.literal(table.columns.name or ""))
    ax.set_ylim(bottom=0 if ax.dataLim.ymin >= 0 else None)
    style.whole_ticks(ax.xaxis)
    style.legend(ax, lines, list(table.columns))
    return ax
