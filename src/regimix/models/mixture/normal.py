"""Groups of normal rows, as their counts, means and scatters."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ...arrays import Floats, Integers
from ...families import Family, MVNormal
from ...families.field_effect import FieldEffect
from ...families.mvnormal import correlation_of
from ...kernels.memory import aligned
from .groups import Groups, standardised, tiled
from .normal_density import NormalUnder, Tiles
from .statistics import GroupStatistics

_CHUNK, _CELLS = 1 << 13, 1 << 17


@dataclass(frozen=True)
class NormalGroups(Groups):
    family: MVNormal | FieldEffect
    rows: Floats
    mean: Floats  # (G, d), NaN where missing
    scatter: Floats | None  # (G, d, d), or None if every group is one row
    freedom: Floats  # (G,): the scatter's degrees of freedom

    @classmethod
    def of(cls, family: MVNormal | FieldEffect, statistics: GroupStatistics) -> "NormalGroups":
        count = statistics.count
        return cls(family, count, statistics.mean, statistics.scatter, (count - 1).clip(0))

    @property
    def constants(self) -> Floats:  # type: ignore[override]
        return np.zeros(len(self))

    @cached_property
    def chunks(self) -> list[tuple[Integers | slice, "NormalGroups"]]:
        """The groups of a chunk lack the same columns."""
        lacking, size = np.isnan(self.mean), _CHUNK * (2 if self.scatter is None else 1)
        while size > 2048 and size * lacking.shape[1] > _CELLS:
            size //= 2
        parts: list[Integers | slice] = [slice(n, n + size) for n in range(0, len(self), size)]
        if lacking.any():
            order = np.lexsort(np.packbits(lacking, axis=1).T)
            ends = np.flatnonzero(np.diff(lacking[order], axis=0).any(axis=1)) + 1
            alike = np.split(order, ends)
            parts = [run[n : n + size] for run in alike for n in range(0, len(run), size)]
        return [(part, self.take(part)) for part in parts]

    @cached_property
    def tiles(self) -> Tiles:
        seen = np.flatnonzero(~np.isnan(self.mean[0]))
        centre = np.median(self.mean[:: len(self) // 16 + 1, seen], axis=0)
        columns = self.mean.T if len(seen) == self.mean.shape[1] else self.mean.T[seen]
        by_step = tiled(columns, 0.0).swapaxes(0, 1)
        means = aligned(by_step.size).reshape(by_step.shape)
        np.subtract(by_step, centre[:, None], out=means)
        return Tiles(seen, centre, means, tiled(self.rows.clip(1e-9)[None], 1.0)[0])

    def under(self, tables: Floats) -> NormalUnder:
        return NormalUnder(self, tables)

    def take(self, positions: Integers | slice) -> "NormalGroups":
        arrays = self.rows, self.mean, self.scatter, self.freedom
        return NormalGroups(self.family, *(x if x is None else x[positions] for x in arrays))  # type: ignore[arg-type]

    def with_scatters_counted(self, times: Floats) -> "NormalGroups":
        if self.scatter is None:
            return self
        scatter = self.scatter * times[:, None, None]
        return replace(self, scatter=scatter, freedom=self.freedom * times)

    def features(self) -> list[Floats]:
        """The means; the same in units of the scatter within groups; and the groups' spreads."""
        plain = standardised(self.mean)
        if self.scatter is None or not self.freedom.any():
            return [plain]
        correlation, sd = correlation_of(self.scatter.sum(axis=0))
        variances, axes = np.linalg.eigh(correlation)
        spread = np.sqrt(np.nansum((self.mean - np.fmax.reduce(self.mean)) ** 2, axis=0))
        whitened = (plain * spread / sd) @ (axes / np.sqrt(variances.clip(1e-6)))
        if isinstance(self.family, FieldEffect):
            return [plain, whitened]
        spreads = np.log(self.scatter.diagonal(axis1=1, axis2=2) / self.freedom[:, None])
        return [plain, whitened, plain, np.hstack([plain, standardised(spreads)])]

    def redrawn(
        self, positions: Integers, family: Family, classes: Integers, rng: np.random.Generator
    ) -> "NormalGroups":
        assert isinstance(family, MVNormal | FieldEffect)
        lacking, rows, d = np.isnan(self.mean[positions]), self.rows[positions], family.n_columns
        n = rows.clip(1)
        if isinstance(family, FieldEffect):
            mean, cov = family.group_means(classes, n, rng), family.within
        else:
            offset = family.sample(classes, rng) - family.mean[classes]
            mean, cov = family.mean[classes] + offset / np.sqrt(n)[:, None], family.cov
        mean[lacking] = np.nan
        if self.scatter is None:
            return NormalGroups(self.family, rows, mean, None, n - 1)
        left = n[:, None] - 1 - np.arange(d)  # Bartlett's decomposition of a Wishart draw
        factor = np.tril(rng.standard_normal((len(n), d, d)))
        factor[:, range(d), range(d)] = np.sqrt(rng.chisquare(left.clip(1)))
        root = np.linalg.cholesky(cov)
        factor = (root if root.ndim == 2 else root[classes]) @ (factor * (left > 0)[:, None])
        factor[lacking] = 0.0
        return NormalGroups(self.family, rows, mean, factor @ factor.mT, n - 1)

    @property
    def draws_per_group(self) -> float:
        return self.mean.shape[1] ** (1 if self.scatter is None else 2)
