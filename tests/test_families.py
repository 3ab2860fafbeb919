"""One set of checks for every family of one column. Derivatives are in test_derivatives."""

import pickle

import numpy as np
import plain
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from scipy.special import logsumexp
from zoo import ONE_COLUMN, TWO, sizes_for, with_gaps

import regimix as rx
from regimix.data import as_columns
from regimix.families import Family
from regimix.kernels.memory import side_by_side

N = 3000
pytestmark = pytest.mark.parametrize("family", ONE_COLUMN.values(), ids=ONE_COLUMN)


def simulated(family, n=N):
    """Data with gaps, its states, its sizes as options, and its sizes as a column."""
    sizes = sizes_for(family, n)
    y, states = rx.HMM(family, TWO).simulate(n, **sizes)
    return with_gaps(y, 0.05), states, sizes, np.c_[next(iter(sizes.values()), 1)]


def test_the_likelihood_agrees_with_scipy(family):
    y, _, sizes, size = simulated(family, 300)
    model = rx.HMM(family, TWO)
    _, expected = plain.forward(plain.log_densities(family, y, size), TWO, model.initial)
    assert_allclose(model.loglik(y, **sizes), expected, rtol=1e-12)


def test_the_marginal_law_agrees_with_scipy(family):
    y, _, sizes, size = simulated(family, 300)
    (law,), seen = family.marginals(**sizes), ~np.isnan(y)
    chance = np.where(law.mass(y) > 0, law.mass(y), law.density(y))
    assert_allclose(chance[seen], np.exp(plain.log_densities(family, y, size))[seen], rtol=1e-9)

    zero = getattr(family, "zero_mass", 0)
    inner = plain.scipy_law(getattr(family, "family", family), size)
    below = inner.cdf(-np.pi) if family.name == "vonmises" else 0
    cdf = zero * (y[:, None] >= 0) + (1 - zero) * (inner.cdf(y[:, None]) - below)
    assert_allclose(law.cdf(y), cdf, atol=1e-12)
    assert_allclose(law.sf(y), 1 - cdf, atol=1e-12)
    means = [law.mean(state) for state in np.eye(2)]
    assert_allclose(np.transpose(means), (1 - zero) * inner.mean(), atol=1e-12)


def test_quantiles_invert_the_cdf(family):
    p = np.linspace(0.001, 0.999, 50)
    (law,) = family.marginals(**sizes_for(family, len(p)))
    for state, y in enumerate(law.quantile(p).T):
        top = law.cdf(y)[:, state]
        assert (top > p - 1e-9).all()
        assert (top - law.mass(y)[:, state] < p + 1e-9).all()


def test_draws_follow_the_law(family):
    y, states, sizes, _ = simulated(family)
    (law,), rows = family.marginals(**sizes), np.flatnonzero(~np.isnan(y))
    ranks = law.cdf(y) - np.random.default_rng(0).random((N, 1)) * law.mass(y)
    assert stats.kstest(ranks[rows, states[rows]], "uniform").pvalue > 0.001
    assert stats.kstest(ranks[rows, 1 - states[rows]], "uniform").pvalue < 1e-9


def test_a_redraw_is_a_sample_with_the_old_gaps_and_sizes(family):
    y, states, sizes, _ = simulated(family)
    known = {name: np.where(np.isnan(y), np.nan, size) for name, size in sizes.items()}
    fresh = np.where(np.isnan(y), np.nan, family.sample(states, np.random.default_rng(5), **known))
    redrawn = family.redraw(states, family.encode(as_columns(y, **sizes)), np.random.default_rng(5))
    assert_array_equal(redrawn, family.encode(as_columns(fresh, **sizes)))


def test_an_hmm_is_recovered_and_survives_saving(family, tmp_path):
    y, _, sizes, _ = simulated(family)
    fit = rx.fit_hmm(y, family.name, 2, **sizes)
    assert fit.converged
    errors = fit.model.emission.table - family.table
    se = fit.se.to_numpy()[4:-2].reshape(2, -1)
    assert (abs(errors) < 3.5 * se).all()
    assert (abs(np.diff(family.table[:, 0])) > 10 * se[:, 0]).all()  # so that check can fail
    assert_allclose(fit.loglik, fit.model.loglik(y, **sizes), rtol=1e-10)

    fit.save(tmp_path / "fit.json")
    loaded = rx.load(tmp_path / "fit.json")
    assert loaded.model == fit.model == pickle.loads(pickle.dumps(fit.model))
    assert_array_equal(loaded.se, fit.se)
    assert rx.fit_hmm(y, start=loaded.model, **sizes).loglik == pytest.approx(fit.loglik, abs=1e-5)


def test_em_alone_climbs_to_the_maximum(family):
    y, states, sizes, _ = simulated(family)
    y = np.where(states == 1, y, np.nan)
    form = Family.named(family.name).pooled(as_columns(y, **sizes))
    values = side_by_side(form.encode(as_columns(y, **sizes)), N).copy()
    tables = family.table[None, :1]  # the wrong state
    for _ in range(150):
        sums, mass = form.totals(form.prepare(tables), values, np.ones((1, *values.shape[1:])))
        tables = form.em_step(tables, (sums.sum(axis=-1) / mass.sum(axis=-1))[None])
    fit = rx.fit_hmm(y, family.name, 1, **sizes)
    assert (abs(tables.ravel() - fit.params.iloc[1:-1]) < 0.1 * fit.se.iloc[1:-1]).all()


@pytest.mark.parametrize("group_size", [1, 6])
@pytest.mark.filterwarnings("ignore::regimix.FitWarning")
def test_a_mixture_is_recovered(family, group_size):
    rng, sizes = np.random.default_rng(0), sizes_for(family, N)
    groups = np.arange(N) // group_size
    y = with_gaps(family.sample((rng.random(N) < 0.3)[groups].astype(int), rng, **sizes), 0.05)
    options = {"groups": groups if group_size > 1 else None, "cov_type": "observed", **sizes}
    fit = rx.fit_mixture(y, family.name, 2, **options)
    fitted = fit.model.emission
    densities = plain.log_densities(fitted, y, np.c_[next(iter(sizes.values()), 1)])
    by_group = densities.reshape(-1, group_size, 2).sum(axis=1)
    assert fit.converged
    assert_allclose(fit.loglik, logsumexp(by_group, b=fit.model.weights, axis=1).sum(), rtol=1e-10)
    if group_size > 1:  # single rows cannot tell which class a zero came from
        se = fit.se[[parameter.name for parameter in family.parameters(2)]]
        assert (abs(fitted.table - family.table).ravel() < 3.5 * se).all()
