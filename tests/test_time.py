"""Dated rows, against the same values laid out by hand."""

import datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal

import regimix as rx
from regimix.data import as_columns
from regimix.models.series import Series

OSLO = "Europe/Oslo"
HOURS = pd.date_range("2023-10-28", periods=130, freq="h", tz=OSLO)
CALENDARS = [
    ("D", pd.date_range("2023-12-01", periods=130)),
    ("D", pd.date_range("2023-03-01", periods=130, tz=OSLO)),
    ("D", pd.date_range("2023-03-01 23:30", periods=130, tz=OSLO)),
    ("D", pd.period_range("2023-12-01", periods=130, freq="D")),
    ("B", pd.bdate_range("2023-12-01", periods=130)),
    ("B", pd.bdate_range("2023-12-01", periods=130, tz="Asia/Tokyo")),
    ("W", pd.date_range("2023-01-01", periods=130, freq="W")),
    ("W", pd.period_range("2023-01-01", periods=130, freq="W")),
    ("4W", pd.date_range("2023-01-01", periods=130, freq="28D")),
    ("30D", pd.date_range("2023-01-01", periods=130, freq="30D")),
    *[("M", pd.date_range("2001", periods=130, freq=f)) for f in ("MS", "ME", "BME", "BMS")],
    ("M", pd.date_range("2001", periods=130, freq="MS") + pd.Timedelta(days=14)),
    ("M", pd.period_range("2001-01", periods=130, freq="M")),
    ("Q", pd.date_range("1960", periods=130, freq="QE")),
    ("Q", pd.period_range("1960Q1", periods=130, freq="Q-NOV")),
    ("Y", pd.date_range("1880", periods=130, freq="YE")),
    ("Y", pd.period_range("1880", periods=130, freq="Y")),
    ("3Y", pd.date_range("1700", periods=130, freq="3YS", unit="ns")),
    ("h", HOURS),
    ("15min", pd.date_range("2023-10-29", periods=130, freq="15min", tz=OSLO)),
    ("90s", pd.date_range("2023", periods=130, freq="90s")),
    ("20ms", pd.timedelta_range(0, periods=130, freq="20ms")),
    ("1", pd.Index(np.arange(1900, 2030))),
    ("5", pd.Index(np.arange(-50, 600, 5))),
    ("0.25", pd.Index(np.arange(130) / 4 + 1990)),
]
KEPT = np.setdiff1d(np.arange(120), [1, 7, 8, 30, *range(50, 75), 118])


def read(y, sequences=None, **options):
    return Series.read(rx.Normal([0], 1), as_columns(y), sequences, **options)


@pytest.mark.parametrize(("step", "times"), CALENDARS)
def test_rows_find_their_places_and_the_times_go_on(step, times):
    rows = np.random.default_rng(0).permutation(KEPT)
    series = read(rows, time=times[rows])
    assert_array_equal(series.columns[0], np.where(np.isin(range(120), KEPT), range(120), np.nan))
    assert_array_equal(series.as_given(np.arange(120)), rows)
    assert (series.step, series.warnings) == (step, [])
    assert "time order" in series.notes[0]
    assert "skip 30 steps" in series.notes[1]
    assert list(series.timeline.future(10)) == list(times[120:])

    for given in (None, step):
        whole = read(np.arange(120), time=times[:120], step=given)
        assert (len(whole), whole.step, whole.notes) == (120, step, [])
        assert list(whole.timeline.future(10)) == list(times[120:])


def test_each_sequence_has_its_own_span():
    frame = pd.DataFrame({"id": list("babab"), "day": [14, 2, 11, 1, 12], "y": [5, 2, 3, 1, 4]})
    series = read(frame["y"], frame["id"], time=frame["day"])
    assert_array_equal(series.columns[0], [3, 4, np.nan, 5, 1, 2])
    assert (series.bounds.tolist(), list(series.ids)) == ([0, 4, 6], ["b", "a"])
    assert list(series.timeline.future(2)) == [15, 16, 3, 4]


DAYS = pd.to_datetime(["2024-01-30", "2024-01-31", "2024-02-02", "2024-02-03"])


@pytest.mark.parametrize(
    "time",
    [
        list(DAYS.date),
        DAYS.to_numpy(),
        list(DAYS.strftime("%Y-%m-%d")),
        pd.Series(DAYS.strftime("%Y-%m-%d"), dtype="category"),
        [20240130, 20240131, 20240202, 20240203],
        [202311, 202312, 202402, 202403],
        ["1954Q3", "1954Q4", "1955Q2", "1955Q3"],
        ["1999", "2000", "2002", "2003"],
        [1999.0, 2000.0, 2002.0, 2003.0],
        [f"2023-10-29T0{hour}" for hour in ("1:00+02", "2:00+02", "3:00+01", "4:00+01")],
        pl.Series(list(DAYS.date)),
        pl.Series(HOURS[[25, 26, 28, 29]].tz_convert(None).to_numpy()).dt.convert_time_zone(OSLO),
        [datetime.timedelta(minutes=m) for m in (0, 5, 15, 20)],
    ],
)
def test_ways_to_write_a_time(time):
    assert_array_equal(read([1, 2, 4, 5], time=time).columns[0], [1, 2, np.nan, 4, 5])


