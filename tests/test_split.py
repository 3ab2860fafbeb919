"""Rydén's estimator: Theorem 4, the choice of block, and the paper's conditions."""

from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose
from zoo import CHAINS, with_gaps

import regimix as rx

NAMES = ["transition[0,1]", "transition[1,0]", "rate[0]", "rate[1]"]


def poisson(a, b, *rates):
    return rx.HMM(rx.Poisson(rates), [[1 - a, a], [b, 1 - b]])


CASE_A = poisson(0.1, 0.4, 1, 4)
Y = CASE_A.simulate(5000)[0]


@pytest.mark.parametrize(
    ("estimates", "printed"),
    [
        ((0.0943, 0.4069, 1.012, 3.919), (0.015, 0.048, 0.045, 0.22)),
        ((0.0878, 0.0874, 0.988, 4.004), (0.014, 0.015, 0.049, 0.094)),
        ((0.0791, 0.4626, 1.026, 2.128), (0.072, 0.19, 0.095, 0.51)),
        ((0.0881, 0.0846, 0.964, 2.006), (0.031, 0.031, 0.087, 0.11)),
    ],
)
def test_table_1(estimates, printed):
    C = poisson(*estimates).asymptotic_cov(block=30)
    assert_allclose(1.96 * np.sqrt(np.diag(C.loc[NAMES, NAMES]) / 166), printed, rtol=0.1)
    assert C.attrs["cycles"] == 20_000


def by_enumeration(phi, m):
    """C(m) for two states and two labels, summed over every block and every lag."""

    def transfer(phi):
        a, b, p, q = phi
        A, f = np.array([[1 - a, a], [b, 1 - b]]), np.array([[p, q], [1 - p, 1 - q]])
        each = [
            np.linalg.multi_dot([f[y, :, None] * A for y in ys]) for ys in product([0, 1], repeat=m)
        ]
        return np.array([b, a]) / (a + b), np.array(each)

    def log_chances(phi):
        share, matrices = transfer(phi)
        return np.log(matrices.sum(axis=2) @ share)

    share, matrices = transfer(phi)
    h = np.array(
        [(log_chances(phi + e) - log_chances(phi - e)) / (2 * e.sum()) for e in np.diag(1e-4 * phi)]
    ).T
    A = h.T * np.exp(log_chances(phi)) @ h
    before, after = h.T @ (share @ matrices), matrices.sum(axis=2).T @ h
    lagged = before @ np.linalg.inv(np.eye(2) - matrices.sum(axis=0) + share) @ after
    return np.linalg.inv(A) @ (A + lagged + lagged.T) @ np.linalg.inv(A)


@pytest.mark.parametrize(
    "phi", [(0.1, 0.3, 0.9, 0.2), (0.002, 0.002, 0.95, 0.1), (0.001, 0.2, 0.99, 0.1)]
)
def test_theorem_4_and_its_error_against_enumeration(phi):
    a, b, p, q = phi
    model = rx.HMM(rx.Categorical([[p, 1 - p], [q, 1 - q]]), [[1 - a, a], [b, 1 - b]])
    names = [*NAMES[:2], "prob[0,0]", "prob[1,0]"]
    C = model.asymptotic_cov(block=6)
    error = np.array([C.attrs["error"][name] for name in names])
    ratio = np.sqrt(np.diag(C.loc[names, names]) / np.diag(by_enumeration(np.array(phi), 6)))
    assert (error < 0.1).all()
    assert (abs(np.log(ratio)) < 4 * error).all()


def test_theorem_4_repeats_on_any_threads():
    one, two, other = (
        CASE_A.asymptotic_cov(5, cycles=2000, **o)
        for o in [{"threads": 1}, {"threads": 2}, {"seed": 1}]
    )
    assert one.equals(two)
    assert not one.equals(other)


def test_a_split_fit_takes_theorem_4_by_default():
    fit = rx.fit_hmm(Y, "poisson", 2, block=4)
    assert fit.cov_type == "expected"
    C = fit.model.asymptotic_cov(block=4, seed=1)
    assert_allclose(fit.se, np.sqrt(np.diag(C) / (5000 / 4)), rtol=0.06)  # two Monte Carlo errors
    sandwich = rx.fit_hmm(Y, "poisson", 2, block=4, cov_type="sandwich")
    assert_allclose(sandwich.se, fit.se, rtol=0.25)


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"y": with_gaps(Y)}, "gaps"),
        ({"sequences": np.arange(5000) // 40}, "few blocks"),
        ({"exposure": 1 + np.arange(5000) % 2 / 10}, "exposure"),
        ({"initial": [1, 0]}, "stationary"),
    ],
)
def test_unlike_blocks_take_the_sandwich(options, reason):
    options = {"y": Y, "family": "poisson", "states": 2, "block": 30} | options
    fit = rx.fit_hmm(**options)
    assert fit.cov_type == "sandwich"
    assert reason in fit.notes[-1]
    with pytest.raises(ValueError, match=reason):
        rx.fit_hmm(**options, cov_type="expected")
    with pytest.raises(ValueError, match=reason):
        rx.block_widths(fit, blocks=[30])


