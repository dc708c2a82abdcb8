"""SMO for two groups on one working set, and the polish that takes a tiny problem on to rounding error.

With signs y, let f = −y · gradient. A step raises y·α at a row i and lowers it at a row j. Row i has
the highest f among those that can rise; row j promises the largest decrease, (fᵢ − fⱼ)² / curvature.
The KKT violation is the gap from that highest f to the lowest among the rows that can fall.

SMO alone would take several times its steps so far. But by then the free rows are nearly always the final ones, and
the minimum over them is the solution of one small linear system.
"""

from typing import Any

import numpy as np

import mcframe
from mcframe_smo.row_cache import SPARE_ROWS, RowCache, empty_slots, fetch_row, lay_out, new_row
from mcframe_smo.simd import MOST_ROWS, key, value_of
from mcframe_smo.working_sets import State

#: Up to this many rows, a step takes no less time for shrinking.
_NEVER_SHRUNK = 128
#: Up to this many rows, a loop over them is quicker than one over a whole padded row of the cache.
_BARELY_PADDED = 24
#: Each step goes this many times as far as the pair's own minimum. As in successive over-relaxation, that saves about
#: a fifth of the steps. A set that is never shrunk takes plain steps, which can land on its solution exactly.
_RELAXATION = 1.3
#: Newton's method has so many turns, with so many steps of SMO after each to free the rows that it lacked.
_TURNS, _STEPS_BETWEEN = 4, 8
#: A pivot under this fraction of its diagonal entry shows a singular system, which is left to SMO.
_SINGULAR = 1e-10