def test_only_an_index_of_times_counts_unasked():
    y = pd.Series([1, 2, 4, 5], DAYS)
    levels = pd.MultiIndex.from_arrays([["a"] * 4, DAYS])
    assert [len(read(y.set_axis(index))) for index in (DAYS, DAYS.date, levels)] == [5, 5, 5]
    assert len(read(y.set_axis([1, 2, 4, 5]))) == 4
    assert_array_equal(read(y[::-1], time=False).columns[0], [5, 4, 2, 1])
    assert_array_equal(read(y[::-1], step="row").columns[0], [1, 2, 4, 5])
    assert len(read(y, step="12h")) == 9


def test_an_index_with_its_own_calendar_is_complete():
    times = pd.bdate_range("2024-12-02", periods=30, freq="C", holidays=["2024-12-25"])
    series = read(pd.Series(1.0, times[:20]))
    assert (len(series), series.notes) == (20, [])
    assert series.timeline.future(10).equals(times[20:])


def test_a_drifting_clock_keeps_its_step():
    seconds = KEPT * 3600 + np.random.default_rng(0).uniform(-120, 120, len(KEPT))
    series = read(KEPT, time=pd.to_datetime(seconds, unit="s"))
    assert (series.step, len(series), series.warnings) == ("h", 120, [])


def test_irregular_times_are_consecutive_with_a_warning():
    times = pd.to_datetime(np.random.default_rng(0).exponential(60, 200).cumsum(), unit="s")
    series = read(np.ones(200), time=times)
    assert (len(series), series.step, series.timeline.future(1)) == (200, "row", None)
    assert "irregular" in series.warnings[0]
    assert not read(np.ones(200), time=times, step="row").warnings


def test_one_odd_time_does_not_cost_the_gaps():
    times = pd.to_datetime(np.append(KEPT * 24, 20 * 24 + 12), unit="h")
    series = read(np.ones(len(times)), time=times)
    assert (series.step, len(series)) == ("D", 121)
    assert "1970-01-21 12:00:00 (row 91)" in series.warnings[0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"time": DAYS[[0, 1, 2, 1]]}, r"repeated: 2024-01-31 \(row 2\) and 2024-01-31 \(row 4\)"),
        ({"time": [1, 2, 3, 10**15]}, r"too many for 4 rows.*\(row 4\)"),
        ({"time": [*DAYS[:3], "9999-12-31"]}, "too many for 4 rows"),
        ({"time": [*DAYS[:3], None]}, "missing in row 4"),
        ({"time": [1, 2, 3, np.inf]}, "infinite in row 4"),
        ({"time": ["2024-01-01", "02/01/2024", "x", "y"]}, '"02/01/2024" in row 2'),
        ({"time": [True, False, True, False]}, '"True" in row 1'),
        ({"time": "date"}, "for each of the 4 rows"),
        ({"time": DAYS, "step": "W"}, "not whole steps of 1 week"),
        ({"time": DAYS, "step": "fortnight"}, "Give a unit"),
        ({"time": [1, 2, 3, 4], "step": "D"}, "the times are numbers"),
        ({"step": "D"}, "needs the time"),
    ],
)
def test_bad_times_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        read([1, 2, 3, 4], **options)


def test_half_months_are_not_taken_for_two_weeks():
    series = read(np.ones(100), time=pd.date_range("2020", periods=100, freq="SMS").to_numpy())
    assert (series.step, len(series.warnings)) == ("row", 1)


def test_a_time_far_from_all_others_is_pointed_out():
    assert "9999 (row 91)" in read(np.ones(91), time=[*KEPT, 9999]).warnings[0]
    assert not read(np.ones(180), time=[*KEPT, *KEPT + 999]).warnings


ONE_STATE = rx.HMM(rx.Poisson([3]), [[1]])


@pytest.mark.parametrize(
    ("layout", "step"), [("%Y%m%d%H", "h"), ("%Y%m%d%H%M", "15min"), ("%Y%m%d%H%M%S", "20s")]
)
def test_digits_with_a_time_of_day_are_dates(layout, step):
    times = pd.date_range("2023-12-31 23:00", periods=301, freq=step)
    digits = times[:-1].strftime(layout).astype(np.int64)
    assert ONE_STATE.forecast(np.ones(300), time=digits).index[0] == times[-1]
    seconds = 1_801_010_100 + 3600 * np.arange(301)
    assert ONE_STATE.forecast(np.ones(300), time=seconds[:-1]).index[0] == seconds[-1]


@pytest.mark.parametrize(
    ("noun", "scale", "count"),
    [("quarter", 10, 4), ("week", 100, 52), ("day", 1000, 365), ("month", 100, 12)],
)
def test_a_year_and_its_part_in_one_number_are_not_taken_for_gaps(noun, scale, count):
    codes = np.add.outer(np.array([2017, 2018]) * scale, np.arange(1, count + 1)).ravel()
    codes, y = codes / scale if noun == "month" else codes, np.ones(len(codes))
    with pytest.raises(ValueError, match=f"a year and a {noun}"):
        ONE_STATE.regimes(y, time=codes)
    assert ONE_STATE.regimes(y, time=codes, step="row").steps.item() == len(y)


def test_an_index_of_dates_as_text_gives_the_times():
    y = pd.Series(1, ["2024-01-07", "2024-01-06", "2024-01-04", "2024-01-03"])
    assert ONE_STATE.regimes(y).steps.item() == 5
    assert ONE_STATE.forecast(y).index[0] == pd.Timestamp("2024-01-08")
    assert ONE_STATE.regimes(y.rename({"2024-01-04": "total"})).steps.item() == 4
