"""Likelihoods and states against a sum over all paths, and against a plain log-space recursion."""

import numpy as np
import plain
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from zoo import CHAINS, FAMILIES, with_gaps

import regimix as rx
from regimix.models import blocks

MODELS = FAMILIES | CHAINS


@pytest.fixture
def small_chunks(monkeypatch):
    """Make a few thousand rows span several chunks, as a few million do."""
    monkeypatch.setattr(blocks, "_CHUNK_CELLS", 1 << 13)


def check(model, y, ids=None):
    loglik, filtered, smoothed = 0.0, model.filter(y, sequences=ids), model.smooth(y, sequences=ids)
    path = np.asarray(model.decode(y, sequences=ids))
    passes, best_of_all = model._passes(y, {"sequences": ids}), 0.0
    assert max(np.max(filtered), np.max(smoothed)) <= 1
    for rows in [np.ones(len(y), bool)] if ids is None else [ids == one for one in np.unique(ids)]:
        part, forward, both, best = plain.by_recursion(model, y[rows])
        loglik, best_of_all = loglik + part, best_of_all + best
        assert_allclose(filtered[rows], forward, rtol=1e-10, atol=1e-11)
        assert_allclose(smoothed[rows], both, rtol=1e-10, atol=1e-11)
        # Paths may tie, so compare their probabilities.
        densities = plain.log_densities(model.emission, y[rows])
        assert_allclose(
            plain.path_logprob(model, densities, path[rows]), best, rtol=1e-12, atol=1e-12
        )
    assert_allclose(model.loglik(y, sequences=ids), loglik, rtol=1e-10, atol=1e-12)
    with_path = passes.loglik(model._batch(), "max") + passes.series.constant(model.emission)
    assert_allclose(with_path, best_of_all, rtol=1e-10, atol=1e-12)


@pytest.mark.parametrize("n", [1, 2, 6])
@pytest.mark.parametrize("name", MODELS)
def test_tiny_problems_equal_the_sum_over_all_paths(name, n):
    model = MODELS[name]
    y, _ = model.simulate(n, seed=n)
    loglik, smoothed, path = plain.by_enumeration(model, y)
    assert_allclose(model.loglik(y), loglik, rtol=1e-12)
    assert_allclose(model.smooth(y), smoothed, atol=1e-12)
    assert_allclose(np.asarray(model.filter(y))[-1], smoothed[-1], atol=1e-12)
    assert_array_equal(model.decode(y), path)


@pytest.mark.parametrize("n", [1023, 1025, 4099])
@pytest.mark.parametrize("name", MODELS)
def test_lengths_that_fill_neither_block_nor_lanes(name, n):
    check(MODELS[name], MODELS[name].simulate(n, seed=n)[0])


@pytest.mark.parametrize("name", MODELS)
def test_many_chunks_with_gaps(name, small_chunks):
    check(MODELS[name], with_gaps(MODELS[name].simulate(13_001, seed=1)[0]))


@pytest.mark.parametrize("name", ["normal", "left to right"])
def test_a_long_series_at_the_real_chunk_size(name):
    check(MODELS[name], MODELS[name].simulate(100_003, seed=2)[0])


@pytest.mark.parametrize("name", ["poisson", "mvnormal", "periodic", "sticky and faint"])
def test_sequences_of_unequal_length(name, small_chunks):
    lengths = [1, 9001, 2, 3, *range(1, 40), 2500, 257, 1]
    y = np.concatenate([MODELS[name].simulate(n, seed=n)[0] for n in lengths])
    check(MODELS[name], y, np.repeat(np.arange(len(lengths)), lengths))


def test_series_of_one_length_share_a_layout_but_no_rows():
    for seed in range(2):
        check(MODELS["poisson"], MODELS["poisson"].simulate(3000, seed=seed)[0])


def test_rows_of_sequences_may_interleave():
    y, _ = MODELS["normal"].simulate(500)
    check(MODELS["normal"], y, np.random.default_rng(0).choice(["b", "a", "c"], 500))


