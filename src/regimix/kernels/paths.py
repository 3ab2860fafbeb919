"""State paths: the most probable one (Viterbi), and one drawn given the data."""

from collections.abc import Callable
from functools import cache

import numpy as np

from ..arrays import Array, Floats, Integers
from .compiler import kernel, shared
from .lanes import every_lane, lanes, store_whole
from .vector_math import LANES

_STRIP = 8
_TIE = 1e-10  # in log probability: paths that are this close differ only by rounding


@cache
def pointing_back(fixed_r: int) -> Callable[..., None]:
    @kernel
    def point_back(best: Floats, transition: Floats, pointers: Array) -> None:
        """Set pointers[t, j, lane] to the best state at t, given state j at t + 1.

        `best` is the forward pass in "max" space. Ties go to the lower state.
        """
        delta, A, r = lanes(best, "max"), lanes(transition, "max"), fixed_r or len(best)
        for t in range(len(pointers)):
            step = t if len(transition) > 1 else 0
            for j in range(r):
                top, origin = delta[0, t] * A[step, 0, j], every_lane(0.0)
                for i in range(1, r):
                    rival = delta[i, t] * (-_TIE * i) * A[step, i, j]
                    origin, top = np.where(rival > top, i, origin), rival + top
                store_whole(pointers[t, j], origin)

    return point_back


@kernel
def trace_back(
    best: Floats,
    pointers: Array,
    starts: Integers,
    lengths: Integers,
    bounds: Integers,
    path: Integers,
) -> None:
    """Trace every block's path from its best last state. `starts` and `lengths` are (tiles, 16).

    Blocks take turns, a short strip at a time, so that the processor follows several at once.
    """
    for tile in range(len(starts)):
        for first in range((lengths[tile, 0] - 1) // _STRIP * _STRIP, -1, -_STRIP):
            step = bounds[tile] + first
            for lane in range(LANES):
                left, row = lengths[tile, lane] - first, starts[tile, lane] + first
                if left > _STRIP:
                    _follow(pointers[step:], lane, _STRIP, path[row:])
                elif left > 0:
                    last, state = best[:, step + left - 1, lane], 0
                    for i in range(1, len(last)):
                        state = i if last[i] > last[state] + _TIE else state
                    path[row + left - 1] = state
                    _follow(pointers[step:], lane, left - 1, path[row:])


@shared
def _follow(pointers: Array, lane: int, count: int, path: Integers) -> None:
    """Fill in the `count` states before path[count]. Unsigned indices spare a test for each."""
    state = np.uint64(path[count])
    for t in range(count - 1, -1, -1):
        path[np.uint64(t)] = state = np.uint64(pointers[np.uint64(t), state, lane])


@kernel
def mend(pointers: Array, seams: Integers, path: Integers) -> None:
    """Trace again from the state that really follows a block, until the two paths meet.

    A row of `seams` is a block's first row, its length, its first step and its lane.
    """
    for block in range(len(seams) - 1, -1, -1):
        start, length, step, lane = (
            seams[block, 0],
            seams[block, 1],
            seams[block, 2],
            seams[block, 3],
        )
        for t in range(length - 1, -1, -1):
            state = pointers[step + t, path[start + t + 1], lane]
            if path[start + t] == state:
                break
            path[start + t] = state


@kernel
def walk_back(
    filtered: Floats,
    into: Floats,
    in_logs: bool,
    bounds: Integers,
    uniforms: Floats,
    sums: Floats,
    path: Integers,
) -> None:
    """Draw each sequence's states from its last to its first, given the data.

    State i has the weight filtered[t, i] * into[t, j, i] if j follows it, and j is r at the end.
    A single matrix serves every row.
    """
    r = len(sums)
    for sequence in range(len(bounds) - 1):
        state = r
        for t in range(bounds[sequence + 1] - 1, bounds[sequence] - 1, -1):
            total, top, step = 0.0, -np.inf, t if len(into) > 1 else 0
            if in_logs:
                for i in range(r):
                    top = max(top, filtered[t, i] + into[step, state, i])
            for i in range(r):
                if in_logs:
                    total += np.exp(filtered[t, i] + into[step, state, i] - top)
                else:
                    total += filtered[t, i] * into[step, state, i]
                sums[i] = total
            state = 0
            for i in range(r - 1):
                state += sums[i] <= uniforms[t] * total
            path[t] = state
