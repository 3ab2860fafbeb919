"""A table from which exp((U - s I) x) can be multiplied together for any x, and its derivative.

U is a stochastic matrix times s, the `SPAN`. The table holds logs. Without the lane axis, it is:

    table[k]            U^k / k!, for k under `n_terms`: the series for x up to 1
    table[n_terms + k]  exp((U - s I) 2^k): a factor for each binary digit of x

Nothing is subtracted and no eigenvalue is used, so even the smallest entry keeps its digits.
"""

import math

from ..arrays import Floats
from .compiler import kernel, shared
from .lanes import lanes, reciprocal

SPAN = 0.25  # a smaller one needs fewer terms, but more digits


@shared
def count_terms(n_states: int) -> int:
    """SPAN^11 / 11! is under 1e-14, and an entry's first term may be that of r - 1 moves."""
    return 10 + n_states


@kernel
def tabulate(table: Floats, n_terms: int) -> None:
    """Fill in the table from its first two matrices."""
    T, size = lanes(table, "log"), table.shape[1]
    for k in range(2, len(table)):
        right, log_factor = (1, -math.log(k)) if k < n_terms else (k - 1, 0.0)
        for i in range(size):
            for j in range(size):
                if k == n_terms:
                    total = T[0, i, j]
                    for term in range(1, n_terms):
                        total += T[term, i, j]
                else:
                    total = T[k - 1, i, 0] * T[right, 0, j]
                    for m in range(1, size):
                        total += T[k - 1, i, m] * T[right, m, j]
                T[k, i, j] = total * log_factor
            if k >= n_terms:  # rows that sum to 1 keep rounding from doubling with each square
                total = T[k, i, 0]
                for j in range(1, size):
                    total += T[k, i, j]
                for j in range(size):
                    T[k, i, j] *= reciprocal(total)


@kernel
def retrace(table: Floats, n_terms: int, slopes: Floats) -> None:
    """The chain rule: carry the log gradient in each matrix back to U, which is slopes[1].

    `slopes` may leave out a last state that is never left.
    """
    T, S, size = lanes(table, "log"), lanes(slopes, "log"), slopes.shape[1]
    for k in range(len(table) - 1, 1, -1):
        right, log_factor = (1, -math.log(k)) if k < n_terms else (k - 1, 0.0)
        for i in range(size):
            for j in range(size):
                slope = S[k, i, j] * log_factor
                if k == n_terms:
                    for term in range(1, n_terms):
                        S[term, i, j] += slope * -SPAN  # the log of what the series is scaled by
                else:
                    for m in range(size):
                        S[k - 1, i, m] += slope * T[right, m, j]
                        S[right, m, j] += slope * T[k - 1, i, m]
