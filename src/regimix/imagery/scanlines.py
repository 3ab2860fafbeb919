"""Polygons to runs. A pixel lies in a polygon if its centre does, which is GDAL's rule too."""

import numpy as np
import shapely

from ..arrays import Array, Floats
from .grid import Grid
from .runs import Runs, place, spread


def fill(shapes: Array, grid: Grid) -> Runs:
    """Along a row's centre line, a shape's edges lead in and out by turns.

    The shapes are in pixel coordinates. Their runs are not yet in order, and may overlap.
    """
    polygons, owner = shapely.get_parts(shapes, return_index=True)
    rings, polygon = shapely.get_rings(polygons, return_index=True)
    points, ring = shapely.get_coordinates(rings, return_index=True)
    x, y = points.T
    level = _first_centre(y, grid.height)
    edge, row = spread(
        np.minimum(level[:-1], level[1:]), abs(np.diff(level)) * (np.diff(ring) == 0)
    )
    # Going down each edge gives both of the neighbours that share it the same rounding.
    top, bottom = np.where(y[edge] < y[edge + 1], [edge, edge + 1], [edge + 1, edge])
    crossing = x[top] + (row + 0.5 - y[top]) * (x[bottom] - x[top]) / (y[bottom] - y[top])
    column = np.floor(crossing + 0.5).clip(0, grid.width).astype(np.intp)

    sizes = len(shapes), grid.height, grid.width + 1
    keys = np.sort(np.ravel_multi_index((owner[polygon[ring[edge]]], row, column), sizes))
    field, row, start = np.unravel_index(keys[::2], sizes)
    length = keys[1::2] - keys[::2]
    return Runs(*np.array([row, start, start + length, field], np.int32)).take(length > 0)


def _first_centre(y: Floats, height: int) -> Array:
    return np.ceil(y - 0.5).clip(0, height).astype(np.intp)


def settle_overlaps(runs: Runs, size: Floats) -> tuple[Runs, Floats, Floats]:
    """The smaller field wins. Also gives the pixels that each shares, and those that it loses."""
    tangled = np.zeros(len(runs.row), bool)
    tangled[:-1] = (runs.stop[:-1] > runs.start[1:]) & (runs.row[:-1] == runs.row[1:])
    if not tangled.any():
        return runs, np.zeros(len(size)), np.zeros(len(size))
    start, stop = place(runs.row, runs.start), place(runs.row, runs.stop)
    tangled[1:] |= start[1:] < np.maximum.accumulate(stop)[:-1]

    # Cut these runs wherever another begins or ends, so that pieces coincide or lie apart.
    cuts = np.union1d(start[tangled], stop[tangled])
    first, last = np.searchsorted(cuts, start[tangled]), np.searchsorted(cuts, stop[tangled])
    run, cut = spread(first, last - first)
    row, _, _, field = runs.take(np.flatnonzero(tangled)[run])
    columns = cuts.astype(np.int32)  # the lower half of a place
    order = np.lexsort((field, size[field], cut))
    pieces, cut = Runs(row, columns[cut], columns[cut + 1], field).take(order), cut[order]
    loses = np.diff(cut, prepend=-1) == 0
    shared = np.bincount(cut)[cut] > 1
    settled = Runs.join([runs.take(~tangled), pieces.take(~loses)])
    return settled, pieces.pixels(len(size), shared), pieces.pixels(len(size), loses)
