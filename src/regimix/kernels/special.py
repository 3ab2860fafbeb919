"""Special functions, as plain arithmetic that both NumPy and the lanes run.

Log-gamma enters through Stirling's remainder, written in w = 1 / x:

    D(w) = log Gamma(x) - (x - 1/2) log(x) + x - log(2 pi) / 2

The large terms then cancel on paper, and a limit such as x = infinity is the ordinary point w = 0.
"""

from typing import Any

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial

from .compiler import shared
from .lanes import polynomial


def _remainder(w: Any) -> Any:
    """D(w), by Gamma(x + 1) = x Gamma(x) up to where the asymptotic series is exact."""
    x, n = 1 / w[:, None] + np.arange(20), np.arange(1, 20)
    # (x + 1/2) log(1 + 1/x) - 1, as a series that loses no digits
    steps = ((2 * x[..., None] + 1) ** (-2.0 * n) / (2 * n + 1)).sum(axis=(1, 2))
    far = 1 / (1 / w + 20)
    return steps + far * Polynomial([1 / 12, -1 / 360, 1 / 1260, -1 / 1680, 1 / 1188])(far**2)


_FITTED = Chebyshev.interpolate(_remainder, 16, [0, 1]).convert([0, 1], Polynomial)  # in 2 w - 1
_VALUE, _SLOPE, _BEND = (polynomial(_FITTED.deriv(n).coef.tolist()) for n in range(3))
_GAP = polynomial([(-1) ** n / (n + 2) for n in range(8)])
_GAP_SLOPE = polynomial([(-1) ** n * n / (n + 2) for n in range(1, 9)])


@shared
def stirling_near(w: Any) -> Any:
    """D and its first two derivatives, for w from 0 to 1."""
    t = 2 * w - 1
    return _VALUE(t), _SLOPE(t), _BEND(t)


@shared
def stirling(w: Any) -> Any:
    """D and its first two derivatives, for any w from 0 up. Past 1, they follow from x + 1."""
    near, far = stirling_near(np.minimum(w, 1.0)), np.maximum(w, 1.0)
    x, s, log = 1 / far, 1 / (1 + far), np.log(1 + far)
    value, slope, bend = stirling_near(far * s)
    step, step_slope = (x + 0.5) * log - 1, (x + 0.5) * s - x * x * log
    step_bend = 2 * x * x * (x * log - s) - (x + 0.5) * s * s
    return (
        np.where(w > 1, value + step, near[0]),
        np.where(w > 1, slope * s * s + step_slope, near[1]),
        np.where(w > 1, (bend * s - 2 * slope) * s * s * s + step_bend, near[2]),
    )


@shared
def shape_terms(a: Any) -> Any:
    """a log(a) - a - log Gamma(a), and its first two derivatives."""
    w = 1 / a
    value, slope, bend = stirling(w)
    return (
        0.5 * np.log(a / (2 * np.pi)) - value,
        w * (0.5 + w * slope),
        -w * w * (0.5 + w * (2 * slope + w * bend)),
    )


@shared
def factorial_excess(y: Any) -> Any:
    """log(y!) - (y log(y) - y), for a count y."""
    x = np.maximum(y, 1.0)
    return np.where(y > 0, 0.5 * np.log(2 * np.pi * x) + stirling_near(1 / x)[0], 0.0)


@shared
def log_factorial(y: Any) -> Any:
    return y * (np.log(np.maximum(y, 1.0)) - 1) + factorial_excess(y)


@shared
def log1p(x: Any, one_plus_x: Any) -> Any:
    """log(1 + x). The caller gives the sum too, in whatever form is accurate near x = -1."""
    return np.log(one_plus_x) + np.where(x * x < 0.01, x - (one_plus_x - 1), 0.0)


@shared
def log_gap(x: Any, one_plus_x: Any) -> Any:
    """(x - log(1 + x)) / x^2, which is 1/2 at 0, and its derivative."""
    small = x * x < 1e-4
    near, inverse = np.where(small, x, 0.0), 1 / np.where(small, 1.0, x)
    gap = (1 - log1p(x, one_plus_x) * inverse) * inverse
    slope = (1 / one_plus_x - 2 * gap) * inverse
    return np.where(small, _GAP(near), gap), np.where(small, _GAP_SLOPE(near), slope)
