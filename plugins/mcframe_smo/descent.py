"""The outer loop of `smo`: working sets, shrinking, and the choice of precision.

A working set is solved by compiled code from a row cache that it alone fills, so memory is bounded by
its size. The gradient of the other rows then moves by one matrix product. Rows that are content at
their bounds are set aside, and caught up once the rest have converged.
"""

import dataclasses

import numpy as np

import mcframe
from mcframe_smo.gradient import Gradient
from mcframe_smo.lanes import MOST_ROWS, row_cache
from mcframe_smo.many_groups import descend_many
from mcframe_smo.newton import newton_steps
from mcframe_smo.selection import State, both_sides, fair_shares, split, survey
from mcframe_smo.two_groups import descend_two

#: Up to this many rows, the first working set is the whole problem; or all that is left of a shrunk one.
WHOLE, WHOLE_SHRUNK = 2400, 1200
#: A working set takes at least this many new rows, and keeps the free ones if they fit. If not, at least CROWDED.
FRESH, CROWDED = 1024, 1600
#: A working set is solved until this share of the violation is left; the rows outside would undo more.
EASE = 0.3
#: A row is set aside when it is content at its bound by this share of the violation.
SHRINK = 0.4
#: Problems this small are solved to rounding error, which takes microseconds.
TINY = 64
#: The share of the tolerance that the error of single precision may take.
ROUNDING_SHARE = 0.2
#: An error of up to so many times the tolerance is mended at the end, in at most so many rounds. More needs double.
REFINABLE, REFINEMENTS = 4, 4
#: So many steps a row show a nearly singular matrix, in which rounding opens false paths that steps follow for ever.
CRAWL = 20
#: Newton's method takes at most this many rows.
NEWTON_MOST = 1500
#: Of those, at most this many are at a bound.
NEWTON_NEW = 200
#: How often a solve goes on after its solution has failed the check in the most exact arithmetic.
RESTARTS = 3


def _newton_cost(n_rows: int) -> int:
    """The steps of SMO that take about as long as one turn of Newton's method, so that neither can waste much."""
    return 10_000 + n_rows**2 // 8


class _NeedsDouble(Exception):
    """Single precision can no longer be trusted on this problem."""


class _Crawling(Exception):
    """The steps make so little progress that Newton's method should have a turn."""


class _Stop(Exception):
    """The limit on iterations or time has been reached, or there is no minimum."""


