"""Choosing the rows that a descent works on next, from their violations of the KKT conditions."""

import itertools
from typing import NamedTuple

import numpy as np

import mcframe
from mcframe_smo.selection import State, split

#: A working set takes at least this many new rows, and also keeps the free rows if they fit.
MIN_NEW_ROWS = 1024
#: With more than two groups, a working set keeps the free rows only up to this many.
MAX_FREE_ROWS = 1600
#: A pool has at least this many rows, and so many for each support vector.
MIN_POOL_ROWS, POOL_ROWS_PER_VECTOR = 12_000, 3

#: The rows that were chosen, and the others.
Parts = tuple[np.ndarray, np.ndarray]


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
            size = self.most if binary else min(max(MAX_FREE_ROWS, rows.size // 8, 4 * n_groups), self.most)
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
