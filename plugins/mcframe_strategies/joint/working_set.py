"""A working set of the joint dual problem: some variables (row, class), and the kernel values that join them.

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
