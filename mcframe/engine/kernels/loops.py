"""The compiled loops over kernel values, and distances from direct differences where the expanded square cancels.

Both functions take the expanded square's operands by rows: (x, ‖x‖², 1) on the left and (−2y, 1, ‖y‖²) on the right.
"""

from typing import NamedTuple

import numpy as np

from mcframe.runtime.arrays import Array
from mcframe.runtime.jit import call_profile, compiled

#: What compiled code reads: stored values, or features whose dot products or squared distances it computes.
STORED, DOT, DISTANCE = range(3)
#: A distance is computed again when ‖x‖² + ‖y‖² is over this many times as large.
MOST_CANCELLATION = 16.0


class CompiledKernel(NamedTuple):
    """A kernel as compiled code sees it."""

    #: DOT or DISTANCE; STORED for a kernel that has no compiled profile.
    kind: int
    #: The address of the compiled profile, or 0.
    profile: int
    parameters: Array


NOT_COMPILED = CompiledKernel(STORED, 0, np.empty(0))


class RowSource(NamedTuple):
    """What compiled code needs to produce the rows of a small Gram matrix with `fill_row`."""

    kind: int
    #: A stored matrix; or the examples, one feature per row, padded with zeros to a multiple of four.
    data: Array
    #: The rows and the columns of a stored matrix that belong to this Gram matrix.
    lines: Array
    members: Array
    #: The address of the compiled profile, or 0 where the numbers are kernel values already.
    profile: int
    parameters: Array


class GramSource(NamedTuple):
    """What compiled code needs to make the `RowSource` of any rows of a Gram matrix with `select_rows`."""

    kind: int
    #: The rows themselves, in double precision; or nothing, if the values are stored.
    features: Array
    #: The stored matrix; or an empty one, which gives the precision.
    stored: Array
    #: Where each row is in it.
    positions: Array
    profile: int
    parameters: Array


def stored_rows(block: Array) -> RowSource:
    """Return the rows of a square block of kernel values."""
    every = np.arange(len(block))
    return RowSource(STORED, block, every, every, 0, NOT_COMPILED.parameters)


@compiled
def select_rows(source: GramSource, rows: Array) -> RowSource:
    """Return the `Gram.row_source` of these rows of a `ProblemSet.gram_source`. For use in `compiled` code."""
    if source.kind == STORED:
        places = np.empty(rows.size, np.int64)
        for t in range(rows.size):
            places[t] = source.positions[rows[t]]
        return RowSource(STORED, source.stored, places, places, source.profile, source.parameters)
    X, itemsize = source.features, source.stored.itemsize
    height, width = (X.shape[1] + 3) // 4 * 4, (rows.size + 15) // 16 * 16
    room = np.empty(height * width + 64 // itemsize, source.stored.dtype)
    start = (64 - np.int64(room.ctypes.data) % 64) // itemsize  # Each feature begins on a cache line.
    data = room[start : start + height * width].reshape(height, width)
    for t in range(rows.size):
        row = X[np.uint64(rows[t])]
        for f in range(row.size):
            data[f, t] = row[f]
    for f in range(X.shape[1], height):
        for t in range(width):
            data[f, t] = 0
    return RowSource(source.kind, data, rows, rows, source.profile, source.parameters)


@compiled
def fill_row(source: RowSource, i: int, out: Array) -> None:
    """Write row ``i`` of a `Gram.row_source` into ``out``. For use in `compiled` code."""
    data = source.data
    if source.kind == STORED:
        members, row = source.members, data[source.lines[i]]
        for t in range(out.size):
            out[t] = row[np.uint64(members[t])]
    else:
        for t in range(out.size):
            out[t] = 0
        # Four features per pass: with one, loading and storing `out` takes longer than the arithmetic.
        for f in range(0, data.shape[0], 4):
            a, b, c, d = data[f], data[f + 1], data[f + 2], data[f + 3]
            ai, bi, ci, di = a[i], b[i], c[i], d[i]
            if source.kind == DOT:
                for t in range(out.size):
                    out[t] += a[t] * ai + b[t] * bi + c[t] * ci + d[t] * di
            else:
                for t in range(out.size):
                    p, q, r, s = a[t] - ai, b[t] - bi, c[t] - ci, d[t] - di
                    out[t] += p * p + q * q + r * r + s * s
    if source.profile:
        call_profile(source.profile, out, source.parameters)


@compiled
def gather(matrix: Array, rows: Array, columns: Array, out: Array) -> None:
    """``out[:] = matrix[np.ix_(rows, columns)]``, several times faster and without the GIL."""
    for i in range(rows.size):
        row, target = matrix[rows[i]], out[i]
        for t in range(columns.size):
            target[t] = row[np.uint64(columns[t])]


@compiled
def store_tile(tile: Array, top: int, left: int, matrix: Array) -> None:
    """Write a tile into a symmetric matrix, and its transpose across the diagonal."""
    height, width = tile.shape
    for i in range(height):
        row, target = tile[i], matrix[top + i, left:]
        for t in range(width):
            target[t] = row[t]
    if top != left:
        for first in range(0, height, 64):  # In bands, so that the lines being read stay in the fastest cache.
            for t in range(width):
                for i in range(first, min(first + 64, height)):
                    matrix[np.uint64(left + t), np.uint64(top + i)] = tile[np.uint64(i), t]


@compiled
def abs_in_place(values: Array) -> None:
    """Correct the squared distances that rounding has left just below 0.

    Raising them to 0 would compile to a masked store, which on some processors is ten times slower.
    """
    for t in range(values.size):
        values[t] = abs(values[t])


@compiled
def add_row_products(tile: Array, groups: Array, theirs: Array, inside: Array, across: Array, out: Array) -> None:
    """Add ``tile @ weights`` to ``out``. ``groups`` are those of the rows, and ``theirs`` those of the columns.

    A column's weight is ``inside`` for a row of the same group, and ``across`` for any other.
    """
    for r in range(tile.shape[0]):
        row, own, total = tile[r], groups[r], tile.dtype.type(0)
        for t in range(row.size):
            near, far = inside[t], across[t]
            total += row[t] * (near if theirs[t] == own else far)
        out[r] += total


@compiled
def kernel_tile(left: Array, right: Array, kernel: CompiledKernel, buffer: Array) -> Array:
    """Compute the kernel values between two dense operands, at the front of a flat buffer."""
    flat = buffer[: len(left) * len(right)]
    tile = flat.reshape(len(left), len(right))
    np.dot(left, right.T, tile)
    if kernel.kind == DISTANCE:
        abs_in_place(flat)
    call_profile(kernel.profile, flat, kernel.parameters)
    return tile


@compiled
def sparse_product(left: tuple[Array, Array, Array], right: tuple[Array, Array, Array], out: Array) -> None:
    """Compute the dense product of two CSR matrices, each given as (indptr, indices, data).

    SciPy would build a sparse result first, which for kernel values is nearly full.
    """
    starts, features, values = left
    right_starts, columns, right_values = right
    for i in range(out.shape[0]):
        row = out[i]
        row[:] = 0
        for entry in range(starts[i], starts[i + 1]):
            feature, value = features[entry], values[entry]
            for other in range(right_starts[feature], right_starts[feature + 1]):
                row[columns[other]] += value * right_values[other]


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
