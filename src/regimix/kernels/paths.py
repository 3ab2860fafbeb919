"""State paths: the most probable one (Viterbi), and a simulated one."""

import numpy as np

from ..arrays import Array, Floats, Integers
from .compiler import kernel
from .lanes import every_lane, lanes


@kernel
def point_back(
    best: Floats, transition: Floats, bounds: Integers, moves: Floats, pointers: Floats
) -> None:
    """Set pointers[j, t] to the best state at t, given state j at t + 1.

    `best` is the forward pass in "max" space. At a sequence's last step, where no move follows,
    every pointer names the best final state. Ties go to the lower state.
    """
    delta, A = lanes(best, "max"), lanes(transition, "max")
    for tile in range(len(bounds) - 1):
        for t in range(bounds[tile], bounds[tile + 1]):
            step = t if len(transition) > 1 else 0
            moving = lanes(moves)[tile] > t - bounds[tile]
            for j in range(len(best)):
                top = np.where(moving, delta[0, t] * A[step, 0, j], delta[0, t])
                origin = state = every_lane(0.0)
                for i in range(1, len(best)):
                    state += 1.0
                    rival = np.where(moving, delta[i, t] * A[step, i, j], delta[i, t])
                    origin = np.where(rival > top, state, origin)
                    top = rival + top
                lanes(pointers)[j, t] = origin


@kernel
def trace_back(pointers: Array, after: int, path: Integers, mending: bool) -> None:
    """Follow `pointers` (n, r) from the state `after` the last row to the first row.

    If `mending` a path that was traced from another state, stop where the two meet.
    """
    state = np.uint64(after)
    for t in range(len(path) - 1, -1, -1):
        state = np.uint64(pointers[t][state])
        if mending and path[t] == state:
            return
        path[t] = state


@kernel
def walk(cumulative: Floats, uniforms: Floats, path: Integers) -> None:
    """Draw a path. `cumulative` holds the transition rows' running sums, then the start's."""
    state = len(cumulative) - 1
    for t in range(len(path)):
        following = 0
        for j in range(cumulative.shape[1] - 1):
            following += cumulative[state, j] <= uniforms[t]
        path[t] = state = following
