"""Forecasts, streams and sampled paths, against plain recursions and enumerated paths."""

import pickle
from itertools import product

import numpy as np
import pandas as pd
import plain
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from zoo import CHAINS, FAMILIES, ONE_COLUMN, TWO, sizes_for, with_gaps

import regimix as rx

NORMAL, POISSON = FAMILIES["normal"], FAMILIES["poisson"]


def ahead(model, y, steps):
    last = plain.by_recursion(model, y)[1][-1]
    return np.array([last @ np.linalg.matrix_power(model.transition, h + 1) for h in range(steps)])


@pytest.mark.parametrize("n", [1, 50, 3000])
def test_a_continuous_forecast(n):
    y, family = NORMAL.simulate(n)[0], NORMAL.emission
    table, weights = NORMAL.forecast(y, steps=4, level=0.9), ahead(NORMAL, y, 4)
    assert list(table) == ["mean", "lower", "upper", "p0", "p1", "p2"]
    assert list(table.index) == [1, 2, 3, 4]
    assert_allclose(table[["p0", "p1", "p2"]], weights)
    assert_allclose(table["mean"], weights @ family.mean)
    law = stats.norm(family.mean, family.sd)
    for end, share in (("lower", 0.05), ("upper", 0.95)):
        assert_allclose((law.cdf(table[[end]]) * weights).sum(axis=1), share)
    predictive = NORMAL.predictive(y, 4)
    assert_allclose(predictive.density([0, 3]), weights @ law.pdf([[0], [3]]).T)
    assert_allclose(predictive.cdf(1.5)[1.5], weights @ law.cdf(1.5))


def test_a_count_forecast_has_the_least_whole_quantiles():
    y, shares = with_gaps(POISSON.simulate(100)[0]), [0.001, 0.025, 0.3, 0.5, 0.975, 0.9999]
    cdf = ahead(POISSON, y, 5) @ stats.poisson.cdf(np.arange(60), POISSON.emission.rate[:, None])
    expected = [row.searchsorted(shares) for row in cdf]
    assert_array_equal(POISSON.predictive(y, 5).quantile(shares), expected)


def test_each_column_and_each_sequence_has_its_forecast():
    model = FAMILIES["dict"]
    y = model.simulate(40)[0].set_axis(pd.date_range("2024-01-01", periods=20).repeat(2))
    table = model.forecast(y, 3, sequences=["b", "a"] * 20)
    assert list(table)[:5] == ["rt.mean", "rt.lower", "rt.upper", "ok.prob[no]", "ok.prob[yes]"]
    assert list(table.loc["a"].index) == list(pd.date_range("2024-01-21", periods=3))
    for name, rows in (("b", y[::2]), ("a", y[1::2])):
        weights = ahead(model, rows, 3)
        assert_allclose(table.loc[name, "ok.prob[yes]"], weights @ [0.2, 0.7])
        assert_allclose(table.loc[name, "y.mean"], weights[:, 1])


def test_several_models_are_averaged():
    y, other = NORMAL.simulate(30)[0], rx.HMM(rx.Normal([1, 3, 9], 2), np.full((3, 3), 1 / 3))
    both = NORMAL.predictive(y, 2, models=[NORMAL, other])
    ends = both.quantile(0.9)[0.9]
    each = [model.predictive(y, 2).cdf(ends).to_numpy().diagonal() for model in (NORMAL, other)]
    assert_allclose(np.mean(each, axis=0), 0.9)


def test_a_forecast_needs_the_exposure_to_come_if_it_varies():
    y = [3, 9, 4]
    steady = POISSON.forecast(y, 2, exposure=2)
    assert_allclose(steady, rx.HMM(rx.Poisson([2, 8, 18]), POISSON.transition).forecast(y, 2))
    scaled = POISSON.forecast(y, 2, exposure=2, future_exposure=[2, 20])
    assert_allclose(scaled["mean"], steady["mean"] * [1, 10])
    with pytest.raises(ValueError, match="future_exposure"):
        POISSON.forecast(y, 2, exposure=[1, 2, 3])


