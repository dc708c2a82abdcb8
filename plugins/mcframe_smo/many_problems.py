"""Solving many binary problems in each call of compiled code, so that threads do not meet at the GIL.

A problem that fits one working set is solved here, and again in double precision if it is small and single precision
may have spoilt it. Whatever is left, because it is large or slow to converge, goes on from where it stands in a
`Descent` of its own.
"""

import dataclasses
import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

import mcframe
from mcframe import fill_row, select_rows
from mcframe_smo.descent import SLACK, STALL_STEPS_PER_ROW, TINY_ROWS, WHOLE_ROWS, Descent
from mcframe_smo.gradient import ROUNDING_FRACTION, SAMPLE_ROWS, estimate_error, precision_for, sample_clears
from mcframe_smo.row_cache import cache_buffer, empty_slots
from mcframe_smo.two_groups import descend_two, polish
from mcframe_smo.working_sets import State

#: However small a problem is, it gets this many steps before Newton's method is tried.
_LEAST_STEPS = 10_000
#: Up to this many rows, computing the whole gradient in double precision is quicker than a `Descent`'s correction.
_REDONE_ROWS = 1024
#: The work of one call, in kernel values: a few milliseconds, which is how long Ctrl-C has to wait.
_CHUNK = 8_000_000
#: What setting a problem up costs, in the same unit.
_SETUP = 4000


class ManyProblems:
    """The solve of a `ProblemSet`. A task's problem is solved for each C in turn, from one row cache.

    ``limit_of`` gives the most steps for so many rows, and takes arrays too.
    """

    def __init__(self, problems: mcframe.ProblemSet, tol: float, limit_of: Callable[[Any], Any]) -> None:
        self.problems, self.tol, self.limit_of, self.gram = problems, tol, limit_of, problems.gram
        self.dtype, self.source_in = precision_for(self.gram, tol), functools.cache(problems.gram_source)
        self.sizes, self.steps = problems.starts[1:] - problems.starts[:-1], np.zeros(len(problems), np.int64)
        #: A mask of the problems that compiled code can take.
        self.batched = self.sizes <= min(WHOLE_ROWS, self.gram.cache_rows)
        if problems.upper.max() == np.inf or not self.batched.any() or self.source_in(self.dtype) is None:
            self.batched[:] = False

    def solve(self) -> mcframe.SolutionSet:
        """Solve the batched problems, check them, and give each unfinished one a `Descent`."""
        problems, steps = self.problems, self.steps
        alpha, gradient = np.zeros(problems.rows.size), np.full(problems.rows.size, -1.0)
        if problems.start is not None:
            alpha[:] = problems.start
            gradient[:] = np.nan if problems.start_gradient is None else problems.start_gradient
        state = State(problems.groups, problems.upper, alpha, gradient)
        if self.dtype is np.float32:
            trusted = self._solve_in_single(state)
        else:
            trusted = self._solve_in_double(state, self.batched, len(problems.C))
        solutions = problems.solutions(alpha, steps, self.tol, gradient)
        if (finished := trusted & solutions.converged).all():
            return solutions

        def descend(number: int, problem: mcframe.DualProblem, start: np.ndarray | None) -> mcframe.Solution:
            return Descent(problem, start, self.tol, int(self.limit_of(len(problem.gram))), int(steps[number])).run()

        started = dataclasses.replace(problems, start=alpha, start_gradient=gradient)
        return started.solve_each(descend, ~finished, solutions)

    def _solve_in_single(self, state: State) -> np.ndarray:
        """Improve the batched problems, and return a mask of those whose gradient can be trusted."""
        chosen, allowed = self.batched, ROUNDING_FRACTION * self.tol
        extents = self._descend(state, chosen, len(self.problems.C), np.float32, (self.tol - allowed,) * 2)
        total, squares, steepest, farthest = extents
        doubtful = chosen & ~(estimate_error(self.gram, total, squares, steepest, 2 * self.steps) <= allowed)
        if not doubtful.any() or (source := self.source_in(np.float64)) is None:
            return chosen & ~doubtful
        # That estimate assumes the worst row throughout, so measure the real error on a sample.
        measured, arrays = np.zeros(chosen.size), (source, self.problems.starts, self.problems.rows, state)
        mcframe.parallel_map(lambda some: _measure_each(*arrays, some, measured), chunks(doubtful, self.sizes))
        doubtful &= ~sample_clears(self.gram, measured, farthest, allowed)
        if (redone := doubtful & (self.sizes <= _REDONE_ROWS)).any():
            state.gradient[redone.repeat(self.sizes)] = np.nan
            doubtful &= ~self._solve_in_double(state, redone, 1)
        return chosen & ~doubtful

    def _solve_in_double(self, state: State, chosen: np.ndarray, n_sets: int) -> np.ndarray:
        """As `_solve_in_single`. Tiny problems go on to rounding error, so that ties and symmetries come out exact."""
        self._descend(state, chosen, n_sets, np.float64, (self.tol, min(1e-12, self.tol)))
        return chosen

    def _descend(self, state: State, chosen: np.ndarray, n_sets: int, dtype: type, tols: Sequence[float]) -> np.ndarray:
        """Take steps on the chosen problems, a chunk at a time on the idle threads, and return their extents.

        With several sets, one for each C, a problem starts from its solution in the one before.
        The second tolerance is for tiny ones.
        """
        sizes, extents, set_size = self.sizes * chosen, np.zeros((4, chosen.size)), chosen.size // n_sets
        limits = np.minimum(
            np.maximum(2 * STALL_STEPS_PER_ROW * sizes, _LEAST_STEPS), self.limit_of(sizes) - self.steps
        )
        arrays = self.source_in(dtype), self.problems.starts, self.problems.rows, self.gram.diagonal(), state
        largest, settings = int(sizes.max()), (set_size, SLACK * tols[0], SLACK * tols[1], limits)

        def solve_chunk(numbers: np.ndarray) -> None:
            _descend_each(*arrays, numbers, *settings, cache_buffer(largest, dtype), self.steps, extents)

        mcframe.parallel_map(solve_chunk, chunks(chosen[:set_size], sizes * n_sets**0.5))
        return extents


