"""The information that the hidden states withhold: Var(complete-data score | data).

By Louis' identity, observed information is complete-data information less this variance. The
score is a sum over rows of s_t: an indicator of the move into row t, and the row's emission
score. One forward sweep gives its variance, carrying

    D[j] = E[s_1 + ... + s_t | state t is j, data] - E[s_1 + ... + s_t | data].

Here lanes run over the score's entries, not over blocks, so a row can skip every state that its
posterior rules out. Its cost then depends on the states in doubt rather than on all of them.
"""

from ..arrays import Array, Floats, Integers
from .compiler import kernel
from .lanes import every_lane, lanes
from .vector_math import LANES


@kernel
def add_score_variance(
    first: int,
    last: int,  # rows first to last - 1; `drift` and `active` carry over to the next call
    smoothed: Floats,  # (rows, r)
    filtered: Floats,  # (rows, r)
    transition: Floats,  # (r, r); the move i -> j is entry i r + j of the score
    scores: Floats,  # (r, k, last - first); state j's are entries r r + j k onwards
    opening: Integers,  # (rows): where a row starts afresh, the entry for state 0; else -1
    negligible: Floats,  # (r): a state with a smaller posterior is skipped
    drift: Floats,  # (2, r + 1, width): D for even and odd rows; row r stays 0
    active: Array,  # (2, r + 1): the states not skipped, with their number last
    step: Floats,  # (r, width), zeros: E[s_t | state t is j]
    backward: Floats,  # (r, r): P(earlier state | this state), by position in `active`
    half: Floats,  # (width, width), added to: half + half.T is the variance, less diag(moves)
) -> None:
    r, k = scores.shape[:2]
    D, S, C = lanes(drift), lanes(step), lanes(half)
    for t in range(first, last):
        now, before = t & 1, 1 - (t & 1)
        n = 0
        for j in range(r):
            gamma = smoothed[t, j]
            keep = gamma > negligible[j]
            active[now, n] = j
            n += keep
            # Near a boundary a tiny posterior meets a huge score, so the diagonal skips nothing.
            skipped = 0.0 if keep else 0.5 * gamma
            for m in range(k):
                entry = r * r + j * k + m
                half[entry, entry] += skipped * scores[j, m, t - first] ** 2
        active[now, r] = n

        fresh = opening[t] >= 0
        origins = 1 if fresh else int(active[before, r])
        for b in range(n):
            j = active[now, b]
            if fresh:
                backward[0, b] = 1.0
                continue
            predicted = 0.0
            for i in range(r):
                predicted += filtered[t - 1, i] * transition[i, j]
            inverse = 1.0 / max(predicted, 1e-300)
            for a in range(origins):
                i = active[before, a]
                backward[a, b] = filtered[t - 1, i] * transition[i, j] * inverse

        if n == 1 and origins == 1:  # nothing is in doubt
            j = active[now, 0]
            move = (opening[t] if fresh else active[before, 0] * r) + j
            half[move, move] -= 0.5 * (smoothed[t, j] * backward[0, 0]) ** 2
            continue

        for b in range(n):
            j = active[now, b]
            for m in range(k):
                step[j, r * r + j * k + m] = scores[j, m, t - first]
            for a in range(origins):
                move = (opening[t] if fresh else active[before, a] * r) + j
                step[j, move] = backward[a, b]
                for m in range(k):
                    joint = smoothed[t, j] * backward[a, b] * scores[j, m, t - first]
                    half[move, r * r + j * k + m] += 0.5 * joint

        for w in range(half.shape[1] // LANES):
            mean_step = mean_drift = every_lane(0.0)
            for b in range(n):
                mean_step += smoothed[t, active[now, b]] * S[active[now, b], w]
            for b in range(n):
                j = active[now, b]
                gamma, carried = smoothed[t, j], every_lane(0.0)
                for a in range(origins):
                    i = active[before, a]
                    earlier = D[before, i if origins > 1 else r, w]
                    carried += backward[a, b] * earlier
                    move = (opening[t] if fresh else i * r) + j
                    C[move, w] += gamma * backward[a, b] * (earlier - 0.5 * mean_step)
                surprise = S[j, w] - mean_step
                for m in range(k):
                    weight = gamma * scores[j, m, t - first]
                    C[r * r + j * k + m, w] += weight * (carried + 0.5 * surprise)
                D[now, j, w] = carried + surprise
                S[j, w] = every_lane(0.0)
                mean_drift += gamma * carried
            for b in range(n):  # what was skipped must not build up
                D[now, active[now, b], w] -= mean_drift
