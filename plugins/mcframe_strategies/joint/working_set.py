"""A working set of the joint dual problem: choosing its variables (row, class), and their kernel values.

Two variables interact only if they are of one class, and most rows contend with one or two classes. So
the set holds a small block for each class, and a step reads two short rows instead of one long one.
"""

from typing import Any, NamedTuple

import numpy as np

import mcframe
from mcframe import fill_row

#: A step goes this many times the way to its own minimum, which saves about a third of the steps.
_OVERSHOOT = 1.4
#: A sweep steps at the rows whose violation is at least this fraction of the worst.
_SWEEP_FRACTION = 0.6


@mcframe.compiled
def kkt_violations(
    rows: np.ndarray, labels: np.ndarray, lower: np.ndarray, upper: np.ndarray, alpha: np.ndarray, gradient: np.ndarray
) -> np.ndarray:
    """Return the KKT violation of each row. It is negative where a row satisfies its conditions by a margin."""
    out = np.empty(rows.size)
    for k, t in enumerate(rows):
        rising, highest = _rising(t, labels, upper, alpha, gradient), -np.inf
        for c in range(alpha.shape[1]):
            highest = max(highest, gradient[t, c] if c != rising and alpha[t, c] > lower[t] else -np.inf)
        out[k] = highest - gradient[t, rising]
    return out


@mcframe.compiled
def _rising(t: int, labels: np.ndarray, upper: np.ndarray, alpha: np.ndarray, gradient: np.ndarray) -> int:
    """Return, of the classes of row t that can rise, the one with the lowest gradient."""
    rising, lowest = labels[t], gradient[t, labels[t]] if alpha[t, labels[t]] < upper[t] else np.inf
    for c in range(alpha.shape[1]):
        if alpha[t, c] < 0 and gradient[t, c] < lowest:
            rising, lowest = c, gradient[t, c]
    return rising


@mcframe.compiled
def choose(
    rows: np.ndarray,
    order: np.ndarray,
    labels: np.ndarray,
    upper: np.ndarray,
    alpha: np.ndarray,
    gradient: np.ndarray,
    least: float,
    new_rows: int,
    room: int,
) -> np.ndarray:
    """Return a mask of variables, from the rows in this ``order``, whose blocks hold at most ``room`` kernel values.

    A row brings its free variables, and two new rivals for each that it has: classes at their bound, with a violation
    above ``least``. A lone row, which needs every class, so has them soon. At most ``new_rows`` rows are new.
    """
    n_classes = alpha.shape[1]
    chosen, sizes = np.zeros((rows.size, n_classes), np.bool_), np.zeros(n_classes, np.int64)
    for k in order:
        t, count = rows[k], 0
        label = labels[t]
        if alpha[t, label] == 0 and new_rows <= 0:
            continue
        for c in range(n_classes):
            chosen[k, c] = alpha[t, c] < (upper[t] if c == label else 0.0)
            count += chosen[k, c]
        floor = gradient[t, _rising(t, labels, upper, alpha, gradient)] + least
        for _ in range(2 * max(1, count - 1)):
            best, highest = -1, floor
            for turn in range(n_classes):  # Each row starts at another class, since at first all of them tie.
                c = (turn + t) % n_classes
                if gradient[t, c] > highest and not chosen[k, c]:
                    best, highest = c, gradient[t, c]
            if best < 0:
                break
            chosen[k, best] = True
        needed = count = 0
        for c in range(n_classes):
            count += chosen[k, c]
            needed += chosen[k, c] * (2 * sizes[c] + 1)
        taken = count > 1 and needed <= room
        for c in range(n_classes):
            chosen[k, c] &= taken
            sizes[c] += chosen[k, c]
        room, new_rows = room - taken * needed, new_rows - (taken and alpha[t, label] == 0)
    return chosen


class Variables(NamedTuple):
    """Some variables, sorted by class: one element for each in every array."""

    rows: np.ndarray
    classes: np.ndarray
    floors: np.ndarray
    bounds: np.ndarray
    alpha: np.ndarray
    gradient: np.ndarray


