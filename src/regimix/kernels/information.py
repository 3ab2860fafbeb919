"""The information that the hidden states withhold: Var(complete-data score | data).

By Louis' identity, observed information is complete-data information less this variance. The
score is a sum over rows of s_t: an indicator of the move into row t, and the row's emission
score. One forward sweep gives its variance, carrying

    D[j] = E[s_1 + ... + s_t | state t is j, data] - E[s_1 + ... + s_t | data].

Lanes run over the score's entries, which stand in a *group* for each state: its r moves, its
three ways to open a block, its k emission entries, and padding. A row skips the states that its
posterior rules out, and D is 0 outside the *live* groups, whose states have been in doubt since
the last certain row. The cost thus depends on the states in doubt rather than on all of them.
"""

from collections.abc import Callable
from functools import cache

import numpy as np

from ..arrays import Array, Floats, Integers
from .compiler import kernel, shared
from .lanes import every_lane, lane_numbers, lanes
from .recursions import SAFE
from .vector_math import LANES

RANK = 8  # outer products that are added at once, so that `half` is read an eighth as often


@shared
def _add_products(pending: Floats, count: int, k: int, half: Floats, j: int, g: int) -> None:
    """To state j's emission rows and group g's columns, add `count` scores times partners."""
    scores, partners, C = pending[0], lanes(pending[1]), lanes(half)
    size = pending.shape[2]
    start, W = len(half) // size + 3, size // LANES
    for m in range(start, start + k):
        for b in range(count, RANK):
            scores[b, m] = 0.0
        s0, s1, s2, s3 = scores[0, m], scores[1, m], scores[2, m], scores[3, m]
        s4, s5, s6, s7 = scores[4, m], scores[5, m], scores[6, m], scores[7, m]
        for w in range(W):
            first = s0 * partners[0, w] + s1 * partners[1, w] + s2 * partners[2, w]
            second = s3 * partners[3, w] + s4 * partners[4, w] + s5 * partners[5, w]
            third = s6 * partners[6, w] + s7 * partners[7, w] + C[j * size + m, g * W + w]
            C[j * size + m, g * W + w] = first + second + third


@kernel
def add_pending(pending: Floats, counts: Integers, k: int, half: Floats) -> None:
    for j in range(len(counts)):
        for g in range(len(counts)):
            if counts[j, g]:
                _add_products(pending[j, g], counts[j, g], k, half, j, g)


