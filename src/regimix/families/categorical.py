"""Labels of any kind."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator
from contextlib import suppress
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..arrays import Array, Floats, Integers
from ..data import Column, Sizes
from ..kernels import emissions
from ..kernels.memory import spread
from ..parameters import Parameter, checked
from .base import Family, as_label, require_columns
from .laws import LabelLaw, Law

_FEW = 8  # levels
_AT_ONCE = 1 << 19  # rows: codes for all would be as large as the data


class Categorical(Family):
    """Labels: `prob[i][c]` is the chance of `levels[c]` in state i. Levels default to 0, 1, ..."""

    name = "categorical"
    portable = True
    levels: tuple[Hashable, ...]
    _n_plain: int  # whole numbers below this are their own codes

    def __init__(self, prob: ArrayLike, levels: Iterable[Any] | None = None) -> None:
        table = checked(prob, "prob", "probability", 2)
        labels = tuple(map(as_label, range(table.shape[1]) if levels is None else levels))
        if not len(labels) == len(set(labels)) == table.shape[1]:
            raise ValueError(f"prob has {table.shape[1]} columns. Give as many distinct levels.")
        show = str if len(set(map(str, labels))) == len(labels) else repr  # 7 and "7" differ
        entries = [Parameter("prob", "probability", key=(show(label),)) for label in labels]
        n_plain = len(labels) if labels == tuple(range(len(labels))) else 0
        super().__init__(table, entries, levels=labels, _n_plain=n_plain)

    @property
    def prob(self) -> Floats:
        return self.table

    @classmethod
    def pooled(cls, columns: list[Column]) -> Self:
        require_columns(cls.name, columns, 1)
        counts: Counter[Any] = Counter()
        for _, codes, labels in _factorized(columns[0].values):
            counts.update(dict(zip(labels, np.bincount(codes + 1)[1:].tolist(), strict=True)))
        levels, total = list(counts), counts.total()
        rank = {label: place for place, label in enumerate(columns[0].ranking)}
        with suppress(TypeError):  # labels of mixed types stay in order of appearance
            levels = sorted(levels, key=lambda label: rank.get(label, label))
        return cls([counts[label] / total for label in levels], levels)

    def arguments(self) -> dict[str, Any]:
        return {"prob": self.table.tolist(), "levels": list(self.levels)}

    def encode(self, columns: list[Column]) -> list[Array]:
        values = columns[0].values
        whole = values.dtype.kind in "iu" and len(values)
        if whole and values.min() >= 0 and values.max() < self._n_plain:
            return [values]
        known = {level: code for code, level in enumerate(self.levels)}
        out = np.zeros(len(values), np.min_scalar_type(len(known)))
        for rows, codes, labels in _factorized(values):
            if unknown := [code for code, label in enumerate(labels) if label not in known]:
                columns[0].refuse(
                    rows.start + int((codes == unknown[0]).argmax()),
                    f"the model knows only the labels {list(self.levels[:20])}. "
                    "Correct it, mark it as missing, or fit the model again.",
                )
            recoded: list[float] = [known[label] for label in labels]
            if codes.min() < 0:  # a missing label has the code -1
                out, recoded = out.astype(np.float32, copy=False), [*recoded, np.nan]
            out[rows] = np.array(recoded, out.dtype).take(codes)
        return [out]

    def location(self, tables: Floats) -> Floats:
        numeric = all(isinstance(level, int | float) for level in self.levels)
        return tables @ np.array(self.levels if numeric else range(len(self.levels)), dtype=float)

    def redraw(
        self, states: Integers, encoded: list[Array], rng: np.random.Generator
    ) -> list[Array]:
        return [np.where(np.isnan(encoded[0]), encoded[0], self._codes(states, rng))]

    def _sample(self, states: Integers, rng: np.random.Generator, sizes: Sizes) -> Array:
        return pd.Series(self.levels).to_numpy()[self._codes(states, rng)]

    def _marginals(self, sizes: Sizes) -> list[Law]:
        return [LabelLaw(self.table, self.levels, self.encode)]

    def _codes(self, states: Integers, rng: np.random.Generator) -> Integers:
        codes = np.empty(len(states), dtype=np.intp)
        for j, prob in enumerate(self.table):
            rows = np.flatnonzero(states == j)
            codes[rows] = rng.choice(len(prob), len(rows), p=prob)
        return codes

    def em_step(self, tables: Floats, means: Floats) -> Floats:
        return tables * means

    def prepare(self, tables: Floats) -> tuple[Floats, Floats]:
        with np.errstate(divide="ignore"):
            return spread(np.log(tables)), spread(np.where(tables > 0, 1 / tables, 0.0))

    def add_log_density(self, prepared: Any, values: Floats, out: Floats, first: bool) -> None:
        add = emissions.add_matched if len(self.levels) <= _FEW else emissions.add_looked_up
        add(prepared[0], values[0], out, first)

    def totals(self, prepared: Any, values: Floats, weights: Floats) -> tuple[Floats, Floats]:
        counts = np.zeros_like(prepared[1])
        emissions.tally(values[0], weights, counts)
        mass = counts.sum(axis=1, keepdims=True)
        return counts * prepared[1], mass.repeat(len(self.levels), axis=1)

    def scores(self, prepared: Any, values: Floats) -> Floats:
        return (values == np.arange(len(self.levels))[:, None, None]) * prepared[1][:, :, None]

    def curvature(self, prepared: Any, values: Floats, weights: Floats) -> Floats:
        diagonal = -(self.totals(prepared, values, weights)[0] * prepared[1]).sum(axis=-1)
        return diagonal[:, :, None] * np.eye(len(self.levels))


def _factorized(values: Array) -> Iterator[tuple[slice, Integers, list[Hashable]]]:
    for first in range(0, len(values), _AT_ONCE):
        rows = slice(first, first + _AT_ONCE)
        codes, labels = pd.factorize(values[rows], size_hint=256)
        yield rows, codes, [as_label(label) for label in labels]
