"""Reading and writing files."""

from functools import partial

import numpy as np
import pandas as pd
import polars as pl
from harness import Race, row

from regimix.io import parse_times, read_columns, write_csv

EUROPEAN = {"sep": ";", "decimal": ","}


def table(rng, kind, n):
    n = round(n * rng.uniform(0.95, 1.05))
    y = rng.normal(size=n)
    if kind == "counts":
        return pd.DataFrame({"y": rng.poisson(5, n)})
    if kind == "floats":
        return pd.DataFrame({"y": y})
    if kind == "bands":
        return pd.DataFrame(rng.integers(10_000, size=(n, 36))).add_prefix("b")
    if kind == "times":
        return pd.DataFrame({"time": pd.date_range("2000", periods=n, freq="min"), "y": y.round(6)})
    ids = np.char.add("elk-", (np.arange(n) // 1000).astype(str))
    frame = pd.DataFrame({"id": ids, "y": y.round(6)})
    return frame.assign(y=frame["y"].mask(y > 1.645)) if kind == "gaps" else frame


def read(path, columns):
    labels = [name for name in columns if name in ("id", "time")]
    frame, notes = read_columns(path, numbers=columns.difference(labels).tolist(), labels=labels)
    if "time" in labels:
        frame["time"] = parse_times(frame["time"], None, None, notes)
    return frame


def reading(path, frame, peers):
    same = partial(pd.testing.assert_frame_equal, frame, check_dtype=False, check_like=True)
    return Race(partial(read, path, frame.columns), peers, same)


@row("CSV, 100 rows", kind="ids", n=100)
@row("CSV, 10⁶ counts", kind="counts")
@row("CSV, 10⁶ floats of 17 digits", kind="floats")
@row("CSV, 10⁶ ids and floats, 5% NA", kind="gaps", na_rep="NA")
@row("CSV, 10⁶ quoted ids and floats", kind="ids", quoting=2)
@row("CSV, 10⁶ ISO times and floats", kind="times")
@row("CSV, 10⁵ rows of 36 columns", kind="bands", n=10**5)
@row("CSV, 10⁶ rows with decimal commas", kind="ids", **EUROPEAN)
@row("CSV, the same with 5% n/a", kind="gaps", na_rep="n/a", **EUROPEAN)
def csv(rng, folder, kind, n=10**6, na_rep="", quoting=0, **form):
    """pandas is told the separator and the decimal mark, which we have to find."""
    frame, path = table(rng, kind, n), folder / "table.csv"
    frame.to_csv(path, index=False, na_rep=na_rep, quoting=quoting, **form)
    dates = ["time"] if kind == "times" else None
    return reading(path, frame, {"pandas": partial(pd.read_csv, path, parse_dates=dates, **form)})


# These take the file on trust. They show what the checks cost.
@row("CSV, 10⁶ floats, beside readers with no checks", kind="floats")
@row("CSV, 10⁶ ids and floats, beside readers with no checks", kind="gaps")
def unchecked(rng, folder, kind):
    frame, path = table(rng, kind, 10**6), folder / "table.csv"
    write_csv(frame, path)
    arrow = partial(pd.read_csv, path, engine="pyarrow")
    return reading(path, frame, {"pandas with Arrow": arrow, "Polars": partial(pl.read_csv, path)})


@row("Parquet, 10⁶ ids and floats", suffix="parquet", n=10**6)
@row("Excel, 10⁴ ids and floats", suffix="xlsx", n=10**4)
def other_formats(rng, folder, suffix, n):
    frame, path = table(rng, "gaps", n), folder / f"table.{suffix}"
    if suffix == "parquet":
        frame.to_parquet(path)
        return reading(path, frame, {"pandas": partial(pd.read_parquet, path)})
    frame.to_excel(path, index=False)
    peer = partial(pd.read_excel, path, engine="calamine")
    return reading(path, frame, {"pandas with calamine": peer})


@row("Write CSV, 100 rows", n=100)
@row("Write CSV, 2 × 10⁵ ids, floats and probabilities", n=2 * 10**5)
@row("The same, beside Polars", n=2 * 10**5, polars=True)
def writing(rng, folder, n, polars=False):
    """Only ours waits until the disk has the file, and then puts it in place in one step."""
    frame, path = table(rng, "gaps", n), folder / "ours.csv"
    frame["p"] = rng.random(len(frame))
    peers = {"pandas": partial(frame.to_csv, folder / "theirs.csv", index=False)}
    if polars:
        peers = {"Polars": partial(pl.from_pandas(frame).write_csv, folder / "theirs.csv")}

    def check(_):
        back = pd.read_csv(path, float_precision="round_trip")
        pd.testing.assert_frame_equal(back, frame, check_dtype=False, check_exact=True)

    return Race(partial(write_csv, frame, path), peers, check)
