"""The dual problem of the ν-SVM, as LIBSVM scales it, and its KKT conditions.

    minimise    ½ Σᵢⱼ αᵢ αⱼ yᵢ yⱼ k(xᵢ, xⱼ)
    subject to  0 ≤ αᵢ ≤ uᵢ,  and the α of each side sum to a given total, ν Σu / 2

Q stands for the matrix of the quadratic term. The mean of the two sides' multipliers is the margin, and α divided by
the margin solves the usual SVM with C = 1 / margin.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from mcframe.engine.kernels.gram import Gram
from mcframe.engine.problems.dual import AT_BOUND, DualProblem
from mcframe.engine.problems.problem import STATUS_TYPE, Problem, Solution, SolutionSet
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


@dataclass(frozen=True, eq=False)
class NuProblem(Problem):
    """The dual problem of the ν-SVM: that of the binary SVM with no linear term, and a fixed sum for each group."""

    kind: ClassVar[str] = "nu"

    gram: Gram
    #: The side of each row, 0 or 1.
    groups: Array
    #: The bound u of each row, positive and finite.
    upper: Array
    #: The sum of α in each group.
    total: float

    def __post_init__(self) -> None:
        object.__setattr__(self, "groups", self._dual.groups)
        object.__setattr__(self, "upper", self._dual.upper)
        if self.groups.max() != 1:
            raise InputError("A ν problem needs two groups.")
        self._layout.validate()

    @cached_property
    def _dual(self) -> DualProblem:
        """A problem with the same Q."""
        return DualProblem(self.gram, self.groups, self.upper)

    @property
    def convex(self) -> bool:
        """Whether the problem is known to be convex, so that a stationary point is an optimum."""
        return self._dual.convex

    def out_of_time(self) -> bool:
        """Say whether the solver should give up. This is also where Ctrl-C reaches a solver's thread."""
        return self._dual.out_of_time()

    def matrix(self) -> Array:
        """Return the whole of Q. It takes 8 n² bytes."""
        return self._dual.matrix()

    def multiply(self, columns: Array, change: Array, rows: Array | None = None) -> Array:
        """Return ``Q[rows][:, columns] @ change`` in bounded memory: how the gradient moves when α does."""
        return self._dual.multiply(columns, change, rows)

    def gradient(self, alpha: Array) -> Array:
        """Compute Qα from scratch."""
        support = np.flatnonzero(alpha)
        return self.multiply(support, alpha[support])

    def start_from(self, earlier: Self, solution: Solution) -> Array | None:
        """Return the earlier α, made feasible, if the two problems have the same Q."""
        if earlier.gram != self.gram or not np.array_equal(earlier.groups, self.groups):
            return None
        return self.feasible(solution.alpha, solution.gradient)

    def feasible(self, alpha: Array, gradient: Array | None = None) -> Array:
        """Return a feasible point near α. The rows that move are those that the gradient favours, or else free ones."""
        alpha = np.clip(alpha, 0, self.upper)
        for group in (0, 1):
            rows = np.flatnonzero(self.groups == group)
            own, upper = alpha[rows], self.upper[rows]
            if abs(lack := self.total - own.sum()) > ROUNDING * self.total:
                room, bound = (upper - own, upper) if lack > 0 else (own, np.zeros(rows.size))
                cost = (own == 0) | (own == upper) if gradient is None else np.sign(lack) * gradient[rows]
                order = np.argsort(cost, kind="stable")
                left = np.empty(rows.size)
                left[order] = abs(lack) - (room[order].cumsum() - room[order])
                left[left < ROUNDING * self.total / 2] = 0
                alpha[rows] = np.where(left >= room, bound, own + np.sign(lack) * left)
        return alpha

    def violation(self, alpha: Array, gradient: Array) -> float:
        """Return the KKT violation of a feasible α: the larger of the two groups' maximal violating pairs."""
        return float(self._layout.conditions(alpha, gradient)[1][0, 0])

    def allowed_violation(self, alpha: Array, gradient: Array, tol: float) -> float:
        """Return the violation at which to stop. It is ``tol`` times the margin, as in the SVM with that C."""
        return float(self._layout.allowed_violations(self._layout.conditions(alpha, gradient)[0], tol)[0])

    def solution(self, alpha: Array, iterations: int, tol: float, gradient: Array | None = None) -> Solution:
        """Return the `Solution` at α. It is "unbounded" if the margin cannot be told from 0, so that C is infinite."""
        gradient = self.gradient(alpha) if gradient is None else gradient
        one = self._layout.solutions(alpha, np.array([iterations]), tol, gradient, self.convex)
        return Solution(alpha, one.multipliers[0], float(one.objectives[0]), iterations, one.statuses.item(), gradient)

    @cached_property
    def _layout(self) -> NuLayout:
        return NuLayout(
            np.array([0, self.upper.size]), self.groups, self.upper, np.array([self.total], float), self.gram
        )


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
