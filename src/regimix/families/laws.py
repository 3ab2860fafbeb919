"""One column's distribution in each state: what residuals, forecasts and plots ask of a family.

Methods take a number or an array (n,), and add the states as a last axis. Where rows have trials
or an exposure, those line up with the n values.
"""

from collections.abc import Callable, Hashable
from importlib import import_module
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Array, Floats
from ..data import Column


def distribution(name: str, *parameters: Any) -> Any:
    """One of SciPy's distributions. They are slow to import, and a fit needs none."""
    from scipy import stats

    return getattr(stats, name)(*parameters)


def special() -> Any:
    """SciPy's special functions, which most fits need not wait for either."""
    return import_module("scipy.special")


class Law:
    """Wraps a SciPy distribution whose parameters have the states on their last axis."""

    levels: tuple[Hashable, ...] | None = None  # the labels that 0, 1, ... stand for, if any

    def __init__(self, frozen: Any, means: Array) -> None:
        self.frozen, self.means = frozen, means
        self.discrete = hasattr(frozen, "pmf")

    def about(self, probabilities: Floats) -> "Law":
        """The law for rows with these state `probabilities` (n, r). Only a circle's differs: it is
        cut opposite each row's mean direction, so that its tails hold the unexpected angles."""
        return self

    def numbers(self, column: Column) -> Floats:
        """The data as the other methods take it."""
        return np.asarray(column.numbers().values, dtype=float)

    def density(self, y: ArrayLike) -> Floats:
        """The probability of `y` if the law is discrete, or else the density apart from atoms."""
        return (self.frozen.pmf if self.discrete else self.frozen.pdf)(by_state(y))

    def mass(self, y: ArrayLike) -> Floats:
        """The probability of exactly `y`."""
        return self.density(y) if self.discrete else by_state(y) * np.zeros(self.means.shape)

    def cdf(self, y: ArrayLike) -> Floats:
        return self.frozen.cdf(by_state(y))

    def sf(self, y: ArrayLike) -> Floats:
        """1 - cdf, but accurate far into the upper tail."""
        return self.frozen.sf(by_state(y))

    def quantile(self, p: ArrayLike) -> Floats:
        return self.own_quantile(by_state(p))

    def own_quantile(self, p: Floats) -> Floats:
        """The same, where `p` has the states on its last axis."""
        return self.frozen.ppf(p)

    def mean(self, probabilities: Floats) -> Floats:
        """The mean when the states have these `probabilities` (..., r)."""
        return np.vecdot(probabilities, self.means)


class LabelLaw(Law):
    """A law on the codes 0, 1, ... of labels. Its mean is NaN unless the labels are numbers."""

    discrete = True

    def __init__(
        self,
        prob: Floats,
        levels: tuple[Hashable, ...],
        encode: Callable[[list[Column]], list[Array]],
    ) -> None:
        self.prob, self.levels, self._encode = prob, levels, encode
        self._codes = np.arange(len(levels))
        numeric = [level if isinstance(level, int | float) else np.nan for level in levels]
        self.means = prob @ np.array(numeric, dtype=float)

    def numbers(self, column: Column) -> Floats:
        return self._encode([column])[0].astype(float)

    def density(self, y: ArrayLike) -> Floats:
        return self._total(y, np.equal)

    def cdf(self, y: ArrayLike) -> Floats:
        return self._total(y, np.less_equal)

    def sf(self, y: ArrayLike) -> Floats:
        return self._total(y, np.greater)

    def own_quantile(self, p: Floats) -> Floats:
        below = self.prob.cumsum(axis=1)[:, :-1] < p[..., None]
        return below.sum(axis=-1, dtype=float)

    def _total(self, y: ArrayLike, counts: np.ufunc) -> Floats:
        values, places = np.unique(np.asarray(y, dtype=float), return_inverse=True)
        totals = np.minimum(counts(self._codes, values[:, None]) @ self.prob.T, 1.0)
        return np.where(np.isnan(by_state(y)), np.nan, totals[places.reshape(np.shape(y))])


class AngleLaw(Law):
    """A law on the turn around `centre`. `means` are the mean vectors, as complex numbers."""

    def __init__(self, frozen: Any, means: Array, centre: Any = 0.0) -> None:
        super().__init__(frozen, means)
        self.centre = centre

    def about(self, probabilities: Floats) -> Law:
        return AngleLaw(self.frozen, self.means, by_state(self.mean(probabilities)))

    def numbers(self, column: Column) -> Floats:
        return wrapped(super().numbers(column))

    def cdf(self, y: ArrayLike) -> Floats:
        return self._between(-np.pi, wrapped(by_state(y) - self.centre))

    def sf(self, y: ArrayLike) -> Floats:
        return self._between(wrapped(by_state(y) - self.centre), np.pi)

    def own_quantile(self, p: Floats) -> Floats:
        offset = 0 * (p + self.centre + self.means.real)
        for step in np.pi / 2.0 ** np.arange(1, 48):  # bisection
            offset += np.where(self._between(-np.pi, offset) < p, step, -step)
        return self.centre + offset

    def mean(self, probabilities: Floats) -> Floats:
        """The mean direction. Any probability left over lies at 0."""
        return np.angle(np.vecdot(probabilities, self.means) + (1 - np.sum(probabilities, axis=-1)))

    def _between(self, low: Any, high: Any) -> Floats:
        """SciPy's cdf rises by 1 with each turn."""
        return (self.frozen.cdf(self.centre + high) - self.frozen.cdf(self.centre + low)).clip(0, 1)


class ZeroLaw(Law):
    """Another law, with an atom at 0."""

    def __init__(self, inner: Law, zero_mass: Floats) -> None:
        self.inner, self.zero, self.rest = inner, zero_mass, 1 - zero_mass
        self.discrete = inner.discrete

    def numbers(self, column: Column) -> Floats:
        return self.inner.numbers(column)

    def density(self, y: ArrayLike) -> Floats:
        return self.mass(y) if self.discrete else self.rest * self.inner.density(y)

    def mass(self, y: ArrayLike) -> Floats:
        return self.zero * (by_state(y) == 0) + self.rest * self.inner.mass(y)

    def cdf(self, y: ArrayLike) -> Floats:
        return self.zero * (by_state(y) >= 0) + self.rest * self.inner.cdf(y)

    def sf(self, y: ArrayLike) -> Floats:
        return self.zero * (by_state(y) < 0) + self.rest * self.inner.sf(y)

    def own_quantile(self, p: Floats) -> Floats:
        top = self.cdf(0)
        above, below = p > top, p < self.rest * (self.inner.cdf(0) - self.inner.mass(0))
        inner = ((p - self.zero * above) / np.maximum(self.rest, 1e-300)).clip(0, 1)
        return np.where(above | below, self.inner.own_quantile(inner), 0 * top)

    def mean(self, probabilities: Floats) -> Floats:
        return self.inner.mean(probabilities * self.rest)


def wrapped(angles: Floats) -> Floats:
    """In (-pi, pi]. An angle that lies there already keeps every bit."""
    inside = (angles > -np.pi) & (angles <= np.pi)
    return np.where(inside, angles, np.pi - (np.pi - angles) % (2 * np.pi))


def by_state(y: ArrayLike) -> Floats:
    return np.asarray(y, dtype=float)[..., None]
