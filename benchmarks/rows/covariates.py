"""Covariates."""

from functools import partial

import numpy as np
import pandas as pd
import rscript
from harness import Race, command, row, script
from scipy.special import expit
from statsmodels.tsa.regime_switching.markov_regression import MarkovRegression

import regimix as rx

FORMULAS = {
    "moves": {"transition": "~ x"},
    "mean": {"mean": "~ z"},
    "lag": {"mean": "~ lag(y)"},
    "both": {"transition": "~ x", "mean": "~ z"},
}
# One EM run, with no standard errors.
DEPMIX = """
rows <- read.csv(given[1])
set.seed(1)
work <- function() fit(depmix(y ~ 1, rows, 2, ~x), verbose = FALSE)
"""
STATSMODELS = """
import sys, pandas as pd
from statsmodels.tsa.regime_switching.markov_regression import MarkovRegression
rows = pd.read_csv(sys.argv[1])
print(MarkovRegression(rows.y, 2, exog=rows.z, switching_variance=True).fit().summary())
"""


def simulated(rng, n, kind):
    """Two normal states. x drives the moves, and z or the last value shifts the means."""
    x, z, noise = rng.standard_normal((3, n))
    slopes = rng.uniform(0.5, 1.2, 2) * [1, -1] * ("transition" in FORMULAS[kind])
    leaving = expit(rng.uniform(-3, -1.5, 2) + np.outer(x, slopes))
    effects = rng.uniform(-1, 1, 2) * (kind in ("mean", "both"))
    means = np.outer(z, effects) + np.array([0, rng.uniform(2.5, 3.5)])
    memory = rng.uniform(0.2, 0.7) * (kind == "lag")
    switches, values = rng.random((n, 1)) < leaving, means + noise[:, None]
    y, states, state = [0.0], [], 0
    for switch, value in zip(switches.tolist(), values.tolist(), strict=True):
        y.append(value[state] + memory * y[-1])
        states.append(state)
        state ^= switch[state]
    return pd.DataFrame({"y": y[1:], "x": x, "z": z, "state": states})


def fitted(rows, kind):
    return rx.fit_hmm(rows.y, "normal", 2, data=rows, formulas=FORMULAS[kind])


def markov_regression(rows, kind):
    """Its moves are driven by the row that they lead to."""
    y, x, z = rows[["y", "x", "z"]].to_numpy().T
    if kind == "lag":
        return MarkovRegression(y[1:], 2, exog=y[:-1], switching_variance=True)
    driving = np.c_[np.ones(len(x)), np.roll(x, 1)] if kind != "mean" else None
    z = z if kind != "moves" else None
    return MarkovRegression(y, 2, exog=z, exog_tvtp=driving, switching_variance=True)


@row("Fit with `transition ~ x`, 200 rows", kind="moves", n=200)
@row("Fit with `transition ~ x`, 5,000 rows", kind="moves", n=5000)
@row("Fit with `mean ~ z`, 100 rows", kind="mean", n=100)
@row("Fit with `mean ~ z`, 10,000 rows", kind="mean", n=10_000)
@row("Fit with `mean ~ lag(y)`, 200 rows", kind="lag", n=200)
@row("Fit with `mean ~ lag(y)`, 5,000 rows", kind="lag", n=5000)
@row("Fit with `mean ~ lag(y)`, 10⁶ rows", kind="lag", n=10**6)
@row("Fit with both formulas, 2,000 rows", kind="both", n=2000)
@row("Fit with both formulas, 10⁶ rows", kind="both", n=10**6)
def fitting(rng, folder, kind, n):
    """Each peer climbs from one start. At 10⁶ rows they take minutes."""
    rows = simulated(rng, n, kind)
    peers = {"statsmodels": lambda: markov_regression(rows, kind).fit()} if n < 10**6 else {}
    if kind == "moves":
        rows.to_csv(folder / "rows.csv")
        peers |= rscript.call("depmixS4", DEPMIX, folder / "rows.csv")

    def check(fit):
        assert fit.converged
        assert (fit.decode() == rows.state).mean() > 0.75

    return Race(partial(fitted, rows, kind), peers, check)


@row("`loglik` with both formulas, 100 rows", method="loglik", n=100)
@row("`loglik` with both formulas, 10⁶ rows", method="loglik", n=10**6)
@row("`smooth` with both formulas, 100 rows", method="smooth", n=100)
@row("`smooth` with both formulas, 10⁶ rows", method="smooth", n=10**6)
@row("`decode` with both formulas, 10⁶ rows", method="decode", n=10**6)
def using(rng, folder, method, n):
    """On new data, which both sides take from a frame. The peer's nearest to `decode` smooths."""
    rows = simulated(rng, max(n, 2000), "both")
    model, rows = fitted(rows[:2000], "both").model, rows[:n]
    (leaving, returning), mean = model.coefficients, model.emission.mean
    point = np.r_[np.c_[-leaving, returning].ravel(), mean.T.ravel(), model.emission.sd**2]

    def peer():
        built = markov_regression(rows, "both")
        if method == "loglik":
            return built.loglike(point)
        smoothed = built.smooth(point, return_raw=True).smoothed_marginal_probabilities.T
        return smoothed if method == "smooth" else smoothed.argmax(axis=1)

    def check(result):
        """The two take the first state's law from different rows."""
        if method == "loglik":
            assert abs(result - peer()) < 5
        else:
            assert np.isclose(result[20:], peer()[20:], atol=1e-4).mean() > 0.97

    return Race(partial(getattr(model, method), rows.y, data=rows), {"statsmodels": peer}, check)


@row("`effects`, 61 values", kind="both", method="effects", n=61)
@row("`forecast` with both formulas, 100 steps", kind="both", method="forecast", n=100)
@row("`forecast` with `lag(y)`, 100 steps", kind="lag", method="forecast", n=100)
@row("`simulate` with both formulas, 10⁵ rows", kind="both", method="simulate", n=10**5)
@row("`simulate` with `lag(y)`, 10⁴ rows", kind="lag", method="simulate", n=10**4)
def without_peers(rng, folder, kind, method, n):
    fit, plan = fitted(simulated(rng, 2000, kind), kind), simulated(rng, n, kind)[["x", "z"]]
    ours = {
        "effects": lambda: fit.effects("x").loc["transition[0,1]"],
        "forecast": lambda: fit.forecast(n, future_data=plan)["mean"],
        "simulate": lambda: fit.model.simulate(n, data=plan)[0],
    }[method]
    return Race(
        ours, {}, lambda result: np.testing.assert_array_equal(np.isfinite(result).sum(0), n)
    )


@row("`regimix hmm --formula`, 200 rows", n=200)
@row("`regimix hmm --formula`, 10,000 rows", n=10_000)
def through_the_command(rng, folder, n):
    simulated(rng, n, "mean").to_csv(path := folder / "rows.csv", index=False)
    options = "--column", "y", "--family", "normal", "--states", 2, "--formula", "mean ~ z"
    ours, peers = command("hmm", path, *options), {"statsmodels": script(STATSMODELS, path)}
    return Race(ours, peers, lambda text: text.index("mean[1,z]"))
