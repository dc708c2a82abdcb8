"""SMO for the ν-SVM, in which each of the two groups keeps its sum, so that both rows of a step are of one group.

A step is taken in the group with the larger KKT violation, on the pair that the second-order rule picks there.
A large problem is decomposed into working sets of each group's worst violators. All of it is in double precision.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

import mcframe
from mcframe import select_rows
from mcframe_smo.descent import INNER_TOL_FACTOR, SLACK, TINY_ROWS, WHOLE_ROWS
from mcframe_smo.many_problems import chunks
from mcframe_smo.row_cache import SPARE_ROWS, cache_buffer, empty_slots, fetch_row, lay_out
from mcframe_smo.simd import MOST_ROWS, key, rank_of, ranked_value
from mcframe_smo.two_groups import move
from mcframe_smo.working_sets import State

#: The most steps in one call of compiled code, which Ctrl-C has to wait for.
STEPS_PER_CALL = 20_000
#: A tiny problem goes on to this tolerance, for at most so many steps, which makes ties and symmetries come out exact.
POLISH_TOL, POLISH_STEPS = 1e-12, 5000
#: Larger problems gain more from a search's warm starts, which they get in turn, than from being batched.
_MOST_ROWS = 512


def solve_nu(problem: mcframe.NuProblem, start: np.ndarray | None, tol: float, limit: int) -> mcframe.Solution:
    """Solve the problem in at most ``limit`` steps."""
    n = problem.upper.size
    alpha = problem.feasible(np.zeros(n)) if start is None else np.array(start, dtype=float)
    state = State(problem.groups, problem.upper, alpha, problem.gradient(alpha))
    working_set, steps = _WorkingSet(problem, state), 0
    while steps < limit and not problem.out_of_time():
        violation = problem.violation(alpha, state.gradient)
        allowed = problem.allowed_violation(alpha, state.gradient, tol)
        if not violation > allowed:
            break
        # The margin, and with it the violation that is allowed, falls as the steps go on.
        target = SLACK * allowed if working_set.is_whole else max(allowed / 2, INNER_TOL_FACTOR * violation)
        steps += (taken := working_set.descend(target, min(STEPS_PER_CALL, limit - steps)))
        if not taken:
            break
    solution = problem.solution(alpha.copy(), steps, tol, state.gradient.copy())
    if n <= TINY_ROWS and working_set.is_whole and solution.converged:
        target = problem.allowed_violation(alpha, state.gradient, POLISH_TOL)
        steps += working_set.descend(target, min(POLISH_STEPS, limit - steps))
        polished = problem.solution(alpha, steps, tol, state.gradient)
        return polished if polished.converged else solution
    return solution


class _WorkingSet:
    """The rows that steps are taken on. If they are all the rows, their cache lasts for the whole solve."""

    def __init__(self, problem: mcframe.NuProblem, state: State) -> None:
        self.problem, self.state = problem, state
        self.size = max(4, min(WHOLE_ROWS, problem.gram.cache_rows))
        self.is_whole = state.alpha.size <= self.size
        if self.is_whole:
            self._take(np.arange(state.alpha.size))

    def descend(self, tol: float, limit: int) -> int:
        """Take steps until the set's violation is within tol, update the whole gradient, and return the steps."""
        if self.is_whole:
            return take_steps(*self.arrays, self.rows, self.state, tol, 0.0, limit)
        self._take(self._worst_violators())
        before = self.state.alpha[self.rows]
        steps = take_steps(*self.arrays, self.rows, self.state, tol, 0.0, limit)
        change = self.state.alpha[self.rows] - before
        changed, others = np.flatnonzero(change), np.delete(np.arange(self.state.alpha.size), self.rows)
        self.state.gradient[others] += self.problem.multiply(self.rows[changed], change[changed], others)
        return steps

    def _take(self, rows: np.ndarray) -> None:
        groups = self.state.groups
        self.rows = rows[np.argsort(groups[rows], kind="stable")]
        gram, n = self.problem.gram.subset(self.rows), rows.size
        cache = cache_buffer(n, np.float64), np.zeros(n + 1, np.int64)
        self.arrays = gram.row_source(), *cache, gram.diagonal(), int(np.count_nonzero(groups[rows] == 0))

    def _worst_violators(self) -> np.ndarray:
        """Return, for each group, the rows that most want to rise and those that most want to fall."""
        (groups, upper, alpha, gradient), count, chosen = self.state, self.size // 4, []
        for group in (0, 1):
            for can_move, cost in ((alpha < upper, gradient), (alpha > 0, -gradient)):
                rows = np.flatnonzero(can_move & (groups == group))
                chosen.append(rows if rows.size <= count else rows[np.argpartition(cost[rows], count)[:count]])
        return np.unique(np.concatenate(chosen))


