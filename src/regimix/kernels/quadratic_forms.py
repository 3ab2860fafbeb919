"""Gaussian quadratic forms over tiles of d columns, any of which may be missing in a row.

For a row with residual e, let P be the inverse covariance of its observed columns (0 elsewhere)
and v = P e. Then -2 log f = e'v - log det(P / 2 pi); the score is v for the mean and
(v v' - P) / 2 for the covariance.

Leaving out the lane axis, `mean` is (r, d), `precision` is (r, d, d), `values` is (d, steps) and
`work` is (d + 8, d). If `full` is false, only the diagonal of a matrix is touched, and `work` is
(8, d). Steps without gaps go four at a time, so that a full matrix is read a quarter as often.
"""

import math
from typing import Any

import numpy as np

from ..arrays import Floats, Integers
from .compiler import kernel, portable, shared
from .lanes import any_lane, dealt, every_lane, lanes


@shared
def _solve(
    mean: Floats, precision: Floats, full: bool, values: Floats, work: Floats, j: int, t: int
) -> tuple[Any, Any, Any, Any]:
    """For state j at step t: whether anything was seen, P, v, and -2 log(f / peak density)."""
    d = len(values)
    P, v, e = lanes(precision[j]), lanes(work[0]), lanes(work[1])
    seen = deviance = every_lane(0.0)
    for c in range(d):
        y = lanes(values)[c, t]
        e[c] = np.where(y == y, y - lanes(mean)[j, c], 0.0)
        seen = np.where(y == y, 1.0, seen)
    if not full:
        for c in range(d):
            y = lanes(values)[c, t]
            missing = np.where(y == y, 0.0, seen) > 0.0
            if any_lane(missing):
                deviance += np.where(missing, np.log(P[c, c] / (2 * math.pi)), 0.0)
            v[c] = P[c, c] * e[c]
            deviance += v[c] * e[c]
        return seen, P, v, deviance

    P = lanes(work[8:])
    for a in range(d):
        for b in range(d):
            P[a, b] = lanes(precision)[j, a, b]
    for c in range(d):
        y = lanes(values)[c, t]
        missing = np.where(y == y, 0.0, seen) > 0.0
        if not any_lane(missing):
            continue
        # Integrate column c out, in the lanes that miss it: P -= P[:, c] P[c, :] / P[c, c].
        deviance += np.where(missing, np.log(P[c, c] / (2 * math.pi)), 0.0)
        pivot = np.where(missing, 1.0 / P[c, c], 0.0)
        for a in range(d):
            v[a] = P[a, c]
        for a in range(d):
            for b in range(d):
                P[a, b] -= v[a] * pivot * v[b]
        for a in range(d):  # exactly 0, free of rounding
            P[a, c] = P[c, a] = np.where(missing, 0.0, v[a])
    for a in range(d):
        total = every_lane(0.0)
        for b in range(d):
            total += P[a, b] * e[b]
        v[a] = total
        deviance += total * e[a]
    return seen, P, v, deviance


@shared
def _seen(values: Floats, t: int) -> Any:
    """Of a row without gaps."""
    y = lanes(values)[0, t]
    return np.where(y == y, every_lane(1.0), 0.0)


@shared
def _four_residuals(mean: Floats, values: Floats, work: Floats, j: int, t: int) -> bool:
    """Put those of steps t to t + 3 in `work`, and say if each row is whole or wholly missing."""
    if t + 4 > values.shape[1]:
        return False
    e, gaps = lanes(work), every_lane(0.0)
    for q in range(4):
        seen = _seen(values, t + q)
        for c in range(len(values)):
            y = lanes(values)[c, t + q]
            e[q, c] = np.where(y == y, y - lanes(mean)[j, c], 0.0)
            gaps += np.where(y == y, 1.0 - seen, seen)
    return not any_lane(gaps > 0.0)


