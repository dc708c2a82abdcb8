"""Computing kernels that are a function, the profile, of the dot product or of the squared distance.

A block takes one matrix product and then the profile. A squared distance is expanded as ‖x‖² + ‖y‖² − 2 x·y, which is
the product of the left operand (x, ‖x‖², 1) and the right operand (−2y, 1, ‖y‖²). That cancels where two rows are close
together and far from the origin, and `DirectEvaluator` then takes over.
"""

from typing import Any

import numpy as np
from scipy import sparse

from mcframe.engine.kernels import loops
from mcframe.engine.kernels.evaluator import (
    DOUBLE_TOLERANCE,
    Evaluator,
    LookupEvaluator,
    MappedEvaluator,
    empty_block,
    product_error,
    sum_error,
    terms_of,
)
from mcframe.engine.kernels.loops import MOST_CANCELLATION
from mcframe.engine.kernels.transform import squared_norms
from mcframe.plugin.kernel import DistanceKernel, Kernel, MappedKernel, ProfileKernel
from mcframe.runtime.arrays import Array, Precision, Rows, dense
from mcframe.runtime.errors import InputError
from mcframe.runtime.jit import address_of

#: Squared distances at which a profile is probed, as multiples of the largest squared norm.
_DISTANCE_GRID = np.concatenate([[0], np.geomspace(1e-17, 4, 62)])
#: Dot products at which a profile is probed, as multiples of the largest.
_DOT_GRID = np.concatenate([-np.geomspace(1e-8, 1, 31), [0], np.geomspace(1e-8, 1, 31)])
#: A product's error is magnified by this factor to measure how far it moves the profile.
_MAGNIFIED = 64
#: A larger squared norm has overflowed or nearly, and would fill a grid with NaN.
_LARGEST_NORM = 1e300


def evaluator_for(kernel: Kernel) -> Evaluator:
    """Return the fastest evaluator that suits the kernel."""
    if kernel.precomputed:
        return LookupEvaluator(kernel)
    if isinstance(kernel, MappedKernel):
        return MappedEvaluator(kernel)
    return ProfileEvaluator(kernel) if isinstance(kernel, ProfileKernel) else Evaluator(kernel)


