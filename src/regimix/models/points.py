"""Where an HMM's parameters stand in a flat vector: transitions, emission table, initial law."""

from dataclasses import dataclass, field

import numpy as np

from ..arrays import Array, Flags, Floats, Integers
from ..covariates.centring import Centring
from ..families import Family
from ..parameters import Parameter
from . import chain
from .numbering import STRICT, Numbered, Numbering


@dataclass
class Layout(Numbered):
    family: Family  # gives the form; its own table is only a rough fit to the data
    n_states: int
    stationary: bool  # if so, a point's initial entries are ignored
    irreducible: bool  # whether the structural zeros let every state lead to every other
    numbering: Numbering = field(default_factory=Numbering)
    centring: Centring = field(default_factory=Centring)

    def __post_init__(self) -> None:
        r = self.n_states
        self.transitions = slice(0, r * r)
        self.tables = slice(r * r, r * (r + len(self.family.entries)))
        self.initials = slice(self.tables.stop, self.tables.stop + r)

    def parameters(self) -> list[Parameter]:
        return parameters(self.family, self.n_states)

    def split(self, points: Array) -> tuple[Array, Array, Array]:
        rows, k = (*points.shape[:-1], self.n_states), len(self.family.entries)
        transition, tables = points[..., self.transitions], points[..., self.tables]
        return (
            transition.reshape(*rows, rows[-1]),
            tables.reshape(*rows, k),
            points[..., self.initials],
        )

    def join(self, transition: Array, tables: Array, initial: Array) -> Array:
        flat = (*initial.shape[:-1], -1)
        return np.concatenate([transition.reshape(flat), tables.reshape(flat), initial], axis=-1)

    def restart(self, transitions: Floats) -> Floats:
        """The law at a later segment's start. A reducible chain has such segments only in the
        search, where any law will do."""
        if self.irreducible:
            return chain.irreducible_stationary(transitions)
        return np.full(transitions.shape[:-1], 1 / self.n_states)

    def chain_at(
        self, point: Floats, drivers: list[Array], firsts: Integers
    ) -> tuple[Floats, Floats]:
        """What `chain.walk` takes, for sequences that begin at the rows `firsts`."""
        return self.split(self.completed(point))[::2]

    def plain_point(self) -> Floats:
        """Every state alike, and every move as likely as any other."""
        uniform = np.full((self.n_states, self.n_states), 1 / self.n_states)
        return self.join(uniform, self.family.table[[0] * self.n_states], uniform[0])

    def enlarged(self, point: Floats, n_states: int) -> Floats:
        """The same law with more states, which are copies of the commonest one."""
        transition, table, initial = self.split(self.completed(point))
        states = self.copied_states(point, n_states)
        copies = np.bincount(states)[states]
        moves = transition[np.ix_(states, states)] / copies
        return np.concatenate([moves, table[states], initial[states] / copies], axis=None)

    def copied_states(self, point: Floats, n_states: int) -> Integers:
        common = np.linalg.matrix_power(self.split(point)[0], 16).sum(axis=0).argmax()
        return np.r_[np.arange(self.n_states), np.full(n_states - self.n_states, common)]

    def completed(self, points: Floats) -> Floats:
        """With any stationary start filled in."""
        points = points.copy()
        if self.stationary:
            points[..., self.initials] = self.restart(self.split(points)[0])
        return points

    def completed_slope(self, point: Floats) -> Floats:
        jacobian = np.eye(len(point))
        if self.stationary:
            transition = self.split(point)[0]
            law = self.restart(transition)
            jacobian[self.initials] = 0.0
            slope = chain.slope(law, chain.fundamental(transition, law))
            jacobian[self.initials, self.transitions] = slope
        return jacobian

    def arranged(self, points: Floats) -> Floats:
        """Starting points with their states in order of mean: all, half or none, as that counts."""
        if self.numbering.penalty:
            for point in points[:: 1 if self.numbering.penalty == STRICT else 2]:
                point[:] = point[self.relabelling(self.locations(point).argsort())]
        return points

    def repaired(self, points: Floats, fixed: Flags) -> Floats:
        points = points.copy()
        tables = self.split(points)[1]
        tables[:] = self.family.repaired(tables, self.split(fixed)[1])
        return points

    def relabelling(self, order: Integers) -> Integers:
        transition, table, initial = self.split(np.arange(self.initials.stop))
        return self.join(transition[np.ix_(order, order)], table[order], initial[order])


def parameters(family: Family, n_states: int) -> list[Parameter]:
    """The entries of a point."""
    states = range(n_states)
    return [
        *(Parameter("transition", "probability", i, (str(j),)) for i in states for j in states),
        *family.parameters(n_states),
        *(Parameter("initial", "probability", key=(str(j),)) for j in states),
    ]
