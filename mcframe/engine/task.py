"""One binary problem, as a classifier receives it, and the memory that warm-starts it."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from mcframe.arrays import Array, Rows
from mcframe.engine.gram import Gram
from mcframe.engine.problem import DualProblem
from mcframe.errors import InputError
from mcframe.interfaces.solver import Solution, Solver


@dataclass(eq=False)
class Memory:
    """The last solution for one set of rows and one kernel, from which the next bounds start."""

    problem: DualProblem | None = None
    solution: Solution | None = None

    def solve(self, solver: Solver, problem: DualProblem) -> Solution:
        """Solve the problem, from the last solution if that differed only in its bounds."""
        last, known = self.problem, self.solution
        start = None
        if last and known and known.converged and _same_but_for_bounds(last, problem):
            if ((known.alpha < last.upper) & (known.alpha <= problem.upper)).all():
                return replace(known, iterations=0)  # No bound held it, and none does now.
            start = problem.feasible(known.alpha)
            object.__setattr__(problem, "_earlier", known)
        solution = solver.solve(problem, start)
        if not isinstance(solution, Solution) or np.shape(solution.alpha) != problem.upper.shape:
            raise InputError(f"The solver {solver!r} must return a Solution with one α for each row.")
        self.problem, self.solution = problem, solution
        return solution


def _same_but_for_bounds(a: DualProblem, b: DualProblem) -> bool:
    return a.gram is b.gram and a.coupling == b.coupling and np.array_equal(a.groups, b.groups)


@dataclass(eq=False)
class BinaryTask:
    """The rows of one binary machine."""

    #: +1 or −1 for each row.
    signs: Array
    #: The weight of each row, its class's weight included. All are positive.
    weights: Array
    #: The kernel values among the rows; None for a classifier that declares ``uses_kernel = False``.
    gram: Gram
    _all_rows: Rows
    _members: Array
    _solver: Solver
    _memory: Memory
    _solutions: list[Solution] = field(default_factory=list)

    @cached_property
    def X(self) -> Rows:
        """The rows themselves, as the user gave them."""
        return self._all_rows[self._members]

    def solve(self, problem: DualProblem) -> Solution:
        """Solve with the chosen solver, warm-started in a search. The estimator reports the status."""
        self._solutions.append(self._memory.solve(self._solver, problem))
        return self._solutions[-1]
