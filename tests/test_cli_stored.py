"""The commands on large files and on a cluster, against the same commands in memory."""

import io
import json
import socket
import sys
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import zarr
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal
from test_cli import run  # noqa: F401

import regimix as rx
from regimix.engines import Cluster
from regimix.io import read, streamed
from regimix.stored import shares

N = 3000
HMM = "--family poisson --states 2"


@pytest.fixture
def regimix(run, monkeypatch):  # noqa: F811
    for size in ("SAMPLE_CELLS", "FEWEST_SAMPLED"):  # a mixture of fewer rows is simply loaded
        monkeypatch.setattr(f"regimix.models.mixture.data.{size}", N // 2)
    rng = np.random.default_rng(4)
    state = np.cumsum(rng.random(N) < 0.05) % 2
    counts = rng.poisson(2 + 6 * state)
    frame = pd.DataFrame(
        {
            "count": counts.astype(np.int16),
            "coded": np.where(rng.random(N) < 0.02, -999, counts),
            "size": rng.normal(3 * state).astype(np.float32),
            "hours": rng.uniform(0.8, 1.2, N),
            "answer": np.where(rng.random(N) < 0.2 + 0.6 * state, " yes", "no"),
            "who": np.repeat([f"p{i}" for i in range(6)], N // 6),
            "mixed": np.arange(N) % 3,
            "stay": np.cumsum(np.diff(state, prepend=0) != 0),
            "known": pd.array(np.where(np.cumsum(state) > 300, None, state), "Int64"),
            "when": pd.date_range("2024-01-01", periods=N, freq="h"),
        }
    )
    frame.to_parquet("log.parquet", row_group_size=256)
    frame.to_csv("log.csv", index=False)
    Path("log").mkdir()
    for i in range(12):
        frame[250 * i : 250 * (i + 1)].to_parquet(f"log/part.{i}.parquet")
    np.save("log.npy", frame["count"])
    zarr.create_array("log.zarr", data=frame["count"].to_numpy(), chunks=(700,))
    return run


@contextmanager
def as_if_large(may_load=False):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(streamed, "LARGE", 1000)
        patch.setattr(shares, "SHARE_CELLS", 512)
        patch.setattr(shares, "MOST_LOADED", 1000)
        if not may_load:
            patch.setattr(read, "_source", lambda *_: pytest.fail("it was read whole"))
        yield


def assert_same_fit(found, expected):
    found, expected = json.loads(found), json.loads(expected)
    assert found["loglik"] == pytest.approx(expected["loglik"], rel=1e-9)
    assert (found["n"], found["notes"]) == (expected["n"], expected["notes"])
    assert found.keys() == expected.keys()
    assert_frame_equal(*(pd.DataFrame(fit["params"]) for fit in (found, expected)), rtol=1e-4)


def assert_same_table(found, expected):
    """The user's columns to the letter, and probabilities but for rounding."""
    found, expected = (pd.read_csv(io.StringIO(text), dtype=str) for text in (found, expected))
    ours = dict.fromkeys(expected.filter(regex=r"^p[\d\[]|probability|outlier"), float)
    assert_frame_equal(found.astype(ours), expected.astype(ours), rtol=1e-4, atol=1e-9)


@pytest.mark.parametrize("file", ["log.npy", "log.zarr", "log.parquet", "log"])
def test_each_form_is_streamed(regimix, file):
    line = f"hmm {{}} --column count {HMM} --interval wald --json --save fit.json"
    expected = regimix(line.format("log.csv"))
    decoded = regimix("decode fit.json log.csv")
    assert (regimix(line.format(file)), regimix(f"decode fit.json {file}")) == (expected, decoded)
    with as_if_large():
        assert_same_table(regimix(f"decode fit.json {file}"), decoded)
        assert_same_fit(regimix(line.format(file)), expected)


@pytest.mark.parametrize(
    ("flags", "may_load"),
    [
        (f"--column CODED --missing -999 --exposure hours --sequence who {HMM}", False),
        ("--column size --family normal --column answer --family categorical --states 2", False),
        (f"--column count {HMM} --block 50 --forecast 2", False),
        (f"--column count {HMM} --sequence mixed", True),
        (f"--column count {HMM} --time when --regimes --check", True),
        (f"--column count {HMM} --formula 'rate ~ hours'", True),
    ],
)
def test_a_large_file_gives_what_a_small_one_does(regimix, flags, may_load):
    fit = f"hmm log.parquet {flags} --interval wald --json --save"
    decode = "decode small.json log.parquet --keep when --keep known --keep hours --keep answer"
    expected, decoded = regimix(f"{fit} small.json"), regimix(decode)
    with as_if_large(may_load):
        assert_same_fit(regimix(f"{fit} large.json"), expected)
        assert_same_table(regimix(decode), decoded)
    small, large = rx.load("small.json"), rx.load("large.json")
    for name in ("columns", "sequence_column", "time_column", "sizes", "missing_codes"):
        assert getattr(large, name) == getattr(small, name)


@pytest.mark.parametrize(
    "flags",
    [
        "--column size --group stay --classes 2",
        "--column size --group stay --label known --family normal",
        "--column count --family poisson --exposure hours --classes 2",
    ],
)
def test_mixtures_are_streamed(regimix, flags):
    fit = f"mixture log.parquet {flags} --interval wald --json --out"
    expected = regimix(f"{fit} small.csv --save fit.json")
    classified = regimix("mixture log.parquet --model fit.json")
    with as_if_large():
        assert_same_fit(regimix(f"{fit} large.csv"), expected)
        assert_same_table(regimix("mixture log --model fit.json"), classified)
    assert_same_table(Path("large.csv").read_text(), Path("small.csv").read_text())


@pytest.mark.parametrize(
    "flags",
    [
        f"--column coded {HMM}",
        f"--column cuont {HMM}",
        HMM,
        "--column gap --family categorical --states 2",
    ],
)
def test_a_large_file_is_refused_in_the_same_words(regimix, flags):
    frame = pd.read_parquet("log.parquet")[["count", "answer"]].assign(coded=1.0)
    frame.loc[2500, ["coded", "answer"]] = -1, "NA"
    frame.rename(columns={"answer": "gap"}).to_parquet("bad.parquet", row_group_size=256)
    expected = regimix(f"hmm bad.parquet {flags}", 2)
    with as_if_large():
        assert regimix(f"hmm bad.parquet {flags}", 2) == expected


@pytest.mark.parametrize("file", ["log.csv", "log.parquet"])
@pytest.mark.parametrize("out", ["s.npy", "s.zarr", "s.parquet", "s.csv.gz"])
def test_states_are_written_in_each_form(regimix, file, out):
    regimix(f"hmm log.csv --column count {HMM} --interval wald --save fit.json")
    expected = pd.read_csv(io.StringIO(regimix("decode fit.json log.csv --keep known")))
    with as_if_large(may_load=file == "log.csv"):
        regimix(f"decode fit.json {file} --keep known --out {out}")
    reader = {"s.npy": np.load, "s.zarr": zarr.open, "s.parquet": pd.read_parquet}
    written = reader.get(out, pd.read_csv)(out)
    assert written["count"].dtype.kind == written["state"].dtype.kind == "i"
    for name, values in expected.items():
        assert_allclose(pd.Series(written[name][:]).astype(float), values, atol=1e-12)


def test_outputs_that_would_cost_something_are_refused(regimix):
    regimix(f"hmm log.npy {HMM} --interval wald --save fit.json")
    for file, out in [
        ("log.npy",) * 2,
        ("log.zarr",) * 2,
        ("log", "log/s.parquet"),
        ("log", "log/s.csv"),
    ]:
        assert "input" in regimix(f"decode fit.json {file} --column count --out {out}", 2)
    assert "Write to .parquet" in regimix(
        "decode fit.json log --column count --keep who --out s.npy", 2
    )
    assert not Path("s.npy").exists()
    assert_array_equal(np.load("log.npy"), zarr.open("log.zarr")[:])


@pytest.mark.parametrize("file", ["log.csv", "log"])
def test_the_scheduler_gives_the_local_result(regimix, client, file, monkeypatch):
    regimix(f"hmm log.csv --column count {HMM} --interval wald --save fit.json")
    lines = [
        f"hmm {file} --column count --family poisson --states 1 --interval wald --json",
        f"decode fit.json {file}",
        f"mixture {file} --column count --family poisson --classes 2 --interval wald --json",
    ]
    expected = list(map(regimix, lines))
    used, hold = [], Cluster.hold
    monkeypatch.setattr(Cluster, "hold", lambda *a, **k: used.append(1) or hold(*a, **k))
    with as_if_large(may_load=file == "log.csv"):
        for line, same, local in zip(
            lines, [assert_same_fit, assert_same_table] * 2, expected, strict=False
        ):
            used.clear()
            same(regimix(f"{line} --scheduler {client.scheduler.address}"), local)
            assert used


def test_a_scheduler_that_is_not_there(regimix, monkeypatch):
    monkeypatch.setattr("regimix.cli.cluster._PATIENCE", 0.2)
    with socket.socket() as ours:  # bound but not listening, so the port is nobody else's
        ours.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{ours.getsockname()[1]}"
        for line in (f"hmm log.npy {HMM}", "decode a b", "mixture a", "image a --out b"):
            assert "No Dask scheduler answers" in regimix(f"{line} --scheduler {address}", 2)
        assert "it is empty" in regimix("decode a b --scheduler ''", 2)
        monkeypatch.setitem(sys.modules, "distributed", None)
        assert "regimix[dask]" in regimix(f"decode a b --scheduler {address}", 2)


@pytest.mark.parametrize(
    "line",
    [f"hmm log.npy {HMM}", "mixture log.npy --classes 2", "mmpp log.csv --time when --states 1"],
)
def test_the_device_reaches_the_fit(regimix, line):
    assert "device" in regimix(f"{line} --device abacus", 2)


@pytest.mark.parametrize("flags", ["--regimes --check --report r.html", "--time when --forecast 2"])
def test_what_needs_all_rows_works_with_a_scheduler(regimix, client, flags):
    line = f"hmm log.parquet --column count --family poisson --states 1 --interval wald {flags}"
    expected = regimix(line)
    with as_if_large(may_load=True):
        assert regimix(f"{line} --scheduler {client.scheduler.address}") == expected
