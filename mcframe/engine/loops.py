"""The engine's compiled inner loops over kernel values."""

from typing import NamedTuple

import numpy as np

from mcframe.arrays import Array
from mcframe.engine.jit import call_profile, compiled

STORED, DOT, DISTANCE = range(3)


class Form(NamedTuple):
    """A kernel as compiled code sees it."""

    #: DOT or DISTANCE; STORED for a kernel that has no compiled profile.
    kind: int
    #: The address of the compiled profile, or 0.
    profile: int
    parameters: Array


PLAIN = Form(STORED, 0, np.empty(0))


class RowSource(NamedTuple):
    """What compiled code needs to produce the rows of a small Gram matrix with `fill_row`."""

    kind: int
    #: A stored matrix; or the examples, one feature a row, padded with zeros to a multiple of four.
    data: Array
    #: The rows and columns of a stored matrix that belong to this Gram matrix.
    members: Array
    #: The address of the compiled profile, or 0 where the numbers are kernel values already.
    profile: int
    parameters: Array


@compiled
def fill_row(source: RowSource, i: int, out: Array) -> None:
    """Write row ``i`` of a `Gram.row_source` into ``out``. For use in `compiled` code."""
    data = source.data
    if source.kind == STORED:
        members, row = source.members, data[source.members[i]]
        for t in range(out.size):
            out[t] = row[np.uint64(members[t])]
    else:
        out[:] = 0
        # Four features a pass: with one, loading and storing `out` takes longer than the arithmetic.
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
def feature_major(X: Array, members: Array, out: Array) -> None:
    """``out[:d] = X[members].T``, and zeros below."""
    for t in range(members.size):
        row = X[members[t]]
        for f in range(row.size):
            out[f, t] = row[f]
    out[X.shape[1] :] = 0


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
def drop_signs(values: Array) -> None:
    """Mend squared distances that rounding has left just below 0.

    Raising them to 0 would compile to a masked store, which on some processors is ten times slower.
    """
    for t in range(values.size):
        values[t] = abs(values[t])


@compiled
def add_row_products(tile: Array, groups: Array, theirs: Array, inside: Array, across: Array, out: Array) -> None:
    """``out += tile @ weights``, where a column weighs ``inside`` for a row of its own group, and else ``across``."""
    for r in range(tile.shape[0]):
        row, own, total = tile[r], groups[r], tile.dtype.type(0)
        for t in range(row.size):
            near, far = inside[t], across[t]
            total += row[t] * (near if theirs[t] == own else far)
        out[r] += total


@compiled
def kernel_tile(left: Array, right: Array, form: Form, buffer: Array) -> Array:
    """The kernel values between two dense operands, at the front of a flat buffer."""
    flat = buffer[: len(left) * len(right)]
    tile = flat.reshape(len(left), len(right))
    np.dot(left, right.T, tile)
    if form.kind == DISTANCE:
        drop_signs(flat)
    call_profile(form.profile, flat, form.parameters)
    return tile


@compiled
def sparse_product(left: tuple[Array, Array, Array], right: tuple[Array, Array, Array], out: Array) -> None:
    """The dense product of two CSR matrices, each given as (indptr, indices, data).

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
