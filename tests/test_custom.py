"""`fit_custom`."""

import numpy as np
import plain
import pytest
from numpy.testing import assert_allclose
from scipy import optimize

import regimix as rx


def usual(a, b, low, high):
    return rx.HMM(rx.Poisson([low, high]), [[1 - a, a], [b, 1 - b]])


def symmetric(p, low, ratio):
    return usual(p, p, low, low * ratio)


Y = usual(0.1, 0.15, 1, 4).simulate(400)[0]
NAMES = ["transition[0,1]", "transition[1,0]", "rate[0]", "rate[1]"]
USUAL = (
    {"a": 0.3, "b": 0.3, "low": 0.3, "high": 9},
    {"a": (0, 1), "b": (0, 1), "low": (0, None), "high": (0, None)},
)
SYMMETRIC = {"p": 0.3, "low": 2, "ratio": 1.5}, {"p": (0, 1), "low": (0, None), "ratio": (1, None)}


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"cov_type": "sandwich"},
        {"cov_type": "expected"},
        {"block": 10},
        {"sequences": np.arange(400) % 2},
    ],
)
def test_the_usual_parametrisation_reproduces_fit_hmm(options):
    ours, theirs = (
        rx.fit_custom(Y, usual, *USUAL, **options),
        rx.fit_hmm(Y, "poisson", 2, **options),
    )
    assert ours.params.index.tolist() == ["a", "b", "low", "high"]
    assert (ours.converged, ours.n_params, ours.cov_type) == (True, 4, theirs.cov_type)
    assert_allclose(ours.loglik, theirs.loglik, atol=1e-6, rtol=0)
    assert_allclose(ours.params, theirs.params[NAMES], rtol=1e-3)
    rtol = 0.04 if ours.cov_type == "expected" else 2e-3  # those are simulated
    assert_allclose(ours.se, theirs.se[NAMES], rtol=rtol)
    assert_allclose(ours.conf_int(), theirs.conf_int().loc[NAMES], rtol=rtol)
    assert_allclose(ours.derived().iloc[-4:, :4], theirs.derived().iloc[:, :4], rtol=rtol)


def test_its_bootstrap_is_fit_hmms():
    ours, theirs = rx.fit_custom(Y, usual, *USUAL), rx.fit_hmm(Y, "poisson", 2)
    ends = [fit.conf_int(method="bootstrap", draws=48) for fit in (ours, theirs)]
    assert_allclose(ends[0], ends[1].loc[NAMES], rtol=0.01)


@pytest.mark.parametrize("block", [None, 8])
def test_a_symmetric_chain_matches_scipy(block):
    def cost(x):
        return -plain.split_loglik(symmetric(*x), Y, block or len(Y))

    best = optimize.minimize(cost, [0.1, 1, 4], bounds=[(0.01, 0.5), (0.1, 3), (1, 9)], tol=1e-12)
    fit = rx.fit_custom(Y, symmetric, *SYMMETRIC, block=block)
    assert_allclose(fit.loglik, -best.fun, atol=1e-6, rtol=0)
    assert_allclose(fit.params, best.x, rtol=1e-3)
    if block is None:
        assert_allclose(
            fit.cov, np.linalg.inv(plain.hessian(cost, best.x, 1e-3 * best.x)), rtol=5e-3
        )


@pytest.mark.parametrize("scale", [1e-9, 1e9])
def test_units_and_missing_bounds_do_not_matter(scale):
    def build(p, centre, gap, sd):
        return rx.HMM(rx.Normal([centre - gap, centre + gap], sd), [[1 - p, p], [p, 1 - p]])

    y = build(0.1, 1, 2, 1).simulate(500)[0]
    one, other = (
        rx.fit_custom(y * s, build, {"p": 0.4, "centre": 0, "gap": s, "sd": 3 * s})
        for s in (1, scale)
    )
    assert other.converged
    assert_allclose(other.params / [1, scale, scale, scale], one.params, rtol=1e-4)
    assert_allclose(other.se / [1, scale, scale, scale], one.se, rtol=1e-3)


