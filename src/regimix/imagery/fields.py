"""The fields of a scene, from polygons, from a raster of ids, or from segmentation."""

from collections.abc import Collection
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
import shapely
from rasterio.windows import Window

from ..arrays import Array, Floats
from ..engines import Cluster, Threads
from . import outlines
from .grid import Grid
from .parcels import Parcels
from .rasters import Raster
from .runs import Runs, place
from .scene import Scene

_STRETCH = 256  # columns over which a pixel's area hardly changes


@dataclass(frozen=True)
class Fields:
    ids: pd.Index
    runs: Runs  # whose `field` is a position in `ids`
    extent: Floats  # each whole field in pixels, with fractions and any part beyond the scene
    hectares: Floats  # the same on the ground; NaN if the pixels' size is unknown
    parcels: Parcels | None = None
    overlap: Array | None = None  # the pixels that each parcel shares with another
    segmented: bool = False
    void: tuple[float, float] = (0.0, 0.0)  # the extent and hectares that had no data to segment

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def population(self) -> int:
        """How many have any area, and so can be sampled."""
        return int(np.count_nonzero(self.extent))

    @classmethod
    def from_runs(cls, runs: Runs, ids: Array, grid: Grid) -> "Fields":
        area: Array | float | None = grid.even_hectares
        if area is None:
            stretch = (runs.start + runs.stop) // (2 * _STRETCH)
            which, places = pd.factorize(place(runs.row, stretch))
            column = np.minimum((places.astype(np.int32) + 0.5) * _STRETCH, grid.width - 0.5)
            area = grid.hectares(column, (places >> 32) + 0.5)[which]
        extent, hectares = runs.pixels(len(ids)), runs.pixels(len(ids), area)
        return cls(pd.Index(ids, name="field"), runs, extent, hectares)

    @classmethod
    def from_raster(
        cls, path: Path, scene: Scene, engine: Threads | Cluster, notes: list[str]
    ) -> "Fields":
        """Pixels with one value are one field. Nodata is no field, and nor is 0 without nodata."""
        raster = Raster.open(path).placed(scene.grid, notes)
        if len(raster.indexes) > 1:
            raise ValueError(f"{path} has several bands. Give one band of whole-number ids.")

        def encode(window: Window) -> Runs:
            (values,), (valid,) = raster.read(scene.grid, window)
            if raster.nodata == [None]:
                valid &= values != 0
            return Runs.encode(values, valid, window)

        runs = Runs.join(engine.map(encode, scene.windows()))
        positions, ids = pd.factorize(runs.field, sort=True)
        if not len(ids) or (ids % 1).any():
            raise ValueError(f"{path} must hold whole numbers over the scene, one for each field.")
        runs = runs._replace(field=positions.astype(np.int32))
        return cls.from_runs(runs, ids.astype(np.int64), scene.grid)

    @classmethod
    def from_parcels(
        cls, parcels: Parcels, id_column: str | None, grid: Grid, threads: Threads, notes: list[str]
    ) -> "Fields":
        ids = _ids(parcels, id_column, notes)
        runs, extent, hectares, shared = outlines.lay_out(parcels, grid, threads, notes)
        if not extent.any():
            raise ValueError(f"{parcels.path} has no polygons. Points can serve as `training`.")
        if shared.any():
            notes.append(
                f"{np.count_nonzero(shared):,} parcels overlap ({some(ids[shared > 0])}). "
                "The ground that they share counts once, for the smallest of them."
            )
        return cls(ids, runs, extent, hectares, parcels, shared.astype(int))

    def points(self, positions: Array, grid: Grid) -> Floats:
        """A (column, row) well inside each of these fields, (2, fields)."""
        if self.parcels:
            inside = shapely.point_on_surface(outlines.in_pixels(self.parcels, positions, grid)[0])
            return shapely.get_coordinates(inside).T
        runs = self.runs.take(np.isin(self.runs.field, positions))
        middle = pd.Series(runs.row).groupby(runs.field).transform("mean")
        merit = runs.stop - runs.start - abs(runs.row - middle)
        best = runs.take(merit.groupby(runs.field).idxmax().loc[positions].to_numpy())
        return np.array([(best.start + best.stop - 1) // 2, best.row]) + 0.5

    def find(self, ids: pd.Series, source: object) -> Array:
        """The positions of ids from a table, which may hold them as text."""
        text = ids.astype(str)
        positions = self.ids.astype(str).get_indexer(text)
        if self.ids.dtype.kind in "if":  # a spreadsheet may have written 7 as 7.0
            positions = self.ids.get_indexer(pd.to_numeric(text, errors="coerce"))
        if (positions < 0).any():
            raise ValueError(
                f"{source} names fields that the scene does not have ({some(ids[positions < 0])}). "
                "Use the ids in the column field of fields.csv."
            )
        if ids.duplicated().any():
            raise ValueError(
                f"{source} repeats fields ({some(ids[ids.duplicated()])}). List each once."
            )
        return positions


def some(ids: Collection[object]) -> str:
    return ", ".join(map(str, islice(ids, 5))) + f" and {len(ids) - 5:,} more" * (len(ids) > 5)


def _ids(parcels: Parcels, column: str | None, notes: list[str]) -> pd.Index:
    usual = [name for name in parcels.attributes.column_names if name.lower() in ("field", "id")]
    for name in [column] if column else usual:
        ids = pd.Index(parcels.column(name).infer_objects(), name="field")
        if ids.is_unique and not ids.hasnans:
            if not column and name != "field":
                notes.append(f'Took the fields\' ids from the column "{name}".')
            return ids
        if column:
            raise ValueError(
                f'Column "{column}" of {parcels.path} has blank or repeated values '
                f"({some(ids[ids.duplicated() | ids.isna()])}). Choose one of distinct ids."
            )
    notes.append(f"Numbered the parcels from 1, in the order of {parcels.path.name}.")
    return pd.RangeIndex(1, len(parcels) + 1, name="field")
