"""Fits against the truth, SciPy's optimiser, and differences of a plain likelihood."""

import numpy as np
import pandas as pd
import plain
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, special, stats
from zoo import CHAINS, FAMILIES, THREE, TWO, with_gaps

import regimix as rx

NORMAL = rx.HMM(rx.Normal([0, 3], [1, 1.5]), TWO)
Y = NORMAL.simulate(300, seed=1)[0]
SWITCHES = ["transition[0,1]", "transition[1,0]"]


def plain_loglik(a, b, mean, sd, initial=None, block=10**9):
    transition = [[1 - a, a], [b, 1 - b]]
    model = rx.HMM(rx.Normal(mean, sd), transition, initial or plain.stationary(transition))
    return plain.split_loglik(model, Y, block)


@pytest.mark.parametrize("name", FAMILIES)
def test_every_family_recovers_the_truth_through_gaps(name):
    truth = FAMILIES[name]
    family = truth.emission.name
    if name == "dict":
        family = {key: part.name for key, part in truth.emission.items()}
    y = with_gaps(truth.simulate(20_000, seed=5)[0])
    fit = rx.fit_hmm(
        y, family, truth.n_states, covariance="diagonal" if name == "diagonal" else "full"
    )
    true = np.concatenate([truth.transition, truth.emission.table], axis=None)
    assert fit.converged
    assert (abs(fit.params[: len(true)] - true) < 4 * fit.se[: len(true)]).all()
    assert fit.se.max() < 0.2
    assert_allclose(fit.loglik, fit.model.loglik(y), rtol=1e-12)


@pytest.mark.parametrize(
    ("options", "names", "loglik"),
    [
        (
            {},
            ["mean[0]", "mean[1]", "sd[0]", "sd[1]"],
            lambda x: plain_loglik(*x[:2], x[2:4], x[4:]),
        ),
        (
            {"tied": ["sd"]},
            ["mean[0]", "mean[1]", "sd[1]"],
            lambda x: plain_loglik(*x[:2], x[2:4], x[4]),
        ),
        (
            {"fixed": {"sd[0]": 0.8, "mean[1]": 3.1}},
            ["mean[0]", "sd[1]"],
            lambda x: plain_loglik(*x[:2], [x[2], 3.1], [0.8, x[3]]),
        ),
        (
            {"initial": [0.2, 0.8], "fixed": {"sd": 1.2}},
            ["mean[0]", "mean[1]"],
            lambda x: plain_loglik(*x[:2], x[2:], 1.2, [0.2, 0.8]),
        ),
    ],
    ids=["free", "tied", "fixed", "given start"],
)
def test_maximum_and_covariance_under_constraints(options, names, loglik):
    fit, names = rx.fit_hmm(Y, "normal", 2, **options), SWITCHES + names
    x, se = fit.params[names].to_numpy(), fit.se[names].to_numpy()
    assert fit.n_params == len(names)
    assert_allclose(fit.loglik, loglik(x), rtol=1e-12)
    assert_allclose(plain.gradient(loglik, x, se / 1000) * se, 0, atol=1e-3)
    cov = np.linalg.inv(-plain.hessian(loglik, x, se / 100))
    assert_allclose((fit.cov.loc[names, names] - cov) / np.outer(se, se), 0, atol=2e-3)
    assert (np.diff(fit.model.emission.mean) > 0).all()


def test_a_split_fit_matches_scipy():
    def cost(x):
        return -plain_loglik(*special.expit(x[:2]), x[2:4], np.exp(x[4:]), block=7)

    best = optimize.minimize(cost, [-2, -1, 0, 3, 0, 0.4])
    fit = rx.fit_hmm(Y, "normal", 2, block=7)
    assert fit.converged
    assert_allclose(fit.loglik, -best.fun, atol=1e-5, rtol=0)
    assert_allclose(fit.params[SWITCHES], special.expit(best.x[:2]), atol=1e-4)
    assert np.isnan([fit.aic, fit.bic]).all()


