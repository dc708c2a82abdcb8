"""The solver of the joint dual problem, with conjugate gradients on its free variables.

Steps at single rows stall where the kernel matrix is nearly singular, as with a linear or a very wide
kernel and a large C. A step along all free variables at once does not.

No constraint joins two rows, so a step moves weight between two classes of one row. A row's KKT violation
is the highest gradient among the classes that can fall, minus the lowest among those that can rise. Compiled code
solves a working set; one matrix product then moves the gradient.
"""

import contextlib
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

import mcframe
from mcframe_strategies.joint.problem import JointProblem
from mcframe_strategies.joint.working_set import Variables, choose, descend_set, kkt_violations, scrambled

_ITERATIONS = 300
#: The most kernel values of a working set.
_MOST_VALUES = 2**25
#: A problem of up to this many kernel values is one working set, with all its variables.
_WHOLE_VALUES = 2**20
#: A working set has room for so many rows from outside the support, or for half as many as the support has.
_MIN_NEW_ROWS = 2048
#: It takes a variable at its bound unless that satisfies its KKT condition by this fraction of the violation.
_CANDIDATE_MARGIN = 0.05
#: A working set is solved until this fraction of the violation is left.
_INNER_TOL_FACTOR = 0.1
#: After so many steps for each support row, single steps have stalled, and conjugate gradients get a turn.
_STALL_STEPS_PER_ROW = 60
#: A turn of conjugate gradients counts as this many steps, so that the limit on steps still bounds the time.
_CG_STEPS = 20_000
#: The steps of one call of compiled code, which Ctrl-C has to wait for.
_MOST_STEPS = 300_000
#: Shrinking drops a row that satisfies its KKT conditions by this fraction of the violation.
_SHRINK_MARGIN = 0.3
#: The dropped rows come back once the violation has fallen by this factor.
_SHRINK_DEPTH = 10
#: Problems this small go on to rounding error, so that ties and symmetries come out exact.
_TINY_ROWS = 64
#: The gradient's rounding error is bounded anew after so many rounds.
_ROUNDS_PER_CHECK = 10


def descend_free_variables(gram: mcframe.Gram, variables: Variables, tol: float) -> None:
    """Improve the variables in place. One that is at its bound stays there."""
    _, classes, floors, bounds, alpha, gradient = variables
    rows, product = np.unique(variables.rows, return_inverse=True)[1], _product(gram, variables.rows, classes)

    def balanced(values: np.ndarray, free: np.ndarray) -> np.ndarray:
        """Return the nearest move of the free variables that leaves each row's sum alone."""
        means = np.bincount(rows, free * values) / np.maximum(np.bincount(rows, free), 1)
        return free * (values - means[rows])

    # Rows far longer than the rest, as a wild cell makes them, are scaled down: a diagonal preconditioner.
    diagonal = np.abs(gram.diagonal()[variables.rows])
    typical = 100 * np.median(diagonal) + 1e-300
    scale = typical / np.maximum(diagonal, typical)
    direction, last_norm = np.zeros_like(alpha), np.inf
    for _ in range(_ITERATIONS):
        free = (alpha < bounds) & (alpha > floors)
        downhill = balanced(-gradient, free)
        if not np.abs(downhill).max() > tol / 4:
            break
        norm = downhill @ (scale * downhill)
        direction = balanced(
            scale * downhill + norm / last_norm * direction, free
        )  # Rounding must not unbalance a row.
        slope = downhill @ direction
        if not slope > 0:
            break
        response = product(direction)
        ends = np.where(direction > 0, bounds, floors)
        reach = np.divide(ends - alpha, direction, out=np.full_like(alpha, np.inf), where=direction != 0)
        curvature, longest = direction @ response, reach.min()
        step = slope / curvature if curvature * longest > slope else longest
        alpha[:] = np.where(reach <= step, ends, (alpha + step * direction).clip(floors, bounds))
        gradient += step * response
        last_norm = np.inf if step == longest else norm


