"""Covariates: speed against depmixS4 and statsmodels, and how often intervals cover the truth."""

import argparse
import statistics
import subprocess
import tempfile
import time
import warnings
from pathlib import Path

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

# One EM run with its defaults and no standard errors. Loading R and the file is not timed.
DEPMIX = """
suppressMessages(library(depmixS4))
given <- commandArgs(TRUE)
rows <- read.csv(given[1], stringsAsFactors = TRUE)
labels <- "corr" %in% names(rows)
seconds <- numeric()
while (length(seconds) < 5 && sum(seconds) < 2) {
  set.seed(length(seconds))
  began <- Sys.time()
  model <- depmix(if (labels) list(y ~ 1, corr ~ 1) else list(y ~ 1), rows, 2, ~x,
                  if (labels) list(gaussian(), multinomial("identity")) else list(gaussian()),
                  ntimes = rle(rows$id)$lengths)
  capture.output(found <- fit(model, verbose = FALSE))
  seconds <- c(seconds, as.numeric(Sys.time() - began, units = "secs"))
}
cat(median(seconds), sprintf("%.6f", logLik(found)))
"""


def simulated(n, seed=0, moves=1.0, slopes=1.0):
    """From TRUTH, with the slopes of the moves and of the means scaled."""
    rng = np.random.default_rng(seed)
    x, z, noise = rng.standard_normal((3, n))
    leaving = expit(np.c_[-2.5 + moves * x, -1.5 - moves * x])
    switches, states = (rng.random((n, 1)) < leaving).tolist(), np.empty(n, dtype=int)
    state = int(rng.random() < leaving[0, 0] / leaving[0].sum())
    for t in range(n):
        states[t] = state
        state ^= switches[t][state]
    y = 3 * states + slopes * (0.5 - states) * z + noise
    return pd.DataFrame({"y": y, "x": x, "z": z, "id": 0})


def timed(call, repeats):
    seconds = []
    while len(seconds) < repeats and sum(seconds) < 5:
        began = time.perf_counter()
        result = call()
        seconds.append(time.perf_counter() - began)
    return statistics.median(seconds), result


def depmix(frame, options):
    with tempfile.TemporaryDirectory() as folder:
        frame.to_csv(path := Path(folder, "rows.csv"), index=False)
        (script := Path(folder, "peer.R")).write_text(DEPMIX)
        printed = subprocess.check_output([options.rscript, script, path], text=True)
    return tuple(map(float, printed.split()))


def markov_regression(frame, options):
    """One start, with its default standard errors."""
    from statsmodels.tsa.regime_switching.markov_regression import MarkovRegression

    y, z = frame.y.to_numpy(), frame.z.to_numpy()
    seconds, fit = timed(lambda: MarkovRegression(y, 2, exog=z).fit(), 5)
    return seconds, fit.llf


def problems(options):
    moving = {"formulas": {"transition": "~ x"}, "initial": "free"}
    regression = {"formulas": {"mean": "~ z"}, "tied": ["sd"]}
    normal = {"y": "normal"}
    yield "simulated moves", simulated(options.rows, slopes=0), normal, moving, depmix
    yield "simulated means", simulated(options.rows, moves=0), normal, regression, markov_regression
    if options.data.exists():
        speed = pd.read_csv(options.data / "speed.csv").set_axis(["id", "y", "corr", "x"], axis=1)
        yield "speed", speed, normal | {"corr": "categorical"}, moving, depmix
        rate = pd.read_csv(options.data / "fedfunds.csv").rate
        funds = pd.DataFrame({"y": rate, "z": rate.shift(), "id": 0}).dropna()
        yield "federal funds", funds, normal, regression, markov_regression
        elk = pd.read_csv(options.data / "elk.csv")
        family = {"step": "zero-inflated gamma", "angle": "vonmises"}
        yield (
            "elk",
            elk,
            family,
            moving | {"formulas": {"transition": "~ lag(dist_water, -1)"}},
            None,
        )


def speed(options):
    """Ours is the default call, with its search and its standard errors."""
    for name, frame, family, how, peer in problems(options):

        def ours(frame=frame, family=family, how=how):
            return rx.fit_hmm(frame, family, 2, sequences=frame.id, **how)

        ours()  # compiles
        seconds, fit = timed(ours, 5)
        row = {"data": name, "rows": fit.n, "seconds": seconds, "loglik": fit.loglik}
        if peer:
            theirs, loglik = peer(frame, options)
            row |= {"peer": peer.__name__, "peer's seconds": theirs, "peer's loglik": loglik}
            row["times faster"] = theirs / seconds
        yield row


def coverage(options):
    """The share of 95% intervals that hold the truth."""
    formulas, truth = {"transition": "~ x", "mean": "~ z"}, pd.Series(TRUTH)
    for n in (200, 1000):
        held = {"wald": [], "auto": []}
        for seed in range(options.runs):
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
    parser.add_argument("study", choices=["speed", "coverage"])
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--runs", type=int, default=400)
    parser.add_argument("--rscript", default="Rscript", help="an R that has depmixS4")
    parser.add_argument(
        "--data", type=Path, default=Path(__file__).parents[2] / "shared/data/series"
    )
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    print(pd.DataFrame(globals()[options.study](options)).round(4).to_string(index=False))
