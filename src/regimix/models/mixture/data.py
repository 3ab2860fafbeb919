"""The user's rows or statistics, checked, with each row's group."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ...arrays import Floats, Integers
from ...covariates import Covariates
from ...data import Column, as_columns, pieces
from ...engines import Threads
from ...families import Exponential, Family, MVNormal, Normal, Poisson
from ...families.field_effect import FieldEffect
from ...families.parts import designs_of
from ...stored import Share
from .. import terms
from .groups import Groups
from .ids import by_group, group_codes
from .moments import reduced, summable
from .normal import NormalGroups
from .rows import WeightedRows
from .statistics import GroupStatistics

_FEW_PATTERNS = 8  # of gaps. With more, the family's own kernels are quicker for single rows
SAMPLE_CELLS, FEWEST_SAMPLED = 1 << 18, 1 << 14

Selection = Callable[[list[Column]], list[Column]]


def sample_size(n_columns: int) -> int:
    """So many rows stand for all, where all would be too many."""
    return max(SAMPLE_CELLS // n_columns, FEWEST_SAMPLED)


@dataclass(frozen=True)
class Grouped:
    columns: list[Column]  # the rows; none if only their statistics were `given`
    codes: Integers | None  # each row's group; None if there are no rows, or each is a group
    ids: pd.Index
    engine: Threads
    given: GroupStatistics | None = None
    share: Share | None = None  # if these are only a share of the data's rows

    @classmethod
    def read(
        cls,
        y: Any,
        groups: Any = None,
        trials: Any = None,
        exposure: Any = None,
        *,
        engine: Threads,
    ) -> "Grouped":
        if isinstance(y, GroupStatistics):
            if not (groups is None and trials is None and exposure is None):
                raise ValueError(
                    "Statistics are by group already. Leave out `groups`, `trials` and `exposure`."
                )
            if not len(y):
                raise ValueError("The statistics are empty. Pass at least one group.")
            return cls([], None, y.ids, engine, y)
        return cls.of_columns(as_columns(y, trials, exposure), groups, engine)

    @classmethod
    def of_columns(
        cls, columns: list[Column], groups: Any, engine: Threads, share: Share | None = None
    ) -> "Grouped":
        if groups is not None:
            return cls(columns, *group_codes(groups, columns[0]), engine, share=share)
        first, index = share.first if share else 0, columns[0].index
        ids = pd.RangeIndex(first, first + len(columns[0].values)) if index is None else index
        return cls(columns, None, ids, engine, share=share)

    @property
    def first(self) -> int:
        return self.share.first if self.share else 0

    @property
    def n_rows(self) -> int:
        return len(self.columns[0].values)

    @property
    def sample_size(self) -> int:
        return sample_size(len(self.names))

    @property
    def has_groups(self) -> bool:
        return self.codes is not None or self.given is not None

    @property
    def preview(self) -> list[Column]:
        """Enough of the rows to show what the columns hold."""
        return self.columns

    @property
    def names(self) -> tuple[Hashable, ...]:
        if self.given is None:
            return tuple(column.name for column in self.preview)
        return self.given.columns or (None,) * (
            1 if self.given.family else self.given.mean.shape[1]
        )

    @cached_property
    def statistics(self) -> GroupStatistics | None:
        """None without groups. The columns must hold numbers."""
        if self.given is not None or not self.has_groups:
            return self.given
        return self.reduced(lambda part: reduced(part.columns, part.codes, part.ids, part.engine))

    @cached_property
    def n_values_left_out(self) -> int:
        """Those in rows with more gaps than their group's fullest, which `statistics` omit."""
        if self.given is not None or self.statistics is None:
            return 0
        if (n_held := self.statistics.n_values) == self.n_rows * len(self.names):
            return 0
        return round(self._seen.sum()) - n_held

    @cached_property
    def loses_a_column(self) -> bool:
        """Whether `statistics` omit some column for most of the groups that have it."""
        if self.statistics is None or not self.n_values_left_out:
            return False
        have = np.count_nonzero(self._seen, axis=1)
        return bool((2 * (~np.isnan(self.statistics.mean)).sum(axis=0) < have).any())

    @cached_property
    def _seen(self) -> Floats:
        """(columns, G): how many values were observed."""
        return self.summed(
            lambda part: by_group(
                part.codes, *(~np.isnan(c.numbers().values) for c in part.columns)
            )
        )

    # Stored rows do each of the next six a share at a time, or refuse.

    def roughly_fitted(self, pooled: Callable[[list[Column]], Family]) -> Family:
        return pooled(self.columns)

    def with_columns(self, select: Selection) -> "Grouped":
        columns = select(self.columns)
        same = list(map(id, columns)) == list(map(id, self.columns))
        return self if same else replace(self, columns=columns)

    def reduced(self, reduce: Callable[[Any], GroupStatistics]) -> GroupStatistics:
        return reduce(self)

    def summed(self, function: Callable[..., Floats], *by_group: Any) -> Floats:
        """function(data, *by_group), which gives (k, G) sums over the groups' rows."""
        return function(self, *by_group)

    def apart(self, function: Callable[["Grouped"], Any]) -> Iterator[Any]:
        """The function's result for each run of whole groups."""
        yield function(self)

    def in_memory(self, need: str, remedy: str) -> "Grouped":
        return self

    def picked(self, family: Family) -> "Grouped":
        """With the family's columns alone, in its order."""
        if self.given is None:
            return self.with_columns(family.pick)
        require_reduced_for(type(family), self.given)
        if self.given.family is not None:
            return self
        places = [Column(name, np.array([n])) for n, name in enumerate(self.names)]
        order = np.concatenate([column.values for column in family.pick(places)])
        if np.array_equal(order, range(len(places))):
            return self
        return replace(self, given=self.given.of_columns(order))

    def for_family(self, family: Family, frame: Any) -> "Grouped":
        """`picked`, with the terms of any formulas. `frame` holds their covariates."""
        if not (emitting := designs_of(family)):
            return self.picked(family)
        whole = self.for_formulas()
        data, designs = whole.picked(family), {design.formula: design for _, design in emitting}
        covariates = Covariates.read(frame, designs, whole.columns)
        matrices = {formula: covariates.matrix(design) for formula, design in designs.items()}
        return replace(
            data, columns=terms.with_sizes(data.columns, covariates, emitting, matrices)[0]
        )

    def for_formulas(self) -> "Grouped":
        if self.given is not None:
            raise ValueError("Formulas need the rows, not only their statistics. Pass the rows.")
        return self.in_memory("A formula", "Use a part of the rows, or leave out `formulas`.")

    def groups(self, family: Family) -> Groups:
        """The `picked` data in the form that is quickest for this family."""
        if isinstance(family, FieldEffect):
            return self.normal_groups(family)
        if isinstance(family, MVNormal) and not self.n_values_left_out:
            groups = self.normal_groups(family)
            if self.has_groups or len(groups.chunks) < _FEW_PATTERNS + len(groups) // 4096:
                return groups
        if self.given is not None:
            return WeightedRows.of_statistics(family, self.given)
        return self.weighted_rows(family)

    def weighted_rows(self, family: Family) -> Groups:
        return WeightedRows.of(family, family.encode(self.columns), self.codes, self.engine)

    def normal_groups(self, family: MVNormal | FieldEffect) -> NormalGroups:
        if self.statistics is not None:
            return NormalGroups.of(family, self.statistics)
        columns = [column.values for column in summable(self.columns)]
        rows = np.empty((len(columns), len(self.ids))).T
        for piece in pieces(len(rows)):  # in the cache, since columns may be strided
            np.stack([column[piece] for column in columns], out=rows[piece].T)
        seen = np.ones(len(rows))
        if not np.isfinite(rows.sum()):
            family.encode(self.columns)  # refuses infinite values
            seen -= np.isnan(rows).all(axis=1)
        return NormalGroups(family, seen, rows, None, np.zeros(len(rows)))


def require_reduced_for(kind: type[Family] | None, statistics: GroupStatistics) -> None:
    """Refuse a family of which these are not the sufficient statistics."""
    if statistics.family is None:
        suitable = kind in (MVNormal, FieldEffect, Normal, Poisson, Exponential)
    else:
        suitable = kind is type(statistics.family)
    if not suitable:
        raise ValueError(
            "These statistics are not those that this family needs. Pass the rows, or reduce them "
            "with GroupStatistics.of(y, groups, family=...)."
        )
