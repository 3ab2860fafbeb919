"""Where a mixture's parameters stand in a flat vector: weights, each class's own, the shared."""

from dataclasses import dataclass, field, replace

import numpy as np

from ...arrays import Array, Flags, Floats, Integers
from ...covariates.centring import Centring
from ...families import Family, MVNormal
from ...families.field_effect import FieldEffect
from ...parameters import Parameter
from ..numbering import Numbered, Numbering

MOST_REPORTED = 1000  # the information of more parameters takes seconds a step, and fills a disk


@dataclass
class Layout(Numbered):
    family: Family
    n_states: int
    means_only: bool = False  # if so, the covariances stay as they are in the family's table
    numbering: Numbering = field(default_factory=Numbering)
    centring: Centring = field(default_factory=Centring)

    def __post_init__(self) -> None:
        family, r = self.family, self.n_states
        self.k = family.n_columns if self.means_only else len(family.entries)
        self.n_own = min(family.n_own, self.k) if isinstance(family, FieldEffect) else self.k
        shared = r * (1 + self.n_own) + np.arange(self.k - self.n_own)
        own = r + np.arange(r * self.n_own).reshape(r, -1)
        self.cells = np.hstack([own, np.tile(shared, (r, 1))])  # (r, k): places in a point
        self.places = np.hstack([np.arange(r)[:, None], self.cells])  # each class's weight first
        self.size = int(self.cells.max()) + 1

    @property
    def is_large(self) -> bool:
        return isinstance(self.family, MVNormal | FieldEffect) and self.size > MOST_REPORTED

    def parameters(self) -> list[Parameter]:
        entries, classes = self.family.entries, range(self.n_states)
        return [
            *(Parameter("weight", "probability", key=(str(j),)) for j in classes),
            *(replace(entry, state=j) for j in classes for entry in entries[: self.n_own]),
            *entries[self.n_own : self.k],
        ]

    def split(self, points: Array) -> tuple[Array, Array]:
        """The weights and the family's tables."""
        tables = points[..., self.cells]
        if self.means_only:
            held = self.family.table[:, self.k :]
            held = np.broadcast_to(held, (*tables.shape[:-1], held.shape[1]))
            tables = np.concatenate([tables, held], axis=-1)
        return points[..., : self.n_states], tables

    def join(self, weights: Array, tables: Array) -> Array:
        own = tables[..., : self.n_own].reshape(*weights.shape[:-1], -1)
        return np.concatenate([weights, own, tables[..., 0, self.n_own : self.k]], axis=-1)

    def summed(self, weights: Array, tables: Array) -> Array:
        """As `join`, but adding up what the classes contribute to a shared entry."""
        points = self.join(weights, tables)
        points[..., self.cells[0, self.n_own :]] = tables[..., self.n_own : self.k].sum(axis=-2)
        return points

    def plain_point(self) -> Floats:
        """Every class alike."""
        r = self.n_states
        return self.join(np.full(r, 1 / r), self.family.table[[0] * r])

    def enlarged(self, point: Floats, n_states: int) -> Floats:
        """The same law with more classes, which are copies of the commonest one."""
        weights, table = self.split(point)
        classes = np.r_[: self.n_states, np.full(n_states - self.n_states, weights.argmax())]
        return self.join(weights[classes] / np.bincount(classes)[classes], table[classes])

    def arranged(self, points: Floats) -> Floats:
        """Starting points with their classes in order of mean, if that counts."""
        if self.numbering.penalty:
            for point in points:
                point[:] = point[self.relabelling(self.locations(point).argsort())]
        return points

    def repaired(self, points: Floats, fixed: Flags) -> Floats:
        weights, tables = self.split(points)
        return self.join(weights, self.family.repaired(tables, fixed[self.cells]))

    def relabelling(self, order: Integers) -> Integers:
        """The indices that make class order[j] of a point its class j."""
        return self.join(order, self.cells[order])
