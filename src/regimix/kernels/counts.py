"""Terms of count data alone."""

import math

import numpy as np

from ..arrays import Array, Floats
from .compiler import kernel
from .memory import readable

_SMALL = np.array([math.lgamma(n + 1) for n in range(1024)])
_PIECE = 1 << 16


@kernel
def _sum_log_factorials(counts: Floats, small: Floats) -> float:
    total = 0.0
    for y in counts:
        if y < len(small):
            total += small[np.uint32(y)]
        elif y == y:
            total += math.lgamma(y + 1)
    return total


def sum_log_factorials(counts: Array) -> float:
    """The sum of log(y!) over the counts that are not missing."""
    pieces = (counts[first : first + _PIECE] for first in range(0, len(counts), _PIECE))
    return math.fsum(_sum_log_factorials(readable(piece), _SMALL) for piece in pieces)
