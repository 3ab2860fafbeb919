"""`regimix mixture`, and the examples on the page about mixtures."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from test_cli import run, strict, table  # noqa: F401

import regimix as rx

PIXELS = "mixture pixels.csv --column b1 --column b2 --group field"


@pytest.fixture
def command(run):  # noqa: F811
    family = rx.FieldEffect([[0, 0], [6, 3]], np.eye(2), np.eye(2))
    y, groups, classes = rx.Mixture(family, [0.5, 0.5]).simulate([5] * 40)
    frame = pd.DataFrame(y, columns=["b1", "b2"]).assign(field=[f"f{g:02}" for g in groups])
    frame["crop"] = np.where(groups < 8, np.array(["corn", "soy"])[classes[groups]], "")
    frame["tries"], frame["hits"] = 9, np.where(classes[groups], 7, 2) + groups % 2
    frame.to_csv("pixels.csv", index=False)
    return run


def test_it_gives_the_librarys_fit(command):
    found = strict(command(f"{PIXELS} --classes 1-3 --json --report fit.html"))
    frame = pd.read_csv("pixels.csv")
    fit = rx.fit_mixture(frame[["b1", "b2"]], classes=2, groups=frame["field"])
    assert (found["classes"], found["n"], found["n_groups"]) == (2, 200, 40)
    assert_allclose(found["params"]["mean[1,b2]"]["se"], fit.se["mean[1,b2]"], rtol=1e-3)
    assert "Mixture" in Path("fit.html").read_text()


@pytest.mark.parametrize(
    "line",
    [
        f"{PIXELS} --label crop",
        "mixture pixels.csv --column hits --trials tries --family binomial --classes 2",
        "mixture pixels.csv --column b1 --classes 2",
    ],
)
def test_a_saved_fit_classifies_the_file_again(command, line):
    command(f"{line} --save fit.json --out classes.csv")
    again = table(command("mixture pixels.csv --model fit.json"))
    pd.testing.assert_frame_equal(again[8:], pd.read_csv("classes.csv")[8:])
    assert again["class"].nunique() == 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("", "number of --classes"),
        ("--classes 50", "40 observed group"),
        ("--label crop --classes 1", "--classes is 1"),
        ("--classes 2 --out pixels.csv", "pixels.csv"),
        ("--classes 2 --model fit.json", "only classifies"),
    ],
)
def test_bad_input(command, options, message):
    assert message in command(f"{PIXELS} {options}", status=2)
