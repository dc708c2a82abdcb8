"""The routes from kernel machines and new rows to decision values, and the bounds on their rounding errors.

Machines that share all their vectors are one dense product. Of the others, with few features and a compiled kernel
rows go by `panels`. Otherwise all machines are evaluated by `strips`, and
chosen machines by summing over one block of all the kernel values, since a matrix product beats picking values out.
"""

import itertools
import math
import weakref
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from mcframe.engine.kernels import panels
from mcframe.engine.kernels.evaluator import Evaluator, checked_sums, sum_error, terms_of
from mcframe.engine.kernels.packed import Grid, PackedEvaluator, suits_panels
from mcframe.engine.kernels.profiles import ProfileEvaluator, evaluator_for
from mcframe.engine.kernels.transform import RowTransform, squared_norms
from mcframe.engine.prediction import sums
from mcframe.engine.prediction.guard import ErrorBounds
from mcframe.engine.prediction.machines import KernelMachines
from mcframe.plugin.kernel import MappedKernel
from mcframe.runtime.arrays import Array, Precision, Rows, for_compiled
from mcframe.runtime.memory import scratch
from mcframe.runtime.threads import raise_if_cancelled

#: With fewer rows, most lanes of a panel would be empty.
_PANELS_FROM_ROWS = 3
#: Single precision is not worth trying when a machine may be off by more than this on average, or the worst by this.
_USEFUL_SINGLE, _WORST_SINGLE = 0.04, 0.3
#: Fewer rows would not repay putting the vectors on a grid.
_GRID_FROM_ROWS = 200
#: A job is small up to so many vectors, and so many terms in all its sums. Preparing a route would take longer than it.
_SMALL_VECTORS, _SMALL_TERMS = 1024, 2**16

_prepared: "weakref.WeakKeyDictionary[KernelMachines, KernelRoutes]" = weakref.WeakKeyDictionary()


def routes_of(machines: KernelMachines) -> "KernelRoutes":
    """Return the routes of some machines. They are kept for as long as the machines live, and outside them."""
    routes = _prepared.get(machines)
    if routes is None:
        routes = _prepared[machines] = KernelRoutes(machines)
    return routes


