"""The missing information by differences of the score, for steps whose matrices vary.

The kernel for Louis' identity takes one matrix for all rows. This costs a pass for each parameter
instead, and on a short series 16 of those run at once.
"""

import numpy as np

from ..arrays import Floats
from ..objective import Scores

_STEP = 1e-5  # in standard errors, were the states seen


def missing_information(scores: Scores, point: Floats, complete: Floats, sides: Floats) -> Floats:
    """`scores` must take points off their constraints. `sides` is the sign of a safe step in each
    entry, or 0 for an entry that the likelihood ignores."""
    moving = np.flatnonzero(sides * complete.diagonal())
    size = np.maximum(_STEP / np.sqrt(abs(complete[moving, moving])), 1e-14 * abs(point[moving]))
    points = np.tile(point, (len(moving) + 1, 1))
    points[np.arange(len(moving)) + 1, moving] += sides[moving] * size
    gradients, steps = scores(points)[1], (points[1:] - point).sum(axis=1)
    hessian = ((gradients[1:] - gradients[0]) / steps[:, None])[:, moving]
    missing, block = np.zeros_like(complete), np.ix_(moving, moving)
    missing[block] = complete[block] + (hessian + hessian.T) / 2
    return missing
