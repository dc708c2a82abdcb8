"""Solving many binary problems in each call of compiled code, so that threads do not meet at the GIL.

A problem that fits one working set is solved here, and again in double precision if it is small and single precision
may have spoilt it. Whatever is left, because it is large or slow to converge, goes on from where it stands in a
`Descent` of its own.
"""

import dataclasses
import itertools
from collections.abc import Callable
from typing import Any

import numpy as np

import mcframe
from mcframe import fill_row, select_rows
from mcframe_smo.descent import SLACK, STALL_STEPS_PER_ROW, TINY_ROWS, WHOLE_ROWS, Descent
from mcframe_smo.gradient import ROUNDING_FRACTION, SAMPLE_ROWS, estimate_error, precision_for, sample_clears
from mcframe_smo.row_cache import cache_buffer
from mcframe_smo.selection import State
from mcframe_smo.two_groups import descend_two

#: The work of one call, in kernel values: a few milliseconds, which is how long Ctrl-C has to wait.
_CHUNK = 8_000_000
#: What setting a problem up costs, in the same unit.
_SETUP = 4000
#: However small a problem is, it gets this many steps before Newton's method is tried.
_LEAST_STEPS = 10_000
#: Up to this many rows, computing the whole gradient in double precision is quicker than a `Descent`'s correction.
_REDONE_ROWS = 1024


class ManyProblems:
    """The solve of one `ProblemSet`. ``limit_of`` gives the most steps for so many rows, and takes arrays too."""

    def __init__(self, problems: mcframe.ProblemSet, tol: float, limit_of: Callable[[Any], Any]) -> None:
        self.problems, self.tol, self.limit_of, self.gram = problems, tol, limit_of, problems.gram
        self.sizes = problems.starts[1:] - problems.starts[:-1]
        self.steps = np.zeros(self.sizes.size, np.int64)

    def solve(self) -> mcframe.SolutionSet:
        """Solve the problems."""
        problems, dtype, tol = self.problems, precision_for(self.gram, self.tol), self.tol
        chosen = self.sizes <= min(WHOLE_ROWS, self.gram.cache_rows)
        if problems.upper.max() == np.inf or not chosen.any() or problems.gram_source(dtype) is None:
            return problems.solve_each(self._finish)
        alpha = np.zeros(problems.rows.size) if problems.start is None else problems.start.copy()
        gradient = np.full(alpha.size, -1.0) if problems.start_gradient is None else problems.start_gradient.copy()
        state = State(problems.groups, problems.upper, alpha, gradient)
        trusted = self._solve_in_single(state, chosen) if dtype is np.float32 else self._solve_in_double(state, chosen)
        solutions = problems.solutions(alpha, self.steps.copy(), tol, gradient)
        if (finished := trusted & solutions.converged).all():
            return solutions
        started = dataclasses.replace(problems, start=alpha, start_gradient=gradient)
        return started.solve_each(self._finish, ~finished, solutions)

    def _finish(self, number: int, problem: mcframe.DualProblem, start: np.ndarray | None) -> mcframe.Solution:
        return Descent(problem, start, self.tol, int(self.limit_of(len(problem.gram))), int(self.steps[number])).run()

    def _solve_in_single(self, state: State, chosen: np.ndarray) -> np.ndarray:
        """Improve the chosen problems, and return a mask of those whose gradient can be trusted."""
        allowed = ROUNDING_FRACTION * self.tol
        *extents, farthest = self._descend(state, chosen, np.float32, self.tol - allowed, self.tol - allowed)
        doubtful = chosen & ~(estimate_error(self.gram, *extents, 2 * self.steps) <= allowed)
        if not doubtful.any() or (source := self.problems.gram_source(np.float64)) is None:
            return chosen & ~doubtful
        # That estimate assumes the worst row throughout, so measure the real error on a sample.
        measured, arrays = np.zeros(chosen.size), (source, self.problems.starts, self.problems.rows, state)
        mcframe.parallel_map(lambda some: _measure_each(*arrays, some, measured), _chunks(doubtful, self.sizes))
        doubtful &= ~sample_clears(self.gram, measured, farthest, allowed)
        if (redone := doubtful & (self.sizes <= _REDONE_ROWS)).any():
            state.gradient[redone.repeat(self.sizes)] = np.nan
            doubtful &= ~self._solve_in_double(state, redone)
        return chosen & ~doubtful

    def _solve_in_double(self, state: State, chosen: np.ndarray) -> np.ndarray:
        """As `_solve_in_single`. Tiny problems go on to rounding error, so that ties and symmetries come out exact."""
        self._descend(state, chosen, np.float64, self.tol, min(1e-12, self.tol))
        return chosen

    def _descend(self, state: State, chosen: np.ndarray, dtype: type, tol: float, tiny_tol: float) -> np.ndarray:
        """Take steps on the chosen problems, a chunk at a time on the idle threads, and return their extents."""
        problems, sizes, extents = self.problems, self.sizes * chosen, np.zeros((4, chosen.size))
        limits = np.minimum(np.maximum(STALL_STEPS_PER_ROW * sizes, _LEAST_STEPS), self.limit_of(sizes) - self.steps)
        arrays = problems.gram_source(dtype), problems.starts, problems.rows, self.gram.diagonal(), state
        largest, tols = int(sizes.max()), (SLACK * tol, SLACK * tiny_tol)

        def solve_chunk(numbers: np.ndarray) -> None:
            _descend_each(*arrays, numbers, *tols, limits, cache_buffer(largest, dtype), self.steps, extents)

        mcframe.parallel_map(solve_chunk, _chunks(chosen, sizes))
        return extents


