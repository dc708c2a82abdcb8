"""What all kinds of optimisation problem have in common."""

from typing import ClassVar, Self

from mcframe.engine.problems.solution import Solution
from mcframe.runtime.arrays import Array


class Problem:
    """An optimisation problem of some kind. Subclass it for one that is not a `DualProblem`.

    A solver is given only the kinds that it lists in ``problem_kinds``, so it can never mistake one for another.
    """

    #: The name by which solvers know problems of this class.
    kind: ClassVar[str]

    def start_from(self, earlier: Self, solution: Solution) -> Array | None:
        """Return a feasible warm start from the converged solution of the last problem of a search, or None.

        The earlier problem is of the same class, and was posed at the same place with the same kernel.
        """
        return None
