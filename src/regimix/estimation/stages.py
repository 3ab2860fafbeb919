"""Fit a long series in few passes: search on a small sample, and refine on ever larger ones."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from ..arrays import Floats
from ..constraints import Constraints
from ..objective import Evaluation, Searchable
from .em import climb
from .newton import Summit, maximise, settle
from .quadratic import Quadratic
from .search import Search
from .shortcut import shortcut

Progress = Callable[[str, float], None]  # what is being done, and roughly the share already done

_GROWTH = 16
_N_RIVALS = 3
_SEARCH_ROWS = 200_000  # rows x rounds that a search may spend without finding anything better
_FEW_STEPS = 10  # on many rows, look for a better hill before creeping along a flat ridge
_RARE = 5.0  # expected events
_SAME_TOP = 0.01
_NEW_STATE = 20.0  # a larger gain in log-likelihood is more than noise


class Plan(NamedTuple):
    """What a model may ask of the search. The defaults suit rows that cost little each."""

    finish: Callable[..., Summit] = maximise  # takes a run to the top of its hill
    first: int | None = None  # the rows in the first sample
    row_cost: float = 1.0
    overdispersed: bool = False  # whether scores may vary far more than the model says
    luck: float = 8.0  # times √rows: how far chance can lift one hill above another in a sample


@dataclass
class Stages:
    objective: Searchable
    constraints: Constraints
    rng: np.random.Generator
    max_steps: int
    progress: Progress
    plan: Plan = field(default_factory=Plan)
    met_tied_values: bool = False  # whether runs were discarded for collapsing onto such values

    def __post_init__(self) -> None:
        n_free = self.constraints.n_free
        first = self.plan.first or max(2048, min(100 * n_free, int(800 * n_free**0.5)))
        self._misled = False
        self._wide = first * _GROWTH  # the most rows on which many starts are affordable
        sizes = (first, self._wide, self._wide * _GROWTH)
        self._sizes = [size for size in sizes if size * 3 < self.objective.n_rows]

    def from_anywhere(self, nested: Floats | None = None) -> Summit:
        """`nested` is a smaller model's maximum, with a state doubled. The result is no lower."""
        self.progress("Searching", 0.0)
        summit, start = shortcut(self.objective, self.constraints, self.rng, self.max_steps)
        if summit is not None:
            return summit if nested is None else self._no_lower(summit, nested)
        stages = [*(self.objective.sample(n, self.rng) for n in self._sizes), self.objective]
        search = self._search(stages[0])
        if start is not None:
            search.challenge(self._lifted(start, stages[0]))
        if nested is not None:
            nested = self.constraints.project(nested[None])[0]
            search.challenge(stages[0].neighbours(nested, 16, self.rng), self.rng)
        self._explore(search)
        for number, larger in enumerate(stages[1:], 1):
            self.progress(f"Refining on {larger.n_rows:,} rows", number / len(stages))
            search = self._promote(search, larger)
        assert search.best is not None
        summit = search.best
        if summit.stop == "step limit" and search.max_steps < self.max_steps:
            summit = self._finish(summit.evaluation.point)
        return summit if nested is None else self._no_lower(summit, nested)

    def from_start(self, start: Floats) -> Summit:
        """The top of the hill on which `start` lies. A sample might lack one of its states."""
        self.progress("Climbing", 0.0)
        start = self.constraints.project(start[None])
        n_steps = min(self.max_steps, 12 if self._sizes else 60)
        runs = climb(self.objective, self.constraints, start, n_steps)
        self.progress("Refining", 0.5)
        guide = None
        if self._sizes and self.plan.finish is not settle:
            sample = self.objective.sample(self._sizes[-1], self.rng)
            guide = sample.evaluate(runs.points[0], missing=True, precision=1e-3)
        # EM's likelihood is approximate, so it can lead astray.
        return self._no_lower(self._finish(runs.points[0], guide), start[0])

    def _no_lower(self, summit: Summit, point: Floats) -> Summit:
        is_lower = self.objective.scores(point[None])[0][0] > summit.evaluation.loglik + 1e-6
        return self._finish(point) if is_lower else summit

    def _finish(self, start: Floats, guide: Evaluation | None = None) -> Summit:
        return self.plan.finish(self.objective, self.constraints, start, self.max_steps, guide)

    def _promote(self, smaller: Search, objective: Searchable) -> Search:
        """Carry a sample's maxima to more data, and search again if a sample has misled."""
        assert smaller.best is not None
        search = self._search(objective)
        if objective is not self.objective and search.finish is maximise:
            search.finish = partial(maximise, precision=1e-3, tolerance=5e-4)  # it only guides
        carried = self._carry(smaller, search)
        # By chance alone, a sample's maximum lies about this far below the larger one, for each.
        per_parameter = objective.n_rows / smaller.objective.n_rows / 2
        # A state that only fits noise may look sharp in one sample, but fades with more data.
        lasting = carried.is_sharp and carried.sharpness > smaller.best.sharpness / 2
        self._misled |= not (lasting and self._is_noise(carried.rise / per_parameter / 3, smaller))
        if self._misled and objective.n_rows <= 3 * self._wide:
            self._explore(search)
        elif self._misled:
            self._seek_rare_states(search)
        return search

    def _is_noise(self, gain: float, sample: Search) -> bool:
        """Whether `gain` is less than the number of parameters' worth of noise in a sample."""
        assert sample.best is not None
        top, count = sample.best.evaluation, self.constraints.n_free
        if (
            gain >= count + 4
            and self.plan.overdispersed
            and sample.best.is_sharp
            and top.score.size
        ):
            model = Quadratic(top, self.constraints)
            axes = model.loadings / np.sqrt(model.curvature)
            count = sample.objective.sandwich(top.point, axes).score.trace()
        return gain < count + 4

    def _seek_rare_states(self, search: Search) -> None:
        """A state that no sample held shows in the rows that are explained worst."""
        assert search.best is not None
        while True:
            top = search.best.evaluation
            wider = self._search(self.objective.sample(self._wide, self.rng, misfits=top.point))
            familiar = wider.polish(self._lifted(top.point, wider.objective))
            self._explore(wider)
            assert wider.best is not None
            # What the sample alone would gain by chance is no reason for passes over all rows.
            gain = familiar.rise + wider.best.evaluation.loglik - familiar.evaluation.loglik
            if self._is_noise(gain, wider) and search.best.stop == "maximum":
                return
            self._carry(wider, search)
            if search.best.evaluation.loglik < top.loglik + _NEW_STATE:
                return

    def _carry(self, source: Search, target: Search) -> Summit:
        """Offer `target` the best of `source`, and its rivals. Returns where the best one led."""
        assert source.best is not None
        top = source.best.evaluation
        start = self._lifted(top.point[None], source.objective)
        if self._needs_em(top, target.objective):
            carried = target.polish(climb(target.objective, self.constraints, start, 4).points[0])
            rise = carried.evaluation.loglik - target.objective.scores(start)[0][0]
            carried = replace(carried, rise=rise)
        else:
            carried = target.polish(start[0], guide=top)
        if len(rivals := self._rivals(source, target.objective, carried)):
            target.challenge(rivals)
        return carried

    def _needs_em(self, top: Evaluation, larger: Searchable) -> bool:
        """A probability that a sample hardly saw is off by a factor, and so is its information.
        That misleads Newton's method, but not EM."""
        is_free = self.constraints.probability & ~self.constraints.fixed
        is_cheap = self.plan.finish is maximise and larger.n_rows <= 3 * self._wide
        return is_cheap and bool((is_free & (top.point * top.weight < _RARE)).any())

    def _rivals(self, source: Search, larger: Searchable, carried: Summit) -> Floats:
        """Points on other hills of a sample that may yet prove higher."""
        assert source.best is not None
        sample, top, luck = source.objective, source.best.evaluation, self.plan.luck
        if not (ends := source.ends.rivals(luck * sample.n_rows**0.5, _N_RIVALS)):
            return np.empty(0)
        rivals = self._lifted(np.array(ends), sample)
        # On more rows a rival would rise about as far as the best did.
        margin = 3 * carried.rise + luck * larger.n_rows**0.5 * (larger is not self.objective)
        rivals = rivals[~(larger.scores(rivals)[0] < carried.evaluation.loglik - margin)]
        # A run that was given up early may only have been on its way to the same top.
        summits = (self.plan.finish(sample, self.constraints, x, _FEW_STEPS) for x in rivals)
        return rivals[[abs(s.evaluation.loglik - top.loglik) > _SAME_TOP for s in summits]]

    def _lifted(self, points: Floats, sample: Searchable) -> Floats:
        """What never happened in a sample may still happen outside it."""
        least = np.where(self.constraints.probability, 0.3 / sample.n_rows, -np.inf)
        lifted = self.constraints.project(np.atleast_2d(np.maximum(points, least)))
        return lifted.reshape(points.shape)

    def _explore(self, search: Search) -> None:
        # Close rivals differ by noise, which is worth many rounds only on the data itself.
        cost = self.objective.n_rows * self.plan.row_cost
        affordable = int(_SEARCH_ROWS // cost) if search.objective is self.objective else 0
        search.explore(self.rng, most_failures=max(affordable, 3))
        self.met_tied_values |= search.met_tied_values

    def _search(self, objective: Searchable) -> Search:
        n_steps = self.max_steps if objective.n_rows <= 3 * self._wide else _FEW_STEPS
        return Search(objective, self.constraints, min(n_steps, self.max_steps), self.plan.finish)
