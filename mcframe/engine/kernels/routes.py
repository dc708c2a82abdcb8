"""Choosing how the kernel values of a training set are computed, how exactly, and which of them are stored.

For a profile kernel a store holds the dot products or squared distances, so it serves every setting of the kernel.
"""

import contextlib
from collections.abc import Callable
from typing import Literal

import numpy as np

from mcframe.engine.kernels.evaluator import terms_of
from mcframe.engine.kernels.matrix import KernelMatrix, KernelRows
from mcframe.engine.kernels.packed import PackedEvaluator, suits_panels
from mcframe.engine.kernels.panels import NARROW
from mcframe.engine.kernels.profiles import ProfileEvaluator, evaluator_for
from mcframe.engine.kernels.stores import ColumnValues, SparseValues, share_kept
from mcframe.engine.kernels.transform import RowTransform
from mcframe.engine.kernels.values import TILE_SIDE, OnDemandValues, StoredValues, TiledValues, fill_symmetric
from mcframe.plugin.kernel import DistanceKernel, Kernel
from mcframe.runtime.arrays import Array, Rows, dense, for_compiled
from mcframe.runtime.errors import argument
from mcframe.runtime.memory import require_memory, scratch
from mcframe.runtime.threads import budget_size, parallel_map

#: The fraction of the budget for stored values. The rest is for the solvers' row caches.
_STORE_FRACTION = 0.75
#: Columns take many rounds in Python. They pay from this many rows² × features on, with so many more for the rest.
_COLUMNS_FROM_WORK, _OTHER_WORK = 2e9, 100
#: With no room for the whole matrix, a machine of fewer rows than this computes its values on demand.
_SMALL_MACHINE = 600
#: Columns are kept if there is room for so many, which is a solver's largest working set.
_FEWEST_LINES = 4096
#: A thread keeps the buffer of its columns for the next machine only up to this size.
_REUSED_CELLS = 2**28
#: A sparse store is worth looking into from so many rows on. Its tables take this share of a whole matrix's memory.
_SPARSE_FROM_ROWS, _SPARSE_OVERHEAD = 8000, 0.005
Route = Literal["on demand", "stored", "columns"]


def choose_route(shape: tuple[int, float], is_sparse: bool, compiled: bool, itemsize: int, budget: int) -> Route:
    """Choose the route for rows of this shape, a kernel with or without a compiled profile, and a budget in bytes."""
    n_rows, n_features = shape
    if compiled and not is_sparse and n_features <= NARROW:
        return "on demand"
    return "stored" if n_rows**2 * itemsize <= _STORE_FRACTION * budget else "columns"


def route_of(matrix: KernelMatrix, rows_each: float | None = None, will_refit: bool = False) -> Route:
    """Choose the route for a kernel matrix. ``rows_each`` is the mean size of pair machines."""
    evaluator, rows = matrix.evaluator, matrix.rows
    if evaluator.kernel.precomputed:
        return "stored"
    compiled = isinstance(evaluator, ProfileEvaluator) and evaluator.function is not None
    route = choose_route(rows.X.shape, rows.is_sparse, compiled, np.dtype(matrix.store_type).itemsize, matrix.budget)
    if rows_each is None or route == "on demand" or (route == "stored" and will_refit):
        return route
    if rows_each**2 * (terms_of(rows.X) + _OTHER_WORK) >= _COLUMNS_FROM_WORK:
        return "columns"
    is_small = rows_each < _SMALL_MACHINE and evaluator.fused and not rows.is_sparse
    return "on demand" if route == "columns" and is_small else route


def values_of(matrix: KernelMatrix, route: Route) -> TiledValues:
    """Return the matrix's values by a route. If that stores them, call this before threads need the values."""
    if matrix.evaluator.kernel.precomputed:
        return StoredValues(matrix, matrix.rows.X, matrix.rows.positions)
    if route == "stored":
        return StoredValues(matrix, _whole_store(matrix))
    return OnDemandValues(matrix) if route == "on demand" else columns_of(matrix)


def joint_values(matrix: KernelMatrix) -> TiledValues:
    """Return the values for one problem on all the rows, which under a narrow kernel uses nearly every column."""
    n, route = matrix.diagonal.size, route_of(matrix)
    if route == "columns" and n >= _SPARSE_FROM_ROWS:
        share, room = share_kept(matrix), (_STORE_FRACTION * matrix.budget) / (4 * n * n) - _SPARSE_OVERHEAD
        with contextlib.suppress(MemoryError):
            if share <= room:
                return SparseValues(matrix, int(4 * n * n * min(room, 2 * share + 0.01)))
    return values_of(matrix, route)


