"""A transition matrix for each step, by multinomial logit, and the gradient in its coefficients.

Leaving out the lane axis, `coefficients` is (r, r, p), with zeros on the diagonal: staying is the
reference. Terms are read as in `predictors`.
"""

import numpy as np

from ..arrays import Floats, Integers
from .compiler import kernel
from .lanes import every_lane, from_log, lanes
from .predictors import read_terms


@kernel
def fill_matrices(
    coefficients: Floats,
    barred: Floats,  # (r, r), with no lanes: -inf for a move that cannot happen, and otherwise 0
    values: Floats,
    source: Integers,
    origin: Floats,
    in_logs: bool,
    work: Floats,  # (p + r + 1); the last ends as the least positive probability
    out: Floats,  # (steps, r, r)
) -> None:
    r, p = len(barred), len(source)
    W, A, least = lanes(work), lanes(out), every_lane(1.0)
    for t in range(len(out)):
        read_terms(values, source, origin, t, work)
        for i in range(r):
            top, total = every_lane(0.0), every_lane(0.0)
            for j in range(r):
                eta = every_lane(barred[i, j])
                for c in range(p if i != j else 0):
                    eta += lanes(coefficients)[i, j, c] * W[c]
                W[p + j], top = eta, np.maximum(eta, top)
            for j in range(r):
                A[t, i, j] = odds = from_log(W[p + j] - top, "linear")
                total += odds
                least = np.minimum(np.where(odds > 0, odds, 1.0), least)
            scale = top + np.log(total) if in_logs else 1 / total
            for j in range(r):
                A[t, i, j] = W[p + j] - scale if in_logs else A[t, i, j] * scale
    W[p + r] = least


@kernel
def gather(
    matrices: Floats,  # (steps, r, r), as probabilities
    gradient: Floats,  # the same shape; it becomes the gradient with respect to each logit
    values: Floats,
    source: Integers,
    origin: Floats,
    x: Floats,  # (p): room to work in
    out: Floats,  # (r, r p, 1 or 2 + r p), added to
) -> None:
    """For the moves from each state: the coefficients' scores. If there is room, also the expected
    departures and the lower triangle of the information were the states seen."""
    r, p = len(out), len(source)
    A, G, X, sums = lanes(matrices), lanes(gradient), lanes(x), lanes(out)
    for t in range(len(matrices)):
        read_terms(values, source, origin, t, x)
        for i in range(r):
            departures = every_lane(0.0)
            for j in range(r):
                departures += G[t, i, j] * A[t, i, j]
            for j in range(r):
                G[t, i, j] = excess = (G[t, i, j] - departures) * A[t, i, j]
                for a in range(p if i != j else 0):
                    sums[i, j * p + a, 0] += excess * X[a]
            if out.shape[2] == 1:
                continue
            sums[i, 0, 1] += departures
            for j in range(r):
                for m in range(j + 1 if i != j else 0):
                    curve = departures * A[t, i, j] * ((1.0 if j == m else 0.0) - A[t, i, m])
                    for a in range(p if i != m else 0):
                        for b in range(a + 1 if j == m else p):
                            sums[i, j * p + a, 2 + m * p + b] += curve * X[a] * X[b]
