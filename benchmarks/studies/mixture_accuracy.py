"""How well fields of real scenes are classed, beside scikit-learn on the fields' means.

python benchmarks/studies/mixture_accuracy.py [--draws 10] [--design equal] [--data FOLDER]
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pyogrio
import rasterio
import shapely
from rasterio.features import rasterize
from rasterio.warp import transform_geom
from scipy.optimize import linear_sum_assignment
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier
from sklearn.mixture import GaussianMixture

import regimix as rx

DESIGNS = "proportional", "random", "equal"


def pixels(*paths):
    bands = []
    for path in paths:
        with rasterio.open(path) as raster:
            bands.extend(raster.read(masked=True).astype(float).filled(np.nan))
    return np.column_stack([band.ravel() for band in bands])


def codes(path):
    """Each pixel's code from 0, and -1 where it has none."""
    return np.nan_to_num(pixels(path)[:, 0]).astype(int) - 1


def parcels(path, like):
    """Each pixel's parcel and class."""
    about, _, shapes, (_, classes, *_) = pyogrio.raw.read(path)
    with rasterio.open(like) as raster:
        shapes = [transform_geom(about["crs"], raster.crs, s) for s in shapely.from_wkb(shapes)]
        where = {"out_shape": raster.shape, "transform": raster.transform}
    fields = rasterize(((s, n) for n, s in enumerate(shapes)), fill=-1, dtype="int32", **where)
    return fields.ravel(), pd.factorize(classes)[0][fields.ravel()]


def scenes(folder):
    """A name, the pixels, and each one's field and true class."""
    maipo = pd.read_csv(folder / "maipo" / "pixels.csv")
    truth = maipo["field"].to_numpy(), pd.factorize(maipo["croptype"])[0]
    yield "Maipo, 6 bands", maipo.loc[:, "b12":"b17"].to_numpy(float), *truth
    yield "Maipo, 48 bands", maipo.loc[:, "b12":].to_numpy(float), *truth
    pines = folder / "indian_pines"
    image, fine = pixels(pines / "image.tif"), codes(pines / "truth.tif")
    coarse = np.append(pd.factorize(pd.read_csv(pines / "classes.csv")["group"])[0], -1)[fine]
    yield "Indian Pines segments, 6 classes", image, codes(pines / "segments.tif"), coarse
    yield "Indian Pines segments, 16 classes", image, codes(pines / "segments.tif"), fine
    carolina = folder / "nc_landsat7"
    bands = sorted(carolina.glob("B?.tif"))
    truth = codes(carolina / "segments.tif"), codes(carolina / "landclass96.tif")
    yield "North Carolina segments", pixels(*bands), *truth
    yield "North Carolina parcels", pixels(*bands), *parcels(carolina / "parcels.gpkg", bands[0])
    yield "Indian Pines fields, 6 classes", image, codes(pines / "fields.tif"), coarse
    bands = sorted((folder / "amazon_tm").glob("*.TIF"))
    truth = parcels(folder / "amazon_tm" / "parcels.geojson", bands[0])
    yield "Amazon parcels", pixels(*bands), *truth


def by_field(values, fields, classes):
    """The statistics, and the commonest class of each field that is mostly of known classes."""
    kept = (fields >= 0) & ~np.isnan(values).any(axis=1)
    counts = pd.crosstab(fields[kept], classes[kept])
    known = counts.drop(columns=-1, errors="ignore")
    truth = np.where(known.sum(axis=1) > counts.sum(axis=1) / 2, known.idxmax(axis=1), -1)
    return rx.GroupStatistics.of(values[kept], fields[kept]), truth


