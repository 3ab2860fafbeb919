"""Intervals and tests."""

import timeit
from dataclasses import replace
from functools import partial

import numpy as np
import problems
from harness import Race, Seconds, row

import regimix as rx

from .short import climb, in_turn, start


def afresh(fit, method):
    """A fit keeps its intervals, so ask a copy."""
    copy = replace(fit, _uncertainty=replace(fit._uncertainty, kept={}, _refits={}))
    return copy.table(method=method)


def spans_four_errors(table):
    means = table.filter(like="mean[", axis=0)
    assert 3 < ((means.upper - means.lower) / means.se).median() < 6


def scaled_up(calls, factor):
    return lambda: Seconds(factor * timeit.timeit(in_turn(calls), number=1))


def persistent(rng, n_states):
    return rx.HMM(rx.Normal(3 * np.arange(n_states), 1), problems.chain(rng, n_states, 0.8))


@row("Default intervals, 100 rows, 2 states", n=100, n_states=2, method="auto")
@row("Wald intervals, 5,000 rows, 4 states", n=5000, n_states=4, method="wald")
@row("Profile intervals, 5,000 rows, 2 states", n=5000, n_states=2, method="profile")
@row("Profile intervals, 5,000 rows, 4 states", n=5000, n_states=4, method="profile")
def intervals(rng, folder, n, n_states, method):
    fit = rx.fit_hmm(persistent(rng, n_states).simulate(n, rng)[0], "normal", n_states)
    return Race(partial(afresh, fit, method), check=spans_four_errors)


@row("Bootstrap of 1,000 refits, 100 rows, 2 states", n=100)
@row("Bootstrap of 1,000 refits, 5,000 rows, 2 states", n=5000)
def bootstrap(rng, folder, n):
    """hmmlearn's time is scaled up from 20 refits, and leaves out the drawing."""
    fit = rx.fit_hmm(persistent(rng, 2).simulate(n, rng)[0], "normal", 2)
    refits = [partial(climb, fit.model, fit.model.simulate(n, rng)[0]) for _ in range(20)]
    peer = {"hmmlearn": scaled_up(refits, 50)}
    return Race(partial(afresh, fit, "bootstrap"), peer, spans_four_errors)


@row("Likelihood-ratio test of a tie, 5,000 rows")
def chi_squared(rng, folder):
    y, _ = persistent(rng, 2).simulate(5000, rng)
    fits = rx.fit_hmm(y, "normal", 2, tied=["sd"]), rx.fit_hmm(y, "normal", 2)

    def check(test):
        assert test.df == 1
        assert test.p > 1e-5

    return Race(partial(rx.likelihood_ratio, *fits), check=check)


@row("Bootstrap test of 1 against 2 states, 500 rows, 99 draws")
def number_of_states(rng, folder):
    """hmmlearn's time is scaled up from 9 draws, with one start for each fit."""
    y, _ = persistent(rng, 2).simulate(500, rng)
    fits = [rx.fit_hmm(y, "normal", n_states) for n_states in (1, 2)]
    draws = [fits[0].model.simulate(500, rng)[0] for _ in range(9)]
    refits = [start(drawn, n_states, 0) for drawn in draws for n_states in (1, 2)]

    def check(test):
        assert test.p == 0.01

    return Race(partial(rx.likelihood_ratio, *fits), {"hmmlearn": scaled_up(refits, 11)}, check)


@row("`asymptotic_cov`, 2 states, blocks of 30")
def theorem_4(rng, folder):
    def check(cov):
        # Were the states seen, each mean would rest on 15 rows of a block.
        assert 1 < 15 * cov.loc["mean[0]", "mean[0]"] < 2

    return Race(partial(persistent(rng, 2).asymptotic_cov, 30), check=check)
