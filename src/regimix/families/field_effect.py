"""Real columns in groups whose rows share more than their class."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, NoReturn, Self

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Array, Flags, Floats, Integers
from ..data import Column, Sizes
from ..parameters import checked
from .base import Family
from .laws import Law
from .mvnormal import MVNormal, correlation_of, singular


def _needs_groups(*arguments: Any, **named: Any) -> NoReturn:
    raise ValueError('A field effect is for mixtures with `groups=`. Use "mvnormal" here.')


class FieldEffect(Family):
    """Each group has a centre of its own, drawn about its class's `mean` (classes, d) with the
    covariance `between`. Its rows scatter about that centre with the covariance `within` (d, d).

    `between` is (d, d) or (classes, d, d). With `df`, a group's mean follows Student's t law.
    A table row holds the mean, and then the lower triangles of `between` and of `within`.
    """

    name = "fieldeffect"
    df: float | None
    n_extra: int  # the mean's score again, per row
    normal: MVNormal  # the law of a row about its group's centre, which gives the matrices' form
    n_own: int  # the table's later columns are the same for every class

    def __init__(
        self,
        mean: ArrayLike,
        between: ArrayLike,
        within: ArrayLike,
        df: float | None = None,
        columns: Iterable[Any] | None = None,
    ) -> None:
        normal = MVNormal(mean, checked(within, "within", "real", 2), columns)
        (r, d), spread = normal.mean.shape, checked(between, "between", "real", 3)
        if spread.shape not in ((r, d, d), (1, d, d)):
            raise ValueError(f"between must have shape {(d, d)} or {(r, d, d)}.")
        correlation = correlation_of(spread)[0]
        if not np.allclose(correlation, correlation.mT) or singular(spread, below=-1e-9).any():
            raise ValueError("between must be symmetric, with no negative variance along any axis.")
        if df is not None and not checked(df, "df", "positive", 1)[0] > 2:
            raise ValueError(f"df is {df}. Give a number above 2, or None for the normal law.")
        means, covs = normal.entries[:d], normal.entries[d:]
        entries = [*means, *(replace(e, kind=k) for k in ("between", "within") for e in covs)]
        packed = np.broadcast_to(spread[:, *normal.pairs], (r, len(covs)))
        table = np.hstack([normal.mean, packed, normal.table[:, d:]])
        n_own = d + len(covs) * (np.ndim(between) == 3)
        more = {"df": df, "normal": normal, "n_own": n_own, "n_extra": d}
        super().__init__(table, entries, d, normal.columns, **more)

    @property
    def mean(self) -> Floats:
        return self.table[:, : self.n_columns]

    @property
    def between(self) -> Floats:
        matrices = self.unpack(self.table)[1]
        return matrices if self.n_own > self.n_columns else matrices[0]

    @property
    def within(self) -> Floats:
        return self.unpack(self.table)[2][0]

    @property
    def cov(self) -> Floats:
        """(classes, d, d): the covariance of one row of a large group."""
        _, between, within = self.unpack(self.table)
        return np.broadcast_to(self._tails * between + within, (*self.mean.shape, self.n_columns))

    def unpack(self, tables: Floats) -> tuple[Floats, Floats, Floats]:
        """The means, `between` and `within`. A matrix that classes share stands only once."""
        d, last = self.n_columns, len(self.normal.entries)
        between = tables[..., : None if self.n_own > d else 1, :last]
        within = tables[..., :1, last - d :]
        return tables[..., :d], self.normal.unpack(between)[1], self.normal.unpack(within)[1]

    def between_share(self, tables: Floats, weights: Floats) -> Floats:
        """(models, d): the share of each column's variance in a class that lies between groups."""
        between, within = (m.diagonal(axis1=-2, axis2=-1) for m in self.unpack(tables)[1:])
        between = self._tails * (weights[..., None] * between).sum(axis=-2)
        return between / (between + within[..., 0, :])

    def arguments(self) -> dict[str, Any]:
        matrices = {name: getattr(self, name).tolist() for name in ("mean", "between", "within")}
        columns = None if self.columns is None else list(self.columns)
        return matrices | {"df": self.df, "columns": columns}

    @classmethod
    def pooled(cls, columns: list[Column]) -> Self:
        _needs_groups()

    def encode(self, columns: list[Column]) -> list[Array]:
        return self.normal.encode(columns)

    def location(self, tables: Floats) -> Floats:
        return tables[..., 0]

    def collapsed(self, tables: Floats) -> Flags:
        _, between, within = self.unpack(tables)
        return np.broadcast_to(singular(between) | singular(within), tables.shape[:-1])

    def em_step(self, tables: Floats, means: Floats) -> Floats:
        """EM with the centres hidden. The mean moves by what the centres and the rows each show,
        so that it is quick whether `between` is large or small. `means` ends in the mean's score
        per row."""
        d, k = self.n_columns, len(self.entries)
        mean, between, within = self.unpack(tables)
        per_group, per_row = means[..., :d, None], means[..., k:, None]
        better = [mean + (between @ per_group + within @ per_row)[..., 0]]
        for cov, first in ((between, 0), (within, len(self.normal.entries) - d)):
            excess = self.normal.unpack(means[..., first : first + len(self.normal.entries)])[1]
            better.append((cov + cov @ (excess * (1 + np.eye(d))) @ cov)[..., *self.normal.pairs])
        return np.concatenate(better, axis=-1)

    def group_means(self, classes: Integers, sizes: Array, rng: np.random.Generator) -> Floats:
        """Draw the mean of a group of each of these classes and sizes."""
        _, between, within = self.unpack(self.table)
        roots = square_roots(between)
        centre, noise = rng.standard_normal((2, len(classes), self.n_columns))
        offset = noise @ np.linalg.cholesky(within[0]).T / np.sqrt(np.maximum(sizes, 1))[:, None]
        for j in range(self.n_states):
            offset[classes == j] += centre[classes == j] @ roots[j % len(roots)].T
        if self.df:
            offset /= np.sqrt(rng.chisquare(self.df, (len(classes), 1)) / self.df)
        return self.mean[classes] + offset

    def rows(self, classes: Integers, sizes: Integers, rng: np.random.Generator) -> Floats:
        """Draw the rows of such groups, one group after another."""
        noise = rng.standard_normal((sizes.sum(), self.n_columns))
        noise = noise @ np.linalg.cholesky(self.within).T
        own = np.add.reduceat(noise, sizes.cumsum() - sizes) / sizes[:, None]
        return noise + (self.group_means(classes, sizes, rng) - own).repeat(sizes, axis=0)

    @property
    def _tails(self) -> float:
        """The variance of Student's law at unit scale."""
        return self.df / (self.df - 2) if self.df else 1.0

    def _marginals(self, sizes: Sizes) -> list[Law]:
        return MVNormal(self.mean, self.cov).marginals()

    # Rows are not independent given the class, so they have no density or draws of their own.
    _sample = prepare = add_log_density = totals = scores = curvature = _needs_groups


def square_roots(matrices: Floats) -> Floats:
    """R with R R' equal to each matrix. Unlike Cholesky's method, this allows a variance of 0."""
    correlation, sd = correlation_of(matrices)
    variances, axes = np.linalg.eigh(correlation)
    return sd[..., None] * axes * np.sqrt(variances.clip(0))[..., None, :]