@mcframe.compiled
def _descend_each(
    source: Any,
    starts: np.ndarray,
    rows: np.ndarray,
    diagonal: np.ndarray,
    state: State,
    numbers: np.ndarray,
    set_size: int,
    tol: float,
    tiny_tol: float,
    limits: np.ndarray,
    buffer: np.ndarray,
    steps: np.ndarray,
    extents: np.ndarray,
) -> None:
    """Run SMO on the problems with these ``numbers``, and on the same ones of each later set. Add to their ``steps``.

    ``extents`` gets four rows, with each problem's Σα, Σα², largest magnitude of the gradient and largest α.
    """
    _, upper, alpha, gradient = state
    for first in numbers:
        members = rows[starts[first] : starts[first + 1]]
        n, own_source = members.size, select_rows(source, members)
        own_diagonal, entries, slots = np.empty(n), np.empty(n, np.int64), empty_slots(n)
        for k in range(first, steps.size, set_size):
            is_warm, total, squares, steepest, farthest = k > first, 0.0, 0.0, 0.0, 0.0
            for t in range(n if is_warm else 0):
                is_warm &= alpha[entries[t]] <= upper[starts[k] + t]
            for t in range(n):
                if is_warm:
                    alpha[starts[k] + t], gradient[starts[k] + t] = alpha[entries[t]], gradient[entries[t]]
                own_diagonal[t], entries[t] = diagonal[members[t]], starts[k] + t
            taken = descend_two(own_source, buffer, slots, own_diagonal, entries, state, tol, limits[k])
            if n <= TINY_ROWS and tiny_tol < tol:
                taken += polish(own_source, buffer, slots, own_diagonal, entries, state, tiny_tol, limits[k] - taken)
            steps[k] += taken
            for t in range(starts[k], starts[k + 1]):
                total, squares = total + alpha[t], squares + alpha[t] * alpha[t]
                steepest, farthest = max(steepest, abs(gradient[t])), max(farthest, alpha[t])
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


def chunks(chosen: np.ndarray, sizes: np.ndarray) -> list[np.ndarray]:
    """Cut the numbers of the chosen problems into chunks. With too few, one thread would wait for another."""
    (numbers,) = chosen.nonzero()
    work = (sizes[numbers] ** 2 + _SETUP).cumsum()
    chunk = min(_CHUNK, max(int(work[-1]) // 16, _CHUNK // 32))
    if work[-1] <= chunk:
        return [numbers]
    cuts = sorted({0, *work.searchsorted(np.arange(chunk, work[-1], chunk)).tolist(), numbers.size})
    return [numbers[first:end] for first, end in itertools.pairwise(cuts)]
