"""The optimiser of the Crammer–Singer dual, in which w_c = Σᵢ α_ic φ(xᵢ).

    minimise    ½ Σ_c α_cᵀ K α_c − Σᵢ α_iyᵢ
    subject to  Σ_c α_ic = 0,   α_iyᵢ ≤ uᵢ,   α_ic ≤ 0 for every other class

No constraint joins two rows, so a step moves weight between two classes of one row. A row's violation
is its highest gradient minus the lowest among the classes that can rise. Compiled code solves a
working set; one matrix product then moves the gradient of the rest.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import mcframe
from mcframe import fill_row
from mcframe_strategies.joint_face import descend_face

#: The rows of a working set, and the share of its violation that it is left with.
_WORKING_SET, _EASE = 4096, 0.1
#: After so many steps a row, single steps are taken to be crawling, and conjugate gradients get a turn.
_CRAWL = 40
#: What such a turn counts as, so that the limit on steps still bounds the time.
_LEAP_STEPS = 20_000
#: A row is set aside when it is content by this share of the violation, until that has shrunk by this factor.
_SHRINK, _DEPTH = 0.3, 10
#: Problems this small go on to rounding error, so that ties and symmetries come out exact.
_TINY = 64


class JointDescent:
    """The state of one solve. ``alpha`` and ``gradient`` have one column a class."""

    def __init__(self, gram: mcframe.Gram, labels: np.ndarray, upper: np.ndarray, tol: float, limit: int) -> None:
        self.gram, self.labels, self.upper, self.tol, self.limit = gram, labels, upper, tol, limit
        self.own = np.arange(labels.size), labels
        self.alpha = np.zeros((labels.size, labels.max() + 1))
        self.gradient = np.empty_like(self.alpha)
        self.size = min(_WORKING_SET, gram.cache_rows, labels.size)
        self.buffer, self.steps = np.empty(self.size**2), 0
        self.next_leap = _CRAWL * labels.size + 2000
        self._refresh()

    def run(self) -> mcframe.Solution:
        """Solve. Whatever single precision found, the conditions are checked and met in double."""
        rows = np.arange(self.labels.size)
        if np.isfinite(self.gram.rounding):
            self._converge(rows, 0.9 * max(self.tol, 1e-4), np.float32)
            self._refresh()
        self._converge(rows, 0.99 * self.tol, np.float64)
        if rows.size <= min(_TINY, self.size) and self.steps < self.limit:
            before = self.alpha.copy(), self.gradient.copy()
            self._solve_set(rows, 1e-12, np.float64)
            if self._violations(rows).max() > self.tol:
                self.alpha, self.gradient = before
        status: Any = "optimum" if self.gram.positive_definite else "stationary point"
        status = status if self._violations(rows).max() <= self.tol else "not converged"
        dual = (np.vdot(self.alpha, self.gradient) - self.alpha[self.own].sum()) / 2
        return mcframe.Solution(self.alpha, np.empty(0), float(dual), self.steps, status)

    def primal_objective(self) -> float:
        """½ Σ ‖w‖² + Σ u ξ at the current α."""
        norms = np.vdot(self.alpha, self.gradient) + self.alpha[self.own].sum()
        return float(norms / 2 + self.upper @ (self.gradient.max(axis=1) - self.gradient[self.own]))

    def _refresh(self) -> None:
        support = np.flatnonzero(self.alpha[self.own])
        self.gradient = self.gram.multiply(support, self.alpha[support])
        self.gradient[self.own] -= 1

    def _violations(self, rows: np.ndarray) -> np.ndarray:
        return _survey(rows, self.labels, self.upper, self.alpha, self.gradient)

    def _converge(self, rows: np.ndarray, tol: float, dtype: type) -> None:
        """Meet the optimality conditions among ``rows``, holding all other rows still."""
        while self.steps < self.limit:
            urgency = self._violations(rows)
            worst, steps = urgency.max(), self.steps
            if not worst > tol:
                return
            chosen, step = self._next_step(rows, urgency, worst, tol, dtype)
            inside = rows[chosen]
            before = self.alpha[inside]
            step(inside)
            if self.steps == steps:
                return
            change, others = self.alpha[inside] - before, rows[~chosen]
            moved = change.any(axis=1)
            _add_rows(self.gram.multiply(inside[moved], change[moved], others, dtype), others, self.gradient)

    def _next_step(
        self, rows: np.ndarray, urgency: np.ndarray, worst: float, tol: float, dtype: type
    ) -> tuple[np.ndarray, Callable[[np.ndarray], None]]:
        """Which of the rows to work on, and what improves their α and their own gradient."""
        if self.steps >= self.next_leap:
            self.next_leap = self.steps + _LEAP_STEPS + _CRAWL * rows.size + 2000
            return np.count_nonzero(self.alpha[rows] < self._bounds(rows), axis=1) > 1, partial(self._leap, tol=tol)
        if rows.size <= self.size:
            return np.ones(rows.size, bool), partial(self._solve_set, tol=tol, dtype=dtype)
        restless = urgency > -_SHRINK * worst
        if np.count_nonzero(restless) < 0.7 * rows.size:  # The rest are content, and are caught up later.
            return restless, partial(self._converge, tol=max(tol, worst / _DEPTH), dtype=dtype)
        # At the start all rows tie. A fixed scramble then picks from every class, not from the first.
        urgency += 1e-12 * worst * (rows * 2654435761 % 1048576)
        chosen = np.zeros(rows.size, bool)
        chosen[np.argpartition(urgency, -self.size)[-self.size :]] = True
        return chosen, partial(self._solve_set, tol=max(tol / 2, _EASE * worst), dtype=dtype)

    def _bounds(self, rows: np.ndarray) -> np.ndarray:
        return (self.labels[rows, None] == np.arange(self.alpha.shape[1])) * self.upper[rows, None]

    def _leap(self, rows: np.ndarray, tol: float) -> None:
        """Move the free variables of these rows together."""
        if rows.size:
            state = self._bounds(rows), self.alpha[rows], self.gradient[rows]
            self.alpha[rows], self.gradient[rows] = descend_face(self.gram.subset(rows), *state, tol, 300)
        self.steps += _LEAP_STEPS

    def _solve_set(self, rows: np.ndarray, tol: float, dtype: type) -> None:
        cache: np.ndarray = self.buffer.view(dtype)[: rows.size**2].reshape(rows.size, rows.size)
        alpha, gradient = self.alpha[rows].T.copy(), self.gradient[rows].T.copy()
        source, limit = self.gram.subset(rows).row_source(dtype), min(20 * rows.size + 5000, self.limit - self.steps)
        self.steps += _descend(source, cache, self.labels[rows], self.upper[rows], alpha, gradient, tol, limit)
        self.alpha[rows], self.gradient[rows] = alpha.T, gradient.T


@mcframe.compiled
def _add_rows(values: np.ndarray, rows: np.ndarray, out: np.ndarray) -> None:
    """``out[rows] += values``, without its two copies."""
    for k in range(rows.size):
        for c in range(out.shape[1]):
            out[np.uint64(rows[k]), c] += values[k, c]


@mcframe.compiled
def _best_move(alpha: np.ndarray, gradient: np.ndarray, label: int, upper: float) -> tuple[int, int]:
    """For one row: the class that should rise, and the one that should fall. They differ."""
    rising = -1
    for c in range(alpha.size):
        if alpha[c] < (upper if c == label else 0.0) and (rising < 0 or gradient[c] < gradient[rising]):
            rising = c
    falling = 0 if rising else 1
    for c in range(alpha.size):
        if c != rising and gradient[c] > gradient[falling]:
            falling = c
    return rising, falling


@mcframe.compiled
def _survey(
    rows: np.ndarray, labels: np.ndarray, upper: np.ndarray, alpha: np.ndarray, gradient: np.ndarray
) -> np.ndarray:
    """The violation of each row; negative by as much as a row is content at its bounds."""
    out = np.empty(rows.size)
    for k, t in enumerate(rows):
        rising, falling = _best_move(alpha[t], gradient[t], labels[t], upper[t])
        out[k] = gradient[t, falling] - gradient[t, rising]
    return out


@mcframe.compiled
def _descend(
    source: Any,
    cache: np.ndarray,
    labels: np.ndarray,
    upper: np.ndarray,
    alpha: np.ndarray,
    gradient: np.ndarray,
    tol: float,
    limit: int,
) -> int:
    """Improve a working set in place; here ``alpha`` and ``gradient`` have one row a class. Gives the steps.

    Finding the worst row would cost far more than a step. Each sweep finds all violations at once
    and steps at the rows within reach of the worst.
    """
    n_classes, n = alpha.shape
    cached, steps = np.zeros(n, np.bool_), 0
    highest, lowest = np.empty(n), np.empty(n)
    while steps < limit:
        highest[:], lowest[:] = -np.inf, np.inf
        for c in range(n_classes):
            own, slope = alpha[c], gradient[c]
            for t in range(n):
                highest[t] = max(highest[t], slope[t])
                lowest[t] = min(lowest[t], slope[t] if own[t] < (upper[t] if labels[t] == c else 0.0) else np.inf)
        highest -= lowest
        floor, began = max(tol, 0.3 * highest.max()), steps
        for turn in range(n):
            t = (turn * 7919 + began) % n  # Rows are sorted by class, and neighbours pull the same way.
            if not highest[t] > floor or steps >= limit:
                continue
            rising, falling = _best_move(alpha[:, t], gradient[:, t], labels[t], upper[t])
            gap, row = gradient[falling, t] - gradient[rising, t], cache[t]
            if not gap > floor:
                continue
            if not cached[t]:
                fill_row(source, t, row)
                cached[t] = True
            bound = upper[t] if rising == labels[t] else 0.0
            room = bound - alpha[rising, t]
            step = gap / (2 * row[t]) if 2 * row[t] * room > gap else room
            alpha[rising, t] = bound if step == room else min(alpha[rising, t] + step, bound)
            alpha[falling, t] -= step
            # Rounding must not keep a row in the support once all its other classes are back at 0.
            alpha[labels[t], t] = 0.0 if alpha[:, t].min() >= 0 else max(alpha[labels[t], t], 0.0)
            up, down = gradient[rising], gradient[falling]
            for s in range(n):
                up[s] += step * row[s]
                down[s] -= step * row[s]
            steps += 1
        if steps == began:
            break
    return steps
