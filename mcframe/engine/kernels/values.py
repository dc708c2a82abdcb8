"""The routes to the kernel values of a training set: computed in tiles, computed on demand, or stored.

Each gives tiles of the matrix, its products with coefficients, and rows for a compiled solver. `routes` chooses one.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from mcframe.engine.kernels import loops, panels
from mcframe.engine.kernels.matrix import KernelMatrix
from mcframe.engine.kernels.profiles import ProfileEvaluator
from mcframe.runtime.arrays import Array, Precision
from mcframe.runtime.memory import scratch
from mcframe.runtime.threads import parallel_map

#: The kernel values that one thread takes at a time from a large product: a few milliseconds of work.
_CHUNK = 2**21
#: A panel has at most this many rows.
_PANEL_ROWS = 32
#: The side of a square tile. It is not a power of two, or its columns would all fall on the same cache lines.
TILE_SIDE = 528


class Coupling(NamedTuple):
    """The groups of some rows and of some columns, and the factor of each value between different groups."""

    row_groups: Array
    column_groups: Array
    factor: float


class TiledValues:
    """Computes each tile when it is needed, by the kernel's evaluator. The other routes fall back on this one."""

    def __init__(self, matrix: KernelMatrix) -> None:
        self.matrix, self.evaluator, self.rows = matrix, matrix.evaluator, matrix.rows
        #: The largest error of a value in single precision.
        self.rounding = matrix.single_rounding

    def keeps_columns(self, dtype: Precision) -> bool:
        """Say whether a row of a `row_source` costs a whole column, which is then kept."""
        return False

    def columns(self, columns: Array, dtype: Precision) -> Any:
        """Prepare these columns for `tile`."""
        return self.rows.right(self.evaluator, columns, dtype)

    def tile(self, rows: Array, columns: Any, out: Array) -> Array:
        """Fill a C-contiguous ``out`` with the values of these rows against prepared `columns`."""
        return self.evaluator.block(self.rows.take(self.evaluator, rows, out.dtype.type), columns, out)

    def multiply(self, rows: Array, columns: Array, weights: Array, dtype: Precision) -> Array:
        """Return ``K[rows, columns] @ weights``, for a matrix of weights."""
        out, narrowed = np.zeros((weights.shape[1], rows.size)), weights.astype(dtype)

        def add(tile: Array, part: slice, j: int) -> None:
            out[:, part] += (tile @ narrowed[j : j + tile.shape[1]]).T

        self._each_tile(rows, columns, dtype, add)
        return out.T

    def multiply_coupled(self, rows: Array, columns: Array, weights: Array, by: Coupling, dtype: Precision) -> Array:
        """Return ``K[rows, columns] @ weights``, with each value between different groups scaled."""
        out, (row_groups, column_groups, coupling) = np.zeros(rows.size), by
        inside, across = weights.astype(dtype), (weights * coupling).astype(dtype)

        def add(tile: Array, part: slice, j: int) -> None:
            loops.add_row_products(tile, row_groups[part], column_groups[j:], inside[j:], across[j:], out[part])

        self._each_tile(rows, columns, dtype, add)
        return out

    def row_source(self, members: Array, dtype: Precision) -> loops.RowSource:
        """Return the rows of the square block among ``members``, for compiled code."""
        n = members.size
        block = scratch("row source", (n, n), dtype)

        def strip(columns: slice) -> Callable[[slice, Array], Array]:
            prepared = self.columns(members[columns], dtype)
            return lambda rows, tile: self.tile(members[rows], prepared, tile)

        if n > 2 * TILE_SIDE and not self.rows.is_sparse:
            fill_symmetric(block, TILE_SIDE, strip)
        else:
            whole = self.columns(members, dtype)
            parallel_map(lambda i: self.tile(members[i : i + 256], whole, block[i : i + 256]), range(0, n, 256))
        return loops.stored_rows(block)

    def gram_source(self, dtype: Precision) -> loops.GramSource | None:
        """Return the whole matrix for compiled code, or None if compiled code cannot produce its rows unaided."""
        return None

    def _tile_shape(self, n_columns: int, dtype: Precision) -> tuple[int, int]:
        """Return the height and width of a tile: small for few features, so that it stays in the processor's cache."""
        if self.rows.is_sparse or self.rows.X.shape[1] > panels.NARROW:
            return 512, min(n_columns, 2048)
        return _cached_shape(min(n_columns, 512), dtype)

    def _each_tile(
        self, rows: Array, columns: Array, dtype: Precision, use: Callable[[Array, slice, int], None]
    ) -> None:
        """Call ``use`` with each tile of the block, its rows and its first column. A row stays on one thread."""
        height, width = self._tile_shape(columns.size, dtype)
        strips = [(j, self.columns(columns[j : j + width], dtype)) for j in range(0, columns.size, width)]

        def fill(chunk: slice) -> None:
            for i in range(chunk.start, min(chunk.stop, rows.size), height):
                part = slice(i, i + height)
                for j, strip in strips:
                    tile = scratch("product tile", (rows[part].size, min(width, columns.size - j)), dtype)
                    use(self.tile(rows[part], strip, tile), part, j)

        _in_chunks(fill, rows.size, columns.size, height)


