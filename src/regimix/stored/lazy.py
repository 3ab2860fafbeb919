"""Dask arrays, series and frames. Each run of rows gets a graph of only the tasks it needs."""

import sys
from functools import partial
from math import isnan
from typing import Any
from uuid import uuid4

import dask
import numpy as np
import pandas as pd
from dask.array import Array
from dask.delayed import Delayed
from dask.optimization import cull

from ..engines import Cluster
from .changes import Checksums, changed
from .table import Key, Table, arranged, array_columns

_TITLE = "The Dask data"
_REMEDY = "If it is random or shuffled, or its files change, call its .persist() first."


class Lazy(Table):
    def __init__(self, data: Any) -> None:
        if is_array := isinstance(data, Array):
            if data.ndim == 2 and isnan(data.shape[1]):
                raise ValueError(f"{_TITLE} has an unknown width. Call compute_chunk_sizes().")
            names, key = array_columns(_TITLE, data.shape, data.dtype)
            data = data.rechunk({1: -1}) if data.ndim == 2 and data.numblocks[1] > 1 else data
        else:
            names = list(data.columns) if data.ndim == 2 else [data.name]
            key = names if data.ndim == 2 else None
        with dask.config.set({"optimization.tune.active": False}):  # it would merge partitions
            parts = list(np.ravel(data.to_delayed())) if is_array else data.to_delayed()
        held = sys.modules["distributed"].futures_of(data) if "distributed" in sys.modules else []
        # Dask would go through the whole graph for each part, in quadratic time.
        self._graph = dict(parts[0].dask) | {future.key: future for future in held}
        self._holder = held[0].client if held else None
        self._name = f"rows-{uuid4().hex}"
        self._checksums = Checksums(_TITLE, _REMEDY)
        keys = [part.key for part in parts]
        known = is_array and not isnan(data.shape[0])
        sizes = data.chunks[0] if known else self._lengths(keys)
        self.partitions = tuple(sizes)
        self._keys = [key for key, size in zip(keys, sizes, strict=True) if size]
        super().__init__(_TITLE, np.cumsum([0, *sizes]), names, key)

    def read(self, rows: slice) -> Any:
        task = self.task(rows)
        if (client := self._client) is not None:
            return client.compute(task).result()
        return self._checksums.checked(dask.get(task.dask, task.key), self.bounded(rows), self.key)

    def task(self, rows: slice) -> Any:
        """Each partition is cut where it lies, so only the rows asked for travel."""
        rows, cuts = self.bounded(rows), {}
        label = rows.start, rows.stop, repr(self.key)
        for i in self.touched(rows):
            first, stop = self.edges[i : i + 2].tolist()
            within = slice(max(rows.start - first, 0), rows.stop - first)
            cut = partial(_cut, stop - first, within, self.key)
            cuts[f"cut-{self._name}", i, *label] = cut, self._keys[i]
        graph = cull(self._graph, [key for _, key in cuts.values()])[0] | cuts
        return Delayed((self._name, *label), graph | {(self._name, *label): (_joined, [*cuts])})

    @property
    def _client(self) -> Any:
        """Only a cluster can run the shuffles planned for it, or is sure to see the files."""
        cluster = Cluster.current()
        return self._holder or (cluster and cluster.client)

    def _lengths(self, keys: list[Any]) -> list[int]:
        counts = {(f"length-{self._name}", i): (len, key) for i, key in enumerate(keys)}
        graph = self._graph | counts | {self._name: (list, list(counts))}
        return Delayed(self._name, graph).compute(scheduler=self._client)


def _cut(n_rows: int, rows: slice, key: Key, part: Any) -> Any:
    if len(part) != n_rows:
        raise changed(_TITLE, _REMEDY)
    part = part.to_series() if isinstance(part, pd.Index) else part
    if not isinstance(part, pd.Series | pd.DataFrame):
        return arranged(part[rows], key)
    return part.iloc[rows] if part.ndim == 1 or key in (None, [*part]) else part.iloc[rows][key]


def _joined(cuts: list[Any]) -> Any:
    if len(cuts) == 1:
        return cuts[0]
    if isinstance(cuts[0], pd.Series | pd.DataFrame):
        return pd.concat(cuts)
    join = np.ma.concatenate if any(map(np.ma.isMaskedArray, cuts)) else np.concatenate
    return join(cuts)
