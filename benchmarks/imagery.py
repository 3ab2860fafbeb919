"""A simulated scene of Landsat's size, from files to a finished map, beside what peers need.

python benchmarks/imagery.py [--side 8000] [--compress deflate] [--keep FOLDER]

Each task has a process of its own. The scene takes about 1 GB of temporary disk space.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pyogrio
import rasterio
import rasterio.features
import shapely

BANDS, CLASSES, CRS = 7, 8, "EPSG:32616"
PIXELS_PER_FIELD = 320
EXACTEXTRACT_FIELDS = 20_000  # its time grows in step with the fields, and all would take minutes


def simulate(folder, side, compress):
    """Four-sided parcels with a field effect. One in a hundred has a label."""
    rng = np.random.default_rng(0)
    rows, columns = side // 16, side // (PIXELS_PER_FIELD // 16)
    nodes = np.mgrid[0 : side : (columns + 1) * 1j, 0 : side : (rows + 1) * 1j].T
    nodes[1:-1, 1:-1] += rng.uniform(-4, 4, nodes[1:-1, 1:-1].shape)
    corners = np.stack([nodes[:-1, :-1], nodes[:-1, 1:], nodes[1:, 1:], nodes[1:, :-1]], axis=2)
    shapes = shapely.polygons(corners.reshape(-1, 4, 2) * [30, -30] + [380_000, 4_600_000])
    n, transform = len(shapes), rasterio.Affine(30, 0, 380_000, 0, -30, 4_600_000)
    crop = rng.choice(CLASSES, n, p=rng.dirichlet(np.full(CLASSES, 5)))
    label = np.where(rng.random(n) < 0.01, np.char.add("crop ", crop.astype(str)), None)
    table = [np.arange(1, n + 1), label, crop], ["field", "crop", "truth"]
    where = {"geometry_type": "Polygon", "crs": CRS}
    pyogrio.raw.write(folder / "parcels.gpkg", shapely.to_wkb(shapes), *table, **where)

    field = rasterio.features.rasterize(
        zip(shapes, range(n), strict=True), (side, side), transform=transform, dtype="int32"
    )
    layout = {"tiled": True, "compress": compress, "zlevel": 1, "num_threads": "all_cpus"}
    for band in range(1, BANDS + 1):
        means = rng.normal(9000, 400, CLASSES)[crop] + rng.normal(0, 150, n)
        values = means.astype("f4")[field] + 200 * rng.standard_normal(field.shape, "f4")
        shape = side, side, 1, CRS, transform, "uint16", 0
        with rasterio.open(folder / f"B{band}.tif", "w", "GTiff", *shape, **layout) as file:
            file.write(values.astype("uint16"), 1)


def bands(folder):
    return [folder / f"B{band}.tif" for band in range(1, BANDS + 1)]


def plumbing(folder):
    """What rasterio needs just to read, rasterise and write. Loading the parcels is not counted."""
    _, _, wkb, (truth,) = pyogrio.raw.read(folder / "parcels.gpkg", columns=["truth"])
    shapes, began = shapely.from_wkb(wkb), time.perf_counter()
    for path in bands(folder):
        with rasterio.open(path) as file:
            file.read(1)
    field = rasterio.features.rasterize(
        zip(shapes, range(len(shapes)), strict=True),
        file.shape,
        transform=file.transform,
        dtype="i4",
    )
    shape = file.width, file.height, 1, file.crs, file.transform, "uint8", 0
    options = {"compress": "deflate", "resampling": "nearest"}
    with rasterio.open(folder / "plain.tif", "w", "COG", *shape, **options) as file:
        file.write((truth + 1).astype("uint8")[field], 1)
    return time.perf_counter() - began


def our_pass(folder):
    """From the files to every field's count, mean and scatter."""
    from regimix.engines import Threads
    from regimix.imagery import Scene
    from regimix.imagery.fields import Fields
    from regimix.imagery.gather import gather
    from regimix.imagery.parcels import Parcels

    began, threads = time.perf_counter(), Threads()
    scene, parcels = Scene(bands(folder)), Parcels.read(folder / "parcels.gpkg")
    fields = Fields.from_parcels(parcels, None, scene.grid, threads, [])
    gather(scene, fields, 0, threads, lambda share: None)
    return time.perf_counter() - began


