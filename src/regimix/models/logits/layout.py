"""Where the parameters stand in a flat vector: coefficients, emission table, any initial law."""

from dataclasses import dataclass

import numpy as np

from ...arrays import Array, Floats, Integers
from ...parameters import Parameter
from ..points import Layout
from .moves import Moves


@dataclass(kw_only=True)
class LogitLayout(Layout):
    """A stationary start differs between sequences, so a point then holds no initial law."""

    moves: Moves

    def __post_init__(self) -> None:
        self.transitions = slice(0, n := int(np.prod(self.moves.shape)))
        self.tables = slice(n, n := n + self.n_states * len(self.family.entries))
        self.initials = slice(n, n + self.n_states * (not self.stationary))

    @property
    def constant(self) -> Layout:
        """That of the same model with one matrix for all rows."""
        return Layout(self.family, self.n_states, False, self.irreducible, self.numbering)

    def parameters(self) -> list[Parameter]:
        rest = super().parameters()[self.n_states**2 :]
        return [*self.moves.parameters(), *rest][: self.initials.stop]

    def split(self, points: Array) -> tuple[Array, Array, Array]:
        rows = points.shape[:-1]
        return (
            points[..., self.transitions].reshape(*rows, *self.moves.shape),
            points[..., self.tables].reshape(*rows, self.n_states, len(self.family.entries)),
            points[..., self.initials],
        )

    def join(self, transition: Array, tables: Array, initial: Array) -> Array:
        return super().join(transition, tables, initial)[..., : self.initials.stop]

    def from_constant(self, points: Floats) -> Floats:
        transition, tables, initial = self.constant.split(points)
        return self.join(self.moves.constant(transition), tables, initial)

    def to_constant(self, point: Floats) -> Floats:
        coefficients, table, initial = self.split(point)
        initial = np.full(self.n_states, 1 / self.n_states) if self.stationary else initial
        return self.constant.join(self.moves.typical(coefficients), table, initial)

    def chain_at(
        self, point: Floats, drivers: list[Array], firsts: Integers
    ) -> tuple[Floats, Floats]:
        coefficients, _, initial = self.split(point)
        matrices = self.moves.matrices(coefficients, drivers)
        return matrices, self.moves.stationary(matrices[firsts]) if self.stationary else initial

    def plain_point(self) -> Floats:
        return self.from_constant(self.constant.plain_point())

    def enlarged(self, point: Floats, n_states: int) -> Floats:
        """Every move must be allowed."""
        coefficients, table, initial = self.split(point)
        states = self.constant.copied_states(self.to_constant(point), n_states)
        copies = np.bincount(states)[states]
        square = self.moves.squared(coefficients)[np.ix_(states, states)]
        square += np.log(copies[:, None] / copies)[..., None] * self.moves.design.constant
        initial = initial if self.stationary else initial[states] / copies
        return np.concatenate([square[~np.eye(n_states, dtype=bool)], table[states], initial], None)

    def completed(self, points: Floats) -> Floats:
        return points

    def completed_slope(self, point: Floats) -> Floats:
        return np.eye(len(point))

    def relabelling(self, order: Integers) -> Integers:
        cells, table, initial = self.split(np.arange(self.initials.stop))
        if not np.array_equal(self.moves.allowed[np.ix_(order, order)], self.moves.allowed):
            order = np.arange(self.n_states)
        moved = self.moves.squared(cells)[np.ix_(order, order)][self.moves.pairs]
        return self.join(moved, table[order], initial if self.stationary else initial[order])
