"""The solver: finds the minimum of an optimisation problem, by default the SVM's dual."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any

from mcframe.plugin.component import Component
from mcframe.runtime.arrays import Array
from mcframe.runtime.errors import UnsupportedError

if TYPE_CHECKING:
    from mcframe.engine.problems.problem import Solution, SolutionSet
    from mcframe.engine.problems.problem_set import ProblemSet


class Solver(Component, ABC):
    """Solves a `DualProblem`, convex or not, with any number of groups. Only `solve` is required."""

    #: How far the KKT conditions may be violated. Most solvers make it a parameter.
    tol: float = 1e-3
    #: The kinds of `Problem` that it is given. "dual" is that of a `DualProblem`.
    problem_kinds: tuple[str, ...] = ("dual",)

    @abstractmethod
    def solve(self, problem: Any, start: Array | None = None) -> Solution:
        """Solve the problem. ``start`` is a feasible α to begin from, which a solver may ignore.

        Call ``problem.out_of_time()`` every fraction of a second and return when it is true.
        Raise `UnsupportedError` to decline a problem.
        """

    def solve_all(self, problems: ProblemSet) -> SolutionSet:
        """Solve the problems of all of a strategy's machines, for each of ``problems.C``. By default, call `solve`.

        The solutions for one value must not depend on the values after it.
        """
        return problems.solve_each(lambda number, problem, start: self.solve(problem, start))


def require_kind(solver: Solver, kind: str) -> None:
    if kind not in solver.problem_kinds:
        raise UnsupportedError(
            f"The solver {solver!r} takes problems of the kind {' or '.join(map(repr, solver.problem_kinds))}, "
            f"and this one is of the kind {kind!r}: choose another solver.",
            "problem-kind",
        )
