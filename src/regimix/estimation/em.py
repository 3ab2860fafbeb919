"""Many EM runs at once, with momentum. They find the hills; Newton's method finds the top."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..arrays import Flags, Floats
from ..constraints import Constraints
from ..objective import Objective, Searchable

NEAR = 100.0  # in log-likelihood: where another hill is this nearly as high, there may be more
_SETTLED = 0.003  # a run that gains less in a step has arrived
_ARRIVING = 0.1  # and with less than this it has nearly arrived
_JOINING = 1.0  # a run this close below a top that others have reached is taken to join them
_HORIZON = 25  # a run is dropped if this many steps at its pace would leave it...
_MARGIN = 2.0  # ...more than this below the leader
_FEWEST_STEPS = 4


class Runs(NamedTuple):
    """Where each run ended, or where it last stood before it collapsed."""

    points: Floats
    merit: Floats  # the log-likelihood less the handicap; -inf if the start was impossible
    collapsed: Flags
    cut_short: Flags  # by haste

    @property
    def regular_merit(self) -> Floats:
        return np.where(self.collapsed, -np.inf, self.merit)

    def conceded(self) -> "Runs":
        """Runs cut short join the best if they are close to it, and otherwise do not count."""
        best, cut = self.merit.argmax(), self.cut_short
        merit = np.where(self.merit > self.merit[best] - _JOINING, self.merit[best], -np.inf)
        points = np.where(cut[:, None], self.points[best], self.points)
        return self._replace(points=points, merit=np.where(cut, merit, self.merit))


@dataclass(slots=True)
class _Run:
    point: Floats
    probe: Floats  # the point, carried on in the direction of its last step
    loglik: float = -math.inf
    merit: float = -math.inf
    gain: float = math.inf
    earlier_gain: float = math.inf
    streak: int = 0  # steps since its momentum last overshot
    running: bool = True
    collapsed: bool = False

    def momentum(self, reached: float) -> float:
        """It builds up, but not beyond Nesterov's best for the rate at which the gains fade."""
        gain, most = reached - self.loglik, self.streak / (self.streak + 3)
        if self.streak < 2 or not 0 < gain < self.gain:
            return most
        rate = math.sqrt(gain / self.gain)
        return min(rate / (2 - rate), most)

    def is_hopeful(self, leader: float, settled: float) -> bool:
        behind = leader - self.merit
        # Momentum that is about to overshoot also gains little, but leaves a run short of its top.
        cresting = behind > 10 * settled and self.streak > 3
        moving = self.gain > (settled / 100 if cresting else settled)
        pace = max(self.gain, self.earlier_gain / 10) if behind < 10 else self.gain
        return moving and _HORIZON * pace + _MARGIN > behind


def climb(
    objective: Searchable,
    constraints: Constraints,
    starts: Floats,
    n_steps: int,
    settled: float = _SETTLED,
    hasty: bool = False,
) -> Runs:
    """A `hasty` climb ends once there is a favourite, without waiting for the stragglers."""
    points = constraints.project(starts)
    possible = admissible(objective, constraints, points).tolist()
    runs = [_Run(x, x, running=ok) for x, ok in zip(points, possible, strict=True)]
    leader, is_cut = -math.inf, False
    for step in range(1, n_steps + 1):
        if is_cut or not (running := [run for run in runs if run.running]):
            break
        moved = _step(objective, constraints, running)
        # A run that is still racing upwards may be collapsing, so it does not set the pace.
        leader = max([leader] + [run.merit for run in moved if run.gain < 1])
        if step >= _FEWEST_STEPS:
            for run in moved:
                run.running = run.is_hopeful(leader, settled)
            _join(runs, settled)
            is_cut = hasty and _has_favourite(runs)
    each = ((run.point, run.merit, run.collapsed, run.running and is_cut) for run in runs)
    return Runs(*map(np.array, zip(*each, strict=True)))


def admissible(objective: Objective, constraints: Constraints, points: Floats) -> Flags:
    feasible = constraints.feasible(points)
    if feasible.all():
        return ~objective.collapsed(points)
    feasible[feasible] = ~objective.collapsed(points[feasible])
    return feasible


def _step(objective: Searchable, constraints: Constraints, runs: list[_Run]) -> list[_Run]:
    """Returns the runs that moved. The others overshot, or collapsed."""
    probes, old = np.array([run.probe for run in runs]), np.array([run.point for run in runs])
    logliks, better, weight = objective.em_step(probes, constraints.fixed)
    better, reached = constraints.project(better, weight), logliks.tolist()
    momentum = np.array(list(map(_Run.momentum, runs, reached)))[:, None]
    ahead = constraints.project(_extrapolate(old, better, momentum, constraints.closed))
    allowed = admissible(objective, constraints, np.concatenate([better, ahead]))
    valid, usable = allowed.reshape(2, -1).tolist()
    if not all(valid):
        better = np.where(allowed[: len(runs), None], better, old)
    merits, moved = (logliks - objective.handicap(better, weight)).tolist(), []
    for n, run in enumerate(runs):
        gain, is_valid = reached[n] - run.loglik, valid[n] and math.isfinite(reached[n])
        if run.streak > 1 and not (is_valid and gain > 0):
            run.probe, run.streak = run.point, 0
        elif not is_valid:
            run.running, run.collapsed = False, True
        else:
            run.point, run.probe = better[n], ahead[n] if usable[n] else better[n]
            run.loglik, run.merit = reached[n], merits[n]
            run.earlier_gain, run.gain = run.gain, gain
            run.streak += 1
            moved.append(run)
    return moved


def _join(runs: list[_Run], settled: float) -> None:
    """Once most runs stand on one top, and one has settled there, so do those close below."""
    best = max(runs, key=lambda run: run.merit)
    close = [run for run in runs if run.merit > best.merit - _JOINING]
    n_on_top = sum(run.merit > best.merit - 10 * settled for run in close)
    if n_on_top > max(len(runs) / 2, 4) and not all(run.running for run in close):
        for run in close:
            if run.running:
                run.point, run.merit, run.running = best.point, best.merit, False


def _has_favourite(runs: list[_Run]) -> bool:
    """Whether the best run has nearly arrived, with no rival in sight. Half of the runs must be
    close behind it, or three if others have ended far below."""
    best = max(runs, key=lambda run: run.merit)
    others = [run for run in runs if run.merit <= best.merit - _JOINING]
    rivalled = any(run.gain < best.merit - run.merit < NEAR for run in others)
    if best.collapsed or best.gain > _ARRIVING or rivalled:
        return False
    return len(runs) - len(others) >= (8 if all(run.running for run in others) else 3)


def _extrapolate(old: Floats, new: Floats, momentum: Floats, in_logs: Flags) -> Floats:
    ratio = np.minimum(np.maximum(new / old, 0.1), 10.0)
    return np.where(in_logs, new * ratio**momentum, new + momentum * (new - old))
