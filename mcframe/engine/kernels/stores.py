"""Storing square blocks of the kernel matrix, with each value computed once, to be read many times.

For a profile kernel a store holds the dot products or squared distances, so it serves every setting of the kernel.
"""

import contextlib
import itertools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from mcframe.engine.kernels.compiled import loops
from mcframe.engine.kernels.matrix import KernelMatrix
from mcframe.engine.kernels.profiles import ProfileEvaluator
from mcframe.engine.kernels.values import TILE_SIDE, StoredValues, fill_symmetric
from mcframe.runtime.arrays import Array
from mcframe.runtime.errors import argument
from mcframe.runtime.memory import require_memory, scratch
from mcframe.runtime.threads import parallel_map

#: The fraction of the budget for stored values. The rest is for the solvers' row caches.
_STORE_FRACTION = 0.75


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
        """Say whether there are several pairs, and room for their blocks."""
        sizes, itemsize = np.sort(np.diff(class_starts)), np.dtype(matrix.store_type).itemsize
        fits = sizes[-2:].sum() <= matrix.cache_rows and has_room(2 * itemsize * sizes @ sizes, matrix.budget)
        return bool(sizes.size > 2 and fits)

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