def _chunks(chosen: np.ndarray, sizes: np.ndarray) -> list[np.ndarray]:
    """Cut the numbers of the chosen problems into chunks. With too few, one thread would wait for another."""
    (numbers,) = chosen.nonzero()
    work = (sizes[numbers] ** 2 + _SETUP).cumsum()
    chunk = min(_CHUNK, max(int(work[-1]) // 16, _CHUNK // 32))
    if work[-1] <= chunk:
        return [numbers]
    cuts = sorted({0, *work.searchsorted(np.arange(chunk, work[-1], chunk)).tolist(), numbers.size})
    return [numbers[first:end] for first, end in itertools.pairwise(cuts)]


@mcframe.compiled
def _descend_each(
    source: Any,
    starts: np.ndarray,
    rows: np.ndarray,
    diagonal: np.ndarray,
    state: State,
    numbers: np.ndarray,
    tol: float,
    tiny_tol: float,
    limits: np.ndarray,
    buffer: np.ndarray,
    steps: np.ndarray,
    extents: np.ndarray,
) -> None:
    """Run SMO on the problems with these ``numbers``, and add to their ``steps``.

    ``extents`` gets four rows, with each problem's Σα, Σα², largest magnitude of the gradient and largest α.
    """
    for k in numbers:
        members = rows[starts[k] : starts[k + 1]]
        n, total, squares, steepest, farthest = members.size, 0.0, 0.0, 0.0, 0.0
        own_diagonal, entries = np.empty(n), np.empty(n, np.int64)
        for t in range(n):
            own_diagonal[t], entries[t] = diagonal[members[t]], starts[k] + t
        target = tiny_tol if n <= TINY_ROWS else tol
        steps[k] += descend_two(select_rows(source, members), buffer, own_diagonal, entries, state, target, limits[k])
        for t in entries:
            alpha = state.alpha[t]
            total, squares = total + alpha, squares + alpha * alpha
            steepest, farthest = max(steepest, abs(state.gradient[t])), max(farthest, alpha)
        extents[0, k], extents[1, k], extents[2, k], extents[3, k] = total, squares, steepest, farthest


@mcframe.compiled
def _measure_each(
    source: Any, starts: np.ndarray, rows: np.ndarray, state: State, numbers: np.ndarray, measured: np.ndarray
) -> None:
    """Find the largest error of the gradient on a sample of each problem's support vectors."""
    groups, _, alpha, gradient = state
    for k in numbers:
        n, size = starts[k + 1] - starts[k], 0
        entries, members = np.empty(n, np.int64), np.empty(n, np.int64)
        for t in range(starts[k], starts[k + 1]):
            entries[size], members[size] = t, rows[t]
            size += alpha[t] > 0
        support, values = select_rows(source, members[:size]), np.empty(size)
        for i in range(0, size, max(1, size // SAMPLE_ROWS)):
            fill_row(support, i, values)
            exact = -1.0
            for j in range(size):
                exact += values[j] * alpha[entries[j]] * (1.0 if groups[entries[i]] == groups[entries[j]] else -1.0)
            measured[k] = max(measured[k], abs(exact - gradient[entries[i]]))
