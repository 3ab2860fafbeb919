"""Fit a large model from one well-founded start, since a round of many runs costs too much."""

from typing import NamedTuple

import numpy as np

from ..arrays import Floats
from ..constraints import Constraints
from ..objective import Searchable
from .em import Runs, admissible, climb
from .newton import Summit, maximise

_LARGE = 100  # free parameters
_EM_STEPS = 20
_ROUGH = 1e-3  # the precision of the first information, which is enough for a sharp maximum
_RARE = 2.5  # expected events
_MOST_RETRIALS = 6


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
    ascent = _Ascent(found.objective, constraints, min(_EM_STEPS, max_steps))
    base, top = ascent.from_sample(start)
    summit = maximise(objective, constraints, top[0], max_steps, precision=_ROUGH)
    # By chance alone, a sample's maximum lies about this far below that of all rows.
    chance = objective.n_rows / found.n_rows * constraints.n_free / 2
    if summit.stop == "maximum" and summit.evaluation.loglik - base < 3 * chance:
        return Shortcut(summit)
    return Shortcut(start=summit.evaluation.point[None])


class _Ascent(NamedTuple):
    """EM goes all the way if little is hidden, and one pass for the information checks the top."""

    objective: Searchable
    constraints: Constraints
    n_steps: int

    def from_sample(self, point: Floats) -> tuple[float, Floats]:
        """The log-likelihood at `point`, and a point near the top."""
        tolerance, logliks = 1e-11 * self.objective.n_rows, []
        for step in range(self.n_steps):
            loglik, better, weight = self.objective.em_step(point, self.constraints.fixed)
            better = self.constraints.project(better, weight)
            logliks.append(loglik[0])
            if not admissible(self.objective, self.constraints, better)[0]:
                break
            point, counts = better, self._counts(better, weight)
            if (counts < _RARE).any():
                point = self._with_counts(point, weight, counts + 1 / (1 + step))
                if step == 3:
                    return logliks[0], self._retried(point, weight)
            elif step >= 2:
                earlier, gain = np.diff(logliks[-3:])
                if gain * gain <= tolerance * abs(earlier):  # at this pace, the next gains nothing
                    break
                if gain > 0.3 * earlier:
                    return logliks[0], self._climb(point, tolerance).points
        return logliks[0], point

    def _retried(self, point: Floats, weight: Floats) -> Floats:
        """A brief stay between two rare moves makes its own explanation likelier, so each such stay
        makes maxima a little apart. Judge them afresh: without their own counts, and then with
        half a count for every move."""
        best, failures = self._climb(point), 0
        for trial in range(_MOST_RETRIALS):
            counts = self._counts(best.points, weight)
            counts = counts + 0.5 if trial % 2 else np.maximum(counts - 0.5, 0.5)
            new = self._climb(self._with_counts(best.points, weight, counts))
            failures = 0 if new.regular_merit[0] > best.merit[0] + 0.05 else failures + 1
            best = new if new.regular_merit[0] > best.merit[0] else best
            if failures > (trial > 0):
                break
        return best.points

    def _climb(self, point: Floats, settled: float = 0.003) -> Runs:
        return climb(self.objective, self.constraints, point, self.n_steps, settled)

    def _counts(self, point: Floats, weight: Floats) -> Floats:
        """The events behind each probability that many rows bear on, and NaN elsewhere."""
        counted = self.constraints.probability & ~self.constraints.fixed & (weight > 10)
        return np.where(counted, point * weight, np.nan)

    def _with_counts(self, point: Floats, weight: Floats, counts: Floats) -> Floats:
        return self.constraints.project(np.where(np.isnan(counts), point, counts / weight))
