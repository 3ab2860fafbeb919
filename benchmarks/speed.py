"""Time regimix beside hmmlearn and dynamax, on simulated normal series. Prints Markdown tables."""

import argparse
import subprocess
import sys
import tempfile
import timeit
from functools import partial
from pathlib import Path

import numpy as np
import peers
import problems

import regimix as rx

N_STARTS, MAX_ITER = 3, 100
REACHED = 1.0  # a peer that ends this close to our log-likelihood has reached the maximum
PEER_SCRIPT = """
import sys, pandas
from hmmlearn import hmm
y = pandas.read_csv(sys.argv[1])[[sys.argv[2]]]
kind = hmm.PoissonHMM if sys.argv[3] == "poisson" else hmm.GaussianHMM
kind(2, n_iter=100, implementation="scaling", random_state=0).fit(y)
"""


def median_seconds(*calls, rounds, repeat):
    """The calls take turns, so that a busy spell on the machine slows them all."""
    for call in calls:
        call()  # compile
    times = [
        [timeit.repeat(call, number=1, repeat=repeat) for call in calls] for _ in range(rounds)
    ]
    return np.median(times, axis=(0, 2))


def heading(*names):
    print(f"\n| {' | '.join(names)} |\n|{'---|' * len(names)}")


def report(labels, ours, *others):
    cells = [f"{ours * 1000:,.1f} ms"]
    for seconds, *remark in others:
        cells.append(f"{seconds * 1000:,.0f} ms, **{seconds / ours:.1f}×**{''.join(remark)}")
    print(f"| {' | '.join([*map(str, labels), *cells])} |", flush=True)


def quickest_start(fit, y, n_states, maximum):
    """The quickest start that reaches the maximum or, failing that, the quickest."""
    runs = [fit(y, n_states, seed, MAX_ITER) for seed in range(N_STARTS)]
    good = [seconds for seconds, loglik in runs if loglik > maximum - REACHED]
    return min(good or [seconds for seconds, _ in runs]), f" ({len(good)} of {N_STARTS})"


def fits(rng):
    heading("Rows", "States", "`fit_hmm`", "hmmlearn, one start", "dynamax, one start")
    for n, n_states in [(5000, 2), (5000, 4), (10**6, 2), (10**6, 4), (10**6, 8)]:
        y, _ = problems.ordinary(rng, n_states).simulate(n, rng)
        call = partial(rx.fit_hmm, y, "normal", n_states)
        (ours,), fit = median_seconds(call, rounds=1, repeat=9), call()
        assert fit.converged
        others = (peers.hmmlearn_fit, peers.dynamax_fit)
        report(
            [f"{n:,}", n_states],
            ours,
            *(quickest_start(f, y, n_states, fit.loglik) for f in others),
        )


def operations(rng):
    heading("1,000,000 rows, 4 states", "regimix", "hmmlearn", "dynamax")
    model = problems.ordinary(rng, 4)
    y, _ = model.simulate(10**6, rng)
    others = peers.hmmlearn_operations(model, y), peers.dynamax_operations(model, y)
    for name in ("loglik", "smooth", "decode"):
        call = partial(getattr(model, name), y)
        for other in others:
            np.testing.assert_allclose(other[name](), call(), rtol=1e-8, atol=1e-8)
        ours, *theirs = median_seconds(call, *(other[name] for other in others), rounds=7, repeat=5)
        report([f"`{name}`"], ours, *zip(theirs))


def commands(rng):
    heading("Whole process, 2 states", "`regimix hmm`", "A script with hmmlearn")
    run = partial(subprocess.run, check=True, capture_output=True)
    with tempfile.TemporaryDirectory() as folder:
        long = Path(folder) / "long.csv"
        y, _ = problems.ordinary(rng, 2).simulate(10**6, rng)
        np.savetxt(long, y, fmt="%.6f", header="y", comments="")
        for label, path, column, family in [
            ("Earthquakes, 107 rows", rx.datasets.EARTHQUAKES, "count", "poisson"),
            ("1,000,000 rows", long, "y", "normal"),
        ]:
            flags = [f"--column={column}", f"--family={family}", "--states=2"]
            ours = partial(run, [sys.executable, "-m", "regimix", "hmm", path, *flags])
            theirs = partial(run, [sys.executable, "-c", PEER_SCRIPT, path, column, family])
            seconds = median_seconds(ours, theirs, rounds=3, repeat=1)
            report([label], seconds[0], seconds[1:])


def main():
    parts = {"operations": operations, "fits": fits, "commands": commands}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts)
    parser.add_argument("--seed", type=int, default=0, help="another seed draws other models")
    options = parser.parse_args()
    for number, (name, part) in enumerate(parts.items()):
        if options.only in (None, name):
            part(np.random.default_rng([options.seed, number]))


if __name__ == "__main__":
    main()
