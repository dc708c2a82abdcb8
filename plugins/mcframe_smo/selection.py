"""How strongly each row violates the KKT conditions, and parting the rows by that."""

from typing import NamedTuple

import numpy as np

import mcframe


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
