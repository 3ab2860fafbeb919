import gzip

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from regimix.io import read_columns, write_csv

TEXT = st.text("a1é'\"=+-@,;. \t\r\n", min_size=1, max_size=4) | st.sampled_from(["NA", "Total"])


def test_standard_output(capsys):
    frame = pd.DataFrame({"=x": ["=1+1", "-1", "+", "-", "-a", "a;=b", None], "n": range(-3, 4)})
    write_csv(frame, None)
    assert capsys.readouterr().out == "'=x,n\n'=1+1,-3\n-1,-2\n+,-1\n-,0\n'-a,1\n\"a;=b\",2\n,3\n"


@pytest.mark.parametrize("names", [["x"], ["x", "y"]])
def test_floats_and_gaps_read_back_exactly(tmp_path, names):
    random = np.random.default_rng(0).integers(2**62, size=1000).view(float)
    values = np.r_[np.nan, random, 0.1 + 0.2, -np.inf, 5e-324, np.nan]
    write_csv(pd.DataFrame(dict.fromkeys(names, values)), tmp_path / "out.csv")
    frame, notes = read_columns(tmp_path / "out.csv", numbers=names)
    assert_array_equal(frame["x"], values)
    assert notes == []


@settings(deadline=None, derandomize=True, database=None)
@given(name=TEXT, labels=st.lists(TEXT | st.none(), min_size=1, max_size=8), alone=st.booleans())
def test_labels_read_back(tmp_path_factory, name, labels, alone):
    path = tmp_path_factory.getbasetemp() / "labels.csv"
    write_csv(pd.DataFrame({name: labels} | ({} if alone else {"other": None})), path)
    frame, _ = read_columns(path, labels=[name])
    assert [None if pd.isna(label) else label for label in frame[name]] == labels


def test_each_kind_of_column(capsys):
    times = pd.date_range("2024-01-31", periods=2)
    columns = {"day": times, "month": times.to_period("M"), "x": [-2.0, 0.1], "ok": [True, False]}
    write_csv(pd.DataFrame(columns | {"any": [7, "=a"]}), None)
    assert capsys.readouterr().out.splitlines()[1:] == [
        "2024-01-31,2024-01,-2.0,True,7",
        "2024-02-01,2024-02,0.1,False,'=a",
    ]


def test_gzip(tmp_path):
    write_csv(pd.DataFrame({"n": pd.array([1, None], dtype="Int64")}), tmp_path / "out.csv.gz")
    assert gzip.decompress((tmp_path / "out.csv.gz").read_bytes()) == b'n\n1\n""\n'
