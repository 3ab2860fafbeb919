"""The information that the hidden states withhold: Var(complete-data score | data).

By Louis' identity, observed information is complete-data information less this variance. The
score is a sum over rows of s_t: an indicator of the move into row t, and the row's emission
score. One forward sweep gives its variance, carrying

    D[j] = E[s_1 + ... + s_t | state t is j, data] - E[s_1 + ... + s_t | data].

Here lanes run over the score's entries, not over blocks, so a row can skip every state that its
posterior rules out. Its cost then depends on the states in doubt rather than on all of them.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from ..arrays import Array, Floats, Integers
from .compiler import kernel
from .lanes import every_lane, lane_numbers, lanes
from .vector_math import LANES


@cache
def adding_score_variance(small_k: int) -> Callable[..., None]:
    """With two states and a width of 16, skipping costs more than it saves. Give such a model's
    k, to follow both states in unrolled loops, and otherwise 0."""
    both = small_k > 0

    @kernel
    def add_score_variance(
        first: int,
        last: int,  # rows first to last - 1; `drift` and `active` carry over to the next call
        smoothed: Floats,  # (rows, r)
        filtered: Floats,  # (rows, r)
        transition: Floats,  # (r, r); the move i -> j is entry i r + j of the score
        scores: Floats,  # (r, k, last - first); state j's are entries r r + j k onwards
        opening: Integers,  # (rows): where a row starts afresh, the entry for state 0; else 0
        negligible: Floats,  # (r): a state with a smaller posterior is skipped
        drift: Floats,  # (2, r + 1, width): for even and odd rows; D[j] is row j less row r
        active: Array,  # (2, r + 1): the states not skipped, with their number last
        backward: Floats,  # (r, r): P(earlier state | this state), by position in `active`
        half: Floats,  # (width, width), added to
        diagonal: Floats,  # (width): half + half.T + this is the variance, less diag(moves)
    ) -> None:
        r, k = (2, small_k) if both else scores.shape[:2]
        # Views need names here: beside inner functions, Numba drops stores to unnamed ones.
        U, C = lanes(drift), lanes(half)

        def state(parity: int, position: int) -> int:
            return position if both else active[parity, position]

        def emission(t: int, j: int, entry: Any) -> Any:
            score = every_lane(0.0)
            for m in range(k):
                score = np.where(entry == r * r + j * k + m, scores[j, m, t - first], score)
            return score

        def add_row(t: int, n: int, origins: int, start: int) -> None:
            """Row t has n states in doubt, each from one of `origins` or from a fresh `start`."""
            now, before = t & 1, 1 - (t & 1)
            for w in range(1 if both else len(half) // LANES):
                entry, mean = lane_numbers() + w * LANES, every_lane(0.0)
                centre = U[before, r, w]
                for b in range(n):
                    j = state(now, b)
                    total = emission(t, j, entry)
                    for a in range(origins):
                        i = state(before, a)
                        D = U[before, i if origins > 1 else r, w] - centre
                        total += backward[a, b] * np.where(entry == (start or i * r) + j, D + 1, D)
                    U[now, j, w] = total
                    mean += smoothed[t, j] * total
                U[now, r, w], centre = mean, centre + 0.5 * mean
                for b in range(n):
                    j = state(now, b)
                    gamma = smoothed[t, j]
                    partner = gamma * (U[now, j, w] - 0.5 * (emission(t, j, entry) + mean))
                    for m in range(k):
                        C[r * r + j * k + m, w] += scores[j, m, t - first] * partner
                    for a in range(origins):
                        i = state(before, a)
                        partner = U[before, i if origins > 1 else r, w] - centre
                        C[(start or i * r) + j, w] += gamma * backward[a, b] * partner

        for t in range(first, last):
            now, before, n = t & 1, 1 - (t & 1), r if both else 0
            for j in range(0 if both else r):
                keep = smoothed[t, j] > negligible[j]
                active[now, n] = j
                n += keep
                # Near a boundary a tiny posterior meets a huge score, so the diagonal skips none.
                skipped = 0.0 if keep else smoothed[t, j]
                for m in range(k):
                    diagonal[r * r + j * k + m] += skipped * scores[j, m, t - first] ** 2
            active[now, r] = n

            if opening[t]:
                backward[0, :] = 1.0
                add_row(t, n, 1, opening[t])
                continue
            origins = r if both else int(active[before, r])
            for b in range(n):
                j, predicted = state(now, b), 0.0
                for i in range(r):
                    predicted += filtered[t - 1, i] * transition[i, j]
                inverse = 1.0 / max(predicted, 1e-300)
                for a in range(origins):
                    i = state(before, a)
                    backward[a, b] = filtered[t - 1, i] * transition[i, j] * inverse
            if n == 1 and origins == 1:  # nothing is in doubt
                i, j = state(before, 0), state(now, 0)
                diagonal[i * r + j] -= (smoothed[t, j] * backward[0, 0]) ** 2
            else:
                add_row(t, n, origins, 0)

    return add_score_variance
