"""Walk along profiles of the likelihood, all at once, until each has fallen far enough.

Write u for a quantity's distance from its estimate, in standard errors. A maximum of
`loglik - STIFFNESS (u - target)² / 2` lies on u's profile, whose slope there is the pull of that
spring. Newton's method on the root of the deviance then moves the target.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from ..arrays import Floats, Integers
from ..estimation.ascent import ascend
from .chart import Chart

NEAR = 0.03  # in standard errors: an end this close to a bound is on it
CLOSE = 2e-3  # in the root of the deviance
_STIFFNESS = 20.0
_MOST_TARGETS = 30

Distance = Callable[[Floats, Integers], tuple[Floats, Floats]]  # (x, which walks) -> u, its slope


@dataclass
class Walk:
    """One end of one interval. `x`, `u` and `root` are of the farthest point found inside it."""

    direction: Floats  # in which u first moves
    depth: float  # the root of the deviance at the end
    room: float  # how far u can go
    u: float = 0.0
    root: float = 0.0

    def __post_init__(self) -> None:
        self.x = np.zeros(len(self.direction))
        self.stride = 2 * self.depth  # how far to go on at once
        self._aim(self.depth, pull=self.depth)
        self._restart()

    @property
    def is_open(self) -> bool:
        """Whether it has run out of room before the profile fell far enough."""
        return self.u > self.room - NEAR

    @property
    def is_over(self) -> bool:
        return self.is_open or self.root > self.depth - CLOSE or self.stride < CLOSE

    def arrive(self, x: Floats, inverse: Floats, u: float, value: float) -> None:
        """Take in a maximum of the sprung likelihood, and choose the next target."""
        pull, advance = _STIFFNESS * (self.target - u), u - self.u
        root = math.sqrt(max(-2 * value - pull**2 / _STIFFNESS, 1e-12))
        newton = u + (self.depth - root) * root / max(pull, 1e-9)
        inside = root < self.depth + CLOSE and advance > 0
        on_course = root < 1.3 * self.depth and advance > 1e-3 and newton > self.u
        if on_course:
            self.stride = max(3 * advance, self.stride) if inside else advance
        else:  # it has stalled, or jumped to a worse branch
            self.stride = min(self.stride, self.target - self.u) / 3
        if inside:
            self.x, self.u, self.root = x, u, root
        if not on_course:
            self._aim(self.u + self.stride, pull=self.root)
            self._restart()
            return
        self.start, self.inverse = x, inverse
        if newton < self.u + self.stride:
            self._aim(newton, pull=max(pull, 0.0) * self.depth / root)
        else:
            self._aim(self.u + self.stride, pull=max(pull, 0.0))

    def _aim(self, goal: float, pull: float) -> None:
        self.target = min(goal + pull / _STIFFNESS, self.room)

    def _restart(self) -> None:
        spring = np.outer(self.direction, self.direction) / (1 + 1 / _STIFFNESS)
        self.start, self.inverse = self.x, np.eye(len(self.x)) - spring


def follow(chart: Chart, walks: list[Walk], distance: Distance) -> None:
    def sprung(live: Integers, x: Floats, climbs: Integers) -> tuple[Floats, Floats]:
        loglik, gradient = chart.evaluate(chart.objective.scores, x)
        u, slope = distance(x, live[climbs])
        stretch = np.array([walks[n].target for n in live[climbs]]) - u
        value = loglik - chart.top.loglik - _STIFFNESS * stretch**2 / 2
        gradient += np.nan_to_num(_STIFFNESS * stretch[:, None] * slope)
        return np.where(np.isnan(value), -np.inf, value), gradient

    for _ in range(_MOST_TARGETS):
        if not len(live := np.flatnonzero([not walk.is_over for walk in walks])):
            return
        x = chart.off_bounds(np.array([walks[n].start for n in live]), 0.1)
        inverse = np.array([walks[n].inverse for n in live])
        values = ascend(partial(sprung, live), x, inverse, 1e-6, 40)[0]
        for n, *found in zip(live, x, inverse, distance(x, live)[0], values, strict=True):
            walks[n].arrive(*found)
