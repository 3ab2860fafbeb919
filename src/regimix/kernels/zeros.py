"""Mix a mass p at zero into another family's log densities: f = p [y = 0] + (1 - p) g.

Leaving out the lane axis, `values` is (steps,), `mass` is (r, 1) and `inner` (r, steps)
is log g. If g is not `discrete`, it gives a zero no probability.
"""

from typing import Any

import numpy as np

from ..arrays import Floats
from .compiler import kernel, shared
from .lanes import any_lane, every_lane, from_log, lanes

_LEAST = 1e-100  # keeps the derivatives finite at a mass of exactly 0 or 1


@shared
def _is_new(y: Any, log_g: Any, known: Any) -> Any:
    """Whether some lane's zero has another log g than its last. In rows of one size, none has."""
    change = np.where(y == 0, log_g - known, 0.0)
    return any_lane(change * change > 0)


@kernel
def add_mixed(
    mass: Floats, values: Floats, inner: Floats, discrete: bool, out: Floats, first: bool
) -> None:
    """Add log f to `out`, or overwrite it if `first`."""
    for j in range(len(mass)):
        p = lanes(mass)[j, 0]
        at_zero, log_rest, known = np.log(p), np.log(1 - p), every_lane(1.0)
        for t in range(len(values)):
            y, log_g = lanes(values)[t], lanes(inner)[j, t]
            if discrete and _is_new(y, log_g, known):
                known = np.where(y == 0, log_g, known)
                mixed = np.log(p + (1 - p) * from_log(known, "linear"))
                at_zero = np.where(p > 0, mixed, known)  # without the mass, g may underflow
            term = np.where(y == y, np.where(y == 0, at_zero, log_rest + log_g), 0.0)
            lanes(out)[j, t] = term if first else term + lanes(out)[j, t]


@kernel
def attribute(
    mass: Floats,
    values: Floats,
    inner: Floats,
    discrete: bool,
    weights: Floats,
    score: Floats,
    sums: Floats,
) -> None:
    """Replace `inner` by the part of each row's weight that g accounts for, and store p's `score`.

    `sums` (3, r) gets the weighted sums of that score, of 1 and of the score's square.
    """
    for j in range(len(mass)):
        p, known = lanes(mass)[j, 0], every_lane(1.0)
        g = total = seen = squares = every_lane(0.0)
        for t in range(len(values)):
            y, weight = lanes(values)[t], lanes(weights)[j, t]
            if discrete and _is_new(y, lanes(inner)[j, t], known):
                known = np.where(y == 0, lanes(inner)[j, t], known)
                g = from_log(known, "linear")
            inverse = 1 / np.maximum(np.where(y == 0, p + (1 - p) * g, 1 - p), _LEAST)
            slope = np.where(y == y, np.where(y == 0, 1 - g, -1.0) * inverse, 0.0)
            lanes(score)[j, t] = slope
            lanes(inner)[j, t] = np.where(y == 0, (1 - p) * g * inverse, 1.0) * weight
            total += weight * slope
            squares += weight * slope * slope
            seen += np.where(y == y, weight, 0.0)
        lanes(sums)[0, j], lanes(sums)[1, j], lanes(sums)[2, j] = total, seen, squares
