"""The transform that comes before a kernel: whether rows stay sparse, and the centre that they are measured from."""

import functools
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from mcframe.runtime.arrays import Array, Rows, dense, holds_objects
from mcframe.runtime.threads import parallel_map

#: Up to this many features, rows are held dense whatever they came as.
_ALWAYS_DENSE = 256
#: Above this share of filled cells a dense product is faster, and at most seven times the memory.
_DENSE_FILL = 0.1
#: The mean is too far from the median at this many times the distance of a typical row.
_FAR = 100
#: The rows from which the median is taken.
_SAMPLE = 101


@dataclass(frozen=True)
class RowTransform:
    """Brings any rows, dense or sparse, into the form of the training rows."""

    #: What is subtracted from each feature.
    centre: Array
    sparse: bool

    @classmethod
    def of(cls, X: Rows, rows: Array, weights: Array, centred: bool, robust: bool = False) -> "RowTransform":
        """Choose the transform for the training rows ``X[rows]``. If ``robust``, wild cells cannot drag the centre."""
        wide, centre = X.shape[1] > _ALWAYS_DENSE, np.zeros(X.shape[1])
        if centred and not holds_objects(X):
            share, step = weights / weights.sum(), rows.size if sparse.issparse(X) else _rows_at_a_time(X)

            def means(part: slice) -> Array:
                own = X[rows[part]]
                filled = (own != 0).T @ share[part] if wide else np.ones(X.shape[1])  # Narrow rows all count as filled.
                return np.array([own.T @ share[part], filled])

            parts = [slice(i, i + step) for i in range(0, rows.size, step)]
            centre, filled = functools.reduce(np.add, parallel_map(means, parts))
            # A mostly empty column has no offset to speak of, and centring it would fill it.
            centre[filled <= 0.5 + 1e-9] = 0
            if robust:
                centre = _median_if_far(X[rows[:: -(-rows.size // _SAMPLE)]], centre)
        is_thin = sparse.issparse(X) and np.diff(X.indptr)[rows].mean() < _DENSE_FILL * X.shape[1]
        return cls(centre, bool(wide and is_thin))

    def take(self, X: Rows, rows: Array) -> Rows:
        """Return `apply` of ``X[rows]``, without a copy in between."""
        if self.sparse or holds_objects(X) or rows.size <= (step := _rows_at_a_time(X)):
            return self.apply(X[rows])
        out = np.empty((rows.size, X.shape[1]))
        parallel_map(
            lambda i: np.copyto(out[i : i + step], self.apply(X[rows[i : i + step]])), range(0, len(out), step)
        )
        return out

    def apply(self, X: Rows) -> Rows:
        """Return the rows in double precision, measured from the centre."""
        if holds_objects(X):
            return X
        if not self.sparse:
            return np.subtract(dense(X), self.centre, dtype=float, order="C")
        rows = sparse.csr_array(X, dtype=float)
        if self.centre.any():
            ones = sparse.csr_array(np.ones((X.shape[0], 1)))
            rows = rows - ones @ sparse.csr_array(self.centre[None])
        return rows


def _rows_at_a_time(X: Rows) -> int:
    return 1 + 2**18 // X.shape[1]


def _median_if_far(X: Rows, mean: Array) -> Array:
    """Return the mean; or the median of a sample X, if the mean lies far outside the bulk of the rows.

    Rows that are measured from such a mean have huge products, in which their own differences are lost.
    """
    columns = np.flatnonzero(mean)
    sample = X[:, columns]
    sample = np.asarray(dense(sample), dtype=float)
    median = mean.copy()
    median[columns] = np.sort(sample, axis=0)[len(sample) // 2]
    with np.errstate(over="ignore"):
        spreads = np.sort(squared_norms(sample - median[columns]))
        spreads = spreads[spreads > 0]
        far = spreads.size and np.sum((mean - median) ** 2) > _FAR**2 * spreads[spreads.size // 2]
    return median if far else mean


def squared_norms(X: Rows) -> Array:
    """Return ‖x‖² for each row. An object counts as 0."""
    if holds_objects(X):
        return np.zeros(len(X))
    if sparse.issparse(X):
        return np.asarray(X.multiply(X).sum(axis=1)).ravel()
    return np.einsum("ij,ij->i", X, X)
