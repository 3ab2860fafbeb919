"""A pull on the covariance B that follows the mean in a table, as from draws that were seen."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...arrays import Floats
from ...families import MVNormal
from .normal import NormalGroups
from .normal_density import NormalUnder


@dataclass(frozen=True)
class Prior:
    """Adds -count (log|B| + tr(B⁻¹ target)) / 2 for each class, or once if B is `shared`."""

    normal: MVNormal  # gives the form of the mean and B
    count: float
    target: Floats
    shared: bool

    def add_totals(self, tables: Floats, totals: Floats) -> Floats:
        """Add to the groups' `totals` for a batch, and return the log density."""
        under, weights = self._under(tables)
        totals[..., self._cells] += under.totals(weights)[..., self._cells]
        return under.log_density.sum(axis=(1, 2))

    def add_curvature(self, tables: Floats, curvature: Floats) -> None:
        (under, weights), cells = self._under(tables), self._cells
        own = under.curvature(weights, under.totals(weights), cells.stop)
        curvature[:, cells, cells] += own[:, cells, cells]

    def _under(self, tables: Floats) -> tuple[NormalUnder, Floats]:
        centred = tables[:, : 1 if self.shared else None, : self._cells.stop].copy()
        centred[..., : self._cells.start] = 0.0
        share = centred.shape[1] / tables.shape[1]
        return self._draws.under(centred), np.full((*centred.shape[:2], 1), share)

    @property
    def _cells(self) -> slice:
        return slice(self.normal.n_columns, len(self.normal.entries))

    @cached_property
    def _draws(self) -> NormalGroups:
        count, mean = np.array([self.count], dtype=float), np.zeros((1, len(self.target)))
        return NormalGroups(self.normal, count, mean, self.count * self.target[None], count - 1)
