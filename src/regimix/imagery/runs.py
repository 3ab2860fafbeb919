"""Which field each pixel belongs to, held as runs along the rows.

Runs take memory for the fields' outlines and none for their interiors.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from rasterio.windows import Window

from ..arrays import Array, Flags, Integers

NONE = -1  # a pixel in no field


class Runs(NamedTuple):
    """Columns start <= c < stop of `row` lie in `field`. In reading order, and without overlap."""

    row: Array
    start: Array
    stop: Array
    field: Array

    @classmethod
    def encode(cls, image: Array, inside: Flags, window: Window) -> "Runs":
        """The runs of equal values in a window's `image`, where `inside` is true."""
        begins = np.ones(image.shape, bool)
        begins[:, 1:] = (image[:, 1:] != image[:, :-1]) | (inside[:, 1:] != inside[:, :-1])
        first = np.flatnonzero(begins)
        length = np.diff(first, append=image.size)
        row, column = np.divmod(first, image.shape[1])
        start = column + window.col_off
        places = np.array([row + window.row_off, start, start + length], np.int32)
        return cls(*places, image.ravel()[first]).take(inside.ravel()[first])  # type: ignore[call-arg]

    @classmethod
    def join(cls, parts: Iterable["Runs"]) -> "Runs":
        columns = list(zip(*parts, strict=True))
        order = np.argsort(place(*map(np.concatenate, columns[:2])))
        return cls(*(np.concatenate(column)[order] for column in columns))

    def take(self, which: Array | slice) -> "Runs":
        return Runs(*(array[which] for array in self))

    def in_rows(self, top: int, height: int) -> "Runs":
        rows = np.array([top, top + height], self.row.dtype)
        return self.take(slice(*np.searchsorted(self.row, rows)))

    def pixels(self, n_fields: int, weight: Array | float = 1) -> Array:
        """Each field's number of pixels, with a weight for each run."""
        return np.bincount(self.field, (self.stop - self.start) * weight, n_fields)

    def paint(self, window: Window, codes: Array | None = None) -> Array:
        """Each pixel's field, or that field's code. The last code stands for no field."""
        runs = self.in_rows(window.row_off, window.height)
        runs = runs.take(
            (runs.stop > window.col_off) & (runs.start < window.col_off + window.width)
        )
        ends = np.stack([runs.start, runs.stop], axis=1).astype(np.intp) - window.col_off
        ends = ends.clip(0, window.width) + (runs.row[:, None] - window.row_off) * window.width
        lengths = np.diff(ends.ravel(), prepend=0, append=window.height * window.width)
        fields = np.full(len(lengths), NONE, np.int32)  # gaps and runs take turns
        fields[1::2] = runs.field
        return np.repeat(fields if codes is None else codes[fields], lengths).reshape(
            window.height, window.width
        )


def place(row: Array, column: Array) -> Array:
    """One number for a pixel, which sorts in reading order."""
    return row.astype(np.int64) << 32 | column


def spread(first: Array, count: Array) -> tuple[Integers, Integers]:
    """All of the ranges first[i], ..., first[i] + count[i] - 1: the i of each number, and it."""
    which = np.repeat(np.arange(len(first)), count)
    return which, np.arange(len(which)) + (first - (np.cumsum(count) - count))[which]
