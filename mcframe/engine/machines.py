"""Trained machines that predict together, sharing their support vectors."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

from mcframe.arrays import Array, Precision, Rows
from mcframe.engine import panels
from mcframe.engine.evaluator import SINGLE_ROUNDING, Evaluator, ProfileEvaluator, evaluator_for
from mcframe.engine.frame import Frame, squared_norms
from mcframe.engine.memory import scratch
from mcframe.engine.strips import add_all_strips, add_strip, cut_strips
from mcframe.engine.threads import checkpoint
from mcframe.interfaces.classifier import Machine
from mcframe.interfaces.kernel import Kernel

#: With fewer rows, most lanes of a panel would be empty.
_PANELS_FROM_ROWS = 3


@dataclass(frozen=True, eq=False)
class PlainMachines:
    """Machines that are known only through their ``decision_function``."""

    machines: list[Machine]

    def __len__(self) -> int:
        return len(self.machines)


@dataclass(frozen=True, eq=False)
class KernelMachines:
    """Machines f(x) = Σ coefficient · k(x, vector) + bias over one set of support vectors."""

    kernel: Kernel
    frame: Frame
    #: The support vectors, placed in the frame and sorted by class.
    vectors: Rows
    #: Where each vector is among the rows that the user gave.
    support: Array
    #: Class c has the vectors from ``starts[c]`` up to ``starts[c + 1]``.
    starts: Array
    #: A CSR matrix, one row a machine and one column a vector.
    coefficients: Any
    biases: Array

    def __post_init__(self) -> None:
        self.coefficients.sum_duplicates()  # Or SciPy would sort it in place later, while threads read it.

    def __len__(self) -> int:
        return self.biases.size

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @cached_property
    def _prepared(self) -> dict[Any, Any]:
        return {}

    @cached_property
    def evaluator(self) -> Evaluator:
        """What computes the kernel values."""
        return evaluator_for(self.kernel)

    @cached_property
    def _magnitudes(self) -> tuple[float, float, float]:
        """The largest ‖vector‖², and the largest sum and Euclidean norm of a machine's coefficients."""
        sums = abs(self.coefficients).sum(axis=1)
        reach = squared_norms(self.vectors).max(initial=0)
        return float(reach), float(sums.max()), float(squared_norms(self.coefficients).max() ** 0.5)

    def rounding(self, placed: Rows) -> float:
        """A bound on the error of a decision value for these rows in single precision."""
        if not isinstance(self.evaluator, ProfileEvaluator):
            return np.inf
        reach, total, norm = self._magnitudes
        terms = placed.nnz // placed.shape[0] if self.frame.sparse else placed.shape[1]
        largest, error = self.evaluator.single_precision(max(reach, squared_norms(placed).max()), terms)
        # A running sum rounds at every term, and under a wide kernel it grows to half the total before it cancels.
        return error * norm + 8 * SINGLE_ROUNDING * largest * total

    def _once(self, what: Any, dtype: Precision, make: Callable[[], Any]) -> Any:
        if (what, dtype) not in self._prepared:
            self._prepared[what, dtype] = make()
        return self._prepared[what, dtype]

    def _left(self, dtype: Precision) -> Any:
        return self._once("left", dtype, lambda: np.ascontiguousarray(self.evaluator.left(self.vectors, dtype)))

    def _right(self, dtype: Precision) -> Any:
        return self._once("right", dtype, lambda: self.evaluator.right(self.vectors, dtype))

    def _matrix(self, dtype: Precision) -> tuple[Array, Array, Array]:
        own = self.coefficients
        return self._once(
            "matrix", dtype, lambda: (own.indptr.astype(np.int64), own.indices.astype(np.int64), own.data.astype(dtype))
        )

    def _terms(self, dtype: Precision) -> panels.Terms:
        starts, vectors, weights = self._matrix(dtype)
        owners = np.repeat(np.arange(len(self)), np.diff(starts))
        return panels.arrange_terms(owners, vectors, weights, self.support.size)

    @cached_property
    def by_panels(self) -> bool:
        """Whether many rows are best evaluated by `panels`."""
        compiled = isinstance(self.evaluator, ProfileEvaluator) and self.evaluator.function is not None
        return compiled and not self.frame.sparse and self.vectors.shape[1] <= panels.NARROW

    def asked(self, left: Array, rows: Array, machines: Array) -> Array:
        """Where `by_panels`: the value of ``machines[k]`` at ``left[rows[k]]``, from its own vectors alone."""
        dtype = left.dtype.type
        sums = panels.asked_sums(
            left, rows, machines, self._left(dtype), self._matrix(dtype), self.evaluator.form(dtype)
        )
        return sums + self.biases[machines]

    def decisions(self, placed: Rows, dtype: Precision) -> Array:
        """The value of every machine at every row, one row of the result for each machine."""
        left, form, n_rows = self.evaluator.left(placed, dtype), self.evaluator.form(dtype), placed.shape[0]
        out = np.empty((len(self), n_rows), dtype)
        if self.by_panels and n_rows >= _PANELS_FROM_ROWS:
            terms, every = self._once("terms", dtype, lambda: self._terms(dtype)), np.arange(self.support.size)
            panels.all_sums(left, np.arange(n_rows), self._left(dtype), every, terms, self.biases, form, out)
            return out
        strips = self._once(
            "strips", dtype, lambda: cut_strips(self.coefficients, self.starts, self.frame.sparse, dtype)
        )
        out[:] = self.biases[:, None]
        if form.profile and not self.frame.sparse:
            buffer = scratch("tile", (n_rows * (strips.widest + len(self)),), dtype)
            add_all_strips(left, self._right(dtype).T, strips, form, buffer, out)
            return out
        for s, (start, stop) in enumerate(itertools.pairwise(strips.edges)):
            checkpoint()
            right = self._once(s, dtype, lambda a=start, b=stop: self.evaluator.right(self.vectors[a:b], dtype))  # type: ignore[misc]
            tile = self.evaluator.block(left, right, scratch("tile", (n_rows, stop - start), dtype))
            add_strip(tile, strips, s, scratch("sums", (len(self) * n_rows,), dtype), out)
        return out

    def kernel_values(self, placed: Rows, dtype: Precision) -> Array:
        """The kernel values of the rows against every support vector, in this thread's scratch buffer."""
        out = scratch("kernel values", (placed.shape[0], self.support.size), dtype)
        left, step = self.evaluator.left(placed, dtype), 32 if placed.shape[1] <= 64 else 512
        for i in range(0, placed.shape[0] if out.size else 0, step):
            self.evaluator.block(left[i : i + step], self._right(dtype), out[i : i + step])
        return out

    def against(self, dtype: Precision) -> Array:
        """For pair machines: the coefficient of each vector (a column) in its match against each class."""
        if ("against", dtype) not in self._prepared:
            n_classes, entries = self.starts.size - 1, sparse.coo_array(self.coefficients)
            first, second = np.triu_indices(n_classes, 1)
            own = np.searchsorted(self.starts, entries.col, side="right") - 1
            table = np.zeros((n_classes, self.support.size), dtype)
            table[(first + second)[entries.row] - own, entries.col] = entries.data
            self._prepared["against", dtype] = table
        return self._prepared["against", dtype]


Machines: TypeAlias = KernelMachines | PlainMachines
