"""Probabilities and parameters against a covariate."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ..data import suggestion
from ..fitting import Fit
from ..fitting.effects import variables_of
from . import style
from .columns import require_fit, state_names

_TITLES = {"transition": "chance of a move", "stationary": "stationary probability"}
_DASHES = ["-", "--", ":", "-."]


def effects(
    fit: Any,
    covariate: str | None = None,
    kind: str | None = None,
    *,
    at: Mapping[str, Any] | None = None,
    level: float = 0.95,
    ax: Axes | None = None,
) -> Axes:
    """`fit.effects`, with bands. `kind` is "transition", "stationary" or such as "mean"."""
    require_fit(fit)
    table = fit.effects(covariate, at=at, level=level)
    kinds, covariate = kinds_in(table), table.index.names[1]
    if (kind := kind or kinds[0]) not in kinds:
        raise ValueError(f'"{kind}" does not depend on "{covariate}". {suggestion(kind, kinds)}')
    ax, colours = style.axes(ax, (5.5, 3.4)), style.colours(len(state_names(fit)))
    levels, handles = variables_of(fit)[covariate].has_levels, []
    curves = _curves(fit, kind, len(colours), table)
    for number, (label, (state, dash, curve)) in enumerate(curves.items()):
        look = {"color": colours[state], "label": label}
        if levels:
            x = np.arange(len(curve)) + 0.5 * ((number + 0.5) / len(curves) - 0.5)
            ax.vlines(x, curve.lower, curve.upper, color=colours[state])
            handles += ax.plot(x, curve.estimate, style.MARKERS[dash % 4], **look)
            style.name_ticks(ax.xaxis, np.arange(len(curve)), curve.index)
        else:
            ax.fill_between(
                curve.index, curve.lower, curve.upper, color=colours[state], alpha=0.2, lw=0
            )
            handles += ax.plot(curve.index, curve.estimate, _DASHES[dash % 4], **look)
    ax.set(xlabel=style.literal(covariate), ylabel=style.literal(_TITLES.get(kind, kind)))
    if kind in _TITLES:
        ax.set_ylim(0, 1 if kind == "stationary" else min(ax.get_ylim()[1], 1))
    style.legend(ax, handles, list(curves))
    return ax


def kinds_in(table: pd.DataFrame) -> list[str]:
    return list(dict.fromkeys(name.rpartition("[")[0] for name in table.index.unique(0)))


def _curves(fit: Fit, kind: str, r: int, table: pd.DataFrame) -> dict[str, tuple[int, int, Any]]:
    """By label: the state that gives its colour, its number among that state's, and its rows."""
    if kind != "transition":
        return {name: (j, 0, table.loc[f"{kind}[{j}]"]) for j, name in enumerate(state_names(fit))}
    moves = {(i, j): table.loc[f"{kind}[{i},{j}]"] for i, j in np.ndindex(r, r) if i != j}
    return {
        f"{i} → {j}": (i, j - (j > i), rows)
        for (i, j), rows in moves.items()
        if rows.estimate.any()
    }
