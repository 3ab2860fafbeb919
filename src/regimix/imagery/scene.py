"""A scene: the bands of one or more files on the finest one's grid, less their clouds."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path

import numpy as np
from rasterio.windows import Window

from ..arrays import Array, Floats
from .grid import Grid
from .rasters import Raster, quietly

Files = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]
PerBand = float | Sequence[float] | None

_WINDOW_VALUES = 8_000_000


class Scene:
    """Band files, and how to read them. Only their headers are read at first.

    `names`, `nodata`, `scale` and `offset` replace what the files state. The last three are one
    value, or one for each band. A mask hides the pixels where it is not zero, or else where it has
    one of `mask_values` or `mask_bits`. Several masks share out the files, or else the bands, in
    order. `pixel_size` is in metres, for a scene that is not georeferenced.
    """

    def __init__(
        self,
        bands: Files,
        *,
        names: Sequence[str] | None = None,
        nodata: PerBand = None,
        scale: PerBand = None,
        offset: PerBand = None,
        masks: Files = (),
        mask_values: Sequence[int] = (),
        mask_bits: Sequence[int] = (),
        pixel_size: float | None = None,
    ) -> None:
        self.notes: list[str] = []
        rasters = _open_all(bands)
        self.grid = _finest(rasters, pixel_size)
        self.names = _band_names(rasters, names)
        self.scale = self._per_band(scale, "scale", [r.scales for r in rasters])
        self.offset = self._per_band(offset, "offset", [r.offsets for r in rasters])
        if not (np.isfinite([self.scale, self.offset]).all() and self.scale.all()):
            raise ValueError("Each band needs a finite offset, and a finite scale other than 0.")
        self.may_have_fill = nodata is None and all(None in r.nodata for r in rasters)
        codes = iter(self._per_band(nodata, "nodata", [r.nodata for r in rasters]).tolist())
        rasters = [replace(r, nodata=[next(codes) for _ in r.indexes]) for r in rasters]
        self._rasters = [raster.placed(self.grid, self.notes) for raster in rasters]

        if (mask_values or mask_bits) and not masks:
            raise ValueError("Mask values and bits need a mask to look in. Give its file too.")
        if not all(0 <= bit < 32 for bit in mask_bits):
            raise ValueError(f"The mask bits are {list(mask_bits)}. Count them from 0 to 31.")
        files = [mask.placed(self.grid, self.notes) for mask in _open_all(masks)] if masks else []
        self._masks = _Masks(files, tuple(mask_values), sum(1 << bit for bit in set(mask_bits)))
        self._masked = self._share_out(files) if files else []

    @property
    def paths(self) -> list[Path]:
        return [raster.path for raster in [*self._rasters, *self._masks.files]]

    def windows(self) -> list[Window]:
        """Whole blocks of the first file where they fit, so that none is decoded twice."""
        pixels = _WINDOW_VALUES // len(self.names)
        tall, wide = next(r for r in self._rasters if r.lies_on(self.grid)).block
        width = max(1, int(pixels**0.5) // wide) * wide
        height = max(1, pixels // min(width, self.grid.width))
        return self.grid.windows(height // tall * tall or height, width)

    def read(self, window: Window) -> tuple[Array, Array]:
        """Values as stored, with 0 for the invalid, and which are valid: (bands, rows, columns)."""
        parts = [raster.read(self.grid, window) for raster in self._rasters]
        values, valid = map(np.concatenate, zip(*parts, strict=True))
        for bands, hidden in zip(self._masked, self._masks.read(self.grid, window), strict=True):
            valid[bands] &= ~hidden
        if not valid.all():
            np.copyto(values, 0, where=~valid)
        return values, valid

    def corner_fill(self) -> list[float]:
        """Values that look like undeclared nodata: what a corner has in every band, if that is 0,
        negative, or the most that the type holds."""
        if not self.may_have_fill or len(self.names) < 2:
            return []
        found = set()
        for left, top in product((0, self.grid.width - 1), (0, self.grid.height - 1)):
            values, valid = self.read(Window(left, top, 1, 1))
            value, limits = values.max(), np.finfo if values.dtype.kind == "f" else np.iinfo
            if valid.all() and values.min() == value and not 0 < value < limits(values.dtype).max:
                found.add(value.item())
        return sorted(found)

    def _per_band(
        self, given: PerBand, what: str, stated: Sequence[Sequence[float | None]]
    ) -> Floats:
        values = np.array([v for file in stated for v in file] if given is None else given, float)
        if values.size not in (1, len(self.names)):
            raise ValueError(
                f"There are {values.size} {what} values for {len(self.names)} bands. "
                "Give one for all bands, or one for each."
            )
        return np.broadcast_to(values, len(self.names))

    def _share_out(self, files: list[Raster]) -> list[slice]:
        """The bands that each layer of the masks hides."""
        layers = [file.path.name for file in files for _ in file.indexes]
        sizes = [len(raster.indexes) for raster in self._rasters]
        if len(sizes) % len(layers):
            sizes = [1] * len(self.names)
        if len(sizes) % len(layers):
            raise ValueError(
                f"{len(layers)} masks cannot share {len(self.names)} bands evenly. Give one mask "
                "for all bands, or one for each date, in the order of the bands."
            )
        ends = np.cumsum([0, *sizes])[:: len(sizes) // len(layers)]
        shares = list(map(slice, ends[:-1], ends[1:]))
        if len(layers) > 1:
            for name, share in zip(layers, shares, strict=True):
                self.notes.append(f"{name} masks {', '.join(self.names[share])}.")
        return shares


@dataclass(frozen=True)
class _Masks:
    files: list[Raster]
    values: tuple[int, ...]
    bits: int

    def read(self, grid: Grid, window: Window) -> list[Array]:
        """For each layer, the pixels that it hides. A mask's nodata is a value like any other."""
        hidden: list[Array] = []
        for file in self.files:
            codes, covered = replace(file, nodata=[None] * len(file.nodata)).read(grid, window)
            flagged = np.isin(codes, self.values) if self.values or self.bits else codes != 0
            if self.bits:
                flagged |= np.where(covered, codes, 0).astype(np.int64) & self.bits != 0
            hidden.extend(flagged & covered)
        return hidden


