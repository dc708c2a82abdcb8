"""Squared distances from direct differences, for the pairs of rows whose expanded square has cancelled.

Both functions take the expanded square's operands by rows: (x, ‖x‖², 1) on the left and (−2y, 1, ‖y‖²) on the right.
"""

import numpy as np

from mcframe.runtime.arrays import Array
from mcframe.runtime.jit import compiled

#: A distance is computed again when ‖x‖² + ‖y‖² is over this many times as large.
MOST_CANCELLATION = 16.0


@compiled
def redo_dense(left: Array, right: Array, out: Array) -> None:
    """Correct the squared distances in ``out`` that have cancelled or overflowed."""
    n_features = left.shape[1] - 2
    for first in range(0, len(right), 64):  # In bands, so that the right rows stay in the cache.
        for i in range(len(left)):
            x = left[i]
            for j in range(first, min(first + 64, len(right))):
                y = right[j]
                if not x[n_features] + y[n_features + 1] < MOST_CANCELLATION * out[i, j] < np.inf:
                    total = 0.0
                    for f in range(n_features):
                        difference = x[f] + 0.5 * y[f]
                        total += difference * difference
                    out[i, j] = total


@compiled
def redo_sparse(
    left: tuple[Array, Array, Array], left_norms: Array, right: tuple[Array, Array, Array], norms: Array, out: Array
) -> None:
    """As `redo_dense`, for features in CSR form with sorted indices, and the squared norms of their rows."""
    (x_starts, x_features, x), (y_starts, y_features, y) = left, right
    for i in range(out.shape[0]):
        for j in range(out.shape[1]):
            if left_norms[i] + norms[j] < MOST_CANCELLATION * out[i, j] < np.inf:
                continue
            a, b, total = x_starts[i], y_starts[j], 0.0
            while a < x_starts[i + 1] or b < y_starts[j + 1]:
                in_x = a < x_starts[i + 1] and (b == y_starts[j + 1] or x_features[a] <= y_features[b])
                in_y = b < y_starts[j + 1] and (a == x_starts[i + 1] or y_features[b] <= x_features[a])
                difference = (x[a] if in_x else 0.0) + 0.5 * (y[b] if in_y else 0.0)
                total += difference * difference
                a, b = a + in_x, b + in_y
            out[i, j] = total
