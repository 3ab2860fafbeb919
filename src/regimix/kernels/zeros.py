"""Mix a mass p at zero into another family's log densities: f = p [y = 0] + (1 - p) g.

Leaving out the lane axis, `zero` (steps,) is 1, 0 or NaN, `mass` is (r, 1) and `inner` (r, steps)
is log g. If g is not `discrete`, it gives a zero no probability.
"""

from typing import Any

import numpy as np

from ..arrays import Floats
from .compiler import kernel, shared
from .lanes import from_log, lanes

_LEAST = 1e-100  # keeps the derivatives finite at a mass of exactly 0 or 1


@shared
def _chance(p: Any, g: Any) -> Any:
    return p + (1 - p) * g


@kernel
def add_mixed(
    mass: Floats, zero: Floats, inner: Floats, discrete: bool, out: Floats, first: bool
) -> None:
    """Add log f to `out`, or overwrite it if `first`."""
    for j in range(len(mass)):
        p = lanes(mass)[j, 0]
        for t in range(len(zero)):
            z, log_g = lanes(zero)[t], lanes(inner)[j, t]
            at_zero = np.log(p)
            if discrete:
                mixed = np.log(_chance(p, from_log(log_g, "linear")))
                at_zero = np.where(p > 0, mixed, log_g)  # without the mass, g may underflow
            term = np.where(z == z, np.where(z > 0, at_zero, np.log(1 - p) + log_g), 0.0)
            lanes(out)[j, t] = term if first else term + lanes(out)[j, t]


@kernel
def attribute(mass: Floats, zero: Floats, inner: Floats, discrete: bool, score: Floats) -> None:
    """Store the score of p. Replace `inner` by the chance that each row came from g."""
    for j in range(len(mass)):
        p = lanes(mass)[j, 0]
        for t in range(len(zero)):
            z = lanes(zero)[t]
            g = from_log(lanes(inner)[j, t], "linear") if discrete else 0 * p
            inverse = 1 / np.maximum(_chance(p, g), _LEAST)
            slope = np.where(z > 0, (1 - g) * inverse, -1 / np.maximum(1 - p, _LEAST))
            lanes(score)[j, t] = np.where(z == z, slope, 0.0)
            lanes(inner)[j, t] = np.where(z > 0, (1 - p) * g * inverse, 1.0)
