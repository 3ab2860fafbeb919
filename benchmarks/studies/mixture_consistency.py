"""Theorem 2 of the field paper: the error falls as 1 / sqrt(p) with p fields of unequal sizes.

It still falls when field j has about j^(1/3) pixels, so that sizes grow without bound (section 4).

python benchmarks/studies/mixture_consistency.py [--runs 100]
"""

import argparse

import numpy as np
import pandas as pd

import regimix as rx

TRUTH = rx.Mixture(rx.MVNormal([[0, 0], [2, 1]], [[[1, 0.5], [0.5, 1]], np.eye(2)]), [0.6, 0.4])
SIZES = {
    "1 to 12 pixels": lambda p: np.resize([1, 2, 3, 5, 12], p),
    "growing": lambda p: np.ceil(np.arange(1, p + 1) ** (1 / 3)),
}
FIELDS = [100, 400, 1600, 6400]


def errors(sizes, runs):
    """The root mean square error of the weights, and of the means and covariances."""
    squares = []
    for seed in range(runs):
        y, fields, _ = TRUTH.simulate(sizes, seed)
        fit = rx.fit_mixture(y, "mvnormal", 2, groups=fields)
        squares.append((fit.model.point - TRUTH.point) ** 2)
    weights, others = np.split(np.mean(squares, axis=0), [2])
    return {"weights": weights.mean() ** 0.5, "the rest": others.mean() ** 0.5}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=100)
    runs = parser.parse_args().runs
    parts = {
        name: pd.DataFrame([errors(f(p), runs) for p in FIELDS], FIELDS)
        for name, f in SIZES.items()
    }
    table = pd.concat(parts, axis=1)
    table.loc["power of p"] = np.polyfit(np.log(FIELDS), np.log(table), 1)[0]
    print(table.round(4).to_string())
