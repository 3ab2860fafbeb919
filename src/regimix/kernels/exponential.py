"""A table from which exp((Q - L) y) can be multiplied together for any y, and its derivative.

The chain is uniformised at the highest rate at which anything happens in any state, and a further
state, never left, stands for the next event. That gives a stochastic matrix, and U is s times it,
where s is the `SPAN`. A gap is measured in ticks x of a clock, so that (Q - L) y is part of
(U - s I) x. Without the lane axis, the table of logs is:

    table[k]            U^k / k!, for k under `count_terms`: the series for x up to 1
    table[n_terms + k]  exp((U - s I) 2^k): a factor for each binary digit of x

Nothing is subtracted and no eigenvalue is used, so even the smallest entry keeps its digits.
"""

import math
from typing import Any

import numpy as np

from ..arrays import Floats
from .compiler import kernel, shared
from .lanes import any_lane, every_lane, from_log, lanes, reciprocal

SPAN = 0.25  # a smaller one needs fewer terms, but more digits


@shared
def count_terms(n_states: int) -> int:
    """SPAN^11 / 11! is under 1e-14, and an entry's first term may be that of r - 1 moves."""
    return 10 + n_states


@shared
def _leaving(flows: Floats, i: int) -> Any:
    total = lanes(flows)[i, 0]
    for j in range(1, len(flows)):
        total += lanes(flows)[i, j]
    return total


@kernel
def set_clock(flows: Floats, gaps: Floats, clock: Floats) -> int:
    """`flows` (r, r) is Q with the rates on its diagonal. Returns the longest gap's digits."""
    highest, longest = every_lane(0.0), every_lane(0.0)
    for i in range(len(flows)):
        highest = np.maximum(_leaving(flows, i), highest)
    for t in range(len(gaps)):
        y = lanes(gaps)[t]
        longest = np.maximum(np.maximum(y, -y), longest)
    lanes(clock)[0] = ticks = highest * (1 / SPAN)
    count, power = 0, 1.0
    while any_lane(longest * ticks > power):
        count, power = count + 1, power * 2
    return count


@kernel
def tabulate(flows: Floats, clock: Floats, table: Floats) -> None:
    T, r, ticks = lanes(table, "log"), len(flows), lanes(clock)[0]
    n_terms = count_terms(r)
    for i in range(r + 1):
        for j in range(r + 1):
            if i == j:
                flow = ticks * SPAN - (_leaving(flows, i) if i < r else every_lane(0.0))
            else:
                flow = lanes(flows)[i, j if j < r else i] if i < r else every_lane(0.0)
            lanes(table)[0, i, j] = every_lane(0.0 if i == j else -math.inf)
            lanes(table)[1, i, j] = np.log(flow / ticks)
    for k in range(2, len(table)):
        right, log_factor = (1, -math.log(k)) if k < n_terms else (k - 1, 0.0)
        for i in range(r + 1):
            for j in range(r + 1):
                total = T[0 if k == n_terms else k - 1, i, j]
                if k == n_terms:
                    for term in range(1, n_terms if i < r else 0):
                        total += T[term, i, j]
                else:
                    total *= T[right, j, j]
                    for m in range(r if i < r else 0):  # nothing leads on from the last state
                        if m != j:
                            total += T[k - 1, i, m] * T[right, m, j]
                T[k, i, j] = total * log_factor
            if k >= n_terms and i < r:  # rows that sum to 1 keep rounding from doubling each time
                total = T[k, i, 0]
                for j in range(1, r + 1):
                    total += T[k, i, j]
                for j in range(r + 1):
                    T[k, i, j] *= reciprocal(total)


@kernel
def rescale(table: Floats, in_logs: bool, least: float, shifts: Floats, factors: Floats) -> bool:
    """Copy the states' part to `factors`, dividing each square by its diagonal's largest entry,
    whose log goes to `shifts`. Says whether any log then lies under `least`."""
    r, lowest = factors.shape[1], every_lane(0.0)
    T, n_terms = lanes(table), count_terms(r)
    for k in range(len(table)):
        shift = every_lane(0.0)
        if k >= n_terms:
            shift = T[k, 0, 0]
            for i in range(1, r):
                shift = np.maximum(T[k, i, i], shift)
            lanes(shifts)[k - n_terms] = shift
        for i in range(r):
            for j in range(r):
                log = T[k, i, j] - shift
                lanes(factors)[k, i, j] = log if in_logs else from_log(log, "linear")
                if k >= n_terms:
                    lowest = np.minimum(np.where(log > -math.inf, log, 0.0), lowest)
    return any_lane(lowest < least)


@kernel
def retrace(
    table: Floats, shifts: Floats, clock: Floats, in_logs: bool, slopes: Floats, out: Floats
) -> None:
    """The chain rule: carry `slopes`, the gradient in the `factors`, back to Q - L in `out`."""
    T, S, r = lanes(table, "log"), lanes(slopes, "log"), slopes.shape[1]
    n_terms = count_terms(r)
    for k in range(1, len(table)):
        shift = lanes(shifts)[k - n_terms] if k >= n_terms else every_lane(0.0)
        for i in range(r):
            for j in range(r):
                given = lanes(slopes)[k, i, j]
                lanes(slopes)[k, i, j] = (given if in_logs else np.log(given)) - shift
    for k in range(len(table) - 1, 1, -1):
        right, log_factor = (1, -math.log(k)) if k < n_terms else (k - 1, 0.0)
        for i in range(r):
            for j in range(r):
                slope = S[k, i, j] * log_factor
                if k == n_terms:
                    for term in range(1, n_terms):
                        S[term, i, j] += slope * -SPAN  # the log of what the series is scaled by
                else:
                    for m in range(r):
                        S[k - 1, i, m] += slope * T[right, m, j]
                        S[right, m, j] += slope * T[k - 1, i, m]
    for i in range(r):
        for j in range(r):
            lanes(out)[i, j] = from_log(lanes(slopes)[1, i, j], "linear") / lanes(clock)[0]
