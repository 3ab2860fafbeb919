"""The forms that data may take, and what is refused."""

import re

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from zoo import FAMILIES, TWO, with_gaps

import regimix as rx

MODEL = FAMILIES["poisson"]
Y = with_gaps(MODEL.simulate(300)[0])
LISTED = [None if np.isnan(y) else int(y) for y in Y]


@pytest.mark.parametrize(
    "form",
    [
        LISTED,
        Y[:, None],
        Y.astype(np.float32),
        np.repeat(Y, 2)[::2],
        np.ma.masked_equal(np.nan_to_num(Y, nan=-9).astype(int), -9),
        pd.Series(LISTED, dtype="Int64"),
        pd.DataFrame({"count": Y}),
        pl.Series(LISTED),
        pl.DataFrame({"count": LISTED}),
    ],
    ids=lambda form: type(form).__name__,
)
def test_every_form_of_a_series_gives_the_same_result(form):
    assert MODEL.loglik(form) == MODEL.loglik(Y)
    assert_array_equal(MODEL.decode(form), MODEL.decode(Y))


def test_frames_are_read_by_name_from_pandas_and_polars():
    model = FAMILIES["dict"]
    frame = with_gaps(model.simulate(200)[0])
    shuffled = frame[["y", "ok", "x", "rt"]].assign(other=1)
    polars = pl.DataFrame({k: [None if pd.isna(x) else x for x in v] for k, v in shuffled.items()})
    assert model.loglik(frame) == model.loglik(shuffled) == model.loglik(polars)


def test_pandas_in_gives_pandas_out_on_the_same_index():
    series = pd.Series(Y, pd.date_range("2020-01-01", periods=len(Y)))
    for method in (MODEL.filter, MODEL.smooth, MODEL.decode):
        assert method(series).index.equals(series.index)
        assert_array_equal(method(series), method(Y))


def test_a_fit_leaves_its_data_alone_and_counts_observed_rows():
    y = Y.copy()
    fit = rx.fit_hmm(y, "poisson", 2)
    assert_array_equal(y, Y)
    assert fit.n == np.isfinite(Y).sum()


def test_models_are_values():
    rates = np.array([1.0, 4.0])
    model = rx.HMM(rx.Poisson(rates), TWO)
    rates[0] = 99
    assert model == rx.HMM(rx.Poisson([1, 4]), TWO)
    assert_allclose(model.initial, [0.75, 0.25])
    with pytest.raises(AttributeError):
        model.transition = None
    with pytest.raises(ValueError, match="read-only"):
        model.emission.rate[0] = 2


def test_simulation_follows_the_chain_and_its_seed():
    y, states = MODEL.simulate(200_000, seed=3)
    moves = pd.crosstab(states[:-1], states[1:], normalize="index")
    assert_allclose(moves, MODEL.transition, atol=0.01)
    assert_allclose(pd.Series(y).groupby(states).mean(), MODEL.emission.rate, rtol=0.01)
    assert_array_equal(MODEL.simulate(200_000, seed=3)[0], y)
    assert (MODEL.simulate(200_000, seed=4)[0] != y).any()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"y": pd.Series([1, 2, -2], name="visits")}, 'Column "visits" is -2 in row 3'),
        ({"y": [1, np.inf, 2]}, "inf in row 2"),
        ({"y": [1, "two", 3]}, '"two" in row 2'),
        ({"y": []}, "empty"),
        ({"y": [np.nan] * 5}, "no observed value"),
        ({"y": [[1, 2], [3]]}, "differ in length"),
        ({"y": np.ones((5, 2))}, "2 column(s)"),
        ({"family": "poison"}, 'Did you mean "poisson"?'),
        ({"states": 0}, "states must be a whole number"),
        ({"states": 10**6}, "the limit is 5,000"),
        ({"block": 2.5}, "block must be a whole number"),
        ({"initial": [0.5, 0.6]}, "sums to 1.1"),
        ({"sequences": [1, 2]}, "one value per row"),
        ({"tied": ["sd"]}, '"sd" cannot be tied'),
        ({"fixed": {"rate[2]": 1}}, 'no parameter "rate[2]"'),
        ({"fixed": {"rate": 0}}, "row 2 has probability 0"),
        ({"fixed": {"transition[1,0]": 0}}, 'Pass initial="free"'),
        ({"start": MODEL}, "3 states"),
    ],
)
def test_bad_input_is_named(change, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        rx.fit_hmm(**{"y": [0, 3, 1, 7, 2], "family": "poisson", "states": 2} | change)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: rx.Normal([0, 1], [1, 0]), "sd[1] is 0.0"),
        (lambda: rx.HMM(rx.Poisson([1, 2]), [[0.5, 0.5], [0.5, 0.6]]), "Row 1 of transition"),
        (lambda: rx.HMM(rx.Poisson([1, 2, 3]), TWO), "3 by 3"),
        (lambda: rx.MVNormal([[0, 0]], [[1, 2], [2, 1]]), "positive definite"),
    ],
)
def test_bad_models_are_named(build, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        build()


def test_ranked_labels_keep_their_order():
    ranks = ["low", "mid", "high"]
    labels = ["high", "low", "mid", "low"]
    for y in (pd.Series(pd.Categorical(labels, ranks)), pl.Series(labels, dtype=pl.Enum(ranks))):
        assert list(rx.fit_hmm(y, "categorical", 1).model.emission.levels) == ranks
