"""A pull on the covariance B that follows the mean in a table, as from draws that were seen."""

from dataclasses import dataclass

import numpy as np

from ...arrays import Floats
from ...families import MVNormal
from ...families.mvnormal import correlation_of


@dataclass(frozen=True)
class Prior:
    """Adds -count (log|B| + tr(B⁻¹ target)) / 2 for each class, or once if B is `shared`."""

    normal: MVNormal  # gives the form of the mean and B
    count: float
    target: Floats
    shared: bool

    def add_totals(self, tables: Floats, totals: Floats) -> Floats:
        """Add to the groups' `totals` for a batch, and return the log density."""
        log_density, _, score, mass = self._terms(tables)
        totals[0, ..., self._cells] += score
        totals[1, ..., self._cells] += mass
        return log_density

    def add_curvature(self, tables: Floats, curvature: Floats) -> None:
        (_, P, score, mass), cells = self._terms(tables), self._cells
        scores = np.zeros((score.shape[1], cells.stop, 1))
        scores[:, cells, 0] = score[0]
        packed, masses = P[0][:, *self.normal.pairs, None], np.full((len(scores), 1, 1), mass)
        curvature[:, cells, cells] += self.normal.hessian(packed, scores, masses)[:, cells, cells]

    def _terms(self, tables: Floats) -> tuple[Floats, Floats, Floats, float]:
        """The log density, B⁻¹, and each class's part of the score and of the count."""
        B = self.normal.unpack(tables[:, : 1 if self.shared else None, : self._cells.stop])[1]
        (correlation, sd), (a, b) = correlation_of(B), self.normal.pairs
        P = np.linalg.inv(correlation) / sd[..., None] / sd[..., None, :]
        log_det = np.linalg.slogdet(correlation)[1] + 2 * np.log(sd).sum(axis=-1)
        log_density = -0.5 * self.count * (log_det + (P * self.target).sum(axis=(2, 3))).sum(axis=1)
        mass = self.count * B.shape[1] / tables.shape[1]
        return log_density, P, mass / (1 + (a == b)) * (P @ self.target @ P - P)[..., a, b], mass

    @property
    def _cells(self) -> slice:
        return slice(self.normal.n_columns, len(self.normal.entries))
