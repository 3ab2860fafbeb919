"""How often a large model's one start is trusted, and how it then compares with the truth's."""

import sys
import warnings
from pathlib import Path
from unittest.mock import patch

import numpy as np

import regimix as rx
from regimix.estimation.search import Search

sys.path.insert(0, str(Path(__file__).parents[1]))
import problems
from rows.wide import correlated


def overlapping(rng, n_states):
    emission = rx.Normal(rng.uniform(0.8, 3, n_states).cumsum(), rng.uniform(0.5, 1.5, n_states))
    return rx.HMM(emission, problems.chain(rng, n_states, rng.uniform(0.6, 0.98, n_states)))


KINDS = {
    "12 overlapping states": lambda rng: overlapping(rng, 12),
    "16 states": lambda rng: problems.ordinary(rng, 16),
    "32 states": lambda rng: problems.ordinary(rng, 32),
    "10 columns, 6 states": lambda rng: correlated(rng, 6, 10, apart=rng.uniform(1, 5)),
}


def main(n_seeds=20, n_rows=20_000):
    warnings.simplefilter("ignore")
    print("| Model | Trusted | Log-likelihood above the truth's: least, median, most |")
    print("|---|---|---|")
    for name, make in KINDS.items():
        gaps = []
        for seed in range(n_seeds):
            truth = make(rng := np.random.default_rng([3, seed]))
            y, _ = truth.simulate(n_rows, rng)
            try:
                with patch.object(Search, "challenge", side_effect=LookupError):
                    fit = rx.fit_hmm(y, truth.emission.name, truth.n_states)
            except LookupError:  # the usual search would take over
                continue
            gaps.append(fit.loglik - rx.fit_hmm(y, start=truth).loglik)
        spread = ", ".join(map("{:.2f}".format, np.quantile(gaps, [0, 0.5, 1]) if gaps else []))
        print(f"| {name} | {len(gaps)} of {n_seeds} | {spread} |", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
