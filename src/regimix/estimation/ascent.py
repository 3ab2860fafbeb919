"""Many small climbs at once, by quasi-Newton steps, for functions that are cheap in a batch."""

from collections.abc import Callable

import numpy as np

from ..arrays import Flags, Floats, Integers

Batched = Callable[[Floats, Integers], tuple[Floats, Floats]]  # (x, which climbs) -> value, slope


def ascend(
    function: Batched, x: Floats, inverse: Floats, tolerance: float, max_steps: int
) -> tuple[Floats, Flags]:
    """The values reached, and whether each is a top. Improves `x` (climbs, d) in place, and with
    it `inverse` (climbs, d, d), a guess at the inverse of minus the Hessian."""
    running, reach = np.arange(len(x)), np.full(len(x), 3.0)
    value, gradient = function(x, running)
    for _ in range(max_steps):
        newton = (inverse @ gradient[..., None])[..., 0]
        running = np.flatnonzero((np.vecdot(newton, gradient) > 2 * tolerance) & (reach > 1e-5))
        if not len(running):
            break
        length = np.linalg.norm(newton[running], axis=1)
        share = np.minimum(reach[running] / length, 1.0)
        step = share[:, None] * newton[running]
        there, slope = function(x[running] + step, running)

        expected = share[:, None] * gradient[running]  # the fall in the gradient, by `inverse`
        fall = np.where(np.isfinite(there)[:, None], gradient[running] - slope, expected)
        inverse[running] = _updated(inverse[running], step, fall, expected)
        better, length = there > value[running], length * share
        reach[running] = np.where(better, np.maximum(reach[running], 2 * length), length / 4)
        moved = running[better]
        x[moved] += step[better]
        value[moved], gradient[moved] = there[better], slope[better]
    return value, np.isfinite(value) & ~np.isin(np.arange(len(x)), running)


def _updated(inverse: Floats, step: Floats, fall: Floats, expected: Floats) -> Floats:
    """The BFGS update, with Powell's damping where the function is not concave."""
    found, guessed = np.vecdot(step, fall), np.vecdot(step, expected)
    weight = 0.8 * guessed / np.maximum(guessed - found, 0.8 * guessed)
    fall = expected + weight[:, None] * (fall - expected)
    scaled, moved = step / np.vecdot(step, fall)[:, None], (inverse @ fall[..., None])[..., 0]
    half = (step + scaled * np.vecdot(fall, moved)[:, None]) / 2 - moved
    change = scaled[:, :, None] * half[:, None]
    return inverse + change + change.mT
