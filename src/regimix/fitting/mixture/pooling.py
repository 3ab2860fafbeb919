"""Rough normal fits with one class, from groups' statistics. Data with no maximum is refused."""

from typing import Any

import numpy as np

from ...arrays import Floats
from ...families import MVNormal
from ...families.field_effect import FieldEffect
from ...families.mvnormal import correlation_of, singular
from ...families.normal import lost_in_rounding
from ...models.mixture import GroupStatistics
from ...models.mixture.data import Grouped
from ...models.mixture.prior import Prior

_COLLINEAR = 1e-11  # a smaller eigenvalue of a correlation matrix is rounding


def pooled_normal(statistics: GroupStatistics, diagonal: bool) -> MVNormal:
    mean, among, within = _moments(statistics, by_rows=True)
    kept = np.eye(len(mean)) if diagonal else 1.0
    if singular(within * kept, below=_COLLINEAR):
        _require_spread((among + within) * kept, mean, statistics, "")
    return MVNormal(mean, (_widened(among) + within) * kept, statistics.columns, diagonal)


def pooled_field_effect(statistics: GroupStatistics, covariance: str | None) -> FieldEffect:
    if covariance not in (None, "shared", "full"):
        raise ValueError(
            f'A field effect has no covariance="{covariance}". Use "shared", "full" or "mvnormal".'
        )
    mean, among, within = _moments(statistics, by_rows=False)
    _require_spread(within, mean, statistics, " within groups")
    between = _widened(among) + within / statistics.count.max()
    return FieldEffect(
        mean, between[None] if covariance == "full" else between, within, None, statistics.columns
    )


def barrier(form: FieldEffect, data: Grouped) -> Prior:
    """One group's worth of pull towards the least `between` that the data could tell from 0.

    It keeps the estimate off the singular matrices, where Newton's method cannot follow.
    """
    statistics = data.statistics
    assert statistics is not None
    least = _moments(statistics, by_rows=False)[2] / np.sqrt(statistics.count @ statistics.count)
    return Prior(form.normal, 1.0, least, shared=form.between.ndim == 2)


def _widened(among: Floats) -> Floats:
    """A few classes far apart span few axes, which would pass for a collapse."""
    return among * (1 + 1e-6 * np.eye(len(among)))


def _moments(statistics: GroupStatistics, by_rows: bool) -> tuple[Floats, Floats, Floats]:
    """The mean, and the covariances among and within groups. Gaps weaken their correlations."""
    seen, count = ~np.isnan(statistics.mean), statistics.count
    if not seen.any(axis=0).all():
        name = _names(statistics, [seen.any(axis=0).argmin()])
        raise ValueError(f"Column {name} has no observed value. Check how it was read.")
    weight = count if by_rows else count.clip(max=1)
    mean = weight @ np.nan_to_num(statistics.mean) / (weight @ seen)
    offsets = np.nan_to_num(statistics.mean - mean)

    def per(sums: Floats, counts: Floats) -> Floats:
        root = np.sqrt((counts @ seen).clip(1))
        return sums / root / root[:, None]

    among = per(offsets.T * weight @ offsets, weight)
    return mean, among, per(statistics.scatter.sum(axis=0), count - (not by_rows))


def _require_spread(cov: Floats, mean: Floats, statistics: GroupStatistics, where: str) -> None:
    correlation, sd = correlation_of(cov)
    remedy = "Leave one out, or name another `family`."
    if (flat := lost_in_rounding(mean[None], sd[None], axis=0)[0] | (sd < 1e-149)).any():
        raise ValueError(
            f"Column {_names(statistics, [flat.argmax()])} is constant{where}, so the likelihood "
            "has no maximum. Leave it out, or name another `family`."
        )
    spreads, directions = np.linalg.eigh(correlation)
    if spreads[0] < _COLLINEAR:
        involved = np.flatnonzero(abs(directions[:, spreads < _COLLINEAR]).max(axis=1) > 1e-4)
        raise ValueError(
            f"Columns {_names(statistics, involved)} are collinear{where}: one follows from the "
            f"others, so the likelihood has no maximum. {remedy}"
        )


def _names(statistics: GroupStatistics, positions: Any) -> str:
    return ", ".join(f'"{statistics.columns[n] if statistics.columns else n}"' for n in positions)
