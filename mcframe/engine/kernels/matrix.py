"""The kernel matrix of a training set: its rows as a kernel sees them, and what is known before a block is computed."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from mcframe.engine.kernels.evaluator import (
    SINGLE_TOLERANCE,
    Evaluator,
    MappedEvaluator,
    empty_block,
    overflow_error,
    sum_error,
    terms_of,
    unit_roundoff,
)
from mcframe.engine.kernels.packed import Grid, PackedEvaluator
from mcframe.engine.kernels.profiles import ProfileEvaluator
from mcframe.engine.kernels.transform import RowTransform, squared_norms
from mcframe.runtime.arrays import Array, Precision, Rows

#: Smaller training sets gain nothing from single precision.
_SINGLE_FROM_ROWS = 256


@dataclass(eq=False)
class KernelRows:
    """Transformed training rows. A search over a kernel's parameters reuses one of these for every setting."""

    transform: RowTransform
    #: The rows after the transform. For a precomputed kernel it is the square matrix of kernel values.
    X: Rows
    #: For a precomputed kernel, where each training row is in `X`.
    positions: Array | None = None
    #: The whole matrix of products or kernel values, if one is stored, and a key that says which of those it holds.
    stored: tuple[object, Array] | None = None
    #: All the rows as a left operand, by whether it is for distances and by precision.
    _operands: dict[tuple[bool, Precision], Any] = field(default_factory=dict)
    #: The same for the last kernel that maps its rows, by precision.
    _mapped: tuple[Evaluator, dict[Precision, Array]] | None = None

    @property
    def is_sparse(self) -> bool:
        """Whether `X` is a CSR matrix."""
        return bool(sparse.issparse(self.X))

    @cached_property
    def max_squared_norm(self) -> float:
        """The largest ‖x‖², on which the rounding errors depend."""
        with np.errstate(over="ignore"):
            return float(squared_norms(self.X).max())

    @cached_property
    def grid(self) -> Grid | None:
        """The grid on which all the dense rows lie, if there is one."""
        grid = Grid.of(self.X, self.max_squared_norm) if len(self.X) >= _SINGLE_FROM_ROWS else None
        if grid is None or (operand := grid.operand(self.X)) is None:
            return None
        self._operands[True, np.float32] = operand
        return grid

    def left(self, evaluator: Evaluator, dtype: Precision) -> Any:
        """Return all the rows as a left operand of the evaluator."""
        if isinstance(evaluator, MappedEvaluator):
            if (mapped := self._mapped) is None or mapped[0] is not evaluator:
                mapped = self._mapped = evaluator, {np.float64: evaluator.left(self.X, np.float64)}
            if dtype not in mapped[1]:
                mapped[1][dtype] = mapped[1][np.float64].astype(dtype)
            return mapped[1][dtype]
        if not isinstance(evaluator, ProfileEvaluator):
            return self.X
        if (key := (evaluator.distance, dtype)) not in self._operands:
            self._operands[key] = evaluator.left(self.X, dtype)
        return self._operands[key]

    def take(self, evaluator: Evaluator, rows: Array | slice, dtype: Precision) -> Any:
        """Return some of the rows as a left operand of the evaluator."""
        if isinstance(evaluator, PackedEvaluator) and dtype is np.float64:  # Mostly a few rows are checked in it.
            return evaluator.left(self.X[rows], dtype)
        left = self.left(evaluator, dtype)
        return left.take(rows, axis=0) if isinstance(left, np.ndarray) and isinstance(rows, np.ndarray) else left[rows]

    def right(self, evaluator: Evaluator, rows: Array | slice, dtype: Precision) -> Any:
        """Return some of the rows as a right operand of the evaluator."""
        if isinstance(evaluator, MappedEvaluator) or (isinstance(evaluator, ProfileEvaluator) and not self.is_sparse):
            return evaluator.as_right_operand(self.take(evaluator, rows, dtype))
        return evaluator.right(self.X[rows], dtype)


@dataclass(frozen=True, eq=False)
class KernelMatrix:
    """One kernel on one set of training rows: its diagonal, its scale and its rounding errors."""

    evaluator: Evaluator
    rows: KernelRows
    #: The bytes that kernel values may take.
    budget: int
    diagonal: Array
    #: About the largest magnitude of any value.
    largest: float
    #: The largest error of a value in single precision, or infinity where single precision is not offered.
    single_rounding: float
    #: The largest error of a sum of values in double precision, for coefficients whose magnitudes sum to 1.
    double_rounding: float

    @classmethod
    def of(cls, evaluator: Evaluator, rows: KernelRows, budget: int) -> "KernelMatrix":
        """Measure the matrix, and refuse a kernel whose values overflow."""
        kernel = evaluator.kernel
        with np.errstate(all="ignore"):
            diagonal = np.diagonal(rows.X)[rows.positions] if kernel.precomputed else evaluator.diagonal(rows.X)
            largest, single, double = _scale_and_errors(evaluator, rows, diagonal)
        if not (np.isfinite(diagonal).all() and largest < 1e290):
            raise overflow_error(kernel)
        middle = (diagonal.size - 1) // 2
        typical = np.partition(diagonal, middle)[middle] if kernel.positive_definite else largest
        offered = diagonal.size >= _SINGLE_FROM_ROWS and single <= SINGLE_TOLERANCE * typical
        double += sum_error(np.float64) * largest
        return cls(evaluator, rows, budget, diagonal, largest, single if offered else np.inf, double)

    @property
    def store_type(self) -> Precision:
        """The precision in which values are stored."""
        return np.float32 if np.isfinite(self.single_rounding) else np.float64

    @property
    def cache_rows(self) -> int:
        """The side of the largest square block that one solver may hold."""
        return math.isqrt(self.budget // 32)


def _scale_and_errors(evaluator: Evaluator, rows: KernelRows, diagonal: Array) -> tuple[float, float, float]:
    """Return the largest value, and the largest error of a value in single and in double precision."""
    if isinstance(evaluator, ProfileEvaluator):
        norm, terms = rows.max_squared_norm, terms_of(rows.X)
        evaluator.check_compiled_profile(norm)
        largest, double = evaluator.value_error(np.float64, terms, norm, norm)
        single = (
            evaluator.value_error(np.float32, terms, norm, norm)[1] if diagonal.size >= _SINGLE_FROM_ROWS else np.inf
        )
        return largest, single + 2 * unit_roundoff(np.float32) * largest, double
    # Any other kernel's own values count as exact, and lose only what storing them loses.
    largest = float(np.abs(diagonal).max())
    if evaluator.kernel.precomputed:
        return largest, np.inf, 0.0
    if isinstance(evaluator, MappedEvaluator):
        return largest, evaluator.kernel.single_rounding(rows.left(evaluator, np.float64)), 0.0
    sample = rows.X[:: max(1, diagonal.size // 32)]
    largest = float(np.maximum(largest, np.abs(evaluator.block(sample, sample, empty_block(sample, sample))).max()))
    return largest, unit_roundoff(np.float32) * largest if 1e-20 < largest < 1e20 else np.inf, 0.0
