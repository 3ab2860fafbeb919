"""The log-likelihood near a point, as a quadratic in well-scaled free coordinates.

A parameter that may reach a bound is written as its distance from there, and that as a square. A
maximum on the boundary is then an ordinary maximum at 0, and a boundary point that is no maximum
shows as negative curvature.

The axes are scaled so that the complete-data information is the identity. A step is then measured
in standard errors, and each axis's curvature is the share of that information which the data
really holds: a number from 0 to 1 at a maximum, whatever the units.
"""

import numpy as np

from ..arrays import Flags, Floats
from ..constraints import Constraints
from ..objective import Evaluation

FLAT = 2e-5  # a smaller curvature cannot be told from 0
_NO_DATA = 1e-6  # a parameter with less weight than this is left where it is


class Quadratic:
    """If `here` lacks the missing information, it is taken in proportion from `guide`."""

    def __init__(
        self,
        here: Evaluation,
        constraints: Constraints,
        guide: Evaluation | None = None,
        held: Flags | None = None,
    ) -> None:
        self.point = here.point
        free, basis = constraints.basis(here.point)
        informed = here.weight @ (basis > 0) > _NO_DATA
        self.uninformed = basis[:, ~informed].any(axis=1)
        moving = informed if held is None else informed & ~held[free]
        self.free, self.basis = free[moving], basis[:, moving]
        self.squared = constraints.closed[self.free]

        bounds, side = constraints.nearest_bounds(self.point)
        self.bounds, self.side = bounds[self.free], side[self.free]
        self.basis *= self.side
        self.distance = (self.point[self.free] - self.bounds) * self.side
        # The second keeps a point plus its change from rounding to the bound.
        self.least = np.maximum(constraints.margin(bounds)[self.free], 1e-13 * self.distance)
        self.slope = here.score @ self.basis
        self.roots = np.sqrt(self.distance * self.squared)
        stretch = np.where(self.squared, 2 * self.roots, 1.0)
        jacobian = self.basis * stretch
        self.complete = jacobian.T @ here.complete @ jacobian - np.diag(
            2 * self.slope * self.squared
        )
        self.observed = self.complete - jacobian.T @ _missing(here, guide) @ jacobian

        scale = np.sqrt(abs(self.complete.diagonal())) + 1e-150
        sizes, directions = np.linalg.eigh(self.complete / scale / scale[:, None])
        whitening = directions / np.sqrt(np.maximum(abs(sizes), 1e-15)) / scale[:, None]
        self.curvature, rotation = np.linalg.eigh(whitening.T @ self.observed @ whitening)
        self.sharpness = self.curvature.min(initial=1.0)
        self.axes = whitening @ rotation
        self.gradient = (self.slope * stretch) @ self.axes
        self.loadings = jacobian @ self.axes  # the change in the point along each axis

    def step(self, radius: float) -> tuple[Floats, float]:
        """The best step of at most `radius` along each axis, and the gain that it promises."""
        newton = self.gradient / np.maximum(self.curvature, 1e-9)
        escaping = self.curvature < -FLAT
        step = np.where(escaping, np.copysign(radius, self.gradient), newton.clip(-radius, radius))
        curvature = np.where(escaping, self.curvature, np.maximum(self.curvature, 0.0))
        return step, float(step @ (self.gradient - 0.5 * curvature * step))

    def point_after(self, step: Floats) -> Floats:
        change = self.axes @ step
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
