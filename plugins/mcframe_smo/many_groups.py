"""SMO for any number of groups on one working set.

Three kinds of move keep the groups' sums equal: a pair inside one group, one row of every group up,
and one row of every group down. The most violated is taken; on negative curvature, to the bound.
"""

from typing import Any

import numpy as np

import mcframe
from mcframe_smo.row_cache import SPARE_ROWS, empty_cache, fetch_row
from mcframe_smo.selection import State
from mcframe_smo.two_groups import move


@mcframe.compiled
def descend_many(
    source: Any,
    buffer: np.ndarray,
    starts: np.ndarray,
    coupling: float,
    members: np.ndarray,
    state: State,
    tol: float,
    limit: int,
) -> int:
    """Improve α and the gradient at ``members`` until their KKT violation is within tol, and return the steps taken.

    The members are sorted by group, and group g begins at ``starts[g]``.
    """
    n, n_groups, real = members.size, starts.size - 1, buffer.dtype.type
    cache, slots = row_cache = empty_cache(buffer, 0, n)
    upper, alpha = np.empty(n), np.empty(n)
    work = cache[-SPARE_ROWS:]
    slope, up, down = work[0, :n], work[1], work[2]
    for t in range(n):
        upper[t], alpha[t], slope[t] = state.upper[members[t]], state.alpha[members[t]], state.gradient[members[t]]
        up[t], down[t] = 0.0 if alpha[t] < upper[t] else np.inf, 0.0 if alpha[t] > 0 else -np.inf
    # For each group: the row that can rise with the lowest slope, and the row that can fall with the highest.
    picks = np.empty((5, n_groups), np.int64)
    low, high, rows, owners, signs = picks[0], picks[1], picks[2], picks[3], picks[4]
    steps = 0
    while steps < limit:
        inside, worst, all_up, all_down = 0.0, 0, 0.0, 0.0
        for g in range(n_groups):
            _extremes(slope, up, down, starts[g], starts[g + 1], g, low, high)
            lowest, highest = slope[low[g]] + up[low[g]], slope[high[g]] + down[high[g]]
            all_up, all_down = all_up - 2 * lowest / n_groups, all_down + 2 * highest / n_groups
            if highest - lowest > inside:
                inside, worst = highest - lowest, g
        if not max(inside, all_up, all_down) > tol:
            break
        size = 2 if inside >= max(all_up, all_down) else n_groups
        for k in range(size):
            if inside >= max(all_up, all_down):
                rows[k], owners[k], signs[k] = (high[worst], worst, -1) if k else (low[worst], worst, 1)
            else:
                rows[k], owners[k], signs[k] = (low[k], k, 1) if all_up > all_down else (high[k], k, -1)
        descent, curvature, scale, step = 0.0, 0.0, 1e-290, np.inf
        for k in range(size):
            t = rows[k]
            if slots[t] == 0:
                fetch_row(source, t, row_cache)
            row = cache[slots[t] - 1]
            descent, scale = descent - signs[k] * slope[t], max(scale, abs(row[t]))
            step = min(step, upper[t] - alpha[t] if signs[k] > 0 else alpha[t])
            for m in range(size):
                curvature += signs[k] * signs[m] * row[rows[m]] * (1.0 if owners[k] == owners[m] else coupling)
        step = min(step, descent / max(curvature, 1e-15 * scale))
        for k in range(size):
            t, g = rows[k], owners[k]
            move(t, signs[k] * step, step == (upper[t] - alpha[t] if signs[k] > 0 else alpha[t]), alpha, upper)
            up[t], down[t] = 0.0 if alpha[t] < upper[t] else np.inf, 0.0 if alpha[t] > 0 else -np.inf
            row = cache[slots[t] - 1]
            _add(real(signs[k] * step * coupling), row, slope)
            _add(
                real(signs[k] * step * (1 - coupling)),
                row[starts[g] : starts[g + 1]],
                slope[starts[g] : starts[g + 1]],
            )
        steps += 1
    for t in range(n):
        state.alpha[members[t]], state.gradient[members[t]] = alpha[t], slope[t]
    return steps


@mcframe.compiled
def _add(factor: float, row: np.ndarray, out: np.ndarray) -> None:
    for t in range(out.size):
        out[t] += factor * row[t]


@mcframe.compiled
def _extremes(
    slope: np.ndarray,
    up: np.ndarray,
    down: np.ndarray,
    start: int,
    stop: int,
    g: int,
    low: np.ndarray,
    high: np.ndarray,
) -> None:
    lowest, highest, where_low, where_high = np.inf, -np.inf, start, start
    for t in range(start, stop):
        if slope[t] + up[t] < lowest:
            lowest, where_low = slope[t] + up[t], t
        if slope[t] + down[t] > highest:
            highest, where_high = slope[t] + down[t], t
    low[g], high[g] = where_low, where_high
