"""Many EM runs at once, with momentum. They find the hills; Newton's method finds the top."""

from typing import NamedTuple

import numpy as np

from ..arrays import Flags, Floats
from ..constraints import Constraints
from ..objective import Objective, Searchable

_SETTLED = 0.003  # a run that gains less log-likelihood in a step has arrived
_JOINING = 1.0  # a run this close below a top that most runs have reached is taken to join them
_HORIZON = 25  # a run is dropped if this many steps at its pace would leave it...
_MARGIN = 2.0  # ...more than this below the leader


class Runs(NamedTuple):
    """Where each run ended, or where it last stood before it collapsed."""

    points: Floats
    merit: Floats  # the log-likelihood less the handicap; -inf if the start was impossible
    collapsed: Flags

    @property
    def regular_merit(self) -> Floats:
        return np.where(self.collapsed, -np.inf, self.merit)


def climb(
    objective: Searchable,
    constraints: Constraints,
    starts: Floats,
    n_steps: int,
    settled: float = _SETTLED,
) -> Runs:
    points = constraints.project(starts)
    probes = points.copy()  # each point, carried on in the direction of its last step
    loglik, merit = np.full((2, len(points)), -np.inf)
    streak, collapsed = np.zeros(len(points)), np.zeros(len(points), dtype=bool)
    running, leader = np.flatnonzero(admissible(objective, constraints, points)), -np.inf
    for step in range(n_steps):
        if not len(running):
            break
        reached, better, weight = objective.em_step(probes[running], constraints.fixed)
        better = constraints.project(better, weight)
        valid = admissible(objective, constraints, better) & np.isfinite(reached)
        gain = reached - loglik[running]
        overshot = (streak[running] > 1) & ~(valid & (gain > 0))
        taken = valid & ~overshot
        collapsed[running[~valid & ~overshot]] = True

        moved, better = running[taken], better[taken]
        momentum = (streak[moved] / (streak[moved] + 3))[:, None]
        ahead = _extrapolate(points[moved], better, momentum, constraints.closed)
        ahead = constraints.project(ahead)
        points[moved], loglik[moved] = better, reached[taken]
        merit[moved] = reached[taken] - objective.handicap(better, weight[taken])
        streak[running] = (streak[running] + 1) * taken
        probes[running] = points[running]
        usable = admissible(objective, constraints, ahead)
        probes[moved[usable]] = ahead[usable]

        # A run that is still racing upwards may be collapsing, so it does not set the pace.
        leader = merit[running[taken & (gain < 1)]].max(initial=leader)
        behind = leader - merit[running]
        # Momentum that is about to overshoot also gains little, but leaves a run short of its top.
        cresting = (behind > 10 * settled) & (streak[running] > 3)
        moving = gain > np.where(cresting, settled / 100, settled)
        hopeful = moving & (_HORIZON * gain + _MARGIN > behind)
        running = running[overshot | (taken & (hopeful | (step < 3)))]

        best = merit.argmax()
        if np.count_nonzero(merit > merit[best] - 10 * settled) > max(len(points) / 2, 4):
            joining = running[merit[running] > merit[best] - _JOINING]
            if len(joining) < np.count_nonzero(merit > merit[best] - _JOINING):  # one has settled
                points[joining], merit[joining] = points[best], merit[best]
                running = np.setdiff1d(running, joining)
    return Runs(points, merit, collapsed)


def admissible(objective: Objective, constraints: Constraints, points: Floats) -> Flags:
    feasible = constraints.feasible(points)
    feasible[feasible] = ~objective.collapsed(points[feasible])
    return feasible


def _extrapolate(old: Floats, new: Floats, momentum: Floats, in_logs: Flags) -> Floats:
    ratio = np.clip(new / old, 0.1, 10.0)
    return np.where(in_logs, new * ratio**momentum, new + momentum * (new - old))
