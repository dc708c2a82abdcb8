"""Trained machines that predict together, sharing their support vectors."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import cached_property, partial
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

from mcframe.arrays import Array, Precision, Rows
from mcframe.engine import panels
from mcframe.engine.checked import checked_sums
from mcframe.engine.evaluator import Evaluator, ProfileEvaluator, evaluator_for
from mcframe.engine.frame import Frame, squared_norms
from mcframe.engine.memory import scratch
from mcframe.engine.rounding import sum_error, terms_of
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
        """What computes the kernel values: by the expanded square only if that is exact enough at any row."""
        evaluator = evaluator_for(self.kernel)
        reach = self._magnitudes[0]
        cancels = isinstance(evaluator, ProfileEvaluator) and evaluator.cancels(
            terms_of(self.vectors), 4 * reach, reach
        )
        return evaluator.exact() if cancels else evaluator

    @cached_property
    def _magnitudes(self) -> tuple[float, Array, Array]:
        """The largest ‖vector‖²; each machine's Σ |coefficient|; and the same weighted by ‖vector‖ / the largest."""
        with np.errstate(all="ignore"):
            norms = squared_norms(self.vectors)
            reach, magnitudes = float(norms.max(initial=0)), abs(self.coefficients)
            # Part of the error of a distance does not shrink with the vector's norm.
            weights = np.fmax(np.sqrt(norms / reach), 0.1)
        return reach, magnitudes @ np.ones(norms.size), magnitudes @ weights

    def rounding(self, placed: Rows, dtype: Precision) -> Array:
        """For each machine, a bound on the error of its decision value at any of these rows."""
        own_reach, totals, weighted = self._magnitudes
        if isinstance(self.evaluator, ProfileEvaluator):
            with np.errstate(over="ignore"):  # Rounding the reach up to a power of two lets batches share a bound.
                reach = float(np.exp2(np.ceil(np.log2(squared_norms(placed).max() + 1e-300))))
            bound = partial(self.evaluator.value_error, dtype, terms_of(self.vectors), reach, own_reach)
            largest, error = self._once(("error", reach), dtype, bound)
        elif dtype is np.float32:
            return np.full(len(self), np.inf)
        elif self.kernel.precomputed or not self.support.size:
            largest, error = float(np.abs(placed).max()), 0.0
        else:
            largest, error = (
                self._once("largest", dtype, lambda: np.abs(self.evaluator.diagonal(self.vectors)).max()),
                0,
            )
        with np.errstate(invalid="ignore"):
            bounds = error * weighted + sum_error(dtype) * (largest * totals + np.abs(self.biases))
        return np.nan_to_num(bounds, nan=np.inf, posinf=np.inf)

    def row_rounding(self, placed: Rows) -> Array:
        """For each row, a bound on the error of any decision value in double precision. It is tight, and slow."""
        errors = checked_sums(self.evaluator, placed, self.vectors, self.coefficients.T.tocsr())[1]
        return (errors + sum_error(np.float64) * np.abs(self.biases)).max(axis=1)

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
        return self.evaluator.fused and not self.frame.sparse and self.vectors.shape[1] <= panels.NARROW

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
        if self.evaluator.fused and not self.frame.sparse:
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
