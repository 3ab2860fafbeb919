"""The sandwich and the expected information, against formulas and plain differences."""

import numpy as np
import plain
import pytest
from numpy.testing import assert_allclose
from scipy import signal
from zoo import CHAINS, FAMILIES, TWO, with_gaps

import regimix as rx
from regimix.data import as_columns
from regimix.engines import Threads
from regimix.models import blocks
from regimix.models.likelihood import Likelihood
from regimix.models.passes import Passes
from regimix.models.series import Series


def likelihood(model, y, block):
    series = Series.read(model.emission, as_columns(y), None)
    return Likelihood(model.layout, Passes(series, block, Threads(2)))


@pytest.mark.parametrize("block", [None, 7])
@pytest.mark.parametrize("model", [FAMILIES["dict"], FAMILIES["exponential"], CHAINS["far apart"]])
def test_scores_agree_by_run_in_a_batch_and_alone(model, block, monkeypatch):
    monkeypatch.setattr(blocks, "_CHUNK_CELLS", 1 << 13)
    objective = likelihood(model, with_gaps(model.simulate(9001)[0]), block)
    alone, live = objective.evaluate(model.point, missing=False), model.point != 0
    runs = objective.run_scores(model.point, np.eye(len(live)), np.array([0, 1, 500, 4444, 9001]))
    logliks, scores = objective.scores(np.array([model.point] * 3))
    assert_allclose(runs.sum(axis=0)[live], alone.score[live], rtol=1e-8, atol=1e-8)
    assert_allclose(scores[2][live], alone.score[live], rtol=1e-8, atol=1e-8)
    assert_allclose(logliks, alone.loglik, rtol=1e-12)


def test_each_blocks_score_is_its_own_gradient():
    def model(x):
        return rx.HMM(rx.Poisson(x[2:]), [[1 - x[0], x[0]], [x[1], 1 - x[1]]])

    x = np.array([0.1, 0.3, 1.0, 4.0])
    y, _ = model(x).simulate(50)
    axes = np.array([model(x + 1e-6 * e).point - model(x).point for e in np.eye(4)]).T / 1e-6
    ours = likelihood(model(x), y, 10).run_scores(model(x).point, axes, np.arange(0, 51, 10))
    for block, score in zip(y.reshape(5, 10), ours, strict=True):
        wanted = plain.gradient(lambda x, b=block: plain.split_loglik(model(x), b, 10), x, 1e-5 * x)
        assert_allclose(score, wanted, atol=1e-5)


@pytest.mark.parametrize("rho", [0.0, 0.9, 0.995])
def test_the_sandwich_finds_the_long_run_variance(rho):
    ratios = []
    for seed in range(12):
        y = signal.lfilter([1], [1, -rho], np.random.default_rng(seed).standard_normal(40_000))
        se = rx.fit_hmm(y, "normal", 1, cov_type="sandwich").se["mean[0]"]
        ratios.append(se * (1 - rho) * np.sqrt(len(y)))
    assert_allclose(np.mean(ratios), 1, atol=0.2 if rho > 0.99 else 0.06)


def test_the_sandwich_over_many_sequences_is_the_clustered_one():
    rng = np.random.default_rng(0)
    y = rng.standard_normal((30, 1)) + rng.standard_normal((30, 50))
    fit = rx.fit_hmm(y.ravel(), "normal", 1, sequences=np.arange(1500) // 50, cov_type="sandwich")
    se = y.mean(axis=1).std(ddof=1) / np.sqrt(30)
    assert_allclose(fit.se["mean[0]"], se, rtol=1e-5)
    ends = fit.conf_int(method="wald").loc["mean[0]"]
    assert_allclose(ends, y.mean() + np.array([-2.0452, 2.0452]) * se, rtol=1e-3)  # t, with 29 df


def test_the_sandwich_survives_the_wrong_family():
    rng = np.random.default_rng(0)
    states = rx.HMM(rx.Poisson([2, 60]), TWO).simulate(20_000)[1]
    y = rng.negative_binomial(20, 20 / (20 + np.array([2, 60])[states]))
    robust, naive = (
        rx.fit_hmm(y, "poisson", 2, cov_type=kind) for kind in ("sandwich", "observed")
    )
    assert_allclose(robust.se["rate[1]"], np.sqrt((60 + 60**2 / 20) / states.sum()), rtol=0.12)
    assert_allclose(naive.se["rate[1]"], np.sqrt(60 / states.sum()), rtol=0.02)
    widths = [np.diff(robust.conf_int(method=m).loc["rate[1]"]) for m in ("wald", "profile")]
    assert_allclose(*widths, rtol=0.01)


def test_expected_information_counts_expected_visits():
    """With states in plain sight, the errors are those of counts and means. Gaps stay gaps."""
    y, _ = rx.HMM(rx.Normal([0, 50], [1, 2]), TWO).simulate(400)
    fit = rx.fit_hmm(y, "normal", 2, cov_type="expected")
    a, visits = fit.params["transition[0,1]"], 400 * fit.model.stationary
    assert_allclose(fit.se["transition[0,1]"], np.sqrt(a * (1 - a) / visits[0]), rtol=0.02)
    assert_allclose(fit.se["mean[1]"], fit.params["sd[1]"] / np.sqrt(visits[1]), rtol=0.01)
    y[::2] = np.nan
    fit = rx.fit_hmm(y, "normal", 1, cov_type="expected")
    assert_allclose(fit.se["mean[0]"], fit.params["sd[0]"] / np.sqrt(200), rtol=0.01)


@pytest.mark.filterwarnings("ignore::regimix.FitWarning")
def test_a_rare_states_sandwich_is_not_too_narrow():
    """Its few visits' scores sum to 0, so they cannot measure their own spread."""
    truth, held = rx.HMM(rx.Poisson([1, 15]), [[0.999, 0.001], [0.3, 0.7]]), []
    for seed in range(40):
        y, states = truth.simulate(3000, seed)
        if 1 < states.sum() < 12:
            fit = rx.fit_hmm(y, start=truth, cov_type="sandwich")
            assert fit.se["rate[1]"] > 0.95 * np.sqrt(fit.params["rate[1]"] / states.sum())
            lower, upper = fit.conf_int(method="wald").loc["rate[1]"]
            held.append(lower < 15 < upper)
    assert np.mean(held) > 0.9
