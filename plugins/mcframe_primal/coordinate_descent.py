"""Dual coordinate descent with shrinking, the method of LIBLINEAR, for sparse or wide rows.

A step sets one α to its best value, and keeps w = Σ αᵢ yᵢ xᵢ up to date. Epochs go over the active rows in a random
order. A pass over all the rows then measures the duality gap, and makes active those that violate their margin.
"""

import numpy as np

import mcframe
from mcframe_primal.problems import FlatRows, Problems, add_row, dot, inner, rows_of

#: After a pass over all the rows, epochs go on until this fraction of its largest violation is left.
_REDUCTION = 0.05


@mcframe.compiled
def squared_lengths(X: FlatRows) -> np.ndarray:
    """Return ‖x‖² + 1 for each row."""
    lengths = np.empty(X.starts.size - 1)
    for row in range(lengths.size):
        own = X.values[X.starts[row] : X.starts[row + 1]]
        lengths[row] = inner(own, own) + 1
    return lengths


@mcframe.compiled
def descend_each(
    X: FlatRows,
    lengths: np.ndarray,
    problems: Problems,
    tasks: np.ndarray,
    alpha_starts: np.ndarray,
    alpha: np.ndarray,
    most_visits: np.ndarray,
    weights: np.ndarray,
    epochs: np.ndarray,
    converged: np.ndarray,
) -> None:
    """Go on from α with each of ``tasks``, for about so many visits to rows. ``weights`` gets a row for each."""
    for position in range(tasks.size):
        task, w = tasks[position], weights[position]
        rows, signs = rows_of(problems, task)
        own = alpha[alpha_starts[task] : alpha_starts[task + 1]]
        for j in range(w.size):
            w[j] = 0.0
        is_cold = True
        for i in range(rows.size):
            if own[i] > 0:
                own[i], is_cold = min(own[i], problems.costs[rows[i]]) if problems.is_hinge else own[i], False
                add_row(X, rows[i], own[i] * signs[i], w)
        active, visits, state = np.empty(rows.size, np.uint32), 0, np.uint64(2 * (task + epochs[task]) + 1)
        while True:
            size, violation, converged[task] = _check(X, problems, rows, signs, own, w, active, is_cold)
            visits, is_cold = visits + rows.size, False
            if converged[task] or visits >= most_visits[task] or not np.isfinite(violation):
                break
            target = _REDUCTION * violation
            while violation > target and visits < most_visits[task]:
                state = _shuffle(active[:size], state)
                visits, epochs[task] = visits + size + 1, epochs[task] + 1
                size, violation = _epoch(X, lengths, problems, rows, signs, own, w, active[:size], violation)


@mcframe.compiled
def _check(
    X: FlatRows,
    problems: Problems,
    rows: np.ndarray,
    signs: np.ndarray,
    alpha: np.ndarray,
    w: np.ndarray,
    active: np.ndarray,
    is_cold: bool,
) -> tuple[int, float, bool]:
    """List the active rows, and return their number, the largest KKT violation and whether the gap is small enough."""
    size, worst, objective, gap = 0, 0.0, inner(w, w) / 2, 0.0
    for i in range(rows.size):
        cost, slack = problems.costs[rows[i]], 1.0 if is_cold else 1 - signs[i] * dot(X, rows[i], w)
        loss = cost * max(slack, 0.0) * (1.0 if problems.is_hinge else slack)
        objective += loss
        gap += loss - alpha[i] * slack + (0.0 if problems.is_hinge else alpha[i] ** 2 / (4 * cost))
        slope = -slack if problems.is_hinge else alpha[i] / (2 * cost) - slack
        is_held = (alpha[i] == 0 and slope >= 0) or (problems.is_hinge and alpha[i] == cost and slope <= 0)
        if not is_held:
            active[size], worst = i, max(worst, abs(slope))
            size += 1
    return size, worst if np.isfinite(objective) else np.inf, gap <= problems.tol * objective or size == 0


@mcframe.compiled
def _epoch(
    X: FlatRows,
    lengths: np.ndarray,
    problems: Problems,
    rows: np.ndarray,
    signs: np.ndarray,
    alpha: np.ndarray,
    w: np.ndarray,
    active: np.ndarray,
    last_violation: float,
) -> tuple[int, float]:
    """Take a step at each active row, and return how many stay active and the largest violation that was met."""
    size, worst = 0, 0.0
    for i in active:
        row = rows[i]
        upper, ridge = (problems.costs[row], 0.0) if problems.is_hinge else (np.inf, 0.5 / problems.costs[row])
        slope = signs[i] * dot(X, row, w) - 1 + ridge * alpha[i]
        if (alpha[i] == 0 and slope >= 0) or (alpha[i] == upper and slope <= 0):
            if abs(slope) > last_violation / 4:  # Shrinking: it satisfies its KKT condition by a margin.
                continue
        else:
            moved = min(max(alpha[i] - slope / (lengths[row] + ridge), 0.0), upper)
            add_row(X, row, (moved - alpha[i]) * signs[i], w)
            alpha[i], worst = moved, max(worst, abs(slope))
        active[size] = i
        size += 1
    return size, worst


@mcframe.compiled
def _shuffle(items: np.ndarray, state: np.uint64) -> np.uint64:
    """Shuffle by a linear congruential generator, whose state belongs to the task and not to a thread."""
    for end in range(items.size, 1, -1):
        state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
        other = ((state >> np.uint64(32)) * np.uint64(end)) >> np.uint64(32)
        items[end - 1], items[other] = items[other], items[end - 1]
    return state
