"""State paths: the most probable one (Viterbi), and a simulated one."""

import numpy as np

from ..arrays import Array, Floats, Integers
from .compiler import kernel
from .lanes import every_lane, from_log, lanes


@kernel
def point_back(
    best: Floats, transition: Floats, bounds: Integers, moves: Floats, pointers: Floats
) -> None:
    """Set pointers[j, t] to the best state at t, given state j at t + 1.

    `best` is the forward pass in "max" space. At a sequence's last step, where no move follows,
    every pointer names the best final state. Ties go to the lower state.
    """
    delta, A = lanes(best, "max"), lanes(transition, "max")
    one = from_log(every_lane(0.0), "max")
    for tile in range(len(bounds) - 1):
        for t in range(bounds[tile], bounds[tile + 1]):
            step = t if len(transition) > 1 else 0
            moving = lanes(moves)[tile] > t - bounds[tile]
            for j in range(len(best)):
                top, origin = delta[0, t] * np.where(moving, A[step, 0, j], one), every_lane(0.0)
                for i in range(1, len(best)):
                    rival = delta[i, t] * np.where(moving, A[step, i, j], one)
                    origin = np.where(rival > top, every_lane(i), origin)
                    top = rival + top
                lanes(pointers)[j, t] = origin


@kernel
def trace_back(pointers: Array, path: Integers) -> None:
    """Follow `pointers` (n, r) from the last row to the first."""
    state = pointers[-1, 0]
    for t in range(len(path) - 1, -1, -1):
        path[t] = state = pointers[t, state]


@kernel
def walk(cumulative: Floats, uniforms: Floats, path: Integers) -> None:
    """Draw a path. `cumulative` holds the transition rows' running sums, then the start's."""
    state = len(cumulative) - 1
    for t in range(len(path)):
        following = 0
        for j in range(cumulative.shape[1] - 1):
            following += cumulative[state, j] <= uniforms[t]
        path[t] = state = following
