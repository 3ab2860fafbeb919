"""The result of a fit, for any model."""

import math
import os
import warnings
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from ..inference import quantities
from ..inference.covariance import Estimate
from ..models.base import Model
from ..parameters import whole_number
from . import markup, storage, summary
from .uncertainty import FitWarning, Method, Uncertainty


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Fit:
    """A fitted model with its uncertainty. It refers to its data; a saved fit does not."""

    model: Model
    loglik: float
    n: int  # rows in which anything was observed
    n_params: int  # free parameters
    converged: bool  # true only at a checked maximum
    warnings: list[str]
    cov_type: str | None  # None if there are no standard errors
    columns: tuple[Hashable, ...]  # the names of the columns fitted; None for one without a name
    notes: list[str] = field(default_factory=list)
    missing_codes: tuple[str, ...] = ()  # the command's --missing, which later commands apply again
    is_likelihood: bool = True  # false if what was maximised is split, weighted or penalised
    comparison: pd.DataFrame | None = None  # a row for each order, if this one was chosen
    data: Any = None
    _uncertainty: Uncertainty

    def __repr__(self) -> str:
        return self.summary()

    @property
    def aic(self) -> float:
        """NaN unless a true likelihood was maximised."""
        return 2 * self.n_params - 2 * self.loglik if self.is_likelihood else math.nan

    @property
    def bic(self) -> float:
        """NaN unless a true likelihood was maximised."""
        return self.aic + (math.log(self.n) - 2) * self.n_params

    @property
    def params(self) -> pd.Series:
        """Every parameter on its natural scale, fixed ones too."""
        return pd.Series(self._estimate.point[self._shown], self._names, name="estimate", copy=True)

    @property
    def se(self) -> pd.Series:
        """NaN where no standard error is valid."""
        return pd.Series(
            np.sqrt(self._estimate.cov.diagonal()[self._shown]), self._names, name="se"
        )

    @property
    def cov(self) -> pd.DataFrame:
        cov = self._estimate.cov[self._shown, self._shown]
        return pd.DataFrame(cov, self._names, self._names, copy=True)

    @property
    def status(self) -> pd.Series:
        """For each parameter: "estimated", "fixed", "boundary" or "unidentified"."""
        return pd.Series(self._estimate.status[self._shown].tolist(), self._names, name="status")

    def conf_int(
        self, level: float = 0.95, method: Method = "auto", **options: Any
    ) -> pd.DataFrame:
        """Columns `lower` and `upper`.

        Args:
            level: The share of such intervals that should hold the truth.
            method: "wald" (on the link scale), "profile" or "bootstrap". By default, Wald where
                data is plentiful and otherwise profile. Only "wald" has none on a boundary.
            options: For the bootstrap: `draws` (1,000), `seed` (0) and a `progress` function.
        """
        return self.table(level, method, **options)[["lower", "upper"]]

    def table(self, level: float = 0.95, method: Method = "auto", **options: Any) -> pd.DataFrame:
        """A row per parameter: estimate, se, lower, upper and status."""
        return self._uncertainty.table(level, method, **options).iloc[self._shown]

    def derived(
        self,
        function: Callable[[Any], Any] | None = None,
        level: float = 0.95,
        method: Method = "auto",
        **options: Any,
    ) -> pd.DataFrame:
        """As `table`, for what follows from the parameters, such as mean dwell times.

        A `function` of the model gives other values: a number, an array, a dict or a series.
        """
        if function is not None:
            return self._uncertainty.table_of(function, level, method, **options)
        return self._uncertainty.table(level, method, **options).iloc[self._shown.stop :]

    def draws(self, count: int, seed: int | np.random.Generator | None = 0) -> list[Any]:
        """Models from the estimate's large-sample law, to carry its uncertainty further."""
        self._uncertainty.require_errors()
        rng, count = np.random.default_rng(seed), whole_number(count, "draws")
        points = quantities.draw(self._estimate, 4 * count, rng)
        models = filter(None, map(self._uncertainty.model_at, points))
        return [model for _, model in zip(range(count), models, strict=False)]

    def summary(self, level: float = 0.95, method: Method = "auto") -> str:
        """The fit as readable tables, with its warnings."""
        return summary.text(self, level, method)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write versioned JSON that `regimix.load` reads. A failed write changes nothing."""
        storage.write(self, path)

    def without_data(self) -> Self:
        """This fit as it would be after saving and loading."""
        return replace(self, data=None, _uncertainty=self._uncertainty.without_data())

    def _repr_html_(self) -> str:
        return markup.html(self)

    def _measures(self) -> str:
        """The summary's line on how well the model fits."""
        criteria = f"   AIC {self.aic:.2f}   BIC {self.bic:.2f}" if self.is_likelihood else ""
        return f"Log-likelihood {self.loglik:.4f}{criteria}"

    def _sections(self) -> list[str]:
        """Further paragraphs of the summary."""
        return []

    def _saved(self) -> dict[str, Any]:
        """A subclass's own fields, as JSON holds them."""
        return {}

    @classmethod
    def _restored(cls, document: dict[str, Any]) -> dict[str, Any]:
        """The `model`, and a subclass's own fields, from a saved document."""
        raise NotImplementedError

    @property
    def _estimate(self) -> Estimate:
        return self._uncertainty.estimate

    @property
    def _shown(self) -> slice:
        """A custom fit shows its own parameters, which stand before its model's."""
        return slice(0, self._uncertainty.n_own or len(self._estimate.point))

    @cached_property
    def _names(self) -> pd.Index:
        return pd.Index([parameter.name for parameter in self._estimate.parameters[self._shown]])


def announced(fit: Fit) -> Any:
    """Raise a fit's warnings at the place where the user asked for it."""
    for sentence in fit.warnings:
        warnings.warn(sentence, FitWarning, stacklevel=3)
    return fit
