"""Covariates: how often the intervals cover the truth."""

import argparse
import warnings

import numpy as np
import pandas as pd
from scipy.special import expit

import regimix as rx

TRUTH = {
    "transition[0,1,Intercept]": -2.5,
    "transition[0,1,x]": 1.0,
    "transition[1,0,Intercept]": -1.5,
    "transition[1,0,x]": -1.0,
    "mean[0,Intercept]": 0.0,
    "mean[0,z]": 0.5,
    "sd[0]": 1.0,
    "mean[1,Intercept]": 3.0,
    "mean[1,z]": -0.5,
    "sd[1]": 1.0,
}


def simulated(n, seed):
    rng = np.random.default_rng(seed)
    x, z, noise = rng.standard_normal((3, n))
    leaving = expit(np.c_[-2.5 + x, -1.5 - x])
    switches, states = (rng.random((n, 1)) < leaving).tolist(), np.empty(n, dtype=int)
    state = int(rng.random() < leaving[0, 0] / leaving[0].sum())
    for t in range(n):
        states[t] = state
        state ^= switches[t][state]
    y = 3 * states + (0.5 - states) * z + noise
    return pd.DataFrame({"y": y, "x": x, "z": z})


def coverage(n_runs):
    """The share of 95% intervals that hold the truth."""
    formulas, truth = {"transition": "~ x", "mean": "~ z"}, pd.Series(TRUTH)
    for n in (200, 1000):
        held = {"wald": [], "auto": []}
        for seed in range(n_runs):
            frame = simulated(n, seed)
            fit = rx.fit_hmm(frame.y, "normal", 2, data=frame, formulas=formulas)
            for method, runs in held.items():
                ends = fit.conf_int(method=method)
                runs.append((ends.lower <= truth) & (truth <= ends.upper))
        for method, runs in held.items():
            shares = np.mean(runs, axis=0)
            yield {"rows": n, "intervals": method, "least": shares.min(), "most": shares.max()}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=400)
    warnings.simplefilter("ignore", rx.FitWarning)
    print(pd.DataFrame(coverage(parser.parse_args().runs)).round(3).to_string(index=False))
