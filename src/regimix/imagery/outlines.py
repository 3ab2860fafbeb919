"""Lay parcels on the scene's grid: reproject, repair, measure and fill them."""

from typing import Any, NamedTuple

import numpy as np
import shapely
from rasterio.crs import CRS

from ..arrays import Array, Flags, Floats
from ..engines import Threads
from . import scanlines
from .grid import Grid
from .parcels import Parcels
from .runs import Runs


class Outlines(NamedTuple):
    runs: Runs  # in which the smaller parcel has what two of them share
    extent: Floats  # each whole parcel in pixels, less those that it loses so
    hectares: Floats
    shared: Floats  # pixels


def lay_out(
    parcels: Parcels, grid: Grid, threads: Threads, notes: list[str], points: bool = False
) -> Outlines:
    """With `points`, a point stands for the pixel that it lies in."""
    n, name, crs = len(parcels), parcels.path.name, _crs(parcels)
    extent, per_pixel, repaired, on_scene = np.zeros((4, n))

    def fill(batch: Array) -> Runs:
        shapes, repaired[batch] = in_pixels(parcels, batch, grid)
        shapes = _points_as_pixels(shapes) if points else shapes
        on_scene[batch] = shapely.intersects(shapely.box(0, 0, grid.width, grid.height), shapes)
        extent[batch] = np.nan_to_num(shapely.area(shapes))
        centres = shapely.get_coordinates(shapely.centroid(shapes[extent[batch] > 0]))
        per_pixel[batch[extent[batch] > 0]] = grid.hectares(*centres.T)
        runs = scanlines.fill(shapes, grid)
        return runs._replace(field=runs.field + np.int32(batch[0]))

    runs = Runs.join(threads.map(fill, parcels.batches()))
    if not on_scene.any():
        raise ValueError(
            f"Nothing in {name} overlaps the scene, whose corner is at "
            f"({grid.transform.c:.7g}, {grid.transform.f:.7g}) in {_short(grid.crs)}. Check "
            f"that they cover the same place, and that {name} is truly in {_short(crs)}."
        )
    if grid.differs_from(crs):
        notes.append(f"Reprojected {name} from {_short(crs)} to {_short(grid.crs)}.")
    elif bool(crs) != bool(grid.crs):
        lacking = "the scene" if crs else name
        notes.append(f"Took {name} and the scene to share a CRS, as {lacking} states none.")
    if beyond := np.count_nonzero((on_scene == 0) & (extent > 0) & (not points)):
        notes.append(
            f"{beyond:,} parcel(s) of {name} lie wholly beyond the scene. They count as "
            "unclassified area, and may be sampled. Remove them if they are not to be measured."
        )
    if repaired.any():
        notes.append(f"Repaired {repaired.sum():,.0f} invalid polygon(s) of {name}.")
    runs, shared, lost = scanlines.settle_overlaps(runs, extent)
    kept = np.where(lost > 0, (extent - lost).clip(0) * (runs.pixels(n) > 0), extent)
    return Outlines(runs, kept, kept * (grid.even_hectares or per_pixel), shared)


def in_pixels(parcels: Parcels, positions: Array, grid: Grid) -> tuple[Array, Flags]:
    """Valid shapes whose x is a column and whose y is a row, and which of them needed repair."""
    crs = _crs(parcels)
    shapes = shapely.transform(parcels.shapes(positions), lambda xy: grid.pixels_at(xy.T, crs).T)
    broken = ~shapely.is_valid(shapes) & ~shapely.is_missing(shapes)  # their areas would be wrong
    broken |= shapely.get_type_id(shapes) == shapely.GeometryType.GEOMETRYCOLLECTION
    shapes[broken] = shapely.buffer(shapely.make_valid(shapes[broken]), 0)
    return shapes, broken


def _points_as_pixels(shapes: Array) -> Array:
    points = (shapely.get_dimensions(shapes) == 0) & ~shapely.is_empty(shapes)
    x, y = np.floor(shapely.get_coordinates(shapely.point_on_surface(shapes[points]))).T
    shapes[points] = shapely.box(x, y, x + 1, y + 1)
    return shapes


def _crs(parcels: Parcels) -> Any:
    return parcels.crs and CRS.from_user_input(parcels.crs)


def _short(crs: Any) -> str:
    return ":".join(crs.to_authority() or ["a custom CRS"]) if crs else "the same coordinates"
