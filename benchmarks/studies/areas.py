"""How often 95% area intervals cover the truth, on Maipo's 400 fields of four fruit crops.

python benchmarks/studies/areas.py PIXELS.csv [--draws 500]

PIXELS.csv is the data set `maipo` of the R package sperrorest (Pena and Brenning, 2015).
"""

import argparse
import warnings
from itertools import product

import numpy as np
import pandas as pd
from scipy.special import stdtrit

import regimix as rx
from regimix.imagery import areas, classify, reference, tables

MAPS = 5  # of each kind, which the draws take in turn


def classified(statistics, crop, labelled=None, seed=0):
    labels = None if labelled is None else np.where(np.isin(range(len(crop)), labelled), crop, None)
    classes = len(set(crop)) if labels is None else None
    return classify.fitting(statistics, labels, classes, [], seed=seed)


def sample_alone(area, crop, sampled):
    """Half-widths of the textbook ratio estimator's intervals, from a simple random sample."""
    n, a = len(sampled), area[sampled, None]
    y = a * (crop[sampled, None] == np.unique(crop))
    residual = y - a * y.sum(axis=0) / a.sum()
    se = area.sum() / a.mean() * np.sqrt((1 / n - 1 / len(area)) * residual.var(axis=0, ddof=1))
    return stdtrit(n - 1, 0.975) * se


def study(statistics, crop, maps, size, design, draws):
    """With no `maps`, each sample gives the labels of its own map."""
    area, rng = statistics.count, np.random.default_rng(0)
    truth = pd.Series(area).groupby(crop).sum()
    covered, reach, alone = [], [], []
    for index in range(draws):
        strata = np.zeros(len(area), int)
        if design == "stratified":
            strata = reference.strata(tables.codes(maps[index % MAPS].posterior), area, size)
        sampled, sizes = reference.draw(size, strata, area, rng)
        _, first, stratum = np.unique(strata[sampled], return_index=True, return_inverse=True)
        visited = reference.Reference(sampled, crop[sampled], stratum, sizes[first])
        verdicts = maps[index % MAPS] if maps else classified(statistics, crop, sampled)
        found = areas.estimated(area, verdicts, visited, 0.95).reindex(truth.index)
        covered.append(truth.between(found["lower"], found["upper"]))  # a crop not seen is missed
        reach.append((found["upper"] - found["lower"]).mean() / 2)
        alone.append(sample_alone(area, crop, rng.choice(len(area), size, replace=False)).mean())
    return {
        "covered": np.mean(covered),
        "worst crop": np.mean(covered, axis=0).min(),
        "half-width": np.mean(reach) / area.sum(),
        "sample alone": np.mean(alone) / area.sum(),
    }


def main(path, draws, own, counts):
    pixels = pd.read_csv(path)
    crop, rows = pixels.groupby("field")["croptype"].first().to_numpy(), {}
    for bands in counts:
        values = pixels.filter(regex=r"^b\d\d$").iloc[:, :bands]
        statistics, rng = rx.GroupStatistics.of(values, pixels["field"]), np.random.default_rng(1)
        picks = [rng.choice(len(crop), 40, replace=False) for _ in range(MAPS)]
        kinds = (
            {"the sample's": None}
            if own
            else {
                "40 fields'": [classified(statistics, crop, pick) for pick in picks],
                "none": [classified(statistics, crop, seed=seed) for seed in range(MAPS)],
            }
        )
        for kind, size, design in product(kinds, (40, 80), reference.DESIGNS[: 1 if own else 2]):
            rows[bands, kind, size, design] = study(
                statistics, crop, kinds[kind], size, design, draws
            )
    table = pd.DataFrame(rows).T.rename_axis(["bands", "labels", "sample", "design"])
    print(f"{draws} draws. Half-widths are shares of the total area.")
    print(table.to_string(float_format="{:.1%}".format))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pixels")
    parser.add_argument("--draws", type=int, default=500)
    parser.add_argument("--bands", type=int, nargs="+", default=[48, 6], help="the first so many")
    parser.add_argument("--own", action="store_true", help="fit a map to each sample's own labels")
    given = parser.parse_args()
    warnings.simplefilter("ignore", rx.FitWarning)
    main(given.pixels, given.draws, given.own, given.bands)
