"""Fits to event times through the commands, the plot, the report and the docs."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from numpy.testing import assert_allclose, assert_array_equal
from test_cli import run, strict, table  # noqa: F401
from test_report import NASTY, headings, read

import regimix as rx

# ruff: noqa: F811
TIMES = rx.MMPP([1, 8], [[-0.1, 0.1], [0.3, -0.3]]).simulate(600)[0]
FRAME = pd.DataFrame(
    {
        "when": pd.Timestamp("2024-01-01") + pd.to_timedelta(TIMES, "h").round("ms"),
        "machine": np.repeat(["a", "b"], [200, 400]),
        "note": "x",
    }
)


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


def test_the_commands(run):
    FRAME.to_csv("log.csv", index=False)
    fit = rx.fit_mmpp(FRAME["when"], 2, sequences=FRAME["machine"], unit="hour")
    line = "mmpp log.csv --time when --sequence machine --states 2 --unit hour"
    assert run(f"{line} --save fit.json") == fit.summary() + "\n"
    result = strict(run(f"{line} --json --regimes --check"))
    assert (result["n"], result["unit"], result["check"]["ok"]) == (598, "hour", True)
    assert result["params"]["rate[1]"]["se"] == fit.se["rate[1]"]
    assert sum(stay["events"] for stay in result["regimes"]) == 600

    decoded = table(run("decode fit.json log.csv --keep note"))
    assert list(decoded) == ["when", "machine", "note", "state", "p0", "p1"]
    assert_array_equal(decoded["state"], fit.decode())
    assert_allclose(decoded[["p0", "p1"]], fit.smooth(), atol=1e-6)

    run("simulate fit.json -n 50 --seed 2 --out new.csv")
    times = fit.model.simulate(50, 2)[0]
    assert_allclose(
        strict(run("decode fit.json new.csv --json"))["loglik"], fit.model.loglik(times)
    )
    assert "no steps to forecast" in run("forecast fit.json log.csv --steps 3", status=2)
    assert "--step does not apply" in run("decode fit.json log.csv --step D", status=2)


def test_a_file_of_times_alone(run):
    Path("times.csv").write_text("t\n" + "\n".join(map(str, np.floor(TIMES * 10) / 10)))
    assert "--ties keep takes" in " ".join(run("mmpp times.csv --states 2").split())
    assert "Did you mean" in run("mmpp times.csv --states 2 --unit days", status=2)
    Path("times.csv").write_text("t\n1\n2\nsoon\n")
    assert "row 3" in run("mmpp times.csv --states 1", status=2)


def test_the_plot_accounts_for_the_events():
    fit = rx.fit_mmpp(FRAME["when"], 2, sequences=FRAME["machine"], unit="day")
    ax = rx.plots.intensity(fit, sequence="a")
    heights, edges, _ = ax.patches[0].get_data()
    assert_allclose(heights @ np.diff(edges), 200, rtol=0.1)  # a date axis counts days
    assert ax.get_ylabel() == "events per day"
    for plot in (rx.plots.regimes, rx.plots.densities, rx.plots.probabilities, rx.plots.forecast):
        with pytest.raises(ValueError, match="try `intensity`"):
            plot(fit)


def test_the_report(tmp_path):
    fit = rx.fit_mmpp(pd.Series(TIMES, name=NASTY), 2)
    soup, drawn = read(fit, tmp_path)
    assert headings(soup) == ["Intensity", "Estimates", "Residual check"]
    assert "Left out" not in soup.text
    assert f"state 1: {fit.model.rate[1]:.3g}" in drawn
    assert headings(read(fit.without_data(), tmp_path)[0]) == ["Estimates"]
