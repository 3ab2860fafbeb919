"""A chunk's share of the missing information, for few states, with a block in each lane."""

import numpy as np

from ..arrays import Floats, Integers
from ..kernels.memory import scratch
from ..kernels.score_moments import adding_moments
from ..kernels.vector_math import LANES
from ..objective import FINE
from .sweep import Sweep
from .tiles import CONTINUES

_SCORES_AT_ONCE = 1 << 18


def suits(sweep: Sweep, precision: float) -> bool:
    """A step of all lanes costs the square of the score's entries, and a lone row 3 for each.

    Rows may skip states, so at a rough `precision` the choice must not depend on the cut.
    """
    tiles, r = sweep.tiles, sweep.batch.n_states
    n_entries = r * (r + len(sweep.batch.family.entries))
    filled = LANES if precision > FINE else tiles.lengths.sum() / tiles.n_steps
    return sweep.space == "linear" and n_entries < 3 * filled


def in_lanes(sweep: Sweep) -> tuple[Floats, Floats]:
    """A `ScoreVariance`'s `half` and `drift`, with the entries in the order of `rows`."""
    tiles, batch = sweep.tiles, sweep.batch
    r, k = batch.n_states, len(batch.family.entries)
    n_own = r * (r + k)
    at_seam = (tiles.opening == CONTINUES) | (tiles.remaining > 0)
    slots, (slot, lane) = tiles.slots(at_seam)
    drift = scratch("drift", slots.max() + 1, n_own + r, r, LANES)
    opening = scratch("opening", len(drift), r, n_own + r, LANES)
    half = scratch("variance", n_own + 3 * r, n_own + 3 * r, LANES)
    half[:] = 0
    posteriors = sweep.smoothed, sweep.filtered, sweep.transition[0, ..., 0].copy()
    blocks = tiles.bounds, tiles.moves, tiles.lane_opening.astype(float)
    rest = np.exp(sweep.exiting + sweep.leaving), slots, drift, opening, half
    at_once = max(_SCORES_AT_ONCE // (r * k * LANES), 1)
    for first in range(0, tiles.n_steps, at_once):
        values = np.ascontiguousarray(sweep.values[:, first : first + at_once])
        scores, last = batch.family.scores(batch.emission, values), first + values.shape[1]
        work = scratch("work", n_own + r, LANES)
        adding_moments(r, k)(first, last, scores, *posteriors, *blocks, *rest, work)
    ends = drift[slot, ..., lane].mT, opening[slot, ..., lane]
    return _joined(half.sum(axis=2), *ends, tiles.opening[at_seam], tiles.remaining[-1] > 0)


def _joined(
    half: Floats, drift: Floats, opening: Floats, kinds: Integers, is_followed: bool
) -> tuple[Floats, Floats]:
    """Adds what passes between the blocks that meet at seams, as `ScoreVariance` does by twos.

    `drift` and `opening` are (blocks, r, entries), and `kinds` says how the blocks open.
    """
    r = drift.shape[1]
    n_own, inner = len(half) - 3 * r, (kinds == CONTINUES)[:, None, None]
    inner[:1] = False
    firsts = [drift[..., n_own:] * ((kinds == kind)[:, None, None] & ~inner) for kind in range(3)]
    memory, reach = drift[..., n_own:] * inner, 1
    drift = np.concatenate([drift[..., :n_own], *firsts], axis=2)
    while abs(memory).max(initial=0.0) > 1e-12:  # some block still recalls its first state
        drift[reach:] += memory[reach:] @ drift[:-reach]
        memory[reach:] = memory[reach:] @ memory[:-reach]
        reach *= 2
    opening = opening[..., :n_own]
    half[:, :n_own] += np.tensordot(drift[:-1], (opening * inner)[1:], ((0, 1), (0, 1)))
    if len(kinds) and kinds[0] == CONTINUES:
        half[n_own : n_own + r, :n_own] += opening[0]
    return half, drift[-1] if is_followed else np.zeros((r, len(half)))
