"""Solving many binary problems in each call of compiled code, so that threads do not meet at the GIL.

A problem that fits one working set gets its first steps here, and most need no more. Whatever is left, because it is
large, slow to converge or spoilt by single precision, goes on from where it stands in a `Descent` of its own.
"""

import dataclasses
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
_CHUNK = 4_000_000
#: What setting a problem up costs, in the same unit.
_SETUP = 20_000
#: The first steps of a problem that is too small to gain from shrinking.
_SMALL_STEPS = 10_000


def solve_many(problems: mcframe.ProblemSet, tol: float, limit_of: Callable[[Any], Any]) -> mcframe.SolutionSet:
    """Solve the problems. ``limit_of`` gives the most steps for a number of rows, or for an array of them."""
    gram, starts, sizes = problems.gram, problems.starts, np.diff(problems.starts)
    alpha = np.zeros(problems.rows.size) if problems.start is None else problems.start.copy()
    gradient = np.full(alpha.size, -1.0) if problems.start_gradient is None else problems.start_gradient.copy()
    state, steps = State(problems.groups, problems.upper, alpha, gradient), np.zeros(len(problems), np.int64)
    waiting = (sizes <= min(WHOLE_ROWS, gram.cache_rows)) & ~np.isnan(gradient[starts[:-1]])
    waiting &= np.isfinite(problems.upper.max())
    limits = np.minimum(np.where(sizes <= 2 * TINY_ROWS, _SMALL_STEPS, first_steps(sizes)), limit_of(sizes))
    stepped, usual = np.zeros(len(problems), bool), precision_for(gram, tol)
    # Tiny problems go on to rounding error, so that ties and symmetries come out exact.
    for dtype, target, chosen in (np.float64, min(1e-12, tol), sizes <= TINY_ROWS), (usual, tol, waiting):
        chosen = chosen & waiting & ~stepped
        if chosen.any() and (source := problems.gram_source(dtype)) is not None:
            target *= SLACK * (1 - ROUNDING_FRACTION if dtype is np.float32 else 1)
            _step_in_chunks(problems, source, dtype, np.flatnonzero(chosen), state, target, limits, steps)
            stepped |= chosen
            if dtype is np.float32:
                stepped &= ~(chosen & (_errors(gram, starts, state, steps) > ROUNDING_FRACTION * tol))
    solutions = problems.solutions(alpha, steps, tol, gradient) if stepped.any() else None

    def finish(number: int, problem: mcframe.DualProblem, start: np.ndarray | None) -> mcframe.Solution:
        return Descent(problem, start, tol, int(limit_of(len(problem.gram))), int(steps[number])).run()

    unfinished = None if solutions is None else ~(stepped & solutions.converged)
    return dataclasses.replace(problems, start=alpha, start_gradient=gradient).solve_each(finish, unfinished, solutions)


def _step_in_chunks(
    problems: mcframe.ProblemSet,
    source: Any,
    dtype: type,
    numbers: np.ndarray,
    state: State,
    tol: float,
    limits: np.ndarray,
    steps: np.ndarray,
) -> None:
    """Take the first steps of these problems on the idle threads, and count them in ``steps``."""
    sizes, diagonal = np.diff(problems.starts)[numbers], problems.gram.diagonal()
    chunks = np.split(numbers, np.flatnonzero(np.diff(np.cumsum(sizes**2 + _SETUP) // _CHUNK)) + 1)

    def step(chunk: np.ndarray) -> None:
        buffer = cache_buffer(int(sizes.max()), dtype)
        _descend_each(source, diagonal, problems.starts, problems.rows, chunk, state, tol, limits, buffer, steps)

    mcframe.parallel_map(step, chunks)


def _errors(gram: mcframe.Gram, starts: np.ndarray, state: State, steps: np.ndarray) -> np.ndarray:
    """Estimate each problem's error in single precision."""
    total, squares, steepest = _extents(starts, state.alpha, state.gradient)
    return estimate_error(gram, total, squares, steepest, 2 * steps)


@mcframe.compiled
def _extents(starts: np.ndarray, alpha: np.ndarray, gradient: np.ndarray) -> np.ndarray:
    """Return three rows, with each problem's Σα, Σα² and largest magnitude of the gradient."""
    out = np.empty((3, starts.size - 1))
    for k in range(starts.size - 1):
        total = squares = steepest = 0.0
        for t in range(np.uint64(starts[k]), np.uint64(starts[k + 1])):
            total, squares, steepest = total + alpha[t], squares + alpha[t] ** 2, max(steepest, abs(gradient[t]))
        out[0, k], out[1, k], out[2, k] = total, squares, steepest
    return out


@mcframe.compiled
def _descend_each(
    source: Any,
    diagonal: np.ndarray,
    starts: np.ndarray,
    rows: np.ndarray,
    numbers: np.ndarray,
    state: State,
    tol: float,
    limits: np.ndarray,
    buffer: np.ndarray,
    steps: np.ndarray,
) -> None:
    for k in numbers:
        members = rows[starts[k] : starts[k + 1]]
        n = members.size
        own_diagonal, entries, slots = np.empty(n), np.empty(n, np.int64), np.empty(n + 1, np.int32)
        slots[n] = 0
        for t in range(n):
            own_diagonal[t], entries[t], slots[t] = diagonal[members[t]], starts[k] + t, 0
        cache = row_cache(buffer, n)
        steps[k] = descend_two(select_rows(source, members), cache, slots, own_diagonal, entries, state, tol, limits[k])
