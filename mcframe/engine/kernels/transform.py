"""The transform that comes before a kernel: whether rows stay sparse, and the centre that they are measured from."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from mcframe.runtime.arrays import Array, Rows, holds_objects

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
    def of(cls, X: Rows, weights: Array, centred: bool, robust: bool = False) -> "RowTransform":
        """Choose the transform for these training rows. If ``robust``, wild cells cannot drag the centre away."""
        n_rows, n_features = X.shape
        wide = n_features > _ALWAYS_DENSE
        centre = np.zeros(n_features)
        if centred and not holds_objects(X):
            share = weights / weights.sum()
            centre = np.asarray(X.T @ share, dtype=float)
            if wide:
                # A mostly empty column has no offset to speak of, and centring it would fill it.
                filled = (X != 0).T @ share if sparse.issparse(X) else np.einsum("i,ij->j", share, X != 0)
                centre[filled <= 0.5 + 1e-9] = 0
            if robust:
                centre = _median_if_far(X, centre)
        return cls(centre, bool(wide and sparse.issparse(X) and X.nnz < _DENSE_FILL * n_rows * n_features))

    def apply(self, X: Rows) -> Rows:
        """Return the rows in double precision, measured from the centre."""
        if holds_objects(X):
            return X
        if not self.sparse:
            dense = X.toarray() if sparse.issparse(X) else X
            return np.subtract(dense, self.centre, dtype=float, order="C")
        rows = sparse.csr_array(X, dtype=float)
        if self.centre.any():
            ones = sparse.csr_array(np.ones((X.shape[0], 1)))
            rows = rows - ones @ sparse.csr_array(self.centre[None])
        return rows


def _median_if_far(X: Rows, mean: Array) -> Array:
    """Return the mean; or the median of a sample, if the mean lies far outside the bulk of the rows.

    Rows that are measured from such a mean have huge products, in which their own differences are lost.
    """
    columns = np.flatnonzero(mean)
    sample = X[:: -(-X.shape[0] // _SAMPLE)][:, columns]
    sample = np.asarray(sample.toarray() if sparse.issparse(sample) else sample, dtype=float)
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
