"""The density of a group of normal rows, and its derivatives: the paper's equation 4.

A group's mean m has the covariance C = B + W / N, and its scatter S is Wishart in W with N - 1
degrees of freedom. The paper's model has B = 0. Axes V with V'WV = I and V'BV diagonal serve every
N at once. With P = W⁻¹ and u = C⁻¹(m - μ), the score is u for μ and (uu' - C⁻¹) / 2 for C.
Student's law gives u the weight τ = (df + d) / (df + q), where q = (m - μ)'u.
"""

import math
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ...arrays import Floats, Integers
from ...families.field_effect import FieldEffect
from ...families.mvnormal import correlation_of
from ...kernels import group_means
from ...kernels.memory import scratch
from ...kernels.vector_math import LANES
from .groups import Conditional, tiled

if TYPE_CHECKING:
    from .normal import NormalGroups

_NEGLIGIBLE = 1e-7  # of a class's largest weight


class Tiles(NamedTuple):
    """A chunk's groups, laid out for the kernels."""

    seen: Integers  # the columns that they have
    centre: Floats  # in those columns
    means: Floats  # (steps, seen, 16), less the centre
    sizes: Floats  # (steps, 16)


class NormalUnder(Conditional):
    """Arrays are (models, r, ...), with 1 for r where the classes share a matrix."""

    def __init__(self, chunk: "NormalGroups", tables: Floats) -> None:
        family, (seen, centre, means, sizes) = chunk.family, chunk.tiles
        self.chunk, self.n_seen, self.n = chunk, len(seen), sizes.ravel()[: len(chunk)]
        self.has_effect = isinstance(family, FieldEffect)
        self.normal = family.normal if isinstance(family, FieldEffect) else family
        self.df = family.df if isinstance(family, FieldEffect) else None
        self.mean, *matrices = family.unpack(tables)
        *between, within = (matrix[..., seen[:, None], seen] for matrix in matrices)

        correlation, sd = correlation_of(within)
        root = np.linalg.cholesky(correlation)
        axes, ratio = np.linalg.inv(root).mT / sd[..., None], np.zeros_like(sd)
        if between:
            ratio, rotation = np.linalg.eigh(axes.mT @ between[0] @ axes)
            axes = axes @ rotation
        self.V = np.zeros((*axes.shape[:2], family.n_columns, len(seen)))
        self.V[..., seen, :] = axes
        self.P = self.V[:, : within.shape[1]] @ self.V[:, : within.shape[1]].mT

        r, states = tables.shape[1], tables.shape[0] * tables.shape[1]
        affine = np.empty((*tables.shape[:2], len(seen), len(seen) + 1))
        affine[..., :-1] = axes.mT
        affine[..., -1:] = axes.mT @ (centre - self.mean[..., seen])[..., None]
        self.ratio = ratio.clip(0).repeat(r // ratio.shape[1], axis=1)
        ratios = self.ratio.reshape(states, len(seen)) if between else np.empty((states, 0))
        self._inputs = affine.reshape(states, *affine.shape[2:]), ratios, means, sizes

        log_det = 2 * np.log(math.sqrt(2 * math.pi) * root.diagonal(0, 2, 3) * sd).sum(axis=-1)
        log_peak = np.empty(tables.shape[:2])
        log_peak[:] = _log_peak_of_student(self.df, len(seen)) - 0.5 * log_det
        out = np.empty((2, states, *sizes.shape))
        group_means.densities(*self._inputs, float(self.df or 0), log_peak.ravel(), *out)
        self.q, self.log_density = out.reshape(2, -1, r, sizes.size)[..., : len(chunk)]
        if chunk.scatter is not None:
            spread = _flat(-0.5 * self.P) @ _flat(chunk.scatter).T
            spread -= 0.5 * log_det[..., None] * chunk.freedom
            self.log_density += spread

    def totals(self, weights: Floats) -> Floats:
        chunk, V, P, d = self.chunk, self.V, self.P, self.n_seen
        weights = weights if d else 0 * weights
        pull = weights * self._tau() if self.df else weights
        out = np.empty((*weights.shape[:2], 1 + self.has_effect, d, d + 1))
        work = scratch("pulls", 3, d, group_means.BLOCK, LANES)
        tiles = tiled(weights, 0.0, "weights").reshape(-1, *chunk.tiles.sizes.shape)
        robust = tiled(pull, 0.0, "robust").reshape(tiles.shape) if self.df else tiles
        room = scratch("pulled", *out.shape[2:], LANES), out.reshape(len(tiles), *out.shape[2:])
        group_means.pulls(*self._inputs, tiles, robust, work, *room)
        slope, lower = (V @ out[:, :, 0, :, d:])[..., 0], out[..., :d]
        excess = V[:, :, None] @ (lower + lower.mT * (1 - np.eye(d))) @ V[:, :, None].mT
        n_groups = n_rows = weights.sum(axis=-1)
        if chunk.scatter is not None:
            n_rows = n_groups + weights @ chunk.freedom
            scatter = (weights @ _flat(chunk.scatter)).reshape(excess[:, :, 0].shape)
            excess[:, :, 0] += P @ scatter @ P - (n_rows - n_groups)[..., None, None] * P
        by_matrix = excess[..., *self.normal.pairs] * self._half[:, 0]
        sums, mass = [slope, by_matrix[:, :, 0]], [n_rows, n_rows]
        if self.has_effect:
            sums = [slope, by_matrix[:, :, 1], by_matrix[:, :, 0], slope]
            mass = [pull.sum(axis=-1), n_groups, n_rows, pull @ self.n]
        widths = [part.shape[-1] for part in sums]
        return np.array([np.concatenate(sums, -1), np.stack(mass, -1).repeat(widths, -1)])

    def scores(self, j: int, groups: Integers, k: int) -> Floats:
        return self._scores(j, groups, k, with_scatter=True)

    def telling_scores(self, j: int, groups: Integers, k: int) -> Floats:
        """Under a field effect the scatter's score is the same in every class, and large."""
        return self._scores(j, groups, k, with_scatter=not self.has_effect)

    def curvature(self, weights: Floats, totals: Floats, k: int) -> Floats:
        """C moves with B, and with W / N, so each block has its own power of 1 / N."""
        d, t, (a, b) = self.normal.n_columns, len(self._half), self.normal.pairs
        if not self.has_effect:  # every row has the same P, so the totals suffice
            score, mass = totals[0, 0, ..., None], totals[1, 0, :, :1, None]
            P = self.P[0]
            return -mass * P if k == d else self.normal.hessian(P[:, a, b, None], score, mass)
        places, powers = np.r_[: d + t, d : d + t][:k], np.repeat([0, 1], [d + t, t])[:k]
        by_power = self._hessians(weights[0], means_only=k == d)
        out = by_power[:, powers + powers[:, None], places[:, None], places]
        if k > d and self.chunk.scatter is not None:
            P, mass = self.P[0], (weights[0] @ self.chunk.freedom)[:, None, None]
            scatter = (weights[0] @ _flat(self.chunk.scatter)).reshape(-1, d, d)
            score = np.zeros((len(mass), d + t, 1))
            score[:, d:] = (P @ scatter @ P - mass * P)[:, a, b, None] * self._half
            out[:, -t:, -t:] += self.normal.hessian(P[:, a, b, None], score, mass)[:, d:, d:]
        return out

    def coverage(self, weights: Floats) -> Floats:
        (a, b), seen = self.normal.pairs, ~np.isnan(self.chunk.mean[0])
        shown = np.concatenate([seen, *[seen[a] & seen[b]] * (1 + self.has_effect)])
        return np.outer(np.einsum("jg,g", weights[0], self.chunk.rows), shown)

    def influence(self) -> Floats:
        typical = self.ratio[0].sum(axis=1, keepdims=True) / max(self.n_seen, 1)
        return self.n / (1 + typical * self.n) * (self._tau()[0] if self.df else 1.0)

    def _tau(self, where: Any = ...) -> Floats:
        assert self.df
        return (self.df + self.n_seen) / (self.df + self.q[where])

    def _scores(self, j: int, groups: Integers, k: int, with_scatter: bool) -> Floats:
        u, D, tau = self._pulls(j, groups)
        pull = u * tau if self.df else u
        if k == len(u):
            return pull
        by_mean = self._half * (self._outer(pull, u) - self._by_axis(j) @ D)
        by_within = by_mean / self.n[groups]
        if with_scatter and self.chunk.scatter is not None:
            (a, b), P = self.normal.pairs, _of_class(self.P, j)
            excess = _flat(P[a, :, None] * P[b, None, :]) @ _flat(self.chunk.scatter[groups]).T
            by_within += self._half * (excess - P[a, b, None] * self.chunk.freedom[groups])
        return np.vstack([pull, *[by_mean] * self.has_effect, by_within])

    def _hessians(self, weights: Floats, means_only: bool) -> Floats:
        """(r, 3, ., .) for μ and C: sums over groups, with `weights` times 1, 1 / N and 1 / N²."""
        d, r = self.normal.n_columns, len(weights)
        k = d if means_only else d + len(self._half)
        out, score = np.zeros((r, 3, k, k)), np.zeros((r, 3, k, self.n_seen))
        for j, weight in enumerate(weights):
            groups = np.flatnonzero(weight > _NEGLIGIBLE * weight.max())
            (u, D, tau), V = self._pulls(j, groups), _of_class(self.V, j)
            scaled = weight[groups] / self.n[groups] ** np.arange(3)[:, None]
            h = u if means_only else np.vstack([u, self._half * self._outer(u, u)])
            out[j, 0, :d, :d] = -V * (D @ (scaled[0] * tau)) @ V.T
            if self.df:
                out[j] += h * (2 * tau**2 / (self.df + self.n_seen) * scaled[:, None]) @ h.T
            if not means_only:
                along = D * scaled[:, None]
                score[j] = h @ (along * tau).mT
                score[j, :, d:] -= 0.5 * self._half * self._by_axis(j) @ (D @ along.mT)
        if means_only:
            return out
        # C⁻¹ is a sum over the axes, and the Hessian is linear in it: each axis is a "group".
        by_axis = np.array([self._by_axis(j) for j in range(r)]).repeat(3, axis=0)
        no_mass = np.zeros((3 * r, 1, self.n_seen))
        rest = self.normal.hessian(by_axis, score.reshape(3 * r, k, self.n_seen), no_mass)
        return out + rest.reshape(out.shape)

    def _pulls(self, j: int, groups: Integers) -> tuple[Floats, Floats, Floats | float]:
        """u (d, groups), the inverse of C along the axes, and τ."""
        V, seen, n = _of_class(self.V, j), self.chunk.tiles.seen, self.n[groups]
        D = n / (1 + self.ratio[0, j, :, None] * n)
        z = V[seen].T @ (self.chunk.mean[groups] - self.mean[0, j]).T[seen]
        return V @ (z * D), D, self._tau((0, j, groups)) if self.df else 1.0

    def _by_axis(self, j: int) -> Floats:
        """(pairs, axes): each axis's part of C⁻¹, for a variance of 1 along it."""
        return self._outer(V := _of_class(self.V, j), V)

    def _outer(self, u: Floats, v: Floats) -> Floats:
        return u[self.normal.pairs[0]] * v[self.normal.pairs[1]]

    @cached_property
    def _half(self) -> Floats:
        """A variance stands once in its matrix, where a covariance stands twice."""
        return np.where(np.equal(*self.normal.pairs), 0.5, 1.0)[:, None]


def _log_peak_of_student(df: float | None, d: int) -> float:
    """Less that of the normal law."""
    if not df:
        return 0.0
    return math.lgamma((df + d) / 2) - math.lgamma(df / 2) - d / 2 * math.log(df / 2)


def _flat(matrices: Floats) -> Floats:
    return matrices.reshape(*matrices.shape[:-2], matrices.shape[-1] ** 2)


def _of_class(array: Floats, j: int) -> Floats:
    return array[0, j % array.shape[1]]
