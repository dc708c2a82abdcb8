"""`Gram`: the kernel values among some training rows, and those of each of a set of binary machines."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from scipy import sparse

from mcframe.engine.kernels.evaluator import checked_sums, empty_block, terms_of
from mcframe.engine.kernels.loops import GramSource, RowSource
from mcframe.engine.kernels.matrix import KernelMatrix
from mcframe.engine.kernels.profiles import ProfileEvaluator, evaluator_for
from mcframe.engine.kernels.routes import RowCache, columns_of, joint_values, route_of, values_of
from mcframe.engine.kernels.stores import ColumnValues
from mcframe.engine.kernels.transform import squared_norms
from mcframe.engine.kernels.values import Coupling, TiledValues
from mcframe.plugin.kernel import Kernel
from mcframe.runtime.arrays import Array, Precision, Rows, as_given
from mcframe.runtime.memory import cache_bytes
from mcframe.runtime.threads import parallel_map, raise_if_cancelled

#: The kernel values that one thread takes at a time from a large block: about a millisecond of work.
_CHUNK = 2**20
Outcome = TypeVar("Outcome")
#: Smaller machines spend their time in Python, where a second thread only competes for the GIL.
_THREADED_FROM_ROWS = 300


class Gram:
    """The kernel values among a set of training rows. The whole matrix need never exist.

    Methods that take ``dtype`` compute in that precision; see `rounding` before asking for single.
    Two are equal if they are of the same kernel in the same fit, and of the same rows.
    """

    def __init__(self, values: TiledValues, members: Array | None = None) -> None:
        self._values, self._matrix = values, values.matrix
        self._members = np.arange(self._matrix.diagonal.size) if members is None else members

    @classmethod
    def of(cls, kernel: Kernel, X: Rows, cache_mb: float | None = None) -> Gram:
        """Build the Gram matrix of some rows, to pose a `DualProblem` outside an estimator."""
        weights = np.ones(X.shape[0])
        rows = RowCache(
            X[:, None] if kernel.takes_objects else X, weights, np.arange(X.shape[0]), cache_bytes(cache_mb)
        )
        return cls(joint_values(rows.matrix_of(kernel.resolve(X, weights))))

    @staticmethod
    def between(kernel: Kernel, X: Rows, Y: Rows) -> Array:
        """Return ``kernel(X, Y)`` by the engine's fastest exact route, for rows that are both dense or both CSR."""
        evaluator = evaluator_for(kernel)
        X, Y = (rows[:, None] if kernel.takes_objects else rows.astype(float, copy=False) for rows in (X, Y))
        if isinstance(evaluator, ProfileEvaluator):
            norm = max(float(squared_norms(rows).max()) for rows in (X, Y))
            if evaluator.cancels(*evaluator.value_error(np.float64, terms_of(Y), norm, norm)):
                evaluator = evaluator.most_exact()
        return evaluator.block(evaluator.left(X, np.float64), evaluator.right(Y, np.float64), empty_block(X, Y))

    def __len__(self) -> int:
        return self._members.size

    def __eq__(self, other: object) -> bool:
        return other is self or (
            isinstance(other, Gram) and other._matrix is self._matrix and np.array_equal(other._members, self._members)
        )

    def __hash__(self) -> int:
        return hash((self._matrix, len(self)))

    @property
    def kernel(self) -> Kernel:
        """The kernel, with its data-dependent defaults fixed."""
        return self._matrix.evaluator.kernel

    @property
    def X(self) -> Rows:
        """A copy of the rows as the kernel gets them, less any centre. For a precomputed kernel, the matrix itself."""
        return self.block() if self.kernel.precomputed else as_given(self._matrix.rows.X[self._members])

    @property
    def positive_definite(self) -> bool:
        """Whether the matrix is known to be positive semi-definite."""
        return self.kernel.positive_definite

    @property
    def largest(self) -> float:
        """About the largest magnitude of any value."""
        return self._matrix.largest

    @property
    def rounding(self) -> float:
        """The largest error of a value in single precision; infinite where single must not be used."""
        return self._values.rounding

    @property
    def double_rounding(self) -> float:
        """The largest error of `multiply` in double precision, for coefficients whose magnitudes sum to 1."""
        return self._matrix.double_rounding

    @property
    def cache_rows(self) -> int:
        """The size of the largest square block that one solver may hold within the memory budget."""
        return self._matrix.cache_rows

    def keeps_columns(self, dtype: Precision) -> bool:
        """Say whether each row of a `row_source` costs a whole column, once. A solver should then ask for few."""
        return self._values.keeps_columns(dtype)

    def subset(self, rows: Array) -> Gram:
        """Return the matrix among these rows only. It shares whatever has been computed."""
        return Gram(self._values, self._members[rows])

    def diagonal(self) -> Array:
        """Return k(x, x) for each row."""
        return self._matrix.diagonal[self._members]

    def block(self, rows: Array | None = None, columns: Array | None = None, dtype: Precision = np.float64) -> Array:
        """Return the values at these rows and columns; None means all."""
        left, right = self._select(rows), self._select(columns)
        out = np.empty((left.size, right.size), dtype)
        if out.size:
            prepared, step = self._values.columns(right, dtype), max(64, _CHUNK // right.size)
            tile = self._values.tile
            parallel_map(lambda i: tile(left[i : i + step], prepared, out[i : i + step]), range(0, left.size, step))
        return out

    def multiply(
        self, columns: Array, coefficients: Array, rows: Array | None = None, dtype: Precision = np.float64
    ) -> Array:
        """Return ``block(rows, columns) @ coefficients``, for a vector or a matrix, in bounded memory."""
        left, right = self._select(rows), self._members[columns]
        shape = (left.size, *coefficients.shape[1:])
        if not (left.size and right.size):
            return np.zeros(shape)
        product = self._values.multiply(left, right, coefficients.reshape(right.size, -1), dtype)
        return np.ascontiguousarray(product).reshape(shape)

    def multiply_coupled(
        self, groups: Array, coupling: float, columns: Array, coefficients: Array, rows: Array, dtype: Precision
    ) -> Array:
        """Multiply by a vector, with each value between rows of different ``groups`` scaled by ``coupling``."""
        if not (rows.size and columns.size):
            return np.zeros(rows.size)
        members, by = self._members, Coupling(groups[rows], groups[columns], float(coupling))
        return self._values.multiply_coupled(members[rows], members[columns], coefficients, by, dtype)

    def checked_multiply(self, columns: Array, coefficients: Any, allowed: float = 0.0) -> tuple[Array, Array]:
        """Return `multiply` at all rows in double precision, and a bound on the rounding error of each entry.

        If the bound of the usual route is over ``allowed``, it takes a slower and more exact one.
        """
        shape = (len(self), *coefficients.shape[1:])
        if not sparse.issparse(coefficients):
            usual = self.double_rounding * np.abs(coefficients).sum(axis=0)
            if np.max(usual) <= allowed:
                return self.multiply(columns, coefficients), np.broadcast_to(usual, shape)
            coefficients = coefficients.reshape(len(columns), -1)
        X, positions = self._matrix.rows.X, self._matrix.rows.positions
        members = self._members if positions is None else positions[self._members]
        vectors = X[members[columns]] if positions is None else members[columns, None]
        product, errors = checked_sums(self._matrix.evaluator, X[members], vectors, coefficients)
        return product.reshape(shape), errors.reshape(shape)

    def row_source(self, dtype: Precision = np.float64) -> RowSource:
        """Return the rows, for compiled code to read with `mcframe.fill_row`.

        Ask only of a matrix of at most `cache_rows` rows. It is valid until this thread asks again.
        """
        raise_if_cancelled()
        return self._values.row_source(self._members, dtype)

    def _select(self, rows: Array | None) -> Array:
        return self._members if rows is None else self._members[rows]


class TaskGrams:
    """Gives each machine its `Gram`, from the store that suits them all. Nothing is computed until it is asked for.

    ``rows_each`` is the mean size of the machines if they are pairs, which share few columns.
    """

    def __init__(self, matrix: KernelMatrix, rows_each: float | None, will_refit: bool) -> None:
        self.matrix, self._route = matrix, route_of(matrix, rows_each, will_refit)
        self._apart = rows_each is not None and self._route == "columns"
        self._whole: TiledValues | None = None

    @property
    def _values(self) -> TiledValues:
        self._whole = self._whole or values_of(self.matrix, self._route)
        return self._whole

    def whole(self) -> Gram:
        """Return the Gram matrix of all the training rows."""
        return Gram(self._values)

    def source(self, dtype: Precision) -> GramSource | None:
        """Return the whole matrix for compiled code, or None if its values need Python."""
        return None if self._route == "columns" else self._values.gram_source(dtype)

    def map(self, function: Callable[[int, Gram], Outcome], rows: list[Array]) -> list[Outcome]:
        """Call a function with the position of each machine, and the Gram matrix of its ``rows``."""
        shared = TiledValues(self.matrix) if self._apart else self._values
        self.matrix.rows.left(self.matrix.evaluator, self.matrix.store_type)

        def call(position: int) -> Outcome:
            values = columns_of(self.matrix, rows[position]) if self._apart else shared
            try:
                return function(position, Gram(values, rows[position]))
            finally:
                if values is not shared and isinstance(values, ColumnValues):
                    values.give_up()

        return map_machines(call, [own.size for own in rows])


def map_machines(function: Callable[[int], Outcome], sizes: list[int]) -> list[Outcome]:
    """Call a function with the position of each machine of these sizes: on several threads, if they are large."""
    if sum(sizes) >= _THREADED_FROM_ROWS * len(sizes):
        # The largest go first, so that no thread is left alone with one at the end.
        order = sorted(range(len(sizes)), key=lambda position: -sizes[position])
        by_position = dict(zip(order, parallel_map(function, order), strict=True))
        return [by_position[position] for position in range(len(sizes))]
    outcomes = []
    for position in range(len(sizes)):
        raise_if_cancelled()
        outcomes.append(function(position))
    return outcomes
