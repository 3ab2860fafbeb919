"""Dates, residuals, forecasts, streams, plots, saving and the hmmlearn-style estimators."""

import io
from functools import partial

import numpy as np
import pandas as pd
import problems
import rscript
from harness import Race, row
from hmmlearn import hmm
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import regimix as rx
from regimix import estimators

SMALL, LARGE = 1000, 10**6


def simulated(rng, n_rows, counts=False):
    model = problems.ordinary(rng, 3)
    model = model.with_emission(rx.Poisson(model.emission.mean**2 / 2)) if counts else model
    return model, model.simulate(n_rows, rng)[0]


def dated(rng, y):
    """By the minute, with a tenth of the minutes absent."""
    return pd.Series(y, pd.DatetimeIndex(rng.geometric(0.9, len(y)).cumsum().astype("M8[m]")))


def as_hmmlearn(model):
    peer = hmm.GaussianHMM(model.n_states, implementation="scaling")
    peer.startprob_, peer.transmat_ = model.initial.copy(), model.transition.copy()
    peer.means_, peer.covars_ = model.emission.mean[:, None], model.emission.sd[:, None] ** 2
    return peer


@row("`smooth` by date, with gaps, 1,000 rows", n_rows=SMALL)
@row("`smooth` by date, with gaps, 10⁶ rows", n_rows=LARGE)
def dates(rng, folder, n_rows):
    model, y = simulated(rng, n_rows)
    y = dated(rng, y)
    filled = model.smooth(y.asfreq("min").to_numpy())[y.asfreq("min").notna()]
    return Race(partial(model.smooth, y), check=partial(assert_allclose, filled, atol=1e-9))


@row("`regimes`, 1,000 rows", n_rows=SMALL)
@row("`regimes`, 10⁶ rows", n_rows=LARGE)
def regimes(rng, folder, n_rows):
    model, y = simulated(rng, n_rows)
    peer = as_hmmlearn(model)

    def by_hmmlearn():
        path = peer.predict(y[:, None])
        start = np.flatnonzero(np.diff(path, prepend=-1))
        steps = np.diff(start, append=len(y))
        columns = {"state": path[start], "start": start, "end": start + steps - 1, "steps": steps}
        return pd.DataFrame(columns)

    agrees = partial(assert_array_equal, by_hmmlearn())
    return Race(partial(model.regimes, y), {"hmmlearn and pandas": by_hmmlearn}, agrees)


RESIDUALS = """
model <- dthmm(scan(given[1]), matrix(c{}, 3, byrow = TRUE), c{}, {})
work <- function() residuals(model)
"""


@row("`residuals`, normal, 1,000 rows", n_rows=SMALL)
@row("`residuals`, normal, 10⁶ rows", n_rows=LARGE)
@row("`residuals`, Poisson, 1,000 rows", n_rows=SMALL, counts=True)
@row("`residuals`, Poisson, 10⁶ rows", n_rows=LARGE, counts=True)
def residuals(rng, folder, n_rows, counts=False):
    model, y = simulated(rng, n_rows, counts)
    chain = (tuple(x.ravel().tolist()) for x in (model.transition, model.initial))
    law = "'pois', list(lambda = c{})" if counts else "'norm', list(mean = c{}, sd = c{})"
    code = RESIDUALS.format(*chain, law.format(*map(tuple, model.emission.table.T.tolist())))

    def is_normal(z):
        assert stats.kstest(z, "norm").pvalue > 1e-5

    y[:SMALL].tofile(folder / "y", " ")  # the peer loops over the rows in R, so it gets few
    peers = rscript.call("HiddenMarkov", code, folder / "y") if n_rows == SMALL else {}
    return Race(partial(model.residuals, y), peers, is_normal)


@row("`check`, 1,000 rows", n_rows=SMALL)
@row("`check`, 10⁶ rows", n_rows=LARGE)
def check(rng, folder, n_rows):
    model, y = simulated(rng, n_rows)

    def passes(found):
        assert found.tests["p"].min() > 1e-6

    return Race(partial(model.check, y), check=passes)


@row("`forecast` of 30 steps, normal, 1,000 rows", n_rows=SMALL)
@row("`forecast` of 30 steps, Poisson, 1,000 rows", n_rows=SMALL, counts=True)
@row("`forecast` of 30 steps, normal, 10⁶ rows", n_rows=LARGE)
@row("`forecast` of 30 steps, 1,000 sequences of 100", n_rows=100_000, length=100)
def forecast(rng, folder, n_rows, counts=False, length=None):
    model, y = simulated(rng, n_rows, counts)
    ids = length and np.arange(n_rows) // length
    last = model.filter(y, sequences=ids)[-1] @ np.linalg.matrix_power(model.transition, 30)

    def agrees(table):
        assert_allclose(table["mean"].iloc[-1], last @ model.emission.table[:, 0])

    return Race(partial(model.forecast, y, 30, sequences=ids), check=agrees)