@pytest.mark.parametrize(
    ("options", "message"),
    [({"steps": 0}, "steps"), ({"steps": 10**9}, "the limit"), ({"level": 95}, "such as 0.95")],
)
def test_bad_forecast_options(options, message):
    with pytest.raises(ValueError, match=message):
        NORMAL.forecast([1.0], **options)


def test_intervals_cover_under_the_true_model():
    runs, steps = 10_000, 5
    y = NORMAL.simulate(runs * 25)[0].reshape(runs, 25)
    table = NORMAL.forecast(y[:, :20].ravel(), steps, sequences=np.arange(runs).repeat(20))
    later = y[:, 20:].ravel()
    covered = ((table["lower"] <= later) & (later <= table["upper"])).groupby("step").mean()
    assert_allclose(covered, 0.95, atol=3 * np.sqrt(0.95 * 0.05 / runs))


@pytest.mark.parametrize("model", [NORMAL, *CHAINS.values()])
def test_later_data_never_changes_a_filtered_value(model):
    y = model.simulate(40_000)[0]
    whole = model.filter(y)
    for n in (1, 700, 1025, 33_000):
        assert_allclose(model.filter(y[:n]), whole[:n], rtol=0, atol=1e-11)  # seams are to 1e-12


@pytest.mark.parametrize("model", FAMILIES.values(), ids=FAMILIES)
def test_a_stream_agrees_with_the_whole_filter(model):
    y = with_gaps(model.simulate(60)[0])
    rows = y.to_dict("records") if isinstance(y, pd.DataFrame) else y
    stream, later = model.stream(), model.stream(y[:30])
    assert_allclose([stream.update(row) for row in rows], model.filter(y), atol=1e-12)
    assert_allclose([later.update(row) for row in rows[30:]], model.filter(y)[30:], atol=1e-12)
    assert_allclose([stream.loglik, later.loglik], model.loglik(y))
    assert_allclose(stream.forecast(3), model.forecast(y, 3))


def test_a_stream_survives_bad_values_and_underflow():
    stream = rx.HMM(rx.Poisson([0, 0]), TWO).stream()
    for bad, message in ((-1, "negative"), (1, "probability 0"), ("x", "needs numbers")):
        with pytest.raises(ValueError, match=message):
            stream.update(bad)
    assert (stream.probabilities, stream.loglik) == (None, 0)
    assert_allclose(stream.update(None), [0.75, 0.25])

    stream = rx.HMM(rx.Normal([0, 60], 1), np.eye(2), initial=[0.5, 0.5]).stream([0.0])
    stream = pickle.loads(pickle.dumps(stream))
    assert_allclose([stream.update(60), stream.update(60)], [[0.5, 0.5], [0, 1]])


