"""Several real columns, correlated within a state."""

import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Array, Flags, Floats, Integers
from ..data import Column, Sizes
from ..kernels import quadratic_forms
from ..kernels.memory import fetched, scratch, side_by_side, spread
from ..kernels.vector_math import LANES
from ..matrices import inner
from ..parameters import Parameter, checked
from .base import Family, as_label, thinned_then_whole
from .laws import Law
from .normal import Normal, lost_in_rounding

_SINGULAR = 1e-12  # an eigenvalue of a correlation matrix this small is rounding
_MOST_COLUMNS, _MOST_DIAGONAL = 1000, 2500  # past these, no model's parameters are within its limit
_MOST_NAMED = 10


class _Prepared(NamedTuple):
    mean: Floats
    precision: Floats
    log_peak: Floats


class MVNormal(Family):
    """A multivariate normal law, with `mean` (states, d) and `cov` (states, d, d).

    One (d, d) matrix serves all states. If `diagonal`, only the variances are parameters.
    With `columns`, a frame's columns are found by name. A table row holds the mean, and then
    the covariance's lower triangle by rows.
    """

    name = "mvnormal"
    degree, portable = 2, True
    diagonal: bool
    pairs: tuple[Integers, Integers]  # where the table's covariance entries stand in the matrix

    def __init__(
        self,
        mean: ArrayLike,
        cov: ArrayLike,
        columns: Iterable[Any] | None = None,
        diagonal: bool = False,
    ) -> None:
        means, covs = checked(mean, "mean", "real", 2), checked(cov, "cov", "real", 3)
        r, d = means.shape
        if covs.shape not in ((r, d, d), (1, d, d)):
            raise ValueError(f"mean has shape {means.shape}, so cov must have shape {(r, d, d)}.")
        names = None if columns is None else tuple(map(as_label, columns))
        if names is not None and not len(names) == len(set(names)) == d:
            raise ValueError(f"mean has {d} columns. Give as many distinct column names.")
        for j, matrix in enumerate(covs):
            correlation = correlation_of(matrix)[0]
            if not np.allclose(correlation, correlation.T) or singular(matrix):
                raise ValueError(f"cov[{j}] must be symmetric and positive definite.")
            if diagonal and np.count_nonzero(matrix) > d:
                raise ValueError(f"cov[{j}] is not diagonal. Correct it, or set diagonal=False.")
        a, b = (np.arange(d), np.arange(d)) if diagonal else np.tril_indices(d)
        keys = [str(name) for name in names or range(d)]
        entries = [Parameter("mean", "real", key=(key,)) for key in keys] + [
            Parameter("cov", "positive" if i == j else "real", key=(keys[j], keys[i]))
            for i, j in zip(a, b, strict=True)
        ]
        table = np.hstack([means, np.broadcast_to(covs[:, a, b], (r, len(a)))])
        super().__init__(table, entries, d, names, diagonal=bool(diagonal), pairs=(a, b))

    @property
    def mean(self) -> Floats:
        return self.table[:, : self.n_columns]

    @property
    def cov(self) -> Floats:
        matrices = self.unpack(self.table)[1]
        matrices.flags.writeable = False
        return matrices

    @classmethod
    def pooled(cls, columns: list[Column], diagonal: bool = False) -> Self:
        if len(columns) > (_MOST_DIAGONAL if diagonal else _MOST_COLUMNS):
            raise ValueError(
                f'The data has {len(columns):,} columns, and the limit for "mvnormal" is '
                f'{_MOST_COLUMNS:,}, or {_MOST_DIAGONAL:,} with covariance="diagonal". Check that '
                "each row is an observation, or reduce the columns, as by principal components."
            )
        mean, sd = np.array([Normal.pooled([column]).table[0] for column in columns]).T
        if not diagonal:
            _refuse_collinear([column.numbers() for column in columns], mean, sd)
        names = [column.name for column in columns]
        return cls(mean, np.diag(sd**2), None if None in names else names, diagonal)

    def arguments(self) -> dict[str, Any]:
        return {
            "mean": self.mean.tolist(),
            "cov": self.cov.tolist(),
            "columns": None if self.columns is None else list(self.columns),
            "diagonal": self.diagonal,
        }

    def encode(self, columns: list[Column]) -> list[Array]:
        return [column.numbers().values for column in columns]

    def location(self, tables: Floats) -> Floats:
        return tables[..., 0]

    def collapsed(self, tables: Floats) -> Flags:
        mean, cov = self.unpack(tables)
        flat = lost_in_rounding(mean, correlation_of(cov)[1], axis=-2).any(axis=-1)
        return flat if self.diagonal else flat | singular(cov)

    def repaired(self, tables: Floats, fixed: Flags) -> Floats:
        """Shrink the free covariances and widen the free variances of an indefinite matrix."""
        (a, b), d = self.pairs, self.n_columns
        factors = np.where(fixed, 1.0, np.r_[np.ones(d), np.where(a == b, 1.2, 0.8)])
        broken: Any = np.isfinite(tables).all(axis=-1) & fixed[:, d:].any(axis=-1)
        broken &= (tables[..., d:][..., a == b] > 0).all(axis=-1)
        for _ in range(200):
            broken[broken] = singular(self.unpack(tables[broken])[1], below=1e-4)
            if not broken.any():
                break
            tables = np.where(broken[..., None], tables * factors, tables)
        return tables

    def coverage(self, values: Floats, weights: Floats) -> Floats:
        seen = ~np.isnan(values).reshape(self.n_columns, -1)
        if (seen == seen[0]).all():
            mass = fetched((weights.reshape(len(weights), -1) * seen[0]).sum(axis=1))
            return mass[:, None].repeat(len(self.entries), 1)
        seen, weights = fetched(seen), fetched(weights)
        together = np.array([seen * weight.ravel() @ seen.T for weight in weights])
        return np.hstack([together.diagonal(axis1=1, axis2=2), together[:, *self.pairs]])

    def log_width(self, tables: Floats) -> Floats:
        return 0.5 * np.linalg.slogdet(self.unpack(tables)[1])[1]

    def _sample(self, states: Integers, rng: np.random.Generator, sizes: Sizes) -> Floats:
        out = rng.standard_normal((len(states), self.n_columns))
        for j, factor in enumerate(np.linalg.cholesky(self.cov)):
            rows = np.flatnonzero(states == j)
            out[rows] = self.mean[j] + out[rows] @ factor.T
        return out

    def _marginals(self, sizes: Sizes) -> list[Law]:
        sd = correlation_of(self.cov)[1]
        return [Normal(*pair).marginals()[0] for pair in zip(self.mean.T, sd.T, strict=True)]

    def em_step(self, tables: Floats, means: Floats) -> Floats:
        (mean, cov), (v, excess) = self.unpack(tables), self.unpack(means)
        excess *= 1 + np.eye(self.n_columns)  # now the mean of v v' - P
        shift = cov @ v[..., None]
        moment = cov + cov @ excess @ cov  # about the old mean
        rounding = 1e-14 * (cov + moment) * np.eye(self.n_columns)
        cov = moment - shift * shift.mT + rounding
        return np.concatenate([mean + shift[..., 0], cov[..., *self.pairs]], axis=-1)

    def prepare(self, tables: Floats) -> _Prepared:
        mean, cov = self.unpack(tables)
        correlation, sd = correlation_of(cov)
        precision = np.linalg.inv(correlation) / sd[..., None] / sd[..., None, :]
        log_peak = -0.5 * np.linalg.slogdet(correlation)[1]
        log_peak -= np.log(sd * math.sqrt(2 * math.pi)).sum(axis=-1)
        return _Prepared(spread(mean), spread(precision), spread(log_peak))

    def add_log_density(self, prepared: Any, values: Floats, out: Floats, first: bool) -> None:
        inputs = self._inputs(prepared, values)
        quadratic_forms.add_log_density(*inputs, prepared.log_peak, out, first)

    def totals(self, prepared: Any, values: Floats, weights: Floats) -> tuple[Floats, Floats]:
        sums, mass = self._weighted_scores(prepared, values, weights, 1)
        return sums[:, :, 0], mass[:, None].repeat(len(self.entries), axis=1)

    def scores(self, prepared: Any, values: Floats) -> Floats:
        ones = np.ones((len(prepared.mean), *values.shape[1:]))
        return self._weighted_scores(prepared, values, ones, values.shape[1])[0]

    def curvature(self, prepared: Any, values: Floats, weights: Floats) -> Floats:
        return self.curvature_from(prepared, self.curvature_sums(prepared, values, weights, None))

    def curvature_from(self, prepared: Any, sums: Sequence[Any]) -> Floats:
        score, mass, of_partial_rows = sums
        precision = prepared.precision[:, *self.pairs, :1]
        return self.hessian(precision, score[..., None], mass[:, None, None]) + of_partial_rows

    def curvature_sums(
        self, prepared: Any, values: Floats, weights: Floats, totals: Floats | None
    ) -> tuple[Any, ...]:
        """Complete rows share one P and enter as totals. Each partial row has a P of its own."""
        (a, b), d, r = self.pairs, self.n_columns, len(weights)
        gaps = np.isnan(values).sum(axis=0, dtype=np.int16)
        partial, complete = (gaps > 0) & (gaps < d), weights * (gaps == 0)
        mass, total = fetched(complete.sum(axis=(1, 2))), np.zeros(())
        if totals is None or partial.any():
            totals = self.totals(prepared, values, complete)[0].sum(axis=-1)
        rows, row_weights = fetched(values[:, partial]), fetched(weights[:, partial])[:, None]
        for first in range(0, rows.shape[1], 512):
            weight = row_weights[..., first : first + 512]
            some = side_by_side(list(rows[:, first : first + 512]), weight.shape[-1])
            score = self.scores(prepared, some)
            score = score.reshape(r, len(self.entries), -1)[..., : weight.shape[-1]]
            precision = score[:, a] * score[:, b] - score[:, d:] * (1 + (a == b))[:, None]
            total = total + self.hessian(precision, score * weight, weight)
        return totals, mass, total

    def hessian(self, precision: Floats, score: Floats, mass: Floats) -> Floats:
        """Sum over groups of rows (last axis), from each one's P, weighted score and weight.

        Along symmetric directions E and F of the covariance, the second derivatives are -P
        (mean, mean), -P E v (mean, E) and tr(E P F Q), where Q = P / 2 - v v' (E, F).
        """
        (a, b), d = self.pairs, self.n_columns
        twice = 1.0 + (a == b)
        at = np.full((d, d), len(a))  # a matrix entry's place; entries not held point at a 0
        at[a, b] = at[b, a] = np.arange(len(a))
        Q = -score[:, d:] * twice[:, None] - 0.5 * mass * precision
        P, Q = (np.pad(packed, ((0, 0), (0, 1), (0, 0))) for packed in (precision, Q))
        Pv, PQ = P @ score[:, :d].mT, P @ Q.mT
        means = -(P * mass).sum(axis=-1)[:, at]
        mixed = -(Pv[:, at[:, a], b] + Pv[:, at[:, b], a]) / twice
        covs = np.zeros((len(score), len(a), len(a)))
        quadratic_forms.add_traces(PQ, at, a, b, covs)
        return np.block([[means, mixed], [mixed.mT, covs]])

    def _weighted_scores(
        self, prepared: _Prepared, values: Floats, weights: Floats, steps: int
    ) -> tuple[Floats, Floats]:
        r = len(weights)
        out, mass = np.zeros((r, len(self.entries), steps, LANES)), np.zeros((r, LANES))
        quadratic_forms.add_scores(*self._inputs(prepared, values), weights, out, mass)
        return out, mass

    def _inputs(self, prepared: _Prepared, values: Floats) -> tuple[Any, ...]:
        work = scratch("quadratic", self.n_columns * (not self.diagonal) + 8, self.n_columns, LANES)
        return prepared.mean, prepared.precision, not self.diagonal, values, work

    def unpack(self, tables: Floats) -> tuple[Floats, Floats]:
        (a, b), d = self.pairs, self.n_columns
        matrices = np.zeros((*tables.shape[:-1], d, d))
        matrices[..., a, b] = matrices[..., b, a] = tables[..., d:]
        return tables[..., :d], matrices


