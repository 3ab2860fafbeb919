"""A simulated path of a chain in continuous time, seen at the events that it sets off."""

from ..arrays import Floats, Integers
from .compiler import kernel


@kernel
def follow_jumps(
    cumulative: Floats,  # (r + 1, r): running sums of each state's jumps, and then of the start
    holding: Floats,  # (r): the mean time to a jump. One from a state to itself is an event
    uniforms: Floats,
    waits: Floats,  # standard exponential, as many as the `uniforms`
    row: int,
    state: int,  # r before a sequence's first event
    gaps: Floats,  # in and out (events): 0 at first, or NaN at a sequence's last event
    path: Integers,  # out (events)
) -> tuple[int, int]:
    """Go on until the random numbers run out. Returns the `row` and the `state` to resume from."""
    r = len(holding)
    for n in range(len(uniforms)):
        following = 0
        for j in range(r - 1):
            following += cumulative[state, j] <= uniforms[n]
        if state < r:
            gaps[row] += waits[n] * holding[state]
            row += following == state
        if state in (following, r):
            path[row] = following
            if gaps[row] != gaps[row]:
                row, following = row + 1, r
        state = following
        if row == len(gaps):
            break
    return row, state
