"""The result of a fit."""

import math
import os
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd

from ..arrays import Floats
from ..inference.intervals import wald
from ..models import HMM, points
from ..parameters import Parameter
from . import options, storage, summary


class FitWarning(UserWarning):
    """Something to know before trusting a fit. `Fit.warnings` holds the same sentences."""


@dataclass(frozen=True, eq=False, repr=False)
class Fit:
    """A fitted model with its uncertainty. It does not hold the data."""

    model: HMM
    loglik: float  # the split-data log-likelihood, if there is a `block`
    n: int  # rows in which anything was observed
    n_params: int  # free parameters
    converged: bool  # true only at a checked maximum
    warnings: list[str]
    block: int | None
    columns: tuple[Hashable, ...]  # the names of the columns fitted; None for one without a name
    sequence_column: Hashable | None  # the name of the sequence ids, if they had one
    missing_codes: tuple[str, ...]  # the command's --missing, which `regimix decode` applies again
    _cov: Floats
    _status: tuple[str, ...]

    def __repr__(self) -> str:
        return self.summary()

    @property
    def aic(self) -> float:
        """NaN for a split fit, whose objective is not a likelihood."""
        return math.nan if self.block else 2 * self.n_params - 2 * self.loglik

    @property
    def bic(self) -> float:
        """NaN for a split fit, whose objective is not a likelihood."""
        return math.nan if self.block else math.log(self.n) * self.n_params - 2 * self.loglik

    @property
    def params(self) -> pd.Series:
        """Every parameter on its natural scale, fixed and derived ones too."""
        model = self.model
        values = np.concatenate([model.transition, model.emission.table, model.initial], axis=None)
        return pd.Series(values, self._names, name="estimate")

    @property
    def se(self) -> pd.Series:
        """NaN where no standard error is valid."""
        return pd.Series(np.sqrt(self._cov.diagonal()), self._names, name="se")

    @property
    def cov(self) -> pd.DataFrame:
        return pd.DataFrame(self._cov, self._names, self._names, copy=True)

    @property
    def status(self) -> pd.Series:
        """For each parameter: "estimated", "fixed", "boundary" or "unidentified"."""
        return pd.Series(self._status, self._names, name="status")

    def conf_int(self, level: float = 0.95, method: Literal["wald"] = "wald") -> pd.DataFrame:
        """Wald intervals on the link scale (logit or log), which stay in range."""
        options.choice(method, "method", ["wald"])
        supports = np.array([parameter.support for parameter in self._parameters])
        lower, upper = wald(self.params.to_numpy(), self.se.to_numpy(), supports, level)
        return pd.DataFrame({"lower": lower, "upper": upper}, self._names)

    def table(self, level: float = 0.95) -> pd.DataFrame:
        """A row per parameter: estimate, se, lower, upper and status."""
        return pd.concat([self.params, self.se, self.conf_int(level), self.status], axis=1)

    def summary(self, level: float = 0.95) -> str:
        """The fit as a readable table, with its warnings."""
        return summary.text(self, level)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write versioned JSON that `regimix.load` reads. A failed write changes nothing."""
        storage.write(vars(self), path)

    @cached_property
    def _parameters(self) -> list[Parameter]:
        return points.parameters(self.model.emission, self.model.n_states)

    @property
    def _names(self) -> pd.Index:
        return pd.Index([parameter.name for parameter in self._parameters])


def load(path: str | os.PathLike[str]) -> Fit:
    """Read a fit that `Fit.save` wrote. The file is only data: nothing in it is run."""
    return Fit(**storage.read(path))
