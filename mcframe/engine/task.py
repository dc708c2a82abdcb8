"""One binary problem, as a classifier receives it, and the memory that warm-starts it."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from mcframe.arrays import Array, Rows
from mcframe.engine.gram import Gram
from mcframe.engine.jit import compiled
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
            start = np.array(known.alpha, dtype=float)
            was_held, fits = _against_bounds(start, last.upper, problem.upper)
            if fits and not was_held:
                return replace(known, iterations=0)
            start = start if fits else problem.feasible(start)
            object.__setattr__(problem, "_earlier", known)
        solution = solver.solve(problem, start)
        if not isinstance(solution, Solution) or np.shape(solution.alpha) != problem.upper.shape:
            raise InputError(f"The solver {solver!r} must return a Solution with one α for each row.")
        self.problem, self.solution = problem, solution
        return solution


def _same_but_for_bounds(a: DualProblem, b: DualProblem) -> bool:
    return a.gram is b.gram and a.coupling == b.coupling and a.groups.tobytes() == b.groups.tobytes()


@compiled
def _against_bounds(alpha: Array, last: Array, now: Array) -> tuple[bool, bool]:
    """Whether any of the last bounds held α back, and whether it lies within the present ones."""
    was_held, fits = False, True
    for i in range(alpha.size):
        was_held |= alpha[i] >= last[i]
        fits &= alpha[i] <= now[i]
    return was_held, fits


@dataclass(eq=False)
class BinaryTask:
    """The rows of one binary machine."""

    #: +1 or −1 for each row.
    signs: Array
    #: The weight of each row, its class's weight included. All are positive.
    weights: Array
    #: The kernel values among the rows; None for a classifier that declares ``uses_kernel = False``.
    gram: Gram
    #: The seed for any random choice: that of ``--seed``, or else 0.
    seed: int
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