class Descent:
    """The state of one solve."""

    def __init__(self, problem: mcframe.DualProblem, start: np.ndarray | None, tol: float, limit: int) -> None:
        self.problem, self.tol, self.limit = problem, tol, limit
        self.gram, self.groups, self.upper = problem.gram, problem.groups, problem.upper
        self.binary = problem.n_groups == 2 and problem.coupling == -1
        self.hard = bool(np.isinf(self.upper.min()))
        self.most = min(MOST_ROWS, max(self.gram.cache_rows, 4 * problem.n_groups))
        if 4 * problem.n_groups > MOST_ROWS:
            raise mcframe.UnsupportedError(
                f"smo solves a joint problem of at most {MOST_ROWS // 4:,} classes, not {problem.n_groups:,}: "
                "use one-vs-rest."
            )
        single = np.isfinite(self.gram.rounding) and tol >= 1e-4 and not self.hard
        self.alpha = np.zeros(self.upper.size) if start is None else np.array(start, dtype=float)
        self.gradient = Gradient(problem, np.float32 if single else np.float64, None if start is None else self.alpha)
        self.steps, self.checked_at, self.unbounded, self.target = 0, 0, False, tol
        #: The count of steps at which Newton's method gets its next turn.
        self.crawls_at = np.inf if self.hard else 2 * CRAWL * self.upper.size

    def run(self) -> mcframe.Solution:
        """Solve the problem."""
        rows = np.arange(self.upper.size) if self.binary else np.argsort(self.groups, kind="stable")
        try:
            self._descend(rows)
            if rows.size <= min(TINY, self.most):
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
        """Meet the optimality conditions, in the precision and with the kind of step that it takes."""
        while True:
            try:
                self._converge(rows, WHOLE)
                self._refine(rows)
                return
            except _NeedsDouble:
                self.gradient.go_double(self.alpha)
            except _Crawling:
                self._take_newton_steps(rows)

    def _check_gradient(self) -> None:
        """Compute the gradient by the most exact route, and stop if its error hides whatever violation is left."""
        error = self.gradient.go_exact(self.alpha)
        least, most = (self.problem.violation(self.alpha, self.gradient.values, side * error) for side in (-1, 1))
        if least <= 0 and most - least > self.tol:
            raise _Stop

    def _take_newton_steps(self, rows: np.ndarray) -> None:
        """Move the free rows together with the most violated of the others."""
        self._check_gradient()
        _, urgency, free = survey(rows, self._state, self.problem.n_groups)
        urgency[free] = np.inf
        size = min(int(np.count_nonzero(urgency > 0)), free.size + NEWTON_NEW, NEWTON_MOST, self.most)
        chosen = rows[np.argsort(-urgency, kind="stable")[:size]]
        if size > 1:
            self.alpha[chosen] = newton_steps(self.problem, chosen, self.alpha, self.gradient.values)
            self.gradient.go_double(self.alpha)
        self.crawls_at = self.steps + _newton_cost(size)

    @property
    def _tol(self) -> float:
        """The violation to stop at. In single precision it leaves room for the error of the gradient."""
        return self.target * (1 - ROUNDING_SHARE if self.gradient.dtype is np.float32 else 1)

    @property
    def _state(self) -> State:
        return State(self.groups, self.upper, self.alpha, self.gradient.values)

    def _converge(self, rows: np.ndarray, whole: int) -> None:
        """Meet the optimality conditions among ``rows``, holding all others still. Up to ``whole`` make one set."""
        if rows.size <= min(whole, self.most) and self._solve_set(rows, self._tol, 4 * rows.size + 1000):
            return
        while True:
            violation, urgency, free = survey(rows, self._state, self.problem.n_groups)
            if not violation > self._tol:
                return
            if self.steps >= self.limit or self.problem.out_of_time():
                raise _Stop
            if self.steps >= max(self.crawls_at, _newton_cost(free.size)) and free.size <= min(NEWTON_MOST, self.most):
                raise _Crawling
            if self.steps > 1.5 * self.checked_at:  # A check may cost as much as a round.
                self.checked_at = self.steps
                allowed = REFINABLE if self.steps < CRAWL * self.upper.size else ROUNDING_SHARE
                if self.gradient.excess_error(self.alpha, self.steps, allowed * self.tol):
                    raise _NeedsDouble
            inside, others = split(rows, urgency, -SHRINK * violation, 0)
            shrunk = inside.size < rows.size // 2 and rows.size > 2 * TINY and not self.hard
            if not shrunk:
                inside, others = self._working_set(rows, urgency, free)
            before = self.alpha[inside]
            if shrunk:
                self._converge(inside, WHOLE_SHRUNK)
            else:
                tol = max(self._tol / 2, EASE * violation) if others.size else self._tol
                self._solve_set(inside, tol, 20 * inside.size + 10_000)
            change = self.alpha[inside] - before
            changed = np.flatnonzero(change)
            if not changed.size:
                raise _NeedsDouble if self.gradient.dtype is np.float32 else _Stop
            self.gradient.move(others, inside[changed], change[changed])
            if self.hard:
                self._stretch()

    def _refine(self, rows: np.ndarray) -> None:
        """Where single precision has left a noticeable error, mend it at the rows that it could mislead, and go on.

        Only the rows near the margin are computed in double. The steps that follow are short, so single serves them.
        """
        rough, margin = np.zeros(rows.size, bool), self.tol
        for _ in range(REFINEMENTS):
            if error := self.gradient.excess_error(self.alpha, self.steps, ROUNDING_SHARE * self.tol):
                rough[:], margin = True, margin + 2 * error
                self.gradient.start_again(self.alpha, self.steps)
            if not self.gradient.refined:
                return
            near = rough & (survey(rows, self._state, self.problem.n_groups)[1] > -margin)
            if not near.any():
                return
            rough[near] = False
            self.gradient.values[rows[near]] = self.gradient.from_scratch(self.alpha, rows[near], np.float64)
            self._converge(rows, 0)
        raise _NeedsDouble

    def _working_set(self, rows: np.ndarray, urgency: np.ndarray, free: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The free rows, if they fit, with the most urgent of the others; and the rest."""
        n_groups = self.problem.n_groups
        fresh = min(max(FRESH, 4 * n_groups), self.most)
        # With many groups each step touches many rows, and large sets cost more than they save.
        keeps_free = free.size + fresh <= self.most and (self.binary or free.size <= CROWDED)
        if keeps_free:
            size = min(free.size + max(fresh, free.size // 2), self.most)
            urgency[free] = np.inf
        else:
            size = self.most if self.binary else min(max(CROWDED, rows.size // 8, 4 * n_groups), self.most)
        if size >= rows.size:
            return rows, rows[:0]
        # Rows of infinite urgency must all fit: if the most violated were left out, the descent would stall.
        room = size - int(np.count_nonzero(urgency == np.inf))
        if not (free.size or self.alpha.any()):  # The start: give every group its share, however small the group.
            highest = urgency.max(where=np.isfinite(urgency), initial=-np.inf)
            urgency = (urgency - highest) * self.problem.sizes[self.groups[rows]]
        elif not self.binary:
            urgency[fair_shares(rows, self._state, 2 * room // (3 * n_groups))] = np.inf
        elif not keeps_free:
            urgency[both_sides(rows, self._state, room // 2)] = np.inf
        return split(rows, urgency, np.partition(urgency, -size)[-size], size)

    def _solve_set(self, rows: np.ndarray, tol: float, steps: int) -> bool:
        """Take at most so many steps on one working set. True if it has converged."""
        n, dtype = rows.size, self.gradient.dtype
        gram = self.gram if self.binary and n == self.upper.size else self.gram.subset(rows)
        arrays = (gram.row_source(dtype), row_cache(n, dtype), np.zeros(n + 1, np.int32))
        # A little under the tolerance, so that the conditions still hold when recomputed from scratch.
        tol, steps = tol * 0.99, min(steps, self.limit - self.steps)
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

    def _stretch(self) -> None:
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
