"""Fits to event times: against R's, under changes of unit, and on awkward data."""

import json
import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from references import FOLDER

import regimix as rx

TRUTH = rx.MMPP([1, 8], [[-0.1, 0.1], [0.3, -0.3]])
TIMES = TRUTH.simulate(3000)[0]
LISTED = json.loads((FOLDER / "references.json").read_text()) if FOLDER.exists() else []
CASES = [case for case in LISTED if "generator" in case["params"]]
ABSENT = pytest.param(None, marks=pytest.mark.skip(reason="the reference series are absent"))


@pytest.fixture(scope="module")
def fit():
    return rx.fit_mmpp(TIMES, 2)


def quietly(*arguments, **options):
    with warnings.catch_warnings(action="ignore", category=rx.FitWarning):
        return rx.fit_mmpp(*arguments, **options)


def flat(values):
    (column,) = values["emission"].values()
    switches = values["generator"][0][1], values["generator"][1][0]
    return np.array([*switches, *column["rate"], *values["initial"]], dtype=float)


def assert_recovers(fit, truth):
    errors = (fit.params - truth.point) / fit.se
    assert fit.converged
    assert errors.abs().max() < 3.5


@pytest.mark.parametrize("case", CASES or [ABSENT], ids=lambda case: case and case["id"])
def test_references(case):
    times = pd.read_csv(FOLDER / case["data"])[case["columns"]]
    fit = quietly(times, case["states"], initial=case["initial"].removeprefix("stationary_"))
    assert (fit.converged, fit.n, bool(fit.warnings)) == (True, case["n"], case["boundary"])
    assert_allclose(fit.loglik, case["loglik"], atol=1e-3, rtol=0)
    assert_allclose(fit.params, flat(case["params"]), rtol=2e-3)
    assert_allclose(fit.se, flat(case["se"]), rtol=0.02)


def test_recovery_and_derived_values(fit):
    assert_recovers(fit, TRUTH)
    assert_allclose(fit.loglik, fit.model.loglik(TIMES))
    up, down, low, high = fit.params.iloc[:4]
    share = down / (up + down)
    wanted = [1 / up, 1 / down, share, 1 - share, share * low + (1 - share) * high]
    assert_allclose(fit.derived()["estimate"], wanted)


def test_every_covariance_agrees_when_the_model_is_right(fit):
    for options in ({"cov_type": "expected"}, {"cov_type": "sandwich"}, {"block": 100}):
        assert_allclose(rx.fit_mmpp(TIMES, 2, **options).se, fit.se, rtol=0.25)  # their own noise
    wald, drawn = fit.conf_int(method="wald"), fit.conf_int(method="bootstrap", draws=400)
    assert (abs(drawn - wald).max(axis=1) < 0.6 * fit.se).all()


def test_a_split_fit():
    split = rx.fit_mmpp(TIMES, 2, block=5)
    assert_recovers(split, TRUTH)
    assert_allclose(split.loglik, split.model.loglik(TIMES, block=5))
    assert (split.cov_type, np.isnan(split.bic)) == ("sandwich", True)


@pytest.mark.parametrize("scale", [1e-12, 1e12])
def test_rescaling_time_only_rescales_the_answer(fit, scale):
    other, factors = rx.fit_mmpp(TIMES * scale, 2), np.c_[[scale] * 4 + [1] * 2]
    assert_allclose(other.loglik + fit.n * np.log(scale), fit.loglik, atol=1e-6)
    assert_allclose(other.table().iloc[:, :4] * factors, fit.table().iloc[:, :4], rtol=1e-3)


def test_timestamps(fit, tmp_path):
    start = pd.Timestamp("2024-03-01", tz="Europe/Paris")  # the clocks change within the data
    stamps = pd.Series(start + pd.to_timedelta(TIMES, "h"), name="when")
    hourly, usual = rx.fit_mmpp(stamps, 2, unit="hour"), rx.fit_mmpp(stamps[::-1], 2)
    assert_allclose(hourly.params, fit.params, rtol=1e-5)
    assert_allclose(usual.model.rate * 60, fit.model.rate, rtol=1e-5)
    assert "rates per minute" in usual.summary()
    assert usual.notes == ["The rows were put in time order."]
    assert_allclose(hourly.intensity(50), fit.intensity(50), rtol=1e-4, atol=1e-6)
    assert_allclose(hourly.intensity(stamps[:5]).iloc[:, 1:], hourly.smooth()[:5], atol=1e-9)

    usual.save(tmp_path / "fit.json")
    loaded = rx.load(tmp_path / "fit.json")
    assert (loaded.model, loaded.summary()) == (usual.model, usual.summary())
    assert_array_equal(loaded.decode(stamps), fit.decode())
    with pytest.raises(ValueError, match="rates have no unit"):
        fit.decode(stamps)
    with pytest.raises(ValueError, match="Keep `at` within"):
        hourly.intensity(["2020-01-01T00:00Z"])


