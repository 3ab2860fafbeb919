"""Event times: how often the intervals cover the truth."""

import argparse
import warnings

import numpy as np
import pandas as pd

import regimix as rx

TWO = rx.MMPP([1, 8], [[-0.1, 0.1], [0.3, -0.3]], "at_events")


def coverage(n_runs):
    """Of the default 95% intervals, for the two-state model."""
    for n, block in ((500, None), (5000, None), (5000, 20)):
        covered = []
        for seed in range(n_runs):
            fit = rx.fit_mmpp(TWO.simulate(n, seed)[0], 2, initial="at_events", block=block)
            ends = fit.conf_int().iloc[:4]
            covered.append((ends["lower"] <= TWO.point[:4]) & (TWO.point[:4] <= ends["upper"]))
        shares = zip(ends.index, np.mean(covered, axis=0), strict=True)
        yield {"events": n, "block": block or "exact", **dict(shares)}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=300)
    warnings.simplefilter("ignore", rx.FitWarning)
    print(pd.DataFrame(coverage(parser.parse_args().runs)).round(3).to_string(index=False))
