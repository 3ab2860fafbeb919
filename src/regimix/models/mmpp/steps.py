"""Each gap's matrix, as the recursions take it, and the expected path across the gaps.

With the generator Q and the rates L on a diagonal, a gap y has the matrix exp((Q - L) y) L. Its
rows' sums serve as densities, and what is left of it is stochastic.
"""

import math

import numpy as np

from ...arrays import Floats
from ...kernels import exponential, gaps, recursions
from ...kernels.lanes import Space
from ...kernels.memory import collect, scratch, spread
from ...kernels.vector_math import LANES
from ..sweep import Sweep, UnderflowError, log


class Steps:
    """The `Transitions` of a batch. `switches` (models, r, r) is Q with 0 on its diagonal.

    U is the chain uniformised at the highest rate at which anything happens in any state. A further
    state, never left, stands for the next event. The clock ticks in the table's unit of time.
    """

    def __init__(self, switches: Floats, rate: Floats) -> None:
        self.n_models, r = rate.shape
        leaving = switches.sum(axis=2) + rate
        highest = leaving.max(axis=1, keepdims=True)
        clock = highest / exponential.SPAN
        powers = np.zeros((self.n_models, 2, r + 1, r + 1))
        powers[:, 0] = np.eye(r + 1)
        U, states = powers[:, 1], np.arange(r)
        U[:, :r, :r], U[:, :r, r], U[:, r, r:] = switches, rate, highest
        U[:, states, states] = highest - leaving
        U /= clock[..., None]
        self.clock, self.rate, self.log_powers = spread(clock), spread(rate), spread(log(powers))

    def matrices(self, sweep: Sweep) -> Floats:
        table = Table(self, sweep.values[0], "linear" if sweep.space == "linear" else "log")
        vars(sweep)["table"] = table  # for `gather`, as several threads share this provider
        return table.cross(sweep.values[0], sweep.density)

    def gather(self, sweep: Sweep) -> Floats:
        """(models, r + 1, r): the `Table.paths` of all the sweep's gaps."""
        arrays = sweep.values[0], before(sweep), after(sweep)
        return collect(table_of(sweep).paths(*arrays, 0, sweep.tiles.n_steps), self.n_models)


class Table:
    """The factors of exp((Q - L) y), for any y up to the longest of `values`."""

    def __init__(self, steps: Steps, values: Floats, space: Space) -> None:
        self.steps, self.space, self.r = steps, space, len(steps.rate)
        self.fixed_r = recursions.unrolled(self.r) if space == "linear" else 0
        gaps.find_longest(values, longest := np.empty((1, LANES)))
        n_digits = max(math.frexp((longest * steps.clock).max())[1], 0)
        self.n_terms = exponential.count_terms(self.r)
        self.logs = np.empty((self.n_terms + n_digits, *steps.log_powers.shape[1:]))
        self.logs[:2] = steps.log_powers
        exponential.tabulate(self.logs, self.n_terms)

        self.shifts = self.logs[self.n_terms :, :-1, :-1].diagonal(0, 1, 2).max(axis=-1).copy()
        self.factors = scratch("factors", len(self.logs), self.r, self.r, LANES)
        self.factors[:] = self.logs[:, :-1, :-1]
        squares = self.factors[self.n_terms :]
        squares -= self.shifts[:, None, None]
        if space == "linear":
            if squares.min(initial=0, where=squares > -np.inf) < math.log(recursions.SAFE):
                raise UnderflowError
            np.exp(self.factors, out=self.factors)

    def cross(self, values: Floats, density: Floats) -> Floats:
        """Each gap's stochastic matrix. The logs of the rows' sums go to `density`."""
        r, smallest = self.r, np.ones((1, LANES))
        transition = scratch("transition", len(values), r, r, LANES)
        gaps.crossing_in(self.space, self.fixed_r)(
            values,
            self.steps.clock,
            self.factors,
            self.shifts,
            self.steps.rate,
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
            self.steps.clock,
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
        slopes = log(slopes) if is_linear else slopes
        slopes[self.n_terms :] -= self.shifts[:, None, None]
        exponential.retrace(self.logs, self.n_terms, slopes)
        out[:r] = np.exp(np.minimum(slopes[1], 230.0)) / self.steps.clock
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
