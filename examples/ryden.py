"""Redo Table 1 and Figures 1 and 2 of Rydén (1994). Prints Markdown, and writes a PNG file."""

import argparse

import matplotlib.pyplot as plt
import numpy as np
from cases import CASES, NAMES, model

import regimix as rx

N, BLOCK = 5000, 30
PRINTED = {  # the paper's split-data estimates, and the half-widths of its 95% intervals
    "A": ((0.0943, 0.4069, 1.012, 3.919), (0.015, 0.048, 0.045, 0.22)),
    "B": ((0.0878, 0.0874, 0.988, 4.004), (0.014, 0.015, 0.049, 0.094)),
    "C": ((0.0791, 0.4626, 1.026, 2.128), (0.072, 0.19, 0.095, 0.51)),
    "D": ((0.0881, 0.0846, 0.964, 2.006), (0.031, 0.031, 0.087, 0.11)),
}


def row(*cells):
    print(f"| {' | '.join(cells)} |")


def table_1(seed):
    """The paper's series are lost, so draw new ones."""
    row("Case", "", *NAMES.values())
    row(*["---"] * 6)
    for case, truth in CASES.items():
        y, _ = model(*truth).simulate(N, seed)
        exact, split = (rx.fit_hmm(y, "poisson", 2, block=block) for block in (None, BLOCK))
        row(case, "True values", *(f"{x:g}" for x in truth))
        row("", "Exact", *(f"{exact.params[name]:.4f}" for name in NAMES))
        row("", "Split", *(f"{split.params[n]:.4f} ± {1.96 * split.se[n]:.3f}" for n in NAMES))


def half_widths():
    """Ours, with the paper's in brackets, at the estimates that it prints."""
    row("Case", *NAMES.values())
    row(*["---"] * 5)
    for case, (estimates, printed) in PRINTED.items():
        C = model(*estimates).asymptotic_cov(block=BLOCK).loc[list(NAMES), list(NAMES)]
        ours = 1.96 * np.sqrt(np.diag(C) / (N // BLOCK))
        row(case, *(f"{a:.3g} ({b})" for a, b in zip(ours, printed, strict=True)))


def figures(path, runs, seed):
    figure, axes = plt.subplots(2, 2, figsize=(9, 6), layout="constrained")
    for case, (upper, lower) in zip("AD", axes.T, strict=True):
        truth = model(*CASES[case])
        errors = rx.block_errors(truth, N, runs=runs, seed=seed)
        widths = rx.block_widths(truth, N, seed=seed)
        for number, table, ax in [(1, errors, upper), (2, widths, lower)]:
            rx.plots.block_lengths(table.rename(columns=NAMES), ax=ax)
            ax.set_title(f"Figure {number}, case {case}")
    figure.savefig(path, dpi=90)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", default="ryden.png", help="where the figures go")
    parser.add_argument("--runs", type=int, default=200, help="for Figure 1; the paper shows 1")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    table_1(options.seed)
    print()
    half_widths()
    figures(options.out, options.runs, options.seed)


if __name__ == "__main__":
    main()
