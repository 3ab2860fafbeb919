import gzip
import io
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from regimix.io import categories, read_columns

NAN = np.nan
CLEAN = "id,step\nélan,1200.5\n07,\n7,-0.25\n"


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        path = tmp_path / "data.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_columns(path, **options)

    return read


@pytest.mark.parametrize(
    ("content", "note"),
    [
        (CLEAN, None),
        (CLEAN.rstrip(), None),
        (CLEAN.replace("\n", "\r\n"), None),
        (CLEAN.replace("\n", "\r"), None),
        (CLEAN.replace(",", ", "), None),
        (CLEAN.replace("\n", ",\n"), None),
        (CLEAN.replace("07,", "07,NA"), None),
        (CLEAN.replace("-", "−"), None),
        (CLEAN.encode("utf-8-sig"), None),
        (gzip.compress(CLEAN.encode(), mtime=0), None),
        ('"step","x","id"\n"1200.5","a,\nb","élan"\n"","","07"\n"-0.25","","7"\n', None),
        (CLEAN.encode("cp1252"), "windows-1252"),
        (CLEAN.encode("utf-16"), "utf-16"),
        (CLEAN.replace(",", ";"), "semicolons"),
        (CLEAN.replace(",", "\t"), "tabs"),
        ("id;step\nélan;1.200,5\n07;\n7;-0,25\n", '"," as the decimal'),
        ("id;step\nélan;1\u00a0200,5\n07;\n7;-0,25\n", '" " as a thousands'),
        (CLEAN.replace("1200.5", '"1,200.5"'), '"," as a thousands'),
        ("Élans; tagged, 2020\n\n" + CLEAN, "2 row(s) above"),
        (CLEAN.replace("step", " STEP "), '"STEP" as "step"'),
        (CLEAN.replace("élan", "élan "), "spaces around"),
        (CLEAN.replace("07,", "07,#N/A"), '"#N/A" in row 2'),
        (CLEAN.replace("07", "\n  \n07"), "2 blank line"),
        (CLEAN + ",\n\n,\n", "at the end"),
        (CLEAN.replace("é", "e\u0301"), None),
        (CLEAN.replace("12", "\uff11\uff12"), None),
        ("sep=;\n" + CLEAN.replace(",", ";"), "1 row(s) above"),
        ("# a, b\n" * 40 + CLEAN.replace(",", "\t"), "40 row(s) above"),
    ],
)
def test_saved_forms_give_the_same_table(read, content, note):
    frame, notes = read(content, numbers=["step"], labels=["id"])
    assert list(frame) == ["step", "id"]
    assert isinstance(frame.index, pd.RangeIndex)
    assert_array_equal(frame["step"], [1200.5, NAN, -0.25], strict=True)
    assert frame["id"].tolist() == ["élan", "07", "7"]
    assert note in " ".join(notes) if note else notes == []


@pytest.mark.parametrize(
    ("content", "decimal", "expected"),
    [
        ("y\n1\n2\n", None, [1.0, 2]),
        ("y\n1,5\n2\n3,125\n", None, [1.5, 2, 3.125]),
        ("y\n0,123\n1,234\n", None, [0.123, 1.234]),
        ("y\n1,234,567\n1,234\n", None, [1234567.0, 1234]),
        ("y\n1.234\n2.345\n", None, [1.234, 2.345]),
        ("y\n1,234\n", ",", [1.234]),
        ("y\n1,234\n", ".", [1234.0]),
        ("y\n1.234\n", ",", [1234.0]),
        ("t;y\n1;1.234\n", ".", [1.234]),
        ("t\ty\n1\t1.234\n2\t1.2345\n", None, [1.234, 1.2345]),
        ("y\n\n1\n\n\n2\n\n\n", None, [NAN, 1, NAN, NAN, 2]),
        ("y\n1\n \n2\n", None, [1, NAN, 2]),
        ("t,y\n1,1\n,\n3,2\n", None, [1, NAN, 2]),
        ("t,y\n1,1\n2,\n", None, [1, NAN]),
        ("Y,y\n1,2\n", None, [2.0]),
        ("x,x,y\n1,2,3\n", None, [3.0]),
        ("kind,y\nmean,1\nmean,1\n", None, [1.0, 1]),
    ],
)
def test_numbers(read, content, decimal, expected):
    frame, _ = read(content, numbers=["y"], decimal=decimal)
    assert_array_equal(frame["y"], expected, strict=True)


def test_one_column_settles_the_decimal_mark_of_another(read):
    frame, _ = read("x;y\n1.234;0,5\n", numbers=["x", "y"])
    assert frame.iloc[0].tolist() == [1234, 0.5]


