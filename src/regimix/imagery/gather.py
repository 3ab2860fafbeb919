"""The one pass over the pixels, which reduces each field to its count, mean and scatter.

Clouds and gaps cut a field into cells, each of pixels that lack the same bands. Once all of a
field's cells are known, they decide which bands it keeps.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from rasterio.windows import Window

from ..arrays import Array, Flags, Integers
from ..engines import Cluster, Threads
from ..models.mixture import GroupStatistics, Moments
from .fields import Fields
from .runs import NONE, Runs
from .scene import Scene

_CLEAR = 0.2  # a band seen in less of a field than this is dropped, rather than the other pixels
_WIDEST_EDGE = 100
_PREVIEW = 900  # pixels on the longer side
_FEWEST_FILL = 10  # pixels
_FILL = (
    "Field {} is {:.9g} {} in every band, and the files state no nodata. "
    "Give that value as `nodata`, or nan if it is a measurement."
)


class Preview(NamedTuple):
    values: Array  # (3, rows, columns): every `step`th pixel, or NaN
    bands: list[str]
    step: int


class Gathered(NamedTuple):
    statistics: GroupStatistics
    pixels: Integers  # of each field, with data in any band
    preview: Preview


class _Cells(NamedTuple):
    field: Array
    on_edge: Array
    pixels: Array
    mean: Array  # NaN in the bands that the cell lacks
    scatter: Array

    def take(self, which: Flags) -> "_Cells":
        return _Cells(*(array[which] for array in self))


class _Finished(NamedTuple):
    fields: Integers
    pixels: Array
    statistics: GroupStatistics  # of the values as stored


def gather(
    scene: Scene,
    fields: Fields,
    edge: int,
    engine: Threads | Cluster,
    progress: Callable[[float], None],
) -> Gathered:
    """Pixels within `edge` of a field's outline are left out, unless it has no others."""
    if edge not in range(_WIDEST_EDGE + 1):
        raise ValueError(f"`edge` is {edge}. Give a whole number from 0 to {_WIDEST_EDGE}.")
    n, d, grid, ids, edge = len(fields), len(scene.names), scene.grid, fields.ids, int(edge)
    count, mean, scatter = np.zeros(n), np.zeros((n, d)), np.zeros((n, d, d))
    pixels, sizes = np.zeros(n, np.intp), fields.runs.pixels(n)
    step, shown = -(-max(grid.height, grid.width) // _PREVIEW), np.array([4, 3, 2]) * d // 6
    preview = np.full((3, -(-grid.height // step), -(-grid.width // step)), np.nan, np.float32)
    suspects = scene.corner_fill()

    def finish(cells: _Cells) -> _Finished | None:
        cells = cells.take(~np.isnan(cells.mean).all(axis=1))
        if not len(cells.field):
            return None
        local, at = pd.factorize(cells.field)
        pooled = _pool(cells._replace(field=local), len(at))
        if scene.may_have_fill:
            _refuse_fill(pooled, ids[at])
        return _Finished(at, np.bincount(local, cells.pixels), pooled)

    def visit(task: tuple[Window, Runs]) -> tuple[_Finished | None, _Cells, Array] | None:
        """The fields that lie wholly in the window, the others' cells, and part of the preview."""
        window, runs = task
        field, on_edge = _paint(runs, window, edge)
        if field.max() == NONE:
            return None
        values, valid = scene.read(window)
        picked = shown, *(slice(-at % step, None, step) for at in (window.row_off, window.col_off))
        cells = _reduce(field.ravel(), on_edge.ravel(), values.reshape(d, -1), valid.reshape(d, -1))
        whole = np.bincount(cells.field, cells.pixels)[cells.field] == sizes[cells.field]
        finished = finish(cells.take(whole))
        for value in suspects:
            _refuse_border(value, values, valid, field, ids)
        return finished, cells.take(~whole), np.where(valid[picked], values[picked], np.nan)

    def keep(finished: _Finished | None) -> None:
        if finished:
            at, raw = finished.fields, finished.statistics
            pixels[at], count[at] = finished.pixels, raw.count
            mean[at] = raw.mean * scene.scale + scene.offset
            scatter[at] = raw.scatter * np.outer(scene.scale, scene.scale)

    windows, cut = scene.windows(), []
    tasks = [(w, fields.runs.in_rows(w.row_off - edge, w.height + 2 * edge)) for w in windows]
    for number, result in enumerate(engine.map(visit, tasks)):
        if result:
            finished, cells, part = result
            keep(finished)
            cut.append(cells)
            top, left = -(-windows[number].row_off // step), -(-windows[number].col_off // step)
            preview[:, top : top + part.shape[1], left : left + part.shape[2]] = part
        progress((number + 1) / len(windows))
    if cut:
        keep(finish(_Cells(*map(np.concatenate, zip(*cut, strict=True)))))
    statistics = GroupStatistics.trusted(count, mean, scatter, ids=ids, columns=scene.names)
    return Gathered(statistics, pixels, Preview(preview, [scene.names[b] for b in shown], step))


def _refuse_fill(raw: GroupStatistics, ids: pd.Index) -> None:
    """A scene's undeclared border would become a class, and spoil the fields that it cuts."""
    value = raw.mean[:, 0]
    blank = (raw.mean == value[:, None]).all(axis=1) & ~raw.scatter.any(axis=(1, 2))
    if (blank := blank & (value <= 0) & (raw.count >= _FEWEST_FILL)).any():
        raise ValueError(_FILL.format(ids[blank][0], value[blank][0], "throughout"))


def _refuse_border(value: float, values: Array, valid: Array, field: Array, ids: pd.Index) -> None:
    """The same for a border that covers no field wholly."""
    at = (values[0] == value) & (field != NONE)
    filled = field[at][((values[:, at] == value) & valid[:, at]).all(axis=0)]
    if len(filled) >= _FEWEST_FILL:
        raise ValueError(_FILL.format(ids[filled[0]], value, "in part, like the scene's corner,"))


def _paint(runs: Runs, window: Window, edge: int) -> tuple[Array, Array]:
    """Each pixel's field, and whether a pixel within `edge` of it lies outside that field."""
    field = runs.paint(window)
    if not edge:
        return field, np.zeros(field.shape, bool)
    from scipy.ndimage import maximum_filter, minimum_filter

    left, top, width, height = window.flatten()
    around = runs.paint(Window(left - edge, top - edge, width + 2 * edge, height + 2 * edge))
    mixed = maximum_filter(around, 2 * edge + 1) != minimum_filter(around, 2 * edge + 1)
    return field, mixed[edge:-edge, edge:-edge]


def _reduce(field: Array, on_edge: Array, values: Array, valid: Array) -> _Cells:
    """Cells are told apart run by run, which is much less work than pixel by pixel."""
    keys = [field, on_edge, *(band for band in valid if not band.all())]
    begins = np.zeros(len(field), bool)
    begins[0] = True
    for key in keys:
        begins[1:] |= key[1:] != key[:-1]
    first = np.flatnonzero(begins)
    inside = field[first] != NONE
    cell = field[first[inside]].astype(np.intp)
    for byte in np.packbits([key[first[inside]] for key in keys[1:]], axis=0):
        cell = pd.factorize(cell << 8 | byte)[0]
    codes, example = np.full(len(first), NONE), np.empty(cell.max() + 1, np.intp)
    codes[inside], example[cell] = cell, first[inside]

    moments = Moments(len(example), len(values))
    moments.add(np.repeat(codes, np.diff(first, append=len(field))), list(values))
    if moments.overflowed:
        raise ValueError("The scene has values too large to square. Declare them as `nodata`.")
    cells = moments.statistics()
    mean = np.where(valid[:, example].T, cells.mean, np.nan)
    return _Cells(field[example], on_edge[example], cells.count, mean, cells.scatter)


def _pool(cells: _Cells, n: int) -> GroupStatistics:
    """Join each field's cells: those that have the most of the bands that it keeps."""
    has_interior = np.bincount(cells.field, ~cells.on_edge, n) > 0
    field, _, count, mean, scatter = cells.take(~(cells.on_edge & has_interior[cells.field]))
    seen = np.array([np.bincount(field, count * ~np.isnan(band), n) for band in mean.T]).T
    mean[(seen < _CLEAR * seen.max(axis=1, keepdims=True))[field]] = np.nan
    return GroupStatistics.trusted(count, mean, scatter).pooled(field, n)