def scrambled(rows: np.ndarray) -> np.ndarray:
    """Return a different key for each row number, in no order, by Knuth's multiplicative hash."""
    return rows * 2654435761 % 2**32


def descend_set(gram: mcframe.Gram, variables: Variables, buffer: np.ndarray, tol: float, limit: int) -> int:
    """Improve α in place, and return the steps taken. The blocks go into the flat buffer, in its precision."""
    rows, classes = variables.rows, variables.classes
    sizes = np.bincount(classes)
    starts, offsets = np.cumsum([0, *sizes]), np.cumsum(sizes[classes]) - sizes[classes]
    for c in np.flatnonzero(sizes):
        source = gram.subset(rows[starts[c] : starts[c + 1]]).row_source(buffer.dtype.type)
        _fill(source, buffer[offsets[starts[c]] :], sizes[c])
    # Rows are sorted by class, and neighbours pull the same way, so they take their turns in a fixed scramble.
    by_row = np.argsort(scrambled(rows), kind="stable")
    firsts = np.flatnonzero(np.diff(rows[by_row], prepend=-1, append=-1))
    narrowed = variables._replace(gradient=variables.gradient.astype(buffer.dtype))
    return _descend(narrowed, (buffer, starts, offsets), (by_row, firsts), tol, limit)


@mcframe.compiled
def _fill(source: Any, out: np.ndarray, n: int) -> None:
    for t in range(n):
        fill_row(source, t, out[t * n : (t + 1) * n])


@mcframe.compiled
def _descend(
    variables: Variables, stored: tuple[np.ndarray, ...], turns: tuple[np.ndarray, ...], tol: float, limit: int
) -> int:
    """Step between two classes of one row at a time.

    Finding the worst row would cost far more than a step, so a sweep steps at every row within reach of
    the worst that the last sweep saw.
    """
    _, classes, floors, bounds, alpha, gradient = variables
    # Class c has the variables from starts[c] on, and variable v's row of its block begins at blocks[offsets[v]].
    blocks, starts, offsets = stored
    # The row whose turn is t has the variables by_row[firsts[t] : firsts[t + 1]].
    by_row, firsts = turns
    n, steps, floor, real = firsts.size - 1, 0, np.inf, blocks.dtype.type
    while steps < limit:
        worst, began = 0.0, steps
        for t in range(n):
            rising = falling = np.uint64(0)
            lowest, highest = np.inf, -np.inf
            for k in range(firsts[t], firsts[t + 1]):
                v = np.uint64(by_row[np.uint64(k)])
                slope = gradient[v]
                rises, falls = (alpha[v] < bounds[v]) & (slope < lowest), (alpha[v] > floors[v]) & (slope > highest)
                rising, lowest = v if rises else rising, slope if rises else lowest
                falling, highest = v if falls else falling, slope if falls else highest
            gap = highest - lowest
            worst = max(worst, gap)
            if not gap > floor or steps >= limit:
                continue
            curvature = 2 * blocks[offsets[rising] + np.int64(rising) - starts[classes[rising]]]
            up, down = bounds[rising] - alpha[rising], alpha[falling] - floors[falling]
            step = _OVERSHOOT * gap / curvature if curvature * min(up, down) > _OVERSHOOT * gap else min(up, down)
            alpha[rising] = bounds[rising] if step == up else min(alpha[rising] + step, bounds[rising])
            alpha[falling] = floors[falling] if step == down else max(alpha[falling] - step, floors[falling])
            for v, change in (rising, real(step)), (falling, real(-step)):
                start, stop = np.uint64(starts[classes[v]]), np.uint64(starts[classes[v] + 1])
                row = np.uint64(offsets[v]) - start
                for u in range(start, stop):
                    gradient[u] += change * blocks[row + u]
            steps += 1
        if steps == began and not worst > tol:
            break
        floor = max(tol, _SWEEP_FRACTION * worst)
    return steps
