"""The law of the steps to come: a mixture over their states, and over any draws of the model."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..arrays import Floats
from ..covariates.window import Window
from ..data import Column, Sizes, suggestion
from ..families import Family
from ..families.laws import Law
from . import ahead

if TYPE_CHECKING:
    from .hidden_chain import HiddenChain


@dataclass(frozen=True, eq=False, repr=False)
class Predictive:
    """The full distribution of each step to come. Every frame has a row per step.

    `column` chooses among the data's columns, if there are several.
    """

    index: pd.Index
    _weights: Floats  # (rows, models, r)
    _laws: dict[Hashable, Law]  # by column, with the states of all the models side by side

    @classmethod
    def of(
        cls,
        models: Sequence["HiddenChain"],
        following: Floats,
        index: pd.Index,
        names: Sequence[Hashable],
        sizes: Sizes,
    ) -> "Predictive":
        """`following` (models, sequences, r) holds the state probabilities of the first step."""
        n_models, n_sequences, r = following.shape
        transitions = np.array([model.transition for model in models])
        weights = np.empty((n_sequences, len(index) // n_sequences, n_models, r))
        for step in range(weights.shape[1]):
            weights[:, step] = following.transpose(1, 0, 2)
            following = following @ transitions
        family = models[0].emission.with_table(np.vstack([m.emission.table for m in models]))
        return cls._mixture(index, names, weights, family, sizes)

    @classmethod
    def driven(
        cls,
        models: Sequence["HiddenChain"],
        filtered: Floats,
        index: pd.Index,
        names: Sequence[Hashable],
        sizes: Sizes,
        window: Window,
        rng: np.random.Generator,
    ) -> "Predictive":
        """For models with formulas, from the state probabilities of the last row."""
        steps = len(index) // filtered.shape[1]
        return cls._mixture(
            index, names, *ahead.forecast(models, filtered, window, sizes, steps, rng)
        )

    @classmethod
    def _mixture(
        cls,
        index: pd.Index,
        names: Sequence[Hashable],
        weights: Floats,
        family: Family,
        sizes: Sizes,
    ) -> "Predictive":
        weights = weights.reshape(len(index), *weights.shape[2:])
        weights /= weights.sum(axis=(1, 2), keepdims=True)
        laws = (law.about(weights.reshape(len(index), -1)) for law in family.marginals(**sizes))
        return cls(index, weights, dict(zip(names, laws, strict=True)))

    def __repr__(self) -> str:
        return repr(self.table())

    @property
    def states(self) -> pd.DataFrame:
        """Each state's probability, in columns p0, p1, ..."""
        return pd.DataFrame(self._weights.sum(axis=1), self.index).add_prefix("p")

    def table(self, level: float = 0.95) -> pd.DataFrame:
        """The mean, a central interval that holds at least `level`, and the states."""
        if not 0 < level < 1:
            raise ValueError(f"level is {level}, but it must lie between 0 and 1, such as 0.95.")
        parts = []
        for name, law in self._laws.items():
            part = pd.DataFrame(index=self.index)
            mean = law.mean(self._mixing)  # NaN for text labels
            if not np.isnan(mean).all() and pd.Index(law.levels or []).is_monotonic_increasing:
                ends = self.quantile([(1 - level) / 2, (1 + level) / 2], name)
                part = ends.set_axis(["lower", "upper"], axis=1)
                part.insert(0, "mean", mean)
            if law.levels is not None:
                shares = self.density(list(law.levels), name)
                part = pd.concat([part, shares.rename(columns="prob[{}]".format)], axis=1)
            parts.append(part.add_prefix(f"{name!s}.") if len(self._laws) > 1 else part)
        return pd.concat([*parts, self.states], axis=1)

    def density(self, x: Any, column: Hashable = None) -> pd.DataFrame:
        """The density at each `x`, or the probability of each count or label."""
        return self._at(x, self._law(column), "density")

    def cdf(self, x: Any, column: Hashable = None) -> pd.DataFrame:
        """The probability of each `x` or less."""
        return self._at(x, self._law(column), "cdf")

    def quantile(self, q: ArrayLike, column: Hashable = None) -> pd.DataFrame:
        """The least value whose cdf reaches each `q`."""
        law, shares = self._law(column), np.array(q, dtype=float, ndmin=1)
        if not ((shares > 0) & (shares < 1)).all():
            raise ValueError(f"q is {q!r}, but a quantile's probability must lie between 0 and 1.")
        values = np.column_stack([self._invert(law, share) for share in shares])
        if law.levels is not None:
            values = pd.Series(law.levels).to_numpy()[values.astype(np.intp)]
        return pd.DataFrame(values, self.index, shares)

    @property
    def _mixing(self) -> Floats:
        return self._weights.reshape(len(self.index), -1)

    def _law(self, column: Hashable) -> Law:
        if column is None and len(self._laws) == 1:
            return next(iter(self._laws.values()))
        if column not in self._laws:
            raise ValueError(f"Name a column of the forecast. {suggestion(column, [*self._laws])}")
        return self._laws[column]

    def _at(self, x: Any, law: Law, function: str) -> pd.DataFrame:
        given = pd.Index(x if np.ndim(x) else [x])
        labelled = law.levels is not None
        points = law.numbers(Column(None, given.to_numpy())) if labelled else given.to_numpy(float)
        values = [np.vecdot(self._mixing, getattr(law, function)(point)) for point in points]
        return pd.DataFrame(np.transpose(values), self.index, given)

    def _invert(self, law: Law, share: float) -> Floats:
        """Bisect: a mixture's quantile lies between the least and the greatest of its parts'."""
        parts = np.broadcast_to(law.quantile(share), self._mixing.shape)
        low, high = parts.min(axis=1), parts.max(axis=1)
        middle = low  # try it first, as an atom may sit there
        for _ in range(64):
            reached = np.vecdot(self._mixing, law.cdf(middle)) >= share
            low, high = np.where(reached, low, middle), np.where(reached, middle, high)
            middle = (low + high) // 2 if law.discrete else (low + high) / 2
            if ((middle == low) | (middle == high)).all():
                break
        return high
