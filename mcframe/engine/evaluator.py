"""Blocks of kernel values between two sets of rows, by the fastest route that the kernel allows.

Rows are first turned into a left or a right operand, once, and then meet in many blocks.
A kernel of the distance or the dot product takes a matrix product and then its profile.
Any other kernel is called on tiles, which bounds the memory of its temporaries.
"""

from typing import Any

import numpy as np
from scipy import sparse

from mcframe.arrays import Array, Precision, Rows
from mcframe.engine import distances, loops
from mcframe.engine.distances import MOST_CANCELLATION
from mcframe.engine.frame import squared_norms
from mcframe.engine.jit import address_of
from mcframe.engine.rounding import DOUBLE_TOLERANCE, product_error, sum_error, terms_of
from mcframe.engine.threads import checkpoint
from mcframe.errors import InputError
from mcframe.interfaces.kernel import DistanceKernel, Kernel, ProfileKernel

#: The most cells of sparse rows that are made dense at a time.
_DENSE_CELLS = 2**21


class Evaluator:
    """Evaluates a kernel that is known only through ``__call__``."""

    #: Whether compiled code may take the products and apply the profile in one pass, with no call of `products`.
    fused = False

    def __init__(self, kernel: Kernel) -> None:
        self.kernel = kernel

    def form(self, dtype: Precision) -> loops.Form:
        """The kernel as compiled code sees it."""
        return loops.PLAIN

    def left(self, X: Rows, dtype: Precision) -> Any:
        """The rows as a left operand, from which rows can be taken by index."""
        return X

    def right(self, X: Rows, dtype: Precision) -> Any:
        """The rows as a right operand."""
        return X

    def block(self, left: Any, right: Any, out: Array) -> Array:
        """Fill a C-contiguous ``out`` with kernel values, and return it."""
        return self._by_tiles(self.kernel, left, right, out)

    def block_with_errors(self, X: Rows, Y: Rows) -> tuple[Array, Array]:
        """The kernel values between plain rows, and a bound on the error that each brings into a sum."""
        values = self.block(self.left(X, np.float64), self.right(Y, np.float64), _empty_block(X, Y))
        return values, sum_error(np.float64) * np.abs(values)

    def exact(self) -> "Evaluator":
        """The most exact evaluator of the same kernel."""
        return DirectEvaluator(self.kernel) if isinstance(self.kernel, DistanceKernel) else self

    def log_block(self, X: Rows, Y: Rows) -> Array:
        """The logarithms of the kernel values between plain rows."""
        return self._by_tiles(self.kernel.log, X, Y, np.empty((X.shape[0], Y.shape[0])))

    def diagonal(self, X: Rows) -> Array:
        """k(x, x) for each plain row."""
        step = self._tile_side(X) * 16 if not sparse.issparse(X) else self._tile_side(X)
        parts = [self.kernel.diagonal(self._as_taken(X[i : i + step])) for i in range(0, X.shape[0], step)]
        return np.concatenate(parts, dtype=float)

    def _tile_side(self, X: Rows) -> int:
        if not sparse.issparse(X):
            # Large tiles spare the GIL, but a kernel that broadcasts over the features should stay under 128 MB.
            return int(np.clip((2**23 / X.shape[1]) ** 0.5, 32, 256))
        return 1024 if self.kernel.takes_sparse else int(np.clip(_DENSE_CELLS // X.shape[1], 1, 256))

    def _as_taken(self, X: Rows) -> Rows:
        return X.toarray() if sparse.issparse(X) and not self.kernel.takes_sparse else X

    def _by_tiles(self, function: Any, left: Rows, right: Rows, out: Array) -> Array:
        height = self._tile_side(left)
        width = height if sparse.issparse(left) else 2 * height
        height, width = _even(height, left.shape[0]), _even(width, right.shape[0])
        for j in range(0, right.shape[0], width):
            checkpoint()
            columns = self._as_taken(right[j : j + width])
            for i in range(0, left.shape[0], height):
                target = out[i : i + height, j : j + width]
                values = function(self._as_taken(left[i : i + height]), columns)
                if np.shape(values) != target.shape:
                    raise InputError(
                        f"The kernel {self.kernel!r} returned shape {np.shape(values)} where {target.shape} "
                        "was expected: return one row for each row of X and one column for each row of Y."
                    )
                target[...] = values.toarray() if sparse.issparse(values) else values
        return out


def _even(side: int, length: int) -> int:
    """A side near this one that cuts the length into equal parts, and leaves no sliver."""
    return max(1, -(-length // max(1, round(length / side))))


class ProfileEvaluator(Evaluator):
    """Evaluates a kernel of the dot product or the squared distance.

    A squared distance is the product of (x, ‖x‖², 1) and (−2y, 1, ‖y‖²), so both take one product.
    """

    kernel: ProfileKernel

    def __init__(self, kernel: ProfileKernel) -> None:
        super().__init__(kernel)
        self.distance = isinstance(kernel, DistanceKernel)
        function, parameters = kernel.compiled_profile() or (None, ())
        self.function = function
        self.parameters = np.array(parameters, dtype=float)
        self.fused = function is not None

    def form(self, dtype: Precision) -> loops.Form:
        if self.function is None:
            return loops.PLAIN
        return loops.Form(
            loops.DISTANCE if self.distance else loops.DOT, address_of(self.function, dtype), self.parameters
        )

    def left(self, X: Rows, dtype: Precision) -> Any:
        return self._extended(X, dtype, is_left=True)

    def right(self, X: Rows, dtype: Precision) -> Any:
        operand = self._extended(X, dtype, is_left=False)
        return operand.T.tocsr() if sparse.issparse(X) else operand.T

    def turned(self, left: Array) -> Array:
        """A dense left operand as a right one, which is quicker than starting from the rows again."""
        if not self.distance:
            return left.T
        operand = left * left.dtype.type(-2)
        operand[:, -2], operand[:, -1] = 1, left[:, -2]
        return operand.T

    def _extended(self, X: Rows, dtype: Precision, is_left: bool) -> Any:
        if not self.distance:
            return X.astype(dtype, copy=False)
        extra = np.ones((X.shape[0], 2))
        extra[:, 0 if is_left else 1] = squared_norms(X)
        factor = 1 if is_left else -2
        if sparse.issparse(X):
            return sparse.hstack([X * factor, sparse.csr_array(extra)], format="csr", dtype=dtype)
        operand = np.empty((X.shape[0], X.shape[1] + 2), dtype)
        operand[:, :-2] = X
        if not is_left:
            operand[:, :-2] *= factor
        operand[:, -2:] = extra
        return operand

    def products(self, left: Any, right: Any, out: Array) -> Array:
        """Fill ``out`` with the dot products or squared distances, which no parameter affects."""
        if isinstance(left, np.ndarray):
            np.matmul(left, right, out=out)
        else:
            loops.sparse_product(_csr_parts(left), _csr_parts(right), out)
        if self.distance:
            loops.drop_signs(out.reshape(-1))
        return out

    def apply_profile(self, values: Array) -> Array:
        """Turn a C-contiguous array of `products` into kernel values, in place."""
        if self.function is None:
            values[...] = self.kernel.profile(values)
        else:
            self.function(values.reshape(-1), self.parameters)
        return values

    def block(self, left: Any, right: Any, out: Array) -> Array:
        return self.apply_profile(self.products(left, right, out))

    def log_block(self, X: Rows, Y: Rows) -> Array:
        if not isinstance(self.kernel, DistanceKernel):
            return super().log_block(X, Y)
        out = np.empty((X.shape[0], Y.shape[0]))
        return self.kernel.log_profile(self.products(self.left(X, np.float64), self.right(Y, np.float64), out))

    def diagonal(self, X: Rows) -> Array:
        return self.apply_profile(np.zeros(X.shape[0]) if self.distance else squared_norms(X))

    def cancels(self, terms: int, reach: float, own_reach: float) -> bool:
        """Whether the expanded square loses too much on such rows, even in double precision."""
        if not self.distance:
            return False
        largest, error = self.value_error(np.float64, terms, reach, own_reach)
        return not error <= DOUBLE_TOLERANCE * largest

    def require_agreement(self, reach: float) -> None:
        """Refuse a compiled profile that is not the kernel's `profile`, among rows with ‖x‖² ≤ reach."""
        if self.function is None:
            return
        address_of(self.function, np.float64)
        grid = (_DISTANCE_GRID if self.distance else _DOT_GRID) * min(reach, 1e300)
        plain = np.asarray(self.kernel.profile(grid.copy()))
        if np.abs(self.apply_profile(grid) - plain).max() > 1e-4 * np.abs(plain).max():
            raise InputError(
                f"The compiled profile of {self.kernel!r} disagrees with its profile(): let it overwrite each "
                "element of values, with the numbers that compiled_profile() passes."
            )

    def value_error(self, dtype: Precision, terms: int, reach: float, own_reach: float) -> tuple[float, float]:
        """The largest kernel value, and a bound on the error that rounding in `products` gives one.

        It holds between any row with ‖x‖² ≤ ``reach`` and any with ‖y‖² ≤ ``own_reach``, of so many ``terms`` each.
        The bound is how far the profile moves when its argument is off by the rounding error of a product.
        """
        scale: Array | float
        if self.distance:
            reach, own_reach = min(reach, 1e300), min(own_reach, 1e300)
            grid = np.concatenate([_DISTANCE_GRID * own_reach, _DISTANCE_GRID * reach][: 1 + (reach > own_reach)])
            scale = self._distance_scale(grid, reach, own_reach)
        else:
            scale = reach**0.5 * own_reach**0.5
            grid = _DOT_GRID * scale
        with np.errstate(all="ignore"):
            exact, moved = self.apply_profile(np.stack([grid, grid + product_error(dtype, terms) * scale]))
            largest, error = float(np.abs(exact).max()), float(np.abs(moved - exact).max())
        in_range = dtype is np.float64 or (min(largest, own_reach) > 1e-20 and max(largest, own_reach, reach) < 1e20)
        return largest, error if in_range else np.inf

    def _distance_scale(self, squares: Array, reach: float, own_reach: float) -> Array:
        """The size of the terms that cancel to give each squared distance: at most ‖x‖² + ‖y‖²."""
        return own_reach + np.minimum(reach, (own_reach**0.5 + squares**0.5) ** 2)

    def block_with_errors(self, X: Rows, Y: Rows) -> tuple[Array, Array]:
        products = self.products(self.left(X, np.float64), self.right(Y, np.float64), _empty_block(X, Y))
        slips = product_error(np.float64, terms_of(Y)) * self._scales(X, Y, products)
        values, moved = self.apply_profile(np.stack([products, products + _MAGNIFIED * slips]))
        return values, np.abs(moved - values) / _MAGNIFIED + sum_error(np.float64) * np.abs(values)

    def _scales(self, X: Rows, Y: Rows, products: Array) -> Array:
        """The size of the terms that were summed for each of these products."""
        if self.distance:
            return squared_norms(X)[:, None] + squared_norms(Y)
        scales = abs(X) @ abs(Y).T
        return scales.toarray() if sparse.issparse(scales) else scales


class DirectEvaluator(ProfileEvaluator):
    """Evaluates a distance kernel, in double precision only, on rows that lie far from their centre.

    The expanded square ‖x‖² + ‖y‖² − 2 x·y cancels where two rows are close and their norms are large.
    Each such distance is computed again from the differences, so every distance has a small relative error.
    """

    def __init__(self, kernel: DistanceKernel) -> None:
        super().__init__(kernel)
        self.fused = False

    def products(self, left: Any, right: Any, out: Array) -> Array:
        with np.errstate(all="ignore"):
            super().products(left, right, out)
        if isinstance(left, np.ndarray):
            distances.redo_dense(left, np.ascontiguousarray(right.T), out)
        else:
            distances.redo_sparse(*_without_norms(left), *_without_norms(right.T.tocsr()), out)
        return out

    def value_error(self, dtype: Precision, terms: int, reach: float, own_reach: float) -> tuple[float, float]:
        largest, error = super().value_error(np.float64, terms, reach, own_reach)
        return largest, error if dtype is np.float64 else np.inf

    def _distance_scale(self, squares: Array, reach: float, own_reach: float) -> Array:
        return MOST_CANCELLATION * squares

    def _scales(self, X: Rows, Y: Rows, products: Array) -> Array:
        norms = super()._scales(X, Y, products)
        return np.where(MOST_CANCELLATION * products > norms, norms, products)


#: Arguments of a profile, as multiples of the largest. They reach down to the rounding error of double precision.
_DISTANCE_GRID = np.concatenate([[0], np.geomspace(1e-17, 4, 62)])
_DOT_GRID = np.concatenate([-np.geomspace(1e-8, 1, 31), [0], np.geomspace(1e-8, 1, 31)])
#: A rounding error is magnified by this factor to measure how far it moves the profile.
_MAGNIFIED = 64


def _empty_block(X: Rows, Y: Rows) -> Array:
    return np.empty((X.shape[0], Y.shape[0]))


def _without_norms(operand: Any) -> tuple[tuple[Array, Array, Array], Array]:
    """A sparse operand's features, with sorted indices, and the squared norm of each row."""
    features = operand[:, :-2]
    features.sort_indices()
    return _csr_parts(features), operand[:, -2:].toarray().prod(axis=1)


def _csr_parts(matrix: Any) -> tuple[Array, Array, Array]:
    return matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32, copy=False), matrix.data


class LookupEvaluator(Evaluator):
    """Evaluates a precomputed kernel: a left row holds the values, and a right row is a column number."""

    def right(self, X: Rows, dtype: Precision) -> Any:
        return X[:, 0].astype(np.intp)

    def block(self, left: Any, right: Any, out: Array) -> Array:
        values = left[:, right]
        out[...] = values.toarray() if sparse.issparse(values) else values
        return out


def evaluator_for(kernel: Kernel) -> Evaluator:
    """The fastest evaluator that suits the kernel."""
    if kernel.precomputed:
        return LookupEvaluator(kernel)
    return ProfileEvaluator(kernel) if isinstance(kernel, ProfileKernel) else Evaluator(kernel)
