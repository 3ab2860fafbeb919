"""Time `regimix.estimators` beside hmmlearn's classes, by the same calls. Prints a table."""

import logging
from functools import partial

import numpy as np
import problems
from hmmlearn import hmm
from speed import heading, median_seconds, report

from regimix import estimators

logging.getLogger("hmmlearn").setLevel(logging.ERROR)
N_STATES = 3


def truths(rng):
    emissions = {
        "GaussianHMM": {"means_": rng.normal(0, 2, (N_STATES, 2)), "covars_": np.ones((3, 2))},
        "PoissonHMM": {"lambdas_": np.array([[2.0], [6.0], [12.0]])},
        "CategoricalHMM": {"emissionprob_": rng.dirichlet(np.ones(6), N_STATES)},
    }
    chain = {"startprob_": np.full(N_STATES, 1 / 3), "transmat_": problems.chain(rng, 3, 0.9)}
    for name, emission in emissions.items():
        pair = (
            getattr(estimators, name)(N_STATES),
            getattr(hmm, name)(N_STATES, implementation="scaling"),
        )
        for model in pair:
            for attribute, value in (chain | emission).items():
                setattr(model, attribute, value)
        yield name, *pair


def main():
    models = list(truths(np.random.default_rng(0)))
    heading("`fit`", "Rows", "regimix", "hmmlearn, one start (its shortfall in log-likelihood)")
    for name, truth, _ in models:
        for n in (1000, 100_000):
            X, _ = truth.sample(n, random_state=0)
            ours = type(truth)(N_STATES)
            peer = partial(getattr(hmm, name), N_STATES, n_iter=100, implementation="scaling")
            seconds = median_seconds(
                partial(ours.fit, X),
                lambda X=X, peer=peer: peer(random_state=0).fit(X),
                rounds=3,
                repeat=1,
            )
            short = ours.score(X) - peer(random_state=0).fit(X).score(X)
            report([f"`{name}`", f"{n:,}"], seconds[0], (seconds[1], f" ({short:,.1f})"))
    heading("100,000 rows", "Method", "regimix", "hmmlearn")
    for name, ours, peer in models:
        X, _ = ours.sample(100_000, random_state=0)
        for method in ("score", "predict", "decode", "predict_proba"):
            calls = (partial(getattr(model, method), X) for model in (ours, peer))
            seconds = median_seconds(*calls, rounds=5, repeat=3)
            report([f"`{name}`", f"`{method}`"], seconds[0], seconds[1:])


if __name__ == "__main__":
    main()
