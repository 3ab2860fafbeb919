"""Where a search's runs have ended, which shows how far its best can be trusted."""

from dataclasses import dataclass, field

import numpy as np

from ..arrays import Flags, Floats
from .em import Runs

_AGREEING = 0.1  # in log-likelihood


@dataclass
class Ends:
    merits: Floats = field(default_factory=lambda: np.empty(0))
    points: list[Floats] = field(default_factory=list)
    highest_collapse: float = -np.inf

    def __len__(self) -> int:
        return len(self.points)

    def record(self, runs: Runs, which: Flags = True) -> None:
        regular = which & ~runs.collapsed & np.isfinite(runs.merit)
        self.merits = np.concatenate([self.merits, runs.merit[regular]])
        self.points += list(runs.points[regular])
        self.highest_collapse = runs.merit[runs.collapsed].max(initial=self.highest_collapse)

    def lift(self, top: float) -> None:
        """The best runs may have stopped short of their `top`. They are no rivals of it."""
        best = self._gaps == 0
        self.merits[best] = np.maximum(self.merits[best], top)

    @property
    def n_agreeing(self) -> int:
        return int(np.count_nonzero(self._gaps < _AGREEING))

    def has_rival(self, margin: float) -> bool:
        return bool(((self._gaps > _AGREEING) & (self._gaps < margin)).any())

    def rivals(self, margin: float, count: int) -> list[Floats]:
        """A point on each other hill that is at most `margin` below the best."""
        gaps, found, last = self._gaps, [], 0.0
        for end in gaps.argsort(kind="stable"):
            if last + 0.5 < gaps[end] < margin:
                found.append(self.points[end])
                last = gaps[end]
        return found[:count]

    @property
    def _gaps(self) -> Floats:
        return self.merits.max(initial=-np.inf) - self.merits