class KernelRoutes:
    """What evaluating one set of kernel machines needs, in either precision."""

    def __init__(self, machines: KernelMachines) -> None:
        self._vectors, self._coefficients, self._biases = machines.vectors, machines.coefficients, machines.biases
        self._machines = weakref.ref(machines)
        centre = np.zeros(1) if machines.centre is None else machines.centre
        self.transform = RowTransform(centre, sparse.issparse(machines.vectors))
        with np.errstate(over="ignore"):
            self._norms = squared_norms(machines.vectors)
        self._max_norm, self._terms = float(self._norms.max(initial=0)), terms_of(machines.vectors)
        #: The bounds of a profile kernel, by the precision and by the binary exponent of a batch's largest ‖x‖².
        self._bounds: dict[tuple[Precision, int], ErrorBounds] = {}
        #: In double precision, all rows up to about twice the vectors' norm share one bound.
        self._near = _exponent(4 * self._max_norm)
        self.evaluator = evaluator_for(machines.kernel)
        if isinstance(self.evaluator, ProfileEvaluator):
            # A row beyond that is far from all the vectors, so its distances do not cancel.
            errors = self.evaluator.value_error(np.float64, self._terms, 2.0**self._near, self._max_norm)
            if self.evaluator.cancels(*errors):
                self.evaluator = self.evaluator.most_exact()
            else:
                self._bounds[np.float64, self._near] = self._machine_bounds(np.float64, *errors)
        #: Whether many rows are best evaluated by panels.
        self.by_panels = self.evaluator.fused and not self.transform.sparse and self._terms <= panels.NARROW
        self.by_panels &= not _is_dense(machines)
        self._routes = {
            dtype: Route(machines, self.evaluator, self.by_panels, dtype) for dtype in (np.float32, np.float64)
        }

    def __getitem__(self, dtype: Precision) -> "Route":
        return self._routes[dtype]

    def quickest(self, X: Rows, allow_single: bool) -> tuple["Route", ErrorBounds]:
        """Return the quickest route whose errors are small at these transformed rows, and their bounds."""
        is_small = allow_single and (single := self.rounding(X, np.float32)).largest < _WORST_SINGLE
        if not (is_small and single.by_machine.mean() < _USEFUL_SINGLE):
            return self[np.float64], self.rounding(X, np.float64)
        is_worth = X.shape[0] >= _GRID_FROM_ROWS or "_on_grid" in vars(self)
        if is_worth and self._on_grid and self._on_grid.evaluator.left(X, np.float32) is not None:
            return self._on_grid, single
        return self[np.float32], single

    @cached_property
    def _on_grid(self) -> "Route | None":
        """The route by integers, if the vectors lie on a grid."""
        evaluator, machines = self.evaluator, self._machines()
        if not (
            isinstance(evaluator, ProfileEvaluator) and evaluator.distance and suits_panels(evaluator, self._vectors)
        ):
            return None
        if machines is None or (grid := Grid.of(self._vectors, self._max_norm)) is None:
            return None
        route = Route(machines, PackedEvaluator(evaluator.kernel, grid), False, np.float32)
        return route if route.vectors_operand is not None else None

    def rounding(self, X: Rows, dtype: Precision) -> ErrorBounds:
        """Bound the error of each machine's decision value at any of these transformed rows."""
        if not isinstance(self.evaluator, ProfileEvaluator) and dtype is np.float32:
            if not (isinstance(kernel := self.evaluator.kernel, MappedKernel) and self._vector_rounding < np.inf):
                return self._machine_bounds(dtype, np.inf, np.inf)
            error = max(self._vector_rounding, kernel.single_rounding(kernel.mapped(X)))
            return self._machine_bounds(dtype, self._largest_diagonal, error)
        if not isinstance(self.evaluator, ProfileEvaluator):
            largest = (
                float(squared_norms(X).max()) ** 0.5 if self.evaluator.kernel.precomputed else self._largest_diagonal
            )
            return self._machine_bounds(dtype, largest, 0.0)
        # Rounding the norm up to a power of two lets batches share their bounds.
        exponent = _exponent(squared_norms(X).max())
        exponent = max(exponent, self._near) if dtype is np.float64 else exponent
        if (dtype, exponent) not in self._bounds:
            largest, error = self.evaluator.value_error(dtype, self._terms, 2.0**exponent, self._max_norm)
            self._bounds[dtype, exponent] = self._machine_bounds(dtype, largest, error)
        return self._bounds[dtype, exponent]

    def row_rounding(self, X: Rows) -> ErrorBounds:
        """Bound the error of any decision value at each row, in double precision. It is tight, and slow."""
        errors = checked_sums(self.evaluator, X, self._vectors, self._coefficients.T.tocsr())[1]
        return ErrorBounds.of_rows(
            (errors + sum_error(np.float64) * np.abs(self._biases)).max(axis=1), self._biases.size
        )

    def _machine_bounds(self, dtype: Precision, largest: float, error: float) -> ErrorBounds:
        """Add the errors of the kernel values, each at most ``error``, to those of summing values up to ``largest``."""
        if not (math.isfinite(error) and math.isfinite(largest)):
            return ErrorBounds.of_machines(np.full(self._biases.size, np.inf))
        exposure = (
            self._exposure if dtype is np.float32 and isinstance(self.evaluator, ProfileEvaluator) else self._totals
        )
        return ErrorBounds.of_machines(
            error * exposure + sum_error(dtype) * (largest * self._totals + np.abs(self._biases))
        )

    @cached_property
    def _vector_rounding(self) -> float:
        kernel = self.evaluator.kernel
        assert isinstance(kernel, MappedKernel)
        return kernel.single_rounding(kernel.mapped(self._vectors)) if self._norms.size else np.inf

    @cached_property
    def _largest_diagonal(self) -> float:
        return float(np.abs(self.evaluator.diagonal(self._vectors.copy())).max()) if self._norms.size else 0.0

    def _by_machine(self, entries: Array) -> Array:
        """Sum one number for each stored coefficient, by machine."""
        starts = self._coefficients.indptr
        return np.bincount(np.arange(starts.size - 1).repeat(starts[1:] - starts[:-1]), entries, starts.size - 1)

    @cached_property
    def _totals(self) -> Array:
        """Each machine's Σ |coefficient|."""
        return self._by_machine(np.abs(self._coefficients.data))

    @cached_property
    def _exposure(self) -> Array:
        """For each machine, the most by which its sum multiplies the largest error of a kernel value.

        The roundings at different vectors are independent, so they add as squares, with a factor of 2 to spare.
        Copies and near copies of a vector round alike, so theirs add in full. A projection shows which those are.
        """
        direction = np.sin(np.arange(1.0, self._vectors.shape[1] + 1) ** 2)
        cells = np.floor(self._vectors @ direction * (2**18 / math.sqrt(self._max_norm * (direction @ direction))))
        _, cell, copies = np.unique(cells, return_inverse=True, return_counts=True)
        # A short vector has a smaller error, though part of the error of a distance does not shrink with it.
        weights = copies[cell] * np.maximum(self._norms / self._max_norm, 0.01)
        squares = self._by_machine(self._coefficients.data**2 * weights[self._coefficients.indices])
        return np.minimum(self._totals, 2 * np.sqrt(squares))