@pytest.mark.parametrize("tick", [0.01, 0.25])
def test_rounded_times(fit, tick):
    """At the coarser tick, two fifths of the gaps are 0."""
    rounded = rx.fit_mmpp(np.floor(TIMES / tick) * tick, 2)
    assert "rounded to" in rounded.notes[0]
    assert (abs(rounded.params - fit.params) < 0.7 * fit.se).all()
    assert_allclose(rounded.loglik, rounded.model.loglik(np.floor(TIMES / tick) * tick))
    assert rounded.check().ok


def test_a_few_finer_times_do_not_hide_the_rounding(fit):
    times = np.floor(TIMES * 4) / 4
    times[[100, 900]], times[2000] = TIMES[[100, 900]], times[2000] + 1e-4
    rounded = rx.fit_mmpp(times, 2)
    assert "rounded to 0.25 " in rounded.notes[-1]
    assert (abs(rounded.params - fit.params) < 0.7 * fit.se).all()


def test_gaps_in_place_of_times_get_a_warning():
    with pytest.warns(rx.FitWarning, match="cumulative sum"):
        rx.fit_mmpp(np.diff(TIMES), 1)
    assert not rx.fit_mmpp(TIMES[::-1], 1, sequences=np.arange(3000) % 2).warnings


def test_a_collapse_onto_ties_is_not_called_a_fit():
    fit = quietly(np.floor(TIMES), start=TRUTH, ties="keep")
    assert not fit.converged
    assert 'ties="spread"' in fit.warnings[0]


def test_a_very_long_gap_gets_a_silent_state(fit):
    paused = quietly(np.r_[TIMES[:1500], TIMES[1500:] + 1e7], 3)
    assert paused.converged
    assert paused.model.rate[0] < 1e-6
    assert_allclose(paused.model.rate[1:], fit.model.rate, rtol=0.01)
    assert paused.intensity([5e6])["p0"].item() > 0.999


def test_orders_are_compared(fit):
    chosen = rx.fit_mmpp(TIMES[:800], range(1, 4))
    logliks = chosen.comparison["loglik"]
    assert chosen.model.n_states == 2
    assert_allclose(logliks[1], 799 * (np.log(799 / TIMES[799]) - 1))
    assert logliks.is_monotonic_increasing


def test_known_and_tied_values(fit):
    truth = rx.MMPP([0, 5], [[0, 0.5], [0.5, 0]], "at_events")
    times, tied = truth.simulate(2000)[0], [["generator[0,1]", "generator[1,0]"]]
    small = rx.fit_mmpp(times, 2, initial="at_events", fixed={"rate[0]": 0}, tied=tied)
    large = rx.fit_mmpp(times, start=truth)
    assert_recovers(small, truth)
    assert (small.n_params, large.n_params, large.model.rate[0]) == (2, 3, 0)
    assert rx.likelihood_ratio(small, large).p > 0.01


def test_many_sequences_show_their_first_state():
    truth = rx.MMPP(TRUTH.rate, TRUTH.generator, [0.2, 0.8])
    times = np.concatenate([truth.simulate(20, seed)[0] for seed in range(150)])
    assert_recovers(rx.fit_mmpp(times, 2, initial="free", sequences=np.arange(3000) // 20), truth)


def test_threads_change_nothing():
    times = TRUTH.simulate(40_000)[0]
    one, three = (rx.fit_mmpp(times, 2, threads=threads) for threads in (1, 3))
    assert_array_equal(one.cov, three.cov)
    assert_recovers(one, TRUTH)


@pytest.mark.parametrize(
    ("times", "options", "message"),
    [
        ([], {}, "empty"),
        ([1.0, 2.0], {}, "1 gap"),
        ([3, 3, 3, 3], {}, "at the same time"),
        ([1, 2, np.nan, 4], {}, "missing in row 3"),
        ([1, 2, np.inf, 4], {}, "infinite in row 3"),
        (["2024-01-01", "soon"], {}, '"soon" in row 2'),
        ([1, 2, 1e308, -1e308], {}, "row 3 is beyond"),
        (np.ones((5, 2)), {}, "2 columns"),
        (TIMES * 1e30, {}, "mean gap"),
        (TIMES, {"states": 11}, "limit of 10"),
        (TIMES, {"block": 1}, "block=2"),
        (TIMES, {"block": 9, "cov_type": "expected"}, "only the sandwich"),
        (TIMES, {"initial": "events"}, 'mean "at_events"'),
        (TIMES, {"ties": True}, "ties cannot be"),
        (TIMES, {"tied": ["generator"]}, "List what to tie"),
        (TIMES, {"fixed": {"rate": 0}}, "Every rate"),
        (TIMES, {"fixed": {"generator[0,1]": 0}}, "never be returned to"),
        (TIMES, {"fixed": {"generator": 0, "rate[0]": 0}, "initial": [1, 0]}, "cannot come from"),
        (TIMES, {"start": TRUTH, "states": 3}, "has 2 states"),
    ],
)
def test_refusals(times, options, message):
    with pytest.raises(ValueError, match=message):
        rx.fit_mmpp(times, **{"states": 2} | options)