def test_blocks_of_one_row_give_a_mixture():
    def cost(x):
        weights = special.expit([x[0], -x[0]])
        return -np.log(stats.norm.pdf(Y[:, None], x[1:3], np.exp(x[3:])) @ weights).sum()

    with pytest.warns(rx.FitWarning, match="(?i)not identified"):
        fit = rx.fit_hmm(Y, "normal", 2, block=1)
    assert_allclose(fit.loglik, -optimize.minimize(cost, [1, 0, 3, 0, 0.4]).fun, atol=1e-5, rtol=0)


def test_one_state_has_the_textbook_errors():
    fit = rx.fit_hmm(Y, "normal", 1)
    assert_allclose(fit.params[["mean[0]", "sd[0]"]], [Y.mean(), Y.std()], rtol=1e-6)
    assert_allclose(fit.se[["mean[0]", "sd[0]"]], Y.std() / np.sqrt([300, 600]), rtol=1e-6)


def test_seen_states_have_the_textbook_errors_of_a_markov_chain():
    y, states = rx.HMM(rx.Normal([0, 1e6, 2e6], 1), THREE).simulate(3000)
    moves = pd.crosstab(states[:-1], states[1:]).to_numpy()
    departures = moves.sum(axis=1, keepdims=True)
    fit, p = rx.fit_hmm(y, "normal", 3, initial=[1 / 3] * 3), moves / departures
    assert_allclose(fit.model.transition, p, atol=1e-6)
    assert_allclose(fit.se[:9], np.sqrt(p * (1 - p) / departures).ravel(), rtol=1e-4)


@pytest.mark.parametrize(
    ("covariance", "n_params"), [("full", 20), ("diagonal", 14), ("spherical", 10), ("shared", 14)]
)
def test_covariance_forms_where_the_states_are_plain_to_see(covariance, n_params):
    truth = FAMILIES["mvnormal"]
    y, states = truth.simulate(2000)
    y += 100 * states[:, None]
    covs = np.array([np.cov(y[states == j].T, bias=True) for j in range(2)])
    expected = {
        "full": covs,
        "diagonal": covs * np.eye(3),
        "spherical": covs.trace(axis1=1, axis2=2)[:, None, None] / 3 * np.eye(3),
        "shared": [np.average(covs, axis=0, weights=np.bincount(states))] * 2,
    }
    fit = rx.fit_hmm(y, "mvnormal", 2, covariance=covariance)
    assert_allclose(fit.model.emission.cov, expected[covariance], atol=1e-5)
    assert fit.n_params == n_params


def test_a_rate_of_zero_is_reached_and_the_rest_keep_their_errors():
    y, _ = rx.HMM(rx.Poisson([0, 6]), TWO).simulate(400)
    y[y == 1] = 2
    with pytest.warns(rx.FitWarning, match=r"boundary.*rate\[0\] = 0\."):
        fit = rx.fit_hmm(y, "poisson", 2)
    assert fit.converged
    assert fit.params["rate[0]"] == 0
    assert fit.status[fit.se.isna()].to_dict() == {"rate[0]": "boundary"}


def test_intervals_stay_in_range_and_cover():
    covered, truth = 0, np.array([0.1, 0.3, 0, 1, 3, 1.5])
    for seed in range(100):
        fit = rx.fit_hmm(NORMAL.simulate(1000, seed)[0], start=NORMAL)
        lower, upper = fit.conf_int().loc[[*SWITCHES, *fit.params.index[4:8]]].to_numpy().T
        covered += ((lower < truth) & (truth < upper)).mean() / 100
    assert 0.92 < covered < 0.98  # three standard errors of 600 trials
    wide = rx.fit_hmm(Y[:60], "normal", 2).conf_int(0.999999, "wald").filter(regex="^[tsi]", axis=0)
    assert (wide > 0).all(axis=None)
    assert (wide.filter(regex="^[ti]", axis=0) < 1).all(axis=None)


@pytest.mark.parametrize("scale", [1e-9, 1e9])
def test_units_only_rescale_the_answer(scale):
    base, scaled = rx.fit_hmm(Y, "normal", 2), rx.fit_hmm(scale * Y, "normal", 2)
    units = np.where(base.params.index.str.contains("mean|sd"), scale, 1)
    assert_allclose(scaled.params / units, base.params, rtol=1e-6)
    assert_allclose(scaled.se / units, base.se, rtol=1e-6)


