"""Read any raster on the scene's grid, a window at a time."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
from rasterio import Affine, warp
from rasterio.enums import ColorInterp, MaskFlags
from rasterio.errors import NotGeoreferencedWarning
from rasterio.windows import Window

from ..arrays import Array
from .grid import Grid

_GLANCE = 512  # pixels on a side


@dataclass(frozen=True)
class Raster:
    """A file's header. Each read opens the file anew, so threads share nothing."""

    path: Path
    grid: Grid
    block: tuple[int, int]
    indexes: list[int]  # the bands that hold data, counted from 1
    descriptions: list[str | None]
    nodata: list[float | None]
    scales: list[float]
    offsets: list[float]

    @classmethod
    def open(cls, path: Path) -> "Raster":
        with _opened(path) as file:
            indexes = [index for index in file.indexes if not _is_alpha(file, index)]
            if not indexes or "complex" in "".join(file.dtypes):
                raise ValueError(f"{path} has no band of real numbers. Convert it to a GeoTIFF.")
            facts = file.descriptions, file.nodatavals, file.scales, file.offsets
            per_band = [[values[index - 1] for index in indexes] for values in facts]
            return cls(path, Grid.of(file), file.block_shapes[0], indexes, *per_band)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"path": self.path.absolute()}  # a worker runs in another folder

    def lies_on(self, grid: Grid) -> bool:
        """True if its pixels are those of `grid`."""
        own = self.grid
        return (
            (own.height, own.width) == (grid.height, grid.width)
            and not grid.differs_from(own.crs)
            and (~grid.transform @ own.transform).almost_equals(Affine.identity())
        )

    def placed(self, grid: Grid, notes: list[str]) -> "Raster":
        """Check that it can be read on `grid`, and say what that takes."""
        own, name = self.grid, self.path.name
        if self.lies_on(grid):
            return self
        if own.transform.is_identity or grid.transform.is_identity:
            if (own.height, own.width) != (grid.height, grid.width):
                raise ValueError(
                    f"{name} has {own.width} x {own.height} pixels and the scene {grid.width} x "
                    f"{grid.height}, and nothing says how they align. Georeference them both."
                )
            notes.append(f"Took {name} to lie on the scene pixel for pixel.")
            return replace(self, grid=grid)
        if self._covering(grid, Window(0, 0, grid.width, grid.height)) is None:
            raise ValueError(f"{name} does not overlap the scene. Check its place and its CRS.")
        how = f"Reprojected {name} from {own.crs}" if grid.differs_from(own.crs) else None
        notes.append(f"{how or f'Resampled {name}'} to the scene's grid, by nearest neighbour.")
        return self

    def read(self, grid: Grid, window: Window) -> tuple[Array, Array]:
        """Values and whether each is valid, both (bands, rows, columns)."""
        if self.lies_on(grid):
            return self._read(window)
        source = self._covering(grid, window) or Window(0, 0, 1, 1)
        # Warping the pixels' numbers once moves every band and mask alike, whatever their types.
        numbers = np.arange(source.height * source.width, dtype=np.int32)
        nearest = np.full((window.height, window.width), -1, np.int32)
        warp.reproject(
            numbers.reshape(source.height, source.width),
            nearest,
            src_transform=self.grid.transform @ Affine.translation(source.col_off, source.row_off),
            dst_transform=grid.transform @ Affine.translation(window.col_off, window.row_off),
            src_crs=self.grid.crs or grid.crs or "EPSG:3857",  # any will do if neither has one
            dst_crs=grid.crs or self.grid.crs or "EPSG:3857",
            init_dest_nodata=False,
        )
        values, valid = (a.reshape(len(a), -1).take(nearest, axis=1) for a in self._read(source))
        return values, valid & (nearest >= 0)

    def _read(self, window: Window) -> tuple[Array, Array]:
        with _opened(self.path) as file:
            values = file.read(self.indexes, window=window)
            valid = np.isfinite(values)
            flags = file.mask_flag_enums[0]
            has_alpha = len(self.indexes) < file.count
            if MaskFlags.per_dataset in flags and (has_alpha or MaskFlags.alpha not in flags):
                valid &= file.read_masks(1, window=window) > 0
        for band, usable, nodata in zip(values, valid, self.nodata, strict=True):
            if nodata is not None:  # a whole number spares the band a conversion to floats
                usable &= band != (
                    int(nodata) if abs(nodata) < 2**53 and nodata % 1 == 0 else nodata
                )
        return values, valid

    def _covering(self, grid: Grid, window: Window) -> Window | None:
        """Its own pixels under a window of `grid`."""
        (top, bottom), (left, right) = window.toranges()
        lattice = np.mgrid[left:right:9j, top:bottom:9j].reshape(2, -1)
        places = self.grid.pixels_at(np.array(grid.transform @ tuple(lattice)), grid.crs)
        size = self.grid.width, self.grid.height
        if (places.max(axis=1) <= 0).any() or (places.min(axis=1) >= size).any():
            return None
        low = np.maximum(places.min(axis=1).astype(int) - 1, 0)
        high = np.minimum(places.max(axis=1).astype(int) + 2, size)
        return Window(*low.tolist(), *(high - low).tolist())


@contextmanager
def quietly() -> Iterator[None]:
    """Silence warnings about what is fine here. Filters are global, so threads must not call it."""
    with warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning):
        warnings.filterwarnings("ignore", "Got image with third dimension")  # by scikit-image
        warnings.filterwarnings("ignore", "'crs' was not provided")  # by pyogrio
        yield


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    path.stat()  # a missing file gets the usual error, and GDAL is given only local ones
    try:
        with rasterio.open(path.absolute()) as file:
            yield file
    except rasterio.RasterioIOError as error:
        reason = str(error.__cause__ or error).rstrip(".")
        raise ValueError(
            f"{path} cannot be read: {reason}. Give a whole file that GDAL opens."
        ) from None


def _is_alpha(file: Any, index: int) -> bool:
    """GDAL calls the last of any four bytes alpha, though it is often near infrared."""
    if file.colorinterp[index - 1] != ColorInterp.alpha:
        return False
    glance = file.read(index, out_shape=(min(file.height, _GLANCE), min(file.width, _GLANCE)))
    return bool(np.isin(glance, (0, 255, 65535)).mean() > 0.9)
