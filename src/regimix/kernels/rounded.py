"""The forward and backward recursions for steps that fall into a few classes, each with a matrix.

The lanes carry 16 models through the same steps. Only some of the filtered probabilities are kept,
and those between are worked out again, so a long series takes no memory to speak of.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from ..arrays import Floats, Integers
from .compiler import kernel, shared
from .lanes import every_lane, lanes, local

_STRIDE = 8  # steps from one rescaling to the next


@shared
def _forward(classes: Integers, M: Any, alpha: Any, now: Any, r: int) -> Any:
    """Fill `alpha` (steps + 1, r + 1) from its first row. Its last column is what a step was
    rescaled by, if it was. Returns the log-likelihood and the least positive probability."""
    loglik, least = every_lane(0.0), every_lane(1.0)
    for j in range(r):
        now[j] = alpha[0, j]
    for t in range(len(classes)):
        scale, c = every_lane(0.0), classes[t]
        for j in range(r):
            total = now[0] * M[c, 0, j]
            for i in range(1, r):
                total += now[i] * M[c, i, j]
            now[r + j], scale = total, scale + total
            least = np.minimum(np.where(total > 0.0, total, 1.0), least)
        if (len(classes) - t) % _STRIDE == 1:
            loglik, least = loglik + np.log(scale), np.minimum(scale, least)
            alpha[t, r] = inverse = 1 / scale
            for j in range(r):
                now[r + j] *= inverse
        for j in range(r):
            alpha[t + 1, j] = now[j] = now[r + j]
    return loglik, least


@cache
def differentiating(fixed_r: int) -> Callable[..., None]:
    fixed_pair = 2 * fixed_r

    @kernel
    def differentiate(
        classes: Integers,  # (steps)
        segments: Integers,  # (n, 3): each one's first step, its end, and which law opens it
        matrices: Floats,  # (classes, r, r)
        laws: Floats,  # (2, r)
        by_matrix: Floats,  # added to: the log-likelihood's gradient in `matrices`
        by_law: Floats,  # and in `laws`
        found: Floats,  # in and out (2): the log-likelihood, and the least as in `_forward`
        filtered: Floats,  # (piece + 1, r + 1): room to work in, as are the rest
        kept: Floats,  # (pieces, r): the law at the start of each piece of a segment
        work: Floats,  # (3, 2 r)
    ) -> None:
        r, piece = fixed_r or laws.shape[1], len(filtered) - 1
        M, G, alpha, starts = lanes(matrices), lanes(by_matrix), lanes(filtered), lanes(kept)
        beta, later = lanes(local(work[0], fixed_r)), lanes(local(work[1], fixed_r))
        now = lanes(local(work[2], fixed_pair))
        for s in range(len(segments)):
            steps, law = classes[segments[s, 0] : segments[s, 1]], segments[s, 2]
            last = (len(steps) - 1) // piece
            for j in range(r):
                starts[0, j], beta[j] = lanes(laws)[law, j], every_lane(1.0)
            for turn in range(-last, last + 1):  # out to the last piece, and back
                own = steps[(last - abs(turn)) * piece :][:piece]
                for j in range(r):
                    alpha[0, j] = starts[last - abs(turn), j]
                loglik, least = _forward(own, M, alpha, now, r)
                if turn < 0:
                    for j in range(r):
                        starts[last + turn + 1, j] = alpha[piece, j]
                    continue
                lanes(found)[0] += loglik
                lanes(found)[1] = np.minimum(least, lanes(found)[1])
                for t in range(len(own) - 1, -1, -1):
                    c, rescaled = own[t], (len(own) - t) % _STRIDE == 1
                    for j in range(r):
                        later[j] = beta[j] * alpha[t, r] if rescaled else beta[j]
                    for i in range(r):
                        origin, total = alpha[t, i], every_lane(0.0)
                        for j in range(r):
                            G[c, i, j] += origin * later[j]
                            total += M[c, i, j] * later[j]
                        beta[i] = total
            for j in range(r):
                lanes(by_law)[law, j] += beta[j]

    return differentiate
