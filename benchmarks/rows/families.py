"""A fit in each family, with search and standard errors, against one start of a peer.

There are three states. R's HiddenMarkov needs starting values, and gets those of the data's thirds.
"""

from functools import partial
from typing import ClassVar

import numpy as np
import pandas as pd
import problems
import rscript
from harness import Race, row
from hmmlearn import hmm
from scipy import stats

import regimix as rx

SHORT, LONG = 1000, 50_000


class Weibull(rx.CustomFamily):
    name = "a user's own (Weibull)"
    supports: ClassVar = {"shape": "positive", "scale": "positive"}

    @staticmethod
    def log_density(y, shape, scale):
        log_z = np.log(y) - np.log(scale)
        return np.log(shape / scale) + (shape - 1) * log_z - np.exp(shape * log_z)

    @staticmethod
    def rough(y):
        return 1.0, y.mean()

    @staticmethod
    def law(shape, scale):
        return stats.weibull_min(shape, scale=scale)


def emissions(rng):
    rising = rng.uniform(2.5, 3.5, 3).cumprod()
    shares = np.array([0.2, 0.5, 0.8]) + rng.uniform(-0.05, 0.05, 3)
    labels = rx.Categorical(0.5 * np.eye(3).repeat(2, axis=1) / 2 + rng.dirichlet([5] * 6, 3) / 2)
    gamma, turns = rx.Gamma(rising, rising / 2), rx.VonMises(7 * shares - 3.5, 4)
    families = [
        rx.Poisson(rising / 2),
        rx.Binomial(shares, 15),
        rx.NegBinomial(rising, 0.2),
        labels,
        rx.Normal(8 * shares, 1),
        rx.Student(10 * shares, 1, 5),
        rx.Exponential(1 / rising**1.5),
        gamma,
        rx.LogNormal(np.log(rising), 0.45),
        rx.Beta(shares, 15),
        turns,
        rx.ZeroInflated(rx.Poisson(rising), 0.2),
        rx.ZeroInflated(rx.NegBinomial(rising, 0.2), 0.2),
        rx.ZeroInflated(gamma, 0.2),
        rx.ZeroInflated(rx.Student(10 * shares, 1, 5), 0.2),
        Weibull(2.5, rising),
    ]
    dicts = {
        "normal and categorical": {"x": rx.Normal(6 * shares, 1), "label": labels},
        "gamma and vonmises": {"step": gamma, "angle": turns},
    }
    return {family.name: family for family in families} | dicts


HIDDEN_MARKOV = """
y <- read.csv(given[1])$y
thirds <- split(sort(y), cut(seq_along(y), 3))
m <- sapply(thirds, mean) + 0.01; v <- rep(var(y) / 4, 3)
model <- dthmm(y, diag(0.85, 3) + 0.05, rep(1 / 3, 3), {})
work <- function() BaumWelch(model, bwcontrol(prt = FALSE, tol = 0.01, posdiff = FALSE))
"""
STARTS = {
    "poisson": "'pois', list(lambda = m)",
    "binomial": "'binom', list(prob = m / 15.1), list(size = rep(15, length(y)))",
    "normal": "'norm', list(mean = m, sd = sqrt(v))",
    "exponential": "'exp', list(rate = 1 / m)",
    "gamma": "'gamma', list(rate = 2 / m, shape = rep(2, 3))",
    "lognormal": "'lnorm', list(meanlog = log(m), sdlog = rep(sd(log(y)) / 2, 3))",
    "beta": "'beta', list(shape1 = 8 * m, shape2 = 8 * (1 - m))",
}
DEPMIX = """
rows <- read.csv(given[1])
rows$label <- factor(rows$label)
model <- depmix(list(x ~ 1, label ~ 1), rows, 3, family = list(gaussian(), multinomial("identity")))
work <- function() {
  set.seed(0)
  capture.output(fit(model, emcontrol = em.control(tol = 0.01, crit = "absolute")))
}
"""
HMMLEARN = {"poisson": hmm.PoissonHMM, "normal": hmm.GaussianHMM, "categorical": hmm.CategoricalHMM}


def peers_for(name, y, folder):
    """All stop when a step gains less than 0.01, which is hmmlearn's default."""
    peers, path = {}, folder / "rows.csv"
    pd.DataFrame(y if y.ndim == 2 else {"y": y}).to_csv(path)
    if name in HMMLEARN:
        start = partial(HMMLEARN[name], 3, n_iter=100, random_state=0, implementation="scaling")
        peers["hmmlearn"] = lambda: start().fit(y[:, None])
    if name in STARTS:
        peers |= rscript.call("HiddenMarkov", HIDDEN_MARKOV.format(STARTS[name]), path)
    if name == "normal and categorical" and len(y) == SHORT:  # it takes over a minute on more
        peers |= rscript.call("depmixS4", DEPMIX, path)
    return peers


def fit(rng, folder, kind, n_rows, exposed=False):
    emission = emissions(rng)[kind]
    truth = rx.HMM(emission, problems.chain(rng, 3, rng.uniform(0.85, 0.97, 3)))
    sizes = {"exposure": rng.uniform(0.5, 2, n_rows)} if exposed else {}
    sizes |= {"trials": 15} if kind == "binomial" else {}
    y, _ = truth.simulate(n_rows, rng, **sizes)
    family = {key: f.name for key, f in emission.items()} if isinstance(emission, dict) else kind

    def beats_the_truth(fit):
        assert fit.converged
        assert fit.loglik >= truth.loglik(y, **sizes)

    peers = {} if exposed or n_rows > LONG else peers_for(kind, y, folder)
    return Race(partial(rx.fit_hmm, y, family, 3, **sizes), peers, beats_the_truth)


# A row goes before those of its function that came earlier.
for name in "zero-inflated gamma", "vonmises", "gamma", "categorical":
    row(f"{name}, 10⁷ rows (80 MB)", kind=name, n_rows=10**7)(fit)
for n_rows in LONG, SHORT:
    row(
        f"negbinomial with exposure, {n_rows:,} rows",
        kind="negbinomial",
        n_rows=n_rows,
        exposed=True,
    )(fit)
    for name in reversed(emissions(np.random.default_rng(0))):
        row(f"{name}, {n_rows:,} rows", kind=name, n_rows=n_rows)(fit)
