"""The solver: finds the minimum of an optimisation problem, by default the SVM's dual."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from mcframe.plugin.component import Component
from mcframe.runtime.arrays import Array

if TYPE_CHECKING:
    from mcframe.engine.problems.nu import NuProblemSet
    from mcframe.engine.problems.problem_set import ProblemSet
    from mcframe.engine.problems.solution import Solution, SolutionSet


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
        """Solve the dual problems of all of a strategy's binary machines. By default, call `solve` for each."""
        return problems.solve_each(lambda number, problem, start: self.solve(problem, start))

    def solve_path(self, path: Sequence[ProblemSet]) -> Sequence[SolutionSet] | None:
        """Solve sets that differ only in their bounds, as a search over C gives them; or return None to decline.

        A set's solutions must not depend on the sets after it. Those of a declined path go to `solve_all` in turn.
        """
        return None

    def solve_all_nu(self, problems: NuProblemSet) -> SolutionSet | None:
        """Solve the ν problems of all of a strategy's machines; or return None, to get them one at a time."""
        return None
