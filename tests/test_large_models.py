"""Models of over a hundred parameters: their search, their information and their errors."""

import numpy as np
import plain
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from zoo import with_gaps

import regimix as rx
from regimix import matrices
from regimix.estimation import quadratic
from regimix.estimation.search import Search

pytestmark = pytest.mark.filterwarnings("ignore:On a boundary")


def sticky(rng, r):
    return 0.9 * np.eye(r) + 0.1 * rng.dirichlet(np.full(r, 2.0), r)


def many_states(seed, r=14):
    rng = np.random.default_rng(seed)
    emission = rx.Normal(rng.uniform(2, 3, r).cumsum(), rng.uniform(0.7, 1.3, r))
    return rx.HMM(emission, sticky(rng, r))


def many_columns(seed, apart=1.0, d=10, r=3):
    rng = np.random.default_rng(seed)
    loadings = rng.normal(size=(d, d)) + 0.3 * rng.normal(size=(r, d, d))
    cov = loadings @ loadings.mT / d + np.eye(d)
    return rx.HMM(rx.MVNormal(apart * rng.normal(size=(r, d)), cov), sticky(rng, r))


def counts(seed, r=12):
    return rx.HMM(
        rx.Poisson(np.arange(1, r + 1) ** 2 * 3.0), sticky(np.random.default_rng(seed), r)
    )


@pytest.mark.parametrize("truth", [many_states(0), many_columns(1), counts(2)])
def test_one_start_reaches_the_truth_s_maximum(truth, monkeypatch):
    y = with_gaps(truth.simulate(20_000)[0], share=0.01)
    from_truth = rx.fit_hmm(y, start=truth)
    monkeypatch.delattr(Search, "explore")
    fit = rx.fit_hmm(y, truth.emission.name, truth.n_states)
    assert fit.converged
    assert fit.loglik > from_truth.loglik - 0.01


@pytest.mark.filterwarnings("ignore::regimix.FitWarning")
def test_a_surplus_state_leaves_the_start_in_doubt_and_the_search_goes_on():
    y, _ = many_columns(3, apart=2, d=8, r=2).simulate(1500)
    assert rx.fit_hmm(y, "mvnormal", 3).loglik > rx.fit_hmm(y, "mvnormal", 2).loglik


@pytest.mark.parametrize(("truth", "n"), [(many_states(4), 4000), (many_columns(5), 8000)])
def test_errors_by_cholesky_are_those_by_eigenvalues(truth, n, monkeypatch):
    y, _ = truth.simulate(n)
    fit = rx.fit_hmm(y, truth.emission.name, truth.n_states)
    for module in (matrices, quadratic):
        monkeypatch.setattr(module, "LARGE", 10**6)
    slow = rx.fit_hmm(y, start=fit.model)
    assert fit.converged
    assert slow.loglik == pytest.approx(fit.loglik, abs=1e-4)
    # The first may have sampled the lightest terms of the missing information.
    assert_allclose(np.diag(fit.cov) ** 0.5, np.diag(slow.cov) ** 0.5, rtol=3e-3)


def test_the_information_of_many_states_matches_differences_along_any_direction():
    truth, rng = many_states(6), np.random.default_rng(0)
    y, _ = truth.simulate(50_000)
    fit = rx.fit_hmm(y, start=truth)
    cov, point = np.nan_to_num(fit.cov), fit.model.point
    for weights in rng.normal(size=(3, len(point))) / (np.diag(cov) ** 0.5 + 1e-9):
        step = 0.01 * cov @ weights / np.sqrt(weights @ cov @ weights)  # in standard errors
        ends = [fit.model.with_point(point + sign * step).loglik(y) for sign in (-1, 1)]
        assert 2 * fit.loglik - sum(ends) == pytest.approx(0.01**2, rel=2e-3)


def test_the_compact_recursions_match_a_plain_one():
    truth = many_states(7)
    y, _ = truth.simulate(1003)
    wanted = plain.by_recursion(truth, y)
    assert_allclose(truth.loglik(y), wanted[0], rtol=1e-12)
    assert_allclose(truth.smooth(y), wanted[2], atol=1e-10)


@pytest.mark.parametrize("n_plain", [0, 3, 16, 20])
def test_a_sparse_map_of_a_matrix(n_plain):
    rng = np.random.default_rng(n_plain)
    by = rng.normal(size=(20, 25)) * (rng.random((20, 25)) < 0.1)
    by[20 - n_plain :] = np.eye(n_plain, 25, 2)
    symmetric = np.cov(rng.normal(size=(25, 40)))
    assert_allclose(
        matrices.mapped(symmetric, sparse.csr_array(by)), by @ symmetric @ by.T, atol=1e-12
    )