@mcframe.compiled
def take_steps(
    source: Any,
    buffer: np.ndarray,
    slots: np.ndarray,
    diagonal: np.ndarray,
    middle: int,
    rows: np.ndarray,
    state: State,
    tol: float,
    margin_tol: float,
    limit: int,
) -> int:
    """Improve α and the gradient at ``rows``, whose second group begins at ``middle``, and return the steps taken.

    It stops when the violation is within ``tol``, or within ``margin_tol`` times the least that the margin can be.
    """
    n, row_cache = rows.size, lay_out(buffer, 0, slots)
    cache, upper, alpha = row_cache.values, np.empty(n), np.empty(n)
    # Whether a row can rise or fall is an added 0 or infinity, not a test, so that no loop has a branch.
    slope, up, down = cache[-SPARE_ROWS], cache[1 - SPARE_ROWS], cache[2 - SPARE_ROWS]
    for u in range(n):
        upper[u], alpha[u], slope[u] = state.upper[rows[u]], state.alpha[rows[u]], state.gradient[rows[u]]
        up[u], down[u] = 0.0 if alpha[u] < upper[u] else np.inf, 0.0 if alpha[u] > 0 else -np.inf
    steps = 0
    while steps < limit:
        gap, lowest, first, end, least, most = tol, 0.0, 0, 0, 0.0, 0.0
        for begin, stop in ((0, middle), (middle, n)):
            low, high = rank_of(np.inf), rank_of(-np.inf)
            for t in range(np.uint64(begin), np.uint64(stop)):
                low, high = min(low, rank_of(slope[t] + up[t])), max(high, rank_of(slope[t] + down[t]))
            ceiling, floor = ranked_value(low), ranked_value(high)
            # The group's multiplier lies between these two.
            least, most = least + min(floor, ceiling) / 2, most + max(floor, ceiling) / 2
            if floor - ceiling > gap:
                gap, lowest, first, end = floor - ceiling, ceiling, begin, stop
        if first == end or gap <= margin_tol * max(least, -most):
            break
        i = first
        while i < end - 1 and slope[i] + up[i] != lowest:
            i += 1
        if slots[i] == 0:
            fetch_row(source, i, row_cache)
        # A curvature under `flat` is rounding. Gains are measured by the gap, so that their squares do not underflow.
        row_i, own, best, unit = np.uint64(slots[i] - 1), diagonal[i], key(0.0, 0), 1 / gap
        flat = max(1e-15 * abs(own), 1e-200)
        for t in range(np.uint64(first), np.uint64(end)):
            gain = (slope[t] + down[t] - lowest) * unit
            gain = gain if gain > 0 else 0.0
            curvature = own + diagonal[t] - 2 * cache[row_i, t]
            best = max(best, key(gain * gain / (curvature if curvature > flat else flat), np.int64(t)))
        if best < MOST_ROWS:
            break
        j = best & (MOST_ROWS - 1)
        if slots[j] == 0:
            fetch_row(source, j, row_cache)
        row_j, room_i, room_j = np.uint64(slots[j] - 1), upper[i] - alpha[i], alpha[j]
        step = min((slope[j] - lowest) / max(own + diagonal[j] - 2 * cache[row_i, j], flat), room_i, room_j)
        move(i, step, step == room_i, alpha, upper)
        move(j, -step, step == room_j, alpha, upper)
        for u in (i, j):
            up[u], down[u] = 0.0 if alpha[u] < upper[u] else np.inf, 0.0 if alpha[u] > 0 else -np.inf
        change = step if i < middle else -step
        for t in range(np.uint64(middle)):
            slope[t] += change * (cache[row_i, t] - cache[row_j, t])
        for t in range(np.uint64(middle), np.uint64(n)):
            slope[t] -= change * (cache[row_i, t] - cache[row_j, t])
        steps += 1
    for u in range(n):
        state.alpha[rows[u]], state.gradient[rows[u]] = alpha[u], slope[u]
    return steps


