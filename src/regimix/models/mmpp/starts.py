"""Starting points, borrowed from a hidden Markov model of exponential gaps.

In state i something happens at the rate of events plus that of switches. Taking that as the
exponential's rate, and an event as a move from i to i, turns either model's point into the other's.
"""

import numpy as np

from ...arrays import Floats
from ...families import Exponential
from .. import points as hmm_points
from ..series import Series
from ..starts import Proposals
from .layout import Layout

_SLOWER = 0.1  # switches about as frequent as events blur the states, and EM then only creeps


class Starts:
    def __init__(self, layout: Layout, series: Series) -> None:
        pooled = Exponential(1 / (np.nan_to_num(series.columns[0]).mean() or 1.0))
        self.layout, self.twin = layout, hmm_points.Layout(pooled, layout.n_states, False, True)
        self.proposals = Proposals(self.twin, series)

    def anywhere(self, count: int, rng: np.random.Generator) -> Floats:
        points = self._adopted(self.proposals.starts(count, rng))
        points[:, : len(self.layout.origins)] *= _SLOWER
        return points

    def near(self, point: Floats, count: int, rng: np.random.Generator) -> Floats:
        switches, rate, initial = self.layout.split(point)
        total = (switches.sum(axis=1) + rate)[:, None]
        twin = self.twin.join((switches + np.diag(rate)) / total, total, initial)
        return self._adopted(self.proposals.neighbours(twin, count, rng))

    def _adopted(self, twins: Floats) -> Floats:
        """Where constraints name the states, every other point has them in order of rate."""
        transition, total, initial = self.twin.split(twins)
        flows = transition * total
        points = self.layout.join(flows, flows.diagonal(0, 1, 2), initial)
        for point in points[::2] if self.layout.numbering.penalty else ():
            point[:] = point[self.layout.relabelling(self.layout.locations(point).argsort())]
        return points
