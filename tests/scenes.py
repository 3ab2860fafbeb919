"""Small scenes, written as an analyst's files would be."""

import warnings

import numpy as np
import pyarrow
import pyogrio
import rasterio
import shapely

UTM = "EPSG:32616"
CORNER = rasterio.Affine(30, 0, 500_000, 0, -30, 4_500_000)
CROPS = ["corn", "soy", "wheat"]
SIGNATURES = np.array([[400, 900, 500, 700], [700, 600, 800, 400], [900, 400, 400, 900]])


def write_raster(path, values, transform=CORNER, crs=UTM, tags=None, **options):
    values = np.array(values, ndmin=3)
    count, height, width = values.shape
    place = {"crs": crs, "transform": transform, "dtype": values.dtype}
    with (
        warnings.catch_warnings(action="ignore", category=rasterio.errors.NotGeoreferencedWarning),
        rasterio.open(path, "w", "GTiff", width, height, count, **place, **options) as file,
    ):
        file.write(values)
        for name, value in (tags or {}).items():
            setattr(file, name, value)
    return path


def read_raster(path):
    with (
        warnings.catch_warnings(action="ignore", category=rasterio.errors.NotGeoreferencedWarning),
        rasterio.open(path) as file,
    ):
        return file.read()


def write_shapes(path, shapes, crs=UTM, layer=None, **columns):
    table = pyarrow.table({**columns, "shape": shapely.to_wkb(shapes).tolist()})
    options = {"geometry_name": "shape", "geometry_type": "Unknown", "crs": crs, "layer": layer}
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # about a missing CRS
        pyogrio.write_arrow(table, path, **options)
    return path


def on_ground(shapes, transform=CORNER):
    """Shapes in pixel coordinates, moved to the scene's CRS."""
    return shapely.transform(shapes, lambda xy: np.column_stack(transform @ tuple(xy.T)))


class Farm:
    """Square fields of three crops, `side` by `side` of them, with 8 by 8 pixels of 30 m each."""

    def __init__(self, folder, side=8, seed=0):
        rng = np.random.default_rng(seed)
        self.folder, n = folder, side * side
        self.crop = rng.permutation(np.arange(n) % 3)
        self.names = np.array(CROPS)[self.crop]
        self.field = np.kron(np.arange(n).reshape(side, side), np.ones((8, 8), int))
        means = SIGNATURES[self.crop] + rng.normal(0, 15, (n, 4))
        noise = rng.normal(0, 30, (4, *self.field.shape))
        self.values = (means.T[:, self.field] + noise).astype(np.uint16)
        top, left = 8 * np.array(np.divmod(np.arange(n), side))
        self.boxes = shapely.box(left, top, left + 8, top + 8)
        self.labels = [name if i % 2 == 0 else None for i, name in enumerate(self.names.tolist())]
        folder.mkdir(exist_ok=True)
        self.stack = write_raster(folder / "stack.tif", self.values)
        self.parcels = write_shapes(
            folder / "parcels.gpkg", on_ground(self.boxes), field=range(1, n + 1), crop=self.labels
        )


def plain_statistics(values, valid, field, n):
    """Count, mean and scatter of fields 0 to n - 1 by the documented rule, a field at a time."""
    d = len(values)
    count, mean, scatter = np.zeros(n), np.full((n, d), np.nan), np.zeros((n, d, d))
    for j in range(n):
        x, seen = values[:, field == j].astype(float), valid[:, field == j]
        if not seen.any():
            continue
        bands = seen.sum(axis=1) >= 0.2 * seen.sum(axis=1).max()
        x = x[bands][:, seen[bands].all(axis=0)]
        count[j], mean[j, bands] = x.shape[1], x.mean(axis=1)
        centred = x - x.mean(axis=1, keepdims=True)
        scatter[j][np.ix_(bands, bands)] = centred @ centred.T
    return count, mean, scatter


def assert_statistics(statistics, expected):
    count, mean, scatter = expected
    np.testing.assert_array_equal(statistics.count, count)
    np.testing.assert_allclose(statistics.mean, mean, rtol=1e-12)
    np.testing.assert_allclose(statistics.scatter, scatter, atol=1e-11 * abs(scatter).max())
