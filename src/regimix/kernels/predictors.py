"""Linear predictors, and a family's formulas at parameters that differ from row to row.

Leaving out the lane axis, `values` is (columns, steps) and `tables` is (r, K). Coefficient c
multiplies the term values[source[c]] - origin[c], or 1 if its source is negative, and adds to the
predictor of the parameter owner[c]. Parameter m is its predictor through the inverse of links[m].
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from ..arrays import Floats, Integers
from .compiler import kernel, shared
from .emissions import Formula
from .lanes import column, every_lane, from_log, lanes, row

LINKS = ("identity", "log", "logit")
IDENTITY, LOG = range(2)
LEAST, SUREST = -230.0, 36.0  # beyond these, a square underflows or a probability rounds to 1


@shared
def read_terms(values: Floats, source: Integers, origin: Floats, t: int, x: Floats) -> None:
    """Put step t's terms in `x`, with 0 for a missing one."""
    for c in range(len(source)):
        term = every_lane(1.0) if source[c] < 0 else lanes(values)[source[c], t] - origin[c]
        lanes(x)[c] = np.where(term == term, term, 0.0)


@kernel
def predict(
    tables: Floats,
    values: Floats,
    source: Integers,
    origin: Floats,
    owner: Integers,
    links: Integers,
    x: Floats,  # (K): room to work in
    out: Floats,  # (r, steps, k): the parameters
) -> None:
    for t in range(values.shape[1]):
        read_terms(values, source, origin, t, x)
        for j in range(len(tables)):
            c = 0
            for m in range(len(links)):
                eta = every_lane(0.0)
                while c < len(owner) and owner[c] == m:
                    eta += lanes(tables)[j, c] * lanes(x)[c]
                    c += 1
                if links[m] != IDENTITY:
                    odds = from_log(np.maximum(eta, LEAST), "linear")
                    sure = np.minimum(odds, np.exp(SUREST))
                    eta = odds if links[m] == LOG else sure / (1 + sure)
                lanes(out)[j, t, m] = eta


@cache
def adding(formula: Formula, given: int, width: int, k: int) -> Callable[..., None]:
    @kernel
    def add_by_row(parameters: Floats, values: Floats, out: Floats, first: bool) -> None:
        """As `emissions.adding`, where `parameters` is (r, steps, k)."""
        for j in range(len(parameters)):
            own = lanes(parameters[j])
            for t in range(values.shape[1]):
                y = column(lanes(values), t, given, width)
                term = np.where(y[0] == y[0], formula(*(y + row(own, t, k))), 0.0)
                lanes(out)[j, t] = term if first else term + lanes(out)[j, t]

    return add_by_row


@shared
def _link_slopes(theta: Any, link: int) -> Any:
    """A parameter's first two derivatives with respect to its predictor."""
    if link == IDENTITY:
        return every_lane(1.0), every_lane(0.0)
    if link == LOG:
        return theta, theta
    return theta * (1 - theta), theta * (1 - theta) * (1 - 2 * theta)


@cache
def deriving(
    score: Formula, hessian: Formula, given: int, width: int, n_prepared: int, k: int
) -> Callable[..., None]:
    @kernel
    def derive(
        prepared: Floats,  # (r, steps, n_prepared): the parameters as the formulas take them
        natural: Floats,  # (r, steps, k)
        values: Floats,  # the base family's
        terms: Floats,
        source: Integers,
        origin: Floats,
        owner: Integers,
        links: Integers,
        weights: Floats,  # (r, steps); with no states, each row's scores are listed instead
        pairs: Integers,  # (n, 2): the second derivatives wanted
        exact: bool,  # if not, they are the size of the curvature in the parameters, for EM
        work: Floats,  # (K + k (k + 2))
        out: Floats,  # (r, K + extra totals + pairs + 1, 1), added to; or listed (r, K, steps)
    ) -> None:
        K = len(owner)
        W, sums = lanes(work), lanes(out)
        slope, first, second = K, K + k, K + 2 * k  # where these stand in `work`, after the terms
        for t in range(values.shape[1]):
            read_terms(terms, source, origin, t, work)
            y = column(lanes(values), t, given, width)
            seen = y[0] == y[0]
            for j in range(len(prepared)):
                arguments = y + row(lanes(prepared[j]), t, n_prepared)
                s, h = score(*arguments), hessian(*arguments)
                weight = np.where(
                    seen, lanes(weights)[j, t] if len(weights) else every_lane(1.0), 0
                )
                counts = weight > 0  # elsewhere a derivative may be infinite
                for m in range(k):
                    W[slope + m], bend = _link_slopes(lanes(natural)[j, t, m], links[m])
                    W[first + m] = np.where(counts, weight * s[m] * W[slope + m], 0.0)
                    for n in range(m + 1):
                        curve = h[m * k + n] * W[slope + m] * W[slope + n]
                        if not exact:
                            curve = np.maximum(curve, -curve)
                        elif m == n:
                            curve += s[m] * bend
                        W[second + m * k + n] = np.where(counts, weight * curve, 0.0)
                if not len(weights):
                    for c in range(K):
                        sums[j, c, t] = W[first + owner[c]] * W[c]
                    continue
                for c in range(K):
                    sums[j, c, 0] += W[first + owner[c]] * W[c]
                for m in range(k, len(s)):
                    sums[j, K + m - k, 0] += np.where(counts, weight * s[m], 0.0)
                for n in range(len(pairs)):
                    a, b = pairs[n, 0], pairs[n, 1]
                    curve = W[second + owner[a] * k + owner[b]]
                    sums[j, K + len(s) - k + n, 0] += curve * W[a] * W[b]
                sums[j, out.shape[1] - 1, 0] += weight

    return derive