def correlation_of(cov: Floats) -> tuple[Floats, Floats]:
    sd = np.sqrt(np.maximum(cov.diagonal(axis1=-2, axis2=-1), 1e-300))
    return cov / sd[..., None] / sd[..., None, :], sd


def singular(cov: Floats, below: float = _SINGULAR) -> Flags:
    return np.linalg.eigvalsh(correlation_of(cov)[0].clip(-2, 2))[..., 0] < below


def _refuse_collinear(columns: list[Column], mean: Floats, sd: Floats) -> None:
    if (n_rows := len(columns[0].values)) <= len(columns):
        raise ValueError(
            f"With only {n_rows} rows, {len(columns)} columns are collinear, so the likelihood has "
            'no maximum. Use more rows than columns, or covariance="diagonal".'
        )
    for values in thinned_then_whole([column.values for column in columns]):
        rows = (np.column_stack(values) - mean) / sd
        rows = rows[~np.isnan(rows).any(axis=1)]
        if len(rows) <= len(columns) < len(values[0]):  # too few complete rows to judge
            return
        centred = (rows - rows.mean(axis=0)).T
        directions, spreads, _ = np.linalg.svd(inner(centred, centred) / len(rows))
        if spreads[-1] > _SINGULAR:
            return
    involved = np.flatnonzero(abs(directions[:, spreads <= _SINGULAR]).max(axis=1) > 1e-4)
    named = [f'"{c if columns[c].name is None else columns[c].name}"' for c in involved]
    more = len(named) - _MOST_NAMED
    names = ", ".join(named[:_MOST_NAMED]) + (f" and {more} more" if more > 0 else "")
    raise ValueError(
        f"Columns {names} are collinear: one follows from the others, so the likelihood has no "
        'maximum. Leave one out, or use covariance="diagonal".'
    )
