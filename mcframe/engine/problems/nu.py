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

from mcframe.arrays import Array
from mcframe.engine.kernels.gram import Gram
from mcframe.engine.problems.dual import DualProblem
from mcframe.engine.problems.problem import Problem
from mcframe.engine.problems.solution import Solution, Status
from mcframe.errors import InputError

#: A margin under this fraction of a kernel value is not resolved to the tolerance, which could take for ever.
_THIN_MARGIN = 1e-3
#: Sums that differ by this fraction are equal but for rounding.
_ROUNDING = 1e-12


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
        room = np.bincount(self.groups, self.upper)
        if not (room.size == 2 and np.isfinite(room).all() and 0 < self.total <= room.min() * (1 + _ROUNDING)):
            raise InputError("A ν problem needs two groups, finite bounds, and a total that each group can reach.")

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
            if abs(lack := self.total - own.sum()) > _ROUNDING * self.total:
                room, bound = (upper - own, upper) if lack > 0 else (own, np.zeros(rows.size))
                cost = (own == 0) | (own == upper) if gradient is None else np.sign(lack) * gradient[rows]
                order = np.argsort(cost, kind="stable")
                left = np.empty(rows.size)
                left[order] = abs(lack) - (room[order].cumsum() - room[order])
                left[left < _ROUNDING * self.total / 2] = 0
                alpha[rows] = np.where(left >= room, bound, own + np.sign(lack) * left)
        return alpha

    def violation(self, alpha: Array, gradient: Array) -> float:
        """Return the KKT violation of a feasible α: the larger of the two groups' maximal violating pairs."""
        return self._check(alpha, gradient)[0]

    def allowed_violation(self, alpha: Array, gradient: Array, tol: float) -> float:
        """Return the violation at which to stop. It is ``tol`` times the margin, as in the SVM with that C."""
        least = min(1.0, _THIN_MARGIN * self.gram.largest) * float(self.upper.mean())
        return tol * max(abs(float(self._check(alpha, gradient)[1].mean())), least)

    def solution(self, alpha: Array, iterations: int, tol: float, gradient: Array | None = None) -> Solution:
        """Return the `Solution` at α. It is "unbounded" if the margin cannot be told from 0, so that C is infinite."""
        gradient = self.gradient(alpha) if gradient is None else gradient
        (violation, multipliers), allowed = self._check(alpha, gradient), self.allowed_violation(alpha, gradient, tol)
        has_its_sums = np.allclose(np.bincount(self.groups, alpha), self.total, 1e-6, 0)
        status: Status = "optimum" if self.convex else "stationary point"
        if not (has_its_sums and ((alpha >= 0) & (alpha <= self.upper)).all() and violation <= allowed):
            status = "not converged"
        elif tol < 1 and abs(multipliers.mean()) <= allowed:
            status = "unbounded"
        return Solution(alpha, multipliers, float(alpha @ gradient) / 2, iterations, status, gradient)

    def _check(self, alpha: Array, gradient: Array) -> tuple[float, Array]:
        """Return the violation, and each group's multiplier: its free rows' gradient, or else between its ends."""
        violation, multipliers, can_rise, can_fall = 0.0, np.empty(2), alpha < self.upper, alpha > 0
        for group in (0, 1):
            own = self.groups == group
            ceiling, floor = gradient[own & can_rise].min(initial=np.inf), gradient[own & can_fall].max(initial=-np.inf)
            free = gradient[own & can_rise & can_fall]
            violation = np.maximum(violation, floor - ceiling)
            multipliers[group] = free.mean() if free.size else floor if ceiling == np.inf else (floor + ceiling) / 2
        return float(violation), multipliers
