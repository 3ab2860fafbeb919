"""The parametric bootstrap: refit data drawn from the fitted model."""

import numpy as np

from ..arrays import Floats, Integers
from ..estimation.ascent import ascend
from ..estimation.stages import Progress
from ..objective import Objective
from .chart import Chart

_ABREAST = 16


def refits(
    chart: Chart, objective: Objective, count: int, seed: int, progress: Progress | None = None
) -> Floats:
    """(count, reported parameters): `objective`'s maxima near the chart's, NaN where none is."""

    def batch(rng: np.random.Generator) -> Floats:
        size = min(_ABREAST, 1 << (count - 1).bit_length())
        scores = objective.abreast([objective.simulated(chart.top.point, rng) for _ in range(size)])
        x = chart.off_bounds(chart.centre, 0.3).repeat(size, axis=0)

        def function(moved: Floats, which: Integers) -> tuple[Floats, Floats]:
            everyone = x.copy()
            everyone[which] = moved
            loglik, gradient = chart.evaluate(scores, everyone)
            return loglik[which], gradient[which]

        with np.errstate(all="ignore"):
            arrived = ascend(function, x, np.tile(np.eye(x.shape[1]), (size, 1, 1)), 1e-4, 100)[1]
            reported = objective.reported(_aligned(chart, chart.points(x)))
        return np.where(arrived[:, None], reported, np.nan)

    batches, done = np.random.default_rng(seed).spawn(-(-count // _ABREAST)), []
    for points in chart.map(batch, batches):
        done.append(points)
        if progress:
            progress("Bootstrapping", len(done) / len(batches))
    return np.vstack(done)[:count]


def _aligned(chart: Chart, points: Floats) -> Floats:
    """Give each state the number of the fitted state whose emissions are nearest to its own."""
    parameters = chart.constraints.parameters
    cells = [n for n, p in enumerate(parameters) if p.state is not None and p.kind != "transition"]
    if not cells:
        return points
    table = np.array(
        [
            [n for n in cells if parameters[n].state == j]
            for j in sorted({parameters[n].state or 0 for n in cells})
        ]
    )
    unit = np.sqrt((chart.tangent[table] ** 2).sum(axis=-1).mean(axis=0)) + 1e-150
    fitted, found = (chart.roots.of(p)[..., table] / unit for p in (chart.top.point, points))
    costs = np.nan_to_num(((fitted[:, None] - found[:, None]) ** 2).sum(axis=-1))
    for n in np.flatnonzero((costs.argmin(axis=2) != np.arange(len(table))).any(axis=1)):
        from scipy.optimize import linear_sum_assignment

        order = chart.objective.relabelling(linear_sum_assignment(costs[n])[1])
        if order is not None and chart.constraints.unchanged_by(order):
            points[n] = points[n, order]
    return points
