"""Real series with fits by R and statsmodels, which lie beside the repository if at all."""

import json
from itertools import permutations
from pathlib import Path

import numpy as np
import pandas as pd

FOLDER = Path(__file__).parents[2] / "shared" / "data" / "series"
FAMILIES = {"poisson", "exponential", "normal", "categorical", "gamma"}
FAMILIES |= {"zero_inflated_gamma", "von_mises"}


def cases():
    if not FOLDER.exists():
        return []
    listed = json.loads((FOLDER / "references.json").read_text())
    return [
        case
        for case in listed
        if set(case["family"].values()) <= FAMILIES and "transition" in case["params"]
    ]


def arguments(case):
    """What to pass to `fit_hmm`."""
    frame = pd.read_csv(FOLDER / case["data"])
    y, family = frame[case["columns"]], case["family"]
    if "gaps" in case["id"]:
        y = y.diff().iloc[1:]
    return {
        "y": y,
        "family": family if len(family) > 1 else next(iter(family.values())),
        "states": case["states"],
        "initial": case["initial"],
        "tied": case["tied"],
        "sequences": case["sequence"] and frame[case["sequence"]],
    }


def flattened(values, order):
    """The reference's numbers in the order of `fit.params`, with its state order[j] as state j."""
    tables = [
        np.array(numbers, dtype=float).reshape(len(order), -1)
        for column in values["emission"].values()
        for kind, numbers in column.items()
        if kind != "levels"
    ]
    transition, initial = (
        np.array(values[kind], dtype=float) for kind in ("transition", "initial")
    )
    parts = transition[np.ix_(order, order)], np.hstack(tables)[order], initial[order]
    return np.concatenate(parts, axis=None)


def matching_order(values, estimates):
    """The order of the reference's states that brings it nearest to `estimates`."""
    orders = map(list, permutations(range(len(values["initial"]))))
    return min(orders, key=lambda order: abs(flattened(values, order) - estimates).sum())
