"""The messages that blocks hand each other at their seams, which make the likelihood exact.

Most chains forget where they began, so a short run up to a seam guesses its messages, and the
blocks on either side then confirm the guess. For any other chain, each block's transfer matrix
is multiplied out, and a scan over those matrices gives the messages.
"""

from typing import Any, NamedTuple

import numpy as np

from ..arrays import Flags, Floats
from ..kernels.lanes import Space
from ..kernels.memory import fetched
from .sweep import Batch, Sweep, log
from .tiles import CONTINUES, Tiles


class SeamError(Exception):
    """A guess was not confirmed."""


class Messages(NamedTuple):
    entering: Floats
    leaving: Floats

    def at(self, index: Any) -> "Messages":
        return Messages(self.entering[index], self.leaving[index])


class Transfer(NamedTuple):
    """Runs of rows in order, each seen from outside: blocks of a chunk, or chunks of a series."""

    matrices: Floats  # (runs, r, r): log p(rows, state j after them | first state i), scaled
    continues: Flags  # whether a run opens at a seam
    followed: Flags  # whether it closes at one


def guess(batch: Batch, tiles: Tiles, space: Space, width: int, both_ways: bool) -> Messages:
    entering, leaving = np.zeros((2, len(tiles.starts), batch.n_states), like=tiles.moves)
    continues, followed = tiles.opening == CONTINUES, tiles.remaining > 0
    n_before = tiles.n_opening[CONTINUES]
    if n_before or (both_ways and followed.any()):
        windows = tiles.windows(width, after=both_ways)
        sweep = Sweep(batch, windows, space)
        sweep.forward(final=not both_ways)
        entering[continues] = windows.unpack(sweep.exiting)[:n_before]
        if both_ways:
            sweep.backward(with_gradient=False)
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
    matrices = np.empty((len(tiles.starts), r, r), like=tiles.moves)
    for i in range(r):
        entering = np.full_like(matrices[:, i], -np.inf)
        entering[:, i] = 0.0
        sweep.forward(entering)
        matrices[:, i] = tiles.unpack(sweep.exiting + sweep.scaled_loglik[:, None])
    matrices -= _peak(matrices, (1, 2))
    return Transfer(matrices, tiles.opening == CONTINUES, tiles.remaining > 0)


def product(runs: Transfer, space: Space) -> tuple[Floats, bool, bool]:
    """The runs taken as one."""
    matrices = runs.matrices
    while len(matrices) > 1:
        matrices = _paired(matrices, space)
    return fetched(matrices[0]), bool(runs.continues[0]), bool(runs.followed[-1])


def scan(runs: Transfer, space: Space, outer: Messages) -> Messages:
    """Every run's messages, from those that enter the first run and leave the last."""
    first, last = (np.asarray(message, like=runs.matrices)[None] for message in outer)
    entering, leaving = _scan(runs.matrices, space, first[:, None], last[..., None])
    return Messages(entering[:, 0], np.where(runs.followed[:, None], leaving[..., 0], 0.0))


def _scan(matrices: Floats, space: Space, first: Floats, last: Floats) -> tuple[Floats, Floats]:
    """Scan the pairs of runs, and then fill in the messages within each pair."""
    if len(matrices) == 1:
        return first, last
    outer = _scan(_paired(matrices, space), space, first, last)
    entering, leaving = (messages.repeat(2, axis=0)[: len(matrices)] for messages in outer)
    entering[1::2] = _multiply(entering[:-1:2], matrices[:-1:2], space)
    leaving[:-1:2] = _multiply(matrices[1::2], leaving[1::2], space)
    return entering, leaving


def _paired(matrices: Floats, space: Space) -> Floats:
    pairs = _multiply(matrices[:-1:2], matrices[1::2], space)
    return np.concatenate([pairs, matrices[2 * len(pairs) :]])


def _multiply(left: Floats, right: Floats, space: Space) -> Floats:
    """Products of matrices of logs, each scaled to sum to 1."""
    result = _add_up(left[..., None] + right[:, None], 2, space)[:, :, 0]
    result -= _peak(result, (1, 2))  # first, so that a huge log does not round the sum away
    return result - np.maximum(_add_up(result, (1, 2), space), -1e300)


def _add_up(logs: Floats, axis: Any, space: Space) -> Floats:
    if space == "max":
        return logs.max(axis=axis, keepdims=True)
    peak = _peak(logs, axis)
    return peak + log(np.exp(logs - peak).sum(axis=axis, keepdims=True))


def _peak(logs: Floats, axis: Any) -> Floats:
    return np.maximum(logs.max(axis=axis, keepdims=True), -1e300)
