"""Newton's method on the primal problem, with an exact line search, for dense rows of few features.

At w, a row has α = clip(centre + sharpness · cost · (1 − y w·x), 0, bound), and the gradient is w − Σ α y x. With a
centre of 0, a sharpness of 2 and no bound, that is the squared hinge. The hinge is solved by the augmented Lagrangian
method, as a series of such problems: the bound is the cost, each centre is the last α, and the sharpness grows.

The Hessian is I + sharpness · Σ cost · x xᵀ over the free rows, whose α is between its bounds. A cold solve starts from
sums over whole classes, which all tasks share. Later steps add and subtract the rows that enter and leave.
"""

import math

import numpy as np

import mcframe
from mcframe_primal.problems import FlatRows, Problems, add_row, dot, inner, rows_of

#: The rows that go into one matrix product.
_BLOCK = 256
_SHARPENING, _SHARPEST = 4.0, 1e8


@mcframe.compiled
def class_moments(X: FlatRows, costs: np.ndarray, first: int, end: int, width: int) -> np.ndarray:
    """Return Σ cost · x xᵀ over the rows from ``first`` up to ``end``."""
    rows, moments = np.empty(end - first, np.uint32), np.zeros((width, width))
    for i in range(rows.size):
        rows[i] = first + i
    _add_moments(X, costs, rows, 1.0, moments)
    return moments


@mcframe.compiled
def _add_moments(X: FlatRows, costs: np.ndarray, rows: np.ndarray, sign: float, moments: np.ndarray) -> None:
    width = len(moments)
    block = np.empty((min(_BLOCK, rows.size), width))
    for start in range(0, rows.size, _BLOCK):
        size = min(_BLOCK, rows.size - start)
        for i in range(size):
            root, first = math.sqrt(costs[rows[start + i]]), np.uint64(X.starts[rows[start + i]])
            for j in range(np.uint64(width - 1)):
                block[i, j] = root * X.values[first + j]
            block[i, width - 1] = root
        product = np.dot(block[:size].T, block[:size])
        for i in range(width):
            for j in range(width):
                moments[i, j] += sign * product[i, j]


@mcframe.compiled
def solve_each(
    X: FlatRows,
    problems: Problems,
    tasks: np.ndarray,
    by_class: np.ndarray,
    limit: int,
    weights: np.ndarray,
    steps: np.ndarray,
    converged: np.ndarray,
) -> None:
    """Improve a row of ``weights`` for each of ``tasks``. ``by_class`` has each class's moments, or is empty."""
    width = weights.shape[1]
    for position in range(tasks.size):
        task, moments = tasks[position], np.zeros((width, width))
        for k in range(problems.task_starts[task], problems.task_starts[task + 1] if len(by_class) else 0):
            for i in range(width):
                for j in range(width):
                    moments[i, j] += by_class[problems.classes[k], i, j]
        rows, signs = rows_of(problems, task)
        taken, converged[task] = _solve(X, problems, rows, signs, moments, len(by_class) > 0, limit, weights[position])
        steps[task] += taken


@mcframe.compiled
def _solve(
    X: FlatRows,
    problems: Problems,
    rows: np.ndarray,
    signs: np.ndarray,
    moments: np.ndarray,
    holds_all: bool,
    limit: int,
    w: np.ndarray,
) -> tuple[int, bool]:
    """Return the steps taken, and whether they converged. ``moments`` are of all the rows, or else of none."""
    n, is_hinge, sharpness, is_cold = rows.size, problems.is_hinge, 2.0, inner(w, w) == 0
    # α is cost · clip(levels, 0, top), where a level is the centre's part plus sharpness · slack.
    slacks, levels, changes, top = np.empty(n), np.empty(n), np.empty(n), 1.0 if is_hinge else np.inf
    is_free, gradient = np.empty(n, np.bool_), np.empty(w.size)
    for i in range(n):
        slacks[i] = 1.0 if is_cold else 1 - signs[i] * dot(X, rows[i], w)
        levels[i], is_free[i] = sharpness * slacks[i], holds_all
    is_exact = False
    for step in range(limit + 1):
        objective, gap = inner(w, w) / 2, 0.0
        for j in range(w.size):
            gradient[j] = w[j]
        for i in range(n):
            cost, share = problems.costs[rows[i]], min(max(levels[i], 0.0), top)
            objective += cost * max(slacks[i], 0.0) * (1.0 if is_hinge else slacks[i])
            gap += cost * (max(slacks[i], 0.0) - share * slacks[i]) if is_hinge else 0.0
            if share > 0:
                add_row(X, rows[i], -cost * share * signs[i], gradient)
        residual = 0.0 if is_exact else inner(gradient, gradient) / 2
        if gap + residual <= problems.tol * objective or step == limit or not np.isfinite(objective):
            return step, gap + residual <= problems.tol * objective < np.inf
        if residual <= gap / 10:
            sharpness, is_exact = min(_SHARPENING * sharpness, _SHARPEST), False
            for i in range(n):
                levels[i] = min(max(levels[i], 0.0), top) + sharpness * slacks[i]
            continue
        _update_moments(X, problems.costs, rows, levels, top, is_free, moments)
        direction = _newton_direction(moments, sharpness, gradient)
        # Where features are huge, rounding keeps the gradient long though a step has nothing left to gain.
        is_exact = abs(inner(gradient, direction)) <= 1e-12 * objective
        for i in range(n):
            changes[i] = signs[i] * dot(X, rows[i], direction)
        length = _line_search(problems.costs, rows, levels, changes, sharpness, top, w, direction)
        for j in range(w.size):
            w[j] += length * direction[j]
        for i in range(n):
            slacks[i] -= length * changes[i]
            levels[i] -= sharpness * length * changes[i]
    return limit, False


