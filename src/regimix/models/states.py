"""What a model says of the hidden state at each row."""

import operator
from typing import NoReturn

import numpy as np

from ..arrays import Array, Floats, Integers
from ..kernels import paths
from ..kernels.vector_math import LANES
from .passes import Passes
from .sweep import Batch, Sweep, log


def probabilities(passes: Passes, batch: Batch, both_ways: bool) -> Floats:
    """(n, r): smoothed probabilities if `both_ways`, and otherwise filtered ones."""
    out, loglik = _probabilities(passes, batch, both_ways)
    if loglik == -np.inf:
        refuse_impossible(passes, batch)
    return out


def last_filtered(passes: Passes, batch: Batch) -> tuple[Floats, float]:
    """(sequences, r): log probabilities at each sequence's last row. Then `Passes.loglik`."""

    def ends(sweep: Sweep) -> list[tuple[Floats, float]]:
        tiles = sweep.tiles
        _, lengths, bounds = tiles.geometry
        last = sweep.filtered[:, bounds[:-1, None] + lengths - 1, np.arange(LANES)]
        last = tiles.unpack(last.transpose(1, 0, 2))[tiles.remaining == 0]
        return [(last if sweep.space == "log" else log(last), sweep.lane_logliks.sum())]

    rows, logliks = zip(*passes.run(batch, ends, operator.iadd, both_ways=False), strict=True)
    if sum(logliks) == -np.inf:
        refuse_impossible(passes, batch)
    return np.concatenate(rows), sum(logliks)


def best_path(passes: Passes, batch: Batch) -> Integers:
    """Each block traces a path of its own. Their ends are then mended, from the last block back."""
    r, path = batch.n_states, np.empty(len(passes.series), dtype=np.intp)

    def trace(sweep: Sweep) -> list[tuple[Array, Integers, float]]:
        tiles = sweep.tiles
        pointers = np.empty((tiles.n_steps, r, LANES), dtype=np.min_scalar_type(r - 1))
        paths.point_back(sweep.filtered, sweep.transition, tiles.bounds, tiles.moves, pointers)
        paths.trace_back(pointers, *tiles.geometry, path[tiles.rows])
        return [(pointers, tiles.closing_at_seams(), sweep.lane_logliks.sum())]

    chunks = passes.run(batch, trace, operator.iadd, both_ways=False, space="max")
    for pointers, seams, loglik in reversed(chunks):
        if loglik == -np.inf:
            refuse_impossible(passes, batch)
        paths.mend(pointers, seams, path)
    return path


def refuse_impossible(passes: Passes, batch: Batch) -> NoReturn:
    filtered, _ = _probabilities(passes, batch, both_ways=False)
    place = passes.series.place(int(filtered.any(axis=1).argmin()))
    raise ValueError(
        f"The data cannot come from this model: {place} has probability 0 in every state that "
        "can be reached there. Check that row, and the model's exact zeros."
    )


def _probabilities(passes: Passes, batch: Batch, both_ways: bool) -> tuple[Floats, float]:
    out = np.empty((len(passes.series), batch.n_states))

    def write(sweep: Sweep) -> float:
        rows = out[sweep.tiles.rows]
        sweep.tiles.to_rows(sweep.smoothed if both_ways else sweep.filtered, rows)
        if sweep.space == "log" and not both_ways:
            np.exp(np.minimum(rows, 0.0), out=rows)
        return sweep.lane_logliks.sum()

    return out, passes.run(batch, write, operator.add, both_ways=both_ways)
