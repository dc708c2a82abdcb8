"""The optimiser of the Crammer–Singer dual, in which w_c = Σᵢ α_ic φ(xᵢ).

    minimise    ½ Σ_c α_cᵀ K α_c − Σᵢ α_iyᵢ
    subject to  Σ_c α_ic = 0,   α_iyᵢ ≤ uᵢ,   α_ic ≤ 0 for every other class

No constraint joins two rows, so a step moves weight between two classes of one row. A row's violation
is its highest gradient minus the lowest among the classes that can rise. Compiled code solves a
working set; one matrix product then moves the gradient.
"""

import contextlib
from collections.abc import Iterator
from typing import Any

import numpy as np

import mcframe
from mcframe_strategies.joint_choice import choose, survey
from mcframe_strategies.joint_face import descend_face
from mcframe_strategies.joint_set import Variables, descend_set

#: The most kernel values of a working set. Up to the second number, a problem is one set with all its variables.
_MOST_VALUES, _WHOLE = 2**25, 2**20
#: A working set has room for so many rows from outside the support, or for half as many as the support has.
_FRESH = 2048
#: It takes a class that is at its bound unless that is content by this share of the violation.
_NEAR = 0.05
#: The share of its violation that a working set is left with.
_EASE = 0.1
#: After so many steps a support row, single steps are taken to be crawling, and conjugate gradients get a turn.
_CRAWL = 60
#: The steps of one call of compiled code, which Ctrl-C has to wait for.
_MOST_STEPS = 300_000
#: What such a turn counts as, so that the limit on steps still bounds the time.
_LEAP_STEPS = 20_000
#: A row is set aside when it is content by this share of the violation, until that has shrunk by this factor.
_SHRINK, _DEPTH = 0.3, 10
#: Problems this small go on to rounding error, so that ties and symmetries come out exact.
_TINY = 64
#: About the most that rounding in double precision changes a sum, as a fraction of the magnitudes of its terms.
_WORST_ROUNDING = 1e-14
_ROUNDS_PER_CHECK = 10


