"""The 0/1 columns that stand for categories."""

import numpy as np
from scipy import sparse

from mcframe.runtime.arrays import Array, Rows

#: Of a column with more categories than this, only the commonest get a 0/1 column. The rest are pooled at all zeros.
MOST_CATEGORIES = 1000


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
