"""Profile and bootstrap intervals, and intervals for derived values."""

import math
import pickle

import numpy as np
import pandas as pd
import plain
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, special, stats
from zoo import TWO

import regimix as rx

QUAKES = rx.datasets.earthquakes().to_numpy()
FIT = rx.fit_hmm(QUAKES, "poisson", 2)
NAMES = ["transition[0,1]", "transition[1,0]", "rate[0]", "rate[1]"]


def deviance(phi):
    a, b, *rates = phi
    densities = stats.poisson.logpmf(QUAKES[:, None], rates)
    moves = np.array([[1 - a, a], [b, 1 - b]])
    return 2 * (FIT.loglik - plain.forward(densities, moves, np.array([b, a]) / (a + b))[1])


def least_deviance(quantity, value):
    """By SciPy, among the models in which a quantity has that value."""

    def natural(x):
        return np.r_[special.expit(x[:2]), np.exp(x[2:])]

    held = {"type": "eq", "fun": lambda x: quantity(natural(x)) / value - 1}
    start = np.r_[special.logit(FIT.params[NAMES[:2]]), np.log(FIT.params[NAMES[2:]])]
    limits = [(x - 3, x + 3) for x in start[:2]] + [(x - 0.3, x + 0.3) for x in start[2:]]
    return optimize.minimize(
        lambda x: deviance(natural(x)), start, constraints=held, bounds=limits
    ).fun


@pytest.mark.parametrize(
    ("name", "quantity"),
    [
        ("transition[0,0]", lambda phi: 1 - phi[0]),
        ("rate[0]", lambda phi: phi[2]),
        ("dwell[1]", lambda phi: 1 / phi[1]),
        ("stationary[0]", lambda phi: phi[1] / (phi[0] + phi[1])),
        ("ratio", lambda phi: phi[3] / phi[2]),
    ],
)
def test_a_profile_ends_where_scipy_finds_the_deviance(name, quantity):
    ratio = FIT.derived(
        lambda m: {"ratio": m.emission.rate[1] / m.emission.rate[0]}, 0.9, "profile"
    )
    row = pd.concat([FIT.table(0.9, "profile"), FIT.derived(None, 0.9, "profile"), ratio]).loc[name]
    assert row["lower"] < row["estimate"] < row["upper"]
    for end in row[["lower", "upper"]]:
        assert_allclose(least_deviance(quantity, end), stats.chi2.ppf(0.9, 1), atol=0.02)


def test_derived_errors_follow_the_delta_method():
    a, se = FIT.params["transition[0,1]"], FIT.se["transition[0,1]"]
    assert_allclose(
        FIT.derived().loc["dwell[0]", ["estimate", "se"]].astype(float),
        [1 / a, se / a**2],
        rtol=1e-6,
    )
    own = FIT.derived(lambda model: model.stationary, method="wald")
    assert_allclose(own["se"], FIT.se[["initial[0]", "initial[1]"]], rtol=1e-6)
    assert FIT.derived(lambda model: 2.0)["status"].tolist() == ["fixed"]
    with pytest.raises(ValueError, match="Return a number"):
        FIT.derived(lambda model: "high")


def test_the_default_is_wald_only_where_data_is_plentiful():
    long = rx.fit_hmm(FIT.model.simulate(20_000)[0], "poisson", 2)
    assert long.conf_int().equals(long.conf_int(method="wald"))
    assert_allclose(long.conf_int(method="profile"), long.conf_int(), rtol=2e-3)
    assert not np.allclose(FIT.conf_int(), FIT.conf_int(method="wald"), rtol=0.01)


@pytest.mark.filterwarnings("ignore::regimix.FitWarning")
@pytest.mark.parametrize("method", ["auto", "profile", "bootstrap"])
def test_a_boundary_gets_the_rule_of_three(method):
    ends = rx.fit_hmm([0] * 50, "poisson", 1).conf_int(method=method).loc["rate[0]"]
    assert_allclose(ends, [0, -np.log(0.05) / 50], rtol=3e-3)
    y = np.tile([0] * 9 + [100], 30) + np.random.default_rng(0).standard_normal(300)
    fit = rx.fit_hmm(y, "normal", 2)  # state 1 is left at once, 29 times out of 29
    assert_allclose(
        fit.conf_int(method=method).loc["transition[1,0]"], [0.05 ** (1 / 29), 1], rtol=3e-3
    )
    assert fit.derived(method=method).loc["dwell[1]", "lower"] == 1
    assert fit.conf_int(method="wald").loc["transition[1,0]"].isna().all()


@pytest.mark.filterwarnings("ignore::regimix.FitWarning")
def test_a_profile_that_never_falls_far_enough_reaches_the_bound():
    y = rx.HMM(rx.Poisson([1, 2]), TWO).simulate(60, seed=3)[0]
    fit = rx.fit_hmm(y, "poisson", 2)
    assert fit.loglik - rx.fit_hmm(y, "poisson", 1).loglik < 1.9
    assert fit.conf_int().loc["transition[0,1]"].tolist() == [0, 1]
    assert fit.derived().loc["dwell[0]", "upper"] == np.inf


