"""A family for each column, independent of each other given the state."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from ..arrays import Array, Flags, Floats, Integers
from ..data import Column, Sizes
from ..kernels.memory import scratch
from ..kernels.vector_math import LANES
from .base import Family, as_label
from .laws import Law


class _Part(NamedTuple):
    key: Hashable
    family: Family
    cells: slice  # of the table's columns
    columns: slice  # of the data's
    totals: Integers  # its rows in `totals`, where every part's score comes first


class Independent(Family):
    """What a dict of families becomes. `emission["rt"]` is the family of the column "rt".

    A family of several columns has a tuple of names as its key.
    """

    name = "independent"
    _parts: list[_Part]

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
        numbered, end = [], len(entries)
        for key, family, cells, columns in parts:
            end += family.n_extra
            totals = np.r_[cells, end - family.n_extra : end]
            numbered.append(_Part(key, family, cells, columns, totals))
        degrees = [family.degree or 0 for family in families.values()]
        super().__init__(
            np.hstack([family.table for family in families.values()]),
            entries,
            len(names),
            tuple(names),
            degree=max(degrees) if all(degrees) else None,
            n_encoded=sum(family.n_encoded for family in families.values()),
            n_extra=end - len(entries),
            _parts=numbered,
        )

    def __getitem__(self, key: Hashable) -> Family:
        return dict(self.items())[key]

    def __repr__(self) -> str:
        return repr(dict(self.items()))

    def items(self) -> Iterator[tuple[Hashable, Family]]:
        for part in self._parts:
            yield part.key, part.family.with_table(self.table[:, part.cells])

    def parts(self) -> list[Family]:
        return [family for _, family in self.items()]

    def encoded_parts(self, encoded: Sequence[Array] | Floats) -> list[tuple[Family, slice]]:
        exposed, parts, end = len(encoded) > self.n_encoded, [], 0
        for family in (part.family for part in self._parts):
            first, end = end, end + family.n_encoded + (exposed and family.takes == "exposure")
            parts.append((family, slice(first, end)))
        return parts

    @classmethod
    def pooled(cls, columns: list[Column]) -> Self:
        raise ValueError('Give a family per column as a dict, such as {"rt": "normal"}.')

    def arguments(self) -> dict[str, Any]:
        return {"parts": [[key, family.describe()] for key, family in self.items()]}

    def encode(self, columns: list[Column]) -> list[Array]:
        return [y for part in self._parts for y in part.family.encode(columns[part.columns])]

    def data_terms(self, columns: Any) -> Any:
        return sum(family.data_terms(columns[own]) for family, own in self.encoded_parts(columns))

    def constant(self, columns: list[Array]) -> float:
        return sum(family.constant(columns[own]) for family, own in self.encoded_parts(columns))

    def tidied(self, table: Floats) -> Floats:
        return np.hstack([part.family.tidied(table[:, part.cells]) for part in self._parts])

    def location(self, tables: Floats) -> Floats:
        first = self._parts[0]
        return first.family.location(tables[..., first.cells])

    def collapsed(self, tables: Floats) -> Flags:
        return np.logical_or.reduce([p.family.collapsed(tables[..., p.cells]) for p in self._parts])

    def repaired(self, tables: Floats, fixed: Flags) -> Floats:
        each = [p.family.repaired(tables[..., p.cells], fixed[:, p.cells]) for p in self._parts]
        return np.concatenate(each, axis=-1)

    def coverage(self, values: Floats, weights: Floats) -> Floats:
        parts = self.encoded_parts(values)
        return np.hstack([family.coverage(values[own], weights) for family, own in parts])

    def log_width(self, tables: Floats) -> Floats:
        return np.sum([p.family.log_width(tables[..., p.cells]) for p in self._parts], axis=0)

    def redraw(
        self, states: Integers, encoded: list[Array], rng: np.random.Generator
    ) -> list[Array]:
        parts = zip(self.parts(), self.encoded_parts(encoded), strict=True)
        return [y for family, (_, own) in parts for y in family.redraw(states, encoded[own], rng)]

    def _sample(self, states: Integers, rng: np.random.Generator, sizes: Sizes) -> Any:
        draws = (family._sample(states, rng, sizes) for family in self.parts())
        columns = [column for draw in draws for column in draw.reshape(len(states), -1).T]
        return pd.DataFrame(dict(zip(self.columns or (), columns, strict=True)))

    def _marginals(self, sizes: Sizes) -> list[Law]:
        return [law for family in self.parts() for law in family._marginals(sizes)]

    def em_step(self, tables: Floats, means: Floats) -> Floats:
        steps = [p.family.em_step(tables[..., p.cells], means[..., p.totals]) for p in self._parts]
        return np.concatenate(steps, axis=-1)

    def prepare(self, tables: Floats) -> list[Any]:
        return [part.family.prepare(tables[..., part.cells]) for part in self._parts]

    def add_log_density(self, prepared: Any, values: Floats, out: Floats, first: bool) -> None:
        for number, (part, *inputs) in enumerate(self._shared_out(prepared, values)):
            part.family.add_log_density(*inputs, out, first and number == 0)

    def totals(self, prepared: Any, values: Floats, weights: Floats) -> tuple[Floats, Floats]:
        out = np.empty((2, len(weights), len(self.entries) + self.n_extra, LANES))
        for part, *inputs in self._shared_out(prepared, values):
            out[:, :, part.totals] = part.family.totals(*inputs, weights)
        return out[0], out[1]

    def scores(self, prepared: Any, values: Floats) -> Floats:
        out = None
        for part, *inputs in self._shared_out(prepared, values):
            scores = part.family.scores(*inputs)
            out = scratch("all_scores", len(scores), len(self.entries), *values.shape[1:])
            out[:, part.cells] = scores
        assert out is not None
        return out

    def curvature(self, prepared: Any, values: Floats, weights: Floats) -> Floats:
        out = np.zeros((len(weights), len(self.entries), len(self.entries)))
        for part, *inputs in self._shared_out(prepared, values):
            out[:, part.cells, part.cells] = part.family.curvature(*inputs, weights)
        return out

    def _shared_out(self, prepared: Any, values: Floats) -> Iterator[tuple[Any, Any, Any]]:
        """Each part, with its prepared tables and its values."""
        own = (values[columns] for _, columns in self.encoded_parts(values))
        return zip(self._parts, prepared, own, strict=True)


def as_family(emission: Family | Mapping[Any, Family]) -> Family:
    """A model's `emission`, where a dict gives a family for each column."""
    if isinstance(emission, Mapping):
        return Independent(emission)
    if not isinstance(emission, Family):
        raise ValueError(f"emission must be a family such as Poisson([1, 4]), not {emission!r}.")
    return emission
