"""Awkward data, through every model and family."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from zoo import FAMILIES, ONE_COLUMN, TWO, sizes_for, with_gaps

import regimix as rx

pytestmark = pytest.mark.filterwarnings("ignore::regimix.FitWarning")
EMISSIONS = ONE_COLUMN | {name: FAMILIES[name].emission for name in ("categorical", "mvnormal")}
every_family = pytest.mark.parametrize("name", EMISSIONS)
both_models = pytest.mark.parametrize("fit", [rx.fit_hmm, rx.fit_mixture])


def drawn(name, n):
    sizes = sizes_for(EMISSIONS[name], n)
    return rx.HMM(EMISSIONS[name], TWO).simulate(n, **sizes)[0], sizes


@both_models
@every_family
def test_read_only_data_with_gaps_is_fitted_and_used(name, fit):
    y, sizes = drawn(name, 300)
    y = with_gaps(y)
    for array in (y, *sizes.values()):
        array.flags.writeable = False
    found = fit(y, name, 1, **sizes)
    assert found.converged
    assert_allclose(found.model.loglik(y, **sizes), found.loglik, rtol=1e-9)


@both_models
@every_family
def test_all_values_missing(name, fit):
    y, sizes = drawn(name, 30)
    with pytest.raises(ValueError, match="no observed value"):
        fit(np.full(y.shape, np.nan), name, 2, **sizes)


@both_models
@every_family
def test_more_parameters_than_data_is_never_silent(name, fit):
    y, sizes = drawn(name, 5)
    try:
        found = fit(y, name, 4, **sizes, max_iter=20)
    except ValueError as error:
        said = [str(error)]
    else:
        said = found.warnings
        assert np.isfinite(found.params).all()
        assert found.summary()
    assert said


@both_models
@pytest.mark.parametrize(
    "dtype", ["int8", "uint8", "uint64", "float16", "float32", "Int64", "Float32", "object"]
)
@pytest.mark.parametrize(
    "name", ["poisson", "negbinomial", "normal", "gamma", "lognormal", "categorical"]
)
def test_the_stored_type_does_not_matter(name, dtype, fit):
    y = np.random.default_rng(0).integers(60, 127, 40)
    one, other = (fit(pd.Series(y).astype(kind), name, 1) for kind in (float, dtype))
    assert_allclose(other.loglik, one.loglik, rtol=1e-12)


@both_models
@pytest.mark.parametrize("dtype", ["bool", "boolean"])
def test_booleans_are_zeros_and_ones(dtype, fit):
    y = pd.Series([True, False, False, False] * 10, dtype=dtype)
    y = y.mask(y.index > 35) if dtype == "boolean" else y
    assert_allclose(fit(y, "binomial", 1, trials=1).params["prob[0]"], 0.25, rtol=1e-5)
    assert_allclose(fit(y, "categorical", 1).params["prob[0,True]"], 0.25, rtol=1e-5)


@both_models
@pytest.mark.parametrize("name", ["normal", "student", "mvnormal"])
def test_states_a_million_standard_deviations_apart(name, fit):
    y, states = rx.HMM(rx.Normal([0, 1e6], 1), TWO).simulate(600)
    found = fit(y, name, 2)
    assert found.converged
    means, errors = (x.filter(like="mean").to_numpy() for x in (found.params, found.se))
    assert_allclose(means, [y[states == j].mean() for j in (0, 1)], atol=0.02, rtol=0)
    assert_allclose(
        errors, [y[states == j].std() / np.sum(states == j) ** 0.5 for j in (0, 1)], rtol=0.05
    )


@pytest.mark.parametrize("name", ["poisson", "negbinomial", "normal", "gamma"])
def test_groups_of_one_to_100_000_rows(name):
    sizes = np.array([100_000, *[1, 2, 30, 300] * 8])
    classes = np.arange(len(sizes)) // 5 % 2
    y = EMISSIONS[name].sample(classes.repeat(sizes), np.random.default_rng(0))
    fit = rx.fit_mixture(y, name, 2, groups=np.arange(len(sizes)).repeat(sizes))
    assert fit.converged
    assert (fit.posterior.idxmax(axis=1) == classes)[sizes > 2].all()
    assert_allclose(fit.model.emission.table[0], EMISSIONS[name].table[0], rtol=0.03, atol=0.02)


@both_models
@pytest.mark.parametrize(
    ("y", "name", "order"),
    [
        (np.arange(100.0), "normal", 10**6),
        (np.arange(200_000), "categorical", 2),
        (np.random.default_rng(0).standard_normal((20, 3000)), "mvnormal", 2),
    ],
)
def test_sizes_past_the_limits_are_refused(y, name, order, fit):
    with pytest.raises(ValueError, match="limit"):
        fit(y, name, order)


@both_models
@pytest.mark.parametrize(
    ("name", "scale"), [("normal", 1e-160), ("gamma", 1e160), ("mvnormal", 1e-100)]
)
def test_units_too_far_out_for_doubles_are_refused(name, scale, fit):
    with pytest.raises(ValueError, match="Change its units"):
        fit(drawn(name, 50)[0] * scale, name, 2)
