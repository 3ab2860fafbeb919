"""The law of the steps to come: a mixture over their states, and over any draws of the model."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..arrays import Array, Floats
from ..covariates.window import Window
from ..data import Column, Sizes, suggestion
from ..families import Family
from ..families.laws import Law
from ..parameters import checked_level
from . import ahead
from .quantiles import least_count, least_number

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
        return pd.DataFrame(self._states, self.index)

    def table(self, level: float = 0.95) -> pd.DataFrame:
        """The mean, a central interval that holds at least `level`, and the states."""
        checked_level(level)
        columns: dict[str, Any] = {}
        for name, law in self._laws.items():
            own, mean = {}, law.mean(self._mixing)  # NaN for text labels
            if not np.isnan(mean).all() and _is_rising(law.levels):
                lower, upper = self._quantiles(law, [(1 - level) / 2, (1 + level) / 2])
                own = {"mean": mean, "lower": lower, "upper": upper}
            for code, label in enumerate(law.levels or ()):
                own[f"prob[{label}]"] = self._mixed(law.density, code)
            prefix = f"{name!s}." * (len(self._laws) > 1)
            columns |= {prefix + key: values for key, values in own.items()}
        return pd.DataFrame(columns | self._states, self.index)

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
        return pd.DataFrame(self._quantiles(law, shares).T, self.index, shares)

    @property
    def _states(self) -> dict[str, Floats]:
        return {f"p{j}": chances for j, chances in enumerate(self._weights.sum(axis=1).T)}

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
        values = [self._mixed(getattr(law, function), point) for point in points]
        return pd.DataFrame(np.transpose(values), self.index, given)

    def _mixed(self, function: Callable[[Any], Floats], x: Any) -> Floats:
        return np.vecdot(self._mixing, function(x))

    def _quantiles(self, law: Law, shares: Iterable[float]) -> Array:
        """(shares, rows). A mixture's lies between the least and the greatest of its parts'."""
        invert, found = least_count if law.discrete else least_number, []
        for share in shares:
            parts = law.quantile(share)
            ends = (np.broadcast_to(x, len(self.index)) for x in (parts.min(-1), parts.max(-1)))
            found.append(invert(partial(self._mixed, law.cdf), share, *ends))
        if law.levels is None:
            return np.array(found)
        return pd.Series(law.levels).to_numpy()[np.array(found, dtype=np.intp)]


def _is_rising(levels: Sequence[Hashable] | None) -> bool:
    return levels is None or pd.Index(levels).is_monotonic_increasing