@cache
def adding_score_variance(deferred: bool) -> Callable[..., None]:
    """If `deferred`, the emission rows' outer products wait in `pending` until there are RANK.

    They are then the whole cost, so the `light` ones are sampled: one stands for those passed over
    before it. A group's last entry counts the rows in its state, and so shows a product's weight.
    """

    @kernel
    def add_score_variance(
        first: int,
        last: int,  # rows first to last - 1; the arrays from `drift` on carry over to the next call
        smoothed: Floats,  # (rows, r)
        filtered: Floats,  # (rows, r)
        transition: Floats,  # (r, r)
        scores: Floats,  # (r, k, rows): of these rows, or only of those in doubt
        opening: Integers,  # (rows): 1 + the way in which a row starts afresh, or else 0
        negligible: Floats,  # (r): a state with a smaller posterior is skipped
        light: float,
        every_row: bool,  # which rows `scores` has
        drift: Floats,  # (2, r + 1, width): for even and odd rows; D[j] is row j less row r
        listed: Array,  # (3, r + 1): the states of even and odd rows, and the live groups; counts
        work: Floats,  # (r + 1, size): a group for each listed state's emission, and a spare
        backward: Floats,  # (r, r): P(earlier state | this state), by position in `listed`
        pending: Floats,  # (r, r, 2, RANK, size)
        counts: Integers,  # (r, r)
        passed: Floats,  # (r, r): the weight passed over, in units of `light`
        half: Floats,  # (width, width), added to
        diagonal: Floats,  # (width): half + half.T + this is the variance, less diag(moves)
    ) -> None:
        r, k = scores.shape[:2]
        size, zero = work.shape[1], every_lane(0.0)
        W, live, column = size // LANES, listed[2], -1
        U, C, emission, waiting = lanes(drift), lanes(half), lanes(work), lanes(pending)
        for t in range(first, last):
            now, before, n = t & 1, 1 - (t & 1), 0
            for j in range(r):
                listed[now, n] = j
                n += smoothed[t, j] > negligible[j]
            listed[now, r], scored = n, every_row or n > 1
            column += scored
            # Near a boundary a tiny posterior meets a huge score, so its square is never skipped.
            for j in range(r if every_row else 0):
                if SAFE < smoothed[t, j] <= negligible[j]:
                    own = j * size + r + 3
                    for m in range(k):
                        weighted = smoothed[t, j] * scores[j, m, column]
                        diagonal[own + m] += weighted * scores[j, m, column]
                        for other in range(0 if deferred else m):
                            half[own + m, own + other] += weighted * scores[j, other, column]

            opens = opening[t]
            origins = 1 if opens else listed[before, r]
            for b in range(n):
                j, predicted = listed[now, b], 0.0
                for i in range(0 if opens else r):
                    predicted += filtered[t - 1, i] * transition[i, j]
                for a in range(origins):
                    i = listed[before, a]
                    share = 1.0 if opens else filtered[t - 1, i] * transition[i, j]
                    backward[a, b] = share if opens else share / max(predicted, 1e-300)
            if n == 1 and origins == 1:  # nothing is in doubt
                j = listed[now, 0]
                move = j * size + r - 1 + opens if opens else listed[before, 0] * size + j
                diagonal[move] -= (smoothed[t, j] * backward[0, 0]) ** 2
                continue

            carried = live[r] if origins > 1 else 0  # the groups in which the earlier D is not 0
            if not carried:
                live[0], live[r] = listed[before, 0], not opens
            for b in range(n):
                j, place = listed[now, b], 0
                while place < live[r] and live[place] != j:
                    place += 1
                live[place], live[r] = j, max(live[r], place + 1)
                for m in range(k):
                    work[b, r + 3 + m] = scores[j, m, column] if scored else 0.0
                if deferred:
                    work[b, size - 1] = scored

            for place in range(live[r]):
                g = live[place]
                for w in range(W):
                    at, entry = g * W + w, lane_numbers() + (g * size + w * LANES)
                    if place >= carried:
                        U[before, r, at] = zero
                        for a in range(origins):
                            U[before, listed[before, a], at] = zero
                    centre, mean = U[before, r, at], zero
                    for b in range(n):
                        j = listed[now, b]
                        total = emission[b if j == g else r, w]
                        for a in range(origins):
                            i = listed[before, a]
                            move = j * size + r - 1 + opens if opens else i * size + j
                            D = U[before, i, at] - centre
                            total += backward[a, b] * np.where(entry == move, D + 1, D)
                        U[now, j, at] = total
                        mean += smoothed[t, j] * total
                    U[now, r, at], centre = mean, centre + 0.5 * mean
                    for b in range(n):
                        j = listed[now, b]
                        gamma, fresh = smoothed[t, j], emission[b if j == g else r, w]
                        base = centre - 0.5 * fresh
                        for a in range(origins):
                            i = listed[before, a]
                            move = j * size + r - 1 + opens if opens else i * size + j
                            C[move, at] += gamma * backward[a, b] * (U[before, i, at] - base)
                            fresh = np.where(entry == move, fresh + backward[a, b], fresh)
                        partner = gamma * (U[now, j, at] - 0.5 * (fresh + mean))
                        if deferred:
                            waiting[j, g, 0, counts[j, g], w] = emission[b, w]
                            waiting[j, g, 1, counts[j, g], w] = partner
                        for m in range(r + 3, r + 3 + (0 if deferred else k)):
                            C[j * size + m, at] += work[b, m] * partner
                for b in range(n if deferred and scored else 0):
                    j = listed[now, b]
                    product, gamma = pending[j, g], smoothed[t, j]
                    weight = abs(product[1, counts[j, g], size - 1]) + 0.05 * gamma * (1 - gamma)
                    chance = 1.0 if weight >= light else weight / light
                    passed[j, g] += chance
                    if passed[j, g] < 0.5:
                        continue
                    passed[j, g] -= 1.0
                    for w in range(W):
                        waiting[j, g, 0, counts[j, g], w] *= 1 / chance
                    counts[j, g] = (counts[j, g] + 1) % RANK
                    if not counts[j, g]:
                        _add_products(pending[j, g], RANK, k, half, j, g)

    return add_score_variance


@kernel
def gather_symmetric(half: Floats, places: Integers, scale: Floats, out: Floats) -> None:
    """Fill `out` with half + half.T at `places`, times `scale` on both sides."""
    for a in range(len(out)):
        for b in range(len(out)):
            out[a, b] = half[places[a], places[b]] * scale[a] * scale[b]
    for first in range(0, len(out), LANES):  # in strips, for the cache
        for b in range(min(first + LANES, len(out))):
            for a in range(max(first, b), min(first + LANES, len(out))):
                out[a, b] = out[b, a] = out[a, b] + out[b, a]
