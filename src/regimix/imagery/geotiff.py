"""Write the fields' classes or ids as a cloud-optimised GeoTIFF."""

from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import rasterio
import rasterio.shutil
from rasterio import MemoryFile

from ..arrays import Array, Floats
from .grid import Grid
from .runs import Runs

_BLOCK = 512
_CACHE = 16 << 20  # bytes; GDAL would otherwise hold the whole map


def write_classes(
    path: Path,
    grid: Grid,
    runs: Runs,
    codes: Array,
    names: list[str],
    colours: Floats,
    threads: int,
) -> None:
    """Class i has the code i + 1. A GeoTIFF has no place for names but its tags and a side file."""
    table = {code: (*rgb, 255) for code, rgb in enumerate(np.rint(colours * 255).astype(int), 1)}
    tags = {f"CLASS_{code}": name for code, name in enumerate(names, 1)}
    write(path, grid, runs, codes.astype(np.uint8), threads, {0: (0, 0, 0, 0), **table}, tags)

    root = ElementTree.Element("PAMDataset")
    band = ElementTree.SubElement(root, "PAMRasterBand", band="1")
    categories = ElementTree.SubElement(band, "CategoryNames")
    for name in ["", *names]:
        ElementTree.SubElement(categories, "Category").text = name
    ElementTree.ElementTree(root).write(f"{path}.aux.xml", encoding="utf-8")


def write(
    path: Path,
    grid: Grid,
    runs: Runs,
    values: Array,
    threads: int,
    colours: dict[int, tuple[int, ...]] | None = None,
    tags: dict[str, str] | None = None,
) -> None:
    """Paint each field with its value, and the rest with the nodata value 0."""
    values = np.append(values, values.dtype.type(0))
    place = {"crs": grid.crs, "transform": None if grid.transform.is_identity else grid.transform}
    layout = {"tiled": True, "blockxsize": _BLOCK, "blockysize": _BLOCK, "compress": "zstd"}
    shape = {"width": grid.width, "height": grid.height, "count": 1, "dtype": values.dtype}
    # The COG driver only copies, and crashes on a full disk. So both files are made in memory,
    # where they are compressed.
    with rasterio.Env(GDAL_CACHEMAX=_CACHE), MemoryFile() as draft, MemoryFile() as final:
        with draft.open(driver="GTiff", nodata=0, zstd_level=1, **shape, **place, **layout) as file:
            if colours:
                file.write_colormap(1, colours)
            file.update_tags(1, **tags or {})
            for window in grid.windows(_BLOCK, 4 * _BLOCK):
                file.write(runs.paint(window, values), 1, window=window)
        options = {"compress": "deflate", "resampling": "nearest", "num_threads": threads}
        rasterio.shutil.copy(draft.name, final.name, driver="COG", **options)
        path.write_bytes(final.getbuffer())
