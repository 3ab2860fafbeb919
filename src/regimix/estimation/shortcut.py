"""Fit a large model from one well-founded start, since a round of many runs costs too much."""

from typing import NamedTuple

import numpy as np

from ..arrays import Floats
from ..constraints import Constraints
from ..objective import Searchable
from .em import climb
from .newton import Summit, maximise

_LARGE = 100  # free parameters
_EM_STEPS = 25


class Shortcut(NamedTuple):
    summit: Summit | None = None  # if there is no reason to search further
    start: Floats | None = None  # otherwise, a point for the search to beat


def shortcut(
    objective: Searchable, constraints: Constraints, rng: np.random.Generator, max_steps: int
) -> Shortcut:
    if constraints.n_free < _LARGE or not (found := objective.founded(constraints, rng)):
        return Shortcut()
    start = constraints.project(found.point[None])
    if not found.is_clear:
        return Shortcut(start=start)
    # EM gets all the way if little is hidden, and one pass for the information then checks the top.
    runs = climb(found.objective, constraints, start, min(_EM_STEPS, max_steps), settled=1e-4)
    if runs.collapsed[0]:
        return Shortcut()
    summit = maximise(objective, constraints, runs.points[0], max_steps)
    # By chance alone, a sample's maximum lies about this far below that of all rows.
    chance = objective.n_rows / found.n_rows * constraints.n_free / 2
    rise = summit.evaluation.loglik - objective.scores(start)[0][0]
    if summit.stop == "maximum" and rise < 3 * chance:
        return Shortcut(summit)
    return Shortcut(start=summit.evaluation.point[None])
