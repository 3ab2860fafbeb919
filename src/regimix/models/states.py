"""What a model says of the hidden state at each row."""

import operator
from typing import NoReturn

import numpy as np

from ..arrays import Floats, Integers
from ..kernels import paths
from .passes import Passes
from .sweep import Batch, Sweep


def probabilities(passes: Passes, batch: Batch, both_ways: bool) -> Floats:
    """(n, r): smoothed probabilities if `both_ways`, and otherwise filtered ones."""
    out, loglik = _probabilities(passes, batch, both_ways)
    if loglik == -np.inf:
        refuse_impossible(passes, batch)
    return out


def best_path(passes: Passes, batch: Batch) -> Integers:
    """Each chunk traces its own path as if state 0 followed it. Their ends are then mended."""
    n, r = len(passes.series), batch.n_states
    pointers, path = np.empty((n, r), dtype=np.min_scalar_type(r - 1)), np.empty(n, dtype=np.intp)

    def trace(sweep: Sweep) -> list[tuple[slice, float]]:
        tiles, spare = sweep.tiles, sweep.density
        paths.point_back(sweep.filtered, sweep.transition, tiles.bounds, tiles.moves, spare)
        tiles.to_rows(spare, pointers[tiles.rows])
        paths.trace_back(pointers[tiles.rows], 0, path[tiles.rows], False)
        return [(tiles.rows, sweep.lane_logliks.sum())]

    chunks = passes.run(batch, trace, operator.iadd, both_ways=False, space="max")
    if any(loglik == -np.inf for _, loglik in chunks):
        refuse_impossible(passes, batch)
    for rows, _ in reversed(chunks[:-1]):
        paths.trace_back(pointers[rows], path[rows.stop], path[rows], True)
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
            np.exp(rows, out=rows)
        np.minimum(rows, 1.0, out=rows)  # rounding can overshoot
        return sweep.lane_logliks.sum()

    return out, passes.run(batch, write, operator.add, both_ways=both_ways)
