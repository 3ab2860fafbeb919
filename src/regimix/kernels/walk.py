"""A simulated path of a Markov chain."""

from ..arrays import Floats, Integers
from .compiler import kernel


@kernel
def follow(cumulative: Floats, bounds: Integers, uniforms: Floats, path: Integers) -> None:
    """`cumulative` (1 or rows, r + 1, r) holds the running sums for the move into each row, from
    each state and then from the start of a sequence."""
    r = cumulative.shape[2]
    for sequence in range(len(bounds) - 1):
        state = r
        for t in range(bounds[sequence], bounds[sequence + 1]):
            following, step = 0, t if len(cumulative) > 1 else 0
            for j in range(r - 1):
                following += cumulative[step, state, j] <= uniforms[t]
            path[t] = state = following
