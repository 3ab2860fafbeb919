"""The search for the highest maximum: many starts, then moves around the best one found."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from ..arrays import Floats
from ..objective import Objective
from .constraints import Constraints
from .em import Runs, climb
from .newton import Summit, maximise

_ROUND = 16  # runs at a time: one for each lane
_EM_STEPS = 60
_SAME = 0.02  # runs this close in log-likelihood count as one


@dataclass
class Search:
    objective: Objective
    constraints: Constraints
    rng: np.random.Generator
    max_steps: int
    report: Callable[[str], None] = lambda stage: None
    collapsed: list[Floats] = field(default_factory=list)  # where discarded runs were heading

    def from_start(self, start: Floats) -> Summit:
        raise NotImplementedError

    def run(self) -> Summit:
        size = max(4096, 200 * self.constraints.n_free)
        if self.objective.n_rows <= 2 * size:
            return self._explore(self.objective, [])[0]
        sample = self.objective.sample(size, self.rng)
        found = self._explore(sample, [])
        guide = found[0].evaluation
        start = self.constraints.project(np.where(self.constraints.closed, np.maximum(guide.point,1e-4),guide.point)[None])[0]
        return maximise(self.objective, self.constraints, start, self.max_steps, guide)

    def _explore(self, objective: Objective, found: list[Summit]) -> list[Summit]:
        import os
        patience = int(os.environ.get("PAT", 2))
        self._round(objective, objective.starts(_ROUND, self.rng), found)
        failures = 0
        while failures < patience:
            before = found[0].evaluation.loglik if found else -np.inf
            if found and failures % 2 == 0:
                starts = objective.neighbours(found[0].evaluation.point, _ROUND, self.rng)
            else:
                starts = objective.starts(_ROUND, self.rng)
            self._round(objective, starts, found)
            failures = 0 if found and found[0].evaluation.loglik > before + _SAME else failures + 1
        return found

    def _round(self, objective: Objective, starts: Floats, found: list[Summit]) -> None:
        best = found[0].evaluation.loglik if found else -np.inf
        runs = climb(objective, self.constraints, starts, _EM_STEPS, best)
        tried = [s.evaluation.loglik for s in found]
        n = 0
        for i in (-runs.loglik).argsort():
            ll = runs.loglik[i]
            if ll == -np.inf or ll < best - 1.0 or n >= 3:
                break
            if any(abs(ll - t) < _SAME for t in tried):
                continue
            summit = maximise(objective, self.constraints, runs.points[i], self.max_steps)
            n += 1
            tried += [ll, summit.evaluation.loglik]
            if summit.stop == "maximum":
                found.append(summit)
                found.sort(key=lambda s: -s.evaluation.loglik)
                best = found[0].evaluation.loglik
