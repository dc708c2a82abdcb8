"""Warm starts: in a search, each problem begins from the solution of the one that was posed before it.

A search raises C step by step. A dual solution stays feasible when its bounds rise, and it stays optimal if no α was
held back by its old bound, in which case the solver is not called at all.
"""

import contextlib
import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from mcframe.engine.problems.dual import DualProblem, KnownGradient, checked_answer, feasible_point
from mcframe.engine.problems.problem import Problem
from mcframe.engine.problems.problem_set import ProblemSet
from mcframe.engine.problems.solution import Solution, SolutionSet, replace_solutions
from mcframe.plugin.component import batch_method, is_in_force
from mcframe.plugin.solver import Solver
from mcframe.runtime.arrays import Array
from mcframe.runtime.errors import InputError, UnsupportedError

#: The most entries of all the sets that are solved ahead at once. Each takes about 60 bytes.
_MOST_AHEAD = 2**22


def _require_kind(solver: Solver, kind: str) -> None:
    if kind not in solver.problem_kinds:
        raise UnsupportedError(
            f"The solver {solver!r} takes problems of the kind {' or '.join(map(repr, solver.problem_kinds))}, "
            f"and this one is of the kind {kind!r}: choose another solver."
        )


@dataclass(eq=False)
class WarmStart:
    """The last problem that was posed at one place, with one kernel and one solver, and its solution."""

    last: tuple[Problem, Solution] | None = None

    def solve(self, solver: Solver, problem: Problem) -> Solution:
        """Solve the problem, from the last solution if the problem can use it."""
        _require_kind(solver, problem.kind)
        posed, start = problem, None
        if self.last and type(self.last[0]) is type(problem) and self.last[1].converged:
            earlier, known = self.last
            start = problem.start_from(earlier, known)
            if isinstance(earlier, DualProblem) and isinstance(problem, DualProblem) and start is not None:
                if np.array_equal(start, known.alpha) and (start < earlier.upper).all():
                    return replace(known, iterations=0)
                if known.gradient is not None:
                    at_start = KnownGradient(
                        earlier.gram, earlier.groups, earlier.coupling, known.alpha, known.gradient
                    )
                    posed = replace(problem, _known=at_start)
        solution = solver.solve(posed, start)
        if isinstance(problem, DualProblem):
            checked_answer(solution, problem)
        elif not isinstance(solution, Solution):
            raise InputError(f"The solver {solver!r} must return a Solution.")
        self.last = problem, solution
        return solution


@dataclass(eq=False)
class SetWarmStart:
    """The bounds of the last `ProblemSet` that was posed for one set of tasks, and its solutions."""

    #: The rows, their bounds and the solutions.
    last: tuple[Array, Array, SolutionSet] | None = None
    #: The sets that are about to be posed, in order, with their solutions.
    ahead: list[tuple[ProblemSet, SolutionSet]] = field(default_factory=list)

    def solve_ahead(self, solver: Solver, coming: Iterator[ProblemSet]) -> None:
        """Offer the solver the sets that are about to be posed, all at once."""
        _require_kind(solver, DualProblem.kind)
        if not is_in_force(solver, "solve_path", "solve", "solve_all") or (first := next(coming, None)) is None:
            return
        path = [first, *itertools.islice(coming, max(0, _MOST_AHEAD // first.rows.size - 1))]
        if len(path) > 1 and all(problems.rows is first.rows for problems in path):
            with contextlib.suppress(InputError):  # Whose error it is shows when each is solved alone.
                solved = solver.solve_path(path)
                self.ahead = [] if solved is None else list(zip(path, solved, strict=True))

    def solve(self, solver: Solver, problems: ProblemSet) -> SolutionSet:
        """Solve the problems, each from its last solution."""
        _require_kind(solver, DualProblem.kind)
        expected, known = self.ahead.pop(0) if self.ahead else (None, None)
        if expected and known and expected.rows is problems.rows and np.array_equal(expected.upper, problems.upper):
            solutions = _checked(solver, problems, known)
        elif self.last and (self.last[0] is problems.rows or np.array_equal(self.last[0], problems.rows)):
            solutions = _solve_from(solver, problems, *self.last[1:])
        else:
            solutions = _solve_all(solver, problems)
        self.last = problems.rows, problems.upper, solutions
        return solutions


def _solve_all(solver: Solver, problems: ProblemSet) -> SolutionSet:
    return _checked(solver, problems, batch_method(solver, Solver, "solve", "solve_all")(problems))


def _checked(solver: Solver, problems: ProblemSet, solutions: object) -> SolutionSet:
    if not isinstance(solutions, SolutionSet) or solutions.alpha.shape != problems.rows.shape:
        raise InputError(f"{solver!r}.solve_all must return what problems.solutions or problems.solve_each gives.")
    return solutions


def _solve_from(solver: Solver, problems: ProblemSet, earlier_upper: Array, known: SolutionSet) -> SolutionSet:
    starts, converged = problems.starts, known.converged
    feasible = converged & np.logical_and.reduceat(known.alpha <= problems.upper, starts[:-1])
    unsolved = ~feasible | np.logical_or.reduceat(known.alpha >= earlier_upper, starts[:-1])
    reused = replace(known, iterations=np.zeros_like(known.iterations))
    if not unsolved.any():
        return reused
    alpha, gradient = (known.alpha, known.gradient) if feasible.all() else (known.alpha.copy(), known.gradient.copy())
    for number in np.flatnonzero(~feasible):
        span = slice(starts[number], starts[number + 1])
        if converged[number]:
            alpha[span], gradient[span] = (
                feasible_point(problems.groups[span], problems.upper[span], alpha[span]),
                np.nan,
            )
        else:
            alpha[span], gradient[span] = 0, -1
    started = replace(problems, start=alpha, start_gradient=gradient).subset(unsolved)
    return replace_solutions(reused, starts, unsolved, _solve_all(solver, started))
