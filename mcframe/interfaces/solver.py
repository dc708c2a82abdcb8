"""The solver: finds the weights α of the one dual problem that every method shares."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, TypeAlias

from mcframe.arrays import Array
from mcframe.interfaces.component import Component

if TYPE_CHECKING:
    from mcframe.engine.problem import DualProblem

Status: TypeAlias = Literal["optimum", "stationary point", "not converged", "unbounded"]


@dataclass(frozen=True)
class Solution:
    """A solver's answer. `DualProblem.solution` builds one from α, with a status that it checks."""

    alpha: Array
    #: One for each group, summing to 0: the gradient at that group's free rows, and minus its bias.
    multipliers: Array
    objective: float
    iterations: int
    #: "optimum" only where the problem is known to be convex; "unbounded" where no minimum exists.
    status: Status
    #: Qα − 1 as the solver had it, which the next solve of a search gets from `DualProblem.known_gradient`.
    gradient: Array | None = field(default=None, repr=False)

    @property
    def converged(self) -> bool:
        """Whether α meets the optimality conditions."""
        return self.status in ("optimum", "stationary point")


class Solver(Component, ABC):
    """Solves a `DualProblem`, convex or not, with any number of groups."""

    #: How far the optimality conditions may be violated. Most solvers make it a parameter.
    tol: float = 1e-3

    @abstractmethod
    def solve(self, problem: DualProblem, start: Array | None = None) -> Solution:
        """Solve the problem. ``start`` is a feasible α to begin from, which a solver may ignore.

        Call ``problem.out_of_time()`` every fraction of a second and return when it is true.
        """
