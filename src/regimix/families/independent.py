"""A family for each column, independent of each other given the state."""

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd

from ..arrays import Array, Flags, Floats, Integers
from ..data import Column
from ..kernels.memory import scratch
from .base import Family, as_label


class Independent(Family):
    """What a dict of families becomes. `emission["rt"]` is the family of the column "rt".

    A family of several columns has a tuple of names as its key.
    """

    name = "independent"
    _parts: list[tuple[Hashable, Family, slice, slice]]  # key, family, table columns, data columns

    def __init__(self, families: Mapping[Any, Family]) -> None:
        parts, entries, names = [], [], []  # type: ignore[var-annotated]
        for given, family in families.items():
            key = as_label(given)
            if not isinstance(family, Family) or isinstance(family, Independent):
                raise ValueError(f'Give "{key}" a family such as Normal(...), not {family!r}.')
            own = key if isinstance(key, tuple) and family.n_columns == len(key) else (key,)
            if len(own) != family.n_columns:
                raise ValueError(f'"{key}" must be a tuple of {family.n_columns} column names.')
            cells = slice(len(entries), len(entries) + len(family.entries))
            parts.append((key, family, cells, slice(len(names), len(names) + len(own))))
            prefix = "+".join(map(str, own))
            entries += [replace(entry, kind=f"{prefix}.{entry.kind}") for entry in family.entries]
            names += own
        if len({family.n_states for family in families.values()}) != 1:
            raise ValueError("Give at least one family, and the same number of states to each.")
        if len(set(names)) < len(names):
            raise ValueError(f"A column stands twice in {names}. Give each column one family.")
        table = np.hstack([family.table for family in families.values()])
        super().__init__(table, entries, len(names), tuple(names), _parts=parts)

    def __getitem__(self, key: Hashable) -> Family:
        return dict(self.items())[key]

    def __repr__(self) -> str:
        return repr(dict(self.items()))

    def items(self) -> Iterator[tuple[Hashable, Family]]:
        for key, family, cells, _ in self._parts:
            yield key, family.with_table(self.table[:, cells])

    def parts(self) -> list[Family]:
        return [family for _, family in self.items()]

    @classmethod
    def pooled(cls, columns: list[Column]) -> Self:
        raise ValueError('Give a family per column as a dict, such as {"rt": "normal"}.')

    @classmethod
    def from_description(cls, description: dict[str, Any]) -> Self:
        return cls(
            {
                as_label(key): Family.named(part["family"]).from_description(part)
                for key, part in description["parts"]
            }
        )

    def arguments(self) -> dict[str, Any]:
        return {"parts": [[key, family.describe()] for key, family in self.items()]}

    def encode(self, columns: list[Column]) -> list[Array]:
        return [y for _, family, _, own in self._parts for y in family.encode(columns[own])]

    def data_terms(self, columns: Any) -> Any:
        return sum(family.data_terms(columns[own]) for _, family, _, own in self._parts)

    def location(self, tables: Floats) -> Floats:
        _, family, cells, _ = self._parts[0]
        return family.location(tables[..., cells])

    def collapsed(self, tables: Floats) -> Flags:
        flags = [family.collapsed(tables[..., cells]) for _, family, cells, _ in self._parts]
        return np.logical_or.reduce(flags)

    def repaired(self, tables: Floats, fixed: Flags) -> Floats:
        each = [f.repaired(tables[..., k], fixed[:, k]) for _, f, k, _ in self._parts]
        return np.concatenate(each, axis=-1)

    def coverage(self, values: Floats, weights: Floats) -> Floats:
        return np.hstack([f.coverage(values[own], weights) for _, f, _, own in self._parts])

    def log_width(self, tables: Floats) -> Floats:
        return np.sum([f.log_width(tables[..., k]) for _, f, k, _ in self._parts], axis=0)

    def sample(self, states: Integers, rng: np.random.Generator) -> Any:
        draws = (family.sample(states, rng).reshape(len(states), -1) for _, family in self.items())
        columns = [column for draw in draws for column in draw.T]
        return pd.DataFrame(dict(zip(self.columns or (), columns, strict=True)))

    def em_step(self, tables: Floats, mean_score: Floats) -> Floats:
        steps = [f.em_step(tables[..., k], mean_score[..., k]) for _, f, k, _ in self._parts]
        return np.concatenate(steps, axis=-1)

    def prepare(self, tables: Floats) -> list[tuple[Family, Any, slice, slice]]:
        return [(f, f.prepare(tables[..., k]), k, own) for _, f, k, own in self._parts]

    def add_log_density(self, prepared: Any, values: Floats, out: Floats, first: bool) -> None:
        for family, part, _, own in prepared:
            family.add_log_density(part, values[own], out, first and own.start == 0)

    def totals(self, prepared: Any, values: Floats, weights: Floats) -> tuple[Floats, Floats]:
        each = [family.totals(part, values[own], weights) for family, part, _, own in prepared]
        score, mass = np.concatenate(each, axis=2)
        return score, mass

    def scores(self, prepared: Any, values: Floats) -> Floats:
        out = None
        for family, part, cells, own in prepared:
            scores = family.scores(part, values[own])
            out = scratch("all_scores", len(scores), len(self.entries), *values.shape[1:])
            out[:, cells] = scores
        assert out is not None
        return out

    def curvature(self, prepared: Any, values: Floats, weights: Floats) -> Floats:
        out = np.zeros((len(weights), len(self.entries), len(self.entries)))
        for family, part, cells, own in prepared:
            out[:, cells, cells] = family.curvature(part, values[own], weights)
        return out
