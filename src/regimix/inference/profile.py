"""Profile-likelihood intervals, for any function of the parameters.

Write u for a quantity's distance from its estimate, on the root scale and in standard errors. A
maximum of `loglik - STIFFNESS (u - target)² / 2` lies on u's profile, whose slope there is the pull
of that spring. Newton's method on the root of the deviance then moves the target, until the
deviance is the one asked for. All the ends climb at once.
"""

from dataclasses import replace

import numpy as np

from ..arrays import Flags, Floats, Integers
from ..estimation.ascent import ascend
from ..parameters import bounds_of
from .chart import Chart
from .quantities import Quantities
from .scales import Roots

_STIFFNESS = 20.0
_NEAR = 0.03  # in standard errors: an end this close to a bound is on it...
_FAR = 300.0  # ...and one this far out has no bound
_CLOSE = 2e-3  # in the root of the deviance
_MOST_TARGETS = 30
_STEP = 1e-3


class Profile:
    def __init__(self, chart: Chart, quantities: Quantities) -> None:
        # A value such as a dwell time can be infinite, so follow its reciprocal.
        low, high = bounds_of(quantities.parameters)
        self.chart, self.quantities, self.inverted = chart, quantities, (low > 0) & np.isinf(high)
        pairs = zip(quantities.parameters, self.inverted, strict=True)
        self.roots = Roots(
            [replace(p, limits=(0.0, 1 / p.bounds[0])) if flip else p for p, flip in pairs]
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
        x, root, open_ended = self._walk(which, sign, depth[which])

        u = (self._roots_at(x) - self.centre) / (self.se + 1e-300)
        u = np.where(open_ended[:, None] & (abs(u) > _FAR / 10), u * np.inf, u)
        own = leaders.searchsorted(leader[usable]) + np.array([[0], [len(leaders)]])
        ends[:, usable] = np.sort(u[own, usable], axis=0)
        # A profile can have several branches, and another quantity's walk may have found a longer.
        seen = np.where((root[:, None] < depth + _CLOSE) & np.isfinite(u), u, 0.0)
        return self._ends(
            np.array([np.minimum(ends[0], seen.min(axis=0)), np.maximum(ends[1], seen.max(axis=0))])
        )

    def _walk(self, which: Integers, sign: Floats, depth: Floats) -> tuple[Floats, Floats, Flags]:
        """Each end's coordinates, the root there, and whether that never got as far as `depth`."""
        chart, n = self.chart, len(which)
        room = self.room[(sign > 0).astype(int), which]
        room = np.where(np.isfinite(room), room, _FAR)
        towards = self.directions[which]
        inverse = np.eye(towards.shape[1]) - towards[:, None] * towards[..., None] / (
            1 + 1 / _STIFFNESS
        )
        x, x_inside = np.zeros((2, *towards.shape))
        u, root, inside, root_inside = np.zeros((4, n))
        stride, first_inverse = 2 * depth, inverse.copy()  # how far to go beyond `inside` at once
        target = np.minimum(depth * (1 + 1 / _STIFFNESS), room)
        live = np.flatnonzero(room > _NEAR)

        def distance(x: Floats, ends: Integers) -> tuple[Floats, Floats]:
            roots, slopes = self._slopes(x)
            own, scale = which[ends], sign[ends] / self.se[which[ends]]
            rows = np.arange(len(ends))
            return (roots[rows, own] - self.centre[own]) * scale, slopes[rows, :, own] * scale[
                :, None
            ]

        def sprung(x: Floats, climbs: Integers) -> tuple[Floats, Floats]:
            loglik, gradient = chart.evaluate(chart.objective.scores, x)
            u, slope = distance(x, live[climbs])
            stretch = target[live[climbs]] - u
            value = loglik - chart.top.loglik - _STIFFNESS * stretch**2 / 2
            gradient += np.nan_to_num(_STIFFNESS * stretch[:, None] * slope)
            return np.where(np.isnan(value), -np.inf, value), gradient

        for _ in range(_MOST_TARGETS):
            if not len(live):
                break
            moved, curvature = chart.off_bounds(x[live], 0.1), inverse[live]
            value = ascend(sprung, moved, curvature, 1e-6, 40)[0]
            x[live], inverse[live], u[live] = moved, curvature, distance(moved, live)[0]
            pull = _STIFFNESS * (target - u)
            root[live] = np.sqrt(np.maximum(-2 * value - pull[live] ** 2 / _STIFFNESS, 1e-12))

            is_live, advance = np.isin(np.arange(n), live), np.nan_to_num(u - inside, nan=0.0)
            within = is_live & (root < depth + _CLOSE) & (advance > 0)
            newton = u + (depth - root) * root / np.maximum(pull, 1e-9)
            near = (root < 1.3 * depth) & (advance > 1e-3) & (newton > inside)
            stride = np.where(
                within & near,
                np.maximum(3 * advance, stride),
                np.where(near, advance, np.minimum(stride, target - inside) / 3),
            )
            inside[within], root_inside[within], x_inside[within] = (
                u[within],
                root[within],
                x[within],
            )
            ended = (root_inside > depth - _CLOSE) | (inside > room - _NEAR) | (stride < _CLOSE)
            live = live[~ended[live]]

            goal = np.where(near, np.minimum(newton, inside + stride), inside + stride)
            lean = np.where(
                near, pull.clip(0) * np.where(goal == newton, depth / root, 1), root_inside
            )
            target[live] = np.minimum(goal + lean / _STIFFNESS, room)[live]
            x[~near], inverse[~near] = x_inside[~near], first_inverse[~near]
        return x_inside, root_inside, (inside > room - _NEAR) & (room > _NEAR)

    def _ends(self, u: Floats) -> Floats:
        """Values for the least and the greatest u."""
        reached = abs(u) > np.minimum(self.room - _NEAR, _FAR * 1e6)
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
