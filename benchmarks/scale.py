"""Fit long series of counts from disk and on a Dask cluster. Prints Markdown tables.

It needs 1.3 GB of temporary disk space, and Linux to measure memory.
"""

import argparse
import logging
import os
import signal
import tempfile
import threading
import time
import timeit
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np

import regimix as rx
from regimix.stored import write

MODEL = rx.HMM(rx.Poisson([1.5, 5]), [[0.95, 0.05], [0.15, 0.85]])
PIECE = 10**6


def write_counts(path, n_rows, seed):
    """A byte each, in independent pieces."""
    rng = np.random.default_rng(seed)
    pieces = (MODEL.simulate(PIECE, rng)[0].astype("u1") for _ in range(n_rows // PIECE))
    return write(path, pieces, n_rows, ["count"])


def allocated():
    """The process's own memory in bytes, without the pages of mapped files."""
    fields = dict(line.split(":") for line in Path("/proc/self/status").read_text().splitlines())
    return int(fields["RssAnon"].split()[0]) * 1024


def fit(y, **options):
    began = time.perf_counter()
    result = rx.fit_hmm(y, "poisson", 2, **options)
    assert result.converged
    assert result.se.notna().all()
    return time.perf_counter() - began, result


def fit_alone(path):
    """For a fresh process: the seconds, the most memory, and the worst estimate's error."""
    fit(MODEL.simulate(10**5, 0)[0])  # load the kernels
    levels, done = [allocated()], threading.Event()

    def watch():
        while not done.wait(0.01):
            levels.append(allocated())

    threading.Thread(target=watch).start()
    seconds, result = fit(rx.scan(path))
    done.set()
    return seconds, max(levels), (abs(result.params - MODEL.point) / result.se).max()


def disk(folder, seed):
    print(
        "\n| Counts | Stored as | Fit | For each row | Process's memory | Furthest from the truth |"
    )
    print("|---" * 6 + "|")
    for power, form in [(7, "npy"), (8, "npy"), (9, "npy"), (8, "zarr"), (8, "parquet")]:
        write_counts(path := folder / f"counts{power}.{form}", 10**power, [seed, power])
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            seconds, memory, error = pool.submit(fit_alone, path).result()
        print(
            f"| {10**power:,} | `.{form}` | {seconds:.2f} s | {seconds * 10 ** (9 - power):.0f} ns "
            f"| {memory / 1e6:.0f} MB | {error:.1f} se |",
            flush=True,
        )


def cluster(folder, seed):
    import dask.array as da
    from distributed import Client, LocalCluster, wait

    y = np.array(write_counts(path := folder / "counts.npy", 10**8, seed))
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(
            n_workers=2, threads_per_worker=1, silence_logs=logging.ERROR, **loopback
        ) as workers,
        Client(workers) as client,
    ):

        def held(n_rows, size):
            def read(block_id):
                return np.array(np.load(path, "r")[block_id[0] * size :][:size])

            lazy = da.map_blocks(read, chunks=((size,) * (n_rows // size),), meta=y[:0]).persist()
            wait(lazy)
            return lazy

        lazy, short = held(len(y), 5 * PIECE), held(10**5, 50_000)
        fit(lazy[: 10 * PIECE]), fit(y[: 10 * PIECE])  # load the kernels
        runs = [(fit(y, threads=2), fit(lazy)) for _ in range(3)]
        (_, local), (_, remote) = runs[-1]
        fits = np.median([[seconds for seconds, _ in pair] for pair in runs], axis=0)
        passes = [one_pass(result, 3) for result in (local, remote)]
        print("\n| 100,000,000 counts | Two threads | Two one-thread workers | Ratio |")
        print("|---" * 4 + "|")
        for name, (near, far) in {"Fit": fits, "One pass": passes}.items():
            print(f"| {name} | {near:.2f} s | {far:.2f} s | {far / near:.2f} |")

        def kill(task, share):
            if task == f"Refining on {len(y):,} rows":
                victim = next(iter(client.run(os.getpid).values()))
                threading.Timer(fits[1] / 5, os.kill, (victim, signal.SIGKILL)).start()

        few, many = (one_pass(fit(data)[1], 15) for data in (short, held(10**6, 62_500)))
        print(
            f"\nA pass over 2 small shares takes {few * 1e3:.0f} ms; over 16, {many * 1e3:.0f} ms."
        )
        for name, result in [("On workers", remote), ("One killed", fit(lazy, progress=kill)[1])]:
            error = abs(result.loglik / local.loglik - 1)
            print(f"{name}: the log-likelihood differs by {error:.0e}.")


def one_pass(result, repeat):
    """The seconds for a log-likelihood and its gradient."""
    objective, point = result._uncertainty.chart.objective, result.model.point[None]
    return np.median(timeit.repeat(lambda: objective.scores(point), number=1, repeat=repeat))


def main():
    parts = {"disk": disk, "cluster": cluster}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    for name, part in parts.items():
        if options.only in (None, name):
            with tempfile.TemporaryDirectory() as folder:
                part(Path(folder), options.seed)


if __name__ == "__main__":
    main()