@pytest.mark.parametrize(
    ("bounds", "start", "end"), [((1, 3), 2, 3), ((None, 3), 2, 3), ((6, None), 7, 6)]
)
def test_either_bound_can_be_reached(bounds, start, end):
    with pytest.warns(rx.FitWarning, match=f"boundary.*high = {end}"):
        fit = rx.fit_custom(Y, usual, USUAL[0] | {"high": start}, USUAL[1] | {"high": bounds})
    held = rx.fit_hmm(Y, "poisson", 2, fixed={"rate[1]": end})
    assert (fit.params["high"], fit.model.emission.rate[1]) == pytest.approx((end, end), abs=1e-9)
    assert_allclose(fit.se[:3], held.se[NAMES[:3]], rtol=2e-3)
    lower, upper = fit.conf_int().loc["high"]
    assert lower < upper
    assert end in (lower, upper)


def test_blocks_of_one_row_identify_only_the_rates():
    with pytest.warns(rx.FitWarning):
        fit = rx.fit_custom(Y, usual, *USUAL, block=1)
    assert fit.status.tolist() == ["unidentified"] * 2 + ["estimated"] * 2


def test_small_rates_stay_as_they_are():
    fit = rx.fit_custom(Y, symmetric, SYMMETRIC[0] | {"low": 2e-13}, SYMMETRIC[1], exposure=1e13)
    assert_allclose(
        fit.model.emission.rate * 1e13,
        rx.fit_custom(Y, symmetric, *SYMMETRIC).model.emission.rate,
        rtol=1e-3,
    )


def test_what_follows_from_a_bound_has_an_interval():
    with pytest.warns(rx.FitWarning, match="boundary"):
        fit = rx.fit_custom(Y, symmetric, SYMMETRIC[0], SYMMETRIC[1] | {"p": (0.2, 1)})
    assert_allclose(
        fit.derived().loc["transition[0,1]", ["lower", "upper"]].astype(float),
        fit.conf_int().loc["p"],
        rtol=2e-3,
    )


@pytest.mark.filterwarnings("ignore::regimix.FitWarning")
def test_a_start_on_an_undeclared_edge_climbs():
    fit = rx.fit_custom(Y, usual, USUAL[0] | {"b": 1.0})
    assert_allclose(fit.loglik, rx.fit_hmm(Y, "poisson", 2).loglik, atol=1e-5, rtol=0)


def test_a_parameter_that_does_nothing_is_flagged():
    with pytest.warns(rx.FitWarning, match="Not identified.*spare"):
        fit = rx.fit_custom(Y, lambda p, spare: symmetric(p, 1, 4), {"p": 0.2, "spare": 1})
    assert fit.status.tolist() == ["estimated", "unidentified"]


def test_it_is_saved_without_its_function(tmp_path):
    fit = rx.fit_custom(Y, symmetric, *SYMMETRIC)
    fit.save(tmp_path / "fit.json")
    loaded = rx.load(tmp_path / "fit.json")
    assert (loaded.summary(), loaded.model) == (fit.summary(), fit.model)
    assert loaded.conf_int(0.5, "wald").equals(fit.conf_int(0.5, "wald"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((symmetric, [0.1, 1, 2]), "must map"),
        ((symmetric, SYMMETRIC[0], {"ration": (1, None)}), 'Did you mean "ratio"'),
        ((symmetric, SYMMETRIC[0], {"p": (0, 0.3)}), "strictly between"),
        ((symmetric, SYMMETRIC[0], {"p": 1}), "bounds such as"),
        ((lambda p: p, {"p": 0.1}), "must return an HMM"),
    ],
)
def test_bad_input(arguments, message):
    with pytest.raises(ValueError, match=message):
        rx.fit_custom(Y, *arguments)
