"""Choosing the rows that a descent works on next, from how strongly each violates the KKT conditions."""

import itertools
from typing import NamedTuple

import numpy as np

import mcframe

#: A working set takes at least this many new rows, and also keeps the free rows if they fit.
MIN_NEW_ROWS = 1024
#: With more than two groups, a working set keeps the free rows only up to this many.
MAX_FREE_ROWS = 1600
#: A pool has at least this many rows, and so many for each support vector.
MIN_POOL_ROWS, POOL_ROWS_PER_VECTOR = 12_000, 3
#: Where a new row costs a whole column, a set admits at least so many, and so many for each support vector.
LEAST_ADMITTED, ADMITTED_PER_VECTOR = 32, 0.25
#: It drops a row at a bound that satisfies its KKT condition by this fraction of the violation.
KEPT_MARGIN = 0.4
#: The rows that were chosen, and the others.
Parts = tuple[np.ndarray, np.ndarray]


class State(NamedTuple):
    """The whole problem as compiled code sees it, one element a row. It changes the last two in place."""

    groups: np.ndarray
    upper: np.ndarray
    alpha: np.ndarray
    gradient: np.ndarray


@mcframe.compiled
def kkt_violations(rows: np.ndarray, state: State, n_groups: int) -> tuple[float, np.ndarray, np.ndarray]:
    """Return, among ``rows``: the KKT violation, each row's own violation, and the positions of the free rows.

    A row's own violation is how far its gradient lies on the wrong side of its group's multiplier. It is negative for
    a row at a bound that satisfies its condition by a margin, and infinite for the rows of the most violating moves.
    """
    groups, upper, alpha, gradient = state
    edges, free, n_free = np.empty((3, n_groups)), np.empty(rows.size, np.int64), 0
    ceiling, floor, level = edges[0], edges[1], edges[2]
    ceiling[:], floor[:] = np.inf, -np.inf
    extremes = np.full((2, n_groups), -1)
    free_sum, free_count = np.zeros(n_groups), np.zeros(n_groups)
    for k in range(rows.size):
        t = np.uint64(rows[k])
        own, can_rise, can_fall = np.uint64(groups[t]), alpha[t] < upper[t], alpha[t] > 0
        if can_rise and gradient[t] < ceiling[own]:
            ceiling[own], extremes[0, own] = gradient[t], k
        if can_fall and gradient[t] > floor[own]:
            floor[own], extremes[1, own] = gradient[t], k
        if can_rise and can_fall:
            free_sum[own] += gradient[t]
            free_count[own] += 1
            free[n_free] = k
            n_free += 1
    violation = max(0.0, 2 * floor.sum() / n_groups, -2 * ceiling.sum() / n_groups)
    for g in range(n_groups):
        violation = max(violation, floor[g] - ceiling[g])
        level[g] = free_sum[g] / free_count[g] if free_count[g] else floor[g] if floor[g] > -np.inf else ceiling[g]
    excess = level.sum() / n_groups
    violations = np.empty(rows.size)
    for k in range(rows.size):
        t = np.uint64(rows[k])
        above = gradient[t] - level[np.uint64(groups[t])] + excess
        violations[k] = -above if alpha[t] == 0 else above if alpha[t] == upper[t] else abs(above)
        # At the start all rows tie. A fixed scramble then picks from all over the data, not from its top.
        violations[k] += 1e-15 * (rows[k] * 2654435761 & 1048575) * violation
    for k in extremes.ravel():
        if k >= 0:
            violations[k] = np.inf
    return violation, violations, free[:n_free]


