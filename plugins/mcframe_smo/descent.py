"""The outer loop of `smo` for one problem: working sets, shrinking, and the choice of precision.

This is decomposition with large working sets. Compiled code solves a working set by SMO, from a row cache that it alone
fills, so memory is bounded by the set's size. The gradient of the other rows then moves by one matrix product.
Shrinking drops the rows whose α is at a bound and satisfies the KKT conditions by a margin, and their gradient is
caught up once the rest have converged. On very many rows that takes long to begin, so until then the working sets come
from a pool of the worst violators, and the gradient outside the pool is caught up in the same way.
"""

import dataclasses

import numpy as np

import mcframe
from mcframe_smo.gradient import ROUNDING_FRACTION, Gradient, precision_for
from mcframe_smo.many_groups import descend_many
from mcframe_smo.newton import newton_steps
from mcframe_smo.row_cache import cache_buffer
from mcframe_smo.simd import MOST_ROWS
from mcframe_smo.two_groups import descend_two
from mcframe_smo.working_sets import RowChoice, State, kkt_violations, split

#: Up to this many rows, the first working set is the whole problem.
WHOLE_ROWS = 2400
#: Up to this many rows, a shrunk problem is one working set.
WHOLE_SHRUNK_ROWS = 1200
#: A working set is solved until this fraction of the violation is left, since the rows outside it would undo more.
INNER_TOL_FACTOR = 0.3
#: A pool, or a working set that holds every row near the margin, is solved until this fraction is left.
OUTER_TOL_FACTOR = 0.1
#: Where each row costs a column, only so small a problem is one working set, and any other is solved to this fraction.
WHOLE_COSTLY_ROWS, COSTLY_TOL_FACTOR = 600, 0.05
#: Shrinking drops a row at a bound that satisfies its KKT condition by this fraction of the violation.
SHRINK_MARGIN = 0.4
#: Problems this small are solved to rounding error, which takes microseconds.
TINY_ROWS = 128
#: An error of single precision up to this many times the tolerance is corrected at the end. More needs double.
REFINABLE = 4
#: The most rounds of that correction.
REFINEMENTS = 4
#: So many steps per row show a nearly singular matrix, in which rounding opens false paths that steps follow for ever.
STALL_STEPS_PER_ROW = 20
#: Steps go on to this fraction of the tolerance, so that the conditions still hold when computed from scratch.
SLACK = 0.99
#: Newton's method takes at most this many rows.
NEWTON_MOST = 1500
#: Of those, at most this many are at a bound.
NEWTON_NEW = 200
#: How often a solve goes on after its solution has failed the check in the most exact arithmetic.
RESTARTS = 3


def _newton_cost(n_rows: int) -> int:
    """Return the steps of SMO that take about as long as a turn of Newton's method, so that neither wastes much."""
    return 10_000 + n_rows**2 // 8


def _steps_per_set(n_rows: int) -> int:
    """Return the most steps on one working set, after which it is better to choose another."""
    return 10_000 + 20 * n_rows


class _NeedsDouble(Exception):
    """Single precision can no longer be trusted on this problem."""


class _Stalled(Exception):
    """The steps make so little progress that Newton's method should have a turn."""


class _Stop(Exception):
    """The limit on iterations or time has been reached, or there is no minimum."""


