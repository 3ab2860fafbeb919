"""The inverse of the observed information, with a verdict on each parameter."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Flags, Floats, Integers
from ..constraints import Constraints
from ..estimation.quadratic import FLAT, Quadratic
from ..objective import Evaluation


@dataclass(frozen=True)
class Estimate:
    point: Floats
    loglik: float
    cov: Floats  # NaN where no standard error is valid
    on_boundary: Flags
    unidentified: Flags

    def permuted(self, order: Integers) -> "Estimate":
        flags = self.on_boundary[order], self.unidentified[order]
        return Estimate(self.point[order], self.loglik, self.cov[np.ix_(order, order)], *flags)


def at_maximum(
    top: Evaluation, constraints: Constraints, reported: Floats, jacobian: Floats, unseen: Flags
) -> Estimate:
    """`reported` is the point with its derived entries filled in, and `jacobian` its derivative.
    The `unseen` entries are known to be beyond what the data can show.

    Estimates on a boundary are put exactly on it and held there; the other standard errors are
    conditional on that.
    """
    model = Quadratic(top, constraints)
    zero = model.at_zero()
    move = -model.basis[:, zero] @ top.point[model.free[zero]]
    held = np.zeros(len(move), dtype=bool)
    held[model.free[zero]] = True
    could_move = (jacobian @ model.basis).any(axis=1)
    if zero.any():
        model = Quadratic(top, constraints, held=held)

    loadings, flat = jacobian @ model.loadings, model.curvature < FLAT
    spread = (loadings**2).sum(axis=1)
    unidentified = (loadings[:, flat] ** 2).sum(axis=1) > 1e-3 * spread
    unidentified |= abs(jacobian) @ model.uninformed > 1e-6
    unidentified |= unseen & could_move
    point = reported + jacobian @ move
    # A derived probability, such as a transient state's stationary one, follows others to an end.
    at_end = constraints.probability & (np.minimum(point, 1 - point) < 1e-11) | held
    on_boundary = could_move & (at_end | (point == 0)) & ((spread == 0) | constraints.fixed)
    point = np.where(on_boundary, abs(point.round()), point)

    cov = loadings[:, ~flat] / model.curvature[~flat] @ loadings[:, ~flat].T
    invalid = unidentified | on_boundary | (spread == 0)
    cov[invalid] = cov[:, invalid] = np.nan
    loglik = top.loglik + top.score @ move
    return Estimate(
        point, float(loglik), (cov + cov.T) / 2, on_boundary, unidentified & ~on_boundary
    )
