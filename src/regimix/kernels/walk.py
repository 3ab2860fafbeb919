"""A simulated path of a Markov chain."""

from ..arrays import Floats, Integers
from .compiler import kernel


@kernel
def follow(cumulative: Floats, bounds: Integers, uniforms: Floats, path: Integers) -> None:
    """`cumulative` holds the transition rows' running sums, and then the start's."""
    for sequence in range(len(bounds) - 1):
        state = len(cumulative) - 1
        for t in range(bounds[sequence], bounds[sequence + 1]):
            following = 0
            for j in range(cumulative.shape[1] - 1):
                following += cumulative[state, j] <= uniforms[t]
            path[t] = state = following