@pytest.mark.parametrize("block", [1, 2, 7, 30, 1024, 1500, 5003, 10**9])
@pytest.mark.parametrize("name", ["poisson", "exponential", "periodic", "sticky and faint"])
def test_split_likelihood(name, block, small_chunks):
    y, _ = MODELS[name].simulate(5003, seed=3)
    expected = plain.split_loglik(MODELS[name], y, block)
    assert_allclose(MODELS[name].loglik(y, block=block), expected, rtol=1e-10)


def test_blocks_are_counted_from_the_start_of_each_sequence():
    model, lengths = MODELS["exponential"], [31, 5, 95, 60]
    parts = [model.simulate(n, seed=n)[0] for n in lengths]
    result = model.loglik(np.concatenate(parts), block=30, sequences=np.repeat(range(4), lengths))
    assert_allclose(result, sum(plain.split_loglik(model, y, 30) for y in parts), rtol=1e-12)


def test_the_only_good_path_survives_underflow():
    transition = [[0.9, 0.1, 0], [0, 0.9, 0.1], [0, 0, 1]]
    model = rx.HMM(rx.Normal([0, 50, 100], 1), transition, initial=[1, 0, 0])
    y = np.r_[np.zeros(5), 100, np.zeros(3000), np.full(5, 50), np.full(5, 100)]
    check(model, y)
    assert model.decode(y)[5] == 0


def test_more_states_than_a_byte_can_number():
    model = rx.HMM(rx.Normal(100.0 * np.arange(300), 1), np.full((300, 300), 1 / 300))
    y, states = model.simulate(1500)
    assert_array_equal(model.decode(y), states)


@pytest.mark.parametrize("tiny", [1e-59, 1e-70, 1e-300])
def test_tiny_transition_probabilities(tiny):
    model = rx.HMM(rx.Normal([0, 45], 1), [[1, tiny], [tiny, 1]], initial=[1, 0])
    check(model, np.array([45, 0, 0, 45, 45, 0, 22.5, 45.0]))


@pytest.mark.parametrize("name", ["poisson", "sticky and faint", "left to right"])
def test_thread_count_changes_no_bit(name, small_chunks):
    model = MODELS[name]
    y, _ = model.simulate(30_000)
    for method in (model.loglik, model.filter, model.smooth, model.decode):
        assert_array_equal(method(y, threads=1), method(y, threads=5))


@pytest.mark.parametrize("n", [8, 5000])
@pytest.mark.parametrize("method", ["filter", "smooth", "decode"])
def test_an_impossible_row_is_named(method, n):
    model = rx.HMM(rx.Categorical([[0.7, 0.3, 0], [0.2, 0.8, 0]]), [[0.9, 0.1], [0.2, 0.8]])
    y = np.arange(n) % 2
    y[n // 2] = 2
    assert model.loglik(y) == -np.inf
    with pytest.raises(ValueError, match=f"row {n // 2 + 1} has probability 0"):
        getattr(model, method)(y)


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(
    st.integers(1, 6),
    st.integers(1, 1500),
    st.floats(-2, 2),
    st.floats(0, 0.7),
    st.integers(0, 999),
)
def test_random_sparse_chains_on_data_from_elsewhere(r, n, log_gap, sparsity, seed):
    rng = np.random.default_rng(seed)
    weights = rng.random((r + 1, r)) * (rng.random((r + 1, r)) > sparsity)
    weights[np.arange(r + 1), rng.integers(r, size=r + 1)] += 0.1
    weights /= weights.sum(axis=1, keepdims=True)
    means = 10**log_gap * np.arange(r)
    model = rx.HMM(rx.Normal(means, 1), weights[:r], initial=weights[r])
    y = rng.choice(means, n) + rng.normal(size=n)
    loglik, _, smoothed, _ = plain.by_recursion(model, y)
    assert_allclose(model.loglik(y), loglik, rtol=1e-10)
    assert_allclose(model.smooth(y), smoothed, atol=1e-8)  # logs reach 1e7 here, and round at 1e-9
