"""Taking a tiny binary problem from the tolerance on to rounding error, so that ties and symmetries come out exact.

SMO alone would take several times its steps so far. But by then the free rows are nearly always the final ones, and
the minimum over them is the solution of one small linear system.
"""

from typing import Any

import numpy as np

import mcframe
from mcframe_smo.row_cache import fetch_row, lay_out
from mcframe_smo.selection import State
from mcframe_smo.two_groups import descend_two, move

#: Newton's method has so many turns, with so many steps of SMO after each to free the rows that it lacked.
_TURNS, _STEPS_BETWEEN = 4, 8
#: A pivot under this fraction of its diagonal entry shows a singular system, which is left to SMO.
_SINGULAR = 1e-10


@mcframe.compiled
def polish(
    source: Any,
    buffer: np.ndarray,
    slots: np.ndarray,
    diagonal: np.ndarray,
    rows: np.ndarray,
    state: State,
    tol: float,
    limit: int,
) -> int:
    """As `descend_two`, for a problem that is nearly solved."""
    steps = 0
    for turn in range(_TURNS):
        if steps >= limit:
            break
        _newton_step(source, buffer, slots, rows, state)
        allowed = limit - steps if turn == _TURNS - 1 else min(_STEPS_BETWEEN, limit - steps)
        taken = descend_two(source, buffer, slots, diagonal, rows, state, tol, allowed)
        steps += taken
        if taken < allowed:
            break
    return steps


@mcframe.compiled
def _newton_step(source: Any, buffer: np.ndarray, slots: np.ndarray, rows: np.ndarray, state: State) -> None:
    """Move the free rows to their minimum, or until one meets a bound. The last of them balances the others."""
    (groups, upper, alpha, gradient), cache = state, lay_out(buffer, 0, slots)
    free, m = np.empty(rows.size, np.int64), -1
    for t in range(rows.size):
        if 0 < alpha[rows[t]] < upper[rows[t]]:
            m += 1
            free[m] = t
            if slots[t] == 0:
                fetch_row(source, t, cache)
    if m < 1:
        return
    # Cholesky's factor, row by row. Its extra row is the right side, which so undergoes the forward substitution.
    factor, last, values = np.empty((m + 1, m + 1)), free[m], cache.values
    balance, level = slots[last] - 1, gradient[rows[last]] * (2 * groups[rows[last]] - 1)
    for i in range(m + 1):
        for j in range(min(i + 1, m)):
            own, row = slots[free[j]] - 1, rows[free[j]]
            if i < m:
                entry = values[own, free[i]] - values[own, last] - values[balance, free[i]] + values[balance, last]
            else:
                entry = gradient[row] * (2 * groups[row] - 1) - level
            rest = np.float64(entry)
            for k in range(j):
                rest -= factor[i, k] * factor[j, k]
            if i == j and not rest > _SINGULAR * abs(entry):
                return
            factor[i, j] = np.sqrt(rest) if i == j else rest / factor[j, j]
    change, fraction, blocked = factor[m], 1.0, -1  # The change is that of sign × α.
    change[m] = 0
    for i in range(m - 1, -1, -1):
        for k in range(i + 1, m):
            change[i] -= factor[k, i] * change[k]
        change[i] /= factor[i, i]
        change[m] -= change[i]
    for i in range(m + 1):
        row = rows[free[i]]
        room = alpha[row] if (change[i] > 0) == (groups[row] == 1) else upper[row] - alpha[row]
        if room < fraction * abs(change[i]):
            fraction, blocked = room / abs(change[i]), i
    for i in range(m + 1):
        row, step = rows[free[i]], fraction * change[i]
        move(row, -step if groups[row] else step, i == blocked, alpha, upper)
        for t in range(rows.size):
            gradient[rows[t]] += (-step if groups[rows[t]] else step) * values[slots[free[i]] - 1, t]