@mcframe.compiled
def _update_moments(
    X: FlatRows,
    costs: np.ndarray,
    rows: np.ndarray,
    levels: np.ndarray,
    top: float,
    is_free: np.ndarray,
    moments: np.ndarray,
) -> None:
    """Bring the moments to the rows that are free now: by those that changed, or anew if that takes fewer."""
    n, free, changed = rows.size, 0, 0
    for i in range(n):
        now = (levels[i] > 0) & (levels[i] < top)
        free, changed = free + now, changed + (now != is_free[i])
    anew = free <= changed
    for i in range(len(moments) if anew else 0):
        for j in range(len(moments)):
            moments[i, j] = 0.0
    moved, entering, leaving = np.empty(n + 2, np.uint32), 0, n + 1
    for i in range(n):
        now, before = (levels[i] > 0) & (levels[i] < top), is_free[i] & (not anew)
        moved[entering] = moved[leaving] = rows[i]
        entering, leaving, is_free[i] = entering + (now > before), leaving - (now < before), now
    _add_moments(X, costs, moved[:entering], 1.0, moments)
    _add_moments(X, costs, moved[leaving + 1 :], -1.0, moments)


@mcframe.compiled
def _newton_direction(moments: np.ndarray, sharpness: float, gradient: np.ndarray) -> np.ndarray:
    """Solve (I + sharpness · moments) d = −gradient, by Cholesky's factor."""
    width = gradient.size
    factor, direction = np.empty((width, width)), np.empty(width)
    for i in range(width):
        for j in range(i):
            factor[i, j] = (sharpness * moments[i, j] - inner(factor[i, :j], factor[j, :j])) / factor[j, j]
        # No pivot is under 1, but for rounding.
        own = 1 + sharpness * moments[i, i]
        factor[i, i] = math.sqrt(max(own - inner(factor[i, :i], factor[i, :i]), 1.0, 1e-14 * own))
        direction[i] = (-gradient[i] - inner(factor[i, :i], direction[:i])) / factor[i, i]
    for i in range(width - 1, -1, -1):
        direction[i] /= factor[i, i]
        for j in range(i):
            direction[j] -= factor[i, j] * direction[i]
    return direction


@mcframe.compiled
def _line_search(
    costs: np.ndarray,
    rows: np.ndarray,
    levels: np.ndarray,
    changes: np.ndarray,
    sharpness: float,
    top: float,
    w: np.ndarray,
    direction: np.ndarray,
) -> float:
    """Return the step at which the slope, which is piecewise linear and rises, is 0: by Newton's method or halving."""
    along, squared, low, high, length = inner(w, direction), inner(direction, direction), 0.0, np.inf, 1.0
    for _ in range(40 if squared > 0 else 0):
        slope, curvature = along + length * squared, squared
        for i in range(rows.size):
            level, weighted = levels[i] - sharpness * length * changes[i], costs[rows[i]] * changes[i]
            slope -= weighted * min(max(level, 0.0), top)
            curvature += sharpness * weighted * changes[i] if (level > 0) & (level < top) else 0.0
        low, high = (length, high) if slope < 0 else (low, length)
        proposed = length - slope / curvature
        if abs(proposed - length) <= 1e-3 * length:
            return proposed
        length = proposed if low < proposed < high else (low + high) / 2
    return length
