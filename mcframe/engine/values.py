"""The kernel values of one training set: computed on demand, or stored where that is cheaper.

With few features and a compiled profile, computing a value is as fast as reading it from memory,
so nothing is stored. Otherwise the whole matrix is stored if it fits the budget. What is stored for
a profile kernel is its distances or dot products, which every other width then shares.
"""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

from mcframe.arrays import Array, Precision, Rows
from mcframe.engine import loops, panels
from mcframe.engine.checked import checked_sums
from mcframe.engine.evaluator import Evaluator, ProfileEvaluator
from mcframe.engine.memory import scratch
from mcframe.engine.rounding import SINGLE_TOLERANCE, sum_error, terms_of, unit_roundoff
from mcframe.engine.stores import square
from mcframe.engine.threads import parallel_map
from mcframe.errors import InputError
from mcframe.interfaces.kernel import Kernel

#: Smaller training sets gain nothing from single precision.
_SINGLE_FROM_ROWS = 256
#: The share of the budget for a stored matrix. The rest is for the solvers' row caches.
_STORE_SHARE = 0.75
#: Kernel values in one thread's share of a large product: a few milliseconds of work.
_SHARE = 2**21


class KernelValues:
    """The n × n kernel values of rows that are already placed in their frame.

    ``shared`` holds what other kernels on the same rows can reuse: operands and one stored matrix.
    For a precomputed kernel, ``X`` is the matrix itself.
    """

    def __init__(self, evaluator: Evaluator, X: Rows, budget: int, shared: dict[Any, Any]) -> None:
        self.evaluator, self.X, self.budget, self.shared = evaluator, X, budget, shared
        self.kernel = kernel = evaluator.kernel
        self.profiled = evaluator if isinstance(evaluator, ProfileEvaluator) else None
        self.is_sparse = sparse.issparse(X)
        self.is_narrow = not self.is_sparse and X.shape[1] <= panels.NARROW
        #: Whether compiled code computes a row straight from the features.
        self.on_demand = bool(self.is_narrow and self.profiled and self.profiled.function)
        with np.errstate(all="ignore"):
            self.diagonal = np.diagonal(X).copy() if kernel.precomputed else self.evaluator.diagonal(X)
            self.largest, single, double = self._errors()
        if not (np.isfinite(self.diagonal).all() and self.largest < 1e290):
            raise overflow_error(kernel)
        typical = self.largest if not kernel.positive_definite else float(np.median(self.diagonal))
        offered = X.shape[0] >= _SINGLE_FROM_ROWS and single <= SINGLE_TOLERANCE * typical
        #: The largest error of a value in single precision, or infinity where that is not offered.
        self.rounding = single if offered else np.inf
        #: The largest error of a sum of values in double precision, for coefficients whose magnitudes sum to 1.
        self.double_rounding = double + sum_error(np.float64) * self.largest
        self.stored: Array | None = X if kernel.precomputed else None
        #: Where each row is in `stored`, if that holds only some.
        self.places: Array | None = None

    def _errors(self) -> tuple[float, float, float]:
        """The largest value, and the largest error of one in single and in double precision."""
        if self.profiled:
            reach, terms = self.shared["reach"], terms_of(self.X)
            self.profiled.require_agreement(reach)
            largest, double = self.profiled.value_error(np.float64, terms, reach, reach)
            single = self.profiled.value_error(np.float32, terms, reach, reach)[1]
            return largest, single + 2 * unit_roundoff(np.float32) * largest, double
        largest = float(np.abs(self.diagonal).max())
        if not self.kernel.precomputed:
            sample = self.X[:: max(1, self.X.shape[0] // 32)]
            block = self.evaluator.block(sample, sample, np.empty((sample.shape[0],) * 2))
            largest = float(np.maximum(largest, np.abs(block).max()))
        usable = 1e-20 < largest < 1e20 and not self.kernel.precomputed
        return largest, unit_roundoff(np.float32) * largest if usable else np.inf, 0.0

    def checked_multiply(self, rows: Array, columns: Array, weights: Any) -> tuple[Array, Array]:
        """``K[rows, columns] @ weights`` by the most exact route, and a bound on the error of each entry."""
        vectors = columns[:, None] if self.kernel.precomputed else self.X[columns]
        return checked_sums(self.evaluator, self.X[rows], vectors, weights)

    @functools.cached_property
    def is_constant(self) -> bool:
        """Whether the kernel gives one value throughout, judged on the diagonal and one column."""
        if np.ptp(self.diagonal) > 1e-9 * self.largest:
            return False
        everything = np.arange(self.X.shape[0])
        for rows in everything[:: max(1, everything.size // 8)], everything:
            block = self.tile(rows, self.columns(everything[:1], np.float64), np.empty((rows.size, 1)))
            if np.abs(block - self.diagonal[0]).max() > 1e-9 * self.largest:
                return False
        return True

    @property
    def store_type(self) -> Precision:
        """The precision in which values are stored."""
        return np.float32 if np.isfinite(self.rounding) else np.float64

    @property
    def cache_rows(self) -> int:
        """The side of the largest square block that one solver may hold."""
        return math.isqrt(self.budget // 64)

    def has_room(self, n_values: int) -> bool:
        """Whether so many values may be stored."""
        return n_values * np.dtype(self.store_type).itemsize <= _STORE_SHARE * self.budget

    def store(self) -> None:
        """Compute and keep the whole matrix, if that pays and fits. Call it before threads need values."""
        if self.stored is not None or self.on_demand or not self.has_room(self.X.shape[0] ** 2):
            return
        owner = (type(self.profiled), self.profiled.distance, self.store_type) if self.profiled else self.evaluator
        if self.shared.get("owner") != owner:
            self.shared.pop("owner", None)
            self.shared.pop("matrix", None)
            self.left(self.store_type)
            self.shared.update(matrix=square(self, 0, self.X.shape[0]), owner=owner)
        self.stored = self.shared["matrix"]

    def right(self, rows: Array | slice, dtype: Precision) -> Any:
        """These rows as a right operand."""
        if self.profiled and not self.is_sparse:
            return self.profiled.turned(self.left(dtype)[rows])
        return self.evaluator.right(self.X[rows], dtype)

    def _placed(self, rows: Array) -> Array:
        return rows if self.places is None else self.places[rows]

    def left(self, dtype: Precision) -> Any:
        """All the rows as a left operand."""
        if not self.profiled:
            return self.X
        key = ("left", self.profiled.distance, dtype)
        if key not in self.shared:
            self.shared[key] = self.evaluator.left(self.X, dtype)
        return self.shared[key]

    def _reads_store(self, dtype: Precision) -> bool:
        return self.stored is not None and self.stored.itemsize >= np.dtype(dtype).itemsize

    def tile_shape(self, n_columns: int, dtype: Precision) -> tuple[int, int]:
        """The height and width of the tiles in which a large block is best computed."""
        if self.is_narrow or self._reads_store(dtype):
            width = min(n_columns, 512 if self.is_narrow else 4096)
            return max(16, 2**18 // (width * np.dtype(dtype).itemsize)), width
        return 512, min(n_columns, 2048)

    def columns(self, columns: Array, dtype: Precision) -> Any:
        """These columns, prepared for `tile`."""
        return self._placed(columns) if self._reads_store(dtype) else self.right(columns, dtype)

    def tile(self, rows: Array, columns: Any, out: Array) -> Array:
        """Fill a C-contiguous ``out`` with the values of these rows against prepared `columns`."""
        dtype = out.dtype.type
        if not self._reads_store(dtype):
            left = self.left(dtype)
            return self.evaluator.block(left[rows] if self.is_sparse else left.take(rows, axis=0), columns, out)
        assert self.stored is not None
        loops.gather(self.stored, self._placed(rows), columns, out)
        return self.profiled.apply_profile(out) if self.profiled else out

    def multiply(self, rows: Array, columns: Array, weights: Array, dtype: Precision) -> Array:
        """``K[rows, columns] @ weights`` for a matrix of weights, a tile at a time."""
        out = np.zeros((weights.shape[1], rows.size))
        if self.on_demand and self.evaluator.fused:
            left, form, biases = self.left(dtype), self.evaluator.form(dtype), np.zeros(len(out))
            owners, vectors = map(np.ascontiguousarray, np.nonzero(weights.T))
            terms = panels.arrange_terms(owners, vectors, weights[vectors, owners].astype(dtype), columns.size)

            def fill(part: slice) -> None:
                sums = np.empty(out[:, part].shape)
                panels.all_sums(left, rows[part], left, columns, terms, biases, form, sums)
                out[:, part] = sums

            _in_shares(fill, rows.size, columns.size, 32)
        else:
            narrowed = weights.astype(dtype)

            def add(tile: Array, part: slice, j: int) -> None:
                out[:, part] += (tile @ narrowed[j : j + tile.shape[1]]).T

            self._each_tile(rows, columns, dtype, add)
        return out.T

    def multiply_coupled(
        self,
        rows: Array,
        columns: Array,
        weights: Array,
        groups: tuple[Array, Array],
        coupling: Array,
        dtype: Precision,
    ) -> Array:
        """``K[rows, columns] @ weights``, with a value between two groups times the ``coupling`` of its column's.

        ``groups`` are those of the rows and those of the columns.
        """
        out, (own, theirs) = np.zeros(rows.size), groups
        if self.on_demand and self.evaluator.fused:
            left, form = self.left(dtype), self.evaluator.form(dtype)
            terms = panels.arrange_terms(theirs, np.arange(columns.size), weights.astype(dtype), columns.size)
            _in_shares(
                lambda part: panels.coupled_sums(
                    left, rows[part], own[part], columns, terms, coupling, form, out[part]
                ),
                rows.size,
                columns.size,
                32,
            )
        else:
            inside, across = weights.astype(dtype), (weights * coupling[theirs]).astype(dtype)

            def add(tile: Array, part: slice, j: int) -> None:
                loops.add_row_products(tile, own[part], theirs[j:], inside[j:], across[j:], out[part])

            self._each_tile(rows, columns, dtype, add)
        return out

    def _each_tile(
        self, rows: Array, columns: Array, dtype: Precision, use: Callable[[Array, slice, int], None]
    ) -> None:
        """Call ``use`` with each tile of the block, its rows and its first column. A row stays on one thread."""
        height, width = self.tile_shape(columns.size, dtype)
        strips = [(j, self.columns(columns[j : j + width], dtype)) for j in range(0, columns.size, width)]

        def fill(share: slice) -> None:
            for i in range(share.start, min(share.stop, rows.size), height):
                part = slice(i, i + height)
                for j, strip in strips:
                    tile = scratch("tile", (rows[part].size, min(width, columns.size - j)), dtype)
                    use(self.tile(rows[part], strip, tile), part, j)

        _in_shares(fill, rows.size, columns.size, height)

    def row_source(self, members: Array, dtype: Precision) -> loops.RowSource:
        """The rows of the square block among ``members``, for compiled code."""
        (kind, address, parameters), n = self.evaluator.form(dtype), members.size
        if self.on_demand:
            data = scratch("source", (-(-self.X.shape[1] // 4) * 4, -(-n // 16) * 16), dtype)
            loops.feature_major(self.X, members, data)
            return loops.RowSource(kind, data, members, address, parameters)
        if self.stored is not None and self.stored.dtype == dtype and (address or not self.profiled):
            return loops.RowSource(loops.STORED, self.stored, self._placed(members), address, parameters)
        block, columns = scratch("source", (n, n), dtype), self.columns(members, dtype)
        parallel_map(lambda i: self.tile(members[i : i + 256], columns, block[i : i + 256]), range(0, n, 256))
        return loops.RowSource(loops.STORED, block, np.arange(n), 0, parameters)


def _in_shares(work: Callable[[slice], None], n_rows: int, n_columns: int, unit: int) -> None:
    """Share the rows of a block among the idle threads, in multiples of ``unit``."""
    share = unit * max(1, _SHARE // (unit * n_columns))
    parallel_map(work, [slice(start, start + share) for start in range(0, n_rows, share)])


def overflow_error(kernel: Kernel) -> InputError:
    """The error for kernel values that are not finite."""
    return InputError(
        f"The values of the kernel {kernel!r} overflow or are NaN on these rows: "
        "scale the features, lower gamma or the degree, or see that the kernel never divides 0 by 0."
    )
