"""A pull on the field effect's `between`, as from some groups whose centres were seen."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...arrays import Floats
from ...families.field_effect import FieldEffect
from .normal import NormalGroups
from .normal_density import NormalUnder


@dataclass(frozen=True)
class Prior:
    """Adds -count (log|B| + tr(B⁻¹ target)) / 2 for each distinct matrix B."""

    family: FieldEffect
    count: float
    target: Floats

    def totals(self, tables: Floats) -> tuple[Floats, Floats]:
        """For a batch: the log density, and what to add to the groups' totals."""
        under, weights = self._under(tables)
        d, last = self.family.n_columns, len(self.family.normal.entries)
        totals = np.zeros((2, *tables.shape[:2], tables.shape[2] + d))
        totals[..., d:last] = under.totals(weights)[..., d:]
        return under.log_density.sum(axis=(1, 2)), totals

    def curvature(self, table: Floats) -> Floats:
        under, weights = self._under(table[None])
        d, last = self.family.n_columns, len(self.family.normal.entries)
        out = np.zeros((*table.shape, table.shape[1]))
        out[:, d:last, d:last] = under.curvature(weights, under.totals(weights), last)[:, d:, d:]
        return out

    def _under(self, tables: Floats) -> tuple[NormalUnder, Floats]:
        d, last = self.family.n_columns, len(self.family.normal.entries)
        centred = tables[:, : None if self.family.n_own > d else 1, :last].copy()
        centred[..., :d] = 0.0
        share = centred.shape[1] / tables.shape[1]
        return self._centres.under(centred), np.full((*centred.shape[:2], 1), share)

    @cached_property
    def _centres(self) -> NormalGroups:
        count, mean = np.array([self.count]), np.zeros((1, len(self.target)))
        scatter = self.count * self.target[None]
        return NormalGroups(self.family.normal, count, mean, scatter, count - 1)
