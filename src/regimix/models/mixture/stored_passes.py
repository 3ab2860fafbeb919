"""Passes over stored rows that have no groups. Nothing is held for each row."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from ...arrays import Floats, Integers
from ...stored import Shares
from .data import Grouped
from .gathering import NO_DRAWS
from .groups import Groups, added
from .passes import Passes, Visit
from .stored_data import StoredData


@dataclass(frozen=True, kw_only=True)
class StoredPasses(Passes):
    """Positions count the observed rows. `groups` are a few of those, which show their form."""

    data: StoredData
    grouping: Callable[[Grouped], Groups]
    parts: Shares  # of `Passes`
    edges: Integers  # the position at which each share begins, and the end
    known: tuple[Integers, Integers]
    sum_of_constants: float

    @classmethod
    def of(
        cls,
        data: StoredData,
        grouping: Callable[[Grouped], Groups],
        rows: Integers,
        classes: Integers,
    ) -> Passes:
        """`classes` are those of the labelled `rows`, which are observed and in order."""
        parts = data.parts.mapped(partial(_passes_of, grouping, rows, classes))
        counts, constants, labelled = zip(
            *parts.map(lambda part: (len(part), part.constant, part.labelled[0])), strict=True
        )
        edges, few = np.cumsum([0, *counts]), Grouped.of_columns(data.preview, None, data.engine)
        passes = cls(
            Passes(grouping(few), data.engine).observed().groups,
            data.engine,
            data=data,
            grouping=grouping,
            parts=parts,
            edges=edges,
            known=(np.concatenate([*map(np.add, labelled, edges)]), classes),
            sum_of_constants=sum(constants),
        )
        return passes.in_memory if 0 < len(passes) <= data.sample_size else passes

    def __len__(self) -> int:
        return int(self.edges[-1])

    @property
    def constant(self) -> float:
        return self.sum_of_constants

    @property
    def labelled(self) -> tuple[Integers, Integers]:
        return self.known

    @cached_property
    def in_memory(self) -> Passes:
        self.data.require_room(len(self), "Drawing data like this", NO_DRAWS)
        return self.take(np.arange(len(self)))

    def take(self, positions: Integers) -> Any:
        """The `positions` must be in order."""
        grouping = self.grouping
        runs = np.split(positions, positions.searchsorted(self.edges[1:-1]))
        some = self.data.gathered(
            lambda part, own: np.flatnonzero(grouping(part).rows)[own],
            {s: run - self.edges[s] for s, run in enumerate(runs) if len(run)},
        )
        _, here, among = np.intersect1d(positions, self.known[0], True, return_indices=True)
        return Passes(grouping(some), self.engine, _spread(here, self.known[1][among], some.n_rows))

    def total(self, weights: Floats, tables: Floats, finish: Callable[[Visit], list[Any]]) -> Any:
        return added(self._map(lambda part, _: part.total(weights, tables, finish), self._used))

    def apart(
        self, function: Callable[[Passes, np.random.Generator], Any], rng: np.random.Generator
    ) -> Iterator[Any]:
        return self._map(function, rng.spawn(len(self._used)))

    def worst(self, table: Floats, count: int) -> tuple[Integers, Floats]:
        def of_share(part: Passes, first: int) -> tuple[Integers, Floats]:
            positions, fit = part.worst(table, count)
            return first + positions, fit

        each = self._map(of_share, self.edges[self._used])
        positions, fit = map(np.concatenate, zip(*each, strict=True))
        return positions[order := fit.argsort()[:count]], fit[order]

    @property
    def _used(self) -> Integers:
        return np.flatnonzero(np.diff(self.edges))

    def _map(self, function: Callable[[Passes, Any], Any], tasks: Any) -> Iterator[Any]:
        return self.parts.map(function, dict(zip(self._used.tolist(), tasks, strict=True)))


def _passes_of(
    grouping: Callable[[Grouped], Groups], rows: Integers, classes: Integers, part: Grouped
) -> Passes:
    own = slice(*rows.searchsorted([part.first, part.first + part.n_rows]))
    labels = _spread(rows[own] - part.first, classes[own], part.n_rows)
    return Passes(grouping(part), part.engine, labels).observed()


def _spread(positions: Integers, classes: Integers, count: int) -> Integers | None:
    if not len(positions):
        return None
    labels = np.full(count, -1)
    labels[positions] = classes
    return labels
