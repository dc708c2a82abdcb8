"""The dual problem of the ν-SVM, as LIBSVM scales it.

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
from mcframe.engine.problems.dual import DualProblem
from mcframe.engine.problems.nu_kkt import ROUNDING, NuLayout
from mcframe.engine.problems.problem import Problem
from mcframe.engine.problems.problem_set import ProblemSet
from mcframe.engine.problems.solution import Solution, SolutionSet
from mcframe.runtime.arrays import Array
from mcframe.runtime.errors import InputError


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


@dataclass(frozen=True, eq=False)
class NuProblemSet:
    """Many `NuProblem`s on the rows of one training set, as flat arrays. `TaskSet.solve_nu` poses one."""

    #: Dual problems with the same rows, groups, bounds and kernel values. In each, the rows of group 0 come first.
    duals: ProblemSet
    #: For each problem, the sum of α in each of its groups.
    totals: Array

    def __post_init__(self) -> None:
        if self.totals.shape != (len(self.duals),):
            raise InputError("ν problems need one total for each task.")
        self._layout.validate()

    @cached_property
    def _layout(self) -> NuLayout:
        return NuLayout(self.duals.starts, self.duals.groups, self.duals.upper, self.totals, self.duals.gram)

    @property
    def least_margins(self) -> Array:
        """For each problem, the margin that stands in for any thinner one in the violation that is allowed."""
        return self._layout.least_margins

    def solutions(self, alpha: Array, iterations: Array, tol: float, gradient: Array) -> SolutionSet:
        """Return the solutions at a flat α and gradient, with statuses checked as `NuProblem.solution` does."""
        return self._layout.solutions(alpha, iterations, tol, gradient, self.duals.gram.positive_definite)
