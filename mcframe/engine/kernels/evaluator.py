"""Evaluating any kernel on blocks of rows, the bounds on its rounding errors, and its most exact sums.

A product's bound grows as the square root of its number of terms, since the roundings in a long sum are independent.
The constants cover the largest errors that the tests find, on rows that are built to make them large.

Rows are first turned into a left or a right operand, once, and then meet in many blocks. Here an operand is just the
rows; the subclasses for other kernels prepare more. The kernel is called on tiles, which bounds its temporary arrays.
"""

from typing import Any

import numpy as np
from scipy import sparse

from mcframe.engine.kernels.loops import NOT_COMPILED, CompiledKernel, gather
from mcframe.plugin.kernel import Kernel, MappedKernel
from mcframe.runtime.arrays import Array, Precision, Rows, as_given, dense, for_compiled
from mcframe.runtime.errors import InputError
from mcframe.runtime.threads import parallel_map, raise_if_cancelled

#: Single precision is offered to a solver while its error is under this fraction of a typical kernel value.
SINGLE_TOLERANCE = 6e-4
#: The expanded square is used while its error in double precision is under this fraction of the largest value.
DOUBLE_TOLERANCE = 1e-9
#: The most cells of sparse rows that are made dense at a time.
_DENSE_CELLS = 2**21
_TILE_HEIGHT = 128
_TILE_WIDTH = 1024


def unit_roundoff(dtype: Precision) -> float:
    """Return the largest relative error of one operation."""
    return 2.0**-24 if dtype is np.float32 else 2.0**-53


def product_error(dtype: Precision, terms: int) -> float:
    """Return the error of a dot product or an expanded square, as a fraction of the size of its terms."""
    return unit_roundoff(dtype) * (3 + terms**0.5)


def sum_error(dtype: Precision) -> float:
    """Return the error that the profile and the additions give Σ coefficient · value, as a fraction of Σ |term|."""
    return 10 * unit_roundoff(dtype)


def terms_of(X: Rows) -> int:
    """Return the most terms that a product with one of these rows has."""
    return int(np.diff(X.indptr).max(initial=0)) if sparse.issparse(X) else X.shape[1]


