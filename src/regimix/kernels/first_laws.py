"""The stationary law of each block's first matrix, and what a start in it adds to the gradient.

This is `chain.irreducible_stationary` in lanes, as a panel has a matrix for every sequence. Leaving
out the lane axis, `matrices` is (steps, r, r) and `work` is (r + 2, r). `floor` (r, r), which has
no lanes, is the least that each probability counts as.
"""

from typing import Any

import numpy as np

from ..arrays import Floats, Integers
from .compiler import kernel, shared
from .lanes import every_lane, from_log, lanes


@shared
def _eliminate(first: Floats, floor: Floats, in_logs: bool, A: Any) -> None:
    """Leaves the law in row r of A, and on its diagonal the chance of moving to a lower state."""
    r = len(floor)
    for i in range(r):
        for j in range(r):
            given = lanes(first)[i, j]
            A[i, j] = np.maximum(from_log(given, "linear") if in_logs else given, floor[i, j])
    for n in range(r - 1, 0, -1):
        A[n, n] = A[n, 0]
        for j in range(1, n):
            A[n, n] += A[n, j]
        for i in range(n):
            A[i, n] = A[i, n] / A[n, n]
            for j in range(n):
                A[i, j] += A[i, n] * A[n, j]
    A[r, 0] = total = every_lane(1.0)
    for n in range(1, r):
        A[r, n] = every_lane(0.0)
        for i in range(n):
            A[r, n] += A[r, i] * A[i, n]
        total += A[r, n]
    for n in range(r):
        A[r, n] = A[r, n] / total


@kernel
def find_laws(
    matrices: Floats, bounds: Integers, floor: Floats, in_logs: bool, work: Floats, logs: Floats
) -> None:
    """Set `logs` (tiles, r)."""
    for tile in range(len(logs)):
        _eliminate(matrices[bounds[tile]], floor, in_logs, lanes(work))
        for j in range(len(floor)):
            lanes(logs)[tile, j] = np.log(lanes(work)[len(floor), j])


@kernel
def add_pull(
    matrices: Floats,
    bounds: Integers,
    floor: Floats,
    in_logs: bool,
    work: Floats,
    begins: Floats,  # (tiles): 1 where a block begins in its stationary law, and otherwise 0
    returning: Floats,  # (tiles, r): the log gradient g in that law
    gradient: Floats,  # added to, as `matrices`
) -> None:
    """Entry i, j gains law[i] h[j], where (I - P) h = g - law g. A constant added to h changes no
    score, and the one chosen makes the start count as one departure."""
    A, r = lanes(work), len(floor)
    law, h = r, r + 1  # rows of `work`
    for tile in range(len(begins)):
        first = matrices[bounds[tile]]
        _eliminate(first, floor, in_logs, A)
        mean = every_lane(0.0)
        for j in range(r):
            A[h, j] = from_log(lanes(returning)[tile, j], "linear")
            mean += A[law, j] * A[h, j]
        for n in range(r - 1, 0, -1):
            A[h, n] -= mean
            for i in range(n):
                A[h, i] += A[i, n] * A[h, n]
        A[h, 0] = every_lane(0.0)
        for n in range(1, r):
            for j in range(n):
                A[h, n] += A[n, j] * A[h, j]
            A[h, n] = A[h, n] / A[n, n]
        for i in range(r):
            ahead = every_lane(-1.0)
            for j in range(r):
                given = lanes(first)[i, j]
                ahead += (from_log(given, "linear") if in_logs else given) * A[h, j]
            for j in range(r):
                pull = np.where(lanes(begins)[tile] > 0.0, A[law, i] * (A[h, j] - ahead), 0.0)
                lanes(gradient)[bounds[tile], i, j] += pull
