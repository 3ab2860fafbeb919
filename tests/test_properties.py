"""Changes to the data or the labels that should change only what they must."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from zoo import FAMILIES, ONE_COLUMN, TWO, sizes_for

import regimix as rx

pytestmark = pytest.mark.filterwarnings("ignore::regimix.FitWarning")
FEW = settings(max_examples=3, deadline=None, derandomize=True, database=None)
SEEDS = st.integers(0, 10**6)
EMISSIONS = ONE_COLUMN | {"mvnormal": FAMILIES["mvnormal"].emission}
N = 400
GROUPS = np.arange(N) // 4


def drawn(name, kind, seed):
    """Data whose states last for whole groups, and a function that fits such data."""
    emission, rng = EMISSIONS[name], np.random.default_rng(seed)
    states = rx.HMM(emission, TWO).simulate(N // 4, rng, **sizes_for(emission, N // 4))[1].repeat(4)
    rows = sizes_for(emission, N) | {
        "groups" if kind == "mixture" else "sequences": GROUPS // (1 if kind == "mixture" else 10)
    }
    y = emission.sample(states, rng, **sizes_for(emission, N))

    def fit(y, order=slice(None), **options):
        function = rx.fit_mixture if kind == "mixture" else rx.fit_hmm
        return function(y[order], name, 2, **{key: x[order] for key, x in rows.items()}, **options)

    return y, fit


def assert_same_shares(one, other):
    shares = one.params.index.str.match("transition|weight")
    assert other.converged
    assert_allclose(other.params[shares], one.params[shares], atol=2e-4)
    assert_allclose(other.se[shares], one.se[shares], rtol=5e-3)


@pytest.mark.parametrize("kind", ["hmm", "mixture"])
@pytest.mark.parametrize(
    "name", ["exponential", "normal", "student", "gamma", "lognormal", "mvnormal"]
)
@FEW
@given(seed=SEEDS, power=st.integers(-40, 40))
def test_rescaling_and_shifting(name, kind, seed, power):
    y, fit = drawn(name, kind, seed)
    shift = 1e6 if name in ("normal", "student", "mvnormal") else 0
    one, other = fit(y), fit((y + shift) * 10.0**power)
    assert_allclose(other.loglik + y.size * power * np.log(10), one.loglik, atol=1e-4, rtol=0)
    assert_same_shares(one, other)


@pytest.mark.parametrize("kind", ["hmm", "mixture"])
@pytest.mark.parametrize(
    "name", ["poisson", "binomial", "vonmises", "zero-inflated gamma", "mvnormal"]
)
@FEW
@given(seed=SEEDS)
def test_reordering_sequences_or_the_rows_of_groups(name, kind, seed):
    (y, fit), rng = drawn(name, kind, seed), np.random.default_rng(seed)
    order = (
        rng.permutation(N)
        if kind == "mixture"
        else rng.permutation(np.arange(N).reshape(-1, 40)).ravel()
    )
    one, other = fit(y), fit(y, order)
    assert_allclose(other.loglik, one.loglik, atol=1e-5, rtol=0)
    assert_same_shares(one, other)


@pytest.mark.parametrize("name", ["poisson", "normal"])
@FEW
@given(seed=SEEDS, order=st.permutations(range(3)))
def test_permuting_states(name, seed, order):
    model = FAMILIES[name]
    y, _ = model.simulate(N, seed)
    emission = model.emission.with_table(model.emission.table[order])
    other = rx.HMM(emission, model.transition[np.ix_(order, order)])
    assert_allclose(other.loglik(y), model.loglik(y), rtol=1e-13)
    assert_allclose(other.smooth(y), model.smooth(y)[:, order], atol=1e-12)
    assert_array_equal(np.take(order, other.decode(y)), model.decode(y))
    one, two = (rx.fit_hmm(y, start=start).model.emission.table for start in (model, other))
    assert_allclose(two, one[order], rtol=1e-3, atol=1e-4)
    ours, theirs = rx.Mixture(model.emission, model.initial), rx.Mixture(emission, other.initial)
    assert_allclose(
        theirs.posterior(y, groups=GROUPS),
        ours.posterior(y, groups=GROUPS).iloc[:, order],
        atol=1e-12,
    )


@pytest.mark.parametrize("kind", ["hmm", "mixture"])
@FEW
@given(seed=SEEDS, threads=st.integers(2, 5))
def test_the_thread_count_changes_no_bit(kind, seed, threads):
    y, _ = FAMILIES["normal"].simulate(150_000, seed)
    function = rx.fit_mixture if kind == "mixture" else rx.fit_hmm
    one, other = (function(y, "normal", 3, threads=count) for count in (1, threads))
    assert one.loglik == other.loglik
    assert one.table().equals(other.table())
