"""A fit's intervals: worked out when first asked for, and then kept."""

import warnings
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, get_args

import numpy as np
import pandas as pd

from ..arrays import Floats
from ..estimation.stages import Progress
from ..inference import bootstrap, intervals
from ..inference.chart import Chart
from ..inference.covariance import Estimate
from ..inference.intervals import Intervals
from ..inference.quantities import Quantities
from ..models.base import Model
from ..parameters import Parameter, whole_number
from . import options

Method = Literal["auto", "wald", "profile", "bootstrap"]


class FitWarning(UserWarning):
    """Something to know before trusting a fit. `Fit.warnings` holds the same sentences."""


@dataclass(frozen=True)
class Uncertainty:
    model: Model
    estimate: Estimate  # of a custom fit's own parameters, if any, and then of the model's
    converged: bool
    chart: Chart | None = None  # None without the data, or if the objective has no profile
    kept: dict[tuple[float, str], Intervals] = field(default_factory=dict)  # by level and method
    _refits: dict[tuple[int, int], Floats] = field(default_factory=dict)  # by draws and seed

    @property
    def n_own(self) -> int:
        return len(self.estimate.point) - len(self.model.point)

    def table(self, level: float, method: Method, **how: Any) -> pd.DataFrame:
        """The parameters, and then the model's derived values."""
        return _frame(self._usual, self.usual_intervals(level, method, **how))

    def usual_intervals(self, level: float, method: Method, **how: Any) -> Intervals:
        if how.keys() - {"progress"}:  # a bootstrap of another size or seed
            return self._intervals(self._usual, level, method, **how)
        if (level, method) not in self.kept:
            found = self._intervals(self._usual, level, method, **how)
            if self.chart is None:
                return found
            self.kept[level, method] = found
        return self.kept[level, method]

    def table_of(
        self, function: Callable[[Any], Any], level: float, method: Method, **how: Any
    ) -> pd.DataFrame:
        names = _numbers(function(self.model)).index

        def at(points: Floats) -> Floats:
            out = np.full((len(points), len(names)), np.nan)
            for row, model in zip(out, map(self.model_at, points), strict=True):
                with suppress(ValueError, ArithmeticError), np.errstate(all="ignore"):
                    value = np.nan if model is None else function(model)  # it may have none here
                    row[:] = np.ravel([*value.values()] if isinstance(value, Mapping) else value)
            return out

        values = Quantities.derived(self.estimate, [Parameter(str(n), "real") for n in names], at)
        return _frame(values, self._intervals(values, level, method, **how)).set_axis(names)

    def model_at(self, point: Floats) -> Model | None:
        own = point[self.n_own :]
        if not np.isfinite(own).all():
            return None
        model = self.model.with_point(own)
        return None if model.emission.collapsed(model.emission.table[None]).any() else model

    def without_data(self) -> "Uncertainty":
        if self.chart is not None:
            self.usual_intervals(0.95, "auto")
        return replace(self, chart=None, _refits={})

    def require_errors(self) -> None:
        if (
            not self.converged
            or np.isnan(self.estimate.cov).all() & (self.estimate.status == "estimated").any()
        ):
            raise ValueError("This fit has no standard errors. See its warnings, and fit again.")

    def checked_chart(self, purpose: str) -> Chart:
        if (chart := self.chart) is None:
            raise ValueError(
                f"{purpose} needs the data and its likelihood, which this fit does not have. If it "
                "was loaded, fit the data again with `start=fit.model`."
            )
        with np.errstate(all="ignore"):
            loglik = chart.objective.scores(chart.top.point[None])[0][0]
        if not abs(loglik - chart.top.loglik) <= 1e-6 + 1e-9 * abs(loglik):
            raise ValueError("The data has been changed since it was fitted. Fit it again.")
        return chart

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_usual"}

    @cached_property
    def _usual(self) -> Quantities:
        values, model, n_own = Quantities.of(self.estimate), self.model, self.n_own
        if derived := model.derived_parameters():
            with np.errstate(all="ignore"):
                values += Quantities.derived(
                    self.estimate, derived, lambda points: model.derive(points[:, n_own:])
                )
        return values

    def _intervals(
        self,
        values: Quantities,
        level: float,
        method: Method,
        **how: Any,
    ) -> Intervals:
        options.choice(method, "method", get_args(Method))
        for name in how.keys() - {"progress", *["draws", "seed"] * (method == "bootstrap")}:
            raise ValueError(
                f'`{name}=` is no option here. method="bootstrap" takes `draws` and `seed`.'
            )
        plain = intervals.wald(values, level)
        if method == "wald" or not self.converged:
            return plain
        if method == "profile":
            return intervals.profile(self.checked_chart("A profile"), values, level)
        if method == "bootstrap":
            chart = self.checked_chart("A bootstrap")
            return intervals.bootstrap(chart, values, level, self._bootstrap(chart, **how))
        if self.chart is not None:
            wanted = intervals.needing_profile(self.chart, values, Quantities.of(self.estimate))
            if wanted.any() or "boundary" in values.status:
                return intervals.profile(self.checked_chart("A profile"), values, level, wanted)
        elif self.kept.get((0.95, "auto"), plain).method != "wald":
            warnings.warn(
                "This fit needs profile intervals, but has no data, so these are Wald intervals "
                "and may be too narrow. Fit the data again with `start=fit.model`.",
                FitWarning,
                stacklevel=5,
            )
        return plain

    def _bootstrap(
        self, chart: Chart, draws: int = 1000, seed: Any = 0, progress: Progress | None = None
    ) -> Floats:
        if "unidentified" in self.estimate.status:
            raise ValueError(
                "A bootstrap draws from the fitted model, but the data does not identify all of "
                'it. Use method="profile", or a smaller model.'
            )
        draws = whole_number(draws, "draws")
        if not isinstance(seed, int):
            seed = int(np.random.default_rng(seed).integers(2**63))
        if (draws, seed) not in self._refits:
            self._refits[draws, seed] = bootstrap.refits(
                chart, chart.objective, draws, seed, progress
            )
        refits = self._refits[draws, seed]
        failed = np.isnan(refits).any(axis=1)
        if failed.mean() > 0.5:
            raise ValueError('Most bootstrap refits found no maximum. Use method="profile".')
        if failed.mean() > 0.01:
            message = (
                f"{failed.sum()} of {draws} bootstrap refits found no maximum, and are left out."
            )
            warnings.warn(message, FitWarning, stacklevel=6)
        return refits[~failed]


def _frame(values: Quantities, found: Intervals) -> pd.DataFrame:
    turn = np.array([parameter.period for parameter in values.parameters])
    with np.errstate(invalid="ignore"):  # an angle's interval holds at most the whole circle
        circle = values.estimate + np.array([[-0.5], [0.5]]) * turn
        lower, upper = np.where(np.diff(found.ends, axis=0) > turn, circle, found.ends)
    columns = {"estimate": values.estimate, "se": values.se, "lower": lower, "upper": upper}
    return pd.DataFrame(
        columns | {"status": values.status.tolist()},
        [parameter.name for parameter in values.parameters],
    )


def _numbers(value: Any) -> pd.Series:
    try:
        named = isinstance(value, Mapping | pd.Series)
        return pd.Series(value if named else np.ravel(value), dtype=float)
    except (TypeError, ValueError):
        raise ValueError(
            f"The function gave {value!r}. Return a number, an array or a dict of numbers."
        ) from None
