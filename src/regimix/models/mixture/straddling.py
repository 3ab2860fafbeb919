"""Groups whose rows lie in several shares.

A group's log density, its scores and its part of the totals are sums over its rows. So each share
works on its own piece of a group, and the pieces are added up.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from operator import methodcaller
from typing import TYPE_CHECKING, Any

import numpy as np

from ...arrays import Floats, Integers
from ...families import Family
from ...stored import Shares, shares
from .data import Grouped
from .gathering import NO_DRAWS, scattered
from .groups import Conditional, Groups, added
from .ids import by_group
from .rows import RowsUnder, WeightedRows, copies, features_of
from .stand_ins import StandIns, merged_stand_ins, stand_ins_of

if TYPE_CHECKING:
    from .stored_data import StoredData


def groups_of(data: "StoredData", family: Family) -> Groups:
    """In memory, as a few rows that stand in for each group, if the family has such rows."""

    def reduce(part: Grouped) -> tuple[Any, Any, list[StandIns | None]]:
        assert part.codes is not None
        encoded = family.encode(part.columns)
        each = WeightedRows.of(family, encoded, None, part.engine)
        has_gap = np.logical_or.reduce([np.isnan(y) for y in encoded]) & (each.rows > 0)
        sums = by_group(part.codes, each.rows, each.constants, has_gap)
        return part.ids, sums, stand_ins_of(family, encoded, part.codes, part.engine)

    def each_share() -> Iterator[list[StandIns | None]]:
        for ids, own_sums, stand_ins in data.parts.stream(reduce):
            places = data.ids.get_indexer(ids)
            sums[:, places] += own_sums
            yield [own and (places[own[0]], *own[1:]) for own in stand_ins]

    sums = np.zeros((3, len(data.ids)))
    parts = family.encoded_parts(family.encode(data.preview))
    stand_ins = merged_stand_ins([part for part, _ in parts], each_share())
    rows, constants, gaps = sums
    real = _StoredRows(data, family, rows, bool(gaps.any()))
    if stand_ins is not None:
        blocks = [(own, block) for (_, own), block in zip(parts, stand_ins, strict=True)]
        return replace(WeightedRows.standing_in(family, rows, constants, blocks), fetch=real.like)
    pieces = data.parts.mapped(methodcaller("weighted_rows", family))
    return Straddling(family, rows, constants, pieces, np.arange(len(rows)), real)


@dataclass(frozen=True)
class _StoredRows:
    data: "StoredData"
    family: Family
    rows: Floats
    has_gaps: bool  # whether any row is observed only in part

    def gathered(self, positions: Integers) -> Any:
        """These groups, which must be in order, in memory."""

        def choose(part: Grouped, own: Integers | None) -> Any:
            assert part.codes is not None
            return slice(None) if own is None else np.isin(part.codes, own)

        tasks = {s: own for s, (own, _) in self.shared_out(positions).items()}
        return self.data.gathered(choose, tasks).weighted_rows(self.family)

    def like(self, positions: Integers) -> Any:
        """Groups with the gaps, trials and exposure of these. Rows all alike are not read."""
        distinct, order = np.unique(positions, return_inverse=True)
        self.data.require_room(int(self.rows[distinct].sum()), "Drawing data like this", NO_DRAWS)
        preview = self.data.preview
        if self.has_gaps or preview[0].sizes.keys() - self.data.single_sizes.keys():
            return self.gathered(distinct).fetch(order)
        values = [y[~np.isnan(y)][:1].repeat(len(order)) for y in self.family.encode(preview)]
        return copies(self.family, self.rows[positions], values)

    def shared_out(self, positions: Integers) -> dict[int, tuple[Integers | None, Integers]]:
        """For each share with some of these groups: which they are there (None: all), and here."""
        here, out = np.full(len(self.rows), -1), {}
        here[positions] = np.arange(len(positions))
        for s, found in enumerate(here[own] for own in self.data.places):
            if len(own := np.flatnonzero(found >= 0)):
                out[s] = None if len(own) == len(found) else own, found[own]
        return out


@dataclass(frozen=True)
class Straddling(Groups):
    """Every pass runs over the shares. These are the groups at `positions` among the data's."""

    family: Family
    rows: Floats
    constants: Floats
    pieces: Shares  # of `WeightedRows`
    positions: Integers  # in order
    real: _StoredRows

    @property
    def chunks(self) -> list[tuple[slice, "Straddling"]]:
        return [(slice(None), self)]

    def under(self, tables: Floats) -> "_SharesUnder":
        return _SharesUnder(self, tables)

    def take(self, positions: Integers) -> Any:
        """A sample that is no larger than a share is brought into memory."""
        kept = {name: getattr(self, name)[positions] for name in ("rows", "constants", "positions")}
        if kept["rows"].sum() * self.family.n_columns <= shares.SHARE_CELLS:
            return self.real.gathered(kept["positions"])
        return replace(self, **kept)

    def features(self) -> list[Floats]:
        return features_of(self.under(self.family.table[None, :1]).all_scores[0] / self.rows)

    def redrawn(
        self, positions: Integers, family: Family, classes: Integers, rng: np.random.Generator
    ) -> Any:
        return self.real.like(self.positions[positions]).drawn(family, classes, rng)

    @property
    def draws_per_group(self) -> float:
        return float(self.rows.mean()) * self.family.n_encoded

    @cached_property
    def shared_out(self) -> dict[int, tuple[Integers | None, Integers]]:
        return self.real.shared_out(self.positions)


