"""The search's short cuts, and the compiled sums under its steps."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import regimix as rx
from regimix.models import chain
from regimix.models.likelihood import Likelihood

pytestmark = pytest.mark.filterwarnings("ignore::regimix.FitWarning")


@pytest.mark.parametrize("r", [1, 2, 5])
@pytest.mark.parametrize("rarest", [0.1, 1e-13])
def test_the_stationary_law_and_its_derivative(r, rarest):
    transitions = np.random.default_rng(r).dirichlet([1.0] * r, (3, r))
    transitions[..., 0] *= rarest
    transitions /= transitions.sum(axis=-1, keepdims=True)
    limit = np.linalg.matrix_power(transitions, 2**12)
    laws = chain.irreducible_stationary(transitions)
    assert_allclose(laws, limit[:, 0], rtol=1e-10)
    expected = np.linalg.inv(np.eye(r) - transitions + limit) - limit
    assert_allclose(chain.fundamental(transitions, laws), expected, atol=1e-10)


def test_clear_states_take_few_steps(monkeypatch):
    model = rx.HMM(rx.Normal([0, 3, 6], 1), 0.85 * np.eye(3) + 0.05)
    y, _ = model.simulate(3000, 0)
    top, steps, step = rx.fit_hmm(y, start=model).loglik, [], Likelihood.em_step
    monkeypatch.setattr(Likelihood, "em_step", lambda *given: steps.append(1) or step(*given))
    assert rx.fit_hmm(y, "normal", 3).loglik == pytest.approx(top, abs=1e-4)
    assert len(steps) <= 16  # waiting for every run takes about 25


def test_a_search_ends_though_every_run_collapses():
    y = np.random.default_rng(0).integers(3, size=60).astype(float)
    assert not rx.fit_hmm(y, "normal", 5).converged
