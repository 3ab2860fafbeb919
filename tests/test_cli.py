"""The commands, against the library."""

import io
import json
import shlex
import sys
from pathlib import Path

import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from zoo import FAMILIES, with_gaps

import regimix as rx
from regimix.cli import main

QUAKES = "hmm quakes.csv --column count --family poisson --states 2"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    def run(line, status=0):
        monkeypatch.setattr(sys, "argv", ["regimix", *shlex.split(line)])
        with pytest.raises(SystemExit) as stop:
            main()
        printed = capsys.readouterr()
        assert stop.value.code == status, printed.err
        return printed.err if status else printed.out

    monkeypatch.chdir(tmp_path)
    Path("quakes.csv").write_text(run("example"))
    return run


def strict(text):
    return json.loads(text, parse_constant=pytest.fail)


def table(text):
    return pd.read_csv(io.StringIO(text))


def test_the_main_job(run):
    fit = rx.fit_hmm(rx.datasets.earthquakes(), "poisson", 2)
    assert run(f"{QUAKES} --save fit.json") == fit.summary() + "\n"
    assert rx.load("fit.json").model == fit.model

    decoded = table(run("decode fit.json quakes.csv --keep year"))
    assert list(decoded) == ["year", "count", "state", "p0", "p1"]
    assert_array_equal(decoded[["year", "count"]], pd.read_csv("quakes.csv"))
    assert_array_equal(decoded["state"], fit.model.decode(decoded["count"]))
    assert_allclose(decoded[["p0", "p1"]], fit.model.smooth(decoded["count"]), rtol=1e-12)

    assert not run("simulate fit.json -n 500 --seed 3 --out new.csv")
    assert_array_equal(pd.read_csv("new.csv").T, fit.model.simulate(500, seed=3))


def test_json_is_strict_where_there_is_no_standard_error(run):
    result = strict(run(f"{QUAKES} --states 3 --json --save fit.json"))
    assert (round(result["loglik"], 4), result["converged"], result["n"]) == (-329.4603, True, 107)
    assert "transition[2,0] = 0" in result["warnings"][0]
    assert result["params"]["transition[2,0]"]["se"] is None
    assert result["params"]["rate[0]"] == rx.load("fit.json").table().loc["rate[0]"].to_dict()
    assert strict(run("decode fit.json quakes.csv --json"))["loglik"] == pytest.approx(-329.4603)
    assert len(strict(run("simulate fit.json -n 4 --json"))["columns"]["count"]) == 4


@pytest.mark.filterwarnings("ignore::regimix.FitWarning")
@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ("--block 10", {"block": 10}),
        ("--initial free", {"initial": "free"}),
        ("--initial 0.3,0.7", {"initial": [0.3, 0.7]}),
        (
            "--fixed 'transition[0,1]=0.2' --tied rate",
            {"fixed": {"transition[0,1]": 0.2}, "tied": ["rate"]},
        ),
    ],
)
def test_options_reach_the_fit(run, flags, options):
    fit = rx.fit_hmm(rx.datasets.earthquakes(), "poisson", 2, **options)
    assert strict(run(f"{QUAKES} {flags} --json"))["loglik"] == fit.loglik


def test_mixed_columns_in_sequences(run):
    frame = with_gaps(FAMILIES["dict"].simulate(600)[0]).assign(id=list("abc") * 200)
    frame = frame[:-1]  # an empty last row would not count as one
    frame.to_csv("mixed.csv", index=False)
    families = {"rt": "normal", "ok": "categorical", ("x", "y"): "mvnormal"}
    fit = rx.fit_hmm(frame, families, 2, sequences=frame["id"])
    flags = "--column rt --family normal --column ok --family categorical"
    flags += " --column x --family mvnormal --column y --family mvnormal"
    run(f"hmm mixed.csv {flags} --sequence id --states 2 --save fit.json")
    assert rx.load("fit.json").model == fit.model

    decoded = strict(run("decode fit.json mixed.csv --json"))["columns"]
    assert_array_equal(decoded["state"], fit.model.decode(frame, sequences=frame["id"]))
    frame.drop(columns="id").to_csv("joined.csv", index=False)
    assert '--sequence ""' in run("decode fit.json joined.csv", status=2)
    assert_array_equal(
        table(run("decode fit.json joined.csv --sequence ''"))["state"], fit.model.decode(frame)
    )
    run("simulate fit.json -n 20 --out new.csv")
    assert len(table(run("decode fit.json new.csv"))) == 20


