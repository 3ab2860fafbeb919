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


def inner(left: Floats, right: Floats) -> Floats:
    """`left @ right.T`, without BLAS, whose threads would spin in the way of the next pass."""
    return np.einsum("ik,jk->ij", np.ascontiguousarray(left), np.ascontiguousarray(right))


def mapped(symmetric: Floats, by: Map) -> Floats:
    """`by @ symmetric @ by.T`."""
    if isinstance(by, np.ndarray):
        return by @ symmetric @ by.T
    # Emissions' parameters mostly map to themselves, in one long run that is simply copied.
    by = by.tocsr()
    firsts, rows = by.indptr[:-1].clip(max=by.nnz - 1), np.arange(by.shape[0])
    if not by.nnz:
        return np.zeros((len(rows), len(rows)))
    plain = (np.diff(by.indptr) == 1) & (by.data[firsts] == 1)
    source = by.indices[firsts]
    runs = np.cumsum(~np.r_[False, plain[:-1] & plain[1:] & (np.diff(source) == 1)])
    copied = plain & (runs == np.bincount(runs, plain).argmax())
    if copied.sum() < len(rows) / 2:
        return by @ (by @ symmetric).T
    (start, stop), out = rows[copied][[0, -1]] + [0, 1], np.empty((len(rows), len(rows)))
    origin = slice(source[start], source[start] + stop - start)
    out[start:stop, start:stop] = symmetric[origin, origin]
    used = np.unique(by[~copied].indices)
    out[:, ~copied] = edge = by @ (by[~copied][:, used] @ symmetric[used]).T
    out[~copied] = edge.T
    return out


class Cholesky:
    """The factor L of L L', worked out in the memory of that matrix. `exists` says if it is one."""

    def __init__(self, symmetric: Floats) -> None:
        from scipy.linalg import blas, lapack

        self._blas, self._lapack = blas, lapack
        self._L, failure = lapack.dpotrf(symmetric.T, lower=1, overwrite_a=1)
        self.exists = not failure

    def solve(self, vectors: Floats, transposed: bool = False) -> Floats:
        return self._lapack.dtrtrs(self._L, vectors, lower=1, trans=transposed)[0]

    def times(self, symmetric: Floats, vector: Floats) -> Floats:
        """By SciPy's BLAS: NumPy's would leave its own threads spinning meanwhile."""
        return self._blas.dsymv(1.0, symmetric.T, vector)

    def inverse(self) -> Floats:
        """Of L L'."""
        half = self._lapack.dpotri(self._L, lower=1)[0].T
        np.fill_diagonal(half, half.diagonal() / 2)
        return half + half.T
