"""How often default 95% intervals hold the classes' true means, with and without a field effect.

python benchmarks/studies/mixture_coverage.py [--runs 500] [--fields 200]
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
import pandas as pd

import regimix as rx

MEANS = np.array([[0, 0], [3, 27**0.5], [6, 0]])  # 6 standard deviations from each other
FITS = {
    "default family": {},
    '"mvnormal"': {"family": "mvnormal"},
    '"mvnormal", cov_type="observed"': {"family": "mvnormal", "cov_type": "observed"},
}


def covered(between, n_fields, seed):
    rng = np.random.default_rng(seed)
    family = rx.FieldEffect(MEANS, between * np.eye(2), (1 - between) * np.eye(2))
    y, fields, _ = rx.Mixture(family, [0.5, 0.3, 0.2]).simulate(rng.integers(2, 61, n_fields), rng)
    shares = {}
    for name, options in FITS.items():
        fit = rx.fit_mixture(y, classes=3, groups=fields, threads=1, **options)
        lower, upper = fit.conf_int().filter(like="mean", axis=0).to_numpy().T
        shares[name] = ((lower <= MEANS.ravel()) & (MEANS.ravel() <= upper)).mean()
    return shares


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=500)
    parser.add_argument("--fields", type=int, default=200)
    parser.add_argument("--processes", type=int)
    given, table = parser.parse_args(), {}
    with ProcessPoolExecutor(given.processes) as pool:
        for title, between in [("The paper's model", 0.0), ("Half between fields", 0.5)]:
            runs = pool.map(partial(covered, between, given.fields), range(given.runs))
            table[title] = pd.DataFrame(runs).mean()
    print(pd.DataFrame(table).round(3).to_string())
