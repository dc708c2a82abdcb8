"""The gradient during one solve, and how far single precision can be trusted with it."""

from typing import Any

import numpy as np

import mcframe

#: The fraction of the tolerance that the error of single precision may take.
ROUNDING_FRACTION = 0.2
#: The free rows on which an error is measured.
SAMPLE_ROWS = 24
#: After so many steps the error is measured, whatever the estimate says.
_LONG_RUN = 100_000
#: The bound on a kernel value's error is about this many times the typical error of the worst rows.
_TYPICAL = 6


def precision_for(gram: mcframe.Gram, tol: float) -> type:
    """Return the precision in which a solve begins."""
    return np.float32 if np.isfinite(gram.rounding) and tol >= 1e-4 else np.float64


def estimate_error(gram: mcframe.Gram, total: Any, squares: Any, steepest: Any, updates: Any) -> Any:
    """Estimate the gradient's error in single precision, for one problem or for arrays of them.

    α has moved by ``total`` in sum and by ``squares`` in sum of squares, in so many ``updates`` of a gradient whose
    largest magnitude is ``steepest``. The terms are the error of the kernel values, of their sum, and of the updates.
    """
    return _typical_error(gram) * squares**0.5 + 2.0**-24 * (gram.largest * total + steepest * updates**0.5)


def sample_clears(gram: mcframe.Gram, measured: Any, farthest: Any, allowed: float) -> Any:
    """Say whether the error that was ``measured`` on a sample shows that no row's is over what is allowed.

    A sample can miss the one row whose value against the α that moved ``farthest`` is far off. It takes arrays too.
    """
    return (_typical_error(gram) * farthest <= allowed) & (measured <= allowed / 2)


def _typical_error(gram: mcframe.Gram) -> float:
    return max(gram.rounding / _TYPICAL, 2.0**-24 * gram.largest)


class Gradient:
    """Qα − 1 in `values`. It moves by sums in `dtype`, whose error grows with the distance that α has moved."""

    def __init__(self, problem: mcframe.DualProblem, dtype: type, start: np.ndarray | None) -> None:
        self.problem, self.dtype = problem, dtype
        #: The α and the count of steps from which errors have built up.
        self.origin, self.first_step = np.zeros(problem.upper.size), 0
        #: Whether `start_again` has been called, so that some rows may be less exact than others.
        self.refined = False
        if start is None or not start.any():
            self.values = np.full(problem.upper.size, -1.0)
        else:
            known = problem.known_gradient(start)
            self.values = self.from_scratch(start, None, dtype) if known is None else known.copy()

    def from_scratch(self, alpha: np.ndarray, rows: np.ndarray | None, dtype: type) -> np.ndarray:
        """Compute the gradient at these rows, or at all."""
        support = np.flatnonzero(alpha)
        return self.problem.multiply(support, alpha[support], rows, dtype) - 1

    def go_double(self, alpha: np.ndarray) -> None:
        """Compute all of it again, and from now on, in double precision."""
        self.dtype, self.refined = np.float64, False
        self.values = self.from_scratch(alpha, None, self.dtype)

    def go_exact(self, alpha: np.ndarray) -> np.ndarray:
        """As `go_double`, by the most exact route. Return a bound on the error at each row."""
        self.dtype, self.refined = np.float64, False
        self.values, error = self.problem.checked_gradient(alpha)
        return error

    def start_again(self, alpha: np.ndarray, steps: int) -> None:
        """Count errors from here on. The caller corrects the earlier ones, at every row where they matter."""
        self.origin, self.first_step, self.refined = alpha.copy(), steps, True

    def move(self, rows: np.ndarray, changed: np.ndarray, change: np.ndarray) -> None:
        """Follow a change of α at rows that took no part in it."""
        self.values[rows] += self.problem.multiply(changed, change, rows, self.dtype)

    def excess_error(self, alpha: np.ndarray, steps: int, allowed: float) -> float:
        """Return 0 if the error is within what is allowed, and else a generous bound on it."""
        if self.dtype is np.float64:
            return 0.0
        gram, steps = self.problem.gram, steps - self.first_step
        total, squares, steepest, farthest = _extent(alpha, self.origin, self.values)
        estimate = estimate_error(gram, total, squares, steepest, steps * self.problem.n_groups)
        if estimate <= allowed and steps < _LONG_RUN:
            return 0.0
        # That estimate assumes the worst row throughout, so measure the real error on a sample.
        free = np.flatnonzero((alpha > 0) & (alpha < self.problem.upper))
        rows = free if self.refined or free.size >= SAMPLE_ROWS else np.flatnonzero(alpha)
        rows = rows[:: max(1, rows.size // SAMPLE_ROWS)]
        measured = np.abs(self.from_scratch(alpha, rows, np.float64) - self.values[rows]).max(initial=0)
        if sample_clears(gram, measured, farthest, allowed):
            return 0.0
        return float(max(4 * estimate, 16 * measured))


@mcframe.compiled
def _extent(alpha: np.ndarray, origin: np.ndarray, gradient: np.ndarray) -> tuple[float, float, float, float]:
    """Return the sum and the sum of squares of α's moves, the gradient's largest magnitude, and the longest move."""
    total = squares = steepest = farthest = 0.0
    for t in range(alpha.size):
        moved = abs(alpha[t] - origin[t])
        total, squares = total + moved, squares + moved * moved
        steepest, farthest = max(steepest, abs(gradient[t])), max(farthest, moved)
    return total, squares, steepest, farthest