def solve_many_nu(
    problems: mcframe.ProblemSet, tol: float, limit_of: Callable[[Any], Any]
) -> mcframe.SolutionSet | None:
    """Solve each problem within its limit of steps, or return None if they are better solved one at a time."""
    sizes, gram = np.diff(problems.starts), problems.gram
    batched = sizes <= min(WHOLE_ROWS if len(problems.C) == 1 else _MOST_ROWS, gram.cache_rows)
    if not batched.any() or (source := problems.gram_source()) is None:
        return None
    assert problems.totals is not None
    state = State(problems.groups, problems.upper, np.zeros(problems.rows.size), np.zeros(problems.rows.size))
    steps, limits = np.zeros(sizes.size, np.int64), np.full(sizes.size, limit_of(sizes))
    arrays = (
        source,
        problems.starts,
        problems.rows,
        gram.diagonal(),
        state,
        problems.totals,
        problems.nu_layout.least_margins,
    )

    def solve_chunk(numbers: np.ndarray) -> None:
        _descend_each_nu(*arrays, numbers, SLACK * tol, limits, cache_buffer(sizes[numbers].max(), np.float64), steps)

    unfinished = batched
    while unfinished.any():
        before = steps.copy()
        mcframe.parallel_map(solve_chunk, chunks(unfinished, sizes))
        unfinished = (steps - before == STEPS_PER_CALL) & (steps < limits)

    def solve_alone(number: int, problem: mcframe.NuProblem, start: np.ndarray | None) -> mcframe.Solution:
        return solve_nu(problem, start, tol, int(limits[number]))

    return problems.solve_each(solve_alone, ~batched, problems.solutions(state.alpha, steps, tol, state.gradient))


@mcframe.compiled
def _descend_each_nu(
    source: Any,
    starts: np.ndarray,
    rows: np.ndarray,
    diagonal: np.ndarray,
    state: State,
    totals: np.ndarray,
    least_margins: np.ndarray,
    numbers: np.ndarray,
    tol: float,
    limits: np.ndarray,
    buffer: np.ndarray,
    steps: np.ndarray,
) -> None:
    """Take up to `STEPS_PER_CALL` more steps on the problems with these ``numbers``, and add to their ``steps``."""
    for k in numbers:
        first, n = starts[k], starts[k + 1] - starts[k]
        own_source, slots = select_rows(source, rows[first : first + n]), empty_slots(n)
        own_diagonal, entries, middle = np.empty(n), np.empty(n, np.int64), 0
        for t in range(n):
            own_diagonal[t], entries[t] = diagonal[rows[first + t]], first + t
            middle += state.groups[first + t] == 0
        if steps[k] == 0:
            _start(own_source, buffer, slots, first, middle, totals[k], state)
        own = (own_source, buffer, slots, own_diagonal, middle, entries)
        limit = min(STEPS_PER_CALL, limits[k] - steps[k])
        taken = take_steps(*own, state, tol * least_margins[k], tol, limit)
        if n <= TINY_ROWS and taken < limit and tol > POLISH_TOL:
            taken += take_steps(
                *own, state, POLISH_TOL * least_margins[k], POLISH_TOL, min(POLISH_STEPS, limit - taken)
            )
            # The violation does not fall at every step, so a polish that was cut short may have raised it again.
            taken += take_steps(*own, state, tol * least_margins[k], tol, limit - taken)
        steps[k] += taken


@mcframe.compiled
def _start(
    source: Any, buffer: np.ndarray, slots: np.ndarray, first: int, middle: int, total: float, state: State
) -> None:
    """Fill each group up to the total, and compute the gradient there.

    The groups take turns, each with its row of least gradient. Most of those rows stay, so few are computed in vain.
    """
    n, cache, left = slots.size - 1, lay_out(buffer, 0, slots), np.full(2, total)
    alpha, slope = state.alpha[first : first + n], state.gradient[first : first + n]
    for _ in range(n):
        for group in range(2):
            i, least = -1, np.inf
            for t in range(middle * group, (n if group else middle) if left[group] >= 1e-12 * total else 0):
                if alpha[t] == 0 and (slope[t] < least or i < 0):
                    i, least = t, slope[t]
            if i >= 0:
                alpha[i] = min(state.upper[first + i], left[group])
                left[group] -= alpha[i]
                fetch_row(source, i, cache)
                row, change = cache.values[slots[i] - 1], -alpha[i] if group else alpha[i]
                for t in range(n):
                    slope[t] += (change if t < middle else -change) * row[t]
