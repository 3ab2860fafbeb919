"""Cut stored rows into shares that fit in memory, and run a function where each one lies."""

from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from ..arrays import Array, Integers
from ..data import SIZES, Column, as_columns
from ..engines import Cluster, Threads
from ..engines.cluster import opened
from .base import Origin, Stored
from .opening import as_stored

SHARE_CELLS = 1 << 21  # rows x columns: enough that a task's overhead does not show
MOST_LOADED = 1 << 25  # cells that are brought into memory for work that needs them all
_FEWEST, _MOST = 16, 2048  # shares to aim between, so that all workers have some


@dataclass(frozen=True)
class Share:
    first: int  # its first row among all the data's
    parts: dict[str, Any]  # `y` and each option: its rows, or a function that reads them

    @cached_property
    def columns(self) -> list[Column]:
        return as_columns(self.part("y"), *map(self.part, SIZES), first=self.first)

    def part(self, name: str) -> Any:
        """Rows that have no index of their own are labelled by their place among all."""
        part = self.parts.get(name)
        rows = part() if isinstance(part, partial) else part
        if isinstance(rows, pd.Series | pd.DataFrame) and _only_counts(rows.index):
            return rows.set_axis(pd.RangeIndex(self.first, self.first + len(rows)))
        return rows


@dataclass(frozen=True)
class Shares:
    """Share s is rows edges[s] to edges[s + 1], and any overlap with the rows after them."""

    edges: Integers
    given: dict[str, Any]  # `y` and each option: stored, in memory, or one value for all rows
    engine: Threads | Cluster
    overlap: int = 0
    _made: tuple["Shares", Callable[[Any], Any]] | None = None  # from which items, and how

    @classmethod
    def of(cls, y: Any, threads: Threads, overlap: int = 0, **options: Any) -> "Shares | None":
        """None if `y` is in memory. Nothing is read until it is needed."""
        if (stored := as_stored(y)) is None:
            return None
        if not len(stored):
            raise ValueError("The data is empty. Pass at least one row.")
        given = {"y": stored}
        for name, value in options.items():
            if value is not None:
                given[name] = _aligned(value, name, len(stored))
        cluster, cells = Cluster.current(), SHARE_CELLS
        if cluster:  # a scheduler takes about a millisecond for each task
            cells = min(max(len(stored) * stored.width // _MOST, cells), 32 * cells)
        return cls(_edges(stored, cells), given, cluster or threads, overlap)

    def __reduce__(self) -> Any:
        """What a cluster holds cannot be pickled, so the copy reads its rows where it is."""
        engine = Threads() if isinstance(self.engine, Cluster) else self.engine
        return Shares, (self.edges, self.given, engine, self.overlap, self._made)

    @property
    def origin(self) -> Origin:
        y, stored = self.given["y"], [x for x in self.given.values() if isinstance(x, Stored)]
        return Origin([path for source in stored for path in source.paths], y.partitions)

    @property
    def single_sizes(self) -> dict[str, Any]:
        """The trials or exposure, if one number was given for all rows."""
        return {name: self.given[name] for name in SIZES if _is_single(self.given.get(name))}

    @property
    def n_cells(self) -> int:
        return len(self.given["y"]) * self.given["y"].width

    @property
    def is_small(self) -> bool:
        """Whether it is best simply loaded."""
        return self.n_cells <= SHARE_CELLS // (32 if isinstance(self.engine, Cluster) else 1)

    def map(
        self, function: Callable[..., Any], tasks: Mapping[int, Any] | None = None
    ) -> Generator[Any, None, None]:
        """function(item) for each share in order, or function(item, task) for some shares."""
        each = (
            [self.items] if tasks is None else [[self.items[s] for s in tasks], [*tasks.values()]]
        )
        if isinstance(self.engine, Cluster):
            return self.engine.map(function, *each)
        calls = [partial(_on_item, function, *task) for task in zip(*each, strict=True)]
        return self.engine.map(lambda call: call(), calls)

    def stream(self, function: Callable[[Any], Any]) -> Iterator[Any]:
        """As `map`, for large results: only a few are made ahead."""
        numbers, at_once = range(len(self.edges) - 1), 2 * self.engine.count
        for first in numbers[::at_once]:
            tasks = dict.fromkeys(numbers[first : first + at_once])
            yield from self.map(lambda item, _: function(item), tasks)

    def as_dask(self, function: Callable[[Any], Array], lengths: Integers, empty: Array) -> Any:
        """The arrays function(item), of known `lengths`, joined lazily."""
        import dask.array

        on_cluster = isinstance(self.engine, Cluster)
        lazy = dask.delayed(lambda item: function(opened(item) if on_cluster else item()))
        return dask.array.concatenate(
            [
                dask.array.from_delayed(lazy(item), (length, *empty.shape[1:]), meta=empty)
                for item, length in zip(self.items, lengths.tolist(), strict=True)
            ]
        )

    def mapped(self, function: Callable[[Any], Any]) -> "Shares":
        """With function(item) for items. A cluster keeps them; threads make them at each use."""
        return replace(self, _made=(self, function))

    def whole(self, need: str, remedy: str) -> dict[str, Any]:
        """`given`, in memory. `need` says what cannot do without that."""
        if self.n_cells > MOST_LOADED and not self.given["y"].is_mapped:
            raise ValueError(
                f"{need} needs all the rows in memory, but the data has {self.n_cells:,} values, "
                f"and the limit for loading stored data is {MOST_LOADED:,}. {remedy}"
            )
        share = self._share(slice(0, self.edges[-1]))
        return {name: share.part(name) for name in share.parts}

    @cached_property
    def items(self) -> list[Any]:
        """For each share: what a cluster holds, or a function that makes the item."""
        if self._made is not None:
            source, function = self._made
            if isinstance(self.engine, Cluster):
                return self.engine.hold(function, source.items, size=self._size)
            return [partial(_on_item, function, item) for item in source.items]
        n_rows, edges = int(self.edges[-1]), self.edges.tolist()
        spans = [slice(a, min(b + self.overlap, n_rows)) for a, b in pairwise(edges)]
        if not isinstance(self.engine, Cluster):
            return [partial(self._share, span) for span in spans]
        parts = [
            self.engine.load([value.task(span) for span in spans], self._size)
            if isinstance(value, Stored)
            else [_rows(value, span) for span in spans]
            for value in self.given.values()
        ]
        return self.engine.hold(
            partial(_joined, [*self.given]), edges[:-1], *parts, size=self._size
        )

    @property
    def _size(self) -> int:
        return 8 * self.n_cells // (len(self.edges) - 1)

    def _share(self, span: slice) -> Share:
        return Share(span.start, {name: _rows(value, span) for name, value in self.given.items()})


def _aligned(value: Any, name: str, n_rows: int) -> Any:
    if _is_single(value):
        return value  # one number, or else a mistake that reading a share will name
    rows = value if (stored := as_stored(value)) is None else stored
    if len(rows) != n_rows:
        raise ValueError(
            f"The data has {n_rows} rows, for {len(rows)} values. Give `{name}` one value per row."
        )
    return rows


def _edges(stored: Stored, cells: int) -> Integers:
    """Those of its partitions, but that small ones are merged and huge ones are split."""
    n_rows, usual = len(stored), max(cells // stored.width, 1)
    least, edges = max(min(usual, n_rows // _FEWEST) * 3 // 4, 1), [0]
    for edge in stored.edges[1:].tolist():
        length = edge - edges[-1]
        if edge == n_rows > edges[-1] or min(length, n_rows - edge) >= least:
            count = length // usual if length > 2 * usual else 1
            edges += [edges[-1] + k * length // count for k in range(1, count + 1)]
    return np.array(edges)


def _rows(value: Any, span: slice) -> Any:
    if isinstance(value, Stored):
        return partial(value.read, span)
    return value if _is_single(value) else getattr(value, "iloc", value)[span]


def _only_counts(index: pd.Index) -> bool:
    """Whether it just numbers the rows, as a reader does from 0 in each partition."""
    if isinstance(index, pd.RangeIndex):
        return index.step == 1
    if index.name is not None or index.dtype != np.int64:
        return False
    labels = index.to_numpy()
    return bool(((np.diff(labels) == 1) | (labels[1:] == 0)).all())


def _is_single(value: Any) -> bool:
    return np.isscalar(value) or getattr(value, "shape", None) == ()


def _joined(names: Sequence[str], first: int, *parts: Any) -> Share:
    return Share(first, dict(zip(names, parts, strict=True)))


def _on_item(function: Callable[..., Any], make: Callable[[], Any], *task: Any) -> Any:
    return function(make(), *task)