def tenth(truth, design, rng):
    """A tenth of each class's fields and at least one, a tenth of all with two classes, or about as
    many again with the same number from each class, up to half of its fields."""
    strata = [truth >= 0] if design == "random" else [truth == c for c in sorted({*truth} - {-1})]
    chosen = np.zeros(len(truth), dtype=bool)
    for members in map(np.flatnonzero, strata):
        count = round(len(members) / 10)
        if design == "equal":
            count = min(round(np.sum(truth >= 0) / 10 / len(strata)), len(members) // 2)
        chosen[rng.choice(members, max(count, 1), replace=False)] = True
    return chosen if len(set(truth[chosen])) > 1 else tenth(truth, design, rng)


def with_labels(statistics, truth, chosen):
    fit = rx.fit_mixture(statistics, labels=np.where(chosen, truth, np.nan))
    tested, training = ~chosen & (truth >= 0), (statistics.mean[chosen], truth[chosen])

    def accuracy(peer):
        return peer.fit(*training).score(statistics.mean[tested], truth[tested])

    shares = pd.Series(truth).value_counts()[list(fit.model.names)].to_numpy(float)
    shares /= shares.sum()
    has_spread = chosen.sum() > len(set(truth[chosen]))
    lda = LinearDiscriminantAnalysis("lsqr", shrinkage="auto")
    return {
        "Labelled": chosen.sum(),
        "regimix": (fit.groups["class"] == truth)[tested].mean(),
        "Its confidence": fit.groups["probability"][tested].mean(),
        "Weights' error": abs(fit.model.weights - shares).sum() / 2,
        "Random forest": accuracy(RandomForestClassifier(random_state=0)),
        "Shrinkage LDA": accuracy(lda) if has_spread else np.nan,
    }


def without_labels(statistics, truth, draws):
    n_classes = len(set(truth) - {-1})

    def accuracy(clusters):
        counts = pd.crosstab(clusters[truth >= 0], truth[truth >= 0]).to_numpy()
        return counts[linear_sum_assignment(-counts)].sum() / counts.sum()

    def peer(n_init, seed):
        mixture = GaussianMixture(
            n_classes, covariance_type="tied", n_init=n_init, random_state=seed
        )
        return accuracy(mixture.fit_predict(statistics.mean))

    return {
        "No labels: regimix": accuracy(
            rx.fit_mixture(statistics, classes=n_classes).groups["class"].to_numpy()
        ),
        "scikit-learn, 1 start": np.mean([peer(1, seed) for seed in range(draws)]),
        "10 starts": np.mean([peer(10, seed) for seed in range(3)]),
    }


def search(folder):
    """Equations 7-9 on all of Maipo's bands have very many maxima."""
    maipo = pd.read_csv(folder / "maipo" / "pixels.csv")
    y, fields = maipo.loc[:, "b12":], maipo["field"]
    start = rx.fit_mixture(y, "mvnormal", groups=fields, labels=maipo["croptype"]).model
    from_truth = rx.fit_mixture(y, groups=fields, start=start).loglik
    gain = rx.fit_mixture(y, "mvnormal", 4, groups=fields).loglik - from_truth
    print(f"On 48 bands, the search ends {gain:+,.0f} from a start at the true classes.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=10)
    parser.add_argument("--design", choices=DESIGNS, default=DESIGNS[0], help="of the labels")
    parser.add_argument("--data", type=Path, default=Path("../shared/data/fields"))
    given, rows = parser.parse_args(), {}
    warnings.simplefilter("ignore")
    for name, *scene in scenes(given.data):
        statistics, truth = by_field(*scene)
        draws = [
            with_labels(statistics, truth, tenth(truth, given.design, rng))
            for rng in np.random.default_rng(0).spawn(given.draws)
        ]
        rows[name] = {"Fields": len(truth), **pd.DataFrame(draws).mean()}
        if given.design == DESIGNS[0]:
            rows[name] |= without_labels(statistics, truth, given.draws)
    table = pd.DataFrame(rows).T
    table.loc["Mean"] = table.iloc[:, 2:].mean()
    print(table.round(3).to_string())
    if given.design == DESIGNS[0]:
        search(given.data)