class OnDemandValues(TiledValues):
    """For few features and a compiled profile, where computing a value is as fast as reading it from memory."""

    def multiply(self, rows: Array, columns: Array, weights: Array, dtype: Precision) -> Array:
        if not self.evaluator.fused:
            return super().multiply(rows, columns, weights, dtype)
        out = np.zeros((weights.shape[1], rows.size))
        left, kernel, biases = self.rows.left(self.evaluator, dtype), self.evaluator.compiled(dtype), np.zeros(len(out))
        owners, vectors = map(np.ascontiguousarray, np.nonzero(weights.T))
        terms = panels.arrange_terms(owners, vectors, weights[vectors, owners].astype(dtype), columns.size)

        def fill(part: slice) -> None:
            sums = np.empty(out[:, part].shape)
            panels.all_sums(left, rows[part], left, columns, terms, biases, kernel, sums)
            out[:, part] = sums

        _in_chunks(fill, rows.size, columns.size, _PANEL_ROWS)
        return out.T

    def multiply_coupled(self, rows: Array, columns: Array, weights: Array, by: Coupling, dtype: Precision) -> Array:
        if not self.evaluator.fused:
            return super().multiply_coupled(rows, columns, weights, by, dtype)
        out, (row_groups, column_groups, coupling) = np.zeros(rows.size), by
        left, kernel = self.rows.left(self.evaluator, dtype), self.evaluator.compiled(dtype)
        terms = panels.arrange_terms(column_groups, np.arange(columns.size), weights.astype(dtype), columns.size)
        n_groups = int(column_groups.max()) + 1

        def fill(part: slice) -> None:
            panels.coupled_sums(
                left, rows[part], row_groups[part], columns, terms, n_groups, coupling, kernel, out[part]
            )

        _in_chunks(fill, rows.size, columns.size, _PANEL_ROWS)
        return out

    def row_source(self, members: Array, dtype: Precision) -> loops.RowSource:
        return loops.select_rows(self.gram_source(dtype), members)

    def gram_source(self, dtype: Precision) -> loops.GramSource:
        kind, profile, parameters = self.evaluator.compiled(dtype)
        return loops.GramSource(kind, self.rows.X, np.empty((0, 0), dtype), np.empty(0, np.int64), profile, parameters)


class StoredValues(TiledValues):
    """Reads values from a stored matrix, and computes them only in a higher precision than it has.

    For a profile kernel it holds the dot products or squared distances, to which the profile is applied when read.
    """

    def __init__(self, matrix: KernelMatrix, stored: Array, positions: Array | None = None) -> None:
        super().__init__(matrix)
        self.stored = stored
        #: Where each training row is in `stored`.
        self._positions = np.arange(len(stored)) if positions is None else positions

    def columns(self, columns: Array, dtype: Precision) -> Any:
        return self._positions[columns] if self._serves(dtype) else super().columns(columns, dtype)

    def tile(self, rows: Array, columns: Any, out: Array) -> Array:
        if not self._serves(out.dtype.type):
            return super().tile(rows, columns, out)
        loops.gather(self.stored, self._positions[rows], columns, out)
        return self.evaluator.apply_profile(out)

    def row_source(self, members: Array, dtype: Precision) -> loops.RowSource:
        source = self.gram_source(dtype)
        return super().row_source(members, dtype) if source is None else loops.select_rows(source, members)

    def gram_source(self, dtype: Precision) -> loops.GramSource | None:
        if self.stored.dtype != dtype:
            return None
        _, profile, parameters = self.evaluator.compiled(dtype)
        if isinstance(self.evaluator, ProfileEvaluator) and not profile:
            return None
        return loops.GramSource(loops.STORED, np.empty((0, 0)), self.stored, self._positions, profile, parameters)

    def _serves(self, dtype: Precision) -> bool:
        return self.stored.itemsize >= np.dtype(dtype).itemsize

    def _tile_shape(self, n_columns: int, dtype: Precision) -> tuple[int, int]:
        height, width = super()._tile_shape(n_columns, dtype)
        is_wide = self.rows.is_sparse or self.rows.X.shape[1] > panels.NARROW
        return _cached_shape(min(n_columns, 4096), dtype) if is_wide and self._serves(dtype) else (height, width)


def fill_symmetric(block: Array, side: int, strip: Callable[[slice], Callable[[slice, Array], Array]]) -> None:
    """Compute the tiles of a square block up to its diagonal, and copy them across it.

    ``strip`` prepares some columns, and returns a function that fills a tile of them for some rows.
    """
    n = len(block)

    def fill_columns(j: int) -> None:
        fill = strip(slice(j, min(j + side, n)))
        for i in range(j, n, side):
            tile = scratch("store tile", (min(side, n - i), min(side, n - j)), block.dtype.type)
            loops.store_tile(fill(slice(i, i + len(tile)), tile), i, j, block)

    parallel_map(fill_columns, range(0, n, side))


def _cached_shape(width: int, dtype: Precision) -> tuple[int, int]:
    """Return the shape of a tile of this width that takes about 256 kB."""
    return max(16, 2**18 // (width * np.dtype(dtype).itemsize)), width


def _in_chunks(work: Callable[[slice], None], n_rows: int, n_columns: int, unit: int) -> None:
    """Divide the rows of a block among the idle threads, in multiples of ``unit``."""
    chunk = unit * max(1, _CHUNK // (unit * n_columns))
    parallel_map(work, [slice(start, start + chunk) for start in range(0, n_rows, chunk)])