def exactextract_pass(folder, strategy):
    """Count, mean and variance (it has no covariances) of the first fields, scaled up to all."""
    from exactextract import exact_extract

    shapes = shapely.from_wkb(pyogrio.raw.read(folder / "parcels.gpkg", columns=[])[2])
    some = [
        {"type": "Feature", "properties": {}, "geometry": shape.__geo_interface__}
        for shape in shapes[:EXACTEXTRACT_FIELDS]
    ]
    began = time.perf_counter()
    exact_extract(
        list(map(str, bands(folder))), some, ["count", "mean", "variance"], strategy=strategy
    )
    return (time.perf_counter() - began) * len(shapes) / len(some)


def command(folder, *options):
    """Seconds and megabytes, from the start of the process to its end."""
    files = [*bands(folder), "--fields", folder / "parcels.gpkg", "--out", folder / "map"]
    arguments = [sys.executable, "-m", "regimix", "image", *files, "--overwrite", *options]
    began = time.perf_counter()
    with subprocess.Popen(arguments, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as child:
        messages, (_, status, usage) = child.stderr.read(), os.wait4(child.pid, 0)
    if status:
        sys.exit(messages.decode())
    return time.perf_counter() - began, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def accuracy(folder):
    """Of the written map's pixels, giving each class its commonest crop."""
    with (
        rasterio.open(folder / "map/classes.tif") as ours,
        rasterio.open(folder / "plain.tif") as true,
    ):
        pairs = ours.read(1)[::3, ::3].astype(int) * 256 + true.read(1)[::3, ::3]
    return (
        np.bincount(pairs.ravel(), minlength=256**2).reshape(256, -1).max(axis=1).sum() / pairs.size
    )


def apart(task, *arguments):
    with ProcessPoolExecutor(1) as pool:
        return pool.submit(task, *arguments).result()


def main(folder, side, compress):
    warm = folder / "warm"  # so that compiling is not timed
    for place, size in [(warm, 1000), (folder, side)]:
        place.mkdir(exist_ok=True)
        if not bands(place)[-1].exists():
            apart(simulate, place, size, compress)
    rows = {"rasterio: read, rasterise, write": {"seconds": apart(plumbing, folder)}}
    for options in (["--classes", str(CLASSES)], ["--label", "crop"]):
        command(warm, *options)
        seconds, megabytes = command(folder, *options)
        facts = {"seconds": seconds, "peak MB": megabytes, "right": apart(accuracy, folder)}
        rows[f"regimix image {' '.join(options)}"] = facts
    rows["statistics: regimix"] = {"seconds": apart(our_pass, folder)}
    for strategy in ("feature-sequential", "raster-sequential"):
        rows[f"statistics: exactextract, {strategy}"] = {
            "seconds": apart(exactextract_pass, folder, strategy)
        }
    table = pd.DataFrame(rows).T
    table.insert(1, "to rasterio", table["seconds"] / table["seconds"].iloc[0])
    print(f"{side:,} x {side:,} pixels, {BANDS} bands, {side**2 // PIXELS_PER_FIELD:,} fields")
    print(table.to_string(float_format="{:,.2f}".format, na_rep=""))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--side", type=int, default=8000, help="in pixels")
    parser.add_argument("--compress", default="deflate", help="the bands' compression, or none")
    parser.add_argument("--keep", type=Path, help="a folder that keeps the scene between runs")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        (given.keep or Path(scratch)).mkdir(exist_ok=True)
        main(given.keep or Path(scratch), given.side, given.compress)