@pytest.mark.parametrize("blank", ["", "  "])
def test_gaps_are_reported(read, blank):
    _, notes = read(f"y\n1\n{blank}\n2\n", numbers=["y"])
    assert notes == ["Read 1 empty row(s) as missing values, first row 2."]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        (" \n\n", "empty"),
        ("count\n\n", "no rows"),
        ("Title\nyear;cuont\n1;2\n", 'Did you mean "cuont".*"year", "cuont"'),
        pytest.param("count," * 30_000 + "\n1\n", "128 kB", id="too wide"),
        ("1\n2\n", "add a header"),
        ("count,count\n1,2\n", "Columns 1 and 2"),
        ("count\n12\n1,234\n", '"count" is "1,234" in row 2.*--decimal'),
        ("t;count\n1;1.000\n", '"count" is "1.000" in row 1.*--decimal'),
        ("count\n1.5\n2.5\n3,5\n", '"3,5" in row 3'),
        ("count\n1\n1_0\n", '"1_0" in row 2'),
        ("count\nTrue\nFalse\n", '"True" in row 1'),
        ("t,count\n1,2,5\n", "Row 1 .* 3 cell"),
        ("t,count\n1,2\n3\n4,5,6\n", "Row 2 .* 1 cell"),
        ('t,count\n1,2\n"3,4\n5,6\n', "Row 2 .* quotation"),
        ('t,count\n1,2\n3,4\n""5,"6""\n', "Row 3 .* quotation"),
        ("count\r\r\n1\r\r\n2\r\r\n3\r\r\n", "Every second row"),
        ("t,count\n1,2\n2,3\nTotal,5\n", 'Row 3, marked "Total"'),
        (b"PK\x03\x04\x14\x00\x81\xff", "binary"),
        (gzip.compress(b"count\n1\n", mtime=0)[:-9], "Cannot read"),
    ],
)
def test_refusals_name_the_cause(read, content, message):
    with pytest.raises(ValueError, match=message):
        read(content, numbers=["count"])


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ("id|y\nщи|1.5\n".encode("cp1251"), {"encoding": "cp1251", "separator": "|"}),
        ("id   y\nщи 1.5\n".encode("utf-16-le"), {"encoding": "utf-16-le", "separator": " "}),
        ("id,y\n,\nщи,1.5\n", {"skip_empty_rows": True}),
    ],
)
def test_options_settle_the_form(read, content, options):
    frame, _ = read(content, numbers=["y"], labels=["id"], **options)
    assert frame.to_dict("list") == {"y": [1.5], "id": ["щи"]}


def test_commas_in_a_cell_do_not_pass_for_the_separator(read):
    frame, _ = read("y;outline\n" + ("1;" + "0 0, " * 50 + "\n") * 9, numbers=["y"])
    assert frame["y"].tolist() == [1] * 9


@pytest.mark.parametrize("row", [3, 1500])
@pytest.mark.parametrize(("separator", "cell"), [(",", "1.5"), (";", "1,5")])
def test_the_first_use_of_a_marker_is_reported(read, row, separator, cell):
    cells = [cell] * 2000
    cells[row - 1] = cells[-1] = "N/A"
    text = "".join(
        f"{t}{separator}{y}\n" for t, y in zip(["t", *range(2000)], ["y", *cells], strict=True)
    )
    frame, notes = read(text, numbers=["y"])
    assert frame["y"].sum() == 1.5 * 1998
    assert [note for note in notes if "N/A" in note] == [
        f'Column "y" is "N/A" in row {row}; read every such cell as missing.'
    ]


@pytest.mark.parametrize("named", [{"numbers": ["y"]}, {"only": "numbers"}])
def test_a_name_and_the_numbers_may_both_hold_commas(read, named):
    frame, _ = read("depth, m;y\n1,5;2\n2,5;3\n", labels=["depth, m"], **named)
    assert frame["y"].tolist() == [2, 3]


def test_a_lone_header_may_hold_a_comma(read):
    frame, _ = read("depth, m\n1,5\n2,25\n", numbers=["depth, m"])
    assert frame["depth, m"].tolist() == [1.5, 2.25]


@pytest.mark.parametrize(
    ("last", "expected"), [("2,5", 2.5), ("1.234,5", 1234.5), ("n/a", NAN), ("-9,0", NAN)]
)
def test_a_late_cell_in_a_long_file_of_decimal_commas(read, last, expected):
    frame, _ = read("t;y\n" + "1;0,5\n" * 999 + f"1;{last}\n", numbers=["y"], missing=["-9"])
    assert_array_equal(frame["y"], [0.5] * 999 + [expected])


