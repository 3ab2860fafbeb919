"""One table in every format, read as the commands read it."""

import datetime
import decimal
import gzip
import io
import sys
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal

from regimix.cli.options import Reading
from regimix.cli.reading import read_table
from regimix.cli.table import Wanted
from regimix.io import parse_times, read_columns

DAYS = pd.date_range("2024-01-30", periods=4)
TABLE = pd.DataFrame(
    {
        "day": DAYS,
        "field": ["07", "07", "7", "élan"],
        "crop": ["corn", None, "oats", None],
        "y": [1.234, np.nan, 1200.5, -0.25],
        "n": [3, 4, 5, 6],
    }
)


def saved(write, *arguments, **options):
    write(buffer := io.BytesIO(), *arguments, **options)
    return buffer.getvalue()


def workbook(**sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return saved(book.save)


CELLS = [list(TABLE), *TABLE.astype(object).where(TABLE.notna(), None).to_numpy().tolist()]
RECORDS = TABLE.fillna({"crop": ""}).to_records(False, {"field": "U4", "crop": "S4", "y": ">f8"})
FORMS = {
    "csv from R": saved(TABLE.to_csv, na_rep="NA", quoting=2),
    "tsv": saved(TABLE.to_csv, sep="\t", encoding="utf-16", date_format="%m/%d/%Y"),
    "german": saved(TABLE.to_csv, sep=";", decimal=",", encoding="cp1252", date_format="%d.%m.%Y"),
    "excel": saved(TABLE.to_excel, engine="openpyxl", startrow=2, startcol=1),
    "excel by hand": workbook(notes=[["By me"]], data=[["Title"], [], *CELLS[:2], [], *CELLS[2:]]),
    "parquet": saved(TABLE.astype({"field": "category", "n": "Int8"}).to_parquet),
    "parquet with an index": saved(TABLE.set_index(["day", "field"]).to_parquet),
    "parquet from Polars": saved(pl.from_pandas(TABLE).cast({"day": pl.Date}).write_parquet),
    "npy": saved(np.save, RECORDS),
}


@pytest.fixture
def file(tmp_path):
    def file(content):
        (tmp_path / "data").write_bytes(content)
        return tmp_path / "data"

    return file


@pytest.mark.parametrize("piped", [False, True])
@pytest.mark.parametrize("form", FORMS)
def test_every_format_gives_the_same_table(file, monkeypatch, form, piped):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(FORMS[form]))))
    table = read_table(
        Path("-") if piped else file(FORMS[form]),
        [Wanted(None, False)],
        Reading([]),
        ids="field",
        labels="crop",
        time="day",
        trials="n",
    )
    assert_array_equal(table.y["y"], TABLE["y"], strict=True)
    assert table.ids.tolist() == ["07", "07", "7", "élan"]
    assert table.labels.tolist() == ["corn", None, "oats", None]
    assert table.times.tolist() == DAYS.tolist()
    assert {role: list(values) for role, values in table.numbers.items()} == {
        "trials": [3, 4, 5, 6]
    }


@pytest.mark.parametrize("form", ["excel", "parquet", "npy"])
def test_stored_numbers_ignore_the_decimal_mark_but_not_missing_codes(file, form):
    frame, _ = read_columns(file(FORMS[form]), numbers=["y"], decimal=",", missing=["-0.25"])
    assert_array_equal(frame["y"], [1.234, np.nan, 1200.5, np.nan])


@pytest.mark.parametrize(
    "times",
    [
        pd.period_range("1954Q3", periods=3, freq="Q"),
        pd.period_range("1954-11", periods=3, freq="M"),
        pd.date_range("2024-03-31 01:00", periods=3, freq="h", tz="Europe/Berlin"),
        pd.RangeIndex(1900, 1903),
    ],
)
def test_the_index_of_a_parquet_file(file, times):
    frame = pd.DataFrame({"y": [decimal.Decimal("1.234")] * 3}, times.rename("t"))
    path = file(saved(frame.to_parquet))
    table = read_table(path, [Wanted("y", False)], Reading([], decimal=","), time="t")
    assert table.times.tolist() == times.tolist()
    assert table.y["y"].tolist() == [1.234] * 3


