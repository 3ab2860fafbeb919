"""Gaussian quadratic forms over tiles of d columns, any of which may be missing in a row.

For a row with residual e, let P be the inverse covariance of its observed columns (0 elsewhere)
and v = P e. Then -2 log f = e'v - log det(P / 2 pi); the score is v for the mean and
(v v' - P) / 2 for the covariance.

Leaving out the lane axis, `mean` is (r, d), `precision` is (r, d, d), `values` is (d, steps) and
`work` is (d + 2, d). If `full` is false, only the diagonal of a matrix is touched.
"""

import math
from typing import Any

import numpy as np

from ..arrays import Floats
from .compiler import portable, shared
from .lanes import any_lane, dealt, every_lane, lanes


@shared
def _band(a: int, d: int, full: bool) -> tuple[int, int]:
    return 0 if full else a, d if full else a + 1


@shared
def _solve(
    mean: Floats, precision: Floats, full: bool, values: Floats, work: Floats, j: int, t: int
) -> tuple[Any, Any, Any, Any]:
    """For state j at step t: whether anything was seen, P, v, and -2 log(f / peak density)."""
    d = len(values)
    P, reduced, v, e = lanes(precision[j]), lanes(work), lanes(work[d]), lanes(work[d + 1])
    seen = deviance = every_lane(0.0)
    for c in range(d):
        y = lanes(values)[c, t]
        e[c] = np.where(y == y, y - lanes(mean)[j, c], 0.0)
        seen = np.where(y == y, 1.0, seen)
    copied = False
    for c in range(d):
        y = lanes(values)[c, t]
        missing = np.where(y == y, 0.0, seen) > 0.0
        if not any_lane(missing):
            continue
        if not copied:
            for a in range(d):
                for b in range(*_band(a, d, full)):
                    reduced[a, b] = P[a, b]
            P, copied = reduced, True
        # Integrate column c out, in the lanes that miss it: P -= P[:, c] P[c, :] / P[c, c].
        deviance += np.where(missing, np.log(P[c, c] / (2 * math.pi)), 0.0)
        pivot = np.where(missing, 1.0 / P[c, c], 0.0)
        for a in range(*_band(c, d, full)):
            v[a] = P[a, c]
        for a in range(*_band(c, d, full)):
            for b in range(*_band(c, d, full)):
                P[a, b] -= v[a] * pivot * v[b]
        for a in range(*_band(c, d, full)):  # exactly 0, free of rounding
            P[a, c] = P[c, a] = np.where(missing, 0.0, v[a])
    for a in range(d):
        total = every_lane(0.0)
        for b in range(*_band(a, d, full)):
            total += P[a, b] * e[b]
        v[a] = total
        deviance += total * e[a]
    return seen, P, v, deviance


@portable("values", work="dropped")
def add_log_density(
    mean: Floats,
    precision: Floats,
    full: bool,
    values: Floats,
    work: Floats,
    log_peak: Floats,  # (r): the log density of a complete row at the mean
    out: Floats,  # (r, steps), which the `first` family overwrites instead
    first: bool,
) -> None:
    for j in range(len(mean)):
        for t in dealt(values.shape[1]):
            seen, _, _, deviance = _solve(mean, precision, full, values, work, j, t)
            term = seen * (lanes(log_peak)[j] - 0.5 * deviance)
            lanes(out)[j, t] = term if first else term + lanes(out)[j, t]


@portable("values", work="dropped", out="sum", mass="sum")
def add_scores(
    mean: Floats,
    precision: Floats,
    full: bool,
    values: Floats,
    work: Floats,
    weights: Floats,  # (r, steps)
    out: Floats,  # (r, k, steps) for each row's score, or (r, k, 1) for their sum
    mass: Floats,  # (r): the weight of the rows in which anything was seen
) -> None:
    """Add weighted scores: for the mean, then for the covariance's lower triangle by rows."""
    d, score = len(values), lanes(out)
    for j in range(len(mean)):
        for t in dealt(values.shape[1]):
            seen, P, v, _ = _solve(mean, precision, full, values, work, j, t)
            weight, step, k = seen * lanes(weights)[j, t], t if out.shape[2] > 1 else 0, d
            lanes(mass)[j] += weight
            for a in range(d):
                score[j, a, step] += weight * v[a]
                for b in range(0 if full else a, a):  # stands twice in the symmetric matrix
                    score[j, k, step] += weight * (v[a] * v[b] - P[a, b])
                    k += 1
                score[j, k, step] += 0.5 * weight * (v[a] * v[a] - P[a, a])
                k += 1