@pytest.mark.parametrize(
    ("emission", "sizes"),
    [
        (rx.Poisson([20, 80]), {"exposure": 0.05}),
        (rx.Binomial([0.1, 0.4]), {"trials": np.full(3000, 20)}),
    ],
)
def test_theorem_4_takes_the_rows_size(emission, sizes):
    y, _ = rx.HMM(emission, CASE_A.transition).simulate(3000, **sizes)
    exact, split = (rx.fit_hmm(y, emission.name, 2, block=m, **sizes) for m in (None, 30))
    assert split.cov_type == "expected"
    assert_allclose(split.se, exact.se, rtol=0.1)
    widths = rx.block_widths(exact, blocks=30).loc[30]
    assert_allclose(widths, (1.96 * exact.se / exact.params)[widths.index], rtol=0.1)


def test_auto_follows_the_length_of_a_stay():
    quick = rx.fit_hmm(Y, "poisson", 2, block="auto")
    slow = poisson(0.002, 0.002, 1, 2).simulate(20_000)[0]
    assert (
        rx.fit_hmm(slow, "poisson", 2, block="auto", cov_type="sandwich").block > 10 * quick.block
    )
    exact = rx.fit_hmm(Y, start=quick.model, cov_type="expected")
    assert 1.02 < (quick.se / exact.se).max() < 1.08


def test_the_figures_fall_towards_the_exact_fit():
    estimates = np.array([0.0943, 0.4069, 1.012, 3.919])
    errors = rx.block_errors(poisson(*estimates), 5000, [2, 30], runs=64)
    widths = rx.block_widths(poisson(*estimates), 5000, [2, 30])
    assert list(errors) == list(widths) == NAMES
    assert_allclose(errors.loc[30], 1, atol=0.1)
    assert_allclose(errors.loc[2], widths.loc[2] / widths.loc[30], rtol=0.25)
    assert_allclose(widths.loc[30], [0.015, 0.048, 0.045, 0.22] / estimates, rtol=0.1)


@pytest.mark.parametrize(
    ("model", "block", "message"),
    [
        (CHAINS["reducible"], 30, "C1"),
        (CHAINS["left to right"], 30, "C1"),
        (CHAINS["periodic"], 30, "period, 2"),
        (poisson(0.1, 0.4, 2, 2), 30, "singular.*C4"),
        (CASE_A, 1, "singular"),
        (poisson(1e-9, 1e-9, 1, 2), 30, "too seldom"),
        (CASE_A, 10**9, "too few"),
    ],
)
def test_theorem_4_says_why_it_does_not_hold(model, block, message):
    with pytest.raises(ValueError, match=message):
        model.asymptotic_cov(block)


def test_a_block_must_be_coprime_to_the_period():
    truth = rx.HMM(rx.Poisson([1, 5, 12, 25]), CHAINS["periodic"].transition)
    y, _ = truth.simulate(6000)
    with pytest.warns(rx.FitWarning) as caught:
        rx.fit_hmm(y, start=truth, block=2)
    assert "period 2" in str(caught[0].message)
    fit = rx.fit_hmm(y, start=truth, block=3)
    assert ((fit.params - truth.point).abs() / fit.se).max() < 3.5
    assert rx.fit_hmm(y, start=truth, block="auto").block % 2 == 1


def test_equal_states_are_explained():
    with pytest.warns(rx.FitWarning) as caught:
        rx.fit_hmm(Y, "poisson", 2, block=3, tied=["rate"])
    text = " ".join(str(warning.message) for warning in caught)
    assert all(part in text for part in ["condition C4", "under 4 rows", "singular"])


def test_lindgrens_estimator_allows_for_dependence():
    truth = rx.HMM(rx.Normal([0, 10], 1), [[0.95, 0.05], [0.05, 0.95]])
    with pytest.warns(rx.FitWarning, match="(?i)not identified"):
        fit = rx.fit_hmm(truth.simulate(50_000)[0], "normal", 2, block=1)
    derived = fit.derived()
    # A share's variance is p (1 - p) (1 + rho) / (1 - rho) / n, with rho = 0.9.
    assert_allclose(derived.loc["stationary[0]", "se"], np.sqrt(0.25 * 19 / 50_000), rtol=0.2)
    assert derived.loc["dwell[0]", "status"] == fit.status["transition[0,1]"] == "unidentified"
    with pytest.raises(ValueError, match="identify"):
        fit.conf_int(method="bootstrap")
