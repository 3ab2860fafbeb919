"""How often do 95% intervals hold the truth? Prints a Markdown table, in percent.

A fit that does not converge, or gives no interval, counts as a miss.
"""

import argparse
import sys
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np

import regimix as rx

sys.path.append(str(Path(__file__).parents[2] / "examples"))
from cases import CASES, NAMES, model

SHOWN = {**NAMES, "stationary[0]": "π1"}


def holds(lower, upper, truth):
    return (np.asarray(lower) <= truth) & (truth <= np.asarray(upper))


def paper_case(case, n, block, seed):
    """By default, and as estimate ± 1.96 standard errors."""
    truth = model(*CASES[case])
    fit = rx.fit_hmm(truth.simulate(n, seed)[0], "poisson", 2, block=block, threads=1)
    rows = np.array([*fit.table().loc[list(NAMES)].to_numpy(), fit.derived().loc["stationary[0]"]])
    estimate, se, lower, upper = rows[:, :4].T.astype(float)
    values = [*CASES[case], truth.stationary[0]]
    return holds(lower, upper, values), holds(estimate - 1.96 * se, estimate + 1.96 * se, values)


def wrong_family(seed):
    """A Poisson model for negative binomial counts: by sandwich, and by observed information."""
    rng, means, size = np.random.default_rng(seed), np.array([2, 60]), 20
    states = model(0.1, 0.1, *means).simulate(2000, rng)[1]
    y = rng.negative_binomial(size, size / (size + means[states]))
    found = []
    for cov_type in ("sandwich", "observed"):
        fit = rx.fit_hmm(y, "poisson", 2, cov_type=cov_type, threads=1)
        ends = fit.conf_int().loc[[*NAMES, "initial[0]"]]
        found.append(holds(ends["lower"], ends["upper"], [0.1, 0.1, *means, 0.5]))
    return found


STUDIES = {
    **{f"{case} exact": partial(paper_case, case, 5000, None) for case in CASES},
    **{f"{case} split": partial(paper_case, case, 5000, 30) for case in CASES},
    "D short": partial(paper_case, "D", 500, None),
    "wrong family": wrong_family,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--first", type=int, default=0, help="the first run's seed")
    parser.add_argument("--processes", type=int)
    parser.add_argument("--only", choices=STUDIES, action="append")
    options = parser.parse_args()
    print(f"| Study | {' | '.join(SHOWN.values())} |\n|{'---|' * (len(SHOWN) + 1)}")
    quiet = {"initializer": warnings.simplefilter, "initargs": ("ignore", rx.FitWarning)}
    with ProcessPoolExecutor(options.processes, **quiet) as pool:
        for name in options.only or STUDIES:
            seeds = range(options.first, options.first + options.runs)
            ours, plain = 100 * np.mean(list(pool.map(STUDIES[name], seeds, chunksize=10)), axis=0)
            cells = (f"{a:.1f} ({b:.1f})" for a, b in zip(ours, plain, strict=True))
            print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
