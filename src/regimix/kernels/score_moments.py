"""Var(complete-data score | data) for few states: 16 blocks at a time, with no state skipped.

A block's score S has an entry for each move i -> j, at i r + j, then k for each state's emission,
and then an indicator of each first state. Its variance is E[S S'] - E[S] E[S]'. One forward sweep
for each entry gives that entry's products with all later terms, by carrying

    F[i] = P(state t is i | data to t) E[the entry's terms before t | state t is i, data].

The sweeps take turns over a strip of steps, which then stays in the first-level cache.
"""

from collections.abc import Callable
from functools import cache

import numpy as np

from ..arrays import Floats, Integers
from .compiler import kernel
from .lanes import every_lane, lanes, local, reciprocal

STRIP = 8


@cache
def adding_moments(r: int, k: int) -> Callable[..., None]:
    n_moves, n_own, n_sums = r * r, r * (r + k), r + k
    by_state, by_score, by_either = STRIP * r, STRIP * r * k, STRIP * r * (k + 1)

    @kernel
    def add_moments(
        first: int,
        last: int,  # steps first to last - 1; `drift` and `opening` carry over to the next call
        scores: Floats,  # (r, k, last - first)
        smoothed: Floats,
        filtered: Floats,
        A: Floats,  # (r, r), without lanes
        bounds: Integers,
        moves: Floats,
        kinds: Floats,  # (tiles): how each block opens, where 0 is at a seam
        after: Floats,  # (tiles, r): the posterior of the state after each block
        slots: Integers,  # (tiles): each tile's place in the next two
        drift: Floats,  # out (slots, entries, r): E[S | state after the block] - E[S]
        opening: Floats,  # out (slots, r, entries): Cov(first state, S)
        half: Floats,  # added to, as in `information`, with a set of first states for each kind
        work: Floats,  # (entries)
    ) -> None:
        alpha, g, C = lanes(filtered), lanes(scores), lanes(half)
        D, X, mean = lanes(drift), lanes(opening), lanes(work)
        F, sums = lanes(local(work, r)), lanes(local(work, n_sums))
        # By step and then by state or entry:
        held = lanes(local(work, by_state))  # F
        update = lanes(local(work, by_state))  # the next step's filtered over its predicted
        later = lanes(local(work, by_state))  # its smoothed over its predicted
        emitted = lanes(local(work, by_score))  # the weights of the emission scores
        source = lanes(local(work, by_either))  # what moves, and each score, add to F
        zero, one = every_lane(0.0), every_lane(1.0)

        for tile in range(np.searchsorted(bounds, first, "right") - 1, len(bounds) - 1):
            begin, end, slot = bounds[tile], bounds[tile + 1], slots[tile]
            if begin >= first:
                for e in range(n_own + r):
                    for i in range(r):
                        D[slot, e, i] = alpha[i, begin] if e == n_own + i else zero
                        X[slot, i, e] = zero

            for start in range(max(begin, first), min(end, last), STRIP):
                count = min(STRIP, end - start, last - start)
                # What all entries share: each step's weights.
                for s in range(count):
                    t = start + s
                    moving = lanes(moves)[tile] > t - begin
                    for j in range(r):
                        predicted = zero
                        for i in range(r):
                            predicted += alpha[i, t] * A[i, j]
                        inverse = reciprocal(predicted)
                        gamma = lanes(smoothed)[j, t + 1] if t + 1 < end else lanes(after)[tile, j]
                        update[s * r + j] = (alpha[j, t + 1] if t + 1 < end else one) * inverse
                        sums[j] = gamma * inverse
                        later[s * r + j] = np.where(moving, sums[j], 0.0)
                    for i in range(r):
                        beta = zero
                        for j in range(r):
                            beta += sums[j] * A[i, j]
                        source[i * STRIP + s] = np.where(moving, alpha[i, t], 0.0)
                        for m in range(k):
                            e = i * k + m
                            emitted[s * r * k + e] = beta * g[i, m, t - first]
                            source[(r + e) * STRIP + s] = own = alpha[i, t] * g[i, m, t - first]
                            for n in range(k):  # a step's own products would count twice below
                                twice = own * beta * g[i, n, t - first]
                                C[n_moves + e, n_moves + i * k + n] -= 0.5 * twice

                for e in range(n_own + r):  # carry this entry's F across the strip
                    is_move, is_score = e < n_moves, n_moves <= e < n_own
                    state = e // r if is_move else (e - n_moves) // k if is_score else 0
                    origin = (r + e - n_moves if is_score else state) * STRIP
                    for j in range(r):
                        F[j] = D[slot, e, j]
                    for s in range(count):
                        added = source[origin + s]
                        for j in range(r):
                            held[s * r + j] = F[j]
                        for j in range(r):
                            reached = is_score or e == state * r + j
                            sums[j] = added * (A[state, j] if reached else 0.0)
                            for i in range(r):
                                sums[j] += F[i] * A[i, j]
                        for j in range(r):
                            F[j] = sums[j] * update[s * r + j]
                    for j in range(r):
                        D[slot, e, j] = F[j]
                    for s in range(count if is_score else 0):
                        held[s * r + state] += source[origin + s]

                    # Its products with the moves out of each state, and with that state's scores.
                    out = lanes(half[e] if e < n_own else opening[slot, e - n_own])
                    for i in range(r):
                        for j in range(r + k):
                            sums[j] = zero
                        for s in range(count):
                            for j in range(r):
                                sums[j] += held[s * r + i] * later[s * r + j]
                            for m in range(k):
                                sums[r + m] += held[s * r + i] * emitted[(s * r + i) * k + m]
                        for j in range(r):
                            out[i * r + j] += sums[j] * A[i, j]
                        for m in range(k):
                            out[n_moves + i * k + m] += sums[r + m]

            if end > last:
                break
            # The blocks are complete, so take E[S] E[S]' away.
            for e in range(n_own + r):
                mean[e] = zero
                for j in range(r):
                    mean[e] += lanes(after)[tile, j] * D[slot, e, j]
                for j in range(r):
                    D[slot, e, j] -= mean[e]
            for e in range(n_own):
                for f in range(n_own):
                    C[e, f] -= 0.5 * mean[e] * mean[f]
            for i in range(r):
                for e in range(n_own + r):
                    X[slot, i, e] -= mean[n_own + i] * mean[e]
                    for kind in (1, 2):
                        share = np.where(lanes(kinds)[tile] == kind, X[slot, i, e], 0.0)
                        if e < n_own:
                            C[n_own + kind * r + i, e] += share
                        else:
                            C[n_own + kind * r + i, e + kind * r] += 0.5 * share
            if end == last:
                break

    return add_moments
