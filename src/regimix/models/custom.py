"""Rydén's general parametrisation: the likelihood of a model that is any function of φ."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ..arrays import Flags, Floats
from ..objective import FINE, Evaluation, Objective, Scores, Variability
from ..parameters import Parameter, bounds_of
from .hmm import HMM
from .likelihood import Likelihood
from .passes import Passes

_STEP = 1e-2  # of the differences, in standard errors


def own_parameter(name: str, low: float, high: float) -> Parameter:
    bounded = math.isfinite(low) or math.isfinite(high)
    return Parameter(name, "unit" if bounded else "real", limits=(low, high))


@dataclass
class Custom(Objective):
    """Only the small map from φ to the model's point is differenced. Its passes stay exact."""

    inner: Likelihood
    build: Callable[..., HMM]
    parameters: list[Parameter]
    steps: Floats

    def __post_init__(self) -> None:
        self.n_rows, self.overhead = self.inner.n_rows, 6e4 * len(self.parameters)
        self._low, self._high = bounds_of(self.parameters)

    def model(self, phi: Floats) -> HMM:
        return self.build(**{p.name: x for p, x in zip(self.parameters, phi.tolist(), strict=True)})

    def evaluate(self, point: Floats, *, missing: bool, precision: float = FINE) -> Evaluation:
        here = self.inner.evaluate(self._image(point), missing=missing, precision=precision)
        J = self._slope(self._image, point)
        for n in np.flatnonzero(np.isnan(J).any(axis=0)):
            raise ValueError(
                f"`build` gives no valid model near {self.parameters[n].name} = {point[n]:g}. "
                "Give that parameter `bounds`, or another start."
            )
        complete = J.T @ here.complete @ J
        # No step is in absolute units: each follows the standard error that it has just shown.
        wanted = _STEP / np.sqrt(np.maximum(abs(complete.diagonal()), 1e-300))
        self.steps = wanted.clip(self.steps / 100, np.maximum(self.steps, 1e-4 * abs(point)) * 10)
        bend = self._slope(lambda phi: here.score @ self._slope(self._image, phi), point)
        bend = np.nan_to_num(bend)  # in a corner of the valid models
        weight = (here.weight[:, None] * (J != 0)).max(axis=0)
        unseen = None if here.missing is None else J.T @ here.missing @ J
        return Evaluation(
            point, here.loglik, here.score @ J, weight, complete - (bend + bend.T) / 2, unseen
        )

    def collapsed(self, points: Floats) -> Flags:
        images = self._images(points)
        invalid: Flags = np.isnan(images).any(axis=1)
        invalid[~invalid] = self.inner.collapsed(images[~invalid])
        return invalid

    def scores(self, points: Floats) -> tuple[Floats, Floats]:
        return self._through(self.inner.scores)(points)

    def abreast(self, objectives: Sequence[Self]) -> Scores:
        return self._through(self.inner.abreast([one.inner for one in objectives]))

    def sandwich(self, point: Floats, axes: Floats) -> Variability:
        return self.inner.sandwich(*self.underlying(point, axes)[1:])

    def expected(self, point: Floats, axes: Floats, rng: np.random.Generator) -> Floats:
        return self.inner.expected(*self.underlying(point, axes)[1:], rng)

    def simulated(self, point: Floats, rng: np.random.Generator) -> Self:
        return replace(self, inner=self.inner.simulated(self._image(point), rng))

    def on_data_of(self, other: "Likelihood | Custom") -> Self:
        return replace(self, inner=self.inner.on_data_of(other))

    def split(self, block: int | None) -> Self:
        return replace(self, inner=self.inner.split(block))

    def underlying(self, point: Floats, axes: Floats) -> tuple[Likelihood, Floats, Floats]:
        """The model's own likelihood, with a point and axes in its terms."""
        return self.inner, self._image(point), self._slope(self._image, point) @ axes

    @property
    def passes(self) -> Passes:
        return self.inner.passes

    def reported(self, points: Floats) -> Floats:
        return np.hstack([points, self._images(points)])

    def reported_slope(self, point: Floats) -> Floats:
        return np.vstack([np.eye(len(point)), self._slope(self._image, point)])

    def _through(self, scores: Scores) -> Scores:
        def composed(points: Floats) -> tuple[Floats, Floats]:
            loglik, score = scores(self._images(points))
            slopes = np.array([self._slope(self._image, point) for point in points])
            return loglik, (score[:, None] @ slopes)[:, 0]

        return composed

    def _images(self, points: Floats) -> Floats:
        size = self.inner.layout.initials.stop
        return np.array([self._image(point) for point in points]).reshape(-1, size)

    def _image(self, phi: Floats) -> Floats:
        """The model's point, or NaN where φ gives no model."""
        try:
            return self.model(phi).point
        except (ValueError, ArithmeticError):
            return np.full(self.inner.layout.initials.stop, np.nan)

    def _slope(self, function: Callable[[Floats], Floats], phi: Floats) -> Floats:
        """(outputs, φ), from two more values along each axis, on a side where there is a model."""
        steps = np.minimum(np.maximum(self.steps, 1e-9 * abs(phi)), (self._high - self._low) / 1e3)
        below, above = phi - self._low, self._high - phi

        def along(n: int, move: Floats) -> Floats:
            if min(below[n], above[n]) > 100 * steps[n]:
                slope = (function(phi + move) - function(phi - move)) / (2 * steps[n])
                if np.isfinite(slope).all():
                    return slope
            here = function(phi)
            for side in np.copysign(0.01, above[n] - below[n]) * np.array([1, -1, 1e-4, -1e-4]):
                near, far = (function(phi + k * side * move) - here for k in (1, 2))
                if np.isfinite(slope := (4 * near - far) / (2 * side * steps[n])).all():
                    break
            return slope

        return np.array([along(n, move) for n, move in enumerate(np.diag(steps))]).T
