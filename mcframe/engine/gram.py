"""The Gram matrix as a solver sees it: numbers by rows or blocks, with no kernel in sight."""

from __future__ import annotations

import numpy as np

from mcframe.arrays import Array, Precision, Rows
from mcframe.engine.loops import RowSource
from mcframe.engine.memory import cache_bytes
from mcframe.engine.placement import Placements
from mcframe.engine.threads import checkpoint, parallel_map
from mcframe.engine.values import KernelValues
from mcframe.interfaces.kernel import Kernel

#: Kernel values in one thread's share of a large block: about a millisecond of work.
_SHARE = 2**20


class Gram:
    """The kernel values among a set of training rows. The whole matrix need never exist.

    Methods that take ``dtype`` compute in that precision; see `rounding` before asking for single.
    """

    def __init__(self, values: KernelValues, members: Array | None = None) -> None:
        self._values = values
        self._members = np.arange(values.X.shape[0]) if members is None else members

    @classmethod
    def of(cls, kernel: Kernel, X: Rows, cache_mb: float | None = None) -> Gram:
        """The Gram matrix of some rows, to build a `DualProblem` outside an estimator."""
        weights = np.ones(X.shape[0])
        placements = Placements(X, weights, np.arange(X.shape[0]), cache_bytes(cache_mb))
        _, values = placements.values_for(kernel.resolve(X, weights))
        values.store()
        return cls(values)

    def __len__(self) -> int:
        return self._members.size

    @property
    def positive_definite(self) -> bool:
        """Whether the matrix is known to be positive semi-definite."""
        return self._values.kernel.positive_definite

    @property
    def largest(self) -> float:
        """About the largest magnitude of any value."""
        return self._values.largest

    @property
    def rounding(self) -> float:
        """The largest error of a value in single precision; infinite where single must not be used."""
        return self._values.rounding

    @property
    def cache_rows(self) -> int:
        """The size of the largest square block that one solver may hold within the memory budget."""
        return self._values.cache_rows

    def subset(self, rows: Array) -> Gram:
        """The matrix among these rows only. It shares whatever has been computed."""
        return Gram(self._values, self._members[rows])

    def diagonal(self) -> Array:
        """k(x, x) for each row."""
        return self._values.diagonal[self._members]

    def block(self, rows: Array | None = None, columns: Array | None = None, dtype: Precision = np.float64) -> Array:
        """The values at these rows and columns; None means all."""
        left, right = self._select(rows), self._select(columns)
        out = np.empty((left.size, right.size), dtype)
        if out.size:
            prepared, step = self._values.columns(right, dtype), max(64, _SHARE // right.size)
            tile = self._values.tile
            parallel_map(lambda i: tile(left[i : i + step], prepared, out[i : i + step]), range(0, left.size, step))
        return out

    def multiply(
        self, columns: Array, coefficients: Array, rows: Array | None = None, dtype: Precision = np.float64
    ) -> Array:
        """``block(rows, columns) @ coefficients``, for a vector or a matrix, in bounded memory."""
        left, right = self._select(rows), self._members[columns]
        shape = (left.size, *coefficients.shape[1:])
        if not (left.size and right.size):
            return np.zeros(shape)
        product = self._values.multiply(left, right, coefficients.reshape(right.size, -1), dtype)
        return np.ascontiguousarray(product).reshape(shape)

    def checked_multiply(self, columns: Array, coefficients: Array, allowed: float = 0.0) -> tuple[Array, Array]:
        """`multiply` at all rows in double precision, and a bound on the rounding error of each entry.

        If the bound of the usual route is over ``allowed``, it takes a slower and more exact one.
        """
        usual = self._values.double_rounding * np.abs(coefficients).sum(axis=0)
        if np.max(usual) <= allowed:
            product = self.multiply(columns, coefficients)
            return product, np.broadcast_to(usual, product.shape)
        shape, matrix = (len(self), *coefficients.shape[1:]), coefficients.reshape(len(columns), -1)
        product, errors = self._values.checked_multiply(self._members, self._members[columns], matrix)
        return product.reshape(shape), errors.reshape(shape)

    def row_source(self, dtype: Precision = np.float64) -> RowSource:
        """The rows, for compiled code to read with `mcframe.fill_row`.

        Ask only of a matrix of at most `cache_rows` rows. It is valid until this thread asks again.
        """
        checkpoint()
        return self._values.row_source(self._members, dtype)

    def _select(self, rows: Array | None) -> Array:
        return self._members if rows is None else self._members[rows]
