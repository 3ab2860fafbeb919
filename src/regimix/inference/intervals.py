"""Confidence intervals, and the choice between their kinds."""

import math
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from ..arrays import Flags, Floats
from ..parameters import checked_level
from .chart import Chart
from .profile import Profile
from .quantities import Quantities
from .scales import Links

# Standard errors on the link scale. A parameter rests on about 1 / se² events.
_LOOSE = 0.1  # beyond this, it can bend the other parameters' likelihoods too
_VERY_LOOSE = 0.2
_BUDGET = 5e8  # about how many nanoseconds the default's profiles may take


class Intervals(NamedTuple):
    ends: Floats  # (2, quantities)
    method: str  # "wald", "profile", "mixed" or "bootstrap"


def wald(quantities: Quantities, level: float) -> Intervals:
    """Symmetric on the link scale, so that they stay in range."""
    reach = np.array([[-1.0], [1.0]]) * quantile(level, quantities.df) * quantities.se
    return Intervals(Links(quantities.parameters).moved(quantities.estimate, reach), "wald")


def profile(chart: Chart, quantities: Quantities, level: float, wanted: Flags = True) -> Intervals:
    """By profile likelihood where `wanted`, and otherwise by Wald. One-sided on a boundary.

    An objective that is not the true likelihood has its deviance scaled to match the sandwich.
    """
    ends, on_boundary = wald(quantities, level).ends, quantities.status == "boundary"
    valid = on_boundary | (quantities.status == "estimated")
    wanted = wanted & valid
    if not (wanted | on_boundary).any():
        return Intervals(ends, "wald")
    depth = quantile(level, quantities.df) * np.sqrt(quantities.inflation)
    # If nothing was seen, rule out the rates at which that has a chance under 1 - level.
    depth[on_boundary] = math.sqrt(-2 * math.log1p(-level))
    with np.errstate(all="ignore"):
        curves = Profile(chart, quantities)
        ends = np.where(on_boundary, curves.quadratic(depth), ends)
        exact = curves.exact(wanted, depth)
    ends = np.where(np.isnan(exact), ends, exact)
    ends = np.where(
        valid,
        [np.minimum(ends[0], quantities.estimate), np.maximum(ends[1], quantities.estimate)],
        np.nan,
    )
    return Intervals(ends, "profile" if (wanted == valid).all() else "mixed")


def needing_profile(chart: Chart, quantities: Quantities, parameters: Quantities) -> Flags:
    """None if data on all the `parameters` is plentiful. Otherwise all, or the loosest few."""
    looseness = _looseness(quantities)
    if not (_looseness(parameters) > _LOOSE).any():
        return looseness > _VERY_LOOSE
    size, objective = len(parameters.estimate), chart.objective
    per_point = size * (0.7 * objective.n_rows + 40 * chart.constraints.n_free) + objective.overhead
    affordable = int(_BUDGET / (50 * per_point))  # two ends, of about 25 steps each
    if affordable >= len(looseness):
        return np.ones(len(looseness), dtype=bool)
    rank = (-looseness).argsort(kind="stable").argsort()
    return (looseness > _VERY_LOOSE) & (rank < affordable)


def bootstrap(chart: Chart, quantities: Quantities, level: float, refits: Floats) -> Intervals:
    """Percentiles. On a boundary those would be empty, so the profile stands in."""
    ends = profile(chart, quantities, level, quantities.status == "boundary").ends
    valid, tails = quantities.status == "estimated", [(1 - level) / 2, (1 + level) / 2]
    values = quantities.at(refits)[:, valid]
    if (undefined := np.isnan(values).any(axis=1)).any():
        raise ValueError(
            f"The function has no value at {undefined.sum()} of {len(values)} bootstrap refits. "
            "Define it for every model near the fit, or use another `method`."
        )
    ends[:, valid] = np.quantile(values, tails, axis=0, method="weibull")
    return Intervals(ends, "bootstrap")


def _looseness(quantities: Quantities) -> Floats:
    links = Links(quantities.parameters)
    with np.errstate(all="ignore"):
        looseness = np.where(links.none, 0.0, quantities.se / links.slope(quantities.estimate))
    return np.where(quantities.status == "boundary", np.inf, np.nan_to_num(looseness))


def quantile(level: float, df: Floats) -> Floats:
    checked_level(level)
    if np.isinf(df).all():
        return np.full(len(df), NormalDist().inv_cdf((1 + level) / 2))
    from scipy.special import stdtrit

    return stdtrit(np.minimum(df, 1e9), (1 + level) / 2)
