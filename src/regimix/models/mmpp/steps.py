"""Each gap's matrix, as the recursions take it, and the expected path across the gaps.

With the generator Q and the rates L on a diagonal, a gap y has the matrix exp((Q - L) y) L. Its
rows' sums serve as densities, and what is left of it is stochastic.
"""

import math
from itertools import pairwise

import numpy as np

from ...arrays import Floats, Integers
from ...kernels import exponential, gaps, recursions
from ...kernels.lanes import Space
from ...kernels.memory import collect, scratch, spread
from ...kernels.vector_math import LANES
from ..sweep import Sweep, UnderflowError
from ..tiles import Tiles


class Steps:
    """The `Transitions` of a batch. `flows` (models, r, r) is Q with the rates on its diagonal."""

    def __init__(self, flows: Floats) -> None:
        self.n_models, self.flows = len(flows), spread(flows)

    def matrices(self, sweep: Sweep) -> Floats:
        table = Table(self.flows, sweep.values[0], "linear" if sweep.space == "linear" else "log")
        vars(sweep)["table"] = table  # for `gather`, as several threads share this provider
        return table.cross(sweep.values[0], sweep.density)

    def gather(self, sweep: Sweep) -> Floats:
        """(models, r + 1, r): the `Table.paths` of all the sweep's gaps."""
        arrays = sweep.values[0], before(sweep), after(sweep)
        return collect(table_of(sweep).paths(*arrays, 0, sweep.tiles.n_steps), self.n_models)


class Table:
    """The factors of exp((Q - L) y), for any y up to the longest of `values`."""

    def __init__(self, flows: Floats, values: Floats, space: Space) -> None:
        self.flows, self.space, self.clock = flows, space, np.empty((1, LANES))
        self.r = r = len(flows)
        self.fixed_r = recursions.unrolled(r) if space == "linear" else 0
        n_digits = exponential.set_clock(flows, values, self.clock)
        self.logs = np.empty((exponential.count_terms(r) + n_digits, r + 1, r + 1, LANES))
        exponential.tabulate(flows, self.clock, self.logs)
        self.shifts = np.empty((n_digits, LANES))
        self.factors = scratch("factors", len(self.logs), r, r, LANES)
        how = space == "log", math.log(recursions.SAFE), self.shifts, self.factors
        if exponential.rescale(self.logs, *how) and space == "linear":
            raise UnderflowError

    def cross(self, values: Floats, density: Floats) -> Floats:
        """Each gap's stochastic matrix. The logs of the rows' sums go to `density`."""
        r, smallest = self.r, np.ones((1, LANES))
        transition = scratch("transition", len(values), r, r, LANES)
        gaps.crossing_in(self.space, self.fixed_r)(
            values,
            self.clock,
            self.factors,
            self.shifts,
            self.flows,
            density,
            transition,
            smallest,
            scratch("digits", *self.shifts.shape),
            scratch("work", 2, r * r, LANES),
        )
        if smallest.min() < recursions.SAFE:
            raise UnderflowError
        return transition

    def paths(self, values: Floats, before: Floats, after: Floats, first: int, last: int) -> Floats:
        """(r + 1, r, 16): what the hidden path is expected to do in some of the gaps.

        The square is the gradient in Q - L: the time in each state on its diagonal, and elsewhere
        the number of switches divided by their rate. The last row counts each state's events.
        """
        r, is_linear = self.r, self.space == "linear"
        slopes, out = scratch("slopes", *self.factors.shape), np.zeros((r + 1, r, LANES))
        slopes[:] = 0.0 if is_linear else -np.inf
        gaps.bridging_in(self.space, self.fixed_r)(
            values,
            self.clock,
            self.factors,
            before,
            after,
            first,
            last,
            slopes,
            out[r],
            scratch("digits", *self.shifts.shape),
            scratch("stages", len(self.shifts) + 1, r, LANES),
            scratch("work", 3, r * r, LANES),
        )
        exponential.retrace(self.logs, self.shifts, self.clock, not is_linear, slopes, out)
        return out


def table_of(sweep: Sweep) -> Table:
    return vars(sweep)["table"]


def before(sweep: Sweep) -> Floats:
    """(r, steps, 16) in the sweep's space: the state at each event, given the earlier gaps."""
    out = scratch("before", *sweep.filtered.shape)
    arrays = sweep.filtered, sweep.transition, sweep.tiles.bounds, sweep.entering
    gaps.predicting_in(sweep.space)(*arrays, out)
    return out


def after(sweep: Sweep) -> Floats:
    """(r, steps, 16): the state at the end of each gap, given all of them."""
    out = scratch("after", *sweep.smoothed.shape)
    out[:, :-1] = sweep.smoothed[:, 1:]
    out[:, sweep.tiles.bounds[1:] - 1] = np.exp(sweep.exiting + sweep.leaving).transpose(1, 0, 2)
    return out


def paths_by_run(sweep: Sweep, edges: Integers) -> tuple[Integers, Floats]:
    """The first row of each run's part in this chunk, and its `Table.paths`.

    Given the states at their ends the gaps are independent, so each run can have a lane.
    """
    tiles, r = sweep.tiles, sweep.batch.n_states
    rows, ends = tiles.rows, np.empty((2, tiles.rows.stop - tiles.rows.start, r))
    tiles.to_rows(before(sweep), ends[0])
    tiles.to_rows(after(sweep), ends[1])
    cuts = np.unique(edges.clip(rows.start, rows.stop)) - rows.start
    zeros = np.zeros_like(cuts[1:])
    columns = [tiles.columns[0][rows], *ends[0].T, *ends[1].T]
    runs = Tiles(columns, cuts[:-1], np.diff(cuts), zeros, zeros, keep=True)
    values, table = runs.values(), table_of(sweep)
    values[1:][np.isnan(values[1:])] = 0.0
    arrays = values[0], values[1 : r + 1], values[r + 1 :]
    paths = [table.paths(*arrays, *pair) for pair in pairwise(runs.bounds.tolist())]
    return rows.start + cuts[:-1], runs.unpack(np.array(paths))
