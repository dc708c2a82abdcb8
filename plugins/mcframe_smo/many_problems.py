"""Solving many binary problems in each call of compiled code, so that threads do not meet at the GIL.

A problem that fits one working set gets its first steps here, and most need no more. Whatever is left, because it is
large, slow to converge or spoilt by single precision, goes on from where it stands in a `Descent` of its own.
"""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any

import numpy as np

import mcframe
from mcframe import select_rows
from mcframe_smo.descent import SLACK, TINY_ROWS, WHOLE_ROWS, Descent, first_steps
from mcframe_smo.gradient import ROUNDING_FRACTION, estimate_error, precision_for
from mcframe_smo.selection import State
from mcframe_smo.simd import cache_buffer, row_cache
from mcframe_smo.two_groups import descend_two

#: The work of one call, in kernel values: a few milliseconds, which is how long Ctrl-C has to wait.
_CHUNK = 8_000_000
#: What setting a problem up costs, in the same unit.
_SETUP = 20_000
#: The first steps of a problem that is too small to gain from shrinking.
_SMALL_STEPS = 10_000


class ManyProblems:
    """The solve of one `ProblemSet`. ``limit_of`` gives the most steps for so many rows, and takes arrays too."""

    def __init__(self, problems: mcframe.ProblemSet, tol: float, limit_of: Callable[[Any], Any]) -> None:
        self.problems, self.tol, self.limit_of, self.gram = problems, tol, limit_of, problems.gram
        self.sizes, self.most_rows = np.diff(problems.starts), min(WHOLE_ROWS, self.gram.cache_rows)
        self.dtype, self.diagonal = precision_for(self.gram, tol), self.gram.diagonal()
        self.source_in = functools.cache(problems.gram_source)

    def solve(self) -> mcframe.SolutionSet:
        """Solve the problems, a chunk at a time on the idle threads."""
        is_hard = np.isinf(self.problems.upper.max())
        if is_hard or self.sizes.min() > self.most_rows or self.source_in(self.dtype) is None:
            return self.problems.solve_each(lambda number, problem, start: self._finish(problem, start, 0))
        work = np.cumsum(self.sizes**2 + _SETUP)
        chunk = min(
            _CHUNK, max(work[-1] // 16, _CHUNK // 16)
        )  # With too few chunks, one thread would wait for another.
        return self.problems.solve_in_parts(self._solve_chunk, np.flatnonzero(np.diff(work // chunk)) + 1)

    def _finish(self, problem: mcframe.DualProblem, start: np.ndarray | None, steps: int) -> mcframe.Solution:
        return Descent(problem, start, self.tol, int(self.limit_of(len(problem.gram))), steps).run()

    def _solve_chunk(self, problems: mcframe.ProblemSet) -> mcframe.SolutionSet:
        starts, tol = problems.starts, self.tol
        alpha = np.zeros(problems.rows.size) if problems.start is None else problems.start.copy()
        gradient = np.full(alpha.size, -1.0) if problems.start_gradient is None else problems.start_gradient.copy()
        state, sizes = State(problems.groups, problems.upper, alpha, gradient), starts[1:] - starts[:-1]
        waiting = (sizes <= self.most_rows) & ~np.isnan(gradient[starts[:-1]])
        steps, trusted = np.zeros(sizes.size, np.int64), waiting.copy()
        tiny = waiting & (sizes <= TINY_ROWS)
        if tiny.any() and self.source_in(np.float64) is not None:
            # Tiny problems go on to rounding error, so that ties and symmetries come out exact.
            self._take_first_steps(problems, tiny, np.float64, min(1e-12, tol), state, steps)
            waiting &= ~tiny
        if self.dtype is np.float32:
            extents = self._take_first_steps(problems, waiting, self.dtype, tol * (1 - ROUNDING_FRACTION), state, steps)
            trusted &= estimate_error(self.gram, *extents, 2 * steps) <= ROUNDING_FRACTION * tol
        else:
            self._take_first_steps(problems, waiting, self.dtype, tol, state, steps)
        solutions = problems.solutions(alpha, steps, tol, gradient) if trusted.any() else None
        unfinished = None if solutions is None else ~(trusted & solutions.converged)
        if solutions is not None and unfinished is not None and not unfinished.any():
            return solutions
        return dataclasses.replace(problems, start=alpha, start_gradient=gradient).solve_each(
            lambda number, problem, start: self._finish(problem, start, int(steps[number])), unfinished, solutions
        )

    def _take_first_steps(
        self, problems: mcframe.ProblemSet, chosen: np.ndarray, dtype: type, tol: float, state: State, steps: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Improve the state of the chosen problems, and count their ``steps``. Return the extents of each."""
        sizes, extents = problems.starts[1:] - problems.starts[:-1], np.zeros((3, chosen.size))
        if chosen.any():
            limits = np.minimum(
                np.where(sizes <= 2 * TINY_ROWS, _SMALL_STEPS, first_steps(sizes)), self.limit_of(sizes)
            )
            steps[chosen] = limits[chosen]
            rows, buffer = (problems.starts, problems.rows, self.diagonal), cache_buffer(sizes[chosen].max(), dtype)
            _descend_each(self.source_in(dtype), *rows, chosen, state, SLACK * tol, buffer, steps, extents)
        return extents[0], extents[1], extents[2]


@mcframe.compiled
def _descend_each(
    source: Any,
    starts: np.ndarray,
    rows: np.ndarray,
    diagonal: np.ndarray,
    chosen: np.ndarray,
    state: State,
    tol: float,
    buffer: np.ndarray,
    steps: np.ndarray,
    extents: np.ndarray,
) -> None:
    """Run SMO on each chosen problem, and replace its limit in ``steps`` by the steps that it took.

    ``extents`` gets three rows, with each problem's Σα, Σα² and largest magnitude of the gradient.
    """
    for k in range(chosen.size):
        if not chosen[k]:
            continue
        members = rows[starts[k] : starts[k + 1]]
        n, total, squares, steepest = members.size, 0.0, 0.0, 0.0
        own_diagonal, entries, slots = np.empty(n), np.empty(n, np.int64), np.empty(n + 1, np.int32)
        slots[n] = 0
        for t in range(n):
            own_diagonal[t], entries[t], slots[t] = diagonal[members[t]], starts[k] + t, 0
        cache = row_cache(buffer, n)
        steps[k] = descend_two(select_rows(source, members), cache, slots, own_diagonal, entries, state, tol, steps[k])
        for t in range(starts[k], starts[k + 1]):
            alpha = state.alpha[t]
            total, squares, steepest = total + alpha, squares + alpha * alpha, max(steepest, abs(state.gradient[t]))
        extents[0, k], extents[1, k], extents[2, k] = total, squares, steepest
