"""The user's rows or statistics, checked, with each row's group."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ...arrays import Integers
from ...covariates import Covariates
from ...data import Column, as_columns, pieces
from ...engines import Threads
from ...families import Exponential, Family, MVNormal, Normal, Poisson
from ...families.field_effect import FieldEffect
from ...families.parts import designs_of
from .. import terms
from .groups import Groups
from .ids import group_codes
from .normal import NormalGroups
from .rows import WeightedRows
from .statistics import GroupStatistics, reduced, summable

_FEW_PATTERNS = 8  # of gaps. With more, the family's own kernels are quicker for single rows


@dataclass(frozen=True)
class Grouped:
    columns: list[Column]  # the rows; none if only their statistics were `given`
    codes: Integers | None  # each row's group; None if there are no rows, or each is a group
    ids: pd.Index
    engine: Threads
    given: GroupStatistics | None = None

    @classmethod
    def read(cls, y: Any, groups: Any, trials: Any, exposure: Any, engine: Threads) -> "Grouped":
        if isinstance(y, GroupStatistics):
            if not (groups is None and trials is None and exposure is None):
                raise ValueError(
                    "Statistics are by group already. Leave out `groups`, `trials` and `exposure`."
                )
            if not len(y):
                raise ValueError("The statistics are empty. Pass at least one group.")
            return cls([], None, y.ids, engine, y)
        columns = as_columns(y, trials, exposure)
        if groups is not None:
            return cls(columns, *group_codes(groups, columns[0]), engine)
        index = columns[0].index
        return cls(
            columns, None, pd.RangeIndex(len(columns[0].values)) if index is None else index, engine
        )

    @property
    def has_groups(self) -> bool:
        return self.codes is not None or self.given is not None

    @property
    def names(self) -> tuple[Hashable, ...]:
        if self.given is None:
            return tuple(column.name for column in self.columns)
        return self.given.columns or (None,) * (
            1 if self.given.family else self.given.mean.shape[1]
        )

    @cached_property
    def statistics(self) -> GroupStatistics | None:
        """None without groups. The columns must hold numbers."""
        if self.codes is None:
            return self.given
        return reduced(self.columns, self.codes, self.ids, self.engine)

    @cached_property
    def n_values_left_out(self) -> int:
        """Those in rows with more gaps than their group's fullest, which `statistics` omit."""
        if self.codes is None or self.statistics is None:
            return 0
        if (n_held := self.statistics.n_values) == len(self.codes) * len(self.columns):
            return 0
        n_seen = sum(np.count_nonzero(~np.isnan(c.numbers().values)) for c in self.columns)
        return int(n_seen) - n_held

    @cached_property
    def loses_a_column(self) -> bool:
        """Whether `statistics` omit some column for most of the groups that have it."""
        if self.codes is None or self.statistics is None or not self.n_values_left_out:
            return False
        seen = (self.codes[~np.isnan(column.numbers().values)] for column in self.columns)
        have = np.array([np.count_nonzero(np.bincount(codes)) for codes in seen])
        return bool((2 * (~np.isnan(self.statistics.mean)).sum(axis=0) < have).any())

    def picked(self, family: Family) -> "Grouped":
        """With the family's columns alone, in its order."""
        if self.given is None:
            columns = family.pick(self.columns)
            same = list(map(id, columns)) == list(map(id, self.columns))
            return self if same else replace(self, columns=columns)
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
        self.require_rows()
        data, designs = self.picked(family), {design.formula: design for _, design in emitting}
        covariates = Covariates.read(frame, designs, self.columns)
        matrices = {formula: covariates.matrix(design) for formula, design in designs.items()}
        return replace(
            data, columns=terms.with_sizes(data.columns, covariates, emitting, matrices)[0]
        )

    def require_rows(self) -> None:
        if self.given is not None:
            raise ValueError("Formulas need the rows, not only their statistics. Pass the rows.")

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
