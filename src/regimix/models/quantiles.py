"""Invert many cdfs at once: the least value from `low` to `high` at which each reaches `share`."""

from collections.abc import Callable

import numpy as np

from ..arrays import Floats

_MOST_STEPS = 80  # enough for bisection alone


def least_count(cdf: Callable[[Floats], Floats], share: float, low: Floats, high: Floats) -> Floats:
    """By bisection."""
    while (open_rows := (middle := (low + high) // 2) < high).any():
        reached = cdf(middle) >= share
        low = np.where(reached, low, np.maximum(middle + 1, np.nextafter(middle, np.inf)))
        high = np.where(reached & open_rows, middle, high)
    return high


def least_number(
    cdf: Callable[[Floats], Floats], share: float, low: Floats, high: Floats
) -> Floats:
    """By Chandrupatla's method: inverse quadratic interpolation where it is safe, or bisection.

    The root lies between the newest point a and b, and c is the point that was dropped last.
    """
    rounding = 4 * np.spacing(share)
    share = share + rounding  # so that whatever lies within rounding of it reaches the true one
    a, fa = low, cdf(low) - share
    b = np.where(fa >= 0, low, high)  # an atom may sit at the lower end
    fb, t = np.maximum(cdf(b) - share, 0.0), np.array(0.5)
    for _ in range(_MOST_STEPS):
        met = abs(fa) <= rounding
        middle = (a + b) / 2
        if (done := met | (middle == a) | (middle == b)).all():
            break
        x = a + t * (b - a)
        x = np.where(done, a, np.where((x == a) | (x == b), middle, x))
        fx = cdf(x) - share
        stays = (fx >= 0) == (fa >= 0)
        (c, fc), (b, fb) = np.where(stays, [[a, fa], [b, fb]], [[b, fb], [a, fa]])
        a, fa = x, fx
        with np.errstate(all="ignore"):
            xi, phi = (a - b) / (c - b), (fa - fb) / (fc - fb)
            t = fa / (fc - fb) * ((c - a) / (b - a) * fb / (fc - fa) - fc / (fb - fa))
            t = np.where((phi**2 < xi) & ((1 - phi) ** 2 < 1 - xi), t, 0.5)
    return np.where(met | (fa >= 0), a, b)
