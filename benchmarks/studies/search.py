"""How often does a default fit miss the best known maximum?

The best known is the highest of: the default fit, a climb from the true model, fits with eight
other seeds, and climbs from where four hmmlearn starts end.
"""

import argparse
import sys
import time
import warnings
from pathlib import Path

import numpy as np

sys.path.append(str(Path(__file__).parents[1]))

import peers
import problems

import regimix as rx


def best_known(model, y):
    family, n_states = model.emission.name, model.n_states
    fits = [rx.fit_hmm(y, family, n_states, seed=seed) for seed in range(1, 9)]
    ends = [peers.hmmlearn_end(y, family, n_states, seed) for seed in range(4)]
    starts = [rx.HMM(end.emission, end.transition) for end in [model, *ends] if end]
    fits += [rx.fit_hmm(y, start=start) for start in starts]
    return max(fit.loglik for fit in fits if fit.converged and is_regular(fit.model, y))


def is_regular(model, y):
    """A normal state can always gain by shrinking around a few rows that lie close together."""
    if model.emission.name != "normal":
        return True
    sd, rows = model.emission.sd, model.smooth(y).sum(axis=0)
    return not ((rows < 10) & (sd < sd.max() / 10)).any()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first", type=int, default=0, help="the first problem's seed")
    parser.add_argument("--count", type=int, default=100)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    gaps, seconds = [], []
    for seed in range(options.first, options.first + options.count):
        model, y = problems.varied(seed)
        best = best_known(model, y)
        began = time.perf_counter()
        fit = rx.fit_hmm(y, model.emission.name, model.n_states)
        seconds.append(time.perf_counter() - began)
        gaps.append(best - fit.loglik if fit.converged else np.inf)
        if gaps[-1] > 0.1:
            print(f"Problem {seed} ({model.n_states} states, {len(y)} rows): {gaps[-1]:.2f} below")
    print(f"Missed by more than 0.1: {np.count_nonzero(np.array(gaps) > 0.1)} of {len(gaps)}")
    print(f"Median time for a default fit: {np.median(seconds) * 1000:.0f} ms")


if __name__ == "__main__":
    main()
