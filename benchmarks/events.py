"""Event times: speed against R's HiddenMarkov, and how often the intervals cover the truth."""

import argparse
import statistics
import subprocess
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import regimix as rx

TWO = rx.MMPP([1, 8], [[-0.1, 0.1], [0.3, -0.3]], "at_events")
THREE = rx.MMPP([1, 5, 25], [[0, 0.04, 0.01], [0.1, 0, 0.1], [0.2, 0.6, 0]], "at_events")
# Rounded from the fits to the coal explosions and the Bellcore packets.
COAL = rx.MMPP([0.93, 3.13], [[0, 0.009], [0.0123, 0]])
PACKETS = rx.MMPP([80, 503], [[0, 18.3], [6.1, 0]], "at_events")

# One climb from a start that the gaps' quantiles suggest. That is the package's EM, which gives no
# standard errors. EM has no start that is stationary in time, so for that it is `nlm` on the
# package's likelihood, with a Hessian. Reading the file and loading R are not timed.
PEER = """
library(HiddenMarkov)
options(warn = -1)  # nlm remarks on each step that overflows
given <- commandArgs(TRUE)
tau <- readBin(given[1], "double", file.size(given[1]) / 8)
r <- as.integer(given[2])
gaps <- diff(tau)
rate <- log(2) / quantile(gaps, seq(0.75, 0.25, length.out = r), names = FALSE)
Q <- (1 - r * diag(r)) * 0.05 / mean(gaps) / (r - 1)
start <- mmpp(tau, Q, rep(1 / r, r), rate, nonstat = given[3] == "free")
mapped <- function(model, logs) {
  p <- exp(logs)
  mmpp(tau, matrix(c(-p[1], p[2], p[1], -p[2]), 2), p[2:1] / sum(p[1:2]), p[3:4])
}
climb <- function() {
  if (given[3] != "stationary") return(BaumWelch(start, bwcontrol(prt = FALSE, posdiff = FALSE))$LL)
  logs <- log(c(Q[1, 2], Q[2, 1], rate))
  -nlm(neglogLik, logs, object = start, pmap = mapped, hessian = TRUE)$minimum
}
seconds <- numeric()
while (length(seconds) < 9 && sum(seconds) < 2) {
  began <- Sys.time()
  loglik <- climb()
  seconds <- c(seconds, as.numeric(Sys.time() - began, units = "secs"))
}
cat(median(seconds), sprintf("%.6f", loglik))
"""


def problems(options):
    yield "like coal", COAL.simulate(options.events)[0], 2, "stationary"
    yield "like Bellcore", PACKETS.simulate(options.events)[0], 2, "at_events"
    yield "two clear states", TWO.simulate(options.events)[0], 2, "at_events"
    yield "three states", THREE.simulate(options.events)[0], 3, "at_events"
    if options.data.exists():
        coal = pd.read_csv(options.data / "coal.csv")["date"].to_numpy()
        yield from (("coal", coal, 2, initial) for initial in ("stationary", "free"))
        packets = pd.read_csv(options.data / "bellcore.csv.gz")["time"].to_numpy()
        yield "Bellcore", packets, 2, "at_events"


def speed(options):
    """Ours is the default call, with its search and its standard errors."""
    for name, times, states, initial in problems(options):
        seconds = []
        for _ in range(6):  # the first compiles
            began = time.perf_counter()
            fit = rx.fit_mmpp(times, states, initial=initial)
            seconds.append(time.perf_counter() - began)
        with tempfile.TemporaryDirectory() as folder:
            times.tofile(path := Path(folder, "times"))
            (script := Path(folder, "peer.R")).write_text(PEER)
            command = [options.rscript, script, path, str(states), initial]
            theirs, loglik = map(float, subprocess.check_output(command).split())
        ours = statistics.median(seconds[1:])
        yield {
            "data": name,
            "events": len(times),
            "states": states,
            "initial": initial,
            "regimix (s)": ours,
            "by": "nlm" if initial == "stationary" else "EM",
            "HiddenMarkov (s)": theirs,
            "ratio": theirs / ours,
            "our loglik less theirs": fit.loglik - loglik,
        }


def coverage(options):
    """Of the default 95% intervals, for the two-state model."""
    for n, block in ((500, None), (5000, None), (5000, 20)):
        covered = []
        for seed in range(options.runs):
            fit = rx.fit_mmpp(TWO.simulate(n, seed)[0], 2, initial="at_events", block=block)
            ends = fit.conf_int().iloc[:4]
            covered.append((ends["lower"] <= TWO.point[:4]) & (TWO.point[:4] <= ends["upper"]))
        shares = zip(ends.index, np.mean(covered, axis=0), strict=True)
        yield {"events": n, "block": block or "exact", **dict(shares)}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=["speed", "coverage"])
    parser.add_argument("--events", type=int, default=100_000)
    parser.add_argument("--runs", type=int, default=300)
    parser.add_argument("--rscript", default="Rscript")
    parser.add_argument(
        "--data", type=Path, default=Path(__file__).parents[2] / "shared" / "data" / "series"
    )
    options = parser.parse_args()
    warnings.simplefilter("ignore", rx.FitWarning)
    rows = {"speed": speed, "coverage": coverage}[options.table](options)
    print(pd.DataFrame(rows).to_string(index=False, float_format="{:.3g}".format))
