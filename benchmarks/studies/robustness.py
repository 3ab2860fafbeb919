"""Fit random small problems of every family, and let SciPy try to improve each converged fit.

A problem has 20 to 400 rows and 1 to 3 states. Some have a state too many, gaps, an outlier,
rounded values, odd units or many short sequences. A quarter are mixtures.
"""

import argparse
import time
import warnings
from collections import Counter
from concurrent.futures import ProcessPoolExecutor

import numpy as np
from scipy import optimize, special

import regimix as rx


def emission(name, r, rng):
    def within(low, high):
        return np.exp(rng.uniform(np.log(low), np.log(high), r))

    scale, shares = 10 ** rng.uniform(-6, 6), rng.uniform(0.05, 0.95, r)
    place = scale * (rng.uniform(1, 4, r).cumsum() + rng.choice([0, 0, 1e6]))
    return {
        "poisson": lambda: rx.Poisson(within(0.05, 50)),
        "negbinomial": lambda: rx.NegBinomial(within(0.5, 100), within(0.02, 2)),
        "binomial": lambda: rx.Binomial(shares, int(rng.integers(2, 40))),
        "categorical": lambda: rx.Categorical(rng.dirichlet([0.7] * rng.integers(2, 6), r)),
        "exponential": lambda: rx.Exponential(scale * within(0.1, 10)),
        "normal": lambda: rx.Normal(place, scale * within(0.5, 2)),
        "student": lambda: rx.Student(place, scale * within(0.5, 2), within(2, 30)),
        "gamma": lambda: rx.Gamma(mean := scale * within(0.1, 10), mean * within(0.2, 1.3)),
        "lognormal": lambda: rx.LogNormal(np.log(scale * within(0.1, 10)), within(0.2, 1)),
        "beta": lambda: rx.Beta(shares, within(5, 60)),
        "vonmises": lambda: rx.VonMises(rng.uniform(-3, 3, r), within(0.5, 20)),
        "zero-inflated gamma": lambda: rx.ZeroInflated(emission("gamma", r, rng), shares / 2),
        "zero-inflated poisson": lambda: rx.ZeroInflated(rx.Poisson(within(1, 30)), shares / 2),
        "mvnormal": lambda: rx.MVNormal(
            np.c_[place, rng.permutation(place)], scale**2 * np.array([[1, 0.5], [0.5, 2]])
        ),
    }[name]()


FAMILIES = [
    "poisson",
    "negbinomial",
    "binomial",
    "categorical",
    "exponential",
    "normal",
    "student",
    "gamma",
    "lognormal",
    "beta",
    "vonmises",
    "zero-inflated gamma",
    "zero-inflated poisson",
    "mvnormal",
]


def problem(seed):
    """The function that fits it, its arguments, and those that describe the rows."""
    rng, family = np.random.default_rng([8, seed]), FAMILIES[seed % len(FAMILIES)]
    r, n, stay = rng.integers(1, 4), round(20 * 20 ** rng.random()), rng.uniform(0, 0.95)
    chain = stay * np.eye(r) + (1 - stay) * rng.dirichlet([1.0] * r, r)
    model = rx.HMM(emission(family, r, rng), chain)
    y, states = model.simulate(n, rng)
    y, rows = y.astype(float), {"trials": model.emission.trials} if family == "binomial" else {}
    if family in ("normal", "student", "mvnormal") and rng.random() < 0.15:
        y = np.round(y / (y.std() / 20)) * (y.std() / 20)
    if family in ("poisson", "negbinomial", "normal", "student", "gamma") and rng.random() < 0.15:
        y[rng.integers(n)] = y.max() + np.ptp(y)
    if rng.random() < 0.2:
        y[rng.random(y.shape) < 0.15] = np.nan
    arguments = y, family, int(r + (rng.random() < 0.2))
    if rng.random() < 0.25:  # a group is part of a stay
        stays = np.cumsum((np.diff(states, prepend=0) != 0) | (np.arange(n) % 5 == 0))
        return rx.fit_mixture, arguments, rows | ({"groups": stays} if rng.random() < 0.6 else {})
    if rng.random() < 0.25:
        rows["sequences"] = np.cumsum(rng.random(n) < 0.1)
    return rx.fit_hmm, arguments, rows


def further_gain(fit, y, rows):
    """By L-BFGS-B on the model's own log-likelihood, from just off the estimate."""
    parameters, point = fit.model.parameters(), fit.model.point
    support = np.array([parameter.support for parameter in parameters])
    row = np.unique([f"{p.kind}{p.state}" for p in parameters], return_inverse=True)[1]
    unit = np.where(fit.se > 0, fit.se, abs(point) / 1e3)
    logs, logits = (
        np.log(np.maximum(point, 1e-6 * (point == 0))),
        special.logit(point.clip(1e-6, 1 - 1e-6)),
    )

    def cost(x):
        values = np.select(
            [support == "real", support == "unit"],
            [point + unit * x, special.expit(logits + x / 3)],
            np.exp(logs + x / 3),
        )
        values /= np.where(support == "probability", np.bincount(row, values)[row], 1)
        try:
            model = fit.model.from_description(fit.model.with_point(values).describe())  # checked
            return min(fit.loglik - model.loglik(y, **rows), 1e6)
        except (ValueError, np.linalg.LinAlgError):
            return 1e6

    options = {"maxfun": 8 * len(point), "maxls": 4, "eps": 1e-5}
    bounds = [(-1, 1)] * len(point)
    return -optimize.minimize(
        cost, 0 * point, method="L-BFGS-B", bounds=bounds, options=options
    ).fun


def outcome(seed):
    function, arguments, rows = problem(seed)
    began = time.process_time()
    try:
        fit = function(*arguments, **rows, threads=1)
        seconds = time.process_time() - began
        fit.summary()
    except ValueError as error:
        return "refused" if type(error) is ValueError else "crashed", str(error), 0.0
    except Exception as error:
        return "crashed", repr(error), 0.0
    if not np.isfinite([*fit.params, fit.loglik]).all():
        return "NaN", "", seconds
    if not fit.converged:
        return "not converged", " ".join(fit.warnings), seconds
    with np.errstate(all="ignore"):
        gain = further_gain(fit, arguments[0], rows)
    return "improved" if gain > 0.01 else "converged", f"by {gain:.3f}", seconds


def quiet():
    warnings.simplefilter("error")
    warnings.simplefilter("ignore", rx.FitWarning)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first", type=int, default=0, help="the first problem's seed")
    parser.add_argument("--count", type=int, default=2000)
    parser.add_argument("--processes", type=int)
    options = parser.parse_args()
    seeds, counts, slowest = range(options.first, options.first + options.count), Counter(), 0.0
    with ProcessPoolExecutor(options.processes, initializer=quiet) as pool:
        for seed, (kind, detail, seconds) in zip(seeds, pool.map(outcome, seeds), strict=True):
            counts[kind] += 1
            slowest = max(slowest, seconds)
            if kind != "converged":
                function, (y, family, states), rows = problem(seed)
                print(
                    seed,
                    function.__name__,
                    family,
                    states,
                    len(y),
                    *rows,
                    f"| {kind}: {detail}",
                    flush=True,
                )
    print(dict(counts), f"Slowest fit, with any compiling: {slowest:.1f} s")


if __name__ == "__main__":
    main()
