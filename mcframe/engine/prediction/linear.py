"""The route from weights to decision values, for linear machines and for kernel machines with the linear kernel."""

import math
import weakref
from functools import cached_property

import numpy as np
from scipy import sparse

from mcframe.engine.kernels import loops
from mcframe.engine.kernels.evaluator import product_error
from mcframe.engine.kernels.profiles import csr_parts
from mcframe.engine.kernels.transform import RowTransform
from mcframe.engine.prediction.machines import KernelMachines, LinearMachines, Machines
from mcframe.runtime.arrays import Array, Rows

#: Above this bound for a whole batch, each row gets a bound of its own, or many rows would be in doubt.
_USEFUL_BOUND = 1e-7

_prepared: "weakref.WeakKeyDictionary[Machines, LinearRoute | None]" = weakref.WeakKeyDictionary()


def linear_route_of(machines: Machines) -> "LinearRoute | None":
    """Return the route of machines that are best evaluated by weights, or else None. It lives as long as they do."""
    if machines not in _prepared:
        _prepared[machines] = _build(machines)
    return _prepared[machines]


def _build(machines: Machines) -> "LinearRoute | None":
    if isinstance(machines, LinearMachines):
        return LinearRoute(machines, None)
    if not isinstance(machines, KernelMachines) or (machines.kernel.formula() or ("",))[0] != "linear":
        return None
    vectors, coefficients, is_sparse = machines.vectors, machines.coefficients, sparse.issparse(machines.vectors)
    if not is_sparse and len(machines) * vectors.shape[1] > vectors.size + coefficients.nnz:
        return None  # Many machines share a few long vectors, and would each have as many weights.
    transform = None if machines.centre is None else RowTransform(machines.centre, is_sparse)
    return LinearRoute(LinearMachines(coefficients @ vectors, machines.biases), transform)


class LinearRoute:
    """Evaluates weights in double precision, on rows that are first transformed as the training rows were."""

    def __init__(self, machines: LinearMachines, transform: RowTransform | None) -> None:
        self._weights, self._biases, self._transform = machines.weights, machines.biases, transform
        self.width, self._is_sparse = self._weights.shape[1], sparse.issparse(self._weights)

    def rows(self, X: Rows) -> Rows:
        """Return the rows in the form that the other methods take."""
        return X.astype(float, copy=False) if self._transform is None else self._transform.apply(X)

    def decisions(self, X: Rows) -> Array:
        """Return the value of every machine at every row, as rows × machines."""
        if self._is_sparse and sparse.issparse(X):
            values = np.empty((X.shape[0], self._biases.size))
            loops.sparse_product(csr_parts(X), self._parts, values)
        else:
            values = X @ self._by_feature
        values += self._biases
        return values

    def is_quicker_whole(self, X: Rows) -> bool:
        """Say whether one product for all the machines beats picking the weights of those that a rule asks for."""
        return sparse.issparse(X) or self._is_sparse or self._biases.size <= 1000

    def decisions_at(self, X: Array, rows: Array, machines: Array) -> Array:
        """Return the value of ``machines[k]`` at the dense row ``rows[k]``."""
        step, values = max(1, 2**18 // self.width), self._biases[machines]
        for part in (slice(start, start + step) for start in range(0, rows.size, step)):
            values[part] += np.einsum("ij,ij->i", X[rows[part]], self._by_machine[machines[part]])
        return values

    def rounding(self, X: Rows) -> Array | float:
        """Bound the error of any decision value: by one number, or if that would be large by one for each row."""
        cells, unit = X.data if sparse.issparse(X) else X, product_error(np.float64, self.width)
        largest, longest, bias = self._sizes
        bound = unit * (math.sqrt(np.vdot(cells, cells)) * longest + bias)
        return bound if bound < _USEFUL_BOUND else unit * (abs(X) @ largest + bias)

    @cached_property
    def _by_feature(self) -> Rows:
        """The weights with one row per feature, so that a sparse row reads whole rows of them."""
        return self._weights.T if self._is_sparse else np.array(self._weights.T, order="C")

    @cached_property
    def _parts(self) -> tuple[Array, Array, Array]:
        return csr_parts(self._by_feature)

    @cached_property
    def _by_machine(self) -> Array:
        return np.ascontiguousarray(self._weights)

    @cached_property
    def _sizes(self) -> tuple[Array, float, float]:
        """Each feature's largest weight, the length of that vector, and the largest bias."""
        if self._is_sparse:
            starts, values = self._weights.indptr, self._weights.data
            largest, used = np.zeros(self.width), np.flatnonzero(np.diff(starts))
            largest[used] = np.maximum.reduceat(np.abs(values), starts[used])
        else:
            largest = np.abs(self._weights).max(axis=0)
        return largest, math.sqrt(np.vdot(largest, largest)), float(np.abs(self._biases).max())
