"""SMO for any number of groups on one working set.

Three kinds of move keep the groups' sums equal: a pair inside one group, one row of every group up,
and one row of every group down. The most violated is taken; on negative curvature, to the bound.
"""

from typing import Any

import numpy as np

import mcframe
from mcframe_smo.row_cache import SPARE_ROWS, fetch_row, lay_out
from mcframe_smo.simd import rank_of, ranked_value
from mcframe_smo.two_groups import move
from mcframe_smo.working_sets import State


@mcframe.compiled
def descend_many(
    source: Any,
    buffer: np.ndarray,
    slots: np.ndarray,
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
    row_cache = lay_out(buffer, 0, slots)
    cache = row_cache.values
    upper, alpha = np.empty(n), np.empty(n)
    slope, up, down = cache[-SPARE_ROWS], cache[1 - SPARE_ROWS], cache[2 - SPARE_ROWS]
    for u in range(n):
        upper[u], alpha[u], slope[u] = state.upper[members[u]], state.alpha[members[u]], state.gradient[members[u]]
        up[u], down[u] = 0.0 if alpha[u] < upper[u] else np.inf, 0.0 if alpha[u] > 0 else -np.inf
    for u in range(n, slope.size):
        slope[u] = 0
    # For each group: the lowest slope of a row that can rise, and the highest of a row that can fall.
    lowest, highest = np.empty(n_groups), np.empty(n_groups)
    # The rows of one move, with their groups and directions.
    rows, owners, signs = np.empty(n_groups, np.int64), np.empty(n_groups, np.int64), np.empty(n_groups)
    steps = 0
    while steps < limit:
        inside, worst, all_up, all_down = 0.0, 0, 0.0, 0.0
        for g in range(n_groups):
            low, high = rank_of(real(np.inf)), rank_of(real(-np.inf))
            for t in range(np.uint64(starts[g]), np.uint64(starts[g + 1])):
                low, high = min(low, rank_of(slope[t] + up[t])), max(high, rank_of(slope[t] + down[t]))
            lowest[g], highest[g] = ranked_value(low), ranked_value(high)
            all_up, all_down = all_up - 2 * lowest[g] / n_groups, all_down + 2 * highest[g] / n_groups
            if highest[g] - lowest[g] > inside:
                inside, worst = highest[g] - lowest[g], g
        is_pair = inside >= max(all_up, all_down)
        if not max(inside, max(all_up, all_down)) > tol:
            break
        size = 2 if is_pair else n_groups
        for k in range(size):
            g, rises = worst if is_pair else k, k == 0 if is_pair else all_up > all_down
            first = starts[g]
            while first < starts[g + 1] - 1 and (
                slope[first] + up[first] != lowest[g] if rises else slope[first] + down[first] != highest[g]
            ):
                first += 1
            rows[k], owners[k], signs[k] = first, g, 1.0 if rises else -1.0
        descent, curvature, scale, step = 0.0, 0.0, 1e-290, np.inf
        for k in range(size):
            i = rows[k]
            if slots[i] == 0:
                fetch_row(source, i, row_cache)
            descent, scale = descent - signs[k] * slope[i], max(scale, abs(np.float64(cache[slots[i] - 1, i])))
            step = min(step, upper[i] - alpha[i] if signs[k] > 0 else alpha[i])
            for m in range(size):
                factor = signs[k] * signs[m] * (1.0 if owners[k] == owners[m] else coupling)
                curvature += factor * cache[slots[i] - 1, rows[m]]
        step = min(step, descent / max(curvature, 1e-15 * scale))
        for k in range(size):
            i, g, change = rows[k], owners[k], signs[k] * step
            move(i, change, step == (upper[i] - alpha[i] if signs[k] > 0 else alpha[i]), alpha, upper)
            up[i], down[i] = 0.0 if alpha[i] < upper[i] else np.inf, 0.0 if alpha[i] > 0 else -np.inf
            slot, across, extra = np.uint64(slots[i] - 1), real(change * coupling), real(change * (1 - coupling))
            for u in range(slope.size):
                slope[u] += across * cache[slot, u]
            for t in range(np.uint64(starts[g]), np.uint64(starts[g + 1])):
                slope[t] += extra * cache[slot, t]
        steps += 1
    for u in range(n):
        state.alpha[members[u]], state.gradient[members[u]] = alpha[u], slope[u]
    return steps