@mcframe.compiled
def split(rows: np.ndarray, violations: np.ndarray, least: float, most: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows whose violation is above ``least``, with those at it while under ``most``; and the others."""
    ties = most
    for k in range(rows.size):
        ties -= violations[k] > least
    inside, others, taken = np.empty(rows.size + 1, np.int64), np.empty(rows.size + 1, np.int64), np.uint64(0)
    for k in range(rows.size):  # Writing to both lists spares a branch that could not be predicted.
        tied = (violations[k] == least) & (ties > 0)
        inside[taken] = others[np.uint64(k) - taken] = rows[k]
        taken += np.uint64((violations[k] > least) | tied)
        ties -= tied
    return inside[:taken], others[: np.uint64(rows.size) - taken]


class RowChoice(NamedTuple):
    """Chooses among the rows of a problem in this state. Its methods overwrite ``violations``."""

    problem: mcframe.DualProblem
    #: Whether it is the problem of a binary SVM.
    binary: bool
    state: State
    #: The most rows of a working set.
    most: int

    def working_set(self, rows: np.ndarray, violations: np.ndarray, free: np.ndarray) -> Parts:
        """Choose the free rows if they fit, and the worst violators."""
        n_groups, binary = self.problem.n_groups, self.binary
        new = min(max(MIN_NEW_ROWS, 4 * n_groups), self.most)
        # With many groups each step touches many rows, and large sets cost more than they save.
        keeps_free = free.size + new <= self.most and (binary or free.size <= MAX_FREE_ROWS)
        if keeps_free:
            size = min(free.size + max(new, free.size // 2), self.most)
            violations[free] = np.inf
        else:
            size = self.most if binary else min(max(MAX_FREE_ROWS, rows.size // 32, 4 * n_groups), self.most)
        if size >= rows.size:
            return rows, rows[:0]
        # The rows that are marked with infinity must all fit: without the worst violators, the descent would stall.
        room = size - int(np.count_nonzero(violations == np.inf))
        if not (free.size or self.state.alpha.any()):  # The start: give every group its part, however small the group.
            highest = violations.max(where=np.isfinite(violations), initial=-np.inf)
            violations = (violations - highest) * self.problem.sizes[self.state.groups[rows]]
        elif not binary:
            violations[_best_of_each_group(rows, self.state, 2 * room // (3 * n_groups))] = np.inf
        elif not keeps_free:
            violations[_best_of_each_end(rows, self.state, room // 2)] = np.inf
        return _worst(rows, violations, size)

    def admitting(
        self, rows: np.ndarray, violations: np.ndarray, free: np.ndarray, seen: np.ndarray, gap: float
    ) -> Parts:
        """For two groups, choose a few violators that are not yet ``seen``, and the rows that are and still matter.

        Half of the new ones are from each group, since the worst may all be in one. It marks them as seen.
        """
        support, is_seen = int(np.count_nonzero(self.state.alpha)), seen[rows]
        quota = min(max(LEAST_ADMITTED, int(ADMITTED_PER_VECTOR * support)), self.most // 2)
        priority = np.where(is_seen | (violations == np.inf), violations, -np.inf)
        if free.size + quota // 2 <= self.most:
            priority[free] += gap
        for group in (0, 1):
            own = np.flatnonzero(~is_seen & (self.state.groups[rows] == group) & ((violations > 0) | (not support)))
            count = min(quota // 2, own.size)
            priority[own[np.argpartition(-violations[own], count - 1)[:count]]] = np.inf
        if free.size + quota // 2 > self.most:
            (old,), room = is_seen.nonzero(), self.most - int(np.count_nonzero(priority == np.inf))
            priority[old[_best_of_each_end(rows[old], self.state, min(room, old.size - 1) // 2)]] = np.inf
        size = min(self.most, free.size + 3 * quota + 4, int(np.count_nonzero(priority > -KEPT_MARGIN * gap)))
        inside, others = _worst(rows, priority, size)
        seen[inside] = True
        return inside, others

    def pool(self, rows: np.ndarray, violations: np.ndarray, free: np.ndarray) -> Parts | None:
        """For two groups, choose the rows for several working sets; or None if they would be half of all rows."""
        size = max(MIN_POOL_ROWS, POOL_ROWS_PER_VECTOR * int(np.count_nonzero(self.state.alpha)))
        if 2 * size >= rows.size:
            return None
        violations[free] = np.inf
        return _worst(rows, violations, size)


def _worst(rows: np.ndarray, violations: np.ndarray, size: int) -> Parts:
    return split(rows, violations, np.partition(violations, -size)[-size], size)


def _best_of_each_end(rows: np.ndarray, state: State, count: int) -> np.ndarray:
    """For two groups, return the positions of ``count`` of the best rows for each end of a step.

    The worst violators may all want the same move. Without free rows to make the opposite one, they would stall.
    """
    groups, upper, alpha, gradient = (array[rows] for array in state)
    second, below, above = groups == 1, alpha < upper, alpha > 0
    signed = np.where(second, gradient, -gradient)
    ends = (
        np.where(np.where(second, above, below), -signed, np.inf),
        np.where(np.where(second, below, above), signed, np.inf),
    )
    return np.concatenate([np.argpartition(costs, count)[:count] for costs in ends])


def _best_of_each_group(rows: np.ndarray, state: State, count: int) -> np.ndarray:
    """For rows sorted by group, return the positions of ``count`` of each group's best for a move of all groups.

    Such a move needs a row of every group, so a working set that is short of one group soon stalls.
    """
    groups, upper, alpha, gradient = (array[rows] for array in state)
    starts = np.searchsorted(groups, np.arange(groups[-1] + 2))
    rising, falling = np.where(alpha < upper, gradient, np.inf), np.where(alpha > 0, -gradient, np.inf)
    costs = min(rising, falling, key=lambda cost: np.minimum.reduceat(cost, starts[:-1]).sum())
    picks = [a + np.argpartition(costs[a:b], min(count, b - a - 1))[:count] for a, b in itertools.pairwise(starts)]
    return np.concatenate(picks)
