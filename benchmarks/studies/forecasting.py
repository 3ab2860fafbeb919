"""Are forecasts, residuals and their check calibrated?"""

import argparse
import warnings

import numpy as np
import pandas as pd
from scipy import stats

import regimix as rx

CHAIN = [[0.95, 0.05], [0.1, 0.9]]
CONTINUOUS = [
    rx.Normal([0, 3], [1, 1.5]),
    rx.Student([0, 3], [1, 1.5], [4, 8]),
    rx.Exponential([2, 0.3]),
    rx.Gamma([1, 5], [1, 2]),
    rx.LogNormal([0, 2], [0.5, 0.8]),
    rx.Beta([0.2, 0.7], [8, 5]),
    rx.VonMises([0, 2], [4, 1]),
]
WITH_ATOMS = [
    rx.Poisson([2, 7]),
    rx.NegBinomial([2, 9], [0.3, 0.1]),
    rx.Binomial([0.2, 0.6], 10),
    rx.Categorical([[0.7, 0.2, 0.1], [0.1, 0.2, 0.7]]),
    rx.ZeroInflated(rx.Gamma([1, 5], [1, 2]), [0.3, 0.05]),
]
NORMAL, POISSON = rx.HMM(CONTINUOUS[0], CHAIN), rx.HMM(WITH_ATOMS[0], CHAIN)


def covers(table, later, circular):
    lower, upper = table["lower"].to_numpy(), table["upper"].to_numpy()
    later = lower + (later - lower) % (2 * np.pi) if circular else later
    return (lower <= later) & (later <= upper)


def true_model(runs):
    """Residuals of 200,000 rows, and 95% intervals after 20 rows of each of 20 * `runs` series."""
    for family in CONTINUOUS + WITH_ATOMS:
        model, count = rx.HMM(family, CHAIN), 20 * runs
        z = model.residuals(model.simulate(200_000)[0])
        y = model.simulate(count * 25, seed=1)[0].reshape(count, 25)
        table = model.forecast(y[:, :20].ravel(), 5, sequences=np.arange(count).repeat(20))
        covered = covers(table, y[:, 20:].ravel(), family.name == "vonmises")
        shares = covered.reshape(count, 5).mean(axis=0)
        yield {
            "family": family.name,
            "mean": z.mean(),
            "sd": z.std(),
            "lag 1": np.corrcoef(z[1:], z[:-1])[0, 1],
            "KS p": stats.kstest(z, "norm").pvalue,
            "covered, 1 step": shares[0],
            "5 steps": shares[4],
        }


def alarms(runs):
    """How often the check finds fault: with the true model, and with a fit of two states."""
    three = rx.HMM(rx.Poisson([2, 7, 14]), np.eye(3) * 0.85 + 0.05)
    cases = [("normal", NORMAL, "normal"), ("Poisson", POISSON, "poisson")]
    cases += [("three Poisson states", three, "poisson")]
    cases += [("negative binomial as Poisson", rx.HMM(WITH_ATOMS[1], CHAIN), "poisson")]
    for name, truth, family in cases:
        for n in (50, 200, 2000):
            series = [truth.simulate(n, seed)[0] for seed in range(runs)]
            fits = (rx.fit_hmm(y, family, 2) for y in series[: runs // 5])
            yield {
                "data": name,
                "rows": n,
                "true model": np.mean([not truth.check(y).ok for y in series]),
                "fit": np.mean([not fit.check().ok for fit in fits]),
            }


def fitted_model(runs):
    """The true probability of a fit's 95% interval five steps on, averaged over series."""
    for n in (40, 100, 400):
        shares = []
        for seed in range(runs // 5):
            y = NORMAL.simulate(n, seed)[0]
            fit, truth = rx.fit_hmm(y, "normal", 2), NORMAL.predictive(y, 5)
            if fit.converged:
                tables = (fit.forecast(5, draws=draws) for draws in (0, 100))
                ends = (truth.cdf(table.iloc[4, 1:3].to_numpy()).iloc[4] for table in tables)
                shares.append([np.diff(pair)[0] for pair in ends])
        yield {"rows": n, **dict(zip(["estimate", "100 draws"], np.mean(shares, 0), strict=True))}


def main():
    studies = {study.__name__: study for study in (true_model, alarms, fitted_model)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=studies)
    parser.add_argument("--runs", type=int, default=1000)
    options = parser.parse_args()
    warnings.simplefilter("ignore", rx.FitWarning)
    rows = studies[options.study](options.runs)
    print(pd.DataFrame(rows).to_string(index=False, float_format="{:.3f}".format))


if __name__ == "__main__":
    main()
