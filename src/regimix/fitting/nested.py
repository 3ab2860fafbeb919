"""Likelihood-ratio tests."""

import warnings
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ..arrays import Floats
from ..covariates.centring import Centring
from ..estimation.newton import maximise
from ..estimation.stages import Progress, Stages
from ..inference.chart import Chart
from ..objective import Objective, Searchable
from ..parameters import whole_number
from . import nested_formulas, options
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
    statistic, added = _checked_statistic(smaller, larger, null, full)
    df = larger.n_params - smaller.n_params
    regular = (nested_formulas.is_regular if added else _is_regular)(smaller, larger)
    if added and (method == "bootstrap" or not regular):
        raise ValueError(nested_formulas.NO_BOOTSTRAP)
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
    weights = np.ones(df)
    if adjusted:
        weights = (
            nested_formulas.weights(larger, added, df) if added else _weights(smaller, larger, df)
        )
    scale = weights @ weights / weights.sum()  # Satterthwaite's: the same mean and variance
    p = float(chdtrc(weights.sum() / scale, statistic / scale))
    return LikelihoodRatio(statistic, df, p, "adjusted chi2" if adjusted else "chi2")


def _checked_statistic(
    smaller: Fit, larger: Fit, null: Chart, full: Chart
) -> tuple[float, list[str]]:
    """Also gives the coefficients that the larger fit's formulas add."""
    if not smaller.converged:
        raise ValueError("The smaller fit did not converge. See its warnings, and fit it again.")
    if smaller.n_params >= larger.n_params:
        raise ValueError(
            f"The fits have {smaller.n_params} and {larger.n_params} free parameters. Pass the "
            "one with fewer first. Compare models that are not nested by their BIC."
        )
    forms = [
        (type(fit), getattr(fit, "block", None), [part.name for part in fit.model.emission.parts()])
        for fit in (smaller, larger)
    ]
    added = nested_formulas.added_terms(smaller, larger) if forms[0] == forms[1] else []
    if forms[0] != forms[1] or not (
        added or smaller.model.emission.entries == larger.model.emission.entries
    ):
        raise ValueError("The fits differ in their model, family or `block`. Make those the same.")
    if added:
        nested_formulas.require_same_rows(smaller, larger)
    else:
        with np.errstate(all="ignore"):
            again = null.objective.on_data_of(full.objective).scores(null.top.point[None])[0][0]
        if not abs(again - null.top.loglik) <= 1e-6 + 1e-9 * abs(again):
            raise ValueError("The fits are to different data. Fit both models to the same rows.")
    centring = getattr(getattr(full.objective, "layout", None), "centring", Centring())
    point = smaller.model.point
    alike = full.constraints.parameters == smaller.model.parameters()
    held = alike and np.allclose(
        full.objective.reported(full.constraints.project(centring.done(point[None]))),
        point,
        atol=1e-9,
    )
    if (alike and not held) or larger.loglik < smaller.loglik - 1e-3:
        raise ValueError(
            "The smaller model is not a special case of the larger, or the larger fit missed its "
            "maximum. Check `tied` and `fixed`, or compare the fits by their BIC."
        )
    return max(2 * (larger.loglik - smaller.loglik), 0.0), added


def _is_regular(smaller: Fit, larger: Fit) -> bool:
    """Whether the smaller model lies inside the larger one, and not on its edge."""
    if smaller.model.emission.n_states != larger.model.emission.n_states or not larger.converged:
        return False
    point, parameters = smaller.model.point, smaller.model.parameters()
    ours, theirs = (fit._estimate.status[-len(point) :] for fit in (smaller, larger))
    at_end = np.array([value in p.bounds for value, p in zip(point, parameters, strict=True)])
    shared = (theirs == "fixed") | (ours == "boundary") & (theirs == "boundary")
    on_edge = (at_end | (theirs == "boundary")) & ~shared
    return not (on_edge.any() or "unidentified" in ours or "unidentified" in theirs)


def _weights(smaller: Fit, larger: Fit, df: int) -> Floats:
    """The statistic is a sum of chi-squared terms with these weights: the sandwich over the naive
    variance, along the directions that the smaller model rules out."""
    size, estimate = len(larger.model.point), larger._estimate
    assert estimate.naive is not None
    known = np.flatnonzero(estimate.status[-size:] == "estimated") - size
    naive, cov, allowed = (
        np.nan_to_num(m[np.ix_(known, known)])
        for m in (estimate.naive, estimate.cov, smaller._estimate.cov)
    )
    se = np.sqrt(naive.diagonal())
    sizes, directions = np.linalg.eigh(naive / se / se[:, None])
    whiten = directions[:, sizes > 1e-8] / np.sqrt(sizes[sizes > 1e-8]) / se[:, None]
    tested = whiten @ np.linalg.eigh(whiten.T @ allowed @ whiten)[1][:, :df]
    return np.linalg.eigvalsh(tested.T @ cov @ tested)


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
