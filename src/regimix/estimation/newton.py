"""Newton's method in a trust region, and the verdict on where it stopped."""

from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from ..arrays import Floats
from ..constraints import Constraints
from ..objective import FINE, Evaluation, Objective, Searchable
from .em import admissible, climb
from .quadratic import Quadratic

Stop = Literal["maximum", "step limit", "stalled", "collapsed"]
_ROUGHNESS = 3e-3  # on a long series, the error allowed in the information, as a share of it
_STANDSTILL = 1e-4  # EM's gain in a step


@dataclass(frozen=True)
class Summit:
    evaluation: Evaluation  # always with the missing information
    stop: Stop
    rise: float  # how far it lies above the start
    sharpness: float  # the least share of the complete-data information that the data holds
    model: Quadratic | None = field(default=None, repr=False)  # the last one made

    @property
    def is_sharp(self) -> bool:
        """A flatter maximum often has rivals."""
        return self.stop == "maximum" and self.sharpness > 0.03


def maximise(
    objective: Objective,
    constraints: Constraints,
    start: Floats,
    max_steps: int,
    guide: Evaluation | None = None,
    precision: float = FINE,
    tolerance: float | None = None,  # the gain that is not worth another step
) -> Summit:
    """Climb from `start`, never downhill.

    With a `guide`, such as an evaluation on a sample, the costly missing information is worked
    out only when progress is slow, and at the end to check the maximum. With a guide or a rough
    first `precision`, it is only as precise as the maximum's sharpness requires.
    """
    tolerance = tolerance or min(1e-10 * objective.n_rows, 1e-4)
    thrifty = guide is not None
    rough = thrifty or precision > FINE
    here = objective.evaluate(start, missing=not thrifty, precision=precision)
    model = Quadratic(here, constraints, guide)
    radius, last_gain = max(1.0, 4 * abs(model.gradient).max(initial=0.0)), np.inf
    n_steps, base, error = 0, here.loglik, precision
    while n_steps < max_steps:
        if n_steps % 20 == 19 and _collapsing(objective, constraints, here.point):
            break
        step, gain = model.step(radius)
        if here.missing is not None:
            guide = here
            if gain < tolerance:
                break
        pace = gain / last_gain if last_gain < np.inf else 0.01
        exact = not thrifty or gain * pace < tolerance / 4 or (pace > 0.2 and here.missing is None)
        trial = model.point_after(step)
        n_steps += 1
        allowed = admissible(objective, constraints, trial[None])[0]
        precision = max(FINE, _ROUGHNESS * model.sharpness) if rough else FINE
        there = objective.evaluate(trial, missing=exact, precision=precision) if allowed else None
        rounding = 1e-13 * abs(here.loglik) + 1e-10
        ratio = (there.loglik - here.loglik + rounding) / max(gain, 1e-300) if there else -1.0
        radius = _next_radius(radius, abs(step).max(initial=0.0), ratio)
        if there is not None and ratio > 0:
            here, last_gain, error = there, gain, precision
        elif here.missing is None:
            here = objective.evaluate(here.point, missing=True)
        else:
            continue
        model = Quadratic(here, constraints, guide)

    too_rough = error > max(FINE, 3 * _ROUGHNESS * model.sharpness)
    if here.missing is None or too_rough:
        here = objective.evaluate(here.point, missing=True)
        model = Quadratic(here, constraints)
    stop: Stop = "step limit" if n_steps == max_steps else "stalled"
    if model.step(1.0)[1] < (tolerance if n_steps == max_steps else 1e-3):
        stop = "maximum"
    elif _collapsing(objective, constraints, here.point):
        stop = "collapsed"
    return Summit(here, stop, here.loglik - base, model.sharpness, model)


def hasten(
    objective: Searchable,
    constraints: Constraints,
    start: Floats,
    max_steps: int,
    guide: Evaluation | None = None,
    em_steps: int = 1,
) -> Summit:
    """As `maximise`. If the `guide` shows that little is hidden, a step of EM goes further than one
    of Newton's method, so some come first. EM's log-likelihood must be exact."""
    if (
        guide is None
        or guide.missing is None
        or (np.diag(guide.missing - 0.1 * guide.complete) > 0).any()
    ):
        return maximise(objective, constraints, start, max_steps, guide)
    points, logliks = start[None], []
    for _ in range(em_steps):
        loglik, better, weight = objective.em_step(points, constraints.fixed)
        better = constraints.project(better, weight)
        logliks.append(loglik[0])
        if not admissible(objective, constraints, better)[0]:
            break
        points = better
    summit = maximise(objective, constraints, points[0], max_steps)
    return replace(summit, rise=summit.evaluation.loglik - logliks[0])


def settle(
    objective: Searchable,
    constraints: Constraints,
    start: Floats,
    max_steps: int,
    guide: Evaluation | None = None,
) -> Summit:
    """As `maximise`, by EM alone, for a model whose information matrix is too large to work with.

    The summit holds no derivatives, and its verdict is only that EM has stopped gaining.
    """
    runs = climb(objective, constraints, start[None], max_steps, _STANDSTILL)
    (base, loglik), better, weight = objective.em_step(
        np.vstack([start, runs.points]), constraints.fixed
    )
    stop: Stop = "collapsed"
    if not runs.collapsed[0] and np.isfinite(runs.merit[0]):
        gain = (
            objective.em_step(constraints.project(better, weight)[1:], constraints.fixed)[0]
            - loglik
        )
        stop = "maximum" if gain < 10 * _STANDSTILL else "step limit"
    none = np.empty((0, 0))
    top = Evaluation(runs.points[0], float(loglik), np.empty(0), weight[1], none, none)
    return Summit(top, stop, loglik - base, sharpness=1.0)


def _next_radius(radius: float, length: float, ratio: float) -> float:
    """After a step of `length` that gained `ratio` of what it promised."""
    if ratio > 0.75:
        return max(radius, 2.5 * length)
    return radius if ratio > 0.25 else length / 4


def _collapsing(objective: Objective, constraints: Constraints, point: Floats) -> bool:
    """Newton's method only creeps towards a collapse, which EM reaches in a few steps."""
    if not isinstance(objective, Searchable):
        return False
    return bool(climb(objective, constraints, point[None], 4).collapsed[0])