def columns_of(matrix: KernelMatrix, members: Array | None = None) -> TiledValues:
    """Return a store of the columns among all rows; or among some, in this thread's buffer until it asks again."""
    n, dtype = matrix.diagonal.size if members is None else members.size, matrix.store_type
    room = int(_STORE_FRACTION * matrix.budget) // (n * np.dtype(dtype).itemsize)
    if room < 2 * min(n, _FEWEST_LINES):
        return TiledValues(matrix)
    matrix.rows.left(matrix.evaluator, dtype)
    if members is None:
        lines = np.empty((min(room, n + _FEWEST_LINES * budget_size()), n), dtype)
        return ColumnValues(matrix, np.arange(n), lines, budget_size())
    shape = max(4, min(room // budget_size(), n + 3)), n
    is_small = shape[0] * n <= _REUSED_CELLS
    return ColumnValues(matrix, members, scratch("columns", shape, dtype) if is_small else np.empty(shape, dtype))


def _whole_store(matrix: KernelMatrix) -> Array:
    """Return the store of all the rows, and compute it unless an earlier kernel has left one that serves."""
    evaluator, rows, dtype, n = matrix.evaluator, matrix.rows, matrix.store_type, matrix.diagonal.size
    key = (type(evaluator), evaluator.distance, dtype) if isinstance(evaluator, ProfileEvaluator) else evaluator
    if rows.stored is not None and rows.stored[0] == key:
        return rows.stored[1]
    rows.stored = None  # Its memory is freed first.
    size, left = n * n * np.dtype(dtype).itemsize, rows.left(evaluator, dtype)
    require_memory(size, f"Storing the kernel values of {n:,} rows", f"lower {argument('cache_mb')}")
    block = np.empty((n, n), dtype)

    def strip(columns: slice) -> Callable[[slice, Array], Array]:
        right = rows.right(evaluator, columns, dtype)
        return lambda some, tile: evaluator.shared_block(left[some], right, tile)

    if rows.is_sparse and isinstance(evaluator, ProfileEvaluator):
        # A sparse product is slow on a narrow tile, and as fast as copying the other half would be.
        fill = strip(slice(None))
        parallel_map(lambda i: fill(slice(i, i + 256), block[i : i + 256]), range(0, n, 256))
    else:
        fill_symmetric(block, TILE_SIDE if n > 4 * TILE_SIDE else TILE_SIDE // 2, strip)
    rows.stored = key, block
    return block


def is_constant(matrix: KernelMatrix) -> bool:
    """Say whether the kernel gives one value throughout, as judged on the diagonal and the first column."""
    diagonal, limit, X = matrix.diagonal, 1e-9 * matrix.largest, matrix.rows.X
    if diagonal.max() - diagonal.min() > limit:
        return False
    if (positions := matrix.rows.positions) is not None:
        return bool(np.abs(X[positions[0], positions] - diagonal[0]).max() <= limit)
    evaluator = matrix.evaluator
    first = evaluator.right(X[:1], np.float64)
    for rows in X[:: max(1, diagonal.size // 8)], X:
        column = evaluator.block(evaluator.left(rows, np.float64), first, np.empty((rows.shape[0], 1)))
        if np.abs(column - diagonal[0]).max() > limit:
            return False
    return True


class RowCache:
    """The caller's rows at ``input_rows``, in the form that the last kernel needed."""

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
        rows = self._rows(kernel, centred)
        if isinstance(evaluator, ProfileEvaluator) and suits_panels(evaluator, rows.X):
            evaluator = PackedEvaluator(evaluator.kernel, rows.grid if evaluator.distance else None)
        return KernelMatrix.of(evaluator, rows, self._budget)

    def _rows(self, kernel: Kernel, centred: bool) -> KernelRows:
        # A distance does not depend on the centre, so wild cells are left to direct differences.
        robust = not isinstance(kernel, DistanceKernel)
        key = kernel.precomputed, centred, robust
        if self._last is None or self._last[0] != key:
            self._last = None  # Its memory is freed first.
            self._last = key, self._square_matrix() if kernel.precomputed else self._transformed(centred, robust)
        return self._last[1]

    def _transformed(self, centred: bool, robust: bool) -> KernelRows:
        transform = RowTransform.of(self._X, self._input_rows, self._weights, centred, robust)
        return KernelRows(transform, transform.take(self._X, self._input_rows))

    def _square_matrix(self) -> KernelRows:
        values = for_compiled(dense(self._X), float)
        return KernelRows(RowTransform(np.zeros(self._X.shape[1]), sparse=False), values, self._input_rows)
