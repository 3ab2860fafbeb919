"""A scene's pixel grid: its windows, and how much ground a pixel covers."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from rasterio import warp
from rasterio._err import CPLE_BaseError
from rasterio.windows import Window

from ..arrays import Array, Floats

_RADIUS, _E2 = 6378137.0, 0.00669437999014  # WGS 84, with its squared eccentricity
_HECTARE = 1e4  # square metres
_TRUE_TO_SCALE = 0.01  # UTM and national grids keep areas within this, and Web Mercator does not


@dataclass(frozen=True)
class Grid:
    crs: Any  # None if the scene is not georeferenced
    transform: Any  # from (column, row) to the CRS
    height: int
    width: int
    pixel_size: float | None = None  # in metres, for a scene without a CRS

    @classmethod
    def of(cls, dataset: Any) -> "Grid":
        return cls(dataset.crs or None, dataset.transform, dataset.height, dataset.width)

    def windows(self, height: int, width: int) -> list[Window]:
        return [
            Window(left, top, min(width, self.width - left), min(height, self.height - top))
            for top in range(0, self.height, height)
            for left in range(0, self.width, width)
        ]

    def differs_from(self, crs: Any) -> bool:
        """A missing CRS is taken to be the other one."""
        return bool(crs and self.crs and self.crs != crs)

    def pixels_at(self, points: Array, crs: Any) -> Floats:
        """The columns and rows, (2, points), of points whose x and y are in `crs`."""
        if self.differs_from(crs):
            points = _reproject(crs, self.crs, *points)
        x, y = points
        if self.crs and self.crs.is_geographic:
            ends = (self.transform @ (np.array([0, self.width]), np.array([0, self.height])))[0]
            if abs(ends).max() > 180:  # longitudes come from -180 to 180, and these run past that
                x = x - 360 * np.round((x - ends.mean()) / 360)
        return np.array(~self.transform @ (x, y))

    def degrees_at(self, column: Array, row: Array) -> Floats:
        """Longitudes and latitudes, (2, points)."""
        return _reproject(self.crs, "EPSG:4326", *(self.transform @ (column, row)))

    @property
    def on_earth(self) -> bool:
        return bool(self.crs and (self.crs.is_projected or self.crs.is_geographic))

    @cached_property
    def even_hectares(self) -> float | None:
        """A pixel's area if it is the same all over: NaN if unknown, and None if it varies."""
        if not self.on_earth:
            return (self.pixel_size or np.nan) ** 2 / _HECTARE
        if self.crs.is_geographic:
            return None
        nominal = abs(self.transform.determinant) * self.crs.linear_units_factor[1] ** 2 / _HECTARE
        column, row = np.mgrid[0 : self.width : 3j, 0 : self.height : 3j].reshape(2, -1)
        distortion = abs(self._true_hectares(column, row) / nominal - 1)
        return nominal if distortion.max() < _TRUE_TO_SCALE else None

    def hectares(self, column: Array, row: Array) -> Floats:
        """The area of a pixel centred on each of these places."""
        if self.even_hectares is None:
            return self._true_hectares(column, row)
        return np.full(len(column), self.even_hectares)

    def _true_hectares(self, column: Array, row: Array) -> Floats:
        """The ellipsoid's element of area, times the Jacobian from pixels to radians."""
        left, right = (self.degrees_at(column + step, row) for step in (-0.5, 0.5))
        top, bottom = (self.degrees_at(column, row + step) for step in (-0.5, 0.5))
        across, down = np.radians((np.array([right - left, bottom - top]) + 180) % 360 - 180)
        latitude = np.radians(top[1] + bottom[1]) / 2
        element = _RADIUS**2 * (1 - _E2) * np.cos(latitude) / (1 - _E2 * np.sin(latitude) ** 2) ** 2
        return element * abs(across[0] * down[1] - across[1] * down[0]) / _HECTARE


def _reproject(source: Any, target: Any, x: Array, y: Array) -> Floats:
    try:
        points = np.array(warp.transform(source, target, x, y))
    except CPLE_BaseError:
        points = np.array(np.inf)
    if not np.isfinite(points).all():
        raise ValueError(
            f"Coordinates such as ({x[0]:.7g}, {y[0]:.7g}) cannot be taken from {source} to "
            f"{target}. Check that each file states its true CRS, and covers the same region."
        )
    return points
