"""Many states and many columns."""

import time
from functools import cache, partial

import numpy as np
import problems
from harness import Race, Seconds, row
from hmmlearn.hmm import GaussianHMM

import regimix as rx

MAX_ITER = 100
REACHED = 1.0  # a peer that ends this close to our log-likelihood has reached the maximum
PEER_SECONDS = 8.0  # no further start begins after this long


def correlated(rng, n_states, n_columns, apart, diagonal=False):
    """States with covariances of their own, whose means lie about `apart` deviations apart."""
    loadings = rng.normal(size=(n_columns, n_columns))
    loadings = loadings + 0.3 * rng.normal(size=(n_states, n_columns, n_columns))
    cov = (loadings @ loadings.mT / n_columns + np.eye(n_columns)) / 2
    mean = rng.normal(size=(n_states, n_columns)) * apart / np.sqrt(2 * n_columns)
    emission = rx.MVNormal(mean, cov * np.eye(n_columns) if diagonal else cov, diagonal=diagonal)
    return rx.HMM(emission, problems.chain(rng, n_states, rng.uniform(0.85, 0.97, n_states)))


def gaussian_hmm(model, **options):
    form = "diag" if getattr(model.emission, "diagonal", True) else "full"
    return GaussianHMM(model.n_states, form, implementation="scaling", **options)


def fit_race(model, y, n_iter=MAX_ITER):
    """Beside hmmlearn's quickest start that reaches the maximum or, failing that, its quickest.

    With fewer than MAX_ITER iterations, the time of a start that is cut short is scaled up.
    """
    form = {"covariance": "diagonal"} if getattr(model.emission, "diagonal", False) else {}
    from_truth = rx.fit_hmm(y, start=model).loglik

    def check(fit):
        assert fit.converged
        assert fit.loglik > from_truth - 0.01, f"{from_truth - fit.loglik:.2f} below the best known"

    @cache
    def peer():
        runs = []
        while len(runs) < 3 and sum(seconds for _, seconds in runs) < PEER_SECONDS:
            began = time.perf_counter()
            start = gaussian_hmm(model, n_iter=n_iter, random_state=len(runs))
            monitor = start.fit(y.reshape(len(y), -1)).monitor_
            scale = MAX_ITER / n_iter if monitor.iter == n_iter else 1
            missed = monitor.history[-1] < from_truth - REACHED
            runs.append((missed, (time.perf_counter() - began) * scale))
        return Seconds(min(runs)[1])

    name = "hmmlearn" if n_iter == MAX_ITER else f"hmmlearn, scaled from {n_iter} iterations"
    ours = partial(rx.fit_hmm, y, model.emission.name, model.n_states, **form)
    return Race(ours, {name: peer}, check)


@row("Fit, 16 states, 10⁵ rows", n_states=16, n_rows=10**5)
@row("Fit, 32 states, 20,000 rows", bar=5, n_states=32, n_rows=20_000)
@row("Fit, 32 states, 10⁵ rows", bar=5, n_states=32, n_rows=10**5)
@row("Fit, 32 states, 10⁶ rows", bar=5, n_states=32, n_rows=10**6, n_iter=4)
def many_states(rng, folder, n_states, n_rows, n_iter=MAX_ITER):
    model = problems.ordinary(rng, n_states)
    return fit_race(model, model.simulate(n_rows, rng)[0], n_iter)


@row("Fit, 3 columns, 4 states, 10⁵ rows", n_columns=3, n_rows=10**5, apart=4)
@row("Fit, 10 columns, 4 states, 10⁵ rows", n_columns=10, n_rows=10**5, apart=5)
@row("Fit, 30 columns, diagonal, 10⁵ rows", n_columns=30, n_rows=10**5, apart=8, diagonal=True)
@row("Fit, 30 columns, 20,000 rows", bar=5, n_columns=30, n_rows=20_000, apart=8)
@row("Fit, 30 columns, 10⁵ rows", bar=5, n_columns=30, n_rows=10**5, apart=8)
@row("Fit, 30 columns, overlapping, 10⁵ rows", bar=5, n_columns=30, n_rows=10**5, apart=3)
@row("Fit, 30 columns, 10⁶ rows", bar=5, n_columns=30, n_rows=10**6, apart=8)
def many_columns(rng, folder, n_rows, **shape):
    model = correlated(rng, 4, **shape)
    return fit_race(model, model.simulate(n_rows, rng)[0])


@row("`loglik`, 30 columns, 10⁵ rows", ours="loglik", theirs="score")
@row("`smooth`, 30 columns, 10⁵ rows", ours="smooth", theirs="predict_proba")
@row("`decode`, 30 columns, 10⁵ rows", ours="decode", theirs="predict")
@row("`loglik`, 32 states, 10⁵ rows", ours="loglik", theirs="score", shape=(32, 1))
@row("`smooth`, 32 states, 10⁵ rows", ours="smooth", theirs="predict_proba", shape=(32, 1))
@row("`decode`, 32 states, 10⁵ rows", ours="decode", theirs="predict", shape=(32, 1))
def states(rng, folder, ours, theirs, shape=(4, 30)):
    model = correlated(rng, *shape, apart=8)
    y, peer = model.simulate(10**5, rng)[0].reshape(-1, shape[1]), gaussian_hmm(model)
    peer.startprob_, peer.transmat_ = model.initial.copy(), model.transition.copy()
    peer.means_, peer.covars_ = model.emission.mean.copy(), model.emission.cov.copy()
    call = partial(getattr(peer, theirs), y)
    agrees = partial(np.testing.assert_allclose, call(), rtol=1e-8, atol=1e-8)
    return Race(partial(getattr(model, ours), y), {"hmmlearn": call}, agrees)
