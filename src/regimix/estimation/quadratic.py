"""The log-likelihood near a point, as a quadratic in well-scaled free coordinates.

A parameter that may reach a bound is written as its distance from there, and that as a square. A
maximum on the boundary is then an ordinary maximum at 0, and a boundary point that is no maximum
shows as negative curvature.
"""

from functools import cached_property

import numpy as np

from ..arrays import Flags, Floats
from ..constraints import Constraints
from ..matrices import LARGE, mapped, reaches
from ..objective import Evaluation
from .axes import FLAT, Axes, Principal, Triangular

__all__ = ["FLAT", "Quadratic"]

_NO_DATA = 1e-6  # a parameter with less weight than this is left where it is
_CLIMBING = 0.003  # a step that promises more log-likelihood starts from no maximum


class Quadratic:
    """If `here` lacks the missing information, it is taken in proportion from `guide`."""

    def __init__(
        self,
        here: Evaluation,
        constraints: Constraints,
        guide: Evaluation | None = None,
        held: Flags | None = None,
    ) -> None:
        self.here, self.point = here, here.point
        free, basis = constraints.basis(here.point)
        informed = here.weight @ (basis > 0) > _NO_DATA
        self.uninformed = reaches(basis * ~informed)
        moving = informed if held is None else informed & ~held[free]
        self.free = free[moving]
        self.squared = constraints.closed[self.free]

        bounds, side = constraints.nearest_bounds(self.point)
        self.basis = basis[:, moving] * side[self.free]
        self.distance = ((self.point - bounds) * side)[self.free]
        # The second keeps a point plus its change from rounding to the bound.
        self.least = np.maximum(constraints.margin(bounds)[self.free], 1e-13 * self.distance)
        self.slope = here.score @ self.basis
        self.roots = np.sqrt(self.distance * self.squared)
        self.jacobian = self.basis * np.where(self.squared, 2 * self.roots, 1.0)
        self._score = here.score @ self.jacobian
        self.complete = mapped(here.complete, self.jacobian.T)
        self.complete.flat[:: len(self.free) + 1] -= 2 * self.slope * self.squared
        missing = mapped(_missing(here, guide), self.jacobian.T)
        self.observed = np.subtract(self.complete, missing, out=missing)

    @cached_property
    def axes(self) -> Axes:
        """Triangular ones serve a large model, unless the verdict on a maximum is in doubt."""
        if len(self.free) >= LARGE:
            axes = Triangular(self.complete, self.observed, self.squared)
            climbing = axes.exist and (axes.along(self._score) ** 2).sum() / 2 > _CLIMBING
            if climbing or axes.sharpness > 10 * FLAT:
                return axes
        return Principal(self.complete, self.observed)

    @property
    def curvature(self) -> Floats:
        return self.axes.curvature

    @property
    def sharpness(self) -> float:
        return self.axes.sharpness

    @cached_property
    def gradient(self) -> Floats:
        return self.axes.along(self._score)

    @cached_property
    def loadings(self) -> Floats:
        """The change in the point along each axis."""
        return self.jacobian @ self.axes.change(np.eye(len(self.free)))

    def step(self, radius: float) -> tuple[Floats, float]:
        """The best step of at most `radius` along each axis, and the gain that it promises."""
        newton = self.gradient / np.maximum(self.curvature, 1e-9)
        escaping = self.curvature < -FLAT
        step = np.where(escaping, np.copysign(radius, self.gradient), newton.clip(-radius, radius))
        curvature = np.where(escaping, self.curvature, np.maximum(self.curvature, 0.0))
        return step, float(step @ (self.gradient - 0.5 * curvature * step))

    def point_after(self, step: Floats) -> Floats:
        change = self.axes.change(step)
        squares = np.maximum((self.roots + change) ** 2, self.least)
        return self.point + self.basis @ np.where(self.squared, squares - self.distance, change)

    def on_bounds(self) -> Flags:
        """At a maximum: for each free parameter, whether it belongs exactly on its bound."""
        count = self.roots**2 * abs(self.complete.diagonal()) / 4  # expected events that it allows
        # At 0 the slope supplies all of the curvature; inside, where the slope vanishes, none.
        pressed = -2 * self.slope > 0.6 * abs(self.observed.diagonal())
        return self.squared & ((pressed & (count < 0.01)) | (count < 1e-7))


def _missing(here: Evaluation, guide: Evaluation | None) -> Floats:
    if here.missing is not None:
        return here.missing
    assert guide is not None
    assert guide.missing is not None
    now, then = abs(here.complete.diagonal()), abs(guide.complete.diagonal())
    scale = np.sqrt(now / np.where(then > 0, then, np.inf))
    return guide.missing * scale * scale[:, None]
