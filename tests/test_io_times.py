import pandas as pd
import pytest
from pandas.testing import assert_index_equal

from regimix.io import parse_times

DAYS = pd.to_datetime(["1999-12-31", "2000-01-02", "1954-02-01"])
STAMPS = pd.to_datetime(["2024-01-31 00:05", "2024-02-01 12:00", "2024-02-01 13:30"])


def parse(cells, order=None):
    return parse_times(pd.Series(list(cells), name="t"), order, None, [])


@pytest.mark.parametrize(
    "form",
    [
        *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y%m%d", "%Y-%m-%dT00:00:00Z", "%G-W%V-%u"),
        *("%d/%m/%Y", "%d.%m.%Y", "%d-%m-%Y", "%m/%d/%Y", "%m/%d/%y", "%d/%m/%y 00:00"),
        *("%d %b %Y", "%d-%b-%y", "%d%b%Y", "%B %d, %Y", "%A, %dth %B %Y"),
    ],
)
def test_dates(form):
    assert parse(DAYS.strftime(form)).tolist() == DAYS.tolist()


@pytest.mark.parametrize(
    "form",
    ["%Y-%m-%d %H:%M", "%Y-%m-%dT%H:%M:%S.%f", "%d.%m.%Y, %H:%M:%S,000", "%m/%d/%Y %I:%M %p"],
)
def test_times_of_day(form):
    assert parse(STAMPS.strftime(form)).tolist() == STAMPS.tolist()


@pytest.mark.parametrize(
    "form", ["%Y-%m", "%YM%m", "%Y.%m", "%Y%m", "%m/%Y", "%B %Y", "%Y %b", "%b-%y"]
)
def test_months(form):
    assert_index_equal(parse(DAYS.strftime(form)), DAYS.to_period("M").rename("t"))


@pytest.mark.parametrize("form", ["%YQ%q", "%Y-q%q", "%Y:Q%q", "Q%q %Y", "%qQ%Y", "%qQ%y"])
def test_quarters(form):
    quarters = DAYS.to_period("Q").rename("t")
    assert_index_equal(parse(quarters.strftime(form)), quarters)


def test_numbers():
    assert_index_equal(parse(["1900", "-3", "1902.0"]), pd.Index([1900, -3, 1902], name="t"))
    assert parse(["200012", "200013"]).tolist() == [200012, 200013]
    assert parse(["0", "0,5"]).tolist() == [0, 0.5]


def test_offsets_keep_hours_and_days_even_across_summer_time():
    hours = parse(["2024-03-31T01:00+01:00", "2024-03-31T03:00+02:00"])
    assert hours.tolist() == pd.date_range("2024-03-31", periods=2, freq="h", tz="UTC").tolist()
    days = parse(["2024-03-31 00:00:00+0100", "2024-04-01 00:00:00+0200"])
    assert days.tolist() == pd.date_range("2024-03-31", periods=2).tolist()


@pytest.mark.parametrize(
    ("order", "expected"), [("dmy", "2003-02-01"), ("mdy", "2003-01-02"), ("ymd", "2001-02-03")]
)
def test_the_order_settles_a_doubt(order, expected):
    assert parse(["01/02/03"], order)[0] == pd.Timestamp(expected)


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["01/01/2024", "01/02/2024"], "row 2.*01 February 2024 or 02 January.*--date-order mdy"),
        (["24-01-30", "24-01-31"], "--date-order ymd"),
        (["13/01/2024", "01/14/2024"], '"01/14/2024" in row 2'),
        (["2024-02-28", "2024-02-30"], '"2024-02-30" in row 2'),
        (["2024-01", "2024-01-02"], "row 2"),
        (["2024-12-01", "13/01/2024"], "row 2"),
        (["2024Q4", "2024Q5"], "row 2"),
        (["2024-01-01 10:00", "2024-01-01 25:00"], "row 2"),
        (["2024-01-01 10:00Z", "2024-01-01 11:00"], "row 2"),
        (["2024-01-01", "a\nb"], "row 2"),
        (["1", "x"], '"x" in row 2'),
        (["999", "1.000"], "--decimal"),
        (["10:30", "10:31"], "row 1"),
        (["Jan 01", "Jan 02"], "row 1"),
        (["2024", None], "empty in row 2"),
    ],
)
def test_refusals_name_the_cell(cells, message):
    with pytest.raises(ValueError, match=message):
        parse(cells)
