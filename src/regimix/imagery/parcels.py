"""Read a vector file, and bring its shapes to the scene's pixel coordinates."""

import errno
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow
import pyogrio
import shapely
from pyogrio.errors import DataLayerError, DataSourceError
from rasterio.crs import CRS

from ..arrays import Array
from .grid import Grid

_POLYGON, _MULTIPOLYGON = shapely.GeometryType.POLYGON, shapely.GeometryType.MULTIPOLYGON


@dataclass(frozen=True)
class Parcels:
    """A layer as it was read, to be written back with the results."""

    path: Path
    attributes: Any  # an Arrow table
    shapes: Array
    crs: str | None

    @classmethod
    def read(cls, path: Path, layer: str | None = None) -> "Parcels | None":
        """None for a file without shapes, such as a raster or a table."""
        path.stat()  # a missing file gets the usual error, and GDAL is given only local ones
        try:
            layers = [name for name, shape in pyogrio.list_layers(path.absolute()) if shape]
        except DataSourceError as error:
            if path.suffix.lower() in (".shp", ".geojson"):
                raise _unreadable(path, error) from None
            return None
        if not layers:
            return None
        if layer not in layers and (layer is not None or len(layers) > 1):
            raise ValueError(f"{path} has the layers {', '.join(layers)}. Choose one with `layer`.")
        source, layer = path.absolute(), layer or layers[0]
        try:
            meta, table = pyogrio.read_arrow(source, layer=layer)
            name = meta["geometry_name"] or "wkb_geometry"
            shapes = shapely.from_wkb(table[name].to_numpy(), on_invalid="ignore")
        except NotImplementedError:  # shapely has no curves, and the slower reader straightens them
            shapes = shapely.from_wkb(pyogrio.raw.read(source, layer=layer, columns=[])[2])
        except (DataLayerError, DataSourceError, OSError) as error:
            raise _unreadable(path, error) from None
        if not len(shapes):
            raise ValueError(f"{path} is empty. Give a file with a polygon for each field.")
        return cls(path, table.drop_columns(name), shapes, meta["crs"])

    def write(self, path: Path, results: pd.DataFrame) -> None:
        """A GeoPackage of `results`, and then the attributes, which give way if a name is taken."""
        table = pyarrow.Table.from_pandas(results, preserve_index=False)
        for name, values in zip(self.attributes.column_names, self.attributes.columns, strict=True):
            if name == "field" and np.array_equal(values, results[name]):
                continue
            while name.lower() in ["fid", "geom", *map(str.lower, table.column_names)]:
                name = f"parcel_{name}"
            table = table.append_column(name, values)
        shapes, kinds = self.shapes.copy(), shapely.get_type_id(self.shapes)
        if (kinds == _MULTIPOLYGON).any():  # a layer should hold one kind of shape
            shapes[kinds == _POLYGON] = shapely.multipolygons(shapes[kinds == _POLYGON, None])
        kind = {_POLYGON: "Polygon", _MULTIPOLYGON: "MultiPolygon"}.get(kinds.max())
        if not np.isin(kinds, (-1, _POLYGON, _MULTIPOLYGON)).all():
            kind = "Unknown"
        try:
            pyogrio.write_arrow(
                table.append_column(
                    "geom", pyarrow.array(shapely.to_wkb(shapes), pyarrow.binary())
                ),
                path,
                layer="fields",
                geometry_name="geom",
                geometry_type=f"{kind} Z"
                if kind != "Unknown" and shapely.has_z(shapes).any()
                else kind,
                crs=self.crs,
                dataset_options={"VERSION": "1.3"},  # GDAL before 3.7 warns about later ones
            )
        except (DataLayerError, DataSourceError) as error:
            raise OSError(errno.EIO, f"{path.name} was not written ({error})") from None

    def column(self, name: str) -> pd.Series:
        if name not in self.attributes.column_names:
            present = ", ".join(self.attributes.column_names) or "none"
            raise ValueError(f'{self.path} has no column "{name}". Its columns are: {present}.')
        return pd.Series(self.attributes[name].to_pylist(), dtype=object, name=name)

    def in_pixels(self, grid: Grid, notes: list[str]) -> Array:
        """Valid shapes, whose x is a column of `grid` and whose y is a row."""
        name, crs = self.path.name, self.crs and CRS.from_user_input(self.crs)
        if grid.differs_from(crs):
            notes.append(f"Reprojected {name} from {_short(crs)} to {_short(grid.crs)}.")
        elif bool(crs) != bool(grid.crs):
            lacking = "the scene" if crs else name
            notes.append(f"Took {name} and the scene to share a CRS, as {lacking} states none.")
        shapes = shapely.transform(self.shapes, lambda xy: grid.pixels_at(xy.T, crs).T)
        broken = ~shapely.is_valid(shapes) & ~shapely.is_missing(shapes)
        broken |= shapely.get_type_id(shapes) == shapely.GeometryType.GEOMETRYCOLLECTION
        if broken.any():  # a ring that crosses itself would have the wrong area
            shapes[broken] = shapely.buffer(shapely.make_valid(shapes[broken]), 0)
            notes.append(f"Repaired {broken.sum():,} invalid polygon(s) of {name}.")
        if not shapely.intersects(shapely.box(0, 0, grid.width, grid.height), shapes).any():
            raise ValueError(
                f"Nothing in {name} overlaps the scene, whose corner is at "
                f"({grid.transform.c:.7g}, {grid.transform.f:.7g}) in {_short(grid.crs)}. Check "
                f"that they cover the same place, and that {name} is truly in {_short(crs)}."
            )
        return shapes


def _unreadable(path: Path, error: Exception) -> ValueError:
    return ValueError(f"{path} cannot be read: {str(error).rstrip('.')}. Export it again.")


def _short(crs: Any) -> str:
    return ":".join(crs.to_authority() or ["a custom CRS"]) if crs else "the same coordinates"
