"""Derivatives of a NumPy log density on tiles, by central differences.

No step is in absolute units: each is sized to change the log density by about `_CHANGE` at rows
that are typical of its state. NumPy is quickest along a long last axis, so lanes come before steps.
"""

from collections.abc import Callable, Iterator
from itertools import combinations
from typing import Any

import numpy as np

from ..arrays import Floats
from ..kernels.vector_math import LANES
from ..parameters import Parameter, bounds_of

_CHANGE = 1e-3  # the error is about its square, and rounding about 1e-15 over its square
_HOPELESS = -1e20  # a row with a lower log density has no weight, and its score would overflow
_TYPICAL = 4.0  # how far a typical row's log density may lie below the highest
_N_TYPICAL = 8
_CELLS = 1 << 16  # values worked out in one call, so that they stay in the cache


class Differences:
    """`table` is (r, k, 16) and `values` is (steps, 16). A missing row has derivatives of 0."""

    def __init__(
        self,
        function: Callable[..., Any],
        entries: tuple[Parameter, ...],
        table: Floats,
        values: Floats,
    ) -> None:
        self.function, self.entries = function, entries
        self.point = table.swapaxes(0, 1)[..., None]  # (k, r, 16, 1), as steps and centres are
        self.low, self.high = np.reshape(bounds_of(entries), (2, -1, 1, 1, 1))
        self.y = values.T.copy()
        self.seen = self.y == self.y
        self.y[~self.seen] = self.y.flat[self.seen.argmax()]
        self.log_density = np.empty((len(table), *self.y.shape))
        for steps in self._pieces(1):
            self.log_density[..., steps] = self._at(self.point, self.y[:, steps], -np.inf)
        self.log_density[:, ~self.seen] = 0.0

    def derivatives(self) -> Iterator[tuple[slice, Floats, Floats]]:
        """Some steps at a time, the scores (k, r, 16, steps) and Hessians (k, k, r, 16, steps)."""
        k, step = len(self.point), self._step()
        pairs, centre = list(combinations(range(k), 2)), self._centre(step)
        moves = np.array([*np.eye(k), *(np.eye(k)[[a, b]].sum(axis=0) for a, b in pairs)])
        for steps in self._pieces(2 * len(moves) + 1):
            slope, bend = self._differences(centre, step, moves, self.y[:, steps])
            hessian = np.empty((k, k, *bend.shape[1:]))
            hessian[range(k), range(k)] = bend[:k]
            for both, (a, b) in zip(bend[k:], pairs, strict=True):
                hessian[a, b] = hessian[b, a] = (both - bend[a] - bend[b]) / 2
            per_step = self.seen[:, steps] / step
            hessian *= per_step / step[:, None]
            score = slope * per_step
            if (centre != self.point).any():
                score += (hessian * (self.point - centre)).sum(axis=1)
            yield steps, score, hessian

    def _step(self) -> Floats:
        density = np.where(self.seen, self.log_density, -np.inf)
        typical = density > density.max(axis=2, keepdims=True) - _TYPICAL
        rows = (~typical).argsort(axis=2, kind="stable")[..., :_N_TYPICAL]
        y, typical = np.take_along_axis(self.y[None], rows, 2), np.take_along_axis(typical, rows, 2)

        size = np.where(self.point == 0, 1.0, abs(self.point))
        positive = np.reshape(
            [entry.support == "positive" for entry in self.entries], (-1, 1, 1, 1)
        )
        step, longest = size * _CHANGE, np.where(positive, size, self.high - self.low) / 100
        for _ in range(12):
            slope, bend = self._differences(self._centre(step), step, np.eye(len(step)), y)
            change = ((abs(slope) + abs(bend) ** 0.5) * typical).max(axis=3, keepdims=True)
            factor = np.where(typical[..., :1], 1 / (change / _CHANGE).clip(1e-3, 1e3), 1.0)
            before, step = step, (step * factor).clip(size * 1e-15, longest)
            if (abs(np.log(step / before)) < 2).all():
                break
        return (self.point + step) - self.point  # a step that doubles hold exactly

    def _centre(self, step: Floats) -> Floats:
        """Near an end of its range, a parameter is differenced a little further in."""
        return self.point.clip(self.low + 2 * step, self.high - 2 * step)

    def _differences(
        self, centre: Floats, step: Floats, moves: Floats, y: Floats
    ) -> tuple[Floats, Floats]:
        """First differences along the first k of `moves` (m, k), and second ones along all."""
        offsets = np.vstack([moves, -moves, 0 * moves[0]]).T[..., None, None, None]
        values = self._at(centre[:, None] + offsets * step[:, None], y, _HOPELESS)
        values[:-1] -= values[-1]
        ahead, behind = values[: len(moves)], values[len(moves) : -1]
        return (ahead[: len(step)] - behind[: len(step)]) / 2, ahead + behind

    def _at(self, parameters: Floats, y: Floats, lowest: float) -> Floats:
        with np.errstate(all="ignore"):
            return np.fmax(self.function(y, *parameters), lowest)  # NaN means impossible

    def _pieces(self, n_points: int) -> list[slice]:
        length = max(_CELLS // (n_points * self.point.shape[1] * LANES), 1)
        return [slice(first, first + length) for first in range(0, self.y.shape[1], length)]
