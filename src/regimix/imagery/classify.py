"""Classify the fields, by a new fit or by a saved one."""

import os
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from .. import fitting as fits
from ..arrays import Array, Floats
from ..families.field_effect import FieldEffect
from ..fitting.mixture import MixtureFit, fit_mixture
from ..models.mixture import GroupStatistics
from .fields import some

UNCLASSIFIED = "unclassified"
_CODES = {"0", "-1", "-9999"}  # what a column of numbers often has in place of a blank
_FEW = 10  # fields, which may all be odd without a fault in the bands
_MOST_CLASSES = 255  # the map holds bytes
_ODD, _ALIEN = 2, 3  # outlier scores: one field in 100, or 1,000, has more if the model holds


class Verdicts(NamedTuple):
    """Arrays have a row for each field, of zeros or NaN where there is nothing to say."""

    fit: MixtureFit
    names: list[str]
    named: bool  # whether labels named the classes
    posterior: Floats
    held_out: Floats  # for a labelled field, the posterior when its label was not used
    outlier: Floats
    warnings: list[str]


def fitting(
    statistics: GroupStatistics,
    labels: Array | None,
    classes: int | None,
    notes: list[str],
    **options: Any,
) -> Verdicts:
    live = _live_bands(statistics)
    if dead := [name for name in statistics.columns or () if name not in live]:
        notes.append(f"Left out the bands that have no data or do not vary: {some(dead)}.")
    chosen = _select(statistics, live)
    known = None if labels is None else _as_text(labels[statistics.ids.get_indexer(chosen.ids)])
    if max(classes or 0, 0 if known is None else len(known.categories)) > _MOST_CLASSES:
        raise ValueError(f"A map holds at most {_MOST_CLASSES} classes. Merge some of them.")
    if known is not None and len(rare := known.categories[known.value_counts() < 3]):
        notes.append(f"These classes have under 3 labelled fields, and need more: {some(rare)}.")
    if known is not None and known.notna().all() and (codes := _CODES & set(known.categories)):
        notes.append(
            f"Every field has a label, so {some(sorted(codes))} is a class. If that means unknown, "
            "declare it `missing`."
        )
    fit = fit_mixture(chosen, classes=classes, labels=known, **options)
    notes += fit.notes
    return _verdicts(fit, statistics, fit.posterior, fit.groups["outlier"], fit.cross_validated, [])


def load(model: str | os.PathLike[str] | MixtureFit, bands: list[str]) -> MixtureFit:
    fit = model if isinstance(model, fits.Fit) else fits.load(model)
    if not isinstance(fit, MixtureFit):
        raise ValueError("The `model` is no mixture. Give the model.json of an earlier map.")
    if not set(fit.columns) <= set(bands):
        raise _mismatch(fit, bands)
    return fit


def applying(fit: MixtureFit, statistics: GroupStatistics) -> Verdicts:
    if not set(_live_bands(statistics)) <= set(fit.columns):
        raise _mismatch(fit, statistics.columns or ())
    chosen = _select(statistics, fit.columns)
    scores = outlier = fit.model.classify(chosen)["outlier"]
    if not isinstance(fit.model.emission, FieldEffect):
        # Without one, most real fields are outliers. So ask if their means could pass for pixels.
        scores = fit.model.classify(pd.DataFrame(chosen.mean, columns=chosen.columns))["outlier"]
    odd, alien = ((scores > least).sum() / max(len(scores), _FEW) for least in (_ODD, _ALIEN))
    sentence = (
        f"{(scores > _ODD).mean():.0%} of the fields resemble none of the model's classes. Check "
        "the bands' order, scale and season, or fit this scene anew."
    )
    if alien > 0.9:
        raise ValueError(sentence)
    warnings = [sentence] if odd > 0.5 else []
    return _verdicts(fit, statistics, fit.model.posterior(chosen), outlier, None, warnings)


def class_names(fit: MixtureFit) -> list[str]:
    """Classes without labels go by their codes in the map, which count from 1."""
    return list(map(str, fit.model.names if _named(fit) else range(1, fit.model.n_classes + 1)))


def _as_text(labels: Array) -> pd.Categorical:
    """In their own order, but as text, so that a saved fit tells a label 0 from the number 0."""
    known = pd.Categorical(labels).rename_categories(str)
    if known.categories.empty:
        raise ValueError("No field with data has a label. Give some, or `classes` alone.")
    if UNCLASSIFIED in known.categories:
        raise ValueError(
            f'Some labels are "{UNCLASSIFIED}". Rename them, or declare them `missing`.'
        )
    return known


def _named(fit: MixtureFit) -> bool:
    return fit.model.names != tuple(range(fit.model.n_classes))


def _verdicts(
    fit: MixtureFit,
    statistics: GroupStatistics,
    posterior: pd.DataFrame,
    outlier: pd.Series,
    held_out: pd.DataFrame | None,
    warnings: list[str],
) -> Verdicts:
    def for_all(table: pd.DataFrame) -> Floats:
        return table.reindex(statistics.ids, fill_value=0.0).to_numpy(float)

    tables = for_all(posterior), for_all(posterior.iloc[:0] if held_out is None else held_out)
    scores = outlier.reindex(statistics.ids).to_numpy()
    return Verdicts(fit, class_names(fit), _named(fit), *tables, scores, warnings)


def _live_bands(statistics: GroupStatistics) -> list[str]:
    if not statistics.count.any():
        raise ValueError("No field has a pixel with data. Check the nodata values and the masks.")
    varies = np.fmax.reduce(statistics.mean) > np.fmin.reduce(statistics.mean)
    varies |= statistics.scatter.diagonal(axis1=1, axis2=2).any(axis=0)
    return [str(name) for name, kept in zip(statistics.columns or (), varies, strict=True) if kept]


def _select(statistics: GroupStatistics, bands: Sequence[Hashable]) -> GroupStatistics:
    """These bands, of the fields that have any of them."""
    at = pd.Index(statistics.columns).get_indexer(list(bands))
    rows = np.flatnonzero(~np.isnan(statistics.mean[:, at]).all(axis=1))
    if not len(rows):
        raise ValueError("The bands do not vary over the fields. Check the files and their masks.")
    if len(rows) == len(statistics) and tuple(bands) == statistics.columns:
        return statistics  # and spare a large copy
    arrays = statistics.mean[np.ix_(rows, at)], statistics.scatter[np.ix_(rows, at, at)]
    ids = statistics.ids[rows]
    return GroupStatistics.trusted(statistics.count[rows], *arrays, ids=ids, columns=bands)


def _mismatch(fit: MixtureFit, bands: Sequence[Hashable]) -> ValueError:
    return ValueError(
        f"The model has the bands {', '.join(map(str, fit.columns))}, but the scene has "
        f"{', '.join(map(str, bands))}. Give the same bands, and if they are only called "
        "otherwise, rename them with `names`."
    )
