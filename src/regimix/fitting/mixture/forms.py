"""Which family to fit, as a rough fit with one class. Data that has no maximum is refused here."""

from typing import Any

import numpy as np

from ...arrays import Floats
from ...families import Family, MVNormal
from ...families.field_effect import FieldEffect
from ...families.mvnormal import correlation_of
from ...families.normal import lost_in_rounding
from ...models.mixture import GroupStatistics
from ...models.mixture.data import Grouped
from ...models.mixture.prior import Prior
from .. import options

ROBUST_DF = 4.0


def pooled_form(
    family: Any, data: Grouped, covariance: str | None, notes: list[str]
) -> Family:
    if family is None:
        family = _default(data, notes)
    kind = Family.named(family) if isinstance(family, str) else None
    if kind is FieldEffect and data.statistics is not None:
        return _field_effect(data.statistics, covariance)
    if kind is MVNormal and data.statistics is not None and not data.n_values_left_out:
        mean, among, within = _moments(data.statistics, by_rows=True)
        diagonal = covariance in ("diagonal", "spherical")
        cov = (among + within) * (np.eye(len(mean)) if diagonal else 1)
        _require_spread(cov, mean, data.statistics, "")
        return MVNormal(mean, cov, data.statistics.columns, diagonal)
    if data.given is not None:
        raise ValueError("statistics")
    return options.pooled_family(family, data.columns, covariance)


def field_effect_like(form: FieldEffect, own_between: bool, df: float | None) -> FieldEffect:
    between = form.between.reshape(-1, *form.within.shape)[:1]
    return FieldEffect(form.mean[:1], between if own_between else between[0], form.within, df, form.columns)


def barrier(form: FieldEffect, statistics: GroupStatistics) -> Prior:
    """One group's worth of pull towards the least `between` that the data could tell from 0.

    It keeps the estimate off the singular matrices, where Newton's method cannot follow.
    """
    within = _moments(statistics, by_rows=False)[2]
    return Prior(form, 1.0, within / np.sqrt(statistics.count @ statistics.count))


def _default(data: Grouped, notes: list[str]) -> str:
    try:
        statistics = data.statistics
        if statistics is None:
            for column in data.columns:
                column.numbers()
    except ValueError as error:
        raise ValueError(f"{error} With no `family`, the data must be real numbers.") from None
    if any(column.sizes for column in data.columns):
        raise ValueError('`trials=` and `exposure=` need a `family`, such as "binomial" or "poisson".')
    if statistics is not None:
        if (statistics.count - 1).clip(0).sum() >= statistics.mean.shape[1]:
            return FieldEffect.name
        notes.append("Too few groups have several rows to show a field effect, so none was fitted.")
    return "mvnormal" if len(data.names) > 1 or statistics is not None else "normal"


def _field_effect(statistics: GroupStatistics, covariance: str | None) -> FieldEffect:
    if covariance not in (None, "shared", "full"):
        raise ValueError(
            f'A field effect has no covariance="{covariance}". Use "shared", "full" or "mvnormal".'
        )
    mean, among, within = _moments(statistics, by_rows=False)
    _require_spread(among + within, mean, statistics, "")
    _require_spread(within, mean, statistics, " within groups")
    between = among + within / statistics.count.max()
    return FieldEffect(
        mean, between[None] if covariance == "full" else between, within, None, statistics.columns
    )


def _moments(statistics: GroupStatistics, by_rows: bool) -> tuple[Floats, Floats, Floats]:
    """The mean, and the covariances among and within groups. Gaps weaken their correlations."""
    seen, count = ~np.isnan(statistics.mean), statistics.count
    if not seen.any(axis=0).all():
        name = _names(statistics, [seen.any(axis=0).argmin()])
        raise ValueError(f"Column {name} has no observed value. Check how it was read.")
    weight = (count if by_rows else count > 0) * 1.0
    mean = weight @ np.nan_to_num(statistics.mean) / (weight @ seen)
    offsets = np.nan_to_num(statistics.mean - mean)

    def per(sums: Floats, counts: Floats) -> Floats:
        root = np.sqrt((counts @ seen).clip(1))
        return sums / root / root[:, None]

    among = per(offsets.T * weight @ offsets, weight)
    return mean, among, per(statistics.scatter.sum(axis=0), count - (not by_rows))


def _require_spread(cov: Floats, mean: Floats, statistics: GroupStatistics, where: str) -> None:
    correlation, sd = correlation_of(cov)
    remedy = 'Leave one out, or name another `family`.'
    if (flat := lost_in_rounding(mean[None], sd[None], axis=0)[0] | (sd < 1e-149)).any():
        raise ValueError(
            f"Column {_names(statistics, [flat.argmax()])} is constant{where}, so the likelihood "
            "has no maximum. Leave it out, or name another `family`."
        )
    spreads, directions = np.linalg.eigh(correlation)
    if spreads[0] < 1e-11:
        involved = np.flatnonzero(abs(directions[:, spreads < 1e-11]).max(axis=1) > 1e-4)
        raise ValueError(
            f"Columns {_names(statistics, involved)} are collinear{where}: one follows from the "
            f"others, so the likelihood has no maximum. {remedy}"
        )


def _names(statistics: GroupStatistics, positions: Any) -> str:
    return ", ".join(f'"{statistics.columns[n] if statistics.columns else n}"' for n in positions)
