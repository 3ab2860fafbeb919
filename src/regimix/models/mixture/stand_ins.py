"""A few weighted rows that give a group the same log density as its own rows do.

Every group has at least one. There are none (None) for a family without a sufficient statistic,
or if the rows of some group differ in their gaps.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np

from ...arrays import Array, Floats, Integers
from ...engines import Threads
from ...families import Categorical, Family
from .gathering import folded
from .moments import Moments
from .statistics import GroupStatistics

StandIns = tuple[Integers, Floats, Floats]  # each row's group and weight, and (columns, rows)


def stand_ins_of(
    family: Family, encoded: list[Array], codes: Integers, threads: Threads
) -> list[StandIns | None]:
    """For each part of the family."""

    def of_part(part: Family, columns: list[Array]) -> StandIns | None:
        if isinstance(part, Categorical):
            return _counted(part, codes, None, columns[0])
        if not part.degree:
            return None
        moments = Moments(int(codes.max()) + 1, len(columns))
        moments.add(codes, columns, threads)
        statistics = moments.statistics()
        is_whole = statistics.n_values == sum(np.count_nonzero(~np.isnan(y)) for y in columns)
        return matching(statistics, part.degree) if is_whole else None

    return [of_part(part, encoded[own]) for part, own in family.encoded_parts(encoded)]


def merged_stand_ins(parts: list[Family], shares: Iterable[list[Any]]) -> list[StandIns] | None:
    """For each part, those of all the shares' rows together."""

    def of_part(part: Family, *each: Any) -> StandIns | None:
        if not all(each):
            return None
        owner, weight, values = (np.concatenate(x, axis=-1) for x in zip(*each, strict=True))
        if isinstance(part, Categorical):
            return _counted(part, owner, weight, values[0])
        groups, codes = np.unique(owner, return_inverse=True)
        no_scatter = np.zeros((len(owner), len(values), len(values)))
        rows = GroupStatistics.trusted(weight, values.T, no_scatter)
        if (statistics := rows.pooled(codes, len(groups))).n_values != rows.n_values:
            return None
        codes, weight, values = matching(statistics, part.degree)
        return groups[codes], weight, values

    def merge(held: list[list[Any]]) -> list[Any]:
        return list(map(of_part, parts, *held))

    merged = folded(shares, merge, lambda each: each[0][0] if all(each) else ())
    return merged if all(merged) else None


def matching(statistics: GroupStatistics, degree: int | None) -> StandIns:
    """The mean for degree 1. For degree 2, a point each side of it along each of the d axes."""
    count, (n_groups, d) = statistics.count, statistics.mean.shape
    if degree == 1:
        return np.arange(n_groups), count, statistics.mean.T
    reach = statistics.roots().mT * np.sqrt(d / count.clip(1))[:, None, None]
    points = statistics.mean[:, None] + np.concatenate([reach, -reach], axis=1)
    return np.arange(n_groups).repeat(2 * d), count.repeat(2 * d) / (2 * d), points.reshape(-1, d).T


def _counted(family: Categorical, codes: Integers, weight: Floats | None, y: Array) -> StandIns:
    levels = np.append(np.arange(len(family.levels)), np.nan)
    cells = codes * len(levels) + np.nan_to_num(y, nan=len(levels) - 1).astype(int)
    distinct, counts = np.unique(cells, return_counts=True)
    if weight is not None:
        counts = np.bincount(distinct.searchsorted(cells), weight)
    return distinct // len(levels), counts.astype(float), levels[None, distinct % len(levels)]
