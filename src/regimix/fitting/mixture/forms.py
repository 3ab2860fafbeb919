"""Which family to fit, as a rough fit with one class. Data that has no maximum is refused here."""

from typing import Any

import numpy as np

from ...arrays import Floats
from ...data import Column
from ...families import Family, MVNormal, Poisson
from ...families.field_effect import FieldEffect
from ...families.mvnormal import correlation_of, singular
from ...families.normal import lost_in_rounding
from ...models.mixture import GroupStatistics, Mixture
from ...models.mixture.data import Grouped, require_reduced_for
from ...models.mixture.prior import Prior
from .. import options

_DIAGONAL = ("diagonal", "spherical")
_COLLINEAR = 1e-11  # a smaller eigenvalue of a correlation matrix is rounding


def pooled_form(family: Any, data: Grouped, covariance: str | None, notes: list[str]) -> Family:
    if data.given is not None and (form := data.given.family) is not None:
        require_reduced_for(Family.named(family or form.name), data.given)
        return form
    if family is None:
        family = _default(data, notes)
    kind = Family.named(family) if isinstance(family, str) else None
    if kind is FieldEffect and data.statistics is not None:
        return _field_effect(data.statistics, covariance)
    if kind is MVNormal and data.statistics is not None and not data.n_values_left_out:
        mean, among, within = _moments(data.statistics, by_rows=True)
        diagonal = covariance in _DIAGONAL
        form = np.eye(len(mean)) if diagonal else 1
        if singular(within * form, below=_COLLINEAR) or not within.diagonal().all():
            _require_spread((among + within) * form, mean, data.statistics, "")
        cov = (_widened(among) + within) * form
        return MVNormal(mean, cov, data.statistics.columns, diagonal)
    if data.given is not None:
        return _from_statistics(kind, data.given)
    return options.pooled_family(family, data.columns, covariance)


def adapted_start(
    start: Any, family: Any, classes: Any, data: Grouped, covariance: str | None
) -> Mixture:
    """`start`, checked against the options and the data, in the form that `covariance` asks for."""
    if not isinstance(start, Mixture):
        raise ValueError(f"start must be a mixture, such as `fit.model`, not {type(start)}.")
    form = start.emission
    if isinstance(form, FieldEffect) or data.given is not None:
        if (family and Family.named(family) is not type(form)) or classes not in (
            None,
            start.n_classes,
        ):
            raise ValueError("`start` has another family or number of classes. Leave those out.")
        pooled_form(form.name, data.picked(form), covariance, [])
    else:
        options.emission_form(family, classes, start, data.columns, covariance)
    if isinstance(form, MVNormal) and covariance is not None:
        diagonal = covariance in _DIAGONAL
        cov = form.cov * np.eye(form.n_columns) if diagonal else form.cov
        form = MVNormal(form.mean, cov, form.columns, diagonal)
    if isinstance(form, FieldEffect):
        between = form.between
        if covariance is not None:
            each = np.broadcast_to(between, form.cov.shape)
            between = each if covariance == "full" else each.mean(axis=0)
        if form.collapsed(form.table).any():
            between = between + barrier(form, data.picked(form)).target
        form = FieldEffect(form.mean, between, form.within, form.df, form.columns)
    return Mixture(form, start.weights, start.names)


def on_losses(form: Family, data: Grouped) -> list[str]:
    """Notes on what this family leaves out of this data."""
    if isinstance(form, FieldEffect) and data.n_values_left_out:
        return [
            f"{data.n_values_left_out:,} values were left out, as their rows have more gaps than "
            "others of the same group."
        ]
    if data.given is not None and data.given.family is None and form.name == "poisson":
        return [
            "The log-likelihood omits the log factorials, which these statistics do not hold. "
            'GroupStatistics.of(y, groups, family="poisson") keeps them.'
        ]
    return []


def barrier(form: FieldEffect, data: Grouped) -> Prior:
    """One group's worth of pull towards the least `between` that the data could tell from 0.

    It keeps the estimate off the singular matrices, where Newton's method cannot follow.
    """
    statistics = data.statistics
    assert statistics is not None
    least = _moments(statistics, by_rows=False)[2] / np.sqrt(statistics.count @ statistics.count)
    return Prior(form.normal, 1.0, least, shared=form.between.ndim == 2)


def _default(data: Grouped, notes: list[str]) -> str:
    try:
        statistics = data.statistics
        if statistics is None:
            for column in data.columns:
                column.numbers()
    except ValueError as error:
        raise ValueError(f"{error} With no `family`, the data must be real numbers.") from None
    if any(column.sizes for column in data.columns):
        raise ValueError(
            '`trials=` and `exposure=` need a `family`, such as "binomial" or "poisson".'
        )
    if statistics is not None:
        if (statistics.count - 1).clip(0).sum() >= statistics.mean.shape[1]:
            return FieldEffect.name
        notes.append("Too few groups have several rows to show a field effect, so none was fitted.")
    return "mvnormal" if len(data.names) > 1 or statistics is not None else "normal"


def _from_statistics(kind: type[Family] | None, statistics: GroupStatistics) -> Family:
    require_reduced_for(kind, statistics)
    assert kind is not None
    reach = np.sqrt(statistics.scatter.diagonal(axis1=1, axis2=2)) * (kind.degree == 2)
    values = np.vstack([statistics.mean, statistics.mean + reach])
    values = np.where((values > 0) & (kind is Poisson), np.ceil(values), values)
    return kind.pooled([Column(None, column) for column in values.T])


def _field_effect(statistics: GroupStatistics, covariance: str | None) -> FieldEffect:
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


def _widened(among: Floats) -> Floats:
    """A few classes far apart span few axes, which would pass for a collapse."""
    return among * (1 + 1e-6 * np.eye(len(among)))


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
