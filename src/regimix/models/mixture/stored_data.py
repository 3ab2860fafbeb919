"""Rows on disk or on a cluster. Each share of them is a `Grouped` where it lies."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from ...arrays import Flags, Floats, Integers
from ...data import SIZES, Column, as_sizes, per_row
from ...engines import Threads
from ...families import Family
from ...stored import Share, Shares, shares
from . import straddling
from .data import Grouped, Selection
from .gathering import folded, joined, scattered, taken, telling
from .groups import Groups
from .ids import group_codes, numbered
from .statistics import GroupStatistics

_SPACED = 4096  # rows, as in `thinned_then_whole`


class StoredData(Grouped):
    """It holds what there is to know of each group. Its `columns` are loaded only if asked for."""

    source: Shares
    selections: tuple[Selection, ...]
    _found: dict[str, Any]  # about the source, whichever columns are selected

    def __init__(self, source: Shares, engine: Threads) -> None:
        vars(self).update(source=source, engine=engine, selections=(), _found={})

    def __repr__(self) -> str:
        return f"StoredData({self.n_rows:,} rows)"

    @cached_property
    def parts(self) -> Shares:
        return self.source.mapped(partial(_part, self.selections))

    @property
    def n_rows(self) -> int:
        return int(self.source.edges[-1])

    @property
    def has_groups(self) -> bool:
        return "groups" in self.source.given

    @property
    def single_sizes(self) -> dict[str, Any]:
        return self.source.single_sizes

    @cached_property
    def preview(self) -> list[Column]:
        return _selected(self.selections, self._survey[0])

    @property
    def ids(self) -> pd.Index:
        return self._survey[1]

    @property
    def columns(self) -> list[Column]:
        return self._whole.columns

    @property
    def codes(self) -> Integers | None:
        return self._whole.codes

    def roughly_fitted(self, pooled: Callable[[list[Column]], Family]) -> Family:
        """To the rows that a family would pick in memory, unless those miss something."""
        spaced = taken(self.preview, np.flatnonzero(self.preview[0].rows % self._stride == 0))
        with suppress(ValueError):
            form = pooled(self._with_single_sizes(spaced))
            form.encode(form.pick(self.preview))
            return form
        return pooled(self.preview)

    def with_columns(self, select: Selection) -> "StoredData":
        other = StoredData(self.source, self.engine)
        vars(other).update(selections=(*self.selections, select), _found=self._found)
        same = list(map(id, other.preview)) == list(map(id, self.preview))
        # A count in a row of no size is missing, and the preview may have no such row.
        return self if same and not self.preview[0].sizes else other

    def in_memory(self, need: str, remedy: str) -> Grouped:
        given = self.source.whole(need, remedy)
        given.pop("labels", None)
        data = Grouped.read(**given, engine=self.engine)
        return data.with_columns(partial(_selected, self.selections))

    def require_room(self, n_rows: int, need: str, remedy: str) -> None:
        most = shares.MOST_LOADED // len(self.preview)
        if n_rows > most and not self.source.given["y"].is_mapped:
            raise ValueError(
                f"{need} needs at least {n_rows:,} rows in memory, and the limit for loading "
                f"these stored rows is {most:,}. {remedy}"
            )

    def gathered(self, choose: Callable[..., Flags | Integers], tasks: dict[int, Any]) -> Grouped:
        """The rows that `choose(part, task)` picks from some shares, in memory."""

        def pick(part: Grouped, task: Any) -> tuple[list[Column], Any]:
            rows = np.arange(part.n_rows)[choose(part, task)]
            ids = None if part.codes is None else part.ids[part.codes[rows]]
            return taken(part.columns, rows), ids

        columns, groups = zip(*self.parts.map(pick, tasks), strict=True)
        rows = self._with_single_sizes(joined(columns))
        if not self.has_groups:
            return Grouped(rows, None, pd.Index(rows[0].rows), self.engine)
        places = np.concatenate([self.ids.get_indexer(ids) for ids in groups])
        positions, codes = np.unique(places, return_inverse=True)
        return Grouped(rows, codes, self.ids[positions], self.engine)

    def reduced(self, reduce: Callable[[Any], GroupStatistics]) -> GroupStatistics:
        merged = folded(self.parts.stream(reduce), GroupStatistics.merged, lambda part: part)
        return merged.take(merged.ids.get_indexer(self.ids))

    def summed(self, function: Callable[..., Floats], *by_group: Any) -> Floats:
        def of_part(part: Grouped, arrays: list[Any]) -> Floats:
            return function(part, *arrays)

        tasks = {s: [x[places] for x in by_group] for s, places in enumerate(self.places)}
        sums = self.parts.map(of_part, tasks)
        return scattered(zip(self.places, sums, strict=True), len(self.ids))

    def apart(self, function: Callable[[Grouped], Any]) -> Iterator[Any]:
        return super().apart(function) if self.has_groups else self.parts.stream(function)

    @cached_property
    def places(self) -> list[Integers]:
        """For each share, the positions of its groups among all."""
        if "places" not in self._found:
            each = self.parts.stream(lambda part: part.ids)
            self._found["places"] = [self.ids.get_indexer(ids) for ids in each]
        return self._found["places"]

    def weighted_rows(self, family: Family) -> Groups:
        return straddling.groups_of(self, family)

    @cached_property
    def _whole(self) -> Grouped:
        return self.in_memory("A plot or a report", "Fit a part of the rows for that.")

    @property
    def _stride(self) -> int:
        return -(-self.n_rows // _SPACED)

    @property
    def _survey(self) -> tuple[list[Column], pd.Index]:
        """Evenly spaced rows with some telling ones, and the ids."""
        if "survey" in self._found:
            return self._found["survey"]
        stride, spaced = self._stride, []
        told: list[list[Column]] = []

        def look(share: Share) -> tuple[list[Column], list[Column], Column]:
            columns, groups, ids = share.columns, share.part("groups"), Column(None, np.zeros(1))
            if groups is not None:
                own = per_row(groups, "groups", columns[0])
                values = group_codes(groups, columns[0])[1].to_numpy()
                ids = Column(own.name, values, ranking=own.ranking)
            rows = np.arange(-share.first % stride, len(columns[0].values), stride)
            return taken(columns, rows), telling(columns), ids

        def distinct(parts: list[Column]) -> Column:
            (ids,) = joined([[part] for part in parts])
            return Column(ids.name, numbered(ids)[1].to_numpy(), ranking=ids.ranking)

        def each_shares_ids() -> Iterator[Column]:
            for some, rare, ids in self.source.stream(look):
                spaced.append(some)
                told[:] = [telling(joined([*told, rare]))]
                yield ids

        ids = numbered(folded(each_shares_ids(), distinct, lambda ids: ids.values))[1]
        rows = joined([*spaced, *told])
        rows = self._with_single_sizes(taken(rows, np.unique(rows[0].rows, return_index=True)[1]))
        self._found["survey"] = rows, ids if self.has_groups else pd.RangeIndex(self.n_rows)
        return self._survey

    def _with_single_sizes(self, columns: list[Column]) -> list[Column]:
        """One number for all rows is known by its layout in memory, which travel loses."""
        trials, exposure = map(self.single_sizes.get, SIZES)
        columns[0].sizes.update(as_sizes(trials, exposure, len(columns[0].values)))
        return columns


def _part(selections: tuple[Selection, ...], share: Share) -> Grouped:
    columns = _selected(selections, share.columns)
    return Grouped.of_columns(columns, share.part("groups"), Threads(1), share)


def _selected(selections: tuple[Selection, ...], columns: list[Column]) -> list[Column]:
    for select in selections:
        columns = select(columns)
    return columns
