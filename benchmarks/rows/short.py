"""Fits to short series."""

from functools import partial

import numpy as np
import peers
import problems
from harness import Race, row

import regimix as rx

N_SERIES, N_STARTS = 5, 3


def start(y, n_states, seed):
    return partial(peers.hmmlearn_fit, y, n_states, seed, 100)


def quickest_start(y, n_states, maximum):
    """The quickest of hmmlearn's starts that reach the maximum or, failing that, the quickest."""
    ends = {call: call() for call in (start(y, n_states, seed) for seed in range(N_STARTS))}
    return min(ends, key=lambda call: (not ends[call][1] > maximum - 1, ends[call][0]))


def in_turn(calls):
    return lambda: [call() for call in calls]


def beats_truth(models, series, fits):
    for model, y, fit in zip(models, series, fits, strict=True):
        assert fit.converged
        assert fit.loglik > model.loglik(y)


@row("Five fits, 100 rows, 2 states", n=100, n_states=2)
@row("Five fits, 1,000 rows, 2 states", n=1000, n_states=2)
@row("Five fits, 1,000 rows, 4 states", n=1000, n_states=4)
@row("Five fits, 5,000 rows, 2 states", bar=2, n=5000, n_states=2)
@row("Five fits, 5,000 rows, 4 states", bar=2, n=5000, n_states=4)
@row("Five fits, 5,000 rows, 8 states", bar=2, n=5000, n_states=8)
def default_fits(rng, folder, n, n_states):
    """The time that a search takes varies much from series to series."""
    models = [problems.ordinary(rng, n_states) for _ in range(N_SERIES)]
    series = [model.simulate(n, rng)[0] for model in models]
    ours = in_turn([partial(rx.fit_hmm, y, "normal", n_states) for y in series])
    starts = [
        quickest_start(y, n_states, fit.loglik) for y, fit in zip(series, ours(), strict=True)
    ]
    return Race(ours, {"hmmlearn": in_turn(starts)}, partial(beats_truth, models, series))


@row("Fit with a state too many, 5,000 rows, 3 states", orders=[3])
@row("Choose among 1 to 4 states, 5,000 rows", orders=[1, 2, 3, 4])
def spare_states(rng, folder, orders):
    model = problems.ordinary(rng, 2)
    y, _ = model.simulate(5000, rng)
    starts = [quickest_start(y, r, rx.fit_hmm(y, "normal", r).loglik) for r in orders]
    ours = in_turn([partial(rx.fit_hmm, y, "normal", orders)])
    return Race(ours, {"hmmlearn": in_turn(starts)}, partial(beats_truth, [model], [y]))


@row("Fit from a `start`, 5,000 rows, 4 states")
def from_a_start(rng, folder):
    model = problems.ordinary(rng, 4)
    y, _ = model.simulate(5000, rng)
    ours = in_turn([partial(rx.fit_hmm, y, start=model)])
    return Race(ours, {"hmmlearn": partial(climb, model, y)}, partial(beats_truth, [model], [y]))


@row("`fit_custom`, 5,000 rows, 5 parameters")
def custom(rng, folder):
    def build(low, high, sd, up, down):
        return rx.HMM(rx.Normal([low, high], sd), [[1 - up, up], [down, 1 - down]])

    truth = {"low": 0, "high": rng.uniform(2, 3), "sd": 1, "up": 0.05, "down": 0.1}
    bounds, model = {"sd": (0, None), "up": (0, 1), "down": (0, 1)}, build(**truth)
    y, _ = model.simulate(5000, rng)
    ours = in_turn([partial(rx.fit_custom, y, build, truth, bounds)])
    return Race(ours, check=partial(beats_truth, [model], [y]))


@row("Split fit with Theorem 4's errors, 5,000 rows, `block=30`", block=30)
@row('Split fit, 5,000 rows, `block="auto"`', block="auto")
@row('Fit, 5,000 rows, `cov_type="sandwich"`', cov_type="sandwich")
@row('Fit, 5,000 rows, `cov_type="expected"`', cov_type="expected")
def other_errors(rng, folder, **options):
    y, _ = problems.ordinary(rng, 2).simulate(5000, rng)
    usual = rx.fit_hmm(y, "normal", 2).se

    def check(fit):
        np.testing.assert_allclose(fit.se, usual, rtol=0.4)  # they differ by sampling error

    return Race(partial(rx.fit_hmm, y, "normal", 2, **options), check=check)


def climb(model, y):
    """hmmlearn, from a model."""
    return peers.hmmlearn_at(model, n_iter=100).fit(y[:, None])
