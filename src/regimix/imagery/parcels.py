"""Read a vector layer, and write it back with the results."""

import errno
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow
import pyarrow.compute
import pyogrio
import shapely
from pyogrio.errors import DataLayerError, DataSourceError

from ..arrays import Array

_BATCH = 2000
_KINDS = {3: "Polygon", 6: "MultiPolygon", 1003: "Polygon Z", 1006: "MultiPolygon Z"}  # WKB's codes
_FIRST_CURVE = 8


@dataclass(frozen=True)
class Parcels:
    """Shapes stay as WKB and are parsed in batches, as shapely's objects are five times larger."""

    path: Path
    attributes: Any  # an Arrow table
    wkb: Any  # an Arrow column
    crs: str | None

    def __len__(self) -> int:
        return len(self.wkb)

    @classmethod
    def read(
        cls, path: Path, layer: str | None = None, remedy: str = "Choose one with `layer`."
    ) -> "Parcels | None":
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
            raise ValueError(f"{path} has the layers {', '.join(layers)}. {remedy}")
        source, layer = path.absolute(), layer or layers[0]
        try:
            meta, table = pyogrio.read_arrow(source, layer=layer)
            wkb = table[name := meta["geometry_name"] or "wkb_geometry"]
            if any(kind % 1000 >= _FIRST_CURVE for kind in _kinds(wkb)):
                straightened = pyogrio.raw.read(source, layer=layer, columns=[])[2]
                wkb = pyarrow.chunked_array([_encoded(shapely.from_wkb(straightened))])
        except (DataLayerError, DataSourceError, OSError) as error:
            raise _unreadable(path, error) from None
        if not len(wkb):
            raise ValueError(f"{path} is empty. Give a file with a polygon for each field.")
        return cls(path, table.drop_columns(name), wkb, meta["crs"])

    def batches(self) -> list[Array]:
        return np.split(np.arange(len(self)), range(_BATCH, len(self), _BATCH))

    def shapes(self, positions: Array) -> Array:
        """None stands for a shape that is missing or beyond repair."""
        span = self.wkb[positions.min() : positions.max() + 1].to_numpy()
        return shapely.from_wkb(span[positions - positions.min()], on_invalid="ignore")

    def column(self, name: str) -> pd.Series:
        if name not in self.attributes.column_names:
            present = ", ".join(self.attributes.column_names) or "none"
            raise ValueError(f'{self.path} has no column "{name}". Its columns are: {present}.')
        return pd.Series(self.attributes[name].to_pylist(), dtype=object, name=name)

    def write(self, path: Path, results: pd.DataFrame) -> None:
        """A GeoPackage of `results`, and then the attributes, which give way if a name is taken."""
        table = pyarrow.Table.from_pandas(results, preserve_index=False, nthreads=1)
        for name, values in zip(self.attributes.column_names, self.attributes.columns, strict=True):
            if name == "field" and np.array_equal(values, results[name]):
                continue
            while name.lower() in ["fid", "geom", *map(str.lower, table.column_names)]:
                name = f"parcel_{name}"
            table = table.append_column(name, values)
        wkb, kinds = self.wkb, _kinds(self.wkb)
        if kinds in ({3, 6}, {1003, 1006}):  # as in a Shapefile, but a layer should hold one kind
            parts = [_encoded(_as_multipolygons(self.shapes(batch))) for batch in self.batches()]
            wkb, kinds = pyarrow.chunked_array(parts), {max(kinds)}
        try:
            pyogrio.write_arrow(
                table.append_column("geom", wkb),
                path,
                layer="fields",
                geometry_name="geom",
                geometry_type=_KINDS.get(max(kinds), "Unknown") if len(kinds) == 1 else "Unknown",
                crs=self.crs,
                dataset_options={"VERSION": "1.3"},  # older releases of GDAL warn about later ones
            )
        except (DataLayerError, DataSourceError) as error:
            raise OSError(errno.EIO, f"{path.name} was not written ({error})") from None


def _kinds(wkb: Any) -> set[int]:
    codes = pyarrow.compute.binary_slice(wkb, 1, 5).drop_null().unique()
    return {int.from_bytes(code, "little") for code in codes.to_pylist()}


def _encoded(shapes: Array) -> Any:
    return pyarrow.array(shapely.to_wkb(shapes, flavor="iso"), pyarrow.binary())


def _as_multipolygons(shapes: Array) -> Array:
    single = shapely.get_type_id(shapes) == shapely.GeometryType.POLYGON
    shapes[single] = shapely.multipolygons(shapes[single, None])
    return shapes


def _unreadable(path: Path, error: Exception) -> ValueError:
    return ValueError(f"{path} cannot be read: {str(error).rstrip('.')}. Export it again.")