@pytest.mark.filterwarnings("ignore::regimix.FitWarning")
def test_one_change_point():
    y = np.random.default_rng(0).poisson(np.repeat([2, 20], 300))
    fit = rx.fit_hmm(y, "poisson", 2, initial="free")
    dwell, own = fit.derived(), fit.derived(lambda model: 1 / model.transition[0, 1])
    assert_allclose(own[["lower", "upper"]], dwell.loc[["dwell[0]"], ["lower", "upper"]], rtol=0.01)
    assert_allclose(dwell.loc["dwell[1]", "lower"], 1 / (1 - 0.05 ** (1 / 299)), rtol=0.01)
    assert dwell.loc["dwell[1]", "upper"] == np.inf


def test_an_angles_interval_holds_at_most_the_circle():
    fit = rx.fit_hmm(np.random.default_rng(0).uniform(-3.14, 3.14, 50), "vonmises", 1)
    assert_allclose(fit.conf_int().loc["mean[0]"] - fit.params["mean[0]"], [-np.pi, np.pi])


def test_a_function_need_not_be_defined_far_off():
    table = FIT.derived(lambda model: math.log(model.emission.rate[0] - 14.5))
    assert table["lower"][0] < table["estimate"][0] < table["upper"][0]
    with pytest.raises(ValueError, match="no value at"):
        FIT.derived(
            lambda model: math.log(model.emission.rate[0] - 14.5), 0.9, "bootstrap", draws=99
        )
    with pytest.raises(ValueError, match="no option"):
        FIT.conf_int(draws=99)


def test_the_bootstrap_finds_a_known_law():
    fit, shares = rx.fit_hmm([3, 5, 4, 2, 6] * 4, "poisson", 1), []
    ends = fit.conf_int(
        0.9, "bootstrap", draws=4000, progress=lambda task, share: shares.append(share)
    )
    assert_allclose(
        ends.loc["rate[0]"], stats.poisson.ppf([0.05, 0.95], 80) / 20, atol=0.06
    )  # a count
    assert shares == sorted(shares)
    assert shares[-1] == 1


def test_the_bootstrap_keeps_labels_on_any_threads():
    """These states differ in spread alone, so their order by mean is a toss-up."""
    y, _ = rx.HMM(rx.Normal(0, [1, 4]), TWO).simulate(1000)
    one, two = (rx.fit_hmm(y, "normal", 2, threads=threads) for threads in (1, 2))
    ends = one.conf_int(method="bootstrap", draws=400)
    assert ends.equals(two.conf_int(method="bootstrap", draws=400))
    assert_allclose(np.diff(ends), np.diff(one.conf_int(method="wald")), rtol=0.25)


def test_draws_have_the_estimates_spread():
    fit = rx.fit_hmm(FIT.model.simulate(5000)[0], "poisson", 2, fixed={"rate[0]": 15})
    points = np.array([model.point for model in fit.draws(2000)])
    assert_allclose(points.std(axis=0), fit.se.fillna(0), rtol=0.06, atol=1e-12)


def test_intervals_outlive_the_data(tmp_path):
    fit = pickle.loads(pickle.dumps(rx.fit_hmm(QUAKES, "poisson", 2)))
    few, drawn = fit.conf_int(0.8, "bootstrap", draws=3), fit.conf_int(0.8, "bootstrap")
    assert not drawn.equals(few)
    fit.save(tmp_path / "fit.json")
    loaded = rx.load(tmp_path / "fit.json")
    assert loaded.table().equals(FIT.table())
    assert loaded.derived().equals(FIT.derived())
    assert loaded.conf_int(0.8, "bootstrap").equals(drawn)
    with pytest.warns(rx.FitWarning, match="no data"):
        assert loaded.conf_int(0.99).equals(FIT.conf_int(0.99, "wald"))
    with pytest.raises(ValueError, match="needs the data"):
        loaded.conf_int(0.99, "profile")


def test_reusing_the_datas_memory_changes_no_interval():
    y = QUAKES.copy()
    fit = rx.fit_hmm(y, "poisson", 2)
    y[:] = 0
    assert fit.conf_int().equals(FIT.conf_int())
    y = np.resize(QUAKES, 300_000)  # too long to copy
    fit = rx.fit_hmm(y, "poisson", 1)
    y[:10] = 0
    with pytest.raises(ValueError, match="has been changed"):
        fit.conf_int(method="profile")


@pytest.mark.filterwarnings("ignore::regimix.FitWarning")
def test_a_state_that_is_never_left_in_continuous_time():
    gaps = np.random.default_rng(0).exponential(np.repeat([0.01, 1], 200))
    dwell = rx.fit_mmpp(gaps.cumsum(), 2, initial="free").derived().loc["dwell[0]"]
    assert (dwell["estimate"], dwell["upper"]) == (np.inf, np.inf)
    assert 0.2 < dwell["lower"] / gaps[200:].sum() < 0.4  # about a third, by the rule of three
