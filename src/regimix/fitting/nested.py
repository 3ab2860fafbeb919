"""Likelihood-ratio tests."""

import warnings
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ..estimation.newton import maximise
from ..estimation.stages import Progress, Stages
from ..inference.chart import Chart
from ..objective import Objective, Searchable
from ..parameters import whole_number
from . import options
from .nesting import Nesting
from .result import Fit
from .uncertainty import FitWarning

_MAX_STEPS = 60
_ENOUGH = 15  # refits that beat the statistic


@dataclass(frozen=True)
class LikelihoodRatio:
    statistic: float  # twice the gain in log-likelihood
    df: int  # the further parameters
    p: float
    method: str  # "chi2", "adjusted chi2" or "bootstrap"


def likelihood_ratio(
    smaller: Fit,
    larger: Fit,
    *,
    method: Literal["auto", "chi2", "bootstrap"] = "auto",
    draws: int = 99,
    seed: int = 0,
    progress: Progress | None = None,
) -> LikelihoodRatio:
    """Test a fit against a larger one to the same data, of which its model is a special case.

    The chi-squared law fails for the number of states and on a boundary, so by default those are
    tested by up to `draws` refits of data from the smaller model. For a split fit or a sandwich,
    the law is adjusted to that covariance.
    """
    options.choice(method, "method", ["auto", "chi2", "bootstrap"])
    if not (isinstance(smaller, Fit) and isinstance(larger, Fit)):
        raise ValueError("Pass two fits. To test known values, fit with them as `fixed`.")
    null, full = (fit._uncertainty.checked_chart("A test") for fit in (smaller, larger))
    if not smaller.converged:
        raise ValueError("The smaller fit did not converge. See its warnings, and fit it again.")
    nesting = Nesting.of(smaller, larger, null, full)
    statistic = max(2 * (larger.loglik - smaller.loglik), 0.0)
    df, regular = nesting.df, nesting.is_regular
    if method == "bootstrap" or not regular:
        nesting.require_drawable()
    if method == "chi2" and not regular:
        raise ValueError(
            "The chi-squared law does not hold for the number of states, on a boundary, or with "
            'parameters that are not identified. Use method="bootstrap".'
        )
    if method == "bootstrap" or not regular:
        if larger.cov_type == "sandwich" and larger.is_likelihood:
            message = "This test draws from the smaller model, so unlike a sandwich it trusts it."
            warnings.warn(message, FitWarning, stacklevel=2)
        p = _bootstrap(null, full, statistic, whole_number(draws, "draws"), seed, progress)
        return LikelihoodRatio(statistic, df, p, "bootstrap")

    from scipy.special import chdtrc

    adjusted = larger.cov_type == "sandwich" or not larger.is_likelihood
    weights = nesting.weights() if adjusted else np.ones(df)
    scale = weights @ weights / weights.sum()  # Satterthwaite's: the same mean and variance
    p = float(chdtrc(weights.sum() / scale, statistic / scale))
    return LikelihoodRatio(statistic, df, p, "adjusted chi2" if adjusted else "chi2")


def _bootstrap(
    null: Chart, full: Chart, observed: float, draws: int, seed: int, progress: Progress | None
) -> float:
    """The p-value. Once it is clearly large, stop early (Besag and Clifford's sequential test)."""

    def highest(chart: Chart, objective: Objective, rng: np.random.Generator) -> float:
        if isinstance(objective, Searchable):
            stages = Stages(objective, chart.constraints, rng, _MAX_STEPS, lambda task, share: None)
            return stages.from_anywhere().evaluation.loglik
        return maximise(objective, chart.constraints, chart.top.point, _MAX_STEPS).evaluation.loglik

    def statistic(rng: np.random.Generator) -> float:
        with np.errstate(all="ignore"):
            drawn = null.objective.simulated(null.top.point, rng)
            return 2 * (
                highest(full, full.objective.on_data_of(drawn), rng) - highest(null, drawn, rng)
            )

    beaten = 0
    for done, value in enumerate(null.map(statistic, np.random.default_rng(seed).spawn(draws)), 1):
        beaten += not value < observed - 1e-6
        if beaten == _ENOUGH:
            return beaten / done
        if progress:
            progress("Bootstrapping", done / draws)
    return (beaten + 1) / (draws + 1)