def _is_dense(machines: KernelMachines) -> bool:
    """Say whether several machines each use nearly all of some vectors that were chosen for them all."""
    shape = machines.coefficients.shape
    return machines.support is None and shape[0] > 2 and machines.coefficients.nnz > 0.9 * shape[0] * shape[1]


def _exponent(squared_norm: float) -> int:
    """Return the exponent of the next power of two."""
    return math.frexp(min(squared_norm, 1e300))[1]


class Route:
    """Evaluates some kernel machines in one precision. Each form of their arrays is prepared on first use."""

    def __init__(self, machines: KernelMachines, evaluator: Evaluator, by_panels: bool, dtype: Precision) -> None:
        self.evaluator, self.dtype, self._by_panels = evaluator, dtype, by_panels
        # Compiled code would be compiled again for read-only arrays, so it is given copies.
        self._vectors = machines.vectors
        self._coefficients = machines.coefficients
        self._biases = machines.biases.copy()
        self._n_vectors, self._is_dense = machines.vectors.shape[0], _is_dense(machines)
        starts = machines.class_starts
        self._class_starts = np.array([0, self._n_vectors] if starts is None else starts, np.int64)

    def is_small(self, n_rows: int) -> bool:
        """Say whether all the machines are best evaluated at so many rows by two plain products."""
        return self._n_vectors <= _SMALL_VECTORS and self._coefficients.data.size * n_rows <= _SMALL_TERMS

    def decisions(self, X: Rows) -> Array:
        """Return the value of every machine at every transformed row, as machines × rows."""
        dtype, n_rows, n_machines = self.dtype, X.shape[0], self._biases.size
        if self._is_dense:
            values = self.kernel_values(X, scratch("dense values", (n_rows, self._n_vectors), dtype))
            return (values @ self._dense.T + self._biases.astype(dtype)).T
        if self.is_small(n_rows):
            values = self.kernel_values(X, np.empty((n_rows, self._n_vectors), dtype))
            return self._coefficients @ values.T + self._biases[:, None]
        left, kernel = self.evaluator.left(X, dtype), self.evaluator.compiled(dtype)
        out = np.empty((n_machines, n_rows), dtype)
        if self._by_panels and n_rows >= _PANELS_FROM_ROWS:
            every = np.arange(self._n_vectors)
            panels.all_sums(
                left, np.arange(n_rows), self.vectors_operand, every, self._terms, self._biases, kernel, out
            )
            return out
        out[:] = self._biases[:, None]
        if self.evaluator.fused and not sparse.issparse(X) and left.dtype == dtype:
            buffer = scratch("strip", (n_rows * (self._strips.widest + n_machines),), dtype)
            sums.add_all_strips(left, self._right.T, self._strips, kernel, buffer, out)
            return out
        for number, (right, width) in enumerate(self._strip_operands):
            raise_if_cancelled()
            tile = self.evaluator.block(left, right, scratch("strip", (n_rows, width), dtype))
            sums.add_strip(tile, self._strips, number, scratch("strip sums", (n_machines * n_rows,), dtype), out)
        return out

    def decisions_by_panels(self, left: Array, rows: Array, machines: Array) -> Array:
        """Return the value of ``machines[k]`` at ``left[rows[k]]``, from that machine's own vectors alone."""
        kernel = self.evaluator.compiled(self.dtype)
        return (
            panels.chosen_sums(left, rows, machines, self.vectors_operand, self._csr, kernel) + self._biases[machines]
        )

    def kernel_values(self, X: Rows, out: Array) -> Array:
        """Fill ``out`` with the kernel values of transformed rows against every vector."""
        left = self.evaluator.left(X, self.dtype)
        step = max(32, 2**16 // max(1, self._n_vectors)) if X.shape[1] <= panels.NARROW else 512
        for i in range(0, X.shape[0] if out.size else 0, step):
            self.evaluator.block(left[i : i + step], self._right, out[i : i + step])
        return out

    def decisions_from(self, values: Array, rows: Array, machines: Array) -> Array:
        """Return the value of ``machines[k]`` at row ``rows[k]`` of the `kernel_values`."""
        if self._is_dense:
            return sums.dense_sums(values, self._dense, machines, rows) + self._biases[machines]
        if self.pair_table is None:
            return sums.machine_sums(values, self._csr, machines, rows) + self._biases[machines]
        return sums.pair_sums(values, self.pair_table, machines, rows) + self._biases[machines]

    @cached_property
    def _dense(self) -> Array:
        return self._coefficients.toarray().astype(self.dtype)

    @cached_property
    def vectors_operand(self) -> Any:
        """All the vectors as a left operand; or None, for an evaluator whose grid they are not on."""
        left = self.evaluator.left(self._vectors, self.dtype)
        return left if left is None else for_compiled(left)

    @cached_property
    def _right(self) -> Any:
        return self.evaluator.right(self._vectors.copy(), self.dtype)

    @cached_property
    def _csr(self) -> tuple[Array, Array, Array]:
        own = self._coefficients
        return own.indptr.astype(np.int64), own.indices.astype(np.int64), own.data.astype(self.dtype)

    @cached_property
    def _terms(self) -> panels.Terms:
        starts, vectors, weights = self._csr
        owners = np.repeat(np.arange(self._biases.size), np.diff(starts))
        return panels.arrange_terms(owners, vectors, weights, self._n_vectors)

    @cached_property
    def _strips(self) -> sums.Strips:
        return sums.cut_strips(self._coefficients, self._class_starts, sparse.issparse(self._vectors), self.dtype)

    @cached_property
    def _strip_operands(self) -> list[tuple[Any, int]]:
        spans = itertools.pairwise(self._strips.edges)
        return [(self.evaluator.right(self._vectors[a:b].copy(), self.dtype), b - a) for a, b in spans]

    @cached_property
    def pair_table(self) -> sums.PairTable | None:
        """The coefficients by pairs of classes, or None unless the machines are such pairs."""
        return sums.pair_table(self._csr, self._class_starts)
