"""Encoding plain columns: imputing and scaling numbers, and 0/1 columns for categories."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from mcframe.runtime.arrays import Array, Rows, dense

#: Of a column with more categories than this, only the commonest get a 0/1 column. The rest are pooled at all zeros.
MOST_CATEGORIES = 1000
#: Sparse rows with at most this many columns are scaled as dense ones are.
NARROW = 256
#: Robust scaling bends a column so that no value is more than this many interquartile ranges from the median.
_REACH = 3
#: Rows of unit length are recognised from this many columns on, and to within this much.
_EMBEDDING_WIDTH, _UNIT_TOLERANCE = 16, 0.01
#: Quartiles are taken from about this many rows.
_SAMPLE_ROWS = 50_000


def _codes(X: Rows, column: int) -> Array:
    codes = X[:, [column]].toarray().ravel() if sparse.issparse(X) else X[:, column].astype(float)
    return np.where(np.isnan(codes), -1, codes)


def kept_codes(X: Rows, column: int) -> Array:
    """Return the sorted codes of the categories that get a 0/1 column, with −1 for a missing cell."""
    codes, counts = np.unique(_codes(X, column), return_counts=True)
    if codes.size <= MOST_CATEGORIES:
        return codes
    return codes[counts > np.partition(counts, -MOST_CATEGORIES - 1)[-MOST_CATEGORIES - 1]]


def indicators(X: Rows, columns: Array, codes: Array, as_sparse: bool) -> Rows:
    """Return a 0/1 column for each source column and code."""
    rows: list[Array] = [np.empty(0, np.int32)]
    marked: list[Array] = [np.empty(0, np.int32)]
    for column in dict.fromkeys(columns.tolist()):
        (own,), given = np.nonzero(columns == column), _codes(X, column)
        own = own[codes[own].argsort()]
        nearest = own[np.minimum(codes[own].searchsorted(given), own.size - 1)]
        rows.append(np.flatnonzero(codes[nearest] == given))
        marked.append(nearest[rows[-1]])
    cells, shape = tuple(np.concatenate(side, dtype=np.int32) for side in (rows, marked)), (X.shape[0], codes.size)
    if as_sparse:
        return sparse.csr_array((np.ones(cells[0].size), cells), shape)
    matrix = np.zeros(shape)
    matrix[cells] = 1
    return matrix


def is_wide_sparse(X: Rows) -> bool:
    """Tell whether these rows are sparse, with too many columns to be made dense."""
    return bool(sparse.issparse(X) and X.shape[1] > NARROW)


def in_blocks(X: Rows) -> Iterator[slice]:
    """Cut rows into blocks, so that arithmetic on them needs no second copy of the matrix."""
    step = max(1, 2**18 // max(1, X.shape[1]))
    return (slice(start, start + step) for start in range(0, X.shape[0], step))


def has_unit_rows(X: Rows) -> bool:
    """Say whether every row but those of zeros has length 1, as embeddings and TF-IDF rows have."""
    if X.shape[1] < _EMBEDDING_WIDTH:
        return False
    for rows in X[:8], X:
        squares = rows.power(2).sum(axis=1) if sparse.issparse(X) else np.einsum("ij,ij->i", rows, rows)
        if not ((np.abs(squares - 1) < 2 * _UNIT_TOLERANCE) | (squares == 0)).all():
            return False
    return bool(2 * np.count_nonzero(squares) > squares.size)


def column_statistics(X: Rows, scale: str) -> tuple[Array, Array, Array]:
    """Return each column's fill, shift and factor for "standard", "minmax", "robust" or "none".

    A column that is constant gets a factor of 0: nothing was learnt of it, so a later value must have no effect.
    """
    if is_wide_sparse(X):
        fill, shift, spread = _sparse_statistics(X, scale)
    else:
        X = dense(X)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", RuntimeWarning)  # A column may have no value in this fold.
            fill, shift, spread = _robust_statistics(X) if scale == "robust" else _dense_statistics(X, scale)
    varies = spread > 1e-14 * np.abs(shift)
    return fill, shift, varies / np.where(varies, spread, 1)


def _dense_statistics(X: Array, scale: str) -> tuple[Array, Array, Array]:
    fill = X.mean(axis=0, dtype=float)
    if (gaps := np.isnan(fill)).any():
        fill[gaps] = np.nan_to_num(np.nanmean(X[:, gaps], axis=0, dtype=float))
    if scale == "none":
        return fill, np.zeros_like(fill), np.ones_like(fill)
    low, high = (np.nan_to_num(end.reduce(X, axis=0).astype(float)) for end in (np.fmin, np.fmax))
    if scale == "minmax":
        return fill, (low + high) / 2, (high - low) / 2
    squares = sum(np.nansum(np.square(X[rows] - fill), axis=0) for rows in in_blocks(X))
    return fill, fill, np.where(high > low, np.sqrt(squares / len(X)), 0)


def _robust_statistics(X: Array) -> tuple[Array, Array, Array]:
    sample = X[:: 1 + len(X) // _SAMPLE_ROWS].astype(float)
    quantile = np.nanquantile if np.isnan(sample).any() else np.quantile
    low, median, high = np.nan_to_num(quantile(sample, [0.25, 0.5, 0.75], axis=0)).reshape(3, -1)
    spread = high - low
    for column in np.flatnonzero(spread == 0):  # Most rows have one value, so the typical other one is the unit.
        distances = np.abs(X[:, column] - median[column])
        spread[column] = np.median(distances[distances > 0]) if (distances > 0).any() else 0
    return median, median, spread


def _sparse_statistics(X: Rows, scale: str) -> tuple[Array, Array, Array]:
    """Wide rows are not shifted, which would make them dense."""
    known, zeros = X.copy(), np.zeros(X.shape[1])
    known.data = np.nan_to_num(known.data)
    spread = zeros + 1 if scale == "none" else abs(known).max(axis=0).toarray().ravel()
    return np.asarray(known.mean(axis=0), dtype=float).ravel(), zeros, spread


@dataclass(frozen=True, eq=False)
class Squashing:
    """The second half of robust scaling: u becomes u / √(1 + (bend · u)²), and is then standardised."""

    #: 0 for a column of two values, which has no tail to bend.
    bend: Array
    shift: Array
    factor: Array

    @classmethod
    def fit(cls, U: Array) -> "Squashing":
        """Learn from rows that are measured from the median, in interquartile ranges."""
        is_at_an_end = (U.min(axis=0) == U) | (U.max(axis=0) == U)
        bend = np.where(is_at_an_end.all(axis=0), 0, 1 / _REACH)
        return cls(bend, *column_statistics(U / np.hypot(1, bend * U), "standard")[1:])

    def transform(self, U: Array) -> Array:
        """Bend and standardise such rows."""
        return (U / np.hypot(1, self.bend * U) - self.shift) * self.factor
