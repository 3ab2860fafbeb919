"""Time the commands' reader against pandas on large files: python benchmarks/reading.py [ROWS]."""

import subprocess
import sys
import tempfile
import timeit
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from regimix.io import parse_times, read_columns

START_UP = """
import pathlib, time, pandas
start = time.perf_counter()
from regimix.io import read_columns
read_columns(pathlib.Path("-"), numbers=["y"])
print(time.perf_counter() - start)
"""


def files(n):
    """Each table, with the options that pandas needs to write it and to read it."""
    rng = np.random.default_rng(0)
    y = rng.normal(size=n)
    ids = np.char.add("elk-", (np.arange(n) // 1000).astype(str))
    series = pd.DataFrame({"id": ids, "y": y.round(6)})
    bands = pd.DataFrame(rng.integers(10_000, size=(n // 5, 36))).add_prefix("b")
    times = pd.date_range("2000", periods=n, freq="min")
    yield "counts", pd.DataFrame({"y": rng.poisson(5, n)}), {}
    yield "17-digit floats", pd.DataFrame({"y": y}), {}
    yield "ids and floats, 5% NA", series.assign(y=series["y"].mask(y > 1.645)), {"na_rep": "NA"}
    yield "36 columns, a fifth of the rows", bands, {}
    yield "ISO times and floats", series.assign(id=times).rename(columns={"id": "time"}), {}
    yield "decimal commas", series, {"sep": ";", "decimal": ","}
    yield (
        "decimal commas, 5% n/a",
        series.assign(y=series["y"].mask(y > 1.645)),
        {"sep": ";", "decimal": ",", "na_rep": "n/a"},
    )


def ours(path, columns):
    labels = [name for name in columns if name in ("id", "time")]
    frame, notes = read_columns(path, numbers=columns.difference(labels).tolist(), labels=labels)
    if "time" in labels:
        frame["time"] = parse_times(frame["time"], None, None, notes)
    return frame


def best(function):
    return min(timeit.repeat(function, number=1, repeat=3))


def main(n=1_000_000):
    print(f"| {n:,} rows | regimix, s | pandas.read_csv, s | Ratio |\n|---|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        for name, table, form in files(n):
            table.to_csv(path, index=False, **form)
            form.pop("na_rep", None)
            dates = ["time"] if "time" in table else None
            mine = partial(ours, path, table.columns)
            theirs = partial(pd.read_csv, path, parse_dates=dates, **form)
            pd.testing.assert_frame_equal(mine(), table, check_dtype=False, check_like=True)
            a, b = best(mine), best(theirs)
            print(f"| {name} | {a:.3f} | {b:.3f} | {b / a:.1f}× |", flush=True)
    run = partial(subprocess.check_output, [sys.executable, "-c", START_UP], input=b"t,y\n1,2\n")
    print(f"\nImports and a first small file: {min(float(run()) for _ in range(3)):.3f} s")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
