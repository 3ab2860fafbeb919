"""Time two-class mixtures of 20 million rows in memory, from disk and on two workers."""

import argparse
import tempfile
import time
import tracemalloc
from pathlib import Path

import numpy as np
from distributed import Client, LocalCluster

import regimix as rx

CASES = {  # the files of the rows and their groups, and the family
    "groups of 200, default family": ("rows", "groups", None),
    "groups of 200, student": ("rows", "groups", "student"),
    "the same, shuffled": ("shuffled rows", "shuffled groups", "student"),
    "no groups, student": ("single rows", None, "student"),
}


def simulate(folder, n):
    rng = np.random.default_rng(0)
    groups, noise, order = np.arange(n) // 200, rng.standard_t(5, n), rng.permutation(n)
    centres = rng.normal(0.3 * (rng.random(groups[-1] + 1) < 0.4), 0.05)
    arrays = {"rows": noise + centres[groups], "groups": groups}
    arrays |= {f"shuffled {name}": array[order] for name, array in arrays.items()}
    arrays["single rows"] = noise + 4 * (rng.random(n) < 0.4)
    for name, array in arrays.items():
        np.save(folder / name, array)


def fit(folder, case, mode):
    *files, family = CASES[case]
    y, groups = (name and np.load(folder / f"{name}.npy", mmap_mode=mode) for name in files)
    begin = time.perf_counter()
    loglik = rx.fit_mixture(y, family, 2, groups=groups, threads=2).loglik
    return time.perf_counter() - begin, loglik


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=float, default=2e7)
    n = int(parser.parse_args().rows)
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    loopback["scheduler_kwargs"] = {"dashboard": False}
    with (
        tempfile.TemporaryDirectory() as name,
        LocalCluster(n_workers=2, threads_per_worker=1, **loopback) as workers,
        Client(workers, set_as_default=False) as client,
    ):
        small, large = Path(name) / "small", Path(name)
        small.mkdir()
        simulate(small, 300_000)
        simulate(large, n)
        print("case | seconds in memory | from disk | on workers | MB from disk | relative gap")
        for case in CASES:
            fit(small, case, None)  # compiles
            runs = [fit(large, case, None), fit(large, case, "r")]
            tracemalloc.start()
            fit(large, case, "r")
            peak = tracemalloc.get_traced_memory()[1] / 1e6
            tracemalloc.stop()
            with client.as_current():
                fit(small, case, "r")
                runs.append(fit(large, case, "r"))
            seconds, logliks = np.transpose(runs)
            gap = abs(logliks / logliks[0] - 1).max()
            cells = [case, *(f"{x:.1f}" for x in seconds), f"{peak:.0f}", f"{gap:.0e}"]
            print(" | ".join(cells), flush=True)


if __name__ == "__main__":
    main()
