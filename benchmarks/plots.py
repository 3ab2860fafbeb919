"""Time each plot and the report on a long dated series, with the states' passes. Prints a table."""

import argparse
import io
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import problems

import regimix as rx
from regimix.plots import style

PLOTS = ["regimes", "probabilities", "densities", "qq", "autocorrelation", "forecast"]


def saved(plot, *arguments):
    figure = style.figure(9, 3)
    plot(*arguments, ax=figure.subplots())
    figure.savefig(io.BytesIO(), format="png")


def timings(n_rows, folder):
    rng = np.random.default_rng(0)
    values, _ = problems.ordinary(rng, 3).simulate(n_rows, rng)
    y = pd.Series(values, pd.date_range("2020-01-01", periods=n_rows, freq="s"))
    fit = rx.fit_hmm(y, "normal", 3)
    calls = {f"`{name}`": (saved, getattr(rx.plots, name), fit) for name in PLOTS}
    calls["`report.write`"] = rx.report.write, fit, Path(folder) / "report.html"
    calls["For scale: Matplotlib's bare line"] = saved, lambda ax: ax.plot(y)
    for name, (function, *arguments) in calls.items():
        began = time.perf_counter()
        function(*arguments)
        yield name, time.perf_counter() - began


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10**7)
    sizes = [1000, parser.parse_args().rows]
    with tempfile.TemporaryDirectory() as folder:
        dict(timings(200_000, folder))  # import and compile
        short, long = (dict(timings(n, folder)) for n in sizes)
    print(f"| Seconds | {sizes[0]:,} rows | {sizes[1]:,} rows |\n|---|---|---|")
    for name in short:
        print(f"| {name} | {short[name]:.2f} | {long[name]:.2f} |")


if __name__ == "__main__":
    main()
