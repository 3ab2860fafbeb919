"""The step over a gap between events, exp((Q - L) y) L, and what the gap tells of Q and L.

A gap y is measured in ticks of a clock, and its matrix is multiplied together from the table of
`kernels.exponential`. A negative gap ends with no event, and a NaN is no step at all. Leaving out
the lane axis, `gaps` is (steps), `clock` is (1), and `table` is (terms + digits, r, r) in the
kernel's space.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from ..arrays import Floats, Integers
from .compiler import kernel, shared
from .exponential import SPAN, count_terms
from .lanes import Space, any_lane, every_lane, from_log, lanes, local, reciprocal


@shared
def _as_linear(x: Any) -> Any:
    return x


@shared
def _as_log(x: Any) -> Any:
    return from_log(np.log(x), "log")


@shared
def _split(y: Any, clock: Floats, digits: Floats) -> Any:
    """Write the binary `digits` of a gap's ticks. Returns their count, and the fraction left."""
    rest = np.where(y == y, np.maximum(y, -y) * lanes(clock)[0], 0.0)
    count, power = 0, 1.0
    while count < len(digits) and any_lane(rest > power):
        count, power = count + 1, power * 2
    for k in range(count - 1, -1, -1):
        power /= 2
        lanes(digits)[k] = taken = np.where(rest > power, every_lane(power), 0.0)
        rest -= taken
    return count, rest


