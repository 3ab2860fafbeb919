"""The forward and backward recursions, for 16 blocks at a time and in any space.

A *tile* is 16 blocks side by side; tile k holds steps `bounds[k]` to `bounds[k + 1]`. A step
emits and then moves. Below, r is the number of states and the lane axis is left out.

    density     (r, steps)          f(y_t | state), up to a factor for each step
    transition  (1 or steps, r, r)  the move out of step t; a single matrix serves every step
    moves       (tiles)             how many moves each block makes
    entering    (tiles, r)          log P(state at the block's first step | earlier data)
    leaving     (tiles, r)          log p(later data | state after the block's last move)

Each kernel is compiled for a space and a `fixed_r`: the number of states, or 0 to serve any.
A `compact` one takes a single linear matrix without lanes, which fits the first-level cache.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from ..arrays import Floats, Integers
from .compiler import portable, shared
from .lanes import CEILING, Space, dealt, every_lane, from_log, lanes, local, reciprocal, to_linear

# While no probability lies between 0 and this, what `rescale` rounds up to FLOOR cannot matter.
SAFE = 1e-60
_ABREAST = 4  # sums over states that run side by side, in registers; spare ones repeat the last


def unrolled(n_states: int) -> int:
    """The `fixed_r` to use. A few states fit in registers, which is worth compiling for each."""
    return n_states if n_states <= 4 else 0


@shared
def _least_positive(x: Any, least: Any) -> Any:
    return np.minimum(np.where(x > 0.0, x, 1.0), least)


@cache
def rescale_to(space: Space, fixed_r: int) -> Callable[..., None]:
    @portable("density")
    def rescale(density: Floats, bounds: Integers, log_scale: Floats) -> None:
        """Turn log densities, in place, into densities whose largest is 1 at each step."""
        logs, f = lanes(density), lanes(density, space)
        for tile in dealt(len(bounds) - 1):
            total = every_lane(0.0)
            for t in range(bounds[tile], bounds[tile + 1]):
                peak = every_lane(-1e300)
                for j in range(fixed_r or len(density)):
                    peak = np.maximum(logs[j, t], peak)
                for j in range(fixed_r or len(density)):
                    f[j, t] = from_log(logs[j, t] - peak, space)
                total += peak
            lanes(log_scale)[tile] = total

    return rescale


@cache
def forward_in(space: Space, fixed_r: int, compact: bool = False) -> Callable[..., None]:
    @portable("density", smallest="min", work="dropped")
    def forward(
        density: Floats,
        transition: Floats,
        bounds: Integers,
        moves: Floats,
        entering: Floats,
        filtered: Floats,  # out (r, steps): P(state | data so far)
        scales: Floats,  # out (steps): 1 / p(y_t | earlier data)
        exiting: Floats,  # out (tiles, r): the next block's `entering`
        loglik: Floats,  # out (tiles)
        smallest: Floats,  # in and out (1): the least positive probability met, if linear
        work: Floats,  # (2, r)
    ) -> None:
        f, A = lanes(density, space), transition if compact else lanes(transition, space)
        predicted = lanes(local(work[0], fixed_r), space)
        joint = lanes(local(work[1], fixed_r), space)
        sums = lanes(local(work[1], _ABREAST), space)
        alpha, scale = lanes(filtered, space), lanes(scales, space)
        one, least = from_log(every_lane(0.0), space), lanes(smallest)[0]
        r = fixed_r or len(density)
        for tile in dealt(len(bounds) - 1):
            for j in range(r):
                predicted[j] = from_log(lanes(entering)[tile, j], space)
            logged, pending = every_lane(0.0), one
            for t in range(bounds[tile], bounds[tile + 1]):
                for j in range(r):
                    joint[j] = predicted[j] * f[j, t]
                    if space == "linear":
                        least = _least_positive(predicted[j], least)
                evidence = joint[0]
                for j in range(1, r):
                    evidence += joint[j]
                scale[t] = inverse = reciprocal(evidence)
                if space == "linear":
                    least = _least_positive(evidence, least)
                step = t if len(transition) > 1 else 0
                for first in range(0, r, _ABREAST):
                    for n in range(_ABREAST):
                        sums[n] = joint[0] * A[step, 0, min(first + n, r - 1)]
                    for i in range(1, r):
                        for n in range(_ABREAST):
                            sums[n] += joint[i] * A[step, i, min(first + n, r - 1)]
                    for n in range(_ABREAST):
                        j = min(first + n, r - 1)
                        alpha[j, t], predicted[j] = joint[j] * inverse, sums[n] * inverse
                if space == "max":  # padding has probability 1 only when summed over its paths
                    evidence = np.where(lanes(moves)[tile] < t - bounds[tile], one, evidence)
                pending *= evidence
                if t & 3 == 3:  # four SAFE factors cannot underflow, and a log is costly
                    logged += np.log(pending)
                    pending = one
            lanes(loglik)[tile] = logged + np.log(pending)
            for j in range(r):
                lanes(exiting)[tile, j] = np.log(predicted[j])
                if space == "linear":
                    least = _least_positive(predicted[j], least)
        lanes(smallest)[0] = least

    return forward


@shared
def _add_moves(filtered: Floats, t: int, moving: Any, left: int, work: Floats, out: Floats) -> None:
    """Add to the gradient for four steps at once, when the steps `left` are a multiple of four.

    Rows 2 to 9 of `work` hold their filtered probabilities, and their messages from row 0.
    """
    held, r = lanes(work), len(filtered)
    for i in range(r):
        held[2 + left % 4, i] = np.where(moving, lanes(filtered)[i, t], 0.0)
        held[6 + left % 4, i] = held[0, i]
    for i in range(0 if left % 4 else r):
        a, b, c, d = held[2, i], held[3, i], held[4, i], held[5, i]
        for j in range(r):
            lanes(out)[0, i, j] += a * held[6, j] + b * held[7, j] + c * held[8, j] + d * held[9, j]


@cache
def backward_in(space: Space, fixed_r: int, compact: bool = False) -> Callable[..., None]:
    @portable("density", gradient="sum", work="dropped")
    def backward(
        density: Floats,  # replaced by P(state | all data), as plain numbers
        transition: Floats,
        bounds: Integers,
        moves: Floats,
        filtered: Floats,
        scales: Floats,
        exiting: Floats,
        leaving: Floats,  # scaled in place, so that it turns `exiting` into a posterior
        returning: Floats,  # out (tiles, r): the previous block's `leaving`
        gradient: Floats,  # added to, shaped as `transition`: d loglik / d transition
        with_gradient: bool,
        work: Floats,  # (10, r)
    ) -> None:
        f, A = lanes(density, space), transition if compact else lanes(transition, space)
        back, earlier = lanes(local(work[0], fixed_r), space), lanes(local(work[1], fixed_r), space)
        alpha, scale, slope = lanes(filtered, space), lanes(scales, space), lanes(gradient)
        beta, zero = lanes(local(work[1], _ABREAST), space), from_log(every_lane(-np.inf), space)
        r = fixed_r or len(density)
        for tile in dealt(len(bounds) - 1):
            after = lanes(leaving, "log")
            total = lanes(exiting, "log")[tile, 0] * after[tile, 0]
            for j in range(1, r):
                total += lanes(exiting, "log")[tile, j] * after[tile, j]
            for j in range(r):
                after[tile, j] *= reciprocal(total)
                back[j] = from_log(np.log(after[tile, j]), space)
            if compact:
                for cell in range(8 * r):
                    lanes(work)[2 + cell // r, cell % r] = zero
            for t in range(bounds[tile + 1] - 1, bounds[tile] - 1, -1):
                step = t if len(transition) > 1 else 0
                moving = lanes(moves)[tile] > t - bounds[tile]
                if compact and with_gradient:
                    _add_moves(filtered, t, moving, t - bounds[tile], work, gradient)
                for i in range(r if with_gradient and not compact else 0):
                    origin = np.where(moving, alpha[i, t], zero)
                    for j in range(r):
                        slope[step, i, j] += to_linear(origin * back[j])
                for first in range(0, r, _ABREAST):
                    for n in range(_ABREAST):
                        beta[n] = A[step, min(first + n, r - 1), 0] * back[0]
                    for j in range(1, r):
                        for n in range(_ABREAST):
                            beta[n] += A[step, min(first + n, r - 1), j] * back[j]
                    for n in range(_ABREAST):
                        i = first + n
                        if i < r:
                            message = beta[n] * f[i, t] * scale[t]
                            if space == "linear":  # it can overflow where no path leads
                                message = np.minimum(message, CEILING)
                            earlier[i] = message
                            lanes(density)[i, t] = to_linear(alpha[i, t] * beta[n])
                for j in range(r):
                    back[j] = earlier[j]
            for j in range(r):
                lanes(returning)[tile, j] = np.log(back[j])

    return backward
