"""Choosing how the kernel values of a training set are computed: from which rows, how exactly, and by which route."""

from typing import Literal

import numpy as np
from scipy import sparse

from mcframe.engine.kernels.compiled.panels import NARROW
from mcframe.engine.kernels.matrix import KernelMatrix
from mcframe.engine.kernels.precision import terms_of
from mcframe.engine.kernels.profiles import ProfileEvaluator, evaluator_for
from mcframe.engine.kernels.rows import KernelRows
from mcframe.engine.kernels.stores import has_room, whole_store
from mcframe.engine.kernels.transform import RowTransform
from mcframe.engine.kernels.values import OnDemandValues, StoredValues, TiledValues
from mcframe.plugin.kernel import DistanceKernel, Kernel
from mcframe.runtime.arrays import Array, Rows

Route = Literal["on demand", "stored", "tiled"]


def choose_route(shape: tuple[int, float], is_sparse: bool, compiled: bool, itemsize: int, budget: int) -> Route:
    """Choose the route for rows of this shape, a kernel with or without a compiled profile, and a budget in bytes."""
    n_rows, n_features = shape
    if compiled and not is_sparse and n_features <= NARROW:
        return "on demand"
    return "stored" if has_room(n_rows**2 * itemsize, budget) else "tiled"


def route_of(matrix: KernelMatrix) -> Route:
    """Choose the route for a kernel matrix."""
    evaluator, rows = matrix.evaluator, matrix.rows
    if evaluator.kernel.precomputed:
        return "stored"
    compiled = isinstance(evaluator, ProfileEvaluator) and evaluator.function is not None
    return choose_route(rows.X.shape, rows.is_sparse, compiled, np.dtype(matrix.store_type).itemsize, matrix.budget)


def values_of(matrix: KernelMatrix) -> TiledValues:
    """Return the matrix's values by their route. If that stores them, call this before threads need the values."""
    if matrix.evaluator.kernel.precomputed:
        return StoredValues(matrix, matrix.rows.X)
    if (route := route_of(matrix)) == "stored":
        return StoredValues(matrix, whole_store(matrix))
    return OnDemandValues(matrix) if route == "on demand" else TiledValues(matrix)


def is_constant(matrix: KernelMatrix) -> bool:
    """Say whether the kernel gives one value throughout, as judged on the diagonal and the first column."""
    diagonal, limit, X = matrix.diagonal, 1e-9 * matrix.largest, matrix.rows.X
    if diagonal.max() - diagonal.min() > limit:
        return False
    evaluator = matrix.evaluator
    first = evaluator.right(np.zeros((1, 1)) if evaluator.kernel.precomputed else X[:1], np.float64)
    for rows in X[:: max(1, diagonal.size // 8)], X:
        column = evaluator.block(evaluator.left(rows, np.float64), first, np.empty((rows.shape[0], 1)))
        if np.abs(column - diagonal[0]).max() > limit:
            return False
    return True


class RowCache:
    """The training rows, in the form that the last kernel needed.

    ``input_rows`` says where each row is among the caller's rows, which are a precomputed kernel's columns.
    """

    def __init__(self, X: Rows, weights: Array, input_rows: Array, budget: int) -> None:
        self._X, self._weights, self._input_rows, self._budget = X, weights, input_rows, budget
        self._last: tuple[tuple[bool, ...], KernelRows] | None = None
        #: The largest squared norm of a row, by whether the rows are centred.
        self._norms: dict[bool, float] = {}

    def matrix_of(self, kernel: Kernel) -> KernelMatrix:
        """Return the matrix of a kernel whose data-dependent defaults are fixed."""
        evaluator, centred = evaluator_for(kernel), kernel.centre_rows
        if isinstance(evaluator, ProfileEvaluator) and evaluator.distance:
            if centred not in self._norms:
                self._norms[centred] = self._rows(kernel, centred).max_squared_norm
            norm = self._norms[centred]
            if evaluator.cancels(*evaluator.value_error(np.float64, terms_of(self._X), norm, norm)):
                # Subtracting the centre rounds too, and direct differences have no need of it.
                evaluator, centred = evaluator.most_exact(), False
        return KernelMatrix.of(evaluator, self._rows(kernel, centred), self._budget)

    def _rows(self, kernel: Kernel, centred: bool) -> KernelRows:
        # A distance does not depend on the centre, so wild cells are left to direct differences.
        robust = not isinstance(kernel, DistanceKernel)
        key = kernel.precomputed, centred, robust
        if self._last is None or self._last[0] != key:
            self._last = None  # Its memory is freed first.
            self._last = key, self._square_matrix() if kernel.precomputed else self._transformed(centred, robust)
        return self._last[1]

    def _transformed(self, centred: bool, robust: bool) -> KernelRows:
        transform = RowTransform.of(self._X, self._weights, centred, robust)
        return KernelRows(transform, transform.apply(self._X))

    def _square_matrix(self) -> KernelRows:
        matrix = self._X[:, self._input_rows]
        dense = np.ascontiguousarray(matrix.toarray() if sparse.issparse(matrix) else matrix, dtype=float)
        return KernelRows(RowTransform(np.zeros(self._X.shape[1]), sparse=False), dense)
