"""Axes along which the observed information is diagonal, so that each can be stepped alone."""

from typing import Protocol

import numpy as np

from ..arrays import Flags, Floats
from ..matrices import Cholesky

FLAT = 2e-5  # a smaller curvature cannot be told from 0
_LEAST_SIZE = 1e-8  # scaling a direction with less information up to 1 would magnify its rounding
_DAMPING = 0.0, 0.003, 0.02, 0.1, 0.5, 3.0  # shares of the complete information to add, in turn


class Axes(Protocol):
    curvature: Floats  # the observed information along each
    sharpness: float  # the least share of the complete-data information that the data holds

    def along(self, slope: Floats) -> Floats:
        """A gradient in the coordinates, as one along the axes."""

    def change(self, steps: Floats) -> Floats:
        """Steps along the axes, as changes in the coordinates."""

    def inverse(self) -> Floats:
        """The inverse of the observed information, leaving out the flat axes."""


class Principal:
    """Scaled so that the complete-data information is the identity.

    A step is then measured in standard errors, and each axis's curvature is the share of that
    information which the data really holds: from 0 to 1 at a maximum, whatever the units.
    """

    def __init__(self, complete: Floats, observed: Floats) -> None:
        scale = np.sqrt(abs(complete.diagonal())) + 1e-150
        sizes, directions = np.linalg.eigh(complete / scale / scale[:, None])
        whitening = directions / np.sqrt(np.maximum(abs(sizes), _LEAST_SIZE)) / scale[:, None]
        self.curvature, rotation = np.linalg.eigh(whitening.T @ observed @ whitening)
        self.sharpness = float(self.curvature.min(initial=1.0))
        self._axes = whitening @ rotation

    def along(self, slope: Floats) -> Floats:
        return slope @ self._axes

    def change(self, steps: Floats) -> Floats:
        return self._axes @ steps

    def inverse(self) -> Floats:
        curved = self.curvature >= FLAT
        errors = self._axes[:, curved] / np.sqrt(self.curvature[curved])
        return errors @ errors.T


class Triangular:
    """From Cholesky's factor, at a twentieth of the cost. They cannot single out a flat direction.

    Where the function is not concave they only guide a climb, and have no `sharpness`: a
    coordinate that curves upwards is an axis of its own, and the others are damped.
    """

    def __init__(self, complete: Floats, observed: Floats, squared: Flags) -> None:
        size = abs(complete.diagonal()) + 1e-300
        rising = squared & (observed.diagonal() < -FLAT * size)
        self.curvature = np.where(rising, observed.diagonal() / size, 1.0)
        for damping in _DAMPING:
            matrix = observed + damping * complete if damping else observed.copy()
            matrix[rising] = matrix[:, rising] = 0.0
            matrix[rising, rising] = size[rising]
            self._factor = Cholesky(matrix)
            if self._factor.exists:
                break
        self.exist = self._factor.exists
        self.sharpness = 0.0 if damping or rising.any() else self._least_share(complete)

    def along(self, slope: Floats) -> Floats:
        return self._factor.solve(slope)

    def change(self, steps: Floats) -> Floats:
        return self._factor.solve(steps, transposed=True)

    def inverse(self) -> Floats:
        return self._factor.inverse()

    def _least_share(self, complete: Floats) -> float:
        """By the power method, which is quickest where it matters: at a nearly flat direction."""
        step, growth = np.random.default_rng(0).standard_normal(len(complete)), 1.0
        for _ in range(6):
            step = self.along(self._factor.times(complete, self.change(step)))
            growth = float(np.linalg.norm(step))
            step /= growth
        return 1 / growth