def _product(gram: mcframe.Gram, rows: np.ndarray, classes: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """Return a function from a move of the variables to that of the gradient. It keeps the blocks if they fit."""
    cuts = np.flatnonzero(np.diff(classes)) + 1
    grams = [gram.subset(own) for own in np.split(rows, cuts)]
    fit = sum(len(own) ** 2 for own in grams) <= 4 * gram.cache_rows**2
    products = [own.block().dot if fit else partial(own.multiply, np.arange(len(own))) for own in grams]
    return lambda move: np.concatenate([by(part) for by, part in zip(products, np.split(move, cuts), strict=True)])


class JointSolver(mcframe.Solver):
    """Solves a `JointProblem`. Its steps are short, so the default limit is 5 million, or 2,000 a row if more."""

    problem_kinds = (JointProblem.kind,)

    def __init__(self, tol: float = 1e-3, max_iter: int | None = None) -> None:
        self.tol = tol
        self.max_iter = max_iter

    def solve(self, problem: JointProblem, start: np.ndarray | None = None) -> mcframe.Solution:
        limit = max(5_000_000, 2000 * problem.labels.size) if self.max_iter is None else int(self.max_iter)
        return _Descent(problem, start, float(self.tol), limit).run()


class _Descent:
    """The state of one solve. ``alpha`` and ``gradient`` have one column for each class."""

    def __init__(self, problem: JointProblem, start: np.ndarray | None, tol: float, limit: int) -> None:
        self.problem, self.tol, self.limit, self.own = problem, tol, limit, problem.own_class
        self.gram, self.labels = gram, labels = problem.gram, problem.labels
        self.lower, self.upper = problem.lower, problem.upper
        self.alpha = np.zeros((labels.size, labels.max() + 1)) if start is None else start.copy()
        every_value = labels.size * self.alpha.size
        self.buffer = np.empty(max(self.alpha.shape[1], min(_MOST_VALUES, gram.cache_rows**2, every_value)))
        self.whole = every_value <= min(_WHOLE_VALUES, self.buffer.size)
        self.steps = self.last_cg_step = self.rounds = 0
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
        if rows.size <= _TINY_ROWS and self.whole and self.steps < self.limit:
            before = self.alpha.copy()
            self._solve_set(rows, np.ones(self.alpha.shape, bool), 1e-12, np.float64)
            self._refresh()
            if not self._meets_tolerance():
                self.alpha = before
                self._refresh()
        status: Any = "optimum" if self.gram.positive_definite else "stationary point"
        status = status if self._meets_tolerance() else "not converged"
        objective, multipliers = self.problem.dual_objective(self.alpha, self.gradient), self.gradient.max(axis=1)
        return mcframe.Solution(self.alpha, multipliers, objective, self.steps, status, self.gradient)

    def _refresh(self) -> None:
        """Compute the gradient from scratch in double precision, with a bound on its error at each row."""
        support = np.flatnonzero(self.alpha[self.own])
        self.gradient, errors = self.gram.checked_multiply(support, self.alpha[support], self.tol / 200)
        self.gradient[self.own] -= 1
        self.error, self.refreshed_at = errors.max(axis=1), self.steps

    def _update_error(self) -> None:
        """Bound the gradient's error anew, if the kernel values are so large that it may matter."""
        if self.gram.double_rounding * np.abs(self.alpha).sum() > self.tol / 10:
            support = np.flatnonzero(self.alpha[self.own])
            self.error = self.gram.checked_multiply(support, self.alpha[support])[1].max(axis=1)

    def _meets_tolerance(self) -> bool:
        """Say whether the conditions hold for the exact kernel, whichever way the gradient's errors fall."""
        if self.refreshed_at != self.steps:
            self._refresh()
        return bool((self._violations(np.arange(self.labels.size)) + 2 * self.error).max() <= self.tol)

    def _violations(self, rows: np.ndarray) -> np.ndarray:
        return kkt_violations(rows, self.labels, self.lower, self.upper, self.alpha, self.gradient)

    def _converge(self, rows: np.ndarray, tol: float, dtype: type) -> None:
        """Meet the KKT conditions among ``rows``, with all other rows fixed."""
        while self.steps < self.limit:
            mcframe.raise_if_cancelled()
            self.rounds += 1
            if self.rounds % _ROUNDS_PER_CHECK == 0:
                self._update_error()
            violations = self._violations(rows)
            if self.error.max() > tol / 10:  # Steps cannot remove a violation that is within a row's rounding error.
                violations -= np.clip(violations, 0, 2 * self.error[rows])
            worst, steps = violations.max(), self.steps
            if not worst > tol:
                return
            before, active, stale, precision = self.alpha[rows], violations > -_SHRINK_MARGIN * worst, rows, dtype
            n_support = int(np.count_nonzero(self.alpha[rows, self.labels[rows]]))
            if self.steps - self.last_cg_step >= _STALL_STEPS_PER_ROW * n_support + 2000:
                precision = np.float64
                self._conjugate_gradient(rows, tol)
            elif self.whole:
                self._solve_set(rows, np.ones(before.shape, bool), tol, dtype)
            elif np.count_nonzero(active) < 0.7 * rows.size:  # Shrinking: the rest are caught up later.
                self._converge(rows[active], max(tol, worst / _SHRINK_DEPTH), dtype)
                stale = rows[~active]
            else:
                # At the start all rows tie. A fixed scramble then picks from every class, not from the first.
                violations += 1e-12 * worst * (scrambled(rows) % 2**20)
                state = (self.labels, self.upper, self.alpha, self.gradient)
                new_rows = max(_MIN_NEW_ROWS, n_support // 2)
                chosen = choose(
                    rows, np.argsort(-violations), *state, -_CANDIDATE_MARGIN * worst, new_rows, self.buffer.size
                )
                self._solve_set(rows, chosen, max(tol / 2, _INNER_TOL_FACTOR * worst), dtype)
            if self.steps == steps:
                return
            change = self.alpha[rows] - before
            moved = change.any(axis=1)
            _add_rows(self.gram.multiply(rows[moved], change[moved], stale, precision), stale, self.gradient)

    @contextlib.contextmanager
    def _variables(self, rows: np.ndarray, chosen: np.ndarray) -> Iterator[Variables]:
        """Lend the ``chosen`` classes of these rows. Their α is written back afterwards, and their gradient is not."""
        classes, places = map(np.ascontiguousarray, np.nonzero(chosen.T))
        at = rows[places]
        alpha, bounds = self.alpha[at, classes], np.where(self.labels[at] == classes, self.upper[at], 0.0)
        yield Variables(at, classes, self.lower[at], bounds, alpha, self.gradient[at, classes])
        self.alpha[at, classes] = alpha
        # Rounding must not keep a row in the support once all its other classes are back at 0.
        own = rows, self.labels[rows]
        self.alpha[own] = np.maximum(self.alpha[own], 0)
        self.alpha[own] *= self.alpha[rows].min(axis=1) < 0

    def _conjugate_gradient(self, rows: np.ndarray, tol: float) -> None:
        """Move the free variables of these rows together."""
        own = self.labels[rows, None] == np.arange(self.alpha.shape[1])
        free = (self.alpha[rows] < np.where(own, self.upper[rows, None], 0)) & (
            self.alpha[rows] > self.lower[rows, None]
        )
        free[np.count_nonzero(free, axis=1) < 2] = False
        if free.any():
            with self._variables(rows, free) as variables:
                descend_free_variables(self.gram, variables, tol)
        self.steps = self.last_cg_step = self.steps + _CG_STEPS

    def _solve_set(self, rows: np.ndarray, chosen: np.ndarray, tol: float, dtype: type) -> None:
        limit = min(_STALL_STEPS_PER_ROW * rows.size + 2000, _MOST_STEPS, self.limit - self.steps)
        with self._variables(rows, chosen) as variables:
            self.steps += descend_set(self.gram, variables, self.buffer.view(dtype), tol, limit)


@mcframe.compiled
def _add_rows(values: np.ndarray, rows: np.ndarray, out: np.ndarray) -> None:
    """``out[rows] += values``, without its two copies."""
    for k in range(rows.size):
        for c in range(out.shape[1]):
            out[np.uint64(rows[k]), c] += values[k, c]
