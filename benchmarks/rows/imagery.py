"""Imagery.

The scenes are simulated: 7 compressed bands, and four-sided parcels of about 320 pixels.
"""

from functools import partial

import numpy as np
import pandas as pd
import pyogrio
import rasterio
import rasterio.features
import shapely
from harness import Race, command, row, script

from regimix.engines import Threads
from regimix.imagery import Scene, map_fields
from regimix.imagery.estimator import estimate_areas
from regimix.imagery.fields import Fields
from regimix.imagery.gather import gather
from regimix.imagery.parcels import Parcels
from regimix.imagery.segments import segment

BANDS, CLASSES, CRS = 7, 8, "EPSG:32616"

# The fields' means alone, one start, and no report.
SCRIPT = """
import sys, numpy as np, pandas as pd, pyogrio, rasterio, rasterio.features, shapely
from sklearn.mixture import GaussianMixture

def main(parcels, out, *bands):
    shapes = shapely.from_wkb(pyogrio.raw.read(parcels)[2])
    with rasterio.open(bands[0]) as file:
        where = file.width, file.height, 1, file.crs, file.transform
        numbered = zip(shapes, range(len(shapes)))
        field = rasterio.features.rasterize(numbered, file.shape, transform=where[4], dtype="i4")
    codes = field.ravel().astype(np.intp)
    sums = [np.bincount(codes, rasterio.open(band).read(1).ravel()) for band in bands]
    means = np.transpose(sums / np.bincount(codes))
    classes = GaussianMixture(8, covariance_type="tied", random_state=0).fit_predict(means)
    if out:
        pd.Series(classes).to_csv(f"{out}.csv")
        options = {"compress": "deflate", "resampling": "nearest"}
        with rasterio.open(f"{out}.tif", "w", "COG", *where, "uint8", 0, **options) as file:
            file.write((classes + 1).astype("uint8")[field], 1)

if __name__ == "__main__":
    main(*sys.argv[1:])
"""


def simulate(rng, folder, side):
    """The bands' files, the parcels' file, and each parcel's crop."""
    rows, columns = side // 16, side // 20
    nodes = np.mgrid[0 : side : (columns + 1) * 1j, 0 : side : (rows + 1) * 1j].T
    nodes[1:-1, 1:-1] += rng.uniform(-4, 4, nodes[1:-1, 1:-1].shape)
    corners = np.stack([nodes[:-1, :-1], nodes[:-1, 1:], nodes[1:, 1:], nodes[1:, :-1]], axis=2)
    shapes = shapely.polygons(corners.reshape(-1, 4, 2) * [30, -30] + [380_000, 4_600_000])
    n, transform = len(shapes), rasterio.Affine(30, 0, 380_000, 0, -30, 4_600_000)
    crop = rng.choice(CLASSES, n, p=rng.dirichlet(np.full(CLASSES, 5)))
    where = {"geometry_type": "Polygon", "crs": CRS}
    table = [np.arange(1, n + 1)], ["field"]
    pyogrio.raw.write(parcels := folder / "parcels.gpkg", shapely.to_wkb(shapes), *table, **where)

    numbered = zip(shapes, range(n), strict=True)
    field = rasterio.features.rasterize(numbered, (side, side), transform=transform, dtype="int32")
    layout = {"tiled": True, "compress": "deflate", "zlevel": 1, "num_threads": "all_cpus"}
    shape = side, side, 1, CRS, transform, "uint16", 0
    for band in (bands := [folder / f"B{n + 1}.tif" for n in range(BANDS)]):
        means = rng.normal(9000, 400, CLASSES)[crop] + rng.normal(0, 150, n)
        values = means.astype("f4")[field] + 200 * rng.standard_normal(field.shape, "f4")
        with rasterio.open(band, "w", "GTiff", *shape, **layout) as file:
            file.write(values.astype("uint16"), 1)
    return bands, parcels, crop


def require_right(codes, crop):
    """Each class stands for its commonest crop."""
    assert pd.crosstab(np.asarray(codes), crop).max(axis=1).sum() > 0.9 * len(crop)


@row("Fields' statistics, 1,000 × 1,000 pixels")
def statistics(rng, folder):
    from exactextract import exact_extract

    bands, parcels, _ = simulate(rng, folder, 1000)
    features = [
        {"type": "Feature", "properties": {}, "geometry": shape.__geo_interface__}
        for shape in shapely.from_wkb(pyogrio.raw.read(parcels)[2])
    ]
    wanted = list(map(str, bands)), features, ["count", "mean", "variance"]
    peer = partial(exact_extract, *wanted, strategy="raster-sequential", output="pandas")

    def ours():
        scene = Scene(bands)
        fields = Fields.from_parcels(Parcels.read(parcels), None, scene.grid, Threads(), [])
        return gather(scene, fields, 0, Threads(), lambda share: None).statistics

    def check(found):  # it shares an outline's pixels out, where we go by their centres
        assert np.corrcoef(found.mean[:, 0], peer()["B1_mean"])[0, 1] > 0.99

    return Race(ours, {"exactextract, without covariances": peer}, check)


@row("`map_fields`, 500 × 500 pixels, 8 classes", side=500)
@row("`map_fields`, 3,000 × 3,000 pixels", side=3000)
def in_python(rng, folder, side):
    bands, parcels, crop = simulate(rng, folder, side)
    exec(SCRIPT, theirs := {"__name__": "peer"})
    peers = {"rasterio and scikit-learn": partial(theirs["main"], parcels, None, *bands)}
    ours = partial(map_fields, bands, parcels, classes=CLASSES)
    return Race(ours, peers, lambda found: require_right(found.fields["code"], crop))


@row("`regimix image`, 500 × 500 pixels, as a whole process", side=500)
@row("`regimix image`, 4,000 × 4,000 pixels", side=4000)
def whole_process(rng, folder, side):
    bands, parcels, crop = simulate(rng, folder, side)
    options = "--fields", parcels, "--classes", CLASSES, "--out", folder / "map", "--overwrite"
    peers = {"a rasterio and scikit-learn script": script(SCRIPT, parcels, folder / "peer", *bands)}

    def check(text):
        require_right(pd.read_csv(folder / "map/fields.csv")["code"], crop)

    return Race(command("image", *bands, *options), peers, check)


@row("Segmenting 1,000 × 1,000 pixels")
def segments(rng, folder):
    from skimage.segmentation import felzenszwalb

    bands, _, crop = simulate(rng, folder, 1000)

    def peer():
        image = np.dstack([rasterio.open(band).read(1) for band in bands])
        return felzenszwalb(image / (image.std(axis=(0, 1)) * BANDS**0.5), 80, 0.5, 10)

    def check(found):
        assert len(found) > len(crop) / 2
        assert found.extent.sum() == 1000**2

    return Race(lambda: segment(Scene(bands), 80, Threads(), []), {"scikit-image": peer}, check)


@row("Areas with intervals, 200,000 fields, a sample of 500")
def areas(rng, folder):
    area, predicted = rng.lognormal(0, 0.5, 200_000), rng.dirichlet([0.1] * CLASSES, 200_000)
    truth, sampled = rng.multinomial(1, predicted), rng.choice(len(area), 500, replace=False)
    design = np.zeros(500, int), np.array([len(area)])

    def check(found):
        assert (abs(found[0] - area @ truth) < 5 * found[1]).all()

    ours = partial(estimate_areas, area, predicted, sampled, truth[sampled], *design, 0.95)
    return Race(ours, check=check)
