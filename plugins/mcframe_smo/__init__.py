"""The default solver: sequential minimal optimisation on working sets."""

import numpy as np

import mcframe
from mcframe_smo.descent import Descent

__all__ = ["SMO"]


class SMO(mcframe.Solver):
    """Sequential minimal optimisation, compiled and threaded, in bounded memory.

    ``max_iter`` limits each problem; None is 5 million, or 200 a row if that is more.
    """

    def __init__(self, tol: float = 1e-3, max_iter: int | None = None) -> None:
        self.tol = tol
        self.max_iter = max_iter

    def validate(self) -> None:
        self.require_number("tol", above=0)
        if self.max_iter == -1:
            raise mcframe.InputError("There is always a limit on iterations: for the default, give max_iter=None.")
        if self.max_iter is not None:
            self.require_number("max_iter", above=0, whole=True)

    def solve(self, problem: mcframe.DualProblem, start: np.ndarray | None = None) -> mcframe.Solution:
        limit = max(5_000_000, 200 * len(problem.gram)) if self.max_iter is None else int(self.max_iter)
        return Descent(problem, start, float(self.tol), limit).run()


@mcframe.hookimpl
def mcframe_solvers() -> dict[str, type]:
    return {"smo": SMO}