@row("`forecast` of 30 steps with 200 draws, 1,000 rows")
def forecast_with_draws(rng, folder):
    fit = rx.fit_hmm(simulated(rng, SMALL)[1], "normal", 3)
    agrees = partial(assert_allclose, fit.forecast(30), atol=0.5)
    return Race(partial(fit.forecast, 30, draws=200), check=agrees)


@row("`stream`, 1,000 updates")
def stream(rng, folder):
    model, y = simulated(rng, SMALL)
    peer, values = as_hmmlearn(model), y.tolist()

    def by_hmmlearn():
        peer.startprob_ = model.initial
        for value in values:
            peer.startprob_ = peer.predict_proba([[value]])[0] @ peer.transmat_

    agrees = partial(assert_allclose, model.filter(y), atol=1e-9)
    return Race(lambda: [*map(model.stream().update, values)], {"hmmlearn": by_hmmlearn}, agrees)


def drawn(plot, *arguments):
    from regimix.plots import style

    figure = style.figure(9, 3)
    plot(*arguments, ax=figure.subplots())
    figure.savefig(png := io.BytesIO(), format="png")
    return png.getvalue()


def plot(rng, folder, which, n_rows):
    y = dated(rng, simulated(rng, n_rows)[1])
    ours = partial(drawn, getattr(rx.plots, which), rx.fit_hmm(y, "normal", 3))

    def has_ink(png):
        assert len(png) > 5000

    return Race(ours, check=has_ink)


for which in "forecast", "autocorrelation", "qq", "densities", "probabilities", "regimes":
    row(f"`plots.{which}` as PNG, 10⁶ rows", which=which, n_rows=LARGE)(plot)
row("`plots.regimes` as PNG, 1,000 rows", which="regimes", n_rows=SMALL)(plot)


@row("`report.write`, 1,000 rows", n_rows=SMALL)
@row("`report.write`, 10⁶ rows", n_rows=LARGE)
def report(rng, folder, n_rows):
    fit, path = rx.fit_hmm(dated(rng, simulated(rng, n_rows)[1]), "normal", 3), folder / "fit.html"

    def is_whole(_):
        assert path.read_text().count("<figure>") == 5

    return Race(partial(rx.report.write, fit, path), check=is_whole)


@row("`save` and `load`, with the covariance and intervals")
def saving(rng, folder):
    fit = rx.fit_hmm(simulated(rng, SMALL)[1], "normal", 3)

    def round_trip():
        fit.save(folder / "fit.json")
        return rx.load(folder / "fit.json")

    return Race(round_trip, check=lambda loaded: assert_array_equal(loaded.cov, fit.cov))


def twins(rng, kind):
    """Our estimator and hmmlearn's, with the same attributes."""
    attributes = {"startprob_": np.full(3, 1 / 3), "transmat_": problems.chain(rng, 3, 0.9)} | {
        "GaussianHMM": {"means_": rng.uniform(1, 3, (3, 2)).cumsum(0), "covars_": np.ones((3, 2))},
        "PoissonHMM": {"lambdas_": rng.uniform(2, 3, (3, 1)).cumprod(0)},
        "CategoricalHMM": {"emissionprob_": (np.eye(3, 6) + rng.dirichlet([5] * 6, 3)) / 2},
    }[kind]
    pair = getattr(estimators, kind)(3), getattr(hmm, kind)(3, implementation="scaling")
    for model in pair:
        for name, value in attributes.items():
            setattr(model, name, value)
    return pair


def estimator(rng, folder, kind, method, n_rows):
    ours, peer = twins(rng, kind)
    X, _ = ours.sample(n_rows, random_state=rng)
    if method == "fit":
        start = partial(type(peer), 3, n_iter=100, random_state=0, implementation="scaling")

        def beats_the_truth(fitted):
            assert fitted.score(X) >= peer.score(X)

        peers = {"hmmlearn": lambda: start().fit(X)}
        return Race(lambda: type(ours)(3).fit(X), peers, beats_the_truth)
    given = n_rows if method == "sample" else X
    mine, theirs = (partial(getattr(model, method), given) for model in (ours, peer))

    def agrees(found):
        if method == "sample":
            assert abs(peer.score(found[0]) - peer.score(X)) < 20 * n_rows**0.5
        elif method != "predict":  # paths may tie
            expected = theirs()
            assert_allclose(
                *(x[0] if method == "decode" else x for x in (found, expected)), atol=1e-8
            )
        else:
            assert (found == theirs()).mean() > 0.99

    return Race(mine, {"hmmlearn": theirs}, agrees)


for kind in "CategoricalHMM", "PoissonHMM", "GaussianHMM":
    for method in "sample", "predict_proba", "decode", "predict", "score", "fit":
        for n_rows in 10_000 if method in ("fit", "sample") else 100_000, SMALL:
            title = f"`{kind}.{method}`, {n_rows:,} rows"
            row(title, kind=kind, method=method, n_rows=n_rows)(estimator)