class JointDescent:
    """The state of one solve. ``alpha`` and ``gradient`` have one column a class."""

    def __init__(self, gram: mcframe.Gram, labels: np.ndarray, upper: np.ndarray, tol: float, limit: int) -> None:
        self.gram, self.labels, self.upper, self.tol, self.limit = gram, labels, upper, tol, limit
        self.own = np.arange(labels.size), labels
        self.alpha = np.zeros((labels.size, labels.max() + 1))
        self.gradient = np.empty_like(self.alpha)
        every_value = labels.size * self.alpha.size
        self.buffer = np.empty(max(self.alpha.shape[1], min(_MOST_VALUES, gram.cache_rows**2, every_value)))
        self.whole = every_value <= min(_WHOLE, self.buffer.size)
        self.steps = self.leapt_at = self.rounds = 0
        self._refresh()

    def run(self) -> mcframe.Solution:
        """Solve. Whatever single precision found, the conditions are checked and met in double."""
        rows = np.arange(self.labels.size)
        if np.isfinite(self.gram.rounding):
            self._converge(rows, 0.9 * max(self.tol, 1e-4), np.float32)
            self._refresh()
        for fraction in 0.99, 0.5, 0.25:
            self._converge(rows, fraction * self.tol, np.float64)
            if self._meets_tolerance():
                break
        if rows.size <= _TINY and self.whole and self.steps < self.limit:
            before = self.alpha.copy()
            self._solve_set(rows, np.ones(self.alpha.shape, bool), 1e-12, np.float64)
            self._refresh()
            if not self._meets_tolerance():
                self.alpha = before
                self._refresh()
        status: Any = "optimum" if self.gram.positive_definite else "stationary point"
        status = status if self._meets_tolerance() else "not converged"
        dual = (np.vdot(self.alpha, self.gradient) - self.alpha[self.own].sum()) / 2
        return mcframe.Solution(self.alpha, np.empty(0), float(dual), self.steps, status)

    def primal_objective(self) -> float:
        """½ Σ ‖w‖² + Σ u ξ at the current α."""
        norms = np.vdot(self.alpha, self.gradient) + self.alpha[self.own].sum()
        return float(norms / 2 + self.upper @ (self.gradient.max(axis=1) - self.gradient[self.own]))

    def _refresh(self) -> None:
        """Compute the gradient from scratch in double precision, with a bound on its error at each row."""
        support = np.flatnonzero(self.alpha[self.own])
        self.gradient, errors = self.gram.checked_multiply(support, self.alpha[support], self.tol / 200)
        self.gradient[self.own] -= 1
        self.error, self.refreshed_at = errors.max(axis=1), self.steps

    def _update_error(self) -> None:
        """Bound the gradient's error anew, if the kernel values are so large that it may matter."""
        if _WORST_ROUNDING * self.gram.largest * np.abs(self.alpha).sum() > self.tol / 10:
            support = np.flatnonzero(self.alpha[self.own])
            self.error = self.gram.checked_multiply(support, self.alpha[support])[1].max(axis=1)

    def _meets_tolerance(self) -> bool:
        """Whether the conditions hold for the exact kernel, whichever way the gradient's errors fall."""
        if self.refreshed_at != self.steps:
            self._refresh()
        return bool((self._violations(np.arange(self.labels.size)) + 2 * self.error).max() <= self.tol)

    def _violations(self, rows: np.ndarray) -> np.ndarray:
        return survey(rows, self.labels, self.upper, self.alpha, self.gradient)

    def _converge(self, rows: np.ndarray, tol: float, dtype: type) -> None:
        """Meet the optimality conditions among ``rows``, holding all other rows still."""
        while self.steps < self.limit:
            self.rounds += 1
            if self.rounds % _ROUNDS_PER_CHECK == 0:
                self._update_error()
            urgency = self._violations(rows)
            if self.error.max() > tol / 10:  # Steps cannot remove a violation that is within a row's rounding error.
                urgency -= np.clip(urgency, 0, 2 * self.error[rows])
            worst, steps = urgency.max(), self.steps
            if not worst > tol:
                return
            before, restless, stale, precision = self.alpha[rows], urgency > -_SHRINK * worst, rows, dtype
            n_support = int(np.count_nonzero(self.alpha[rows, self.labels[rows]]))
            if self.steps - self.leapt_at >= _CRAWL * n_support + 2000:
                precision = np.float64
                self._leap(rows, tol)
            elif self.whole:
                self._solve_set(rows, np.ones(before.shape, bool), tol, dtype)
            elif np.count_nonzero(restless) < 0.7 * rows.size:  # The rest are content, and are caught up later.
                self._converge(rows[restless], max(tol, worst / _DEPTH), dtype)
                stale = rows[~restless]
            else:
                # At the start all rows tie. A fixed scramble then picks from every class, not from the first.
                urgency += 1e-12 * worst * (rows * 2654435761 % 1048576)
                state, fresh = (self.labels, self.upper, self.alpha, self.gradient), max(_FRESH, n_support // 2)
                chosen = choose(rows, np.argsort(-urgency), *state, -_NEAR * worst, fresh, self.buffer.size)
                self._solve_set(rows, chosen, max(tol / 2, _EASE * worst), dtype)
            if self.steps == steps:
                return
            change = self.alpha[rows] - before
            moved = change.any(axis=1)
            _add_rows(self.gram.multiply(rows[moved], change[moved], stale, precision), stale, self.gradient)

    @contextlib.contextmanager
    def _variables(self, rows: np.ndarray, chosen: np.ndarray) -> Iterator[Variables]:
        """The ``chosen`` classes of these rows. Their α is written back afterwards, and their gradient is not."""
        classes, places = map(np.ascontiguousarray, np.nonzero(chosen.T))
        at = rows[places]
        alpha, bounds = self.alpha[at, classes], (self.labels[at] == classes) * self.upper[at]
        yield Variables(at, classes, bounds, alpha, self.gradient[at, classes])
        self.alpha[at, classes] = alpha
        # Rounding must not keep a row in the support once all its other classes are back at 0.
        own = rows, self.labels[rows]
        self.alpha[own] = np.maximum(self.alpha[own], 0)
        self.alpha[own] *= self.alpha[rows].min(axis=1) < 0

    def _leap(self, rows: np.ndarray, tol: float) -> None:
        """Move the free variables of these rows together."""
        own = self.labels[rows, None] == np.arange(self.alpha.shape[1])
        free = self.alpha[rows] < own * self.upper[rows, None]
        free[np.count_nonzero(free, axis=1) < 2] = False
        if free.any():
            with self._variables(rows, free) as variables:
                descend_face(self.gram, variables, tol)
        self.steps = self.leapt_at = self.steps + _LEAP_STEPS

    def _solve_set(self, rows: np.ndarray, chosen: np.ndarray, tol: float, dtype: type) -> None:
        limit = min(_CRAWL * rows.size + 2000, _MOST_STEPS, self.limit - self.steps)
        with self._variables(rows, chosen) as variables:
            self.steps += descend_set(self.gram, variables, self.buffer.view(dtype), tol, limit)


@mcframe.compiled
def _add_rows(values: np.ndarray, rows: np.ndarray, out: np.ndarray) -> None:
    """``out[rows] += values``, without its two copies."""
    for k in range(rows.size):
        for c in range(out.shape[1]):
            out[np.uint64(rows[k]), c] += values[k, c]
