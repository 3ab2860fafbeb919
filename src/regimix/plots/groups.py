"""The groups of a mixture, in the plane of two columns."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from ..families import Categorical
from ..fitting import Fit
from ..fitting.mixture import MixtureFit
from . import style
from .columns import data_of, position, state_names

_MOST_DOTS = 3000  # of a class


def groups(fit: Any, columns: Sequence[Any] = (0, 1), *, ax: Axes | None = None) -> Axes:
    """Each group's mean, or each row, coloured by its most probable class. Many are thinned."""
    data = data_of(fit)
    if not has_plane(fit) or len(columns) != 2:
        raise ValueError("`groups` shows two columns of numbers in a mixture. Try `densities`.")
    names = [f"column {n}" if name is None else name for n, name in enumerate(data.names)]
    pair = [position(column, names) for column in columns]
    if data.has_groups:
        means = data.statistics.mean[:, pair]
    else:
        means = np.column_stack([data.columns[n].numbers().values for n in pair])
    classes = fit.posterior.to_numpy().argmax(axis=1)
    ax, labels = style.axes(ax, (6.5, 4.5)), state_names(fit)
    size, dots = np.clip(120 / len(means) ** 0.5, 2.5, 6), []
    for j, colour in enumerate(style.colours(len(labels))):
        own = means[classes == j]
        marker = style.MARKERS[j % len(style.MARKERS)]
        dots += ax.plot(
            *own[:: len(own) // _MOST_DOTS + 1].T,
            marker,
            color=colour,
            markersize=size,
            markeredgewidth=0,
            alpha=0.8,
            rasterized=True,
        )
    ax.set(xlabel=style.literal(names[pair[0]]), ylabel=style.literal(names[pair[1]]))
    style.legend(ax, dots, labels, markerscale=6 / size)
    return ax


def has_plane(fit: Fit) -> bool:
    labels = any(isinstance(part, Categorical) for part in fit.model.emission.parts())
    return isinstance(fit, MixtureFit) and not labels and len(data_of(fit).names) > 1
