"""Derivatives of a NumPy log density on tiles, by central differences.

No step is in absolute units: each is sized to change the log density by about `_CHANGE` at rows
that are typical of its state.
"""

from collections.abc import Callable, Iterator
from itertools import combinations
from typing import Any

import numpy as np

from ..arrays import Floats
from ..kernels.vector_math import LANES
from ..parameters import Support

RANGES = {
    "real": (-np.inf, np.inf),
    "positive": (0.0, np.inf),
    "nonnegative": (0.0, np.inf),
    "unit": (0.0, 1.0),
}
_CHANGE = 1e-3  # the error is about its square, and rounding about 1e-15 over its square
_HOPELESS = 1e20  # a row whose log density changes by more has no weight, and would overflow
_TYPICAL = 4.0  # how far a typical row's log density may lie below the highest
_N_TYPICAL = 8
_CELLS = 1 << 16  # values worked out in one call, so that they stay in the cache


class Differences:
    """`table` is (r, k, 16) and `values` is (steps, 16). A missing row has derivatives of 0."""

    def __init__(
        self, function: Callable[..., Any], supports: list[Support], table: Floats, values: Floats
    ) -> None:
        self.function, self.supports, self.table = function, supports, table
        self.seen = ~np.isnan(values)
        self.y = np.where(self.seen, values, values.flat[self.seen.argmax()])
        self.point = table.swapaxes(0, 1)[:, :, None]  # (k, r, 1, 16), as steps and centres are
        pieces = [self._at(self.point, self.y[steps]) for steps in self._pieces(1)]
        self.log_density = np.where(self.seen, np.concatenate(pieces, axis=1), 0.0)

    def derivatives(self) -> Iterator[tuple[slice, Floats, Floats]]:
        """Some steps at a time, the scores (k, r, steps, 16) and Hessians (k, k, r, steps, 16)."""
        k, step = len(self.point), self._step()
        pairs, centre = list(combinations(range(k), 2)), self._centre(step)
        moves = np.array([*np.eye(k), *(np.eye(k)[[a, b]].sum(axis=0) for a, b in pairs)])
        for steps in self._pieces(2 * len(moves) + 1):
            slope, bend = self._differences(centre, step, moves, self.y[steps])
            hessian = np.empty((k, k, *bend.shape[1:]))
            hessian[range(k), range(k)] = bend[:k]
            for both, (a, b) in zip(bend[k:], pairs, strict=True):
                hessian[a, b] = hessian[b, a] = (both - bend[a] - bend[b]) / 2
            usable = self.seen[steps] & (abs(slope) + abs(bend) < _HOPELESS).all(axis=0)
            hessian = np.where(usable, hessian, 0.0) / step / step[:, None]
            score = np.where(usable, slope[:k], 0.0) / step
            if (centre != self.point).any():
                score += (hessian * (self.point - centre)).sum(axis=1)
            yield steps, score, hessian

    def _step(self) -> Floats:
        density = np.where(self.seen, self.log_density, -np.inf)
        typical = density > density.max(axis=1, keepdims=True) - _TYPICAL
        rows = (~typical).argsort(axis=1, kind="stable")[:, :_N_TYPICAL]
        y, typical = np.take_along_axis(self.y[None], rows, 1), np.take_along_axis(typical, rows, 1)

        size = np.where(self.point == 0, 1.0, abs(self.point))
        limits = {"positive": size / 100, "unit": np.full_like(size, 0.01)}
        longest = np.array([limits.get(s, size + np.inf)[n] for n, s in enumerate(self.supports)])
        step = size * _CHANGE
        for _ in range(12):
            slope, bend = self._differences(self._centre(step), step, np.eye(len(step)), y)
            change = np.where(typical, np.nan_to_num(abs(slope) + abs(bend) ** 0.5, nan=1.0), 0.0)
            change = change.clip(_CHANGE / 1e3, _CHANGE * 1e3).max(axis=2, keepdims=True)
            factor = np.where(typical.any(axis=1, keepdims=True), _CHANGE / change, 1.0)
            before, step = step, (step * factor).clip(size * 1e-15, longest)
            if (abs(np.log(step / before)) < 2).all():
                break
        return (self.point + step) - self.point  # a step that doubles hold exactly

    def _centre(self, step: Floats) -> Floats:
        """Near an end of its range, a parameter is differenced a little further in."""
        low, high = np.array([RANGES[support] for support in self.supports]).T[
            ..., None, None, None
        ]
        return self.point.clip(low + 2 * step, high - 2 * step)

    def _differences(
        self, centre: Floats, step: Floats, moves: Floats, y: Floats
    ) -> tuple[Floats, Floats]:
        """First and second differences along each of `moves` (m, k): each (m, r, steps, 16)."""
        offsets = np.vstack([moves, -moves, 0 * moves[0]]).T[..., None, None, None]
        values = self._at(centre[:, None] + offsets * step[:, None], y)
        ahead, behind = np.split(values[:-1], 2)
        with np.errstate(invalid="ignore"):
            return (ahead - behind) / 2, ahead + behind - 2 * values[-1]

    def _at(self, parameters: Floats, y: Floats) -> Floats:
        with np.errstate(all="ignore"):
            return np.fmax(self.function(y, *parameters), -np.inf)  # NaN means impossible

    def _pieces(self, n_points: int) -> list[slice]:
        length = max(_CELLS // (n_points * len(self.table) * LANES), 1)
        return [slice(first, first + length) for first in range(0, len(self.y), length)]