@shared
def _sum_series(T: Any, n_terms: int, fraction: Any, r: int, E: Any) -> None:
    for n in range(r * r):
        E[n] = T[n_terms - 1, n // r, n % r]
    for k in range(n_terms - 2, -1, -1):
        for i in range(r):
            for j in range(r):
                E[i * r + j] = E[i * r + j] * fraction + T[k, i, j]


@cache
def crossing_in(space: Space, fixed_r: int) -> Callable[..., None]:
    lift, fixed_cells = _as_linear if space == "linear" else _as_log, fixed_r * fixed_r

    @kernel
    def cross(
        gaps: Floats,
        clock: Floats,
        table: Floats,
        shifts: Floats,  # (digits): the log of what each digit's matrix was divided by
        flows: Floats,  # (r, r), with the rates on the diagonal
        density: Floats,  # out (r, steps): the log of each row's sum
        transition: Floats,  # out (steps, r, r): the rows, divided by their sums
        smallest: Floats,  # in and out (1): the least positive of those, if linear
        digits: Floats,  # (digits)
        work: Floats,  # (2, r * r)
    ) -> None:
        T, P = lanes(table, space), lanes(transition, space)
        E, row = lanes(local(work[0], fixed_cells), space), lanes(local(work[1], fixed_r), space)
        r, least = fixed_r or len(flows), lanes(smallest)[0]
        n_terms = count_terms(r)
        for t in range(len(gaps)):
            y = lanes(gaps)[t]
            count, fraction = _split(y, clock, digits)
            _sum_series(T, n_terms, lift(fraction), r, E)
            shift = -SPAN * fraction
            for k in range(count):
                used = lanes(digits)[k] > 0.0
                shift += np.where(used, lanes(shifts)[k], 0.0)
                for i in range(r):
                    for j in range(r):
                        total = E[i * r] * T[n_terms + k, 0, j]
                        for m in range(1, r):
                            total += E[i * r + m] * T[n_terms + k, m, j]
                        row[j] = total
                    for j in range(r):
                        E[i * r + j] = np.where(used, row[j], E[i * r + j])
            has_event = np.maximum(y, -y) == y
            for i in range(r):
                for j in range(r):
                    row[j] = E[i * r + j] * lift(np.where(has_event, lanes(flows)[j, j], 1.0))
                total = row[0]
                for j in range(1, r):
                    total += row[j]
                lanes(density)[i, t], inverse = np.log(total) + shift, reciprocal(total)
                for j in range(r):
                    P[t, i, j] = share = row[j] * inverse
                    if space == "linear":
                        least = np.minimum(np.where(share > 0.0, share, 1.0), least)
        lanes(smallest)[0] = least

    return cross


@cache
def predicting_in(space: Space) -> Callable[..., None]:
    @kernel
    def predict(
        filtered: Floats, transition: Floats, bounds: Integers, entering: Floats, before: Floats
    ) -> None:
        """After the forward pass, set `before` (r, steps) to P(state | the earlier gaps)."""
        alpha, P, out = lanes(filtered, space), lanes(transition, space), lanes(before, space)
        for tile in range(len(bounds) - 1):
            for j in range(len(before)):
                out[j, bounds[tile]] = from_log(lanes(entering)[tile, j], space)
                for t in range(bounds[tile], bounds[tile + 1] - 1):
                    total = alpha[0, t] * P[t, 0, j]
                    for i in range(1, len(before)):
                        total += alpha[i, t] * P[t, i, j]
                    out[j, t + 1] = total

    return predict


@cache
def bridging_in(space: Space, fixed_r: int) -> Callable[..., None]:
    lift, fixed_cells = _as_linear if space == "linear" else _as_log, fixed_r * fixed_r

    @kernel
    def bridge(
        gaps: Floats,  # each ends with an event, or is NaN
        clock: Floats,
        table: Floats,
        before: Floats,  # (r, steps): P(state at a gap's start | the earlier gaps), in the space
        after: Floats,  # (r, steps): P(state at its end | all gaps), as plain numbers
        first: int,  # the steps to take
        last: int,
        slopes: Floats,  # added to: d loglik / d table, in the space
        events: Floats,  # added to (r): the expected number of events in each state
        digits: Floats,
        stages: Floats,  # (digits + 1, r): `before`, carried through one factor after another
        work: Floats,  # (3, r * r)
    ) -> None:
        T, S = lanes(table, space), lanes(slopes, space)
        u, ahead = lanes(before, space), lanes(stages, space)
        E = lanes(local(work[0], fixed_cells), space)
        back, earlier = lanes(local(work[1], fixed_r), space), lanes(local(work[2], fixed_r), space)
        r, zero = fixed_r or len(before), lift(every_lane(0.0))
        n_terms = count_terms(r)
        for t in range(first, last):
            y = lanes(gaps)[t]
            count, left = _split(y, clock, digits)
            fraction = lift(left)
            _sum_series(T, n_terms, fraction, r, E)
            for j in range(r):
                total = u[0, t] * E[j]
                for i in range(1, r):
                    total += u[i, t] * E[i * r + j]
                ahead[0, j] = total
            for k in range(count):
                for j in range(r):
                    total = ahead[k, 0] * T[n_terms + k, 0, j]
                    for i in range(1, r):
                        total += ahead[k, i] * T[n_terms + k, i, j]
                    ahead[k + 1, j] = np.where(lanes(digits)[k] > 0.0, total, ahead[k, j])

            for j in range(r):
                posterior = np.where(y == y, lanes(after)[j, t], 0.0)
                lanes(events)[j] += posterior
                back[j] = lift(posterior) * reciprocal(ahead[count, j])
            for k in range(count - 1, -1, -1):
                used = lanes(digits)[k] > 0.0
                for i in range(r):
                    origin, total = np.where(used, ahead[k, i], zero), zero
                    for j in range(r):
                        S[n_terms + k, i, j] += origin * back[j]
                        total += T[n_terms + k, i, j] * back[j]
                    earlier[i] = np.where(used, total, back[i])
                for i in range(r):
                    back[i] = earlier[i]
            for n in range(r * r):
                E[n] = u[n // r, t] * back[n % r]
            power = fraction
            for k in range(1, n_terms):
                for i in range(r):
                    for j in range(r):
                        S[k, i, j] += E[i * r + j] * power
                power *= fraction

    return bridge
