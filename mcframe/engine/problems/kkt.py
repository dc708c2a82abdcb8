"""The KKT conditions of the dual problem, in which each α lies in [0, upper] and every group has the same sum.

α is stationary when there are multipliers λ, one for each group and summing to 0, with gradient ≥ λ wherever α can
rise and gradient ≤ λ wherever it can fall. The violation is how far that is from true. With two groups it is the
maximal violating pair's gap, at which LIBSVM stops.
"""

from typing import Any

import numpy as np

from mcframe.runtime.arrays import Array
from mcframe.runtime.jit import compiled

#: Stands for a gradient without error.
NO_ERROR = np.empty(0)
#: An α beyond this share of its bound is at the bound. Sums of unequal bounds can leave it short by a rounding error,
#: and as a free row it would then pin the bias to one end of its interval.
AT_BOUND = 1 - 1e-11


def rounding_may_decide(violation: Any, tol: float, total: Any, iterations: Any, double_rounding: float) -> Any:
    """Say whether rounding in double precision could change a status, where ``total`` is Σα. It takes arrays too."""
    # Each step of a solver rounds the gradient once more.
    doubt = 2 * double_rounding * total * (1 + iterations**0.5 / 100)
    return np.isfinite(violation) & ((doubt > tol / 100) | ((violation <= tol) & (tol < violation + doubt)))


@compiled
def conditions(
    starts: Array, groups: Array, n_groups: int, upper: Array, alpha: Array, gradient: Array, error: Array
) -> tuple[Array, Array]:
    """Check problems that lie one after another in flat arrays, problem k from ``starts[k]`` on.

    It returns their multipliers, and three rows: the violations (infinite where α is infeasible or NaN), the objectives
    and the sums of α. ``error`` is `NO_ERROR`, or moves each row's gradient the way that violates its condition.
    """
    multipliers, figures = np.empty((starts.size - 1, n_groups)), np.empty((3, starts.size - 1))
    # Each multiplier lies between a floor, set by the rows that can fall, and a ceiling, set by those that can rise.
    table = np.empty((5, n_groups))
    floor, ceiling, mass, free_sum, free_count = table[0], table[1], table[2], table[3], table[4]
    for k in range(starts.size - 1):
        for g in range(n_groups):
            floor[g], ceiling[g], mass[g], free_sum[g], free_count[g] = -np.inf, np.inf, 0.0, 0.0, 0.0
        objective = violation = 0.0
        for i in range(np.uint64(starts[k]), np.uint64(starts[k + 1])):
            own, slope, slack = np.uint64(groups[i]), gradient[i], error[i] if error.size else 0.0
            if alpha[i] > 0:
                objective += alpha[i] * (slope - 1) / 2
                mass[own] += alpha[i]
                floor[own] = max(floor[own], slope + slack)
                if alpha[i] < AT_BOUND * upper[i]:
                    free_sum[own] += slope
                    free_count[own] += 1
            if alpha[i] < AT_BOUND * upper[i] and slope - slack < ceiling[own]:
                ceiling[own] = slope - slack
            if not (0 <= alpha[i] <= upper[i] and np.isfinite(slope + slack)):
                violation = np.inf
        floors = ceilings = total = spare = room = 0.0
        for g in range(n_groups):
            floors, ceilings, total = floors + floor[g], ceilings + ceiling[g], total + mass[g]
            violation = max(violation, floor[g] - ceiling[g] if abs(mass[g] - mass[0]) <= 1e-6 * mass[0] else np.inf)
            if free_count[g]:
                floor[g] = ceiling[g] = free_sum[g] / free_count[g]
            elif floor[g] == -np.inf:
                floor[g] = ceiling[g]
            spare -= floor[g]
        # The multipliers without a free row share what is left, each at the same point of its interval.
        for g in range(n_groups):
            ceiling[g] = max(0.0, min(ceiling[g] - floor[g], spare))
            room += ceiling[g]
        for g in range(n_groups):
            multipliers[k, g] = floor[g] + spare * (ceiling[g] / room if room > 0 else 1 / n_groups)
        if n_groups == 2 and min(ceiling[0], ceiling[1]) > 0:  # As in LIBSVM, the bias is the middle of its interval.
            multipliers[k, 0] = floor[0] + (spare + ceiling[0] - ceiling[1]) / 2
            multipliers[k, 1] = -multipliers[k, 0]
        figures[0, k] = max(violation, 2 * floors / n_groups, -2 * ceilings / n_groups)
        figures[1, k], figures[2, k] = objective, total
    return multipliers, figures