@mcframe.compiled
def descend_two(
    source: Any,
    buffer: np.ndarray,
    slots: np.ndarray,
    diagonal: np.ndarray,
    rows: np.ndarray,
    state: State,
    tol: float,
    limit: int,
) -> int:
    """Improve α and the gradient at ``rows`` until their KKT violation is within tol, and return the steps taken.

    A gradient that is NaN is computed first. The steps come in rounds, each longer than the last. After the first, a
    round works only on the rows that shrinking leaves active, and then updates the gradient of the others.
    """
    n, steps = rows.size, 0
    cache, active, before = lay_out(buffer, 0, slots), np.empty(n, np.int64), np.empty(n)
    for t in range(n):
        active[t], before[t] = t, 0.0
    if np.isnan(state.gradient[rows[0]]):
        for t in range(n):
            state.gradient[rows[t]] = -1.0
        _follow(source, cache, rows, state, before, active, 0)
    while steps < limit:
        size = _shrink(rows, state, active) if steps else n
        allowed = limit if n <= _NEVER_SHRUNK else min(n // 2 + 3 * steps, limit - steps)
        own = cache if size == n else lay_out(buffer, cache.values.size, empty_slots(size))
        for t in range(n):
            before[t] = state.alpha[rows[t]]
        taken = _take_steps(source, cache, own, active, diagonal, rows, state, tol, allowed)
        steps += taken
        if taken == 0 or (size == n and taken < allowed):
            break
        if size < n:
            _follow(source, cache, rows, state, before, active, size)
    return steps


@mcframe.compiled
def _shrink(rows: np.ndarray, state: State, active: np.ndarray) -> int:
    """List the positions of the active rows and then the others, and return the number that is active.

    As in LIBSVM, a row at a bound is dropped if it makes no violating pair with any other. If few are, none is.
    """
    groups, upper, alpha, gradient = state
    n, highest, lowest, size = rows.size, -np.inf, np.inf, 0
    for t in range(n):
        row = np.uint64(rows[t])
        below, above, f = alpha[row] < upper[row], alpha[row] > 0, gradient[row] if groups[row] else -gradient[row]
        highest = max(highest, f if (above if groups[row] else below) else -np.inf)
        lowest = min(lowest, f if (below if groups[row] else above) else np.inf)
    for t in range(n):
        row = np.uint64(rows[t])
        # With a gap of 0, the free rows would be at this gradient.
        least, most = (lowest, highest) if groups[row] else (-highest, -lowest)
        kept = ((alpha[row] < upper[row]) & (gradient[row] <= most)) | ((alpha[row] > 0) & (gradient[row] >= least))
        active[size if kept else n - 1 - t + size] = t
        size += kept
    if 0 < 2 * size <= n:
        return size
    for t in range(n):
        active[t] = t
    return n


@mcframe.compiled
def _follow(
    source: Any, cache: RowCache, rows: np.ndarray, state: State, before: np.ndarray, order: np.ndarray, start: int
) -> None:
    """Update the gradient at the positions from ``order[start]`` on, for the change of α since ``before``."""
    values, slots = cache
    total, real = values[-1], values.dtype.type
    for t in range(total.size):
        total[t] = 0
    for i in range(rows.size):
        change = state.alpha[rows[i]] - before[i]
        if change != 0:
            if slots[i] == 0:
                fetch_row(source, i, cache)
            slot, factor = np.uint64(slots[i] - 1), real(-change if state.groups[rows[i]] else change)
            for t in range(total.size):
                total[t] += factor * values[slot, t]
    for k in range(start, rows.size):
        row = rows[order[k]]
        state.gradient[row] += -total[order[k]] if state.groups[row] else total[order[k]]


@mcframe.compiled
def _fetch_active(source: Any, whole: RowCache, own: RowCache, active: np.ndarray, i: int) -> None:
    """Put the active part of the i-th active row in ``own``, which is ``whole`` itself if every row is active."""
    if whole.slots[active[i]] == 0:
        fetch_row(source, active[i], whole)
    if own.slots[i] == 0:
        row, slot = new_row(own, i), np.uint64(whole.slots[active[i]] - 1)
        for t in range(row.size):
            row[t] = whole.values[slot, np.uint64(active[t])]


@mcframe.compiled
def _take_steps(
    source: Any,
    whole: RowCache,
    own_cache: RowCache,
    active: np.ndarray,
    diagonal: np.ndarray,
    rows: np.ndarray,
    state: State,
    tol: float,
    limit: int,
) -> int:
    """Take steps among the active rows, as many as ``own_cache`` has, until their KKT violation is within tol."""
    cache, slots = own_cache
    n, real = slots.size - 1, cache.dtype.type
    padded = cache.shape[1] if n > _BARELY_PADDED else (n + 7) // 8 * 8
    groups, upper, alpha = np.empty(n, np.int64), np.empty(n), np.empty(n)
    relaxation = 1.0 if rows.size <= _NEVER_SHRUNK else _RELAXATION
    # Whether a row can rise or fall is an added 0 or infinity, not a test, so that no loop has a branch.
    f, rise, fall, own = cache[-SPARE_ROWS], cache[1 - SPARE_ROWS], cache[2 - SPARE_ROWS], cache[3 - SPARE_ROWS]
    for t in range(n, padded):
        f[t], rise[t], fall[t], own[t] = 0, -np.inf, np.inf, 0
    largest = 1e-290
    for t in range(n):
        row = np.uint64(rows[active[t]])
        groups[t], upper[t], alpha[t] = state.groups[row], state.upper[row], state.alpha[row]
        f[t] = state.gradient[row] if groups[t] else -state.gradient[row]
        own[t] = diagonal[active[t]]
        largest = max(largest, abs(diagonal[active[t]]))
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
            _fetch_active(source, whole, own_cache, active, i)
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
            _fetch_active(source, whole, own_cache, active, j)
        row_j = np.uint64(slots[j] - 1)
        room_i = alpha[i] if groups[i] else upper[i] - alpha[i]
        room_j = upper[j] - alpha[j] if groups[j] else alpha[j]
        k_ii, k_jj = np.float64(cache[row_i, i]), np.float64(cache[row_j, j])
        curvature_ij = max(k_ii + k_jj - 2.0 * cache[row_i, j], 1e-15 * max(abs(k_ii), abs(k_jj)), 1e-290)
        step = min(relaxation * (np.float64(f_i) - f[j]) / curvature_ij, room_i, room_j)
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
        row = np.uint64(rows[active[t]])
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
