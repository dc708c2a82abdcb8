"""Solving many small ν problems in each call of compiled code. A call from Python costs more than their steps."""

from typing import Any

import numpy as np

import mcframe
from mcframe import select_rows
from mcframe_smo.chunks import chunks
from mcframe_smo.descent import SLACK, TINY_ROWS
from mcframe_smo.fixed_sums import POLISH_STEPS, POLISH_TOL, STEPS_PER_CALL, take_steps
from mcframe_smo.row_cache import cache_buffer, empty_slots, fetch_row, lay_out
from mcframe_smo.selection import State

#: Larger problems gain more from a search's warm starts, which they get one at a time, than from being batched.
_MOST_ROWS = 512


def solve_many_nu(problems: mcframe.NuProblemSet, tol: float, limits: Any) -> mcframe.SolutionSet | None:
    """Solve each problem within its limit of steps, or return None if they are better solved one at a time."""
    duals, sizes = problems.duals, np.diff(problems.duals.starts)
    largest, gram = int(sizes.max()), duals.gram
    if largest > min(_MOST_ROWS, gram.cache_rows) or (source := duals.gram_source()) is None:
        return None
    state = State(duals.groups, duals.upper, np.zeros(duals.rows.size), np.zeros(duals.rows.size))
    steps, limits = np.zeros(sizes.size, np.int64), np.full(sizes.size, limits)
    arrays = source, duals.starts, duals.rows, gram.diagonal(), state, problems.totals, problems.least_margins

    def solve_chunk(numbers: np.ndarray) -> None:
        _descend_each(*arrays, numbers, SLACK * tol, limits, cache_buffer(largest, np.float64), steps)

    unfinished = np.ones(sizes.size, bool)
    while unfinished.any():
        before = steps.copy()
        mcframe.parallel_map(solve_chunk, chunks(unfinished, sizes))
        unfinished = (steps - before == STEPS_PER_CALL) & (steps < limits)
    return problems.solutions(state.alpha, steps, tol, state.gradient)


@mcframe.compiled
def _descend_each(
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
        own, limit = (
            (own_source, buffer, slots, own_diagonal, middle, entries),
            min(STEPS_PER_CALL, limits[k] - steps[k]),
        )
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
    """Fill the first rows of each group until they have the total, and compute the gradient there."""
    n, cache = slots.size - 1, lay_out(buffer, 0, slots)
    for begin, end in ((0, middle), (middle, n)):
        left = total
        for i in range(begin, end):
            if left < 1e-12 * total:
                break
            state.alpha[first + i] = alpha = min(state.upper[first + i], left)
            left -= alpha
            fetch_row(source, i, cache)
            for t in range(n):
                state.gradient[first + t] += (alpha if begin <= t < end else -alpha) * cache.values[slots[i] - 1, t]
