"""The KKT conditions of ν problems, and the statuses that follow from them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mcframe.engine.kernels.gram import Gram
from mcframe.engine.problems.kkt import AT_BOUND
from mcframe.engine.problems.solution import STATUS_TYPE, SolutionSet
from mcframe.runtime.arrays import Array
from mcframe.runtime.errors import InputError
from mcframe.runtime.jit import compiled

#: A margin under this fraction of a kernel value is not resolved to the tolerance, which could take for ever.
_THIN_MARGIN = 1e-3
#: Sums that differ by this fraction are equal but for rounding.
ROUNDING = 1e-12


@dataclass(frozen=True, eq=False)
class NuLayout:
    """One or more problems that lie one after another in flat arrays, and the check of their solutions."""

    starts: Array
    groups: Array
    upper: Array
    totals: Array
    gram: Gram

    def validate(self) -> None:
        """Refuse problems that have no feasible point."""
        sides = 2 * np.arange(self.totals.size).repeat(np.diff(self.starts)) + self.groups
        room = np.bincount(sides, self.upper, 2 * self.totals.size).reshape(-1, 2)
        reachable = (self.totals > 0) & (self.totals <= room.min(axis=1) * (1 + ROUNDING))
        if not (np.isfinite(room).all() and reachable.all()):
            raise InputError("A ν problem needs finite bounds, and a total that each group can reach.")

    @cached_property
    def least_margins(self) -> Array:
        """Each problem's thinnest margin that is resolved to the tolerance."""
        mean_bounds = np.add.reduceat(self.upper, self.starts[:-1]) / np.diff(self.starts)
        return min(1.0, _THIN_MARGIN * self.gram.largest) * mean_bounds

    def conditions(self, alpha: Array, gradient: Array) -> tuple[Array, Array]:
        """Return the multipliers, and three rows: the violations, the objectives, and 1 where α is feasible."""
        alpha, gradient = (np.ascontiguousarray(array, dtype=float) for array in (alpha, gradient))
        if not alpha.shape == gradient.shape == self.upper.shape:  # Compiled code indexes them without checking.
            raise InputError(f"α and the gradient must each have one number for each of {self.upper.size:,} bounds.")
        return _conditions(self.starts, self.groups, self.upper, self.totals, alpha, gradient)

    def allowed_violations(self, multipliers: Array, tol: float) -> Array:
        """Return the violation at which each problem is solved."""
        return tol * np.maximum(abs(multipliers.sum(axis=1)) / 2, self.least_margins)

    def solutions(self, alpha: Array, iterations: Array, tol: float, gradient: Array, convex: bool) -> SolutionSet:
        """Return the solutions at α, with the statuses that they have earned."""
        multipliers, (violations, objectives, feasible) = self.conditions(alpha, gradient)
        allowed = self.allowed_violations(multipliers, tol)
        statuses = np.full(self.totals.size, "optimum" if convex else "stationary point", STATUS_TYPE)
        statuses[(tol < 1) & (abs(multipliers.sum(axis=1)) / 2 <= allowed)] = "unbounded"
        statuses[~((feasible > 0) & (violations <= allowed))] = "not converged"
        return SolutionSet(alpha, multipliers, objectives, iterations, statuses, gradient)


@compiled
def _conditions(
    starts: Array, groups: Array, upper: Array, totals: Array, alpha: Array, gradient: Array
) -> tuple[Array, Array]:
    """A group's multiplier is its free rows' mean gradient, or else lies between the rows that can rise and fall."""
    multipliers, figures = np.empty((totals.size, 2)), np.empty((3, totals.size))
    for k in range(totals.size):
        violation, objective, feasible = 0.0, 0.0, True
        for group in range(2):
            floor, ceiling, mass, free_sum, free_count = -np.inf, np.inf, 0.0, 0.0, 0
            for i in range(starts[k], starts[k + 1]):
                if groups[i] != group:
                    continue
                can_fall, can_rise, slope = alpha[i] > 0, alpha[i] < AT_BOUND * upper[i], gradient[i]
                floor, ceiling = max(floor, slope) if can_fall else floor, min(ceiling, slope) if can_rise else ceiling
                if can_fall and can_rise:
                    free_sum, free_count = free_sum + slope, free_count + 1
                mass, objective = mass + alpha[i], objective + alpha[i] * slope / 2
                feasible &= 0 <= alpha[i] <= upper[i]
            violation = max(violation, floor - ceiling)
            feasible &= abs(mass - totals[k]) <= 1e-6 * totals[k]
            between = floor if ceiling == np.inf else (floor + ceiling) / 2
            multipliers[k, group] = free_sum / free_count if free_count else between
        figures[0, k] = violation if np.isfinite(objective) else np.nan
        figures[1, k], figures[2, k] = objective, feasible
    return multipliers, figures