class Evaluator:
    """Evaluates any kernel, by calling it."""

    #: Whether compiled code may take the products and apply the kernel's profile in one pass.
    fused = False

    def __init__(self, kernel: Kernel) -> None:
        self.kernel = kernel

    def compiled(self, dtype: Precision) -> CompiledKernel:
        """Return the kernel as compiled code sees it."""
        return NOT_COMPILED

    def left(self, X: Rows, dtype: Precision) -> Any:
        """Turn rows into a left operand, from which rows can be taken by index."""
        return X

    def right(self, X: Rows, dtype: Precision) -> Any:
        """Turn rows into a right operand."""
        return X

    def as_right_operand(self, left: Array) -> Array:
        """Turn a dense left operand into a right one, which is quicker than starting from the rows again."""
        return left

    def block(self, left: Any, right: Any, out: Array) -> Array:
        """Fill a C-contiguous ``out`` with the kernel values between two operands, and return it."""
        return self._by_tiles(self.kernel, left, right, out)

    def shared_block(self, left: Any, right: Any, out: Array) -> Array:
        """As `block`, but only as far as all settings of the kernel agree. `apply_profile` does the rest."""
        return self.block(left, right, out)

    def apply_profile(self, values: Array) -> Array:
        """Turn a C-contiguous `shared_block` into kernel values, in place."""
        return values

    def block_with_errors(self, X: Rows, Y: Rows) -> tuple[Array, Array]:
        """Return the kernel values between two sets of rows, and a bound on the error that each brings into a sum."""
        values = self.block(self.left(X, np.float64), self.right(Y, np.float64), empty_block(X, Y))
        return values, sum_error(np.float64) * np.abs(values)

    def most_exact(self) -> "Evaluator":
        """Return the most exact evaluator of the same kernel."""
        return self

    def log_block(self, X: Rows, Y: Rows) -> Array:
        """Return the logarithms of the kernel values between two sets of rows."""
        return self._by_tiles(self.kernel.log, X, Y, empty_block(X, Y))

    def diagonal(self, X: Rows) -> Array:
        """Return k(x, x) for each row."""
        step = self._tile_side(X) * 16 if not sparse.issparse(X) else self._tile_side(X)
        parts = [self.kernel.diagonal(self._as_taken(X[i : i + step])) for i in range(0, X.shape[0], step)]
        return np.concatenate(parts, dtype=float)

    def _tile_side(self, X: Rows) -> int:
        if not sparse.issparse(X):
            # Large tiles spare the GIL, but a kernel that broadcasts over the features should stay under 128 MB.
            return int(np.clip((2**23 / X.shape[1]) ** 0.5, 32, 512))
        return 1024 if self.kernel.takes_sparse else int(np.clip(_DENSE_CELLS // X.shape[1], 1, 256))

    def _as_taken(self, X: Rows) -> Rows:
        return X.toarray() if sparse.issparse(X) and not self.kernel.takes_sparse else as_given(X)

    def _by_tiles(self, function: Any, left: Rows, right: Rows, out: Array) -> Array:
        height = self._tile_side(left)
        width = height if sparse.issparse(left) else 2 * height
        height, width = _even_side(height, left.shape[0]), _even_side(width, right.shape[0])
        for j in range(0, right.shape[0], width):
            raise_if_cancelled()
            columns = self._as_taken(right[j : j + width])
            for i in range(0, left.shape[0], height):
                target = out[i : i + height, j : j + width]
                values = function(self._as_taken(left[i : i + height]), columns)
                if np.shape(values) != target.shape:
                    raise InputError(
                        f"The kernel {self.kernel!r} returned shape {np.shape(values)} where {target.shape} "
                        "was expected: return one row for each row of X and one column for each row of Y."
                    )
                target[...] = dense(values)
        return out


class MappedEvaluator(Evaluator):
    """Evaluates a `MappedKernel`, whose operands are the mapped rows."""

    kernel: MappedKernel

    def left(self, X: Rows, dtype: Precision) -> Any:
        return np.ascontiguousarray(self.kernel.mapped(X), dtype)

    def right(self, X: Rows, dtype: Precision) -> Any:
        return self.as_right_operand(self.left(X, dtype))

    def as_right_operand(self, left: Array) -> Array:
        return left.T.copy()

    def block(self, left: Any, right: Any, out: Array) -> Array:
        raise_if_cancelled()
        self.kernel.compare(left, right, out)
        return out


class LookupEvaluator(Evaluator):
    """Evaluates a precomputed kernel: a left row holds the values, and a right row holds one column number."""

    def right(self, X: Rows, dtype: Precision) -> Any:
        return X[:, 0].astype(np.intp)

    def block(self, left: Any, right: Any, out: Array) -> Array:
        gather(for_compiled(left), np.arange(len(left)), right, out)
        return out


def empty_block(X: Rows, Y: Rows) -> Array:
    """Allocate one number in double precision for each pair of rows."""
    return np.empty((X.shape[0], Y.shape[0]))


def overflow_error(kernel: Kernel) -> InputError:
    """Return the error for kernel values that are not finite."""
    return InputError(
        f"The values of the kernel {kernel!r} overflow or are NaN on these rows: "
        "scale the features, lower gamma or the degree, or see that the kernel never divides 0 by 0."
    )


def _even_side(side: int, length: int) -> int:
    """Return a side near this one that cuts the length into equal parts, and leaves no sliver."""
    return max(1, -(-length // max(1, round(length / side))))


def checked_sums(evaluator: Evaluator, X: Rows, vectors: Rows, coefficients: Any) -> tuple[Array, Array]:
    """Return ``k(X, vectors) @ coefficients``, for dense or CSR coefficients, and the error of each entry.

    It is several times as slow as the usual routes, and is for when their bounds are too large to decide anything.
    """
    exact, magnitudes = evaluator.most_exact(), abs(coefficients)
    sums, errors = np.zeros((2, X.shape[0], coefficients.shape[1]))

    def fill(top: int) -> None:
        rows = slice(top, top + _TILE_HEIGHT)
        for start in range(0, vectors.shape[0], _TILE_WIDTH):
            raise_if_cancelled()
            columns = slice(start, start + _TILE_WIDTH)
            with np.errstate(all="ignore"):
                values, bounds = exact.block_with_errors(X[rows], vectors[columns])
                sums[rows] += values @ coefficients[columns]
                errors[rows] += bounds @ magnitudes[columns]

    parallel_map(fill, range(0, X.shape[0], _TILE_HEIGHT))
    return sums, errors
