"""The kernel matrix of a training set: what is known of it before any block is computed."""

import math
from dataclasses import dataclass

import numpy as np

from mcframe.engine.kernels.evaluator import Evaluator, empty_block, overflow_error
from mcframe.engine.kernels.precision import SINGLE_TOLERANCE, sum_error, terms_of, unit_roundoff
from mcframe.engine.kernels.profiles import ProfileEvaluator
from mcframe.engine.kernels.rows import KernelRows
from mcframe.runtime.arrays import Array, Precision

#: Smaller training sets gain nothing from single precision.
_SINGLE_FROM_ROWS = 256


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
            diagonal = np.diagonal(rows.X).copy() if kernel.precomputed else evaluator.diagonal(rows.X)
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
        return math.isqrt(self.budget // 64)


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
    sample = rows.X[:: max(1, diagonal.size // 32)]
    largest = float(np.maximum(largest, np.abs(evaluator.block(sample, sample, empty_block(sample, sample))).max()))
    return largest, unit_roundoff(np.float32) * largest if 1e-20 < largest < 1e20 else np.inf, 0.0
