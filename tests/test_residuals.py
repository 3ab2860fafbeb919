"""Pseudo-residuals, and the check of them."""

import numpy as np
import pandas as pd
import plain
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from zoo import FAMILIES, TWO, with_gaps

import regimix as rx

NORMAL, POISSON = FAMILIES["normal"], FAMILIES["poisson"]
STANDARD = rx.HMM(rx.Normal([0], 1), [[1]])  # its residuals are the data


def predicted(model, y):
    return np.vstack([model.initial, plain.by_recursion(model, y)[1][:-1] @ model.transition])


def test_against_scipy():
    y, family = with_gaps(NORMAL.simulate(200)[0]), NORMAL.emission
    cdf = (predicted(NORMAL, y) * stats.norm.cdf(y[:, None], family.mean, family.sd)).sum(axis=1)
    assert_allclose(NORMAL.residuals(y), stats.norm.ppf(cdf), atol=1e-9)
    twice = NORMAL.residuals(np.tile(y[1:], 2), sequences=np.repeat([0, 1], 199))
    assert_allclose(twice[:199], twice[199:])


def test_a_count_lies_within_its_jump():
    y = POISSON.simulate(500)[0]
    law = stats.poisson(POISSON.emission.rate)
    low, high = ((predicted(POISSON, y) * law.cdf(y[:, None] - k)).sum(axis=1) for k in (1, 0))
    place = (stats.norm.cdf(POISSON.residuals(y)) - low) / (high - low)
    assert 0 < place.min() < 0.02 and 0.98 < place.max() < 1  # noqa: PT018
    assert_allclose(POISSON.residuals(y[:100]), POISSON.residuals(y)[:100])
    assert (POISSON.residuals(y, seed=1) != POISSON.residuals(y)).all()


def test_far_tails_keep_their_digits():
    y = np.array([-37, -9, 3.2, 9, 37])
    assert_allclose(STANDARD.residuals(y), y, rtol=1e-12)
    assert_allclose(STANDARD.residuals([-1e6, 1e6]), [-37.5, 37.5], atol=0.1)
    z = rx.HMM(rx.Poisson([2]), [[1]]).residuals([60])[0]
    assert stats.poisson.sf(60, 2) < stats.norm.sf(z) < stats.poisson.sf(59, 2)


@pytest.mark.parametrize("model", FAMILIES.values(), ids=FAMILIES)
def test_standard_normal_under_the_true_model(model):
    y = with_gaps(model.simulate(20_000, seed=1)[0])
    residuals = pd.DataFrame(model.residuals(y))
    assert_array_equal(residuals.isna(), pd.DataFrame(y).isna())
    for _, z in residuals.items():
        assert stats.kstest(z.dropna(), "norm").pvalue > 1e-3
        assert abs(z.autocorr()) < 4 / np.sqrt(z.count())


def test_with_exposure_dates_and_any_threads():
    rng, model = np.random.default_rng(1), rx.HMM(rx.Poisson([1, 4]), TWO)
    exposure = rng.uniform(0.1, 9, 100_000)
    y = rng.poisson(model.emission.rate[model.simulate(100_000)[1]] * exposure)
    rows = rng.permutation(100_000)[:90_000]
    options = {"time": rows, "exposure": exposure[rows]}
    z = model.residuals(y[rows], **options, threads=1)
    assert stats.kstest(z, "norm").pvalue > 1e-3
    assert_array_equal(z, model.residuals(y[rows], **options, threads=2))


def test_false_alarms_are_rare():
    alarms = sum(not POISSON.check(POISSON.simulate(200, seed)[0]).ok for seed in range(300))
    assert 3 <= alarms <= stats.binom.ppf(0.99, 300, 0.05)


def faults():
    rng = np.random.default_rng(0)
    z, t = rng.normal(size=2000), np.arange(2000)
    yield "mean", "above", z + 0.2
    yield "spread", "vary more", z * 1.2
    yield "skew", "to the right", stats.zscore(rng.gamma(9, size=2000))
    yield "tails", "light tails", stats.zscore(rng.random(2000))
    yield "extreme", "in row 78", np.where(t == 77, 6, z)
    yield "memory", "lag 7", stats.zscore(z + 0.3 * np.roll(z, 7))
    yield "bursts", "in bursts", stats.zscore(z * (1 + t // 100 % 2 / 2))


@pytest.mark.parametrize(("test", "words", "y"), list(faults()))
def test_each_fault_is_named(test, words, y):
    check = STANDARD.check(y)
    assert check.tests.set_index("test").loc[test, "flagged"]
    assert words in " ".join(check.sentences)
    assert not check.ok


def test_autocorrelation_pairs_rows_across_neither_gaps_nor_sequences():
    y = pd.Series(np.random.default_rng(0).normal(size=70_000)).sample(frac=0.8, random_state=0)
    check = STANDARD.check(y, time=y.index, sequences=y.index // 100)
    z = (y - y.mean()).reindex(range(70_000))
    expected = [(z * z.groupby(z.index // 100).shift(k)).mean() / (z * z).mean() for k in (1, 24)]
    assert_allclose(check.autocorrelation.loc[[1, 24], 0], expected)


@pytest.mark.parametrize("y", [[1.0], [np.nan] * 30, [0.0] * 30])
def test_degenerate_data_gets_a_sentence(y):
    assert str(STANDARD.check(y)).startswith("The residuals")


@pytest.mark.parametrize(
    ("family", "unit"), [(rx.Exponential([1]), 0.05), (rx.VonMises([3], [1]), np.pi / 90)]
)
def test_a_value_rounded_to_the_end_of_its_range_is_no_outlier(family, unit):
    model = rx.HMM(family, [[1]])
    y = np.round(model.simulate(1000)[0] / unit) * unit
    assert np.isin(abs(y), [0, np.pi]).sum() > 5
    assert abs(model.residuals(y)).max() < 4.5
    assert model.check(y).ok