def test_a_late_cell_settles_the_decimal_mark(read):
    frame, _ = read("t;y\n" + "1;1.234\n" * 999 + "1;0,5\n", numbers=["y"])
    assert frame["y"].tolist() == [1234] * 999 + [0.5]


@pytest.mark.parametrize("name", ["2019", "n"])
def test_numeric_names_below_a_row_as_wide(read, name):
    frame, _ = read("Site,Yield,Yield,Plots\nid,2019,2020,n\na,5,6,5\nb,7,8,7\n", numbers=[name])
    assert frame[name].tolist() == [5, 7]


@pytest.mark.parametrize("name", ["1", "13", "14"])
def test_a_value_is_not_taken_for_a_name(read, name):
    with pytest.raises(ValueError, match="no column"):
        read("year,a,b\n1900,1,13\n1901,14,13\n1902,7,8\n", numbers=[name])


def test_units_and_footers_are_noticed_among_labels(read):
    rows = "1,a\n2,b\n3,a\n"
    with pytest.raises(ValueError, match=r'first row \("s, code"\).*units'):
        read("t,y\ns,code\n" + rows, labels=["y"])
    with pytest.raises(ValueError, match="last row"):
        read("t,y\n" + rows + "Source:,survey\n", labels=["y"])
    assert "read as missing" in read("t,y\ns,\n" + rows, labels=["y"])[1][0]
    assert read("t,y\nstart,b\n" + rows, labels=["y"])[0]["y"].tolist() == list("baba")


def test_labels_that_look_alike_are_reported():
    notes = []
    labels = categories(pd.Series(["corn", "oats", "Corn."], name="crop"), notes)
    assert labels.tolist() == ["corn", "oats", "Corn."]
    assert '"Corn." in row 3, which was kept apart from "corn"' in notes[0]


def test_absent_file(tmp_path):
    with pytest.raises(ValueError, match=r"Cannot read .*absent\.csv"):
        read_columns(tmp_path / "absent.csv", numbers=["y"])


def test_only_empty_labels_are_missing(read):
    frame, notes = read("t,y\n1,None\n2,\n3,NA\n4,-\n", labels=["y"])
    assert frame["y"].fillna("gap").tolist() == ["None", "gap", "NA", "-"]
    assert not notes


def test_a_label_may_be_called_total_unless_the_row_adds_up(read):
    frame, notes = read("id,y\na,1\nb,2\nTotal,7\n", numbers=["y"], labels=["id"])
    assert len(frame) == 3
    assert "Total" in notes[0]
    with pytest.raises(ValueError, match="Row 3"):
        read("id,y\na,1\nb,2\nTotal,3\n", numbers=["y"], labels=["id"])


def test_only_reads_the_one_other_column_first(read):
    frame, notes = read("id,Step\na,07\n", labels=["id"], only="numbers")
    assert list(frame.to_dict("list").items()) == [("Step", [7.0]), ("id", ["a"])]
    assert notes == []
    assert read("y\n07\n", only="labels")[0]["y"].tolist() == ["07"]
    assert read("y\n1,5\n", only="numbers")[0]["y"].tolist() == [1.5]


@pytest.mark.parametrize(
    ("content", "only", "message"),
    [
        ("a;b\n1;2\n", "numbers", '"a", "b". Pass --column'),
        ("Title\na,b\n1,2\n", "numbers", '"a", "b". Pass --column'),
        ("1.5\nNA\n2.5\n", "numbers", "add a header"),
        ("# Exported\nbase\n" + "G\nA\n" * 5, "labels", "title or a value"),
        ("G\nA\nG\n", "labels", "title or a value"),
        ("Title\n\nbase\nG\n", "labels", "title or a value"),
    ],
)
def test_only_refuses_to_choose(read, content, only, message):
    with pytest.raises(ValueError, match=message):
        read(content, only=only)


def test_a_label_that_is_only_at_one_end_is_reported(read):
    _, (first, last) = read("Phage\nbase\n" + "G\nA\n" * 5 + "End\n", only="labels")
    assert '"base" only in row 1.' in first
    assert '"End" only in row 12.' in last


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"y\n1\n")))
    assert read_columns(Path("-"), numbers=["y"])[0]["y"].tolist() == [1.0]


def test_a_clean_file_needs_no_decoder():
    script = "import sys, regimix.io as io; io.read_columns('-', only='numbers')\n"
    script += "assert 'bs4' not in sys.modules"
    subprocess.run([sys.executable, "-c", script], input=b"y\n1\n", check=True)