@pytest.mark.parametrize(
    ("model", "y"),
    [
        (NORMAL, [1.0, np.nan, 3.5, 1.2]),
        (rx.HMM(rx.Normal([0, 60], 1), np.eye(2), initial=[0.3, 0.7]), [0.0, 0.0, 60.0, 60.0]),
    ],
)
def test_paths_are_drawn_with_their_posterior_probability(model, y):
    runs, paths = 20_000, np.array(list(product(range(model.n_states), repeat=4)))
    densities = plain.log_densities(model.emission, y)
    joint = np.array([plain.path_logprob(model, densities, path) for path in paths])
    expected = np.exp(joint - np.logaddexp.reduce(joint))
    drawn = model.sample_paths(np.tile(y, runs // 2), 2, sequences=np.arange(runs // 2).repeat(4))
    shares = (drawn.T.reshape(runs, 1, 4) == paths).all(axis=2).mean(axis=0)
    assert (abs(shares - expected) <= 4 * np.sqrt(expected / runs) + 2 / runs).all()
    assert not shares[expected == 0].any()


def test_paths_do_not_depend_on_threads():
    y = NORMAL.simulate(50_000)[0]
    assert_array_equal(NORMAL.sample_paths(y, 3, threads=1), NORMAL.sample_paths(y, 3, threads=2))


def test_regimes_are_the_stays_of_the_decoded_path():
    model = rx.HMM(rx.Normal([0, 9], 1), [[0.9, 0.1], [0.1, 0.9]])
    y = pd.Series([9, 0, 0, 9, 9, 9], pd.to_datetime([1, 2, 4, 5, 1, 2], unit="D"))[::-1]
    table = model.regimes(y, sequences=list("bbaaaa"))
    days = table.assign(start=table["start"].dt.day, end=table["end"].dt.day)
    assert days.to_numpy().tolist() == [
        ["b", 1, 2, 3, 2],
        ["a", 1, 2, 2, 1],
        ["a", 0, 3, 5, 3],
        ["a", 1, 6, 6, 1],
    ]
    assert model.regimes([0, 0, 9]).to_numpy().tolist() == [[0, 0, 1, 2], [1, 2, 2, 1]]


def test_a_stream_keeps_a_steady_exposure_and_asks_for_one_that_varies():
    stream = POISSON.stream([3, 9], exposure=2)
    assert_allclose(stream.update(4), POISSON.filter([3, 9, 4], exposure=2)[-1])
    stream = POISSON.stream([3, 9], exposure=[1, 2])
    with pytest.raises(ValueError, match="exposure"):
        stream.update(4)
    stream.update(None)
    expected = POISSON.filter([3, 9, np.nan, 4], exposure=[1, 2, 1, 5])[-1]
    assert_allclose(stream.update(4, exposure=5), expected)


@pytest.mark.parametrize("family", ONE_COLUMN.values(), ids=ONE_COLUMN)
def test_every_family_forecasts_and_streams(family):
    model, sizes = rx.HMM(family, TWO), sizes_for(family, 20)
    y = model.simulate(20, **sizes)[0]
    stream = model.stream()
    for t, value in enumerate(y):
        stream.update(value, **{name: size[t] for name, size in sizes.items()})
    assert stream.loglik == pytest.approx(model.loglik(y, **sizes))
    assert np.isfinite(model.residuals(y, **sizes)).all()
    law = stream.predictive(**{f"future_{name}": 10 for name in sizes})
    assert law.cdf(law.quantile(0.9).iloc[0, 0]).iloc[0, 0] >= 0.9


@pytest.mark.parametrize(
    ("family", "theirs"),
    [
        (rx.Normal([0, 3], [1, 1e-3]), stats.norm([0, 3], [1, 1e-3])),
        (rx.Poisson([0, 1e-3, 4, 1e6]), stats.poisson([0, 1e-3, 4, 1e6])),
    ],
)
def test_laws_without_scipy_stats_agree_with_it(family, theirs):
    (law,), y = family.marginals(), np.array([np.nan, -3, -0.5, 0, 0.5, 1, 3, 60, 1e6, 1e6 + 0.5])
    density = theirs.pmf if law.discrete else theirs.pdf
    for ours, expected in (law.density, density), (law.cdf, theirs.cdf), (law.sf, theirs.sf):
        assert_allclose(ours(y), expected(y[:, None]), rtol=1e-12)
    p = np.array([1e-12, 0.025, 0.5, 0.975, 1 - 1e-12])
    assert_allclose(law.quantile(p), theirs.ppf(p[:, None]), rtol=1e-12)


@pytest.mark.parametrize("seed", range(5))
def test_quantiles_of_far_flung_states_and_an_atom(seed):
    rng = np.random.default_rng(seed)
    states = rx.Normal(rng.normal(0, 10.0 ** rng.integers(-2, 6, 4)), 10 ** rng.uniform(-4, 2, 4))
    model = rx.HMM(rx.ZeroInflated(states, 0.2), rng.dirichlet(np.ones(4), 4))
    law = model.stream().predictive(1)
    for q in 1e-9, *rng.random(20), 1 - 1e-9:
        x = law.quantile(q).iloc[0, 0]
        assert law.cdf(x).iloc[0, 0] >= q
        assert law.cdf(x - 1e-12 - 1e-6 * abs(x)).iloc[0, 0] <= q + 1e-15
