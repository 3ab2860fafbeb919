"""Time `fit_mixture` beside scikit-learn and, if Rscript is on the path, flexmix.

python benchmarks/mixtures.py [--fields 10000] [--rows 1000000] [--flexmix-fields 500]
"""

import argparse
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.mixture import GaussianMixture

import regimix as rx

FLEXMIX = """
suppressMessages(library(flexmix)); set.seed(0)
d <- read.csv(commandArgs(TRUE)[1]); y <- as.matrix(d[, -1])
seconds <- system.time(
  fit <- flexmix(y ~ 1 | field, data = d, k = 8, model = FLXMCmvnorm(diagonal = FALSE))
)[["elapsed"]]
cat(seconds, format(logLik(fit), digits = 12))
"""


def model(n_classes, n_columns, rng, apart=3.0):
    """Classes with covariances of their own, whose means have this standard deviation."""
    roots = rng.normal(size=(n_classes, n_columns, 2 * n_columns)) / np.sqrt(2 * n_columns)
    emission = rx.MVNormal(rng.normal(0, apart, (n_classes, n_columns)), roots @ roots.mT)
    return rx.Mixture(emission, rng.dirichlet([5] * n_classes))


def scene(n_fields, seed=0):
    """Fields of 1 to 399 pixels, with 6 bands and 8 classes."""
    rng = np.random.default_rng(seed)
    truth = model(8, 6, rng)
    return truth, *truth.simulate(rng.integers(1, 400, n_fields), rng)[:2]


def timed(job, repeats=1):
    """The least seconds, and the result."""
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        result = job()
        times.append(time.perf_counter() - began)
    return min(times), result


def show(task, seconds, ours, remark=""):
    print(f"| {task} | {seconds:.3f} | {seconds / ours:.1f} | {remark} |", flush=True)


def grouped(n_fields):
    truth, pixels, fields = scene(n_fields)
    ours, fit = timed(lambda: rx.fit_mixture(pixels, "mvnormal", 8, groups=fields), 5)
    above = fit.loglik - truth.loglik(pixels, groups=fields)
    show(f'{len(pixels):,} pixels: "mvnormal"', ours, ours, f"{above:+.0f} beside the truth")
    show(
        "the default family",
        timed(lambda: rx.fit_mixture(pixels, None, 8, groups=fields), 3)[0],
        ours,
    )

    def on_means():
        means = pd.DataFrame(pixels).groupby(fields).mean()
        return GaussianMixture(8, n_init=10, random_state=0).fit(means)

    show("pandas' means, then scikit-learn, 10 starts", timed(on_means, 3)[0], ours)
    seconds, peer = timed(lambda: GaussianMixture(8, random_state=0).fit(pixels))
    show("scikit-learn on the pixels, 1 start", seconds, ours, f"{peer.n_iter_} iterations")


def ungrouped(n_rows, n_classes, n_columns):
    rng = np.random.default_rng(1)
    rows = model(n_classes, n_columns, rng).simulate(n_rows, rng)[0]
    ours, fit = timed(lambda: rx.fit_mixture(rows, "mvnormal", n_classes), 2)
    show(f"{n_rows:,} rows, {n_columns} columns, {n_classes} classes", ours, ours)
    seconds, peer = timed(lambda: GaussianMixture(n_classes, random_state=0).fit(rows))
    below = peer.score(rows) * n_rows - fit.loglik
    show("scikit-learn, 1 start", seconds, ours, f"{below:+.1f} beside ours")


def flexmix(n_fields):
    _, pixels, fields = scene(n_fields)
    ours, fit = timed(lambda: rx.fit_mixture(pixels, "mvnormal", 8, groups=fields), 5)
    show(f'{len(pixels):,} pixels: "mvnormal"', ours, ours)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "pixels.csv")
        pd.DataFrame(pixels, pd.Index(fields, name="field")).to_csv(path)
        printed = subprocess.check_output(["Rscript", "-e", FLEXMIX, path], text=True)
    seconds, loglik = map(float, printed.split())
    show("flexmix, 1 start", seconds, ours, f"{loglik - fit.loglik:+.0f} beside ours")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fields", type=int, default=10_000)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--flexmix-fields", type=int, default=1000)
    sizes = parser.parse_args()
    print("| Task | Seconds | Times ours | Log-likelihood, or work |\n|---|--:|--:|---|")
    grouped(sizes.fields)
    ungrouped(sizes.rows, 8, 6)
    ungrouped(sizes.rows, 3, 2)
    if shutil.which("Rscript"):
        flexmix(sizes.flexmix_fields)
