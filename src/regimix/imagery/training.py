"""The fields' known classes: from a column of the parcels, or from a file of their own."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from rasterio.windows import Window

from ..arrays import Array
from ..engines import Threads
from ..io import categories, read_columns
from .fields import Fields, some
from .outlines import lay_out
from .parcels import Parcels
from .runs import NONE, Runs
from .scene import Scene

_TABLES = {".csv", ".tsv", ".txt", ".gz", ".xlsx", ".xls", ".ods", ".parquet"}


def read_labels(
    column: str | None,
    path: Path | None,
    scene: Scene,
    fields: Fields,
    missing: Sequence[str],
    threads: Threads,
    notes: list[str],
) -> Array:
    """A label for each field, or None."""
    if path is None:
        if not (fields.parcels and column):
            raise ValueError("Only polygons have a `label` column. Give labels as `training`.")
        return as_labels(fields.parcels.column(column), missing, notes)
    column = column or "label"
    labels = np.full(len(fields), None)
    if path.suffix.lower() in _TABLES:
        table, guesses = read_columns(path, labels=["field", column])
        notes += guesses
        labels[fields.find(table["field"], path)] = as_labels(table[column], missing, notes)
        return labels
    if parcels := Parcels.read(path, remedy="Export the one with the labels to its own file."):
        named = as_labels(parcels.column(column), missing, notes)
        if not len(known := np.flatnonzero(pd.notna(named))):
            raise ValueError(f'Column "{column}" of {path} is blank. Choose another with `label`.')
        named, parcels = named[known], replace(parcels, wkb=parcels.wkb.take(known))
        zones = lay_out(parcels, scene.grid, threads, notes, points=True).runs
    else:
        raster = Fields.from_raster(path, scene, threads, notes)
        named, zones = as_labels(raster.ids.to_series(name=path.name), missing, notes), raster.runs
    pairs = _overlaps(fields.runs, zones, scene, threads)
    smaller = np.minimum(
        fields.runs.pixels(len(fields))[pairs["field"]], zones.pixels(len(named))[pairs["zone"]]
    )
    pairs = pairs[pairs["pixels"] > smaller / 2]
    codes, distinct = pd.factorize(named)
    votes = pairs.assign(code=codes[pairs["zone"]]).groupby(["field", "code"])["pixels"].sum()
    most = votes[votes == votes.groupby("field").transform("max")].reset_index()
    best = most.drop_duplicates("field", keep=False)
    labels[best["field"]] = np.array([*distinct, None], object)[best["code"]]
    if len(torn := fields.ids[np.flatnonzero(np.bincount(votes.reset_index()["field"]) > 1)]):
        notes.append(
            f"{path.name} gives several labels to {len(torn):,} field(s): {some(torn)}. Each takes "
            "the one with the most pixels, or none in a tie."
        )
    notes.append(f"{path.name} labels {pd.notna(labels).sum():,} of the {len(fields):,} fields.")
    if lost := set(named[pd.notna(named)]) - set(labels):
        notes.append(f"No field lies well within {some(sorted(map(str, lost)))}.")
    return labels


def as_labels(column: pd.Series, missing: Sequence[str], notes: list[str]) -> Array:
    """Labels mean what they would in a table: blanks are unknown, and numbers are numbers."""
    whole = (int(x) if isinstance(x, float) and x.is_integer() else x for x in column.tolist())
    cells = [None if pd.isna(x) else str(x).strip() or None for x in whole]
    return categories(pd.Series(cells, dtype=object, name=column.name), notes, missing).to_numpy()


def _overlaps(fields: Runs, zones: Runs, scene: Scene, threads: Threads) -> pd.DataFrame:
    """The pixels that each field shares with each zone."""

    def count(window: Window) -> pd.Series:
        field, zone = fields.paint(window), zones.paint(window)
        both = (field != NONE) & (zone != NONE)
        return pd.DataFrame({"field": field[both], "zone": zone[both]}).value_counts()

    counts = pd.concat(threads.map(count, scene.windows())).groupby(["field", "zone"]).sum()
    return counts.reset_index(name="pixels")
