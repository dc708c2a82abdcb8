"""The default solver: sequential minimal optimisation on working sets."""

from typing import Any

import numpy as np

import mcframe
from mcframe_smo.descent import Descent
from mcframe_smo.fixed_sums import solve_many_nu, solve_nu
from mcframe_smo.many_problems import ManyProblems

__all__ = ["SMO"]


class SMO(mcframe.Solver):
    """Sequential minimal optimisation, compiled and threaded, in bounded memory.

    ``max_iter`` limits each problem; None is 5 million, or 200 per row if that is more.
    """

    problem_kinds = ("dual", "nu")

    def __init__(self, tol: float = 1e-3, max_iter: int | None = None) -> None:
        self.tol = tol
        self.max_iter = max_iter

    def validate(self) -> None:
        self.require_number("tol", above=0)
        if self.max_iter == -1:
            raise mcframe.InputError("There is always a limit on iterations: for the default, give max_iter=None.")
        if self.max_iter is not None:
            self.require_number("max_iter", above=0, whole=True)

    def solve(self, problem: Any, start: np.ndarray | None = None) -> mcframe.Solution:
        arguments = problem, start, float(self.tol), int(self._limit(len(problem.gram)))
        return solve_nu(*arguments) if problem.kind == "nu" else Descent(*arguments).run()

    def solve_all(self, problems: mcframe.ProblemSet) -> mcframe.SolutionSet:
        if problems.kind == "nu":
            return solve_many_nu(problems, float(self.tol), self._limit) or super().solve_all(problems)
        many = ManyProblems(problems, float(self.tol), self._limit)
        return many.solve() if many.batched.any() else super().solve_all(problems)

    def _limit(self, n_rows: Any) -> Any:
        return np.maximum(5_000_000, 200 * n_rows) if self.max_iter is None else min(int(self.max_iter), 2**62)


@mcframe.hookimpl
def mcframe_solvers() -> dict[str, type]:
    return {"smo": SMO}
