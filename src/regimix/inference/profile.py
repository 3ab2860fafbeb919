"""Profile-likelihood intervals, for any function of the parameters.

A quantity is followed as u: its distance from the estimate on the root scale, in standard errors.
"""

from dataclasses import replace

import numpy as np

from ..arrays import Flags, Floats, Integers
from ..parameters import bounds_of
from .chart import Chart
from .quantities import Quantities
from .scales import Roots
from .walks import CLOSE, NEAR, Walk, follow

_FAR = 300.0  # in standard errors: an end this far out has no bound
_STEP = 1e-3


class Profile:
    def __init__(self, chart: Chart, quantities: Quantities) -> None:
        # A value such as a dwell time can be infinite, so follow its reciprocal.
        low, high = bounds_of(quantities.parameters)
        self.chart, self.quantities = chart, quantities
        self.inverted = np.isinf(high) & ((low > 0) | ((low == 0) & np.isinf(quantities.estimate)))
        ranges = zip(quantities.parameters, self.inverted, 1 / low, strict=True)
        self.roots = Roots(
            [replace(p, limits=(0.0, top)) if flip else p for p, flip, top in ranges]
        )
        self.centre = self._roots_at(chart.centre)[0]
        gradient = self._slopes(chart.off_bounds(chart.centre, 10 * _STEP))[1][0]
        self.se = np.linalg.norm(gradient, axis=0)
        self.directions = (gradient / (self.se + 1e-300)).T
        bounds = self.roots.of(np.array([self.roots.low, self.roots.high]))
        self.room = abs(np.sort(bounds, axis=0) - self.centre) / (self.se + 1e-300)  # down, up

    def quadratic(self, depth: Floats) -> Floats:
        """(2, quantities): the ends if each profile were a parabola in u, down to `depth`."""
        return self._ends(np.minimum(depth, self.room) * [[-1], [1]])

    def exact(self, wanted: Flags, depth: Floats) -> Floats:
        """(2, quantities): where the root of twice the fall in each wanted profile is `depth`."""
        # Quantities that move as one, such as a probability and its complement, share their ends.
        usable = wanted & (self.se > 0)
        cosines = np.nan_to_num(self.directions) @ np.nan_to_num(self.directions[usable]).T
        alike = (abs(cosines) > 1 - 1e-9) & np.isclose(depth[:, None], depth[usable], rtol=1e-3)
        ends = np.full((2, len(wanted)), np.nan)
        if not usable.any():
            return ends
        leader = np.flatnonzero(usable)[alike.argmax(axis=1)]
        leaders = np.unique(leader[usable])
        which, sign = np.tile(leaders, 2), np.repeat([-1.0, 1.0], len(leaders))
        walks = self._walk(which, sign, depth[which])

        x, root = np.array([walk.x for walk in walks]), np.array([walk.root for walk in walks])
        open_ended = np.array([walk.is_open for walk in walks])
        u = (self._roots_at(x) - self.centre) / (self.se + 1e-300)
        u = np.where(open_ended[:, None] & (abs(u) > _FAR / 10), u * np.inf, u)
        own = leaders.searchsorted(leader[usable]) + np.array([[0], [len(leaders)]])
        ends[:, usable] = np.sort(u[own, usable], axis=0)
        # A profile can have several branches, and another quantity's walk may have found a longer.
        seen = np.where((root[:, None] < depth + CLOSE) & np.isfinite(u), u, 0.0)
        lower, upper = np.minimum(ends[0], seen.min(axis=0)), np.maximum(ends[1], seen.max(axis=0))
        return self._ends(np.array([lower, upper]))

    def _walk(self, which: Integers, sign: Floats, depth: Floats) -> list[Walk]:
        """To an end of each of the quantities `which`, on the side of its `sign`."""
        room, scale = self.room[(sign > 0).astype(int), which], sign / self.se[which]
        room = np.where(np.isfinite(room), room, _FAR)
        walks = list(map(Walk, self.directions[which], depth, room))

        def distance(x: Floats, ends: Integers) -> tuple[Floats, Floats]:
            (roots, slopes), rows, own = self._slopes(x), np.arange(len(ends)), which[ends]
            u = (roots[rows, own] - self.centre[own]) * scale[ends]
            return u, slopes[rows, :, own] * scale[ends, None]

        follow(self.chart, walks, distance)
        return walks

    def _ends(self, u: Floats) -> Floats:
        """Values for the least and the greatest u."""
        reached = abs(u) > np.minimum(self.room - NEAR, _FAR * 1e6)
        bounds = np.array([self.roots.low, self.roots.high])
        bounds = np.where(self.roots.span > 0, bounds, bounds[::-1])
        values = np.where(reached, bounds, self.roots.values(self.centre + u * self.se))
        return np.sort(np.where(self.inverted, 1 / values, values), axis=0)

    def _roots_at(self, x: Floats) -> Floats:
        reported = self.chart.objective.reported(self.chart.points(x))
        values = self.quantities.at(reported)
        return self.roots.of(np.where(self.inverted, 1 / values, values))

    def _slopes(self, x: Floats) -> tuple[Floats, Floats]:
        """Every quantity's root (points, quantities), and its slopes (points, d, quantities)."""
        n, d = x.shape
        stencil = x[:, None] + _STEP * np.vstack([np.zeros(d), np.eye(d), -np.eye(d)])
        roots = self._roots_at(stencil.reshape(n * (2 * d + 1), d)).reshape(n, 2 * d + 1, -1)
        return roots[:, 0], (roots[:, 1 : d + 1] - roots[:, d + 1 :]) / (2 * _STEP)
