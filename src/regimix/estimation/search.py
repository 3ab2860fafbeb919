"""The search for the highest maximum of one objective: many starts, then moves around the best."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from ..arrays import Floats
from ..constraints import Constraints
from ..objective import Evaluation, Searchable
from .em import NEAR, Runs, climb
from .ends import Ends
from .newton import Summit, maximise

_ROUND = 16  # runs at a time: one for each lane
_EM_STEPS, _SCOUTING_STEPS = 60, 8
_SAME = 0.02  # runs this close in log-likelihood count as one
_CLOSE = 1.0  # a run that ends this far below the best may yet beat it
_LEAP = 100.0  # after such a gain more are likely, and polishing can wait
_TIED_ROWS = 100.0  # a collapse that gains this much rests on several equal values, not on one


@dataclass
class Search:
    objective: Searchable
    constraints: Constraints
    max_steps: int
    finish: Callable[..., Summit] = maximise
    best: Summit | None = None
    ends: Ends = field(default_factory=Ends)
    _polished: list[float] = field(default_factory=list)  # merits of the runs taken to the top
    _n_stuck: int = 0  # climbs that took many steps for nothing

    def explore(self, rng: np.random.Generator, most_failures: int) -> None:
        """Go on until several rounds in a row find nothing better; fewer if the answer is clear."""
        failures, for_size = 0, int(self.constraints.n_free**0.5 / 5)  # more states, more moves
        if self.best is None:
            starts = self.objective.starts(_ROUND, rng)
            runs, failures = (
                self._scout(starts, rng) if for_size else (self._climb(None, starts), 0)
            )
            self._follow(runs, rng)
        while True:
            assert self.best is not None
            fewest = for_size if self.ends.n_agreeing < 0.75 * _ROUND else 0
            if failures >= max(min(self._patience(), most_failures), fewest):
                return
            if failures % 2 == 0 or failures < fewest:
                starts = self.objective.neighbours(self.best.evaluation.point, _ROUND - 1, rng)
            else:
                starts = self.objective.starts(_ROUND - 1, rng)
            failures = 0 if self.challenge(starts, rng) else failures + 1

    def challenge(self, starts: Floats, rng: np.random.Generator | None = None) -> bool:
        """Climb from `starts`, and say whether that found a better maximum.

        With `rng`, a run that leaps ahead is followed to its neighbours before it is polished.
        """
        before = self.best
        self._follow(self._climb(before.evaluation.point if before else None, starts), rng)
        assert self.best is not None
        return before is None or self._rank(self.best) > self._rank(before, _SAME)

    def polish(self, start: Floats, guide: Evaluation | None = None) -> Summit:
        summit = self.finish(self.objective, self.constraints, start, self.max_steps, guide)
        self._n_stuck += summit.stop in ("step limit", "stalled")
        if self.best is None or self._rank(summit) > self._rank(self.best):
            self.best = summit
        return summit

    @property
    def met_tied_values(self) -> bool:
        assert self.best is not None
        return self.ends.highest_collapse > self.best.evaluation.loglik + _TIED_ROWS

    def _climb(self, incumbent: Floats | None, starts: Floats, n_steps: int = _EM_STEPS) -> Runs:
        """The incumbent runs first, to set the bar on EM's own scale."""
        starts = starts if incumbent is None else np.vstack([incumbent, starts])
        hasty = (not self.best or self.best.is_sharp) and not self.ends.has_rival(NEAR)
        n_steps = min(n_steps, self.max_steps)
        return climb(self.objective, self.constraints, starts, n_steps, hasty=hasty)

    def _around(self, runs: Runs, rng: np.random.Generator, n_steps: int = _EM_STEPS) -> Runs:
        leader = runs.points[runs.regular_merit.argmax()]
        return self._climb(leader, self.objective.neighbours(leader, _ROUND - 1, rng), n_steps)

    def _scout(self, starts: Floats, rng: np.random.Generator) -> tuple[Runs, int]:
        """Among many states, a run that is slow to arrive has often wasted one, and moving that
        state is quicker than creeping to the top. Also counts a last, fruitless round of moves."""
        runs = self._climb(None, starts, _SCOUTING_STEPS)
        while not runs.cut_short.any():
            moved = self._around(runs, rng, _SCOUTING_STEPS)
            lead = moved.regular_merit.max()
            if lead <= runs.regular_merit.max() + _LEAP / 5:
                if moved.cut_short.any():
                    return moved, int(lead < moved.merit[0] + _CLOSE)
                return self._climb(None, runs.points), 0
            self.ends.record(runs)
            runs = moved
        return runs, 0

    def _follow(self, climbed: Runs, rng: np.random.Generator | None) -> None:
        """Take a round's most promising runs to the top."""
        before, runs = self.best, climbed.conceded()
        standard = runs.merit[0] if before else np.sort(runs.regular_merit)[-2:][0]
        if before is not None:
            self._polished.append(standard)
            self.ends.lift(standard)
        while rng and (lead := runs.regular_merit.max()) > standard + _LEAP:
            self.ends.record(runs)
            climbed = self._around(runs, rng)
            runs = climbed.conceded()
            standard = max(lead, runs.regular_merit[0])
        self._polish_leaders(runs, standard if before and before.stop == "maximum" else -np.inf)
        best = self.best or self.polish(runs.points[runs.merit.argmax()])
        if runs.cut_short.any() and not best.is_sharp:  # there was no cause for haste
            self.ends.record(runs, ~runs.cut_short)
            self.challenge(climbed.points[runs.cut_short][1 - _ROUND :])
        else:
            self.ends.record(runs)

    def _polish_leaders(self, runs: Runs, bar: float) -> None:
        """Take up to three runs to the top, if they are new and end close to `bar` or above it."""
        merit, tries = runs.regular_merit, 0
        for run in (-merit).argsort():
            if merit[run] <= bar - _CLOSE or tries == 3:
                break
            if all(abs(merit[run] - known) > _SAME for known in self._polished):
                self._polished.append(merit[run])
                tries += 1
                best, summit = self.best, self.polish(runs.points[run])
                if summit.stop == "maximum":
                    bar = max(bar, merit[run])
                    if best and abs(summit.evaluation.loglik - best.evaluation.loglik) < _SAME:
                        runs.merit[run] = bar  # it only stopped early, and is no rival

    def _patience(self) -> int:
        """How many fruitless rounds to allow: most where few runs agree and others end close."""
        n_ends, n_agreeing = len(self.ends), self.ends.n_agreeing
        contested = self.ends.has_rival(10)
        if self.best is not None and self.best.is_sharp and not contested:
            all_used = self.best.evaluation.weight[~self.constraints.fixed].min(initial=1) > 0.5
            return 0 if all_used and n_agreeing >= _ROUND - 1 else 1
        agreed = n_agreeing >= n_ends / 2
        return 20 if contested and not agreed and self._n_stuck < 3 else 3

    def _rank(self, summit: Summit, bonus: float = 0.0) -> tuple[bool, float]:
        """A point on the way to a collapse can be as high as it likes, so it ranks last."""
        top = summit.evaluation
        handicap = self.objective.handicap(top.point[None], top.weight[None])[0]
        return summit.stop != "collapsed", top.loglik - handicap + bonus
