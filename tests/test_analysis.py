"""The whole job, from a fit and from the command line, on rows with times and sizes."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal
from test_cli import QUAKES, run, strict, table  # noqa: F401

import regimix as rx
from regimix.cli.spelling import respelled

# ruff: noqa: F811
TRUTH = rx.HMM(rx.Poisson([2, 9]), [[0.9, 0.1], [0.2, 0.8]])


@pytest.fixture(scope="module")
def visits():
    """Shuffled days with gaps."""
    days = pd.date_range("2024-01-01", periods=300, name="date")
    return pd.Series(TRUTH.simulate(300)[0], days, name="count").sample(250, random_state=0)


@pytest.fixture(scope="module")
def fit(visits):
    return rx.fit_hmm(visits, "poisson", 2)


def test_the_whole_job_as_one_command(run, visits):
    visits.to_csv("visits.csv")
    fit = rx.fit_hmm(visits, "poisson", range(1, 4))
    job = "hmm visits.csv --time date --family poisson --states 1-3 --regimes --check --forecast 30"
    assert run(f"{job} --save fit.json").startswith(fit.summary())

    result = strict(run(f"{job} --json"))
    assert [row["states"] for row in result["comparison"]] == [1, 2, 3]
    assert result["derived"]["dwell[0]"]["lower"] == fit.derived()["lower"]["dwell[0]"]
    assert sum(stay["steps"] for stay in result["regimes"]) == len(visits.sort_index().asfreq("D"))
    assert result["check"]["ok"]
    assert [row["mean"] for row in result["forecast"]] == list(fit.forecast(30)["mean"])
    assert result["forecast"][-1]["date"] == str(fit.forecast(30).index[-1].date())

    assert_array_equal(table(run("decode fit.json visits.csv"))["state"], fit.decode())
    drawn = table(run("forecast fit.json visits.csv --steps 30 --draws 200"))
    assert_allclose(drawn["mean"], fit.forecast(30, draws=200)["mean"])


def test_a_dated_fit_is_that_of_the_rows_laid_out_by_hand(visits, fit):
    by_hand = visits.sort_index().asfreq("D")
    plain = rx.fit_hmm(by_hand.to_numpy(), "poisson", 2)
    assert (fit.loglik, fit.n, plain.notes) == (pytest.approx(plain.loglik), 250, [])
    assert "time order" in fit.summary()
    rows = by_hand.index.get_indexer(visits.index)
    for method in ("filter", "smooth", "decode", "residuals", "sample_paths"):
        ours = getattr(fit, method)()
        assert ours.index.equals(visits.index)
        assert_allclose(ours, getattr(plain, method)()[rows], atol=1e-6)
    assert fit.forecast(1).index[0] == visits.index.max() + pd.Timedelta(days=1)


def test_a_loaded_fit_asks_for_data_and_keeps_its_step(visits, fit, tmp_path):
    fit.save(tmp_path / "fit.json")
    loaded = rx.load(tmp_path / "fit.json")
    with pytest.raises(ValueError, match="Pass the data"):
        loaded.check()
    with pytest.raises(ValueError, match="describes other data"):
        fit.decode(step="row")
    assert_frame_equal(loaded.forecast(3, visits, draws=20), fit.forecast(3, draws=20))
    weekly = pd.Series([9, 9], pd.date_range("2024-01-01", periods=2, freq="7D"))
    assert_allclose(loaded.filter(weekly), fit.filter([9, *[np.nan] * 6, 9])[[0, -1]])


def test_draws_widen_a_forecast_as_theory_says():
    y = np.random.default_rng(0).normal(size=30)
    fit = rx.fit_hmm(y, "normal", 1)
    plain, wide = (fit.forecast(draws=draws).eval("upper - lower")[1] for draws in (0, 2000))
    # The variance gains 1/n from the mean's error, and as much again from the spread's.
    assert wide / plain == pytest.approx(1 + 1 / 30, abs=0.015)


def test_irregular_times_warn_in_fits_and_methods(visits):
    y = visits.set_axis(pd.to_datetime(np.random.default_rng(0).exponential(9e9, 250).cumsum()))
    with pytest.warns(rx.FitWarning, match="irregular"):
        fit = rx.fit_hmm(y, "poisson", 1)
    with pytest.warns(UserWarning, match="irregular"):
        assert fit.model.loglik(y) == pytest.approx(fit.loglik)
    assert list(fit.forecast(2).index) == [1, 2]


def test_later_commands_read_a_file_as_the_fit_did(run):
    rng = np.random.default_rng(1)
    frame = pd.DataFrame({"site": list("ab") * 100, "hours": rng.integers(1, 9, 200)})
    frame["month"] = pd.period_range("2001-01", periods=100, freq="M").repeat(2)
    frame["n"] = TRUTH.simulate(200, exposure=frame["hours"])[0]
    frame = frame.drop([10, 12, 51])
    frame.to_csv("y.csv", index=False)
    how = {"sequences": frame["site"], "time": frame["month"], "exposure": frame["hours"]}
    line = "hmm y.csv --family poisson --states 2 --sequence site --time month --exposure hours"
    assert "--future-exposure" in run(f"{line} --forecast 2 --save fit.json", status=2)
    fit = rx.load("fit.json")
    assert fit.loglik == pytest.approx(fit.model.loglik(frame["n"], **how))

    decoded = table(run("decode fit.json y.csv"))
    assert list(decoded) == ["month", "site", "n", "hours", "state", "p0", "p1"]
    assert_allclose(decoded[["p0", "p1"]], fit.smooth(frame["n"], **how))
    ahead = table(run("forecast fit.json y.csv --steps 2 --future-exposure 3,4 --quantile 0.025"))
    assert list(ahead["site"] + ahead["month"]) == ["a2009-05", "a2009-06", "b2009-05", "b2009-06"]
    expected = fit.forecast(2, frame["n"], future_exposure=[3, 4], **how)
    assert_allclose(ahead[[*expected, "q0.025"]], expected[[*expected, "lower"]])

    frame.drop(columns="month").to_csv("undated.csv", index=False)
    assert '--time ""' in run("decode fit.json undated.csv", status=2)
    assert "Give --exposure" in run("decode fit.json y.csv --exposure ''", status=2)
    assert "Give --exposure" in run("simulate fit.json -n 5", status=2)
    run("simulate fit.json -n 5 --exposure 2 --out new.csv")
    assert len(table(run("decode fit.json new.csv --time ''"))) == 5


def test_one_number_of_trials_is_remembered(run):
    run("hmm quakes.csv --column count --family binomial --trials 50 --states 1 --save fit.json")
    ahead = strict(run("forecast fit.json quakes.csv --time year --json"))["columns"]
    assert (ahead["year"], ahead["mean"]) == ([2007], [pytest.approx(2072 / 107)])


@pytest.mark.parametrize(
    ("flags", "options", "method"),
    [
        ("--interval wald --cov-type sandwich", {"cov_type": "sandwich"}, "wald"),
        ("--interval profile", {}, "profile"),
        ("--block auto", {"block": "auto"}, "auto"),
    ],
)
def test_the_kind_of_interval_reaches_the_output(run, flags, options, method):
    fit = rx.fit_hmm(rx.datasets.earthquakes(), "poisson", 2, **options)
    result = strict(run(f"{QUAKES} {flags} --json"))
    assert result["params"]["rate[0]"]["upper"] == fit.conf_int(0.95, method)["upper"]["rate[0]"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--time count", "asked for twice"),
        ("--time year --step D", '--step cannot be "D"'),
        ("--step D", "Give --time as well"),
        ("--states 4-1", "such as 1-4"),
        ("--states 1-3 --block 5", "leave out --block"),
        ("--block 5 --cov-type observed", "Leave out --cov-type or --block"),
        ("--block soon", "auto"),
        ("--interval exact", "Choose from"),
        ("--draws 5", "Add --forecast"),
        ("--forecast 2 --future-exposure lots", "Give numbers"),
        ("--trials 50", '--trials is for "binomial"'),
        ("--report quakes.csv", "is an input"),
        ("--save same --report same", "two outputs"),
    ],
)
def test_bad_options_are_named_as_they_are_typed(run, flags, message):
    assert message in run(f"{QUAKES} {flags}", status=2)
    assert [path.name for path in Path().iterdir()] == ["quakes.csv"]


def test_respelling_leaves_the_users_own_text():
    message = 'Column "step=3 `time`" of a/step=3.csv: try initial="free", or `sequences=`.'
    expected = 'Column "step=3 `time`" of a/step=3.csv: try --initial free, or --sequence.'
    assert respelled(message) == expected
