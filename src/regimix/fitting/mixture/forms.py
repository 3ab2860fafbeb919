"""Which family to fit, as a rough fit with one class."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ...data import Column
from ...families import Family, MVNormal, Poisson
from ...families.field_effect import FieldEffect
from ...models.mixture import GroupStatistics, Mixture
from ...models.mixture.data import Grouped, require_reduced_for
from ...models.mixture.groups import Groups
from ...models.mixture.normal import NormalGroups
from .. import options
from .pooling import barrier, pooled_field_effect, pooled_normal

_MOST_COLUMNS = 500  # of a normal family, where each group has a matrix


def pooled_form(family: Any, data: Grouped, covariance: str | None, notes: list[str]) -> Family:
    if data.given is not None and (form := data.given.family) is not None:
        require_reduced_for(Family.named(family or form.name), data.given)
        return form
    if not isinstance(family, Mapping) and len(data.names) > _MOST_COLUMNS:
        raise ValueError(
            f"The data has {len(data.names):,} columns, and the limit is {_MOST_COLUMNS}. "
            "Select some, or check that rows and columns are not swapped."
        )
    if family is None:
        family = _default(data, notes)
    kind = Family.named(family) if isinstance(family, str) else None
    if kind is FieldEffect and data.statistics is not None:
        return pooled_field_effect(_in_range(data.statistics), covariance)
    if kind is MVNormal and data.statistics is not None and not data.n_values_left_out:
        return pooled_normal(_in_range(data.statistics), covariance in options.DIAGONAL)
    if data.given is not None:
        return _from_statistics(kind, data.given)
    return data.roughly_fitted(lambda columns: options.pooled_family(family, columns, covariance))


def adapted_start(
    start: Any, family: Any, classes: Any, data: Grouped, covariance: str | None
) -> Mixture:
    """`start`, checked against the options and the data, in the form that `covariance` asks for."""
    if not isinstance(start, Mixture):
        raise ValueError(f"start must be a mixture, such as `fit.model`, not {type(start)}.")
    form = start.emission
    if isinstance(form, FieldEffect) or data.given is not None:
        other_family = family and Family.named(family) is not type(form)
        if other_family or classes not in (None, start.n_classes):
            raise ValueError("`start` has another family or number of classes. Leave those out.")
        pooled_form(form.name, data.picked(form), covariance, [])
    else:
        options.emission_form(family, classes, start, data.preview, covariance)
    if isinstance(form, MVNormal) and covariance is not None:
        diagonal = covariance in options.DIAGONAL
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


def on_losses(groups: Groups, data: Grouped) -> list[str]:
    """Notes on what these groups leave out of this data."""
    if isinstance(groups, NormalGroups) and (lost := data.n_values_left_out):
        assert data.statistics is not None
        return [
            f"{lost:,} values were left out ({lost / (lost + data.statistics.n_values):.0%}), as "
            'their rows have other gaps than the fullest of their group. "mvnormal" uses them all.'
        ]
    if data.given is not None and data.given.family is None and groups.family.name == "poisson":
        return [
            "The log-likelihood omits the log factorials, which these statistics do not hold. "
            'GroupStatistics.of(y, groups, family="poisson") keeps them.'
        ]
    return []


def _default(data: Grouped, notes: list[str]) -> str:
    try:
        statistics = data.statistics
        if statistics is None:
            for column in data.preview:
                column.numbers()
    except ValueError as error:
        raise ValueError(f"{error} With no `family`, the data must be real numbers.") from None
    if any(column.sizes for column in data.preview):
        raise ValueError(
            '`trials=` and `exposure=` need a `family`, such as "binomial" or "poisson".'
        )
    if statistics is not None:
        repeats = (statistics.count - 1).clip(0).sum()
        if repeats >= statistics.mean.shape[1] and not data.loses_a_column:
            return FieldEffect.name
        rows = (
            "several rows with all of their columns" if data.n_values_left_out else "several rows"
        )
        notes.append(f"Too few groups have {rows} to show a field effect, so none was fitted.")
    return "mvnormal" if len(data.names) > 1 or statistics is not None else "normal"


def _from_statistics(kind: type[Family] | None, statistics: GroupStatistics) -> Family:
    require_reduced_for(kind, statistics)
    assert kind is not None
    reach = np.sqrt(statistics.scatter.diagonal(axis1=1, axis2=2)) * (kind.degree == 2)
    values = np.vstack([statistics.mean, statistics.mean + reach])
    values = np.where((values > 0) & (kind is Poisson), np.ceil(values), values)
    return kind.pooled([Column(None, column) for column in values.T])


def _in_range(statistics: GroupStatistics) -> GroupStatistics:
    for number, means in enumerate(statistics.mean.T):
        name = statistics.columns[number] if statistics.columns else number
        options.require_scale(Column(name, means), squared=True)
    return statistics
