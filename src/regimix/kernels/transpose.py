"""Move values between row order and tiles, where each lane carries another block.

`starts` and `lengths` are (tiles, 16): each block's first row and its number of rows.
"""

import numpy as np

from ..arrays import Floats, Integers
from .compiler import kernel
from .vector_math import LANES

_STRIP = 64  # steps at a time, so that the strided side stays in the first-level cache


@kernel
def to_tiles(
    rows: Floats, starts: Integers, lengths: Integers, bounds: Integers, out: Floats
) -> None:
    """Fill `out` (steps, 16) from `rows` (n,). Past its end, a block holds missing values."""
    for tile in range(len(starts)):
        steps = bounds[tile + 1] - bounds[tile]
        for first in range(0, steps, _STRIP):
            target = out[bounds[tile] + first : bounds[tile] + min(first + _STRIP, steps)]
            for lane in range(LANES):
                source = rows[starts[tile, lane] + first :]
                present = max(0, min(len(target), lengths[tile, lane] - first))
                for t in range(present):
                    target[t, lane] = source[t]
                for t in range(present, len(target)):
                    target[t, lane] = np.nan


@kernel
def to_rows(
    tiled: Floats, starts: Integers, lengths: Integers, bounds: Integers, out: Floats
) -> None:
    """Fill `out` (n, r) from probabilities (r, steps, 16), which rounding may take past 1."""
    for tile in range(len(starts)):
        for first in range(0, bounds[tile + 1] - bounds[tile], _STRIP):
            for j in range(len(tiled)):
                source = tiled[j, bounds[tile] + first :]
                for lane in range(LANES):
                    target = out[starts[tile, lane] + first :, j]
                    for t in range(min(_STRIP, lengths[tile, lane] - first)):
                        target[t] = min(source[t, lane], 1.0)
