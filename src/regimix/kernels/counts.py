"""Terms of count data alone."""

import math

import numpy as np

from ..arrays import Array, Floats
from .compiler import kernel
from .memory import readable

_SMALL = np.array([math.lgamma(n + 1) for n in range(1024)])


@kernel
def _log_factorials(counts: Floats, small: Floats, out: Floats) -> None:
    for t, y in enumerate(counts):
        if y < len(small):
            out[t] = small[np.uint32(y)]
        else:
            out[t] = math.lgamma(y + 1) if y == y else 0.0


def log_factorials(counts: Array) -> Floats:
    """log(y!) for each count, and 0 for a missing one."""
    out = np.empty(counts.shape)
    _log_factorials(readable(counts).ravel(), _SMALL, out.ravel())
    return out
