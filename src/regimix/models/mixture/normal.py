"""Groups of normal rows, as their counts, means and scatters: the paper's equation 4.

A group's mean m has the covariance C = B + W / N, and its scatter S is Wishart in W with N - 1
degrees of freedom. The paper's model has B = 0. Axes V with V'WV = I and V'BV diagonal serve every
N at once. With P = W⁻¹ and u = C⁻¹(m - μ), the score is u for μ and (uu' - C⁻¹) / 2 for C.
Student's law gives u the weight τ = (df + d) / (df + q), where q = (m - μ)'u.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ...arrays import Flags, Floats, Integers
from ...families import Family, MVNormal
from ...families.field_effect import FieldEffect
from ...families.mvnormal import correlation_of
from .groups import Conditional, Groups, standardised
from .statistics import GroupStatistics

_CELLS = 1 << 14  # groups x columns in a chunk
_NEGLIGIBLE = 1e-12  # of a class's largest weight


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
        lacking, size = np.isnan(self.mean), _CELLS // self.mean.shape[1] + 1
        parts: list[Integers | slice] = [slice(n, n + size) for n in range(0, len(self), size)]
        if lacking.any():
            order = np.lexsort(np.packbits(lacking, axis=1).T)
            ends = np.flatnonzero(np.diff(lacking[order], axis=0).any(axis=1)) + 1
            alike = np.split(order, ends)
            parts = [run[n : n + size] for run in alike for n in range(0, len(run), size)]
        return [(part, self.take(part)) for part in parts]

    @cached_property
    def centred(self) -> tuple[Integers, Floats, Floats]:
        """A chunk's observed columns, its centre in them, and its means less that, over 1s."""
        seen = np.flatnonzero(~np.isnan(self.mean[0]))
        means = self.mean[:, seen]
        centre = np.partition(means, len(self) // 2, axis=0)[len(self) // 2]
        return seen, centre, np.vstack([(means - centre).T, np.ones(len(self))])

    def under(self, tables: Floats) -> "NormalUnder":
        return NormalUnder(self, tables)

    def take(self, positions: Integers | slice) -> "NormalGroups":
        arrays = self.rows, self.mean, self.scatter, self.freedom
        return NormalGroups(self.family, *(x if x is None else x[positions] for x in arrays))  # type: ignore[arg-type]

    def with_scatters_counted(self, times: Floats) -> "NormalGroups":
        assert self.scatter is not None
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


class NormalUnder(Conditional):
    """Arrays are (models, r, ...), with 1 for r where the classes share a matrix."""

    def __init__(self, chunk: NormalGroups, tables: Floats) -> None:
        self.chunk, family = chunk, chunk.family
        seen, centre, means = chunk.centred
        if isinstance(family, FieldEffect):
            (mean, between, within), self.df = family.unpack(tables), family.df
            self.normal, self.has_effect = family.normal, True
        else:
            (mean, within), self.df = family.unpack(tables), None
            self.normal, self.has_effect = family, False
        self.n = n = chunk.rows.clip(1e-9)

        correlation, sd = correlation_of(within[..., seen[:, None], seen])
        root = np.linalg.cholesky(correlation)
        axes = np.linalg.inv(root).mT / sd[..., None]
        log_det = np.log(2 * math.pi * (root.diagonal(axis1=2, axis2=3) * sd) ** 2).sum(axis=-1)
        spread = log_det[..., None] * (1 + chunk.freedom)
        self.D = np.broadcast_to(n, (1, 1, len(seen), len(n)))  # 1 / C, along the axes
        if self.has_effect:
            ratio, rotation = np.linalg.eigh(axes.mT @ between[..., seen[:, None], seen] @ axes)
            axes, inflation = axes @ rotation, 1 + ratio.clip(0)[..., None] * n
            self.D, spread = n / inflation, spread + np.log(inflation).sum(axis=2)
        self.V = np.zeros((*axes.shape[:2], family.n_columns, len(seen)))
        self.V[..., seen, :] = axes
        self.P = (self.V @ self.V.mT)[:, : within.shape[1]]
        if chunk.scatter is not None:
            spread = spread + _flat(self.P) @ _flat(chunk.scatter).T

        shift = axes.mT @ (centre - mean[..., seen])[..., None]
        affine = np.concatenate([np.broadcast_to(axes.mT, (*shift.shape[:3], len(seen))), shift], 3)
        z = (affine.reshape(-1, len(means)) @ means).reshape(*shift.shape[:3], len(n))
        self.u = z * self.D  # along the axes
        self.q = np.einsum("mrag,mrag->mrg", z, self.u)
        self.tau, self.n_seen = 1.0, len(seen)
        self.log_density = -0.5 * (spread + self._deviance())

    def totals(self, weights: Floats) -> Floats:
        chunk, V, P = self.chunk, self.V, self.P
        weights = weights * (self.n_seen > 0)
        pull = weights * self.tau
        slope = (V @ (self.u @ pull[..., None]))[..., 0]
        within = self._excess(weights / self.n, pull / self.n)
        if chunk.scatter is not None:
            scatter = (weights @ _flat(chunk.scatter)).reshape(within.shape)
            within += P @ scatter @ P - (weights @ chunk.freedom)[..., None, None] * P
        sums, mass = [slope, self._packed(within)], [weights @ (1 + chunk.freedom)] * 2
        if self.has_effect:
            sums = [slope, self._packed(self._excess(weights, pull)), sums[1], slope]
            mass = [pull.sum(axis=-1), weights.sum(axis=-1), mass[1], pull @ self.n]
        widths = [part.shape[-1] for part in sums]
        return np.array([np.concatenate(sums, -1), np.stack(mass, -1).repeat(widths, -1)])

    def scores(self, needed: Flags, k: int) -> Floats:
        out, d = np.zeros((len(needed), k, len(self.n))), self.normal.n_columns
        for j, groups in enumerate(map(np.flatnonzero, needed)):
            u, tau = self._pulls(j, groups)
            parts = [u * tau]
            if k > d:
                by_mean = self._outer(u) * tau - self._half * self._precisions(j, groups)
                by_within = by_mean / self.n[groups] + self._scatter_scores(j, groups)
                parts += [by_mean, by_within] if self.has_effect else [by_within]
            out[j][:, groups] = np.vstack(parts)
        return out

    def curvature(self, weights: Floats, k: int) -> Floats:
        """C moves with B, and with W / N, so each block has its own power of 1 / N."""
        d, t = self.normal.n_columns, len(self._half)
        blocks = [(0, d, 0), *[(d, t, 0)] * self.has_effect, (d, t, 1)][: 1 if k == d else None]
        places = np.concatenate([first + np.arange(size) for first, size, _ in blocks])
        powers = np.concatenate([np.full(size, power) for _, size, power in blocks])
        out = np.zeros((weights.shape[1], k, k))
        for j, weight in enumerate(weights[0]):
            groups = np.flatnonzero(weight > _NEGLIGIBLE * weight.max())
            by_power = self._hessians(j, groups, weight[groups], means_only=k == d)
            out[j] = by_power[powers + powers[:, None], places[:, None], places]
            if k > d and self.chunk.scatter is not None:
                score = np.r_[np.zeros(d), self._scatter_scores(j, groups) @ weight[groups]]
                P, mass = _of_class(self.P, j)[self.normal.pairs], weight @ self.chunk.freedom
                terms = P[None, :, None], score[None, :, None], np.full((1, 1, 1), mass)
                out[j, -t:, -t:] += self.normal.hessian(*terms)[0, d:, d:]
        return out

    def coverage(self, weights: Floats) -> Floats:
        (a, b), seen = self.normal.pairs, ~np.isnan(self.chunk.mean[0])
        shown = np.concatenate([seen, *[seen[a] & seen[b]] * (1 + self.has_effect)])
        return np.outer(weights[0] @ self.chunk.rows, shown)

    def influence(self) -> Floats:
        return (self.D.sum(axis=2) * self.tau)[0]

    def _deviance(self) -> Floats:
        if not self.df:
            return self.q
        df, d = self.df, self.n_seen
        self.tau = (df + d) / (df + self.q)
        peak = math.lgamma((df + d) / 2) - math.lgamma(df / 2) - d / 2 * math.log(df / 2)
        return (df + d) * np.log1p(self.q / df) - 2 * peak

    def _excess(self, weights: Floats, pull: Floats) -> Floats:
        """The weighted sum of τuu' - C⁻¹."""
        along = (self.u * pull[:, :, None]) @ self.u.mT
        diagonal = np.einsum("mraa->mra", along)
        diagonal -= (
            (self.D @ weights[..., None])[..., 0]
            if self.has_effect
            else (weights @ self.n)[..., None]
        )
        return self.V @ along @ self.V.mT

    def _hessians(self, j: int, groups: Integers, weight: Floats, means_only: bool) -> Floats:
        """For μ and C, summed over groups with their weights times 1, 1 / N and 1 / N²."""
        (u, tau), V, d = self._pulls(j, groups), _of_class(self.V, j), self.normal.n_columns
        weights, h = weight / self.n[groups] ** np.arange(3)[:, None], u
        out = np.zeros((3, d, d))
        if not means_only:
            h, precision = np.vstack([u, self._outer(u)]), self._precisions(j, groups)
            score = h * tau - np.vstack([np.zeros_like(u), self._half * precision])
            out = self.normal.hessian(precision[None], score * weights[:, None], weights[:, None])
        out[0, :d, :d] = -V * (_of_class(self.D, j)[:, groups] @ (weight * tau)) @ V.T
        if self.df:
            out += h * (2 * tau**2 / (self.df + self.n_seen) * weights[:, None]) @ h.T
        return out

    def _pulls(self, j: int, groups: Integers) -> tuple[Floats, Floats | float]:
        tau = self.tau[0, j, groups] if self.df else 1.0
        return _of_class(self.V, j) @ self.u[0, j][:, groups], tau

    def _precisions(self, j: int, groups: Integers) -> Floats:
        (a, b), V = self.normal.pairs, _of_class(self.V, j)
        return (V[a] * V[b]) @ _of_class(self.D, j)[:, groups]

    def _scatter_scores(self, j: int, groups: Integers) -> Floats | float:
        if self.chunk.scatter is None:
            return 0.0
        (a, b), P = self.normal.pairs, _of_class(self.P, j)
        sandwiched = _flat(P[a, :, None] * P[b, None, :]) @ _flat(self.chunk.scatter[groups]).T
        return self._half * (sandwiched - P[a, b, None] * self.chunk.freedom[groups])

    def _outer(self, u: Floats) -> Floats:
        return self._half * u[self.normal.pairs[0]] * u[self.normal.pairs[1]]

    def _packed(self, excess: Floats) -> Floats:
        return excess[..., *self.normal.pairs] * self._half[:, 0]

    @cached_property
    def _half(self) -> Floats:
        """A variance stands once in its matrix, where a covariance stands twice."""
        return np.where(np.equal(*self.normal.pairs), 0.5, 1.0)[:, None]


def _flat(matrices: Floats) -> Floats:
    return matrices.reshape(*matrices.shape[:-2], matrices.shape[-1] ** 2)


def _of_class(array: Floats, j: int) -> Floats:
    return array[0, j % array.shape[1]]
