"""What a fit expects of a histogram."""

from typing import Any

import numpy as np

from ..arrays import Flags, Floats, Integers
from ..fitting import HMMFit
from .columns import Shown

_SIZES = 200  # rows whose trials, exposure or covariates stand for all


class Pooled:
    """The law of a row picked at random from those observed."""

    def __init__(self, fit: Any, shown: Shown, seen: Flags) -> None:
        self.emission, self.number = fit.model.emission, shown.number
        series = isinstance(fit, HMMFit)
        posterior = np.asarray(fit.smooth() if series else fit.posterior)
        groups = None if series else fit.data.codes
        rows = seen if groups is None else np.bincount(groups, seen, len(posterior))
        shares = rows @ posterior / seen.sum()
        self.weights, self.sizes = shares[None], {}
        if shown.sizes:  # each row has a law of its own
            some = _typical(np.flatnonzero(seen), next(iter(shown.sizes.values())))
            self.sizes = {name: size[some] for name, size in shown.sizes.items()}
            weights = posterior[some if groups is None else groups[some]] + 1e-12
            self.weights = weights * shares / weights.sum(axis=0)

    def at(self, function: str, x: Floats) -> Floats:
        """(x, states): the density, mass or cdf, times each state's share."""
        return (self._each(function, x) * self.weights).sum(axis=1)

    def reach(self) -> tuple[float, float]:
        """A range that holds 98% of every state."""
        ends = self._each("quantile", np.array([0.01, 0.99]))
        return ends.min(), ends.max()

    def grid(self, even: Floats) -> Floats:
        """The `even` points, and more within each state, however narrow it is."""
        own = self._each("quantile", np.linspace(0, 1, 41).clip(5e-4, 1 - 5e-4))[:, 0]
        x = np.union1d(even, own)
        return x[(x > even[0]) & (x < even[-1])]

    def _each(self, function: str, x: Floats) -> Floats:
        """(x, sizes, states)."""
        sizes = {name: np.concatenate([size] * len(x)) for name, size in self.sizes.items()}
        law = self.emission.marginals(**sizes)[self.number]
        return getattr(law, function)(x.repeat(len(self.weights))).reshape(-1, *self.weights.shape)


def _typical(rows: Integers, size: Floats) -> Integers:
    """Evenly through the sizes, so that no cycle in the rows can bias the choice."""
    count = min(len(rows), _SIZES)
    ranks = ((np.arange(count) + 0.5) * len(rows) / count).astype(np.intp)
    return rows[size.reshape(len(size), -1)[rows, -1].argsort()[ranks]]