@shared
def _four_products(precision: Floats, work: Floats, j: int, a: int, stop: int) -> tuple[Any, ...]:
    """P[a, :stop] times each of the four residuals."""
    P, e = lanes(precision), lanes(work)
    v0 = v1 = v2 = v3 = every_lane(0.0)
    for b in range(stop):
        p = P[j, a, b]
        v0, v1, v2, v3 = v0 + p * e[0, b], v1 + p * e[1, b], v2 + p * e[2, b], v3 + p * e[3, b]
    return v0, v1, v2, v3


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
    e, logs, n_steps = lanes(work), lanes(out), values.shape[1]
    for j in range(len(mean)):
        peak = lanes(log_peak)[j]
        for four in dealt((n_steps + 3) // 4):
            t = 4 * four
            if not (full and _four_residuals(mean, values, work, j, t)):
                for u in range(t, min(t + 4, n_steps)):
                    seen, _, _, deviance = _solve(mean, precision, full, values, work, j, u)
                    term = seen * (peak - 0.5 * deviance)
                    logs[j, u] = term if first else term + logs[j, u]
                continue
            e[4, 0] = e[5, 0] = e[6, 0] = e[7, 0] = every_lane(0.0)
            for a in range(len(values)):  # e'P e / 2, from the lower triangle
                v0, v1, v2, v3 = _four_products(precision, work, j, a, a)
                own = 0.5 * lanes(precision)[j, a, a]
                e[4, 0] += e[0, a] * (v0 + own * e[0, a])
                e[5, 0] += e[1, a] * (v1 + own * e[1, a])
                e[6, 0] += e[2, a] * (v2 + own * e[2, a])
                e[7, 0] += e[3, a] * (v3 + own * e[3, a])
            for q in range(4):
                term = _seen(values, t + q) * (peak - e[4 + q, 0])
                logs[j, t + q] = term if first else term + logs[j, t + q]


@shared
def _add_four_scores(
    precision: Floats, values: Floats, work: Floats, weights: Floats, out: Floats, j: int, t: int
) -> Any:
    """Add up those of the four residuals in `work`, and return their weight."""
    d, v, score = len(values), lanes(work), lanes(out)
    w0 = _seen(values, t) * lanes(weights)[j, t]
    w1 = _seen(values, t + 1) * lanes(weights)[j, t + 1]
    w2 = _seen(values, t + 2) * lanes(weights)[j, t + 2]
    w3 = _seen(values, t + 3) * lanes(weights)[j, t + 3]
    weight, k = w0 + w1 + w2 + w3, d
    for a in range(d):
        v[4, a], v[5, a], v[6, a], v[7, a] = _four_products(precision, work, j, a, d)
        u0, u1, u2, u3 = w0 * v[4, a], w1 * v[5, a], w2 * v[6, a], w3 * v[7, a]
        score[j, a, 0] += u0 + u1 + u2 + u3
        for b in range(a + 1):
            term = u0 * v[4, b] + u1 * v[5, b] + u2 * v[6, b] + u3 * v[7, b]
            term -= weight * lanes(precision)[j, a, b]
            score[j, k, 0] += term * (0.5 if a == b else 1.0)
            k += 1
    return weight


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
    d, score, n_steps, summed = len(values), lanes(out), values.shape[1], out.shape[2] == 1
    for j in range(len(mean)):
        for four in dealt((n_steps + 3) // 4):
            first = 4 * four
            if full and summed and _four_residuals(mean, values, work, j, first):
                lanes(mass)[j] += _add_four_scores(precision, values, work, weights, out, j, first)
                continue
            for t in range(first, min(first + 4, n_steps)):
                seen, P, v, _ = _solve(mean, precision, full, values, work, j, t)
                weight, step, k = seen * lanes(weights)[j, t], 0 if summed else t, d
                lanes(mass)[j] += weight
                for a in range(d):
                    score[j, a, step] += weight * v[a]
                    for b in range(0 if full else a, a):  # stands twice in the symmetric matrix
                        score[j, k, step] += weight * (v[a] * v[b] - P[a, b])
                        k += 1
                    y = lanes(values)[a, t]
                    own = np.where(y == y, P[a, a], 0.0)
                    score[j, k, step] += 0.5 * weight * (v[a] * v[a] - own)
                    k += 1


@kernel
def add_traces(PQ: Floats, at: Integers, a: Integers, b: Integers, out: Floats) -> None:
    """Add tr(E P F Q) to `out` (r, E, F), for the symmetric directions of the entries (a, b).

    PQ[j, at[u, v], at[w, x]] is P[u, v] Q[w, x] in state j.
    """
    for j in range(len(out)):
        products = PQ[j]
        for E in range(len(a)):
            u, v = at[a[E]], at[b[E]]
            for F in range(len(a)):
                w, x = a[F], b[F]
                total = products[u[w], v[x]] + products[u[x], v[w]]
                total += products[v[w], u[x]] + products[v[x], u[w]]
                out[j, E, F] += total * (0.5 if a[E] == b[E] else 1.0) * (0.5 if w == x else 1.0)
