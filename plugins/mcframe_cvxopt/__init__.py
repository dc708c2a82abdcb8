"""The reference solver. cvxopt is under the GPL, and is imported only when asked to solve."""

from typing import Any

import numpy as np

import mcframe

__all__ = ["CVXOPT"]

#: It holds several n × n matrices and factorises one in every iteration.
MOST_ROWS = 3000


class CVXOPT(mcframe.Solver):
    """cvxopt's interior-point method: slow and accurate, for problems of up to 3,000 rows.

    ``max_iter`` limits the rounds of convex problems that an indefinite one takes.
    """

    problem_kinds = ("dual", "nu")

    def __init__(self, tol: float = 1e-3, max_iter: int = 200) -> None:
        self.tol = tol
        self.max_iter = max_iter

    def validate(self) -> None:
        self.require_number("tol", above=0)
        self.require_number("max_iter", above=0, whole=True)

    def solve(self, problem: Any, start: np.ndarray | None = None) -> mcframe.Solution:
        if len(problem.gram) > MOST_ROWS:
            raise mcframe.UnsupportedError(
                f"cvxopt takes problems of at most {MOST_ROWS:,} rows and this one has {len(problem.gram):,}: "
                "use the solver smo."
            )
        from mcframe_cvxopt.rounds import solve, solve_nu

        return (solve_nu if problem.kind == "nu" else solve)(problem, start, float(self.tol), int(self.max_iter))


@mcframe.hookimpl
def mcframe_solvers() -> dict[str, type]:
    return {"cvxopt": CVXOPT}
