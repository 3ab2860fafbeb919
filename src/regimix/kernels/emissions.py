"""Apply a family's formulas to tiles. A missing row (NaN) contributes nothing.

A formula takes a row's `width` values and then one state's k parameters. If only `given` of the
values are there, the rest are 1. Leaving out the lane axis, `parameters` is (r, k), `values` is
(given, steps) and `weights` is (r, steps).
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numba.cpython.unsafe.tuple import tuple_setitem

from ..arrays import Floats
from .compiler import kernel, portable
from .lanes import column, dealt, every_lane, lanes, places, row
from .vector_math import LANES

Formula = Callable[..., Any]


@cache
def adding(formula: Formula, given: int, width: int, k: int) -> Callable[..., None]:
    @portable("values")
    def add(parameters: Floats, values: Floats, out: Floats, first: bool) -> None:
        """Add the formula to `out` (r, steps), which the `first` column overwrites instead."""
        for j in range(len(parameters)):
            theta = row(lanes(parameters), j, k)
            for t in dealt(values.shape[1]):
                y = column(lanes(values), t, given, width)
                term = np.where(y[0] == y[0], formula(*(y + theta)), 0.0)
                lanes(out)[j, t] = term if first else term + lanes(out)[j, t]

    return add


@cache
def replacing(formula: Formula, given: int, width: int) -> Callable[..., None]:
    @kernel
    def replace(values: Floats) -> None:
        """Overwrite the first column by a formula of the values alone."""
        for t in range(values.shape[1]):
            y = column(lanes(values), t, given, width)
            lanes(values)[0, t] = np.where(y[0] == y[0], formula(*y), 0.0)

    return replace


@cache
def listing(formula: Formula, given: int, width: int, k: int, n_terms: int) -> Callable[..., None]:
    @kernel
    def evaluate(parameters: Floats, values: Floats, out: Floats) -> None:
        """Store the formula's first terms in `out` (r, n_terms, steps)."""
        for j in range(len(parameters)):
            theta = row(lanes(parameters), j, k)
            for t in range(values.shape[1]):
                y = column(lanes(values), t, given, width)
                terms = formula(*(y + theta))
                for m in range(n_terms):
                    lanes(out)[j, m, t] = np.where(y[0] == y[0], terms[m], 0.0)

    return evaluate


@cache
def summing(formula: Formula, given: int, width: int, k: int, n_terms: int) -> Callable[..., None]:
    @portable("values", sums="sum", mass="sum")
    def total(
        parameters: Floats, values: Floats, weights: Floats, sums: Floats, mass: Floats
    ) -> None:
        """Add the weighted terms to `sums` (r, n_terms), and the weight seen to `mass` (r, 1)."""
        for j in range(len(parameters)):
            theta = row(lanes(parameters), j, k)
            running, seen = row(lanes(sums), j, n_terms), every_lane(0.0)  # stays in registers
            for t in dealt(values.shape[1]):
                y, weight = column(lanes(values), t, given, width), lanes(weights)[j, t]
                terms = formula(*(y + theta))
                for m in range(n_terms):
                    added = np.where(y[0] == y[0], running[m] + weight * terms[m], running[m])
                    running = tuple_setitem(running, m, added)
                seen += np.where(y[0] == y[0], weight, 0.0)
            for m in range(n_terms):
                lanes(sums)[j, m] = running[m]
            lanes(mass)[j, 0] += seen

    return total


@portable("codes")
def add_matched(table: Floats, codes: Floats, out: Floats, first: bool) -> None:
    """As `add_looked_up`. Among few codes, trying each in all lanes is quicker."""
    for j in range(len(table)):
        for t in dealt(len(codes)):
            code, term = lanes(codes)[t], every_lane(0.0)
            for c in range(table.shape[1]):
                term = np.where(code == c, lanes(table)[j, c], term)
            lanes(out)[j, t] = term if first else term + lanes(out)[j, t]


@portable("codes")
def add_looked_up(table: Floats, codes: Floats, out: Floats, first: bool) -> None:
    """Add table[state, code] to `out`, for a family that is a table rather than a formula."""
    for j in range(len(table)):
        for t in dealt(len(codes)):
            for place in places():
                lane = place % LANES
                code = codes[t, lane]
                term = table[j, np.uint32(code), lane] if code == code else 0.0
                out[j, t, lane] = term if first else term + out[j, t, lane]


@portable("codes", counts="sum")
def tally(codes: Floats, weights: Floats, counts: Floats) -> None:
    """Add each row's weight to counts[state, code]."""
    for j in range(len(counts)):
        for t in dealt(len(codes)):
            for place in places():
                lane = place % LANES
                code = codes[t, lane]
                if code == code:
                    counts[j, np.uint32(code), place] += weights[j, t, lane]
