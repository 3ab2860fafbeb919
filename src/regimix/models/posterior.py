"""Draw whole paths of states given the data: filter forwards, then sample backwards."""

import operator

import numpy as np

from ..arrays import Floats, Integers
from ..kernels import paths
from ..kernels.lanes import Space
from .passes import Passes
from .states import refuse_impossible
from .sweep import Batch, Sweep, log


def sample_paths(
    passes: Passes, batch: Batch, matrices: Floats, n_paths: int, rng: np.random.Generator
) -> Integers:
    """(n, n_paths). There are `matrices` for the move out of each row, or one for all."""
    series, r = passes.series, batch.n_states
    drawn, filtered = np.empty((n_paths, len(series)), dtype=np.intp), np.empty((len(series), r))
    # A state too unlikely for a double may be the only one that the later rows allow.
    in_logs = _filter(passes, batch, "linear", filtered) and _filter(passes, batch, "log", filtered)
    into = np.ones((len(matrices), r + 1, r))
    into[:, :r] = matrices.mT
    into = log(into) if in_logs else into

    def draw(task: tuple[Integers, np.random.Generator]) -> None:
        path, own = task
        uniforms = own.random(len(path))
        paths.walk_back(filtered, into, in_logs, series.bounds, uniforms, np.empty(r), path)

    list(passes.engine.map(draw, list(zip(drawn, rng.spawn(n_paths), strict=True))))
    return drawn.T


def _filter(passes: Passes, batch: Batch, space: Space, out: Floats) -> bool:
    """Write the filtered probabilities, and say whether any chunk's are logs."""

    def write(sweep: Sweep) -> Floats:
        sweep.tiles.to_rows(sweep.filtered, out[sweep.tiles.rows])
        return np.array([sweep.loglik(), sweep.space == "log"])

    loglik, n_in_logs = passes.run(batch, write, operator.add, both_ways=False, space=space)
    if loglik == -np.inf:
        refuse_impossible(passes, batch)
    return bool(n_in_logs)