def test_the_columns_of_a_plain_array(file):
    matrix = np.arange(6, dtype=np.int16).reshape(3, 2)
    assert list(read_columns(file(saved(np.save, matrix)), numbers=["1"])[0]["1"]) == [1, 3, 5]
    vector = file(saved(np.save, matrix[:, 0]))
    assert list(read_columns(vector, only="labels")[0]["y"]) == ["0", "2", "4"]
    assert list(read_columns(vector, numbers=["count"])[0]["count"]) == [0, 2, 4]


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ([["y"], [1], [], [2]], [1, np.nan, 2]),
        ([["year", "y"], [1900, 1], [], [1901, 2]], [1, 2]),
        ([["y"], [1], ["#N/A"], [" 2,5"]], [1, np.nan, 2.5]),
        ([["y"], [1.234], ["1,200.5"]], [1.234, 1200.5]),
    ],
)
def test_cells_of_a_sheet(file, rows, expected):
    assert_array_equal(read_columns(file(workbook(a=rows)), numbers=["y"])[0]["y"], expected)


def test_copying_a_column_does_not_turn_a_blank_row_into_a_time_step(file):
    path = file(workbook(a=[["year", "y"], [1900, 1], [], [1901, 2]]))
    table = read_table(path, [Wanted("y", False)], Reading([]), keep=["year"])
    assert table.kept[0].tolist() == ["1900", "1901"]


def test_choosing_a_sheet(file):
    path = file(workbook(First=[["y"], [1]], Second=[["y"], [2]]))
    assert read_columns(path, numbers=["y"], sheet="second")[0]["y"].tolist() == [2]
    with pytest.raises(ValueError, match=r'"First", "Second".*--sheet'):
        read_columns(path, numbers=["y"])
    with pytest.raises(ValueError, match='no sheet "Third"'):
        read_columns(path, numbers=["y"], sheet="Third")


REFUSED = {
    '"#DIV/0!" in row 2': workbook(a=[["y"], [1], ["#DIV/0!"]]),
    '"2024-05-01" in row 2': workbook(a=[["y"], [1], [datetime.date(2024, 5, 1)]]),
    "not a number": workbook(a=[["y"], [1.234], ["0,5"]]),
    "summary": workbook(a=[["t", "y"], [1, 2], [2, 3], ["Total", 5]]),
    "is empty": workbook(),
    "not a workbook": FORMS["excel"][:-40],
    "Cannot read the Parquet": FORMS["parquet"][:-40],
    "no rows": saved(TABLE[:0].to_parquet),
    "Cannot read the .npy": FORMS["npy"][:-4],
    "Object arrays": saved(np.save, np.array([1, "a"], object)),
    "shape": saved(np.save, np.zeros((2, 2, 2))),
}


@pytest.mark.parametrize("message", REFUSED)
def test_refusals_name_the_cause(file, message):
    with pytest.raises(ValueError, match=message):
        read_columns(file(REFUSED[message]), numbers=["y"])


@pytest.mark.parametrize(
    "cell",
    [
        "2024-01-31",
        "20240131",
        "31.01.2024",
        "1/31/24",
        "31-Jan-24",
        "January 31st, 2024",
        "2024-W05",
        "2024-01-31 14:30",
        "2024-01-31T14:30:00.5+01:00",
        "1/31/2024 2:30 PM",
        "2024-01",
        "2024M01",
        "202401",
        "2024.01",
        "01/2024",
        "Jan 2024",
        "Jan-24",
        "2024Q1",
        "2024-Q1",
        "Q1 2024",
        "1Q24",
    ],
)
def test_each_documented_form_of_a_time_is_read(cell):
    assert parse_times(pd.Series([cell]), None, None, [])[0].year == 2024
