"""Many EM runs at once, with momentum. They find the hills; Newton's method finds the top."""

from typing import NamedTuple

import numpy as np

from ..arrays import Flags, Floats
from ..objective import Objective
from .constraints import Constraints

_SETTLED = 0.003  # a run that gains less log-likelihood in a step has arrived
_HORIZON = 25  # a run is dropped if this many steps at its pace would leave it...
_MARGIN = 2.0  # ...more than this below the leader


class Runs(NamedTuple):
    loglik: Floats  # -inf for a run that collapsed
    points: Floats  # where each run ended, or its last point before it collapsed


def climb(
    objective: Objective,
    constraints: Constraints,
    starts: Floats,
    n_steps: int,
    to_beat: float = -np.inf,
) -> Runs:
    points = constraints.project(starts)
    probes = points.copy()  # each point, carried on in the direction of its last step
    loglik, streak = np.full(len(points), -np.inf), np.zeros(len(points))
    running = np.flatnonzero(admissible(objective, constraints, points))
    for step in range(n_steps):
        if not len(running):
            break
        reached, better, weight = objective.em_step(probes[running], constraints.fixed)
        better = constraints.project(better, weight)
        valid = admissible(objective, constraints, better) & np.isfinite(reached)
        gain = reached - loglik[running]
        overshot = (streak[running] > 1) & ~(valid & (gain > 0))
        taken = valid & ~overshot

        moved = running[taken]
        momentum = (streak[moved] / (streak[moved] + 3))[:, None]
        ahead = constraints.project(_extrapolate(points[moved], better[taken], momentum, constraints.closed))
        points[moved], loglik[moved] = better[taken], reached[taken]
        loglik[running[~valid & ~overshot]] = -np.inf
        streak[running] = (streak[running] + 1) * taken
        probes[running] = points[running]
        usable = admissible(objective, constraints, ahead)
        probes[moved[usable]] = ahead[usable]

        leader = max(to_beat, (loglik - objective.handicap(points)).max())
        hopeful = (gain > _SETTLED) & (reached + _HORIZON * gain + _MARGIN > leader)
        running = running[overshot | (taken & (hopeful | (step < 4)))]
    return Runs(loglik, points)


def admissible(objective: Objective, constraints: Constraints, points: Floats) -> Flags:
    feasible = constraints.feasible(points)
    feasible[feasible] = ~objective.collapsed(points[feasible])
    return feasible


def _extrapolate(old: Floats, new: Floats, momentum: Floats, in_logs: Flags) -> Floats:
    ratio = np.clip(new / old, 0.1, 10.0)
    return np.where(in_logs, new * ratio**momentum, new + momentum * (new - old))
