"""A new family is one file, `weibull.py`, and at once works everywhere."""

from typing import ClassVar

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from test_cuda import assert_same_totals, simulated  # noqa: F401
from weibull import Weibull
from zoo import TWO

import regimix as rx
from regimix.models.mixture import data as grouped
from regimix.stored import shares

TRUTH = rx.HMM(Weibull(scale=[1, 6], shape=[1.5, 3]), TWO)
Y, _ = TRUTH.simulate(12_000)


@pytest.fixture(scope="module")
def twin():
    """The same law as a user would give it in a script, from SciPy's formulas."""

    class Twin(rx.CustomFamily):
        name, rough = "twin", staticmethod(lambda y: (y.mean(), 1.0))
        supports: ClassVar = {"scale": "positive", "shape": "positive"}
        log_density = staticmethod(lambda y, s, k: stats.weibull_min.logpdf(y, k, scale=s))
        law = staticmethod(lambda s, k: stats.weibull_min(k, scale=s))

    return rx.HMM(Twin(*TRUTH.emission.table.T), TWO)


@pytest.fixture(scope="module")
def fit():
    return rx.fit_hmm(Y[:1000], Weibull.name, 2)


def test_a_fit_has_the_maximum_and_the_errors_of_scipys_density(fit, twin):
    expected = rx.fit_hmm(Y[:1000], start=twin)
    assert fit.converged
    assert fit.loglik == pytest.approx(expected.loglik, abs=1e-6)
    assert_allclose(fit.se, expected.se, rtol=1e-3)  # the twin's are by differences
    assert_allclose(fit.forecast(5), expected.forecast(5), rtol=1e-3)
    assert fit.check().ok


def test_it_is_saved_and_loaded(fit, tmp_path):
    fit.save(tmp_path / "fit.json")
    assert rx.load(tmp_path / "fit.json").model == fit.model


def test_a_grouped_mixture():
    classes = np.arange(400) % 2
    y = TRUTH.emission.sample(classes.repeat(5), np.random.default_rng(0))
    fit = rx.fit_mixture(y, Weibull.name, classes=2, groups=np.arange(400).repeat(5))
    names = ["scale[0]", "shape[0]", "scale[1]", "shape[1]"]
    assert (abs(fit.params[names] - TRUTH.emission.table.ravel()) < 3 * fit.se[names]).all()


def test_a_mass_at_zero_and_a_formula():
    rng = np.random.default_rng(0)
    x, kept = rng.normal(size=1000), rng.random(1000) > 0.2
    options = {"formulas": {"scale": "~ x"}, "data": pd.DataFrame({"x": x})}
    fit = rx.fit_hmm(Y[:1000] * np.exp(x) * kept, f"zero-inflated {Weibull.name}", 2, **options)
    truth = pd.Series({"scale[0,x]": 1, "scale[1,x]": 1, "zero_mass[0]": 0.2})
    assert (abs(fit.params - truth) / fit.se).max() < 3


@pytest.mark.parametrize("place", ["file", "cluster"])
def test_stored_rows(place, twin, request, monkeypatch, tmp_path):
    monkeypatch.setattr(shares, "SHARE_CELLS", 5000)
    monkeypatch.setattr(shares, "MOST_LOADED", 10_000)
    monkeypatch.setattr(grouped, "SAMPLE_CELLS", 3500)
    monkeypatch.setattr(grouped, "FEWEST_SAMPLED", 3500)
    np.save(tmp_path / "y.npy", Y)
    if place == "cluster":
        request.getfixturevalue("cluster")
    stored = da.from_array(Y, 7000) if place == "cluster" else rx.scan(tmp_path / "y.npy")
    found, expected = (rx.fit_hmm(y, Weibull.name, 2) for y in (stored, Y))
    pd.testing.assert_frame_equal(found.table(), expected.table(), rtol=1e-4)
    found, expected = (rx.fit_mixture(y, Weibull.name, classes=2) for y in (stored, Y))
    assert found.loglik == pytest.approx(expected.loglik, rel=1e-9)
    assert twin.loglik(stored) == pytest.approx(TRUTH.loglik(Y), rel=1e-12)


def test_it_compiles_for_a_card(simulated):  # noqa: F811
    assert_same_totals(TRUTH, Y[:3000])
