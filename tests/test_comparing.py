"""Likelihood-ratio tests, and the choice of the number of states."""

import numpy as np
import plain
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from zoo import TWO

import regimix as rx

pytestmark = pytest.mark.filterwarnings("ignore::regimix.FitWarning")
QUAKES = rx.datasets.earthquakes()
Y = rx.HMM(rx.Normal([0, 3], [1, 1.15]), TWO).simulate(500)[0]


def test_a_regular_test_is_chi_squared_as_its_bootstrap_confirms():
    smaller, larger = rx.fit_hmm(Y, "normal", 2, tied=["sd"]), rx.fit_hmm(Y, "normal", 2)
    test = rx.likelihood_ratio(smaller, larger)
    assert (test.df, test.method) == (1, "chi2")
    assert_allclose(test.p, stats.chi2.sf(2 * (larger.loglik - smaller.loglik), 1))
    drawn = rx.likelihood_ratio(smaller, larger, method="bootstrap", draws=40)
    assert abs(drawn.p - test.p) < 3 * np.sqrt(test.p * (1 - test.p) / 15) + 1 / 41


def test_a_sandwich_scales_the_statistic():
    y = np.random.default_rng(1).negative_binomial(2, 0.2, 3000)  # a mean of 8, a variance of 40
    fits = [rx.fit_hmm(y, "poisson", 1, cov_type="sandwich", fixed=f) for f in ({"rate": 8}, None)]
    test, inflation = rx.likelihood_ratio(*fits), fits[1].se["rate[0]"] ** 2 / (y.mean() / 3000)
    assert_allclose(inflation, 5, rtol=0.4)
    assert test.method == "adjusted chi2"
    assert_allclose(test.p, stats.chi2.sf(test.statistic / inflation, 1), rtol=1e-4)


def test_states_and_boundaries_are_tested_by_bootstrap():
    one, two = (rx.fit_hmm(QUAKES, "poisson", states) for states in (1, 2))
    test = rx.likelihood_ratio(one, two, draws=9)
    assert (test.method, test.p) == ("bootstrap", 0.1)
    edge = rx.fit_hmm(QUAKES, "poisson", 2, fixed={"transition[1,1]": 0})
    for smaller in (one, edge):
        with pytest.raises(ValueError, match="does not hold"):
            rx.likelihood_ratio(smaller, two, method="chi2")


@pytest.mark.parametrize(
    ("smaller", "larger", "message"),
    [
        ({}, {"tied": ["sd"]}, "fewer first"),
        ({"y": Y + 0.1, "tied": ["sd"]}, {}, "different data"),
        ({"tied": ["sd"], "block": 5}, {}, "differ in"),
        ({"fixed": {"mean": [0, 2]}}, {"tied": ["sd"]}, "not a special case"),
    ],
)
def test_fits_that_are_not_nested_are_refused(smaller, larger, message):
    fits = (rx.fit_hmm(**{"y": Y, "family": "normal", "states": 2} | o) for o in (smaller, larger))
    with pytest.raises(ValueError, match=message):
        rx.likelihood_ratio(*fits)


def test_bic_chooses_three_states_for_the_earthquakes(tmp_path):
    fit = rx.fit_hmm(QUAKES, "poisson", range(1, 5))
    table = fit.comparison
    # Zucchini and MacDonald's maxima.
    assert_allclose(table["loglik"], [-391.9189, -342.3183, -329.4603, -327.8316], atol=1e-3)
    assert fit.model.n_states == table["bic"].idxmin() == 3
    assert_allclose(
        table.loc[3, "icl"], fit.bic + 2 * (fit.loglik - plain.by_recursion(fit.model, QUAKES)[3])
    )
    fit.save(tmp_path / "fit.json")
    assert rx.load(tmp_path / "fit.json").comparison.equals(table)


def test_an_order_that_is_passed_over_is_named():
    y = np.r_[np.zeros(30), np.random.default_rng(0).normal(5, 1, 30)]
    fit = rx.fit_hmm(y, "normal", [1, 2])
    assert "states = 2 has a lower BIC" in fit.warnings[0]
    assert "collapsed" in fit.warnings[0]


@pytest.mark.parametrize("seed", range(3))
def test_the_likelihood_never_falls_as_states_are_added(seed):
    y = np.random.default_rng(seed).poisson(3, 60)
    table = rx.fit_hmm(y, "poisson", [1, 2, 4], max_iter=3, seed=seed).comparison
    assert table.index.tolist() == [1, 2, 4]
    assert (np.diff(table["loglik"]) > -1e-6).all()


@pytest.mark.parametrize(
    "options", [{"states": range(0)}, {"states": range(10**9)}, {"states": [1, 2], "block": 5}]
)
def test_bad_ranges(options):
    with pytest.raises(ValueError, match="states"):
        rx.fit_hmm(QUAKES, "poisson", **options)
