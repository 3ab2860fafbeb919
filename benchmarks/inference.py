"""Time the inference on Rydén's case A, in units of one hmmlearn start run to convergence."""

import argparse
import time
from functools import partial

import numpy as np
import peers

import regimix as rx

CASE_A = rx.HMM(rx.Poisson([1, 4]), [[0.9, 0.1], [0.4, 0.6]])


def seconds(call):
    began = time.perf_counter()
    call()
    return time.perf_counter() - began


def round_of_timings(seed):
    y, _ = CASE_A.simulate(5000, seed)
    fit = partial(rx.fit_hmm, y, "poisson", 2)
    peer = peers.hmmlearn_start("poisson", 2, seed, n_iter=1000)
    calls = {
        "hmmlearn, one start": partial(peer.fit, y[:, None]),
        "`fit_hmm`, with its search and standard errors": fit,
        'The same, `cov_type="sandwich"`': partial(fit, cov_type="sandwich"),
        'The same, `cov_type="expected"`': partial(fit, cov_type="expected"),
        "The same, `block=30`, with Theorem 4": partial(fit, block=30),
        'The same, `block="auto"`': partial(fit, block="auto"),
        "Profile intervals for everything": partial(fit().conf_int, method="profile"),
        "A bootstrap of 1,000 refits": partial(fit().conf_int, method="bootstrap"),
    }
    return {name: seconds(call) for name, call in calls.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first", type=int, default=0, help="the first series' seed")
    first = parser.parse_args().first
    rounds = [round_of_timings(seed) for seed in range(first, first + 22)][1:]  # less compiling
    medians = {name: np.median([times[name] for times in rounds]) for name in rounds[0]}
    print("| Case A, 5,000 rows | Median | hmmlearn starts |\n|---|---|---|")
    for name, median in medians.items():
        print(
            f"| {name} | {median * 1000:,.0f} ms | {median / medians['hmmlearn, one start']:.2f} |"
        )


if __name__ == "__main__":
    main()
