"""The gradient during one solve, and how far single precision can be trusted with it."""

import numpy as np

import mcframe

#: The free rows on which an error is measured.
_SAMPLE = 24
#: After so many steps the error is measured, whatever the estimate says.
_LONG_RUN = 100_000


class Gradient:
    """Qα − 1 in `values`. It moves by sums in `dtype`, whose error grows with the distance that α has moved."""

    def __init__(self, problem: mcframe.DualProblem, dtype: type, start: np.ndarray | None) -> None:
        self.problem, self.dtype = problem, dtype
        #: The α and the count of steps from which errors have built up.
        self.origin: np.ndarray | float = 0.0
        self.first_step = 0
        if start is None:
            self.values = np.full(problem.upper.size, -1.0)
        else:
            known = problem.known_gradient(start)
            self.values = self.from_scratch(start, None, dtype) if known is None else known.copy()

    @property
    def refined(self) -> bool:
        """Whether `start_again` has been called, so that some rows may be less exact than others."""
        return isinstance(self.origin, np.ndarray)

    def from_scratch(self, alpha: np.ndarray, rows: np.ndarray | None, dtype: type) -> np.ndarray:
        """The gradient at these rows, or at all."""
        support = np.flatnonzero(alpha)
        return self.problem.multiply(support, alpha[support], rows, dtype) - 1

    def go_double(self, alpha: np.ndarray) -> None:
        """Compute all of it again, and from now on, in double precision."""
        self.dtype, self.origin = np.float64, 0.0
        self.values = self.from_scratch(alpha, None, self.dtype)

    def start_again(self, alpha: np.ndarray, steps: int) -> None:
        """Count errors from here on. The caller makes good the earlier ones, at every row where they matter."""
        self.origin, self.first_step = alpha.copy(), steps

    def move(self, rows: np.ndarray, changed: np.ndarray, change: np.ndarray) -> None:
        """Follow a change of α at rows that took no part in it."""
        self.values[rows] += self.problem.multiply(changed, change, rows, self.dtype)

    def excess_error(self, alpha: np.ndarray, steps: int, allowed: float) -> float:
        """0 if the error is within what is allowed; else a generous bound on it."""
        if self.dtype is np.float64:
            return 0.0
        gram, moved, steps = self.problem.gram, np.abs(alpha - self.origin), steps - self.first_step
        # The error of the kernel values, that of summing them, and that of each step's update.
        drift = np.abs(self.values).max() * (steps * self.problem.n_groups) ** 0.5
        estimate = gram.rounding * (moved @ moved) ** 0.5 + 2.0**-24 * (gram.largest * moved.sum() + drift)
        if estimate <= allowed and steps < _LONG_RUN:
            return 0.0
        # That estimate assumes the worst row throughout, so measure the real error on a sample.
        free = np.flatnonzero((alpha > 0) & (alpha < self.problem.upper))
        rows = free if self.refined or free.size >= _SAMPLE else np.flatnonzero(alpha)
        rows = rows[:: max(1, rows.size // _SAMPLE)]
        measured = np.abs(self.from_scratch(alpha, rows, np.float64) - self.values[rows]).max(initial=0)
        if gram.rounding * moved.max() <= allowed and measured <= allowed / 2:
            return 0.0
        return float(max(4 * estimate, 16 * measured))
