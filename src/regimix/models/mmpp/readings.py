"""What a model says of its events: forecast states, residuals, and the states between events."""

import operator

import numpy as np

from ...arrays import Floats
from ...calendar import Timeline
from ...data import pieces
from ...kernels.memory import scratch, side_by_side
from .. import states
from ..passes import Passes
from ..series import Series
from ..sweep import Batch, Sweep, UnderflowError
from . import steps

_LEAST = np.finfo(float).tiny  # holds a residual within ±37.5


def filtered(passes: Passes, batch: Batch) -> Floats:
    """(events, r): the state at each event, given the events up to it."""
    out = np.empty((len(passes.series), batch.n_states))

    def write(sweep: Sweep) -> float:
        before = steps.before(sweep)
        before = before if sweep.space == "linear" else np.exp(before)
        sweep.tiles.to_rows(before, out[sweep.tiles.rows])
        return sweep.lane_logliks.sum()

    if passes.run(batch, write, operator.add, both_ways=False) == -np.inf:
        states.refuse_impossible(passes, batch)
    return out


def residuals(passes: Passes, batch: Batch, rng: np.random.Generator) -> Floats:
    """At each event: the cdf of the gap before it, given the earlier ones, on the normal scale.

    A gap of 0 would lie at -inf, so it is drawn from below the least gap that the data shows.
    """
    from scipy.special import ndtri

    gaps, start = passes.series.columns[0].copy(), filtered(passes, batch)
    tied, least = gaps == 0, gaps.min(initial=np.inf, where=gaps > 0)
    gaps[tied] = rng.random(np.count_nonzero(tied)) * (least if least < np.inf else 0.0)

    def survival(rows: slice) -> Floats:
        return np.vecdot(start[rows], np.exp(_log_survival(batch, gaps[rows])))

    longer = np.concatenate(list(passes.engine.map(survival, pieces(len(gaps)))))
    z = -ndtri(longer.clip(_LEAST, 1 - 1e-15))
    return np.roll(np.where(np.isnan(gaps), np.nan, z), 1)


def between(passes: Passes, batch: Batch, rows: slice, elapsed: Floats) -> Floats:
    """(times, r): smoothed states at times that have `elapsed` since a sequence's first event.

    Each time becomes a row, which the gap before reaches with no event.
    """
    events = np.concatenate([[0.0], passes.series.columns[0][rows][:-1].cumsum()])
    times = np.concatenate([events, elapsed.clip(0, events[-1])])
    order = times.argsort(kind="stable")
    gaps = np.diff(times[order])
    gaps = np.where(order[1:] < len(events), gaps, np.where(gaps > 0, -gaps, np.nan))
    merged = Series([np.append(gaps, np.nan)], Timeline(np.array([0, len(times)])), np.r_[False])
    smoothed = states.probabilities(Passes(merged, None, passes.engine), batch, both_ways=True)
    return smoothed[order.argsort()[len(events) :]]


def _log_survival(batch: Batch, gaps: Floats) -> Floats:
    """(gaps, r): from each state, the log probability of no event for that long."""
    assert isinstance(batch.transitions, steps.Steps)
    values = side_by_side([-gaps], len(gaps))[0]
    out = scratch("density", batch.n_states, *values.shape)
    try:
        steps.Table(batch.transitions.flows, values, "linear").cross(values, out)
    except UnderflowError:
        steps.Table(batch.transitions.flows, values, "log").cross(values, out)
    return out.reshape(len(out), -1).T[: len(gaps)]
