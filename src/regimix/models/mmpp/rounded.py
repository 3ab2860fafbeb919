"""Quick passes over slightly rounded gaps.

A gap's matrix costs far more than a step of the recursions. So gaps of nearly one length form a
class, and share the matrix of their mean. With n gaps, a class is 2.5 / sqrt(n) wide on the log
scale, which moves a maximum by less than 1 / sqrt(n) of a standard error.
"""

import numpy as np

from ...arrays import Array, Floats, Integers
from ...data import pieces
from ...kernels import recursions
from ...kernels.memory import scratch, spread
from ...kernels.rounded import differentiating
from ...kernels.vector_math import LANES
from ..series import Series
from ..sweep import UnderflowError, log
from .steps import Table

_WIDEST = 0.1
_PIECE = 8192  # steps whose filtered probabilities are kept at once


class Rounded:
    def __init__(self, series: Series, block: int | None) -> None:
        self.segments = _segments(series, block)
        self.classes, self.sizes, means = _classified(series.columns[0])
        self.values = means[:, None].repeat(LANES, axis=1)

    @property
    def gaps(self) -> Floats:
        return self.values[self.classes, 0]

    def totals(self, flows: Floats, laws: Floats) -> tuple[Floats, ...]:
        """For any number of models: the log-likelihoods, the `Table.paths`, and the gradients in
        the opening `laws`. Raises UnderflowError if scaled probabilities cannot hold them."""
        parts = []
        for first in range(0, len(flows), LANES):
            models = np.arange(first, first + LANES)
            parts.append(
                self._in_lanes(*(spread(x.take(models, 0, mode="clip")) for x in (flows, laws)))
            )
        return tuple(np.concatenate(part)[: len(flows)] for part in zip(*parts, strict=True))

    def _in_lanes(self, flows: Floats, laws: Floats) -> tuple[Floats, ...]:
        r, table = len(flows), Table(flows, self.values, "linear")
        matrices = table.cross(self.values, density := np.empty((r, *self.values.shape)))
        top = density.max(axis=0)
        matrices *= np.exp(density - top).transpose(1, 0, 2)[:, :, None]
        counts, by_law = scratch("counts", *matrices.shape), np.zeros(laws.shape)
        counts[:], found = 0.0, np.ones((2, LANES))
        found[0] = self.sizes @ top
        differentiating(table.fixed_r)(
            self.classes,
            self.segments,
            matrices,
            laws,
            counts,
            by_law,
            found,
            scratch("filtered", _PIECE + 1, r + 1, LANES),
            scratch("kept", len(self.classes) // _PIECE + 1, r, LANES),
            scratch("work", 3, 2 * r, LANES),
        )
        if not found[1].min() >= recursions.SAFE:
            raise UnderflowError
        # Each class is crossed once from each state, with the counts of where those gaps ended.
        after = (counts * matrices).reshape(-1, r, LANES).transpose(1, 0, 2).copy()
        before = np.zeros((r, len(counts), r, LANES))
        before[range(r), :, range(r)] = 1.0
        ends = before.reshape(after.shape), after
        paths = table.paths(self.values.repeat(r, axis=0), *ends, 0, after.shape[1])
        return found[0], paths.transpose(2, 0, 1), by_law.transpose(2, 0, 1)


def _classified(gaps: Floats) -> tuple[Array, Floats, Floats]:
    """Each gap's class, and each class's size and mean. 0 and NaN have a class each."""
    least = gaps.min(initial=np.finfo(float).max, where=gaps > 0)
    width = min(2.5 / len(gaps) ** 0.5, _WIDEST)
    n_bins = int((np.log(gaps.max(initial=least, where=gaps > 0)) - np.log(least)) / width) + 4
    classes, (sizes, sums) = np.empty(len(gaps), np.int32), np.zeros((2, n_bins))
    for rows in pieces(len(gaps)):
        levels = (log(gaps[rows]) - np.log(least)) / width + 2.5
        classes[rows] = bins = np.fmax(np.maximum(levels, 1), 0).astype(np.intp)
        sizes += np.bincount(bins, minlength=n_bins)
        sums += np.bincount(bins, gaps[rows], n_bins)
    numbers = (used := sizes > 0).cumsum() - 1
    for rows in pieces(len(gaps)):
        classes[rows] = numbers[classes[rows]]
    return classes, sizes[used], sums[used] / sizes[used]


def _segments(series: Series, block: int | None) -> Integers:
    """As `differentiate` takes them."""
    bounds, block = series.bounds, min(block or len(series), len(series))
    counts = -(-np.diff(bounds) // block)
    within = np.arange(counts.sum()) - (counts.cumsum() - counts).repeat(counts)
    firsts = bounds[:-1].repeat(counts) + within * block
    restarts = series.resumed.repeat(counts) | (within > 0)
    return np.column_stack([firsts, np.append(firsts[1:], len(series)), restarts])
