"""The covariance of an estimate, with a verdict on each parameter."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import Array, Flags, Floats
from ..constraints import Constraints
from ..estimation.quadratic import FLAT, Quadratic
from ..matrices import as_map, mapped, reaches
from ..objective import Evaluation, Objective, Variability
from ..parameters import Parameter, bounds_of

Spread = Callable[[Floats], Variability]  # of the axes along which the estimate is free
_FEW_EVENTS = 20


@dataclass(frozen=True)
class Estimate:
    parameters: list[Parameter]
    point: Floats
    cov: Floats  # NaN where no standard error is valid
    status: Array  # "estimated", "fixed", "boundary" or "unidentified"
    df: Floats  # of the intervals' t law
    naive: Floats | None = None  # the inverse information, if `cov` is a sandwich around it


class Peak:
    """The objective around its maximum. Estimates on a boundary are put exactly on it and held
    there, so the other standard errors are conditional on that."""

    def __init__(
        self, top: Evaluation, constraints: Constraints, model: Quadratic | None = None
    ) -> None:
        """A `model` that was made of this very `top` saves making it again."""
        if model is None or model.here is not top:
            model = Quadratic(top, constraints)
        self.whole = self.inner = model
        ends = model.on_bounds()
        self.move = model.basis @ np.where(ends, -model.distance, 0.0)
        self.loglik = float(top.loglik + top.score @ self.move)
        if ends.any():
            held = np.isin(np.arange(len(top.point)), model.free[ends])
            self.inner = Quadratic(top, constraints, held=held)
        self.flat = self.inner.curvature < FLAT

    @cached_property
    def axes(self) -> Floats:
        """One standard error along each direction that the data identifies."""
        return self.inner.loadings[:, ~self.flat] / np.sqrt(self.inner.curvature[~self.flat])


def estimate_at(
    peak: Peak,
    objective: Objective,
    constraints: Constraints,
    parameters: list[Parameter],
    spread: Spread | None,
    unseen: Flags = False,
) -> Estimate:
    """`parameters` are the reported ones. Those `unseen` are known to be beyond what the data can
    show. Without a `spread`, the covariance is the inverse of the observed information."""
    jacobian = as_map(objective.reported_slope(peak.inner.point))
    point, shift = objective.reported(peak.inner.point[None])[0], jacobian @ peak.move
    slope = jacobian @ peak.inner.jacobian
    could_move, still = reaches(jacobian @ peak.whole.basis), ~reaches(slope)
    unidentified = (abs(jacobian) @ peak.inner.uninformed > 1e-6) | (unseen & could_move)
    if peak.flat.any():
        reach = (jacobian @ peak.inner.loadings) ** 2
        unidentified |= reach[:, peak.flat].sum(axis=1) > 1e-3 * reach.sum(axis=1)

    # A derived value, such as a transient state's stationary probability, follows others to an end.
    low, high = bounds_of(parameters)
    bound = np.where(high - point < point - low, high, low)
    closed = np.array([parameter.is_closed for parameter in parameters])
    shares = np.array([parameter.support == "probability" for parameter in parameters])
    at_end = np.where(
        shares, abs(point + shift - bound) < 1e-11, 3 * abs(shift) >= abs(point - bound)
    )
    at_end &= (
        closed
        & could_move
        & (
            still
            | np.pad(constraints.fixed, (0, len(point) - len(peak.move)), constant_values=True)
        )
    )
    on_boundary = at_end | (could_move & still)

    naive, df = None, np.full(len(point), np.inf)
    cov = mapped(peak.inner.axes.inverse(), slope)
    if spread is not None and peak.axes.size:
        loadings = jacobian @ peak.axes
        score, information, df[:], runs = spread(peak.axes)
        if runs is not None:
            score, df = _for_few_events(score, df, runs, loadings)
        influence = loadings
        if information is not None:
            sizes, directions = np.linalg.eigh(information)
            lost = (loadings @ directions[:, sizes < FLAT]) ** 2
            unidentified |= lost.sum(axis=1) > 1e-3 * cov.diagonal()
            kept = directions[:, sizes >= FLAT]
            influence = loadings @ kept / sizes[sizes >= FLAT] @ kept.T
        naive, cov = influence @ loadings.T, influence @ score @ influence.T
    np.fill_diagonal(cov, np.maximum(cov.diagonal(), 0.0))  # rounding can take a 0 below it
    invalid = unidentified | on_boundary | still
    cov[invalid] = cov[:, invalid] = np.nan
    cov = cov + cov.T
    cov /= 2
    kinds = ["boundary", "unidentified", "fixed"]
    status = np.select([on_boundary, unidentified, still], kinds, "estimated")
    point = np.where(at_end, bound, point + shift)
    return Estimate(parameters, point, cov, status, df, naive)


def _for_few_events(
    score: Floats, df: Floats, runs: Floats, loadings: Floats
) -> tuple[Floats, Floats]:
    """A parameter that rests on a few runs, as a rare state's do, cannot measure its own variance:
    their scores sum to 0. It gets fewer degrees of freedom, and at least the model's variance."""
    units = loadings / (np.linalg.norm(loadings, axis=1, keepdims=True) + 1e-300)
    squares = (runs @ units.T) ** 2
    total = squares.sum(axis=0)
    excess = (squares**2).sum(axis=0) / (total**2 + 1e-300) - 3 / len(runs)
    own_df = np.where(total > 0.01, 2 / np.maximum(excess, 1e-9), 0.0)
    directions, spans, _ = np.linalg.svd(units[own_df < _FEW_EVENTS].T, full_matrices=False)
    weak = directions[:, spans > 1e-6]
    sizes, rotation = np.linalg.eigh(weak.T @ score @ weak)
    topping = weak @ rotation * np.sqrt(np.maximum(1 - sizes, 0.0))
    return score + topping @ topping.T, np.minimum(df, np.maximum(own_df, 4.0))
