"""Any family of one column, with more zeros than it would give."""

from dataclasses import replace
from functools import cache
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Array, Flags, Floats, Integers
from ..data import Column, Sizes
from ..kernels import zeros
from ..kernels.memory import scratch, spread
from ..kernels.vector_math import LANES
from ..parameters import Parameter, checked
from .base import Family, require_columns
from .derived import derived
from .laws import Law, ZeroLaw
from .regression import Regression
from .univariate import Univariate


class ZeroInflated(Family):
    """A row is 0 with the chance `zero_mass`, and otherwise comes from `family`.

    The first encoded column is the data. A count family shares it. A continuous one sees the zeros
    as missing, so its own columns follow.
    """

    prefix = "zero-inflated"
    inflates: ClassVar[type[Univariate]]  # set in the subclasses that `of` makes
    _inner: Univariate | Regression
    _own: slice  # the inner family's encoded columns

    def __init__(self, family: Univariate | Regression, zero_mass: ArrayLike) -> None:
        self.of(type(family.base if isinstance(family, Regression) else family))
        mass = checked(zero_mass, "zero_mass", "unit", 1)
        if len({len(mass), family.n_states} - {1}) > 1:
            raise ValueError("Give zero_mass one value per state, or one for all.")
        super().__init__(
            np.column_stack(np.broadcast_arrays(*family.table.T, mass)),
            [*family.entries, Parameter("zero_mass", "unit")],
            name=f"{self.prefix} {family.name}",
            takes=family.takes,
            n_encoded=family.n_encoded + (not family.discrete),
            n_extra=family.n_extra,
            _inner=family,
            _own=slice(0 if family.discrete else 1, None),
        )

    def __repr__(self) -> str:
        return f"ZeroInflated({self.family!r}, zero_mass={self.zero_mass.tolist()})"

    @property
    def family(self) -> Any:
        return self._inner.with_table(self.table[:, :-1])

    @property
    def zero_mass(self) -> Floats:
        return self.table[:, -1]

    @staticmethod
    @cache
    def of(kind: type) -> type["ZeroInflated"]:
        """What `Family.named` gives for "zero-inflated" and the name of `kind`."""
        if not issubclass(kind, Univariate):
            raise ValueError(
                f"{kind.__name__} cannot be zero-inflated. Use a family for one column of numbers."
            )
        made: Any = type("ZeroInflated", (ZeroInflated,), {"inflates": kind})
        made.name = f"{ZeroInflated.prefix} {kind.name}"
        return made

    @classmethod
    def pooled(cls, columns: list[Column]) -> Any:
        require_columns(cls.name, columns, 1)
        column = columns[0].numbers()
        n_zeros, n_gaps = np.count_nonzero(column.values == 0), np.isnan(column.values).sum()
        share = n_zeros / (len(column.values) - n_gaps)
        if share == 1:
            raise ValueError(f"{column.title} is always 0. Check that it is the right column.")
        if cls.inflates.discrete:
            return ZeroInflated(cls.inflates.pooled([column]), share / 2)
        return ZeroInflated(cls.inflates.pooled([_without_zeros(column)]), share)

    def arguments(self) -> dict[str, Any]:
        return {**self.family.arguments(), "zero_mass": self.zero_mass.tolist()}

    def encode(self, columns: list[Column]) -> list[Array]:
        if self._inner.discrete:
            return self._inner.encode(columns)
        column = columns[0].numbers()
        return [column.values, *self._inner.encode([_without_zeros(column)])]

    def redraw(
        self, states: Integers, encoded: list[Array], rng: np.random.Generator
    ) -> list[Array]:
        sizes = self._inner.sizes_in(encoded[self._own])
        y = np.where(np.isnan(encoded[0]), np.nan, self._sample(states, rng, sizes))
        return self.encode([Column(None, y, sizes=sizes)])

    def data_terms(self, columns: Any) -> Floats:
        return self._inner.data_terms(columns[self._own])  # a count's are 0 at a zero

    def constant(self, columns: list[Array]) -> float:
        return self._inner.constant(columns[self._own])

    def tidied(self, table: Floats) -> Floats:
        return np.column_stack([self._inner.tidied(table[:, :-1]), table[:, -1]])

    def location(self, tables: Floats) -> Floats:
        return (1 - tables[..., -1]) * self._inner.location(tables[..., :-1])

    def collapsed(self, tables: Floats) -> Flags:
        return self._inner.collapsed(tables[..., :-1])

    def log_width(self, tables: Floats) -> Floats:
        return self._inner.log_width(tables[..., :-1])

    def coverage(self, values: Floats, weights: Floats) -> Floats:
        """Zeros alone cannot tell the mass from a count whose mean is 0."""
        others = np.einsum("jtl,tl->j", weights, values[0] > 0)
        own = np.where(self._inner.discrete, others, np.inf)
        return np.column_stack([self._inner.coverage(values[self._own], weights), own])

    def em_step(self, tables: Floats, means: Floats) -> Floats:
        k, mass = len(self._inner.entries), tables[..., -1:]
        inner = self._inner.em_step(tables[..., :k], np.delete(means, k, axis=-1))
        mass = mass + mass * (1 - mass) * means[..., k, None]
        return np.concatenate([inner, mass.clip(0, 1)], axis=-1)

    def prepare(self, tables: Floats) -> tuple[Any, Floats]:
        return self._inner.prepare(tables[..., :-1]), spread(tables[..., -1:])

    def add_log_density(self, prepared: Any, values: Floats, out: Floats, first: bool) -> None:
        inner = scratch("inflated", *out.shape)
        self._inner.add_log_density(prepared[0], values[self._own], inner, True)
        zeros.add_mixed(prepared[1], values[0], inner, self._inner.discrete, out, first)

    def totals(self, prepared: Any, values: Floats, weights: Floats) -> tuple[Floats, Floats]:
        share = scratch("inflated", *weights.shape)
        own, k = self._attribute(prepared, values, weights, share, share), len(self._inner.entries)
        inner = np.array(self._inner.totals(prepared[0], values[self._own], share))
        sums, mass = np.concatenate([inner[:, :, :k], own[:2, :, None], inner[:, :, k:]], axis=2)
        return sums, mass

    def scores(self, prepared: Any, values: Floats) -> Floats:
        out = scratch("inflated_scores", len(prepared[1]), len(self.entries), *values.shape[1:])
        share, score = scratch("inflated", 2, *out[:, -1].shape)
        score[:] = 1.0  # as the weights
        self._attribute(prepared, values, score, share, score)
        np.multiply(
            self._inner.scores(prepared[0], values[self._own]), share[:, None], out=out[:, :-1]
        )
        out[:, -1] = score
        return out

    def curvature(self, prepared: Any, values: Floats, weights: Floats) -> Floats:
        r, k, discrete = len(weights), len(self.entries), self._inner.discrete
        out, share = np.zeros((r, k, k)), scratch("inflated", *weights.shape)
        score = scratch("at_zero", *weights.shape) if discrete else share
        out[:, -1, -1] = -self._attribute(prepared, values, weights, share, score)[2].sum(axis=-1)
        out[:, :-1, :-1] = self._inner.curvature(prepared[0], values[self._own], share)
        if discrete:  # a zero may then have either source, which ties the two together
            p, rows = prepared[1][..., :1], _rows_for_zeros(values)
            score *= 1 - p
            score += 1  # at a zero, this is now 1 / f(0)
            share *= score
            share *= values[0] == 0
            tie = share if len(values) > 1 else share.sum(axis=1, keepdims=True)
            inner = self._inner.scores(prepared[0], rows)
            out[:, :-1, :-1] += p * np.einsum("jtl,jatl,jbtl->jab", tie, inner, inner)
            cross = np.einsum("jtl,jatl->ja", tie, inner) / np.maximum(1 - p[..., 0], 1e-100)
            out[:, -1, :-1] = out[:, :-1, -1] = -cross
        return out

    def _attribute(
        self, prepared: Any, values: Floats, weights: Floats, share: Floats, score: Floats
    ) -> Floats:
        """Store the mass's `score`, and then the inner family's `share` of the weights, which may
        overwrite it. Returns the sums of `zeros.attribute`."""
        sums = np.empty((3, len(weights), LANES))
        if self._inner.discrete:
            rows = _rows_for_zeros(values)
            density = share if len(values) > 1 else np.empty((len(weights), 1, LANES))
            self._inner.add_log_density(prepared[0], rows, density, True)
            share[:] = density
        zeros.attribute(prepared[1], values[0], share, self._inner.discrete, weights, score, sums)
        return sums

    def _sample(self, states: Integers, rng: np.random.Generator, sizes: Sizes) -> Array:
        y = self.family._sample(states, rng, sizes)
        return np.where((rng.random(len(states)) < self.zero_mass[states]) & (y == y), 0, y)

    def _marginals(self, sizes: Sizes) -> list[Law]:
        return [ZeroLaw(self.family._marginals(sizes)[0], self.zero_mass)]


def _rows_for_zeros(values: Floats) -> Floats:
    """Without sizes or covariates, one zero stands for all counts."""
    return values if len(values) > 1 else np.zeros((1, 1, LANES))


def _without_zeros(column: Column) -> Column:
    return replace(column, values=derived(_unless_zero, column.values))


def _unless_zero(y: Floats) -> Floats:
    return np.where(y == 0, np.nan, y)