class ProfileEvaluator(Evaluator):
    """Evaluates a `DotKernel` or a `DistanceKernel` by a matrix product."""

    kernel: ProfileKernel

    def __init__(self, kernel: ProfileKernel) -> None:
        super().__init__(kernel)
        self.distance = isinstance(kernel, DistanceKernel)
        #: The compiled profile, or None if the kernel has none.
        self.function: Any
        self.function, parameters = kernel.compiled_profile() or (None, ())
        self.parameters = np.array(parameters, dtype=float)
        self.fused = self.function is not None
        self._errors: dict[tuple[Precision, int, float, float], tuple[float, float]] = {}

    def compiled(self, dtype: Precision) -> loops.CompiledKernel:
        if self.function is None:
            return loops.NOT_COMPILED
        kind = loops.DISTANCE if self.distance else loops.DOT
        return loops.CompiledKernel(kind, address_of(self.function, dtype), self.parameters)

    def left(self, X: Rows, dtype: Precision) -> Any:
        return self._operand(X, dtype, is_left=True)

    def right(self, X: Rows, dtype: Precision) -> Any:
        operand = self._operand(X, dtype, is_left=False)
        return operand.T.tocsr() if sparse.issparse(X) else operand.T

    def as_right_operand(self, left: Array) -> Array:
        if not self.distance:
            return left.T
        operand = left * left.dtype.type(-2)
        operand[:, -2], operand[:, -1] = 1, left[:, -2]
        return operand.T

    def _operand(self, X: Rows, dtype: Precision, is_left: bool) -> Any:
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

    def shared_block(self, left: Any, right: Any, out: Array) -> Array:
        """Fill ``out`` with the dot products or squared distances, which no parameter of the kernel affects."""
        if isinstance(left, np.ndarray):
            np.matmul(left, right, out=out)
        else:
            loops.sparse_product(csr_parts(left), csr_parts(right), out)
        if self.distance:
            loops.abs_in_place(out.reshape(-1))
        return out

    def apply_profile(self, values: Array) -> Array:
        """Turn a C-contiguous array of products into kernel values, in place."""
        if self.function is None:
            values[...] = self.kernel.profile(values)
        else:
            self.function(values.reshape(-1), self.parameters)
        return values

    def block(self, left: Any, right: Any, out: Array) -> Array:
        return self.apply_profile(self.shared_block(left, right, out))

    def log_block(self, X: Rows, Y: Rows) -> Array:
        if not isinstance(self.kernel, DistanceKernel):
            return super().log_block(X, Y)
        return self.kernel.log_profile(self._products_of(X, Y))

    def _products_of(self, X: Rows, Y: Rows) -> Array:
        return self.shared_block(self.left(X, np.float64), self.right(Y, np.float64), empty_block(X, Y))

    def diagonal(self, X: Rows) -> Array:
        return self.apply_profile(np.zeros(X.shape[0]) if self.distance else squared_norms(X))

    def check_compiled_profile(self, max_squared_norm: float) -> None:
        """Refuse a compiled profile that is not the kernel's `profile`, among rows up to this norm."""
        if self.function is None:
            return
        address_of(self.function, np.float64)
        grid = (_DISTANCE_GRID if self.distance else _DOT_GRID) * min(max_squared_norm, _LARGEST_NORM)
        plain = np.asarray(self.kernel.profile(grid.copy()))
        if np.abs(self.apply_profile(grid) - plain).max() > 1e-4 * np.abs(plain).max():
            raise InputError(
                f"The compiled profile of {self.kernel!r} disagrees with its profile(): let it overwrite each "
                "element of values, with the numbers that compiled_profile() passes."
            )

    def value_error(self, dtype: Precision, terms: int, x_norm: float, y_norm: float) -> tuple[float, float]:
        """Return the largest kernel value, and a bound on the error that rounding in the products gives any value.

        They hold for rows of so many ``terms`` with ‖x‖² ≤ ``x_norm`` and ‖y‖² ≤ ``y_norm``. The bound is how far
        the profile moves when its argument is off by the rounding error of a product.
        """
        if (key := (dtype, terms, x_norm, y_norm)) not in self._errors:
            self._errors[key] = self._probe(*key)
        return self._errors[key]

    def _probe(self, dtype: Precision, terms: int, x_norm: float, y_norm: float) -> tuple[float, float]:
        scale: Array | float
        if self.distance:
            x_norm, y_norm = min(x_norm, _LARGEST_NORM), min(y_norm, _LARGEST_NORM)
            grid = _DISTANCE_GRID * y_norm
            grid = np.concatenate([grid, _DISTANCE_GRID * x_norm]) if x_norm > y_norm else grid
            scale = self._largest_terms(grid, x_norm, y_norm)
        else:
            scale = x_norm**0.5 * y_norm**0.5
            grid = _DOT_GRID * scale
        with np.errstate(all="ignore"):
            exact, moved = self.apply_profile(np.array([grid, grid + product_error(dtype, terms) * scale]))
            largest, error = float(np.abs(exact).max()), float(np.abs(moved - exact).max())
        in_range = dtype is np.float64 or (min(largest, y_norm) > 1e-20 and max(largest, y_norm, x_norm) < 1e20)
        return largest, error if in_range else np.inf

    def _largest_terms(self, squared_distances: Array, x_norm: float, y_norm: float) -> Array:
        """Return the most that ‖x‖² + ‖y‖² can be at each of these squared distances."""
        return y_norm + np.minimum(x_norm, (y_norm**0.5 + squared_distances**0.5) ** 2)

    def cancels(self, largest: float, error: float) -> bool:
        """Say whether the expanded square loses too much, given its `value_error` in double precision."""
        return self.distance and not error <= DOUBLE_TOLERANCE * largest

    def most_exact(self) -> Evaluator:
        return DirectEvaluator(self.kernel) if self.distance else self

    def block_with_errors(self, X: Rows, Y: Rows) -> tuple[Array, Array]:
        products = self._products_of(X, Y)
        errors = product_error(np.float64, terms_of(Y)) * self._terms(X, Y, products)
        values, moved = self.apply_profile(np.array([products, products + _MAGNIFIED * errors]))
        return values, np.abs(moved - values) / _MAGNIFIED + sum_error(np.float64) * np.abs(values)

    def _terms(self, X: Rows, Y: Rows, products: Array) -> Array:
        """Return the size of the terms that were summed for each of these products."""
        if self.distance:
            return squared_norms(X)[:, None] + squared_norms(Y)
        sizes = abs(X) @ abs(Y).T
        return dense(sizes)


class DirectEvaluator(ProfileEvaluator):
    """Evaluates a `DistanceKernel` so that every distance has a small relative error, in double precision only.

    Each distance whose expanded square has cancelled is computed again, from the differences of the two rows.
    """

    def __init__(self, kernel: ProfileKernel) -> None:
        super().__init__(kernel)
        self.fused = False

    def shared_block(self, left: Any, right: Any, out: Array) -> Array:
        with np.errstate(all="ignore"):
            super().shared_block(left, right, out)
        if isinstance(left, np.ndarray):
            loops.redo_dense(left, np.ascontiguousarray(right.T), out)
        else:
            loops.redo_sparse(*_features_and_norms(left), *_features_and_norms(right.T.tocsr()), out)
        return out

    def value_error(self, dtype: Precision, terms: int, x_norm: float, y_norm: float) -> tuple[float, float]:
        largest, error = super().value_error(np.float64, terms, x_norm, y_norm)
        return largest, error if dtype is np.float64 else np.inf

    def _largest_terms(self, squared_distances: Array, x_norm: float, y_norm: float) -> Array:
        return MOST_CANCELLATION * squared_distances

    def _terms(self, X: Rows, Y: Rows, products: Array) -> Array:
        norms = super()._terms(X, Y, products)
        return np.where(MOST_CANCELLATION * products > norms, norms, products)


def csr_parts(matrix: Any) -> tuple[Array, Array, Array]:
    """Return the starts, columns and values of a CSR matrix, in the types that compiled code takes."""
    return matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32, copy=False), matrix.data


def _features_and_norms(operand: Any) -> tuple[tuple[Array, Array, Array], Array]:
    """Split a sparse operand into its features, with sorted indices, and the squared norm of each row."""
    features = operand[:, :-2]
    features.sort_indices()
    return csr_parts(features), operand[:, -2:].toarray().prod(axis=1)
