"""Which rows deserve work: how strongly each violates the optimality conditions."""

import itertools

import numpy as np

import mcframe


@mcframe.compiled
def survey(
    rows: np.ndarray,
    groups: np.ndarray,
    n_groups: int,
    upper: np.ndarray,
    alpha: np.ndarray,
    gradient: np.ndarray,
) -> tuple[float, np.ndarray, int]:
    """Among ``rows``: the violation, the urgency of each row, and the number of free rows.

    Urgency is how far a row's gradient lies on the wrong side of its group's multiplier, and negative
    for a row that is content at its bound. The rows of the most violated moves get infinity.
    """
    edges = np.empty((3, n_groups))
    ceiling, floor, level = edges[0], edges[1], edges[2]
    ceiling[:], floor[:] = np.inf, -np.inf
    leaders = np.full((2, n_groups), -1)
    free_sum, free_count = np.zeros(n_groups), np.zeros(n_groups)
    for k in range(rows.size):
        t = rows[k]
        g, can_rise, can_fall = groups[t], alpha[t] < upper[t], alpha[t] > 0
        if can_rise and gradient[t] < ceiling[g]:
            ceiling[g], leaders[0, g] = gradient[t], k
        if can_fall and gradient[t] > floor[g]:
            floor[g], leaders[1, g] = gradient[t], k
        if can_rise and can_fall:
            free_sum[g] += gradient[t]
            free_count[g] += 1
    violation = max(0.0, 2 * floor.sum() / n_groups, -2 * ceiling.sum() / n_groups)
    for g in range(n_groups):
        violation = max(violation, floor[g] - ceiling[g])
        level[g] = free_sum[g] / free_count[g] if free_count[g] else floor[g] if floor[g] > -np.inf else ceiling[g]
    excess = level.sum() / n_groups
    urgency = np.empty(rows.size)
    for k in range(rows.size):
        t = rows[k]
        above = gradient[t] - level[groups[t]] + excess
        urgency[k] = -above if alpha[t] == 0 else above if alpha[t] == upper[t] else abs(above)
        # At the start all rows tie. A fixed scramble then picks from all over the data, not from its top.
        urgency[k] += 1e-15 * (t * 2654435761 % 1048576) * violation
    for k in leaders.ravel():
        if k >= 0:
            urgency[k] = np.inf
    return violation, urgency, int(free_count.sum())


def fair_shares(
    groups: np.ndarray, upper: np.ndarray, alpha: np.ndarray, gradient: np.ndarray, share: int
) -> np.ndarray:
    """For rows sorted by group: ``share`` of each group's best for a move of all groups together.

    Such a move needs a row of every group, so a working set that is short of one group soon stalls.
    """
    starts = np.searchsorted(groups, np.arange(groups[-1] + 2))
    rising, falling = np.where(alpha < upper, gradient, np.inf), np.where(alpha > 0, -gradient, np.inf)
    costs = min(rising, falling, key=lambda cost: np.minimum.reduceat(cost, starts[:-1]).sum())
    picks = [a + np.argpartition(costs[a:b], min(share, b - a - 1))[:share] for a, b in itertools.pairwise(starts)]
    return np.concatenate(picks)