@pytest.mark.filterwarnings("ignore::regimix.FitWarning")
@pytest.mark.parametrize("name", ["periodic", "left to right", "far apart"])
def test_a_start_keeps_its_zeros_and_its_order(name):
    truth = CHAINS[name]
    y, _ = truth.simulate(30_000, seed=6)
    fit = rx.fit_hmm(y, start=truth)
    assert fit.converged
    assert (fit.model.transition[truth.transition == 0] == 0).all()
    assert_allclose(fit.model.emission.table, truth.emission.table, atol=0.15)
    assert 0 < fit.loglik - truth.loglik(y) < stats.chi2.isf(0.001, fit.n_params) / 2


def test_a_long_series_reaches_the_maximum_on_any_number_of_threads():
    truth = FAMILIES["normal"]
    y, _ = truth.simulate(200_000)
    one, three = (rx.fit_hmm(y, "normal", 3, threads=threads) for threads in (1, 3))
    assert_array_equal(one.params, three.params)
    assert_array_equal(one.cov, three.cov)
    assert_allclose(one.loglik, rx.fit_hmm(y, start=truth).loglik, atol=1e-3, rtol=0)

    free = one.params.filter(regex=r"mean|sd|transition\[(0,[12]|1,[02]|2,[01])").index

    def loglik(x):
        transition = np.zeros((3, 3))
        transition[~np.eye(3, dtype=bool)] = x[:6]
        transition += np.diag(1 - transition.sum(axis=1))
        return rx.HMM(rx.Normal(x[6::2], x[7::2]), transition).loglik(y)

    x, se = one.params[free].to_numpy(), one.se[free].to_numpy()
    assert_allclose(
        se, np.linalg.inv(-plain.hessian(loglik, x, se / 4)).diagonal() ** 0.5, rtol=2e-3
    )


@pytest.mark.filterwarnings("ignore::regimix.FitWarning")
@pytest.mark.parametrize("emission", [rx.Normal([0, 3, 9], 1), rx.Poisson([2, 9, 40])])
def test_a_rare_state_is_found_in_a_long_series(emission):
    transition = [[0.95, 0.04999, 0.00001], [0.1, 0.89999, 0.00001], [0.05, 0.05, 0.9]]
    y, states = rx.HMM(emission, transition).simulate(600_000, seed=1)
    fit = rx.fit_hmm(y, emission.name, 3)
    assert_allclose(fit.model.emission.table[2, 0], y[states == 2].mean(), rtol=0.02)


def test_small_rates_are_told_apart_beside_a_huge_one():
    truth = rx.HMM(rx.Poisson([0.2, 1.5, 2600]), THREE)
    y, _ = truth.simulate(2000)
    assert rx.fit_hmm(y, "poisson", 3).loglik > truth.loglik(y)


@pytest.mark.filterwarnings("ignore:Some starts were discarded")
def test_rounded_data_gives_the_regular_maximum():
    truth = rx.HMM(rx.Normal([-2.2, 4.7], [0.5, 1.8]), TWO)
    y = truth.simulate(300)[0].round()
    for seed in range(5):
        fit = rx.fit_hmm(y, "normal", 2, seed=seed)
        assert fit.converged
        assert_allclose(fit.model.emission.sd, truth.emission.sd, atol=0.3)


def test_progress_rises():
    shares = []
    y, _ = NORMAL.simulate(200_000)
    rx.fit_hmm(y, "normal", 2, progress=lambda task, share: shares.append(share))
    assert len(set(shares)) > 2
    assert shares == sorted(shares)
    assert 0 <= shares[0] < shares[-1] <= 1


def test_sequences_of_one_row_give_a_mixture_too():
    with pytest.warns(rx.FitWarning, match="(?i)not identified"):
        single, split = (
            rx.fit_hmm(Y, "normal", 2, **o) for o in [{"sequences": range(300)}, {"block": 1}]
        )
    assert_allclose(single.loglik, split.loglik, atol=1e-5, rtol=0)
    assert (single.status[SWITCHES] == "unidentified").all()
    assert single.se[["initial[0]", "mean[0]"]].notna().all()


