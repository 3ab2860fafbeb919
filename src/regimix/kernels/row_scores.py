"""Each row's share of the score, added up over runs of rows."""

from ..arrays import Floats, Integers
from .compiler import kernel


@kernel
def add_row_scores(
    first: int,
    last: int,
    smoothed: Floats,
    filtered: Floats,
    transition: Floats,
    scores: Floats,
    opening: Integers,  # so far as in `information`
    edges: Integers,  # (runs + 1): the last run also takes any later row
    out: Floats,  # (runs, entries), added to
) -> None:
    """By Fisher's identity, a row's share is the posterior mean of its complete-data score."""
    r, k = scores.shape[:2]
    for run in range(len(out)):
        total = out[run]
        for t in range(
            max(edges[run], first), last if run + 1 == len(out) else min(edges[run + 1], last)
        ):
            for j in range(r):
                gamma = smoothed[t, j]
                for m in range(k):
                    total[r * r + j * k + m] += gamma * scores[j, m, t - first]
                if opening[t]:
                    total[r * (r + k + opening[t] - 1) + j] += gamma
                    continue
                predicted = 0.0
                for i in range(r):
                    predicted += filtered[t - 1, i] * transition[i, j]
                gamma /= max(predicted, 1e-300)
                for i in range(r):
                    total[i * r + j] += filtered[t - 1, i] * transition[i, j] * gamma
