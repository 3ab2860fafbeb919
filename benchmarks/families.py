"""Time one pass of each family against the normal's.

A pass is the exact forward and backward recursions on one thread. "score" gives the log-likelihood
and its gradient, as an EM step needs; "information" adds the observed information.
"""

import argparse
import time
import warnings
from typing import ClassVar

import numpy as np
from problems import chain

import regimix as rx
from regimix.data import as_columns
from regimix.engines import Threads
from regimix.models.likelihood import Likelihood
from regimix.models.passes import Passes
from regimix.models.series import Series


class NumPyNormal(rx.CustomFamily):
    name = "normal, as a user's own"
    supports: ClassVar = {"mean": "real", "sd": "positive"}
    draw, rough = rx.Normal.draw, rx.Normal.rough

    @staticmethod
    def log_density(y, mean, sd):
        return -0.5 * ((y - mean) / sd) ** 2 - np.log(sd * np.sqrt(2 * np.pi))


def families(r):
    rising, shares = 3.0 ** np.arange(r), (np.arange(r) + 0.5) / r
    gamma, counts = rx.Gamma(rising, rising / 2), rx.NegBinomial(2 * rising, 0.2)
    return [
        rx.Normal(2.5 * np.arange(r), 1),
        rx.Poisson(rising),
        rx.Binomial(shares, 20),
        counts,
        rx.Exponential(1 / rising**2),
        gamma,
        rx.LogNormal(np.log(rising), 0.4),
        rx.Beta(shares, 20),
        rx.VonMises(6 * shares - 3, 4),
        rx.Student(3 * np.arange(r), 1, 5),
        rx.ZeroInflated(gamma, 0.2),
        rx.ZeroInflated(rx.Student(3 * np.arange(r), 1, 5), 0.2),
        rx.ZeroInflated(rx.Poisson(2 * rising), 0.2),
        rx.ZeroInflated(counts, 0.2),
        NumPyNormal(2.5 * np.arange(r), 1),
    ]


def fastest(function, budget=0.15):
    """The best of at least two runs, since the first may compile."""
    times = []
    while len(times) < 2 or sum(times[1:]) < budget:
        start = time.process_time()
        function()
        times.append(time.process_time() - start)
    return min(times)


def timings(family, n_rows, exposure=None):
    model = rx.HMM(family, chain(np.random.default_rng(0), family.n_states, 0.9))
    y, _ = model.simulate(n_rows, exposure=exposure)
    series = Series.read(family, as_columns(y, exposure=exposure), None)
    likelihood = Likelihood(model.layout, Passes(series, None, Threads(1), reuse=True))
    options = {"trials": getattr(family, "trials", None), "exposure": exposure, "threads": 1}
    return np.array(
        [
            fastest(lambda: likelihood.scores(model.point[None])),
            fastest(lambda: likelihood.evaluate(model.point, missing=True)),
            fastest(lambda: rx.fit_hmm(y, family.name, family.n_states, **options), budget=0),
        ]
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--states", type=int, default=2)
    n_rows, n_states = vars(parser.parse_args()).values()
    warnings.simplefilter("ignore", rx.FitWarning)

    uneven = np.random.default_rng(0).uniform(0.5, 2, n_rows)
    cases = [(family.name, family, None) for family in families(n_states)]
    cases += [(f"{n}, with exposure", f, uneven) for n, f, _ in cases if f.takes == "exposure"]
    rounds = [[timings(f, n_rows, exposure) for _, f, exposure in cases] for _ in range(2)]
    best = np.min(rounds, axis=0) * [1e9 / n_rows, 1e9 / n_rows, 1]
    print("| Family | Score, ns a row | With information, ns a row | Whole fit, s |")
    print("|---|---|---|---|")
    for (name, _, _), row in zip(cases, best, strict=True):
        cells = (f"{x:.3g} ({x / normal:.1f}×)" for x, normal in zip(row, best[0], strict=True))
        print(f"| {name} | {' | '.join(cells)} |")
