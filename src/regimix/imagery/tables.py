"""The tables with a row for each field."""

import numpy as np
import pandas as pd

from ..arrays import Array
from .classify import Verdicts
from .fields import Fields, some
from .gather import Gathered
from .grid import Grid
from .reference import draw


def of_fields(
    fields: Fields, gathered: Gathered, verdicts: Verdicts, labels: Array | None, notes: list[str]
) -> pd.DataFrame:
    statistics, names = gathered.statistics, np.array([None, *verdicts.names])
    code = codes(verdicts.posterior)
    bands = pd.Index(statistics.columns)
    lacks = np.isnan(statistics.mean) & (code > 0)[:, None]
    partial, lacking = lacks.any(axis=1), np.full(len(fields), None)
    lacking[partial] = [", ".join(bands[row]) for row in lacks[partial]]
    table = pd.DataFrame(
        {
            "pixels": gathered.pixels,
            "class": names[code],
            "probability": np.where(code > 0, verdicts.posterior.max(axis=1), np.nan),
            "code": code,
            "outlier": verdicts.outlier,
            "hectares": fields.hectares,
            "status": np.select([code == 0, partial], ["empty", "partial"], "ok"),
            "missing_bands": pd.array(lacking, "string"),
            "pixels_used": statistics.count.astype(int),
        },
        fields.ids,
    )
    if fields.overlap is not None:
        table["overlap"] = fields.overlap
    if labels is not None:
        table["label"] = [None if label is None else str(label) for label in labels]
        held_out, tested = codes(verdicts.held_out), table["label"].where(code > 0)
        held_out *= tested.duplicated(
            keep=False
        ).to_numpy()  # a class's only label cannot be spared
        table["held_out"] = names[held_out]

    if len(empty := fields.ids[code == 0]):
        notes.append(f"{len(empty):,} field(s) are empty, with no pixel of data: {some(empty)}.")
    if partial.any():
        notes.append(
            f"{partial.sum():,} field(s) are classified without some bands "
            f"({some(bands[lacks.any(axis=0)])}): {some(fields.ids[partial])}."
        )
    return table


def codes(posterior: Array) -> Array:
    """The likeliest class, counted from 1, and 0 for a row of zeros."""
    return np.where(posterior.any(axis=1), posterior.argmax(axis=1) + 1, 0)


def confusion(fields: pd.DataFrame, names: list[str]) -> pd.DataFrame | None:
    """Labelled fields, by their label and by the class they got while it was withheld."""
    if "label" not in fields or fields["held_out"].isna().all():
        return None
    counts = pd.crosstab(fields["label"], fields["held_out"])
    return counts.reindex(index=names, columns=names, fill_value=0)


def of_sample(fields: Fields, grid: Grid, strata: Array, size: int, seed: int) -> pd.DataFrame:
    """The form to fill in. It keeps its strata, so that it serves a later map of these fields."""
    positions, sizes = draw(size, strata, fields.extent, np.random.default_rng(seed))
    points = fields.points(positions, grid)
    place = {"column": points[0].astype(int), "row": points[1].astype(int)}
    if grid.on_earth:
        place = dict(zip(["longitude", "latitude"], grid.degrees_at(*points).round(6), strict=True))
    form = {"reference": None, **place, "stratum": strata[positions], "stratum_fields": sizes}
    return pd.DataFrame(form, fields.ids[positions])
