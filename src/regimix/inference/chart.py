"""Coordinates without constraints, in which a maximum is the origin and its Hessian is -I."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..arrays import Floats
from ..constraints import Constraints
from ..estimation.em import admissible
from ..estimation.quadratic import FLAT, Quadratic
from ..objective import Evaluation, Objective, Scores
from .scales import Roots


@dataclass(frozen=True)
class Chart:
    objective: Objective
    constraints: Constraints
    top: Evaluation
    map: Callable[[Callable[[Any], Any], Sequence[Any]], Iterator[Any]]  # an engine's

    def points(self, x: Floats) -> Floats:
        return self.constraints.normalise(self.roots.values(self._origin + x @ self.tangent.T))

    def evaluate(self, scores: Scores, x: Floats) -> tuple[Floats, Floats]:
        """The log-likelihoods, with -inf outside the model, and their gradients in `x`."""
        roots = self._origin + x @ self.tangent.T
        loose = self.roots.values(roots)
        points = self.constraints.normalise(loose)
        allowed = admissible(self.objective, self.constraints, points)
        loglik, score = scores(np.where(allowed[:, None], points, self.top.point))
        score = self.constraints.before_normalising(loose, score * ~self.constraints.fixed)
        gradient = score * self.roots.slope(roots) @ self.tangent
        allowed &= np.isfinite(loglik) & np.isfinite(gradient).all(axis=1)
        return np.where(allowed, loglik, -np.inf), np.where(allowed[:, None], gradient, 0.0)

    def off_bounds(self, x: Floats, distance: float) -> Floats:
        """`x`, moved about that far from any bound that it lies on. There, no gradient shows the
        way off."""
        length = np.linalg.norm(self.tangent, axis=1) + 1e-300
        roots, moved = self._origin + x @ self.tangent.T, x.copy()
        # The root of a bound is 0, or for an upper one a right angle.
        gaps = (
            np.where(self.roots.two, (roots + np.pi / 4) % (np.pi / 2) - np.pi / 4, roots) / length
        )
        for row, gap in zip(moved, gaps, strict=True):
            if (
                close := (abs(gap) < distance / 2) & self.constraints.closed & (length > 1e-200)
            ).any():
                row += np.linalg.lstsq(
                    self.tangent[close] / length[close, None],
                    np.copysign(distance, gap[close]),
                    rcond=1e-6,
                )[0]
        return moved

    @cached_property
    def roots(self) -> Roots:
        """A probability needs no upper bound, as its distribution is scaled to sum to 1."""
        parameters = self.constraints.parameters
        return Roots(
            [
                replace(p, support="nonnegative") if p.support == "probability" else p
                for p in parameters
            ]
        )

    @cached_property
    def tangent(self) -> Floats:
        """(parameters, d): the change in each parameter's root along each coordinate."""
        model, slope = Quadratic(self.top, self.constraints), self.roots.slope(self._origin)
        axes = model.loadings / np.sqrt(np.where(model.curvature < FLAT, 0.01, model.curvature))
        return axes / np.where(slope == 0, np.inf, slope)[:, None]

    @property
    def centre(self) -> Floats:
        return np.zeros((1, self.tangent.shape[1]))

    @cached_property
    def _origin(self) -> Floats:
        return self.roots.of(self.top.point)
