"""Matrices with a row for each parameter. Large ones are handled by SciPy, which loads slowly."""

from typing import Any

import numpy as np

from .arrays import Floats, Integers

Map = Any  # mostly zeros: a NumPy array, or a SciPy sparse array if it is large

LARGE = 150  # rows


def ones_at(rows: Integers, columns: Integers, size: int) -> Map:
    """A square matrix that is 0 elsewhere."""
    if size < LARGE:
        matrix = np.zeros((size, size))
        matrix[rows, columns] = 1.0
        return matrix
    from scipy.sparse import csc_array

    return csc_array((np.ones(len(rows)), (rows, columns)), (size, size))


def as_map(matrix: Floats) -> Map:
    if matrix.shape[1] < LARGE:
        return matrix
    from scipy.sparse import csr_array

    cells = np.divmod(np.flatnonzero(matrix != 0), matrix.shape[1])
    return csr_array((matrix[cells], cells), matrix.shape)


def dense(matrix: Map) -> Floats:
    return matrix if isinstance(matrix, np.ndarray) else matrix.toarray()


def reaches(matrix: Map) -> Any:
    """Which rows are not all 0."""
    return abs(matrix).sum(axis=1) > 0


def mapped(symmetric: Floats, by: Map) -> Floats:
    """`by @ symmetric @ by.T`."""
    return by @ (by @ symmetric).T


class Cholesky:
    """The factor L of L L', worked out in the memory of that matrix. `exists` says if it is one."""

    def __init__(self, symmetric: Floats) -> None:
        from scipy.linalg import lapack

        self._lapack = lapack
        self._L, failure = lapack.dpotrf(symmetric.T, lower=1, overwrite_a=1)
        self.exists = not failure

    def solve(self, vectors: Floats, transposed: bool = False) -> Floats:
        return self._lapack.dtrtrs(self._L, vectors, lower=1, trans=transposed)[0]

    def inverse(self) -> Floats:
        """Of L L'."""
        half = self._lapack.dpotri(self._L, lower=1)[0].T
        np.fill_diagonal(half, half.diagonal() / 2)
        return half + half.T
