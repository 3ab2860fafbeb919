"""What a plot takes from a fit: its rows, one of its columns, and the names of its states."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
from matplotlib.axis import Axis

from ..data import Column, suggestion
from ..families.laws import Law
from ..fitting import Fit
from ..fitting.mmpp import MMPPFit
from ..models import HMM
from ..models.series import Series
from . import style


def require_fit(fit: Any) -> None:
    if not isinstance(fit, Fit):
        raise ValueError(f"Pass the result of a fit, not a {type(fit).__name__}.")


def data_of(fit: Fit) -> Any:
    require_fit(fit)
    if fit.data is None:
        raise ValueError(
            "A loaded fit does not hold the data that this plot needs. "
            "Fit the data again, with `start=fit.model`."
        )
    return fit.data.in_memory("A plot") if isinstance(fit.data, Series) else fit.data


def refuse_events(fit: Fit) -> None:
    if isinstance(fit, MMPPFit):
        raise ValueError("This plot is for values in rows. For a fit to events, try `intensity`.")


def series_of(fit: Fit) -> Series:
    refuse_events(fit)
    if not isinstance(series := data_of(fit), Series):
        raise ValueError("This plot is for a series. For a mixture, try `densities` or `groups`.")
    return series


def rows_of(fit: Fit) -> list[Column]:
    """Empty if the fit was given only the statistics of groups."""
    data = data_of(fit)
    return data.source if isinstance(data, Series) else data.columns


def state_names(fit: Fit) -> list[str]:
    model: Any = fit.model
    if isinstance(model, HMM):
        return [f"state {j}" for j in range(model.n_states)]
    unlabelled = model.names == tuple(range(model.n_classes))
    return [f"class {name}" if unlabelled else str(name) for name in model.names]


def position(column: Any, names: Sequence[Hashable]) -> int:
    """Of a column, by name or else by number. None is the first."""
    if column in names:
        return list(names).index(column)
    if column is None or column in range(len(names)):
        return column or 0
    known = [n if name is None else name for n, name in enumerate(names)]
    raise ValueError(f'The fit has no column "{column}". {suggestion(column, known)}')


class Shown:
    """One of the columns that were fitted, as numbers, with its law in each state."""

    def __init__(self, fit: Fit, column: Any) -> None:
        refuse_events(fit)
        if not (columns := rows_of(fit)):
            raise ValueError("The fit was given statistics of groups, and no rows. Try `groups`.")
        self.number = position(column, [column.name for column in columns])
        source = columns[self.number]
        unnamed = f"column {self.number}" if len(columns) > 1 else "value"
        self.name = unnamed if source.name is None else source.name
        self.sizes = source.sizes
        try:
            self.law = fit.model.emission.marginals(**self.sizes)[self.number]
        except ValueError:  # a user's family may have no law, but its numbers can still be drawn
            self.law = Law(None, np.empty(0))
        self.values = self.law.numbers(source)

    def label(self, axis: Axis) -> None:
        axis.set_label_text(style.literal(self.name))
        if self.law.levels:
            style.name_ticks(axis, np.arange(len(self.law.levels)), self.law.levels)
        elif self.law.discrete:
            style.whole_ticks(axis)