class _SharesUnder(Conditional):
    def __init__(self, groups: Straddling, tables: Floats) -> None:
        self.groups, self.tables = groups, tables
        self._last: tuple[Floats, list[Floats]] | None = None

    @property
    def log_density(self) -> Floats:  # type: ignore[override]
        return self._by_group(lambda under: under.log_density)

    @cached_property
    def all_scores(self) -> Floats:
        return self._by_group(lambda under: under.all_scores)

    def scores(self, j: int, groups: Integers, k: int) -> Floats:
        return self.all_scores[j, :k].take(groups, axis=1)

    def totals(self, weights: Floats) -> Floats:
        return self._weighted(weights)[0]

    def curvature(self, weights: Floats, totals: Floats, k: int) -> Floats:
        return self._weighted(weights)[1][:, :k, :k]

    def coverage(self, weights: Floats) -> Floats:
        return self._weighted(weights)[2]

    def influence(self) -> Floats:
        return self.groups.rows

    def _by_group(self, term: Callable[[RowsUnder], Floats]) -> Floats:
        tables, shared_out = self.tables, self.groups.shared_out

        def of_share(piece: WeightedRows, own: Integers | None) -> Floats:
            piece = piece if own is None else piece.take(own)
            with np.errstate(all="ignore"):
                terms = ((at, term(slab.under(tables))) for at, slab in piece.slabs())
                return scattered(terms, len(piece))

        sums = self.groups.pieces.map(of_share, {s: own for s, (own, _) in shared_out.items()})
        places = (places for _, places in shared_out.values())
        return scattered(zip(places, sums, strict=True), len(self.groups))

    def _weighted(self, weights: Floats) -> list[Floats]:
        """One model's curvature and coverage come with its totals, to spare passes."""
        tables = self.tables

        def of_slab(under: RowsUnder, weights: Floats) -> list[Floats]:
            totals = under.totals(weights)
            if len(tables) > 1:
                return [totals]
            return [
                totals,
                under.curvature(weights, totals, tables.shape[2]),
                under.coverage(weights),
            ]

        def of_share(piece: WeightedRows, task: tuple[Integers | None, Floats]) -> list[Floats]:
            own, weights = task
            slabs = (piece if own is None else piece.take(own)).slabs()
            with np.errstate(all="ignore"):
                return added(of_slab(slab.under(tables), weights[..., at]) for at, slab in slabs)

        if self._last is None or not np.array_equal(self._last[0], weights):
            each = self.groups.shared_out.items()
            tasks = {s: (own, weights[..., places]) for s, (own, places) in each}
            self._last = weights, added(self.groups.pieces.map(of_share, tasks))
        return self._last[1]
