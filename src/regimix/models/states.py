"""What a model says of the hidden state at each row."""

import operator
from collections.abc import Iterable, Iterator
from functools import partial
from typing import NoReturn

import numpy as np

from ..arrays import Array, Floats, Integers
from ..kernels import paths
from ..kernels.vector_math import LANES
from .passes import Passes, Pieces
from .sweep import Batch, Sweep, log


def probabilities(passes: Passes, batch: Batch, both_ways: bool) -> Floats:
    """(n, r): smoothed probabilities if `both_ways`, and otherwise filtered ones."""
    out = np.empty((len(passes.series), batch.n_states))

    def write(sweep: Sweep) -> float:
        _by_row(both_ways, sweep, out[sweep.tiles.rows])
        return sweep.loglik()

    if passes.run(batch, write, operator.add, both_ways=both_ways, with_gradient=False) == -np.inf:
        refuse_impossible(passes, batch)
    return out


def stored_probabilities(passes: Passes, batch: Batch, both_ways: bool) -> Pieces:
    how = {"both_ways": both_ways, "with_gradient": False}
    if passes.run(batch, Sweep.loglik, operator.add, **how) == -np.inf:
        refuse_impossible(passes, batch)
    empty = np.empty((0, batch.n_states))
    return passes.pieces(batch, partial(_by_row, both_ways), empty, **how)


def last_filtered(passes: Passes, batch: Batch) -> tuple[Floats, float]:
    """(sequences, r): log probabilities at each sequence's last row. Then `Passes.loglik`."""

    def ends(sweep: Sweep) -> list[tuple[Floats, float]]:
        tiles = sweep.tiles
        _, lengths, bounds = tiles.geometry
        last = sweep.filtered[:, bounds[:-1, None] + lengths - 1, np.arange(LANES)]
        last = tiles.unpack(last.transpose(1, 0, 2))[tiles.remaining == 0]
        return [(last if sweep.space == "log" else log(last), sweep.loglik())]

    rows, logliks = zip(*passes.run(batch, ends, operator.iadd, both_ways=False), strict=True)
    if sum(logliks) == -np.inf:
        refuse_impossible(passes, batch)
    return np.concatenate(rows), sum(logliks)


def best_path(passes: Passes, batch: Batch) -> Integers:
    return scored_path(passes, batch)[0]


def scored_path(passes: Passes, batch: Batch) -> tuple[Integers, float]:
    """With its log-likelihood, as in `Passes.loglik`.

    Each block traces a path of its own. Their ends are then mended, from the last block back.
    """
    path = np.empty(len(passes.series), dtype=np.intp)

    def trace(sweep: Sweep) -> list[tuple[Array, Integers, float]]:
        return [(*_traced(sweep, path[sweep.tiles.rows]), sweep.loglik())]

    chunks = passes.run(batch, trace, operator.iadd, both_ways=False, space="max")
    if (loglik := sum(chunk[-1] for chunk in chunks)) == -np.inf:
        refuse_impossible(passes, batch)
    for pointers, seams, _ in reversed(chunks):
        paths.mend(pointers, seams, path)
    return path, loglik


def stored_path(passes: Passes, batch: Batch) -> Pieces:
    """To keep no pointers, one pass finds the state after each chunk, and another traces."""

    def origins(sweep: Sweep) -> list[tuple[int, list[int], float]]:
        firsts = [path[0] for path in _paths_to(range(batch.n_states), sweep)]
        return [(sweep.tiles.rows.start, firsts, sweep.loglik())]

    following, state = {}, 0
    chunks = passes.run(batch, origins, operator.iadd, both_ways=False, space="max")
    for row, firsts, loglik in reversed(chunks):
        if loglik == -np.inf:
            refuse_impossible(passes, batch)
        following[row], state = state, int(firsts[state])

    def trace(sweep: Sweep) -> Integers:
        return next(_paths_to([following[sweep.tiles.rows.start]], sweep))

    return passes.pieces(batch, trace, np.empty(0, np.intp), both_ways=False, space="max")


def refuse_impossible(passes: Passes, batch: Batch) -> NoReturn:
    def first_impossible(sweep: Sweep) -> list[int]:
        rows = np.flatnonzero(~_by_row(False, sweep).any(axis=1))
        return (sweep.tiles.rows.start + rows[:1]).tolist()

    row, *_ = passes.run(batch, first_impossible, operator.iadd, both_ways=False) or [0]
    raise ValueError(
        f"The data cannot come from this model: {passes.series.place(row)} has "
        "probability 0 in every state that can be reached there. Check that row, and the model's "
        "exact zeros."
    )


def _by_row(smoothed: bool, sweep: Sweep, out: Floats | None = None) -> Floats:
    rows = sweep.tiles.rows
    out = np.empty((rows.stop - rows.start, sweep.batch.n_states)) if out is None else out
    sweep.tiles.to_rows(sweep.smoothed if smoothed else sweep.filtered, out)
    if sweep.space == "log" and not smoothed:
        np.exp(np.minimum(out, 0.0), out=out)
    return out


def _traced(sweep: Sweep, path: Integers) -> tuple[Array, Integers]:
    """Fill `path` as if no block were followed. Returns what `paths.mend` needs."""
    tiles, r = sweep.tiles, sweep.batch.n_states
    pointers = np.empty((tiles.n_steps, r, LANES), dtype=np.min_scalar_type(r - 1))
    paths.pointing_back(sweep.fixed_r)(sweep.filtered, sweep.transition, pointers)
    paths.trace_back(sweep.filtered, pointers, *tiles.geometry, path)
    return pointers, tiles.closing_at_seams()


def _paths_to(following: Iterable[int], sweep: Sweep) -> Iterator[Integers]:
    """A chunk's best path, for each state that may follow it."""
    rows = sweep.tiles.rows
    path = np.empty(rows.stop - rows.start + 1, dtype=np.intp)
    pointers, seams = _traced(sweep, path[:-1])
    seams[:, 0] -= rows.start
    for path[-1] in following:
        paths.mend(pointers, seams, path)
        yield path[:-1]