def _open_all(files: Files) -> list[Raster]:
    paths = [Path(files)] if isinstance(files, str | os.PathLike) else list(map(Path, files))
    if not paths:
        raise ValueError("There are no bands. Give a stack, or a file for each band.")
    with quietly():
        return list(map(Raster.open, paths))


def _finest(rasters: list[Raster], pixel_size: float | None) -> Grid:
    """The grid with the smallest pixels among those in the first file's CRS."""
    grids = [raster.grid for raster in rasters if raster.grid.crs == rasters[0].grid.crs]
    grid = min(grids, key=lambda grid: np.float32(abs(grid.transform.determinant)))
    if pixel_size is not None and grid.on_earth:
        raise ValueError("The scene is georeferenced, so it has a pixel size. Do not give one.")
    if pixel_size is not None and not 0 < pixel_size < np.inf:
        raise ValueError(f"The pixel size is {pixel_size:g}. Give a pixel's side in metres.")
    return replace(grid, pixel_size=pixel_size)


def _band_names(rasters: list[Raster], given: Sequence[str] | None) -> list[str]:
    """Names that tell the bands apart, and that another scene's files would give too."""
    for index, raster in enumerate(rasters):
        if any(raster.path.samefile(other.path) for other in rasters[:index]):
            raise ValueError(f"{raster.path} is given twice. Give each file once.")
    described = [text for raster in rasters for text in raster.descriptions]
    if given is not None:
        if not len(given) == len(set(given)) == len(described):
            raise ValueError(f"There are {len(described)} bands. Give each a name of its own.")
        return list(given)
    stems = [raster.path.stem for raster in rasters]
    prefix = os.path.commonprefix(stems)  # noqa: RUF071
    shared = re.sub(r"[^\W_]*$", "", prefix)  # the scene's id, in whole words
    by_file = [
        stem.removeprefix(shared) + (f" {text or index}" if len(raster.indexes) > 1 else "")
        for raster, stem in zip(rasters, stems, strict=True)
        for index, text in zip(raster.indexes, raster.descriptions, strict=True)
    ]
    for names in (described, by_file if len(rasters) > 1 else []):
        if all(names) and len(set(names)) == len(described):
            return list(map(str, names))
    return [f"band {number}" for number in range(1, len(described) + 1)]
