"""Values that get intervals: the parameters, and functions of them by the delta method."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..arrays import Array, Floats
from ..constraints import Constraints
from ..parameters import Parameter, bounds_of
from .centred import centred
from .covariance import Estimate
from .scales import Links

Function = Callable[[Floats], Floats]  # of a batch of reported points


@dataclass(frozen=True)
class Quantities:
    parameters: list[Parameter]
    at: Function
    estimate: Floats
    se: Floats
    status: Array
    df: Floats
    inflation: Floats  # each variance, over what the objective's curvature alone would give

    @classmethod
    def of(cls, estimate: Estimate) -> "Quantities":
        variance = estimate.cov.diagonal()
        naive = variance if estimate.naive is None else estimate.naive.diagonal()
        spread = np.sqrt(variance), estimate.status, estimate.df, _ratio(variance, naive)
        return cls(estimate.parameters, lambda points: points, estimate.point, *spread)

    @classmethod
    def derived(cls, estimate: Estimate, parameters: list[Parameter], at: Function) -> "Quantities":
        values, (estimate, restored) = at(estimate.point[None])[0], centred(estimate)
        slopes = _slopes(estimate, lambda points: at(restored(points)))
        used = np.nan_to_num(slopes * (estimate.status == "estimated"))
        variance, naive = (
            np.vecdot(used @ np.nan_to_num(cov), used)
            for cov in (estimate.cov, estimate.cov if estimate.naive is None else estimate.naive)
        )
        low, high = bounds_of(parameters)
        still = (variance <= 0) | (values == low) | (values == high)
        moves = {kind: slopes[:, estimate.status == kind].any(axis=1) for kind in _KINDS}
        status = np.select(
            [moves["unidentified"] | np.isnan(values), still & moves["boundary"], still],
            [*_KINDS, "fixed"],
            "estimated",
        )
        known = ~np.isnan(estimate.cov.diagonal())
        variance = np.where((status == "estimated") & known.any(), variance, np.nan)
        df = np.where(used != 0, estimate.df, np.inf).min(axis=1)
        return cls(parameters, at, values, np.sqrt(variance), status, df, _ratio(variance, naive))

    def __add__(self, other: "Quantities") -> "Quantities":
        arrays = zip(list(vars(self).values())[2:], list(vars(other).values())[2:], strict=True)
        return Quantities(
            self.parameters + other.parameters,
            lambda points: np.hstack([self.at(points), other.at(points)]),
            *map(np.concatenate, arrays),
        )


def draw(estimate: Estimate, count: int, rng: np.random.Generator) -> Floats:
    """Points from the estimate's normal law on the link scale. Those with no error stay."""
    estimate, restored = centred(estimate)
    known = ~np.isnan(estimate.cov.diagonal())
    se = np.sqrt(estimate.cov.diagonal()[known])
    sizes, directions = np.linalg.eigh(estimate.cov[np.ix_(known, known)] / se / se[:, None])
    change = np.zeros((count, len(known)))
    factor = directions * np.sqrt(sizes * (sizes > 1e-10)) * se[:, None]
    change[:, known] = rng.standard_normal((count, len(se))) @ factor.T
    held = {n: estimate.point[n] for n in np.flatnonzero(~known).tolist()}
    moved = Links(estimate.parameters).moved(estimate.point, change)
    return restored(Constraints(estimate.parameters, held).normalise(moved))


_KINDS = ("unidentified", "boundary")


def _slopes(estimate: Estimate, at: Function) -> Floats:
    """(values, parameters), by differences. A distribution is scaled to keep its sum."""
    point, (low, high) = estimate.point, bounds_of(estimate.parameters)
    room = np.minimum(point - low, high - point)
    size = np.where(estimate.status == "estimated", np.sqrt(estimate.cov.diagonal()), np.nan)
    back = 1e-4 * np.minimum(np.where(size > 0, size, abs(point) + 1), room)
    back = np.where(room > 0, np.maximum(back, np.minimum(1e-10 * abs(point), room / 2)), 0.0)
    off_bound = 1e-6 * np.minimum(high - low, max(abs(point).max(), 1.0))  # only shows dependence
    forth = np.where(room > 0, back, np.where(point < high, off_bound, -off_bound))
    fixed = {n: point[n] for n in np.flatnonzero(estimate.status == "fixed").tolist()}
    normalise, slopes = Constraints(estimate.parameters, fixed).normalise, []
    for first in range(0, len(point), 128):
        moves = np.eye(min(128, len(point) - first), len(point), first)
        above, below = at(normalise(point + moves * forth)), at(normalise(point - moves * back))
        change = np.where(abs(above - below) > 1e-14 * abs(above), above - below, 0.0)
        slopes.append(change / (moves @ (forth + back))[:, None])
    return np.vstack(slopes).T


def _ratio(variance: Floats, naive: Floats) -> Floats:
    return np.divide(
        variance, naive, out=np.ones_like(variance), where=(variance > 0) & (naive > 0)
    )