def test_zeros_define_their_states_where_the_order_by_mean_cannot_hold():
    truth = rx.HMM(rx.Poisson([8, 2]), [[0.8, 0.2], [0.05, 0.95]], initial=[1, 0])
    y, ids = (
        np.concatenate([truth.simulate(20, seed)[0] for seed in range(50)]),
        np.arange(1000) // 20,
    )
    with pytest.warns(rx.FitWarning, match="not in order"):
        searched = rx.fit_hmm(y, "poisson", 2, initial=[1, 0], sequences=ids)
    started = rx.fit_hmm(y, start=truth, sequences=ids)
    assert searched.loglik > truth.loglik(y, sequences=ids)
    assert_allclose(started.params, searched.params, atol=1e-4)


@pytest.mark.filterwarnings("ignore::regimix.FitWarning")
@pytest.mark.parametrize("fixed", [{"transition[0,2]": 0}, {"sd[0]": 2}, {"sd[2]": 0.7}])
def test_constraints_refer_to_states_in_order_of_mean(fixed):
    y, _ = rx.HMM(rx.Normal([0, 3, 6], [0.7, 1, 1.5]), THREE).simulate(300)
    assert (np.diff(rx.fit_hmm(y, "normal", 3, fixed=fixed).model.emission.mean) > 0).all()


def test_states_with_one_mean_come_in_order_of_spread():
    y, _ = rx.HMM(rx.Normal(0, [1, 4]), TWO).simulate(500)
    for seed in range(4):
        sd = rx.fit_hmm(y, "normal", 2, tied=["mean"], seed=seed).model.emission.sd
        assert_allclose(sd, [1, 4], rtol=0.2)


@pytest.mark.parametrize("covariance", ["diagonal", "spherical", "shared"])
def test_a_start_takes_the_covariance_form_asked_for(covariance):
    y, _ = FAMILIES["mvnormal"].simulate(500)
    started = rx.fit_hmm(y, start=FAMILIES["mvnormal"], covariance=covariance)
    assert_allclose(
        started.params, rx.fit_hmm(y, "mvnormal", 2, covariance=covariance).params, atol=1e-3
    )


@pytest.mark.parametrize("fixed", [{"cov[0,0,0]": 1}, {"cov[0,0,0]": 0.2}, {"cov[0,1,0]": -1}])
def test_fixed_covariances_leave_a_valid_matrix(fixed):
    truth = rx.HMM(rx.MVNormal([[0, 0], [8, 8]], [[1, 0.5], [0.5, 1]]), TWO)
    y, _ = truth.simulate(400)
    searched, started = (
        rx.fit_hmm(y, "mvnormal", 2, fixed=fixed),
        rx.fit_hmm(y, start=truth, fixed=fixed),
    )
    assert searched.converged
    assert_allclose(searched.loglik, plain.by_recursion(searched.model, y)[0], rtol=1e-10)
    assert started.converged
    assert searched.loglik > started.loglik - 1e-4
    with pytest.raises(ValueError, match="not positive definite"):
        rx.fit_hmm(y, "mvnormal", 2, fixed={"cov": [[[1, 2], [2, 1]]] * 2})


def test_columns_never_seen_together_have_no_covariance():
    y = np.random.default_rng(0).normal(size=(400, 2))
    y[::2, 0] = y[1::2, 1] = np.nan
    with pytest.warns(rx.FitWarning, match=r"Not identified.*: cov\[0,0,1\]\."):
        fit = rx.fit_hmm(y, "mvnormal", 1)
    assert_allclose(fit.se.filter(like="mean"), np.nanstd(y, axis=0) / 200**0.5, rtol=1e-4)


def test_a_column_that_one_state_never_shows():
    y, states = FAMILIES["mvnormal"].simulate(400)
    y += 20 * states[:, None]
    y[states == 1, 2] = np.nan
    with pytest.warns(rx.FitWarning, match="Not identified"):
        fit = rx.fit_hmm(y, "mvnormal", 2)
    unseen = ["mean[1,2]", "cov[1,0,2]", "cov[1,1,2]", "cov[1,2,2]"]
    assert list(fit.se.index[fit.se.isna()]) == unseen
