"""The map from free parameters to a model's point. Ties, fixed values and sums to 1 are linear."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from .arrays import Flags, Floats, Integers
from .matrices import Map, ones_at, reaches
from .parameters import Parameter, bounds_of


class Constraints:
    """`fixed` and `ties` refer to positions in `parameters`.

    `repair(points, fixed)` mends points that the fixed values have made invalid.
    """

    def __init__(
        self,
        parameters: Sequence[Parameter],
        fixed: Mapping[int, float],
        ties: Sequence[Sequence[int]] = (),
        repair: Callable[[Floats, Flags], Floats] | None = None,
    ) -> None:
        self.parameters, self._repair = parameters, repair
        supports = np.array([parameter.support for parameter in parameters])
        self.probability = supports == "probability"
        self.closed = np.array([parameter.is_closed for parameter in parameters])
        self.low, self.high = bounds_of(parameters)
        self._cap = np.where(self.probability, np.inf, self.high)  # their sum keeps those under 1

        self.leader = np.arange(len(parameters))  # the first of each set of tied parameters
        for tie in ties:
            joined = np.zeros(len(parameters), dtype=bool)
            joined[self.leader[list(tie)]] = True
            self.leader[joined[self.leader]] = joined.argmax()
        self._follows = self.leader != np.arange(len(parameters))

        self.values = np.full(len(parameters), np.nan)
        for position, value in fixed.items():
            self._fix(position, value)
        rows: dict[tuple[str, int | None], list[int]] = {}
        for position in np.flatnonzero(self.probability).tolist():
            rows.setdefault((parameters[position].kind, parameters[position].state), []).append(
                position
            )
        for row in rows.values():
            self._settle(np.array(row))
        self.fixed = ~np.isnan(self.values)

        # (distributions, parameters): the entries still free in each, and the sum left for them.
        self._rows = np.zeros((len(rows), len(parameters)))
        for number, row in enumerate(rows.values()):
            self._rows[number, row] = 1.0
        self._shares = 1 - self._rows @ np.where(self.fixed, self.values, 0.0)
        self._rows *= ~self.fixed
        self._in_row = self.probability & ~self.fixed
        kept_off = self.closed & ~self.fixed
        self._lowest = np.where(kept_off, self.low + self.margin(self.low), -np.inf)
        self._highest = np.where(kept_off, self._cap - self.margin(self._cap), np.inf)
        leading = ~self.fixed & ~self._follows
        self.n_free = int(leading.sum() - np.count_nonzero(self._rows @ leading))

    def project(self, points: Floats, weight: Floats | None = None) -> Floats:
        """Make a batch obey the constraints. Tied values become their weighted mean."""
        points = self.normalise(points)
        if self._follows.any():
            weight = np.ones_like(points) if weight is None else weight + 1e-300
            sums = np.zeros((len(self.leader), 2, len(points)))
            np.add.at(sums, self.leader, np.stack([(weight * points).T, weight.T], axis=1))
            means = (sums[self.leader, 0] / sums[self.leader, 1]).T
            points = np.where(self.fixed, self.values, means)
        return self._repair(points, self.fixed) if self._repair else points

    def feasible(self, points: Floats) -> Flags:
        inside = (points > self.low) & (points < self._cap) | self.fixed
        return (inside & np.isfinite(points)).all(axis=-1)

    def margin(self, bounds: Floats) -> Floats:
        """How far each entry keeps from its bound while fitting, so that it has derivatives."""
        rounding = np.where(np.isfinite(bounds), 4e-16 * abs(bounds), 0.0)
        return np.maximum(np.where(self.probability, 1e-13, 1e-30), rounding)

    def nearest_bounds(self, point: Floats) -> tuple[Floats, Floats]:
        """The bound that each entry could reach first, and the sign of the way from there."""
        upper = self._cap - point < point - self.low
        return np.where(self.closed, np.where(upper, self._cap, self.low), 0.0), 1.0 - 2 * upper

    def basis(self, point: Floats) -> tuple[Integers, Map]:
        """The free parameters' positions, and the change in the point per change in each.

        A distribution's largest entry takes up the slack, which keeps it far from a boundary.
        """
        each, (rows, members) = np.arange(len(point)), self._rows.nonzero()
        slack = (self._rows * (1 + point)).argmax(axis=1)[rows]
        basis = ones_at(each, self.leader, len(point))
        basis = basis - ones_at(slack, members, len(point)) @ basis
        free = np.flatnonzero(reaches(basis.T) & ~self.fixed)
        return free, basis[:, free]

    def unchanged_by(self, permutation: Integers) -> bool:
        same_values = np.array_equal(self.values[permutation], self.values, equal_nan=True)
        pairs = set(zip(self.leader, self.leader[permutation], strict=True))
        return same_values and len(pairs) == len(set(self.leader))

    def normalise(self, points: Floats) -> Floats:
        """Restore the fixed values, the sums to 1 and the bounds, but not the ties."""
        points = np.where(self.fixed, self.values, points)
        sums = np.where(self._in_row, points, 0.0) @ self._rows.T
        scale = (self._shares / np.maximum(sums, 1e-300)) @ self._rows
        scaled = np.where(self._in_row, points * scale, points)
        return np.minimum(np.maximum(scaled, self._lowest), self._highest)

    def before_normalising(self, points: Floats, gradients: Floats) -> Floats:
        """Gradients at `normalise(points)`, as gradients at `points`: the chain rule."""
        sums = np.maximum(points @ self._rows.T, 1e-300)
        mean = ((points * gradients) @ self._rows.T / sums) @ self._rows
        scale = (self._shares / sums) @ self._rows
        return np.where(self._in_row, (gradients - mean) * scale, gradients)

    def _fix(self, position: int, value: float) -> None:
        known = self.values[position]
        if not np.isnan(known) and abs(known - value) > 1e-12 * abs(value):
            raise ValueError(
                f"{self.parameters[position].name} cannot be both {known:g} and {value:g}. "
                "Check `fixed`, `tied` and the zeros of `start`."
            )
        self.values[self.leader == self.leader[position]] = value

    def _settle(self, row: Integers) -> None:
        """Fix what a distribution's fixed entries leave no choice over."""
        unknown = np.isnan(self.values[row])
        free, left = row[unknown], 1 - self.values[row[~unknown]].sum()
        if left < -1e-9 or (left > 1e-9 and not len(free)):
            names = ", ".join(self.parameters[position].name for position in row)
            raise ValueError(f"With these fixed values, {names} cannot sum to 1. Change one.")
        if len(free) == 1 or left < 1e-9:
            for position in free:
                self._fix(position, left if left > 1e-9 else 0.0)
