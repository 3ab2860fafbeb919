"""One column's distribution in each state: what residuals, forecasts and plots ask of a family.

Methods take a number or an array (n,), and add the states as a last axis. Where rows have trials
or an exposure, those line up with the n values.
"""

from collections.abc import Callable, Hashable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Array, Floats
from ..data import Column


def distribution(name: str, *parameters: Any) -> Any:
    """One of SciPy's distributions. They are slow to import, and a fit needs none."""
    from scipy import stats

    return getattr(stats, name)(*parameters)


class Law:
    """Wraps a SciPy distribution whose parameters have the states on their last axis."""

    levels: tuple[Hashable, ...] | None = None  # the labels that 0, 1, ... stand for, if any

    def __init__(self, frozen: Any, means: Floats) -> None:
        self.frozen, self.means = frozen, means
        self.discrete = hasattr(frozen, "pmf")

    def numbers(self, column: Column) -> Floats:
        """The data as the other methods take it."""
        return np.asarray(column.numbers().values, dtype=float)

    def density(self, y: ArrayLike) -> Floats:
        """The probability of `y` if the law is discrete, or else the density apart from atoms."""
        return (self.frozen.pmf if self.discrete else self.frozen.pdf)(by_state(y))

    def mass(self, y: ArrayLike) -> Floats:
        """The probability of exactly `y`."""
        return self.density(y) if self.discrete else by_state(y) * np.zeros_like(self.means)

    def cdf(self, y: ArrayLike) -> Floats:
        return self.frozen.cdf(by_state(y))

    def sf(self, y: ArrayLike) -> Floats:
        """1 - cdf, but accurate far into the upper tail."""
        return self.frozen.sf(by_state(y))

    def quantile(self, p: ArrayLike) -> Floats:
        return self.frozen.ppf(by_state(p))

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

    def quantile(self, p: ArrayLike) -> Floats:
        below = self.prob.cumsum(axis=1)[:, :-1] < by_state(p)[..., None]
        return below.sum(axis=-1, dtype=float)

    def _total(self, y: ArrayLike, counts: np.ufunc) -> Floats:
        values, places = np.unique(np.asarray(y, dtype=float), return_inverse=True)
        totals = np.minimum(counts(self._codes, values[:, None]) @ self.prob.T, 1.0)
        return np.where(np.isnan(by_state(y)), np.nan, totals[places.reshape(np.shape(y))])


def by_state(y: ArrayLike) -> Floats:
    return np.asarray(y, dtype=float)[..., None]
