"""Choosing how the kernel values of a training set are computed, how exactly, and which of them are stored.

For a profile kernel a store holds the dot products or squared distances, so it serves every setting of the kernel.
"""

import contextlib
import itertools
from collections.abc import Callable, Iterator
from typing import Any, Literal

import numpy as np
from scipy import sparse

from mcframe.engine.kernels import loops
from mcframe.engine.kernels.evaluator import terms_of
from mcframe.engine.kernels.matrix import KernelMatrix, KernelRows
from mcframe.engine.kernels.panels import NARROW
from mcframe.engine.kernels.profiles import ProfileEvaluator, evaluator_for
from mcframe.engine.kernels.transform import RowTransform
from mcframe.engine.kernels.values import TILE_SIDE, OnDemandValues, StoredValues, TiledValues, fill_symmetric
from mcframe.plugin.kernel import DistanceKernel, Kernel
from mcframe.runtime.arrays import Array, Rows
from mcframe.runtime.errors import argument
from mcframe.runtime.memory import require_memory, scratch
from mcframe.runtime.threads import parallel_map

#: The fraction of the budget for stored values. The rest is for the solvers' row caches.
_STORE_FRACTION = 0.75
#: Up to so many rows, the whole matrix is stored faster than each pair is set up.
_FEW_ROWS = 2048
Route = Literal["on demand", "stored", "tiled"]


def has_room(n_bytes: float, budget: int) -> bool:
    """Say whether a store of this size fits the budget."""
    return n_bytes <= _STORE_FRACTION * budget


def whole_store(matrix: KernelMatrix) -> Array:
    """Return the store of all the rows, and compute it unless an earlier kernel has left one that serves."""
    evaluator, rows, dtype = matrix.evaluator, matrix.rows, matrix.store_type
    key = (type(evaluator), evaluator.distance, dtype) if isinstance(evaluator, ProfileEvaluator) else evaluator
    if rows.stored is None or rows.stored[0] != key:
        rows.stored = None  # Its memory is freed first.
        rows.left(evaluator, dtype)
        rows.stored = key, _square_block(matrix, 0, matrix.diagonal.size)
    return rows.stored[1]


def _right(matrix: KernelMatrix, start: int, stop: int) -> Any:
    return matrix.rows.right(matrix.evaluator, slice(start, stop), matrix.store_type)


def _compute(matrix: KernelMatrix, start: int, right: Any, out: Array) -> Array:
    """Fill ``out`` with what is stored for the rows from ``start`` on, against a right operand."""
    left = matrix.rows.left(matrix.evaluator, matrix.store_type)
    return matrix.evaluator.shared_block(left[start : start + len(out)], right, out)


def _square_block(matrix: KernelMatrix, start: int, stop: int) -> Array:
    """Compute the block among the rows from ``start`` up to ``stop``."""
    n, dtype = stop - start, matrix.store_type
    size = n * n * np.dtype(dtype).itemsize
    require_memory(size, f"Storing the kernel values of {n:,} rows", f"lower {argument('cache_mb')}")
    block, side = np.empty((n, n), dtype), TILE_SIDE if n > 4 * TILE_SIDE else TILE_SIDE // 2
    if matrix.rows.is_sparse and isinstance(matrix.evaluator, ProfileEvaluator):
        # A sparse product is slow on a narrow tile, and as fast as copying the other half would be.
        right = _right(matrix, start, stop)
        parallel_map(lambda i: _compute(matrix, start + i, right, block[i : i + 256]), range(0, n, 256))
        return block

    def strip(columns: slice) -> Callable[[slice, Array], Array]:
        right = _right(matrix, start + columns.start, start + columns.stop)
        return lambda rows, tile: _compute(matrix, start + rows.start, right, tile)

    fill_symmetric(block, side, strip)
    return block


class PairStore:
    """The values that pair machines need, for rows that are sorted by class and are fitted only once.

    The block between two classes serves one machine, so it lives in that thread's buffer, and only each
    class's own block is kept. Filling the whole matrix would spend as long on page faults as on arithmetic.
    """

    def __init__(self, matrix: KernelMatrix, class_starts: Array) -> None:
        self._matrix, self._spans = matrix, list(itertools.pairwise(class_starts.tolist()))
        matrix.rows.left(matrix.evaluator, matrix.store_type)
        self._own_blocks = parallel_map(lambda span: _square_block(matrix, *span), self._spans)
        self._rights = parallel_map(lambda span: _right(matrix, *span), self._spans)

    @staticmethod
    def suits(matrix: KernelMatrix, class_starts: Array) -> bool:
        """Say whether there are several pairs of many rows, and room for their blocks."""
        sizes, itemsize = np.sort(np.diff(class_starts)), np.dtype(matrix.store_type).itemsize
        fits = sizes[-2:].sum() <= matrix.cache_rows and has_room(2 * itemsize * sizes @ sizes, matrix.budget)
        return bool(sizes.size > 2 and fits and (sizes.sum() > _FEW_ROWS or not has_room(2**25, matrix.budget)))

    @contextlib.contextmanager
    def pair(self, first: int, second: int) -> Iterator[StoredValues]:
        """Store the values among the rows of two classes for a while, in this thread's buffer."""
        (a, b), (c, d), dtype = self._spans[first], self._spans[second], self._matrix.store_type
        split, n = b - a, b - a + d - c
        block = scratch("pair", (n, (n // 16 + 1 | 1) * 16), dtype)
        block[:split, :split], block[split:, split:n] = self._own_blocks[first], self._own_blocks[second]

        def fill_rows(i: int) -> None:
            tile = scratch("store tile", (min(2 * TILE_SIDE, split - i), d - c), dtype)
            loops.store_tile(_compute(self._matrix, a + i, self._rights[second], tile), i, split, block)

        parallel_map(fill_rows, range(0, split, 2 * TILE_SIDE))
        positions = np.zeros(self._matrix.diagonal.size, np.int64)
        positions[a:b], positions[c:d] = np.arange(split), np.arange(split, n)
        values = StoredValues(self._matrix, block, positions)
        try:
            yield values
        finally:  # The buffer goes to the next pair.
            values.stored = None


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
