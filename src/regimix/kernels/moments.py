"""Sums of rows by group, taken about each group's first row so that nothing cancels.

A group's record holds its count, the number of columns seen, that first row (d), the sums (d)
and the lower triangle of the sums of products. A missing column makes its own entries NaN.
"""

from collections.abc import Callable
from functools import cache

from ..arrays import Array, Floats
from .compiler import kernel, shared


@shared
def _against_pattern(values: Floats, t: int, record: Floats, d: int) -> int:
    """Whether row t's observed columns rank above (1) or below (-1) those of the group so far."""
    for c in range(d):
        here, there = values[c, t] == values[c, t], record[2 + c] == record[2 + c]
        if here != there:
            return 1 if here else -1
    return 0


@cache
def adding_moments(d: int) -> Callable[..., None]:
    @kernel
    def add(values: Floats, codes: Array, low: int, high: int, records: Floats, e: Floats) -> None:
        """Add the rows of `values` (d, rows) whose group is from `low` up to `high`.

        A group keeps only its rows with the fullest pattern of observed columns.
        """
        for t in range(len(codes)):
            if not low <= codes[t] < high:
                continue
            record, n_seen = records[codes[t]], 0
            for c in range(d):
                n_seen += values[c, t] == values[c, t]
            if n_seen < d or record[1] < d:
                rank = n_seen - record[1] or _against_pattern(values, t, record, d)
                if rank < 0 or not n_seen:
                    continue
                if rank > 0:
                    for k in range(len(record)):
                        record[k] = values[k - 2, t] if 2 <= k < 2 + d else 0.0
                    record[1] = n_seen
            record[0] += 1
            for a in range(d):
                e[a] = values[a, t] - record[2 + a]
                record[2 + d + a] += e[a]
            for a in range(d):
                for b in range(a + 1):
                    record[2 + 2 * d + a * (a + 1) // 2 + b] += e[a] * e[b]

    return add