class Descent:
    """The state of one solve. ``steps`` have been taken already, and count towards the ``limit``."""

    def __init__(
        self, problem: mcframe.DualProblem, start: np.ndarray | None, tol: float, limit: int, steps: int = 0
    ) -> None:
        self.problem, self.tol, self.limit = problem, tol, limit
        self.gram, self.groups, self.upper = problem.gram, problem.groups, problem.upper
        self.binary = problem.n_groups == 2 and problem.coupling == -1
        self.hard = bool(self.upper[0] == np.inf and self.upper.min() == np.inf)
        self.most = min(MOST_ROWS, max(self.gram.cache_rows, 4 * problem.n_groups))
        if 4 * problem.n_groups > MOST_ROWS:
            raise mcframe.UnsupportedError(
                f"smo solves a joint problem of at most {MOST_ROWS // 4:,} classes, not {problem.n_groups:,}: "
                "use one-vs-rest."
            )
        dtype = np.float64 if self.hard else precision_for(self.gram, tol)
        self.alpha = np.zeros(self.upper.size) if start is None else np.array(start, dtype=float)
        self.gradient = Gradient(problem, dtype, None if start is None else self.alpha)
        self.steps, self.checked_at, self.unbounded, self.target = steps, 0, False, tol
        #: The rows whose columns this solve has asked for. What others have left in a store must not steer it.
        self.seen = self.alpha > 0
        #: The count of steps at which Newton's method gets its next turn.
        self.stalls_at = np.inf if self.hard else 2 * STALL_STEPS_PER_ROW * self.upper.size

    def run(self) -> mcframe.Solution:
        """Solve the problem."""
        rows = np.arange(self.upper.size) if self.binary else np.argsort(self.groups, kind="stable")
        try:
            self._descend(rows)
            if rows.size <= min(TINY_ROWS, self.most):
                self._polish(rows)
            solution = self._solution()
            for _ in range(RESTARTS):
                if solution.converged:
                    break
                # The solution's check has found that rounding misled the steps, or may have.
                self._check_gradient()
                self.target /= 2
                self._descend(rows)
                solution = self._solution()
        except _Stop:
            self.gradient.go_double(self.alpha)
            solution = self._solution()
        return dataclasses.replace(solution, status="unbounded") if self.unbounded else solution

    def _solution(self) -> mcframe.Solution:
        solution = self.problem.solution(self.alpha, self.steps, self.tol, self.gradient.values)
        # A refined gradient is not exact enough at every row to start another solve from.
        return dataclasses.replace(solution, gradient=None) if self.gradient.refined else solution

    def _descend(self, rows: np.ndarray) -> None:
        """Meet the KKT conditions, in the precision and with the kind of step that it takes."""
        whole = 0 if self.steps else WHOLE_ROWS  # A solve that has had its first steps goes on by shrinking.
        while True:
            try:
                self._converge(rows, whole)
                self._refine(rows)
                return
            except _NeedsDouble:
                self.gradient.go_double(self.alpha)
            except _Stalled:
                self._take_newton_steps(rows)
            whole = WHOLE_ROWS

    def _check_gradient(self) -> None:
        """Compute the gradient by the most exact route, and stop if its error hides whatever violation is left."""
        error = self.gradient.go_exact(self.alpha)
        least, most = (self.problem.violation(self.alpha, self.gradient.values, side * error) for side in (-1, 1))
        if least <= 0 and most - least > self.tol:
            raise _Stop

    def _take_newton_steps(self, rows: np.ndarray) -> None:
        """Move the free rows together with the most violated of the others."""
        self._check_gradient()
        _, violations, free = kkt_violations(rows, self._state, self.problem.n_groups)
        violations[free] = np.inf
        size = min(int(np.count_nonzero(violations > 0)), free.size + NEWTON_NEW, NEWTON_MOST, self.most)
        chosen = rows[np.argsort(-violations, kind="stable")[:size]]
        if size > 1:
            self.alpha[chosen] = newton_steps(self.problem, chosen, self.alpha, self.gradient.values)
            self.gradient.go_double(self.alpha)
        self.stalls_at = self.steps + _newton_cost(size)

    @property
    def _tol(self) -> float:
        """The violation to stop at. In single precision it leaves room for the error of the gradient."""
        return self.target * (1 - ROUNDING_FRACTION if self.gradient.dtype is np.float32 else 1)

    @property
    def _state(self) -> State:
        return State(self.groups, self.upper, self.alpha, self.gradient.values)

    @property
    def _choice(self) -> RowChoice:
        return RowChoice(self.problem, self.binary, self._state, self.most)

    def _converge(self, rows: np.ndarray, whole: int, rough_tol: float = 0.0) -> None:
        """Meet the KKT conditions among ``rows``, with all others fixed. Up to ``whole`` rows make one working set."""
        goal, is_costly = max(self._tol, rough_tol), self.binary and self.gram.keeps_columns(self.gradient.dtype)
        whole = min(whole, WHOLE_COSTLY_ROWS) if is_costly else whole
        if rows.size <= min(whole, self.most) and self._solve_set(rows, goal, 4 * rows.size + 1000):
            return
        while True:
            violation, violations, free = kkt_violations(rows, self._state, self.problem.n_groups)
            if not violation > goal:
                return
            if self.steps >= self.limit or self.problem.out_of_time():
                raise _Stop
            if self.steps >= max(self.stalls_at, _newton_cost(free.size)) and free.size <= min(NEWTON_MOST, self.most):
                raise _Stalled
            if self.steps > 1.5 * self.checked_at:  # A check may cost as much as a round.
                self.checked_at = self.steps
                allowed = REFINABLE if self.steps < STALL_STEPS_PER_ROW * self.upper.size else ROUNDING_FRACTION
                if self.gradient.excess_error(self.alpha, self.steps, allowed * self.tol):
                    raise _NeedsDouble
            inside, others = split(rows, violations, -SHRINK_MARGIN * violation, 0)
            if is_costly and rows.size > WHOLE_COSTLY_ROWS:
                inside, others = self._choice.admitting(rows, violations, free, self.seen, violation)
                before = self.alpha[inside]
                self._solve_set(inside, max(goal / 2, COSTLY_TOL_FACTOR * violation), _steps_per_set(inside.size))
            elif inside.size < rows.size // 2 and rows.size > TINY_ROWS and not self.hard:
                before = self.alpha[inside]
                self._converge(inside, WHOLE_SHRUNK_ROWS, goal)
            elif self.binary and not self.hard and (pool := self._choice.pool(rows, violations, free)):
                (inside, others), before = pool, self.alpha[pool[0]]
                self._converge(inside, 0, max(goal, OUTER_TOL_FACTOR * violation))
            else:
                inside, others = self._choice.working_set(rows, violations, free)
                before, tol = self.alpha[inside], max(goal / 2, INNER_TOL_FACTOR * violation) if others.size else goal
                self._solve_set(inside, tol, _steps_per_set(inside.size))
            change = self.alpha[inside] - before
            changed = np.flatnonzero(change)
            if not changed.size:
                raise _NeedsDouble if self.gradient.dtype is np.float32 else _Stop
            self.gradient.move(others, inside[changed], change[changed])
            if self.hard:
                self._rescale()

    def _refine(self, rows: np.ndarray) -> None:
        """Where single precision has left a noticeable error, correct it at the rows that it could mislead.

        Only the rows near the margin are computed in double. The steps that follow are short, so single serves them.
        """
        rough, margin = np.zeros(rows.size, bool), self.tol
        for _ in range(REFINEMENTS):
            if error := self.gradient.excess_error(self.alpha, self.steps, ROUNDING_FRACTION * self.tol):
                rough[:], margin = True, margin + 2 * error
                self.gradient.start_again(self.alpha, self.steps)
            if not self.gradient.refined:
                return
            near = rough & (kkt_violations(rows, self._state, self.problem.n_groups)[1] > -margin)
            if not near.any():
                return
            rough[near] = False
            self.gradient.values[rows[near]] = self.gradient.from_scratch(self.alpha, rows[near], np.float64)
            self._converge(rows, 0)
        raise _NeedsDouble

    def _solve_set(self, rows: np.ndarray, tol: float, steps: int) -> bool:
        """Take at most so many steps on one working set, and say whether it has converged."""
        n, dtype = rows.size, self.gradient.dtype
        gram = self.gram if self.binary and n == self.upper.size else self.gram.subset(rows)
        arrays = gram.row_source(dtype), cache_buffer(n, dtype), np.zeros(n + 1, np.int64)
        tol, steps = tol * SLACK, min(steps, self.limit - self.steps)
        if self.binary:
            taken = descend_two(*arrays, gram.diagonal(), rows, self._state, tol, steps)
        else:
            starts = np.searchsorted(self.groups[rows], np.arange(self.problem.n_groups + 1))
            taken = descend_many(*arrays, starts, float(self.problem.coupling), rows, self._state, tol, steps)
        self.steps += taken
        return taken < steps

    def _polish(self, rows: np.ndarray) -> None:
        """Go on to rounding error if that is quick, so that ties and symmetries come out exact."""
        alpha, gradient = self.alpha.copy(), self.gradient.values.copy()
        self._solve_set(rows, 1e-12, 5000)
        if self.problem.violation(self.alpha, self.gradient.values) > self.tol:
            self.alpha, self.gradient.values = alpha, gradient

    def _rescale(self) -> None:
        """With no upper bounds: jump to the best multiple of α, or find that there is no minimum.

        Where classes overlap, steps alone let α grow only linearly, and the proof would take hours.
        """
        total, quadratic = self.alpha.sum(), self.alpha @ (self.gradient.values + 1)
        # 4 · quadratic / total² is the squared distance between points of the two classes' convex hulls.
        if quadratic <= 1e-13 * self.gram.largest * total**2:
            self.unbounded = True
            raise _Stop
        if total > 2 * quadratic:
            self.alpha *= total / quadratic
            self.gradient.go_double(self.alpha)
