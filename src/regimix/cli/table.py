"""A command's columns, each in its role."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import pandas as pd

from ..engines import Cluster
from ..io.streamed import Sent
from .output import say

_NO_CLUSTER = "Times and covariates need all the rows in one place, so the cluster is not used."


class Wanted(NamedTuple):
    """A column of observations."""

    name: str | None  # None stands for the file's only column that has no other role
    categorical: bool
    levels: Sequence[Hashable] | None = None


class Table(NamedTuple):
    """The file's rows, in the file's order. Those of a large file are `Streamed` instead."""

    y: pd.DataFrame
    ids: pd.Series | None
    labels: pd.Series | None  # None where a row's label is unknown
    times: pd.Index | None
    numbers: dict[str, pd.Series]  # by role, such as "trials"
    steady: dict[str, float]  # the roles that are one number for all rows
    kept: list[pd.Series]  # to copy to the output, as they are written
    data: pd.DataFrame | None = None  # the covariates

    @property
    def is_streamed(self) -> bool:
        return not isinstance(self.y, pd.DataFrame)

    @property
    def by_row(self) -> dict[str, Any]:
        """The library's options for the covariates, trials and exposure."""
        return {"data": self.data, **self.numbers, **self.steady}

    def naming_sizes(self, fit: Any) -> Any:
        """The fit, which now knows the columns that held its trials and exposure."""
        names = {role: column.name for role, column in self.numbers.items()}
        return replace(fit, sizes=fit.sizes | names)

    def to_fit(self, names: Sequence[Hashable] | None = None) -> Any:
        """`y` under other `names`. Rows that were read here go to the cluster, if there is one."""
        y = self.y.set_axis(list(names or self.y), axis=1)
        if self.is_streamed or Cluster.current() is None:
            return y
        if self.times is None and self.data is None:
            return Sent(y)
        say("Note", [_NO_CLUSTER])
        return y
