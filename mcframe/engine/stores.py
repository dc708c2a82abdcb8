"""Computing square blocks of kernel values, each value once, to be read many times.

For a profile kernel they hold the distances or dot products, to which any width can be applied.
"""

from __future__ import annotations

import contextlib
import copy
import itertools
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from mcframe.arrays import Array
from mcframe.engine import loops
from mcframe.engine.memory import require_memory, scratch
from mcframe.engine.threads import parallel_map

if TYPE_CHECKING:
    from mcframe.engine.values import KernelValues

#: The side of a tile. Not a power of two, or its columns would all fall on the same cache lines.
_SIDE = 528


def _compute(values: KernelValues, start: int, stop: int, right: Any, out: Array) -> Array:
    compute = values.profiled.products if values.profiled else values.evaluator.block
    return compute(values.left(values.store_type)[start:stop], right, out)


def square(values: KernelValues, start: int, stop: int) -> Array:
    """The block among the rows from ``start`` up to ``stop``."""
    n, dtype = stop - start, values.store_type
    require_memory(n * n * np.dtype(dtype).itemsize, f"Storing the kernel values of {n:,} rows", "lower cache_mb")
    matrix, side = np.empty((n, n), dtype), _SIDE if n > 4 * _SIDE else _SIDE // 2
    if values.is_sparse and values.profiled:  # A sparse product is slow on a narrow tile, and as fast as a copy.
        right = values.right(slice(start, stop), dtype)
        parallel_map(
            lambda i: _compute(values, start + i, min(start + i + 256, stop), right, matrix[i : i + 256]),
            range(0, n, 256),
        )
        return matrix

    def fill_columns(j: int) -> None:
        right = values.right(slice(start + j, min(start + j + side, stop)), dtype)
        for i in range(j, n, side):
            tile = scratch("tile", (min(side, n - i), min(side, n - j)), dtype)
            loops.store_tile(_compute(values, start + i, start + i + len(tile), right, tile), i, j, matrix)

    parallel_map(fill_columns, range(0, n, side))
    return matrix


class PairStore:
    """The values that pair machines need, for a training set that is fitted only once.

    The block between two classes serves one machine, so it lives in that thread's buffer, and only each
    class's own block is kept. Filling the whole matrix would spend as long on page faults as on arithmetic.
    """

    def __init__(self, values: KernelValues, starts: Array) -> None:
        self.values, self.spans = values, list(itertools.pairwise(starts.tolist()))
        values.left(values.store_type)
        self.own = parallel_map(lambda span: square(values, *span), self.spans)
        self.rights = parallel_map(lambda span: values.right(slice(*span), values.store_type), self.spans)

    @staticmethod
    def suits(values: KernelValues, starts: Array) -> bool:
        """Whether there are values to store, several pairs, and room for the blocks."""
        sizes = np.sort(np.diff(starts))
        wanted = values.stored is None and not values.on_demand and sizes.size > 2
        return bool(wanted and sizes[-2:].sum() <= values.cache_rows and values.has_room(2 * sizes @ sizes))

    @contextlib.contextmanager
    def pair(self, first: int, second: int) -> Iterator[KernelValues]:
        """The kernel values, with those among the rows of two classes stored."""
        (a, b), (c, d), dtype = self.spans[first], self.spans[second], self.values.store_type
        split, n = b - a, b - a + d - c
        matrix = scratch("pair", (n, (n // 16 + 1 | 1) * 16), dtype)
        matrix[:split, :split], matrix[split:, split:n] = self.own[first], self.own[second]

        def fill_rows(i: int) -> None:
            tile = scratch("tile", (min(2 * _SIDE, split - i), d - c), dtype)
            loops.store_tile(
                _compute(self.values, a + i, a + i + len(tile), self.rights[second], tile), i, split, matrix
            )

        parallel_map(fill_rows, range(0, split, 2 * _SIDE))
        local = copy.copy(self.values)
        local.stored, local.places = matrix, np.zeros(self.values.X.shape[0], np.int64)
        local.places[a:b], local.places[c:d] = np.arange(split), np.arange(split, n)
        try:
            yield local
        finally:  # The buffer goes to the next pair.
            local.stored = local.places = None
