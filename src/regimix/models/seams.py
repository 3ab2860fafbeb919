"""The messages that blocks hand each other at their seams, which make the likelihood exact.

Most chains forget where they began, so a short run up to a seam guesses its messages, and the
blocks on either side then confirm the guess. For any other chain, each block's transfer matrix
is multiplied out, and a scan over those matrices gives the messages.
"""

from typing import NamedTuple

import numpy as np

from ..arrays import Flags, Floats
from ..kernels.lanes import Space
from .sweep import Batch, Sweep
from .tiles import CONTINUES, Tiles


class SeamError(Exception):
    """A guess was not confirmed."""


class Messages(NamedTuple):
    entering: Floats
    leaving: Floats


class Transfer(NamedTuple):
    """Runs of rows in order, each seen from outside: blocks of a chunk, or chunks of a series."""

    matrices: Floats  # (runs, r, r): log p(rows, state j after them | first state i), scaled
    continues: Flags  # whether a run opens at a seam
    followed: Flags  # whether it closes at one


def guess(batch: Batch, tiles: Tiles, space: Space, width: int, both_ways: bool) -> Messages:
    entering, leaving = np.zeros((2, len(tiles.starts), batch.n_states))
    continues, followed = tiles.opening == CONTINUES, tiles.remaining > 0
    n_before = np.count_nonzero(continues)
    if n_before or (both_ways and followed.any()):
        windows = tiles.windows(width, after=both_ways)
        sweep = Sweep(batch, windows, space)
        sweep.forward()
        entering[continues] = windows.unpack(sweep.exiting)[:n_before]
        if both_ways:
            sweep.backward()
            leaving[followed] = windows.unpack(sweep.returning)[n_before:]
    return Messages(entering, leaving)


def beliefs(sweep: Sweep, both_ways: bool) -> tuple[Floats, Floats]:
    """What each block holds of the state at its start and after its end: the log prediction,
    and if the sweep went `both_ways` the posterior too."""
    start, end = sweep.entering, sweep.exiting
    if both_ways:
        start = np.concatenate([start, np.exp(start + sweep.returning)], axis=1)
        end = np.concatenate([end, np.exp(end + sweep.leaving)], axis=1)
    return sweep.tiles.unpack(start), sweep.tiles.unpack(end)


def confirm(end: Floats, start: Floats) -> None:
    """Check that the beliefs on the two sides of some seams agree, to rounding."""
    end, start = np.maximum(end, -1e300), np.maximum(start, -1e300)
    if not (abs(end - start) <= 1e-12 + 1e-14 * abs(end)).all():
        raise SeamError


def transfer(sweep: Sweep) -> Transfer:
    """Row i of a block's matrix is a forward pass from state i. A block that starts afresh
    ignores i, so its rows are all alike."""
    tiles, r = sweep.tiles, sweep.batch.n_states
    matrices = np.empty((len(tiles.starts), r, r))
    for i in range(r):
        entering = np.full((len(matrices), r), -np.inf)
        entering[:, i] = 0.0
        sweep.forward(entering)
        matrices[:, i] = tiles.unpack(sweep.exiting + sweep.scaled_loglik[:, None])
    matrices -= np.maximum(matrices.max(axis=(1, 2), keepdims=True), -1e300)
    return Transfer(matrices, tiles.opening == CONTINUES, tiles.remaining > 0)


def product(runs: Transfer, space: Space) -> tuple[Floats, bool, bool]:
    """The runs taken as one."""
    total = runs.matrices[0]
    for n in np.flatnonzero(runs.continues[1:] | runs.followed[1:]) + 1:
        total = _multiply(total, runs.matrices[n], space)
    return total, runs.continues[0], runs.followed[-1]


def scan(runs: Transfer, space: Space, outer: Messages) -> Messages:
    """Every run's messages, from those that enter the first run and leave the last."""
    entering, leaving = np.zeros((2, *runs.matrices.shape[:2]))
    entering[0], leaving[-1] = outer
    seams = np.flatnonzero(runs.followed[:-1])
    for n in seams:
        entering[n + 1] = _multiply(entering[n, None], runs.matrices[n], space)[0]
    for n in seams[::-1]:
        leaving[n] = _multiply(runs.matrices[n + 1], leaving[n + 1, :, None], space)[:, 0]
    return Messages(entering, leaving)


def _multiply(left: Floats, right: Floats, space: Space) -> Floats:
    """A product of matrices of logs, scaled to sum to 1."""
    add = np.maximum if space == "max" else np.logaddexp
    result = add.reduce(left[:, :, None] + right, axis=1)
    result -= max(result.max(), -1e300)  # first, so that a huge log does not round the sum away
    return result - max(add.reduce(result, axis=None), -1e300)