@pytest.mark.parametrize("name", ["normal", "categorical", "mvnormal"])
def test_a_fit_of_unnamed_arrays_can_be_used(run, name):
    y, _ = FAMILIES[name].simulate(500)
    fit = rx.fit_hmm(y, start=FAMILIES[name])
    fit.save("fit.json")
    columns = table(run("simulate fit.json -n 1")).columns[:-1]
    pd.DataFrame(y, columns=columns).to_csv("y.csv", index=False)
    flags = "".join(f" --column {column}" for column in columns) if len(columns) > 1 else ""
    assert_array_equal(table(run(f"decode fit.json y.csv{flags}"))["state"], fit.model.decode(y))


@pytest.mark.parametrize(
    ("cells", "flags", "levels"),
    [
        ("10 2 NA 2", "", (2, 10)),
        ("1.0 2.0 2.5", "", (1, 2, 2.5)),
        ("07 7 7.0", "", ("07", "7", "7.0")),
        ("Some None -", "", ("-", "None", "Some")),
        ("EU NA AS", "--missing NA", ("AS", "EU")),
        ("EU NA AS", "--missing ''", ("AS", "EU", "NA")),
    ],
)
def test_categories(run, cells, flags, levels):
    Path("y.csv").write_text("\n".join(["y", *cells.split()]))
    line = "hmm y.csv --column y --family categorical --states 1"
    loglik = strict(run(f"{line} {flags} --save fit.json --json"))["loglik"]
    assert rx.load("fit.json").model.emission.levels == levels
    assert strict(run("decode fit.json y.csv --json"))["loglik"] == pytest.approx(loglik)
    if flags:
        assert "may be a label or a missing value" in run(line, status=2)


@pytest.mark.parametrize("text", ["y\n1.5\n-999.0\nND\n2.5", "y;t\n1,5;a\n-999,0;b\nND;c\n2,5;d"])
def test_declared_codes_are_missing(run, text):
    Path("y.csv").write_text(text)
    line = "hmm y.csv --column y --family normal --states 1 --json --save fit.json"
    result = strict(run(f"{line} --missing -999 --missing ND"))
    assert (result["n"], result["params"]["mean[0]"]["estimate"]) == (2, pytest.approx(2))
    assert strict(run("decode fit.json y.csv --json"))["columns"]["y"] == [1.5, None, None, 2.5]


def test_a_row_of_data_is_never_taken_for_the_header(run):
    Path("y.csv").write_text("id,y\na,5\nb,6\n7,8\n9,9\n")
    for name in ("b", "7"):
        assert "no column" in run(f"hmm y.csv --column {name} --family normal --states 1", status=2)


def test_a_column_called_state_is_not_overwritten(run):
    Path("y.csv").write_text("state\n5\n6\n")
    run("hmm y.csv --family poisson --states 1 --save fit.json")
    assert run("decode fit.json y.csv") == "state,state_,p0\n5,0,1.0\n6,0,1.0\n"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("hmm quakes.csv --column cuont --family poisson --states 2", 'Did you mean "count"?'),
        ("hmm quakes.csv --family poisson --states 2", "Pass --column"),
        ("hmm nowhere.csv --family poisson --states 2", "Cannot read nowhere.csv"),
        (f"{QUAKES} --family normal", "2 families for 1 column"),
        (f"{QUAKES} --column count", "asked for twice"),
        (f"{QUAKES} --fixed rate", "a name and a number"),
        (f"{QUAKES} --level 95", "such as 0.95"),
        (f"{QUAKES} --states two", "--states"),
        (f"{QUAKES} --save ./quakes.csv", "is an input"),
        (f"{QUAKES} --save nowhere/fit.json", "no folder nowhere"),
        ("decode quakes.csv quakes.csv", "not a whole saved fit"),
        ("simulate nowhere.json -n 5", "nowhere.json"),
    ],
)
def test_bad_input_exits_with_2_and_changes_nothing(run, line, message):
    assert message in run(line, status=2)
    assert [path.read_text() for path in Path().iterdir()] == [run("example")]
