"""An estimate with its formulas' terms measured from their means.

Far from 0, an intercept and its slopes are so correlated that neither can be varied alone.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from ..arrays import Floats
from ..covariates.coefficients import predictors, shifted
from .covariance import Estimate


def centred(estimate: Estimate) -> tuple[Estimate, Callable[[Floats], Floats]]:
    """Also gives the map from its points back to the user's units."""
    parameters, known = estimate.parameters, estimate.status == "estimated"
    origin, lost = np.zeros(len(known)), np.zeros(len(known), dtype=bool)
    for first, cells in predictors(parameters):
        origin[cells] = first.design.centre * known[cells] * known[cells[0]]
        lost[cells[0]] = known[cells[0]] and bool(first.design.remote)
    if not origin.any():
        return estimate, lambda points: points

    def moved(cov: Floats) -> Floats:
        half = shifted(parameters, origin, np.nan_to_num(cov)).T
        return np.where(
            np.isnan(cov) | lost | lost[:, None], np.nan, shifted(parameters, origin, half)
        )

    changed = replace(
        estimate,
        point=shifted(parameters, origin, estimate.point),
        cov=moved(estimate.cov),
        naive=None if estimate.naive is None else moved(estimate.naive),
        status=np.where(lost, "unidentified", estimate.status),
    )
    return changed, partial(shifted, parameters, -origin)
