"""A long series' logs, cosines and codes take little memory, and change no result."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from zoo import FAMILIES, ONE_COLUMN, TWO, sizes_for, with_gaps

import regimix as rx
from regimix.data import as_columns
from regimix.families import categorical, derived

NAMES = ["poisson", "lognormal", "beta", "vonmises", "zero-inflated gamma"]
ENCODED = {name: ONE_COLUMN[name] for name in NAMES}
ENCODED["categorical"] = rx.Categorical(FAMILIES["categorical"].emission.prob)


@pytest.mark.filterwarnings("ignore::regimix.FitWarning")
@pytest.mark.parametrize("name", ENCODED)
def test_results_are_those_of_columns_in_memory(name, monkeypatch):
    model, sizes = rx.HMM(ENCODED[name], TWO), sizes_for(ENCODED[name], 400)
    y = with_gaps(model.simulate(400, **sizes)[0])
    dated = pd.Series(y, 2 * np.arange(400).astype("m8[D]")).drop(pd.Timedelta(days=8))

    def results():
        fit = rx.fit_hmm(y, name, 2, **sizes)
        mixture = rx.fit_mixture(y, name, classes=2, groups=np.arange(400) // 2, **sizes)
        bootstrap = fit.conf_int(method="bootstrap", draws=100)
        return fit.loglik, fit.cov, bootstrap, fit.residuals(), mixture.params, model.smooth(dated)

    expected = results()
    monkeypatch.setattr(derived, "MOST_KEPT", 10)
    monkeypatch.setattr(categorical, "_AT_ONCE", 37)
    for found, wanted in zip(results(), expected, strict=True):
        assert_array_equal(found, wanted)


@pytest.mark.parametrize("name", ENCODED)
def test_reading_takes_less_memory_than_the_data(name, monkeypatch):
    monkeypatch.setattr(derived, "MOST_KEPT", 10)
    monkeypatch.setattr(categorical, "_AT_ONCE", 1 << 16)
    family, sizes = ENCODED[name], sizes_for(ENCODED[name], 1000)
    y = np.tile(with_gaps(rx.HMM(family, TWO).simulate(1000, **sizes)[0]), 1500)
    columns = as_columns(y, **{key: np.tile(size, 1500) for key, size in sizes.items()})
    family.constant(family.encode(as_columns(y[:1000], **sizes)))  # this compiles
    tracemalloc.start()
    family.constant(type(family).named(name).pooled(columns).encode(columns))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 0.9 * y.nbytes


def test_log_factorials_are_exact_to_rounding():
    y = np.r_[0:200, 10 ** np.arange(3, 13)]
    terms = rx.Poisson([1]).data_terms([y])
    assert_allclose(terms, stats.poisson.logpmf(y, 1) + 1, rtol=1e-14, atol=1e-14)
    assert terms[0] == 0


@pytest.mark.parametrize("options", [{"block": 20}, {"block": "auto"}, {"cov_type": "expected"}])
def test_other_errors_from_derived_columns(options, monkeypatch):
    model = rx.HMM(rx.LogNormal([0, 3], [1, 0.5]), [[0.9, 0.1], [0.2, 0.8]])
    y, _ = model.simulate(3000, seed=0)
    kept = rx.fit_hmm(y, "lognormal", 2, **options)
    monkeypatch.setattr(derived, "MOST_KEPT", 10)
    fit = rx.fit_hmm(y, "lognormal", 2, **options)
    assert fit.cov_type == kept.cov_type
    np.testing.assert_allclose(fit.se, kept.se, rtol=1e-6)
