"""SMO for the binary SVM on one working set: Platt's method, with Fan, Chen and Lin's second-order choice of the pair.

With signs y, let f = −y · gradient. A step raises y·α at a row i and lowers it at a row j. Row i has
the highest f among those that can rise; row j promises the largest decrease, (fᵢ − fⱼ)² / curvature.
The KKT violation is the gap from that highest f to the lowest among the rows that can fall.
"""

from typing import Any

import numpy as np

import mcframe
from mcframe_smo.selection import State
from mcframe_smo.simd import MOST_ROWS, SPARE_ROWS, fetch_row, key, value_of


@mcframe.compiled
def descend_two(
    source: Any,
    cache: np.ndarray,
    slots: np.ndarray,
    diagonal: np.ndarray,
    rows: np.ndarray,
    state: State,
    tol: float,
    limit: int,
) -> int:
    """Improve α and the gradient at ``rows`` until their KKT violation is within tol, and return the steps taken."""
    n, padded, real = rows.size, cache.shape[1], cache.dtype.type
    groups, upper, alpha = np.empty(n, np.int64), np.empty(n), np.empty(n)
    # Whether a row can rise or fall is an added 0 or infinity, not a test, so that no loop has a branch.
    work = cache[-SPARE_ROWS:]
    f, rise, fall, own = work[0], work[1], work[2], work[3]
    for t in range(n, padded):
        f[t], rise[t], fall[t], own[t] = 0, -np.inf, np.inf, 0
    largest = 1e-290
    for t in range(n):
        row = np.uint64(rows[t])
        groups[t], upper[t], alpha[t] = state.groups[row], state.upper[row], state.alpha[row]
        f[t] = state.gradient[row] if groups[t] else -state.gradient[row]
        own[t] = diagonal[t]
        largest = max(largest, abs(diagonal[t]))
        _mark(t, groups, alpha, upper, rise, fall)
    # Pairs are chosen on curvatures scaled to at most about 1.
    unit, zero = real(1 / largest), real(0)
    steps, i, exact = 0, 0, True
    while steps < limit:
        if exact:
            i, lowest = 0, real(np.inf)
            for t in range(n):
                i = t if f[t] + rise[t] > f[i] + rise[i] else i
                lowest = min(lowest, f[t] + fall[t])
            if not f[i] + rise[i] - lowest > tol:
                break
        if slots[i] == 0:
            fetch_row(source, i, cache, slots)
        row_i, f_i, own_i = np.uint64(slots[i] - 1), f[i], own[i]
        # A curvature below this is rounding. In double precision one wild row may dwarf the rest, so it is relative.
        flat = real(1e-7 if cache.itemsize == 4 else max(1e-15 * abs(own_i) * unit, 1e-200))
        best = widest = key(zero, 0)
        for t in range(padded):
            gain = f_i - (f[t] + fall[t])
            gain = gain if gain > zero else zero
            curvature = (own_i + own[t] - cache[row_i, t] - cache[row_i, t]) * unit
            curvature = curvature if curvature > flat else flat
            best = max(best, key(gain * gain / curvature, t))
            widest = max(widest, key(gain, 0))
        gap = value_of(widest)
        if gap <= tol and not exact:
            exact = True
            continue
        j = int(best) & (MOST_ROWS - 1)
        if best < MOST_ROWS:  # Every promise underflowed.
            break
        if slots[j] == 0:
            fetch_row(source, j, cache, slots)
        row_j = np.uint64(slots[j] - 1)
        room_i = alpha[i] if groups[i] else upper[i] - alpha[i]
        room_j = upper[j] - alpha[j] if groups[j] else alpha[j]
        k_ii, k_jj = np.float64(cache[row_i, i]), np.float64(cache[row_j, j])
        curvature_ij = max(k_ii + k_jj - 2.0 * cache[row_i, j], 1e-15 * max(abs(k_ii), abs(k_jj)), 1e-290)
        step = min((np.float64(f_i) - f[j]) / curvature_ij, room_i, room_j)
        move(i, -step if groups[i] else step, step == room_i, alpha, upper)
        move(j, step if groups[j] else -step, step == room_j, alpha, upper)
        _mark(i, groups, alpha, upper, rise, fall)
        _mark(j, groups, alpha, upper, rise, fall)
        # The next i is found in the same pass. Measuring f from the last minimum keeps the keys sharp.
        change, floor, best = real(step), real(f_i - gap), key(zero, 0)
        for t in range(padded):
            value = f[t] - change * (cache[row_i, t] - cache[row_j, t])
            f[t] = value
            best = max(best, key(value - floor + rise[t], t))
        i, exact = int(best) & (MOST_ROWS - 1), int(best) < MOST_ROWS
        steps += 1
    for t in range(n):
        row = np.uint64(rows[t])
        state.alpha[row], state.gradient[row] = alpha[t], f[t] if groups[t] else -f[t]
    return steps


@mcframe.compiled
def move(t: int, change: float, to_bound: bool, alpha: np.ndarray, upper: np.ndarray) -> None:
    """Change one α, landing exactly on its bound when the step was cut there."""
    if to_bound:
        alpha[t] = upper[t] if change > 0 else 0.0
    else:
        alpha[t] = min(max(alpha[t] + change, 0.0), upper[t])


@mcframe.compiled
def _mark(t: int, groups: np.ndarray, alpha: np.ndarray, upper: np.ndarray, rise: np.ndarray, fall: np.ndarray) -> None:
    below, above = alpha[t] < upper[t], alpha[t] > 0
    rise[t] = 0.0 if (above if groups[t] else below) else -np.inf
    fall[t] = 0.0 if (below if groups[t] else above) else np.inf
