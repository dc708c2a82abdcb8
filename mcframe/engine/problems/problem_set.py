"""The problems of many binary machines as flat arrays, for a solver's compiled loops, and their warm starts."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from mcframe.engine.kernels.gram import Gram, TaskGrams
from mcframe.engine.kernels.loops import GramSource
from mcframe.engine.kernels.values import TiledValues
from mcframe.engine.problems.dual import NO_ERROR, DualProblem, KnownGradient, conditions, rounding_may_decide
from mcframe.engine.problems.nu import NuLayout, NuProblem
from mcframe.engine.problems.problem import (
    STATUS_TYPE,
    Problem,
    Solution,
    SolutionSet,
    join_solutions,
    replace_solutions,
)
from mcframe.runtime.arrays import Array, Precision
from mcframe.runtime.errors import InputError


@dataclass(eq=False)
class WarmStart:
    """The last problem that was posed at one place, with one kernel and one solver, and its solution.

    A search raises C step by step. A dual solution stays feasible when its bounds rise, and it stays optimal if no α
    was held back by its old bound, in which case the solver is not called at all.
    """

    last: tuple[Problem, Solution] | None = None

    def solve(
        self, solve: Callable[[Any, Array | None], Solution], problem: Problem, start: Array | None = None
    ) -> Solution:
        """Solve the problem: from ``start``, or else from the last solution if the problem can use it."""
        posed = problem
        if self.last and type(self.last[0]) is type(problem) and self.last[1].converged:
            earlier, known = self.last
            warm, is_given = problem.start_from(earlier, known), start is not None
            start = start if is_given else warm
            if isinstance(earlier, DualProblem) and isinstance(problem, DualProblem) and warm is not None:
                if np.array_equal(warm, known.alpha) and (warm < earlier.upper).all():
                    return replace(known, iterations=0)
                if known.gradient is not None and not is_given:
                    at_start = KnownGradient(
                        earlier.gram, earlier.groups, earlier.coupling, known.alpha, known.gradient
                    )
                    posed = replace(problem, _known=at_start)
        solution = solve(posed, start)
        shape = problem.upper.shape if isinstance(problem, DualProblem | NuProblem) else None
        if not isinstance(solution, Solution) or shape not in (None, np.shape(solution.alpha)):
            raise InputError("The solver must return a Solution, with one α for each row.", "solver")
        self.last = problem, solution
        return solution


@dataclass(frozen=True, eq=False)
class ProblemSet:
    """Binary problems on the rows of one training set. `TaskSet.dual_problems` and `nu_problems` make one.

    Problem k has the entries from ``starts[k]`` up to ``starts[k + 1]`` of each flat array. In a search the problems
    of all tasks come once for each value of `C`, so a solver may start each from its solution for the value before.
    """

    starts: Array
    #: For each entry: its row of `gram`, its group (0 or 1) and its bound.
    rows: Array
    groups: Array
    upper: Array
    _grams: TaskGrams
    #: The number of each problem's machine.
    _machines: Array
    #: A feasible α to begin from, which a solver may ignore; or None.
    start: Array | None = None
    #: Qα − 1 at `start`. It is NaN throughout a problem where it is not known.
    start_gradient: Array | None = None

    #: The factors that `upper` holds, one for each time that the tasks come.
    C: tuple[float, ...] = (1.0,)
    #: None for `DualProblem`s. For `NuProblem`s, whose rows of group 0 come first, the sum of α in each group.
    totals: Array | None = None

    def __len__(self) -> int:
        return self.starts.size - 1

    @property
    def kind(self) -> str:
        """The kind of all its problems: "dual" or "nu"."""
        return (DualProblem if self.totals is None else NuProblem).kind

    @cached_property
    def nu_layout(self) -> NuLayout:
        """The ν problems' checks, and their ``least_margins``."""
        assert self.totals is not None
        return NuLayout(self.starts, self.groups, self.upper, self.totals, self.gram)

    @property
    def gram(self) -> Gram:
        """The Gram matrix of the whole training set, for its kernel, rows and precision. It stores nothing."""
        matrix = self._grams.matrix
        return self._grams.whole() if matrix.evaluator.kernel.precomputed else Gram(TiledValues(matrix))

    def gram_source(self, dtype: Precision = np.float64) -> GramSource | None:
        """Return `gram` for compiled code to read with `mcframe.select_rows`, or None if its values need Python."""
        return self._grams.source(dtype)

    def multiply(self, change: Array, dtype: Precision = np.float64) -> Array:
        """Return how the flat gradient moves when the flat α does. A kernel value is computed once for all problems."""
        (moved,), signs = change.nonzero(), 1 - 2 * self.groups
        owners = np.arange(len(self)).repeat(np.diff(self.starts))
        columns, positions = np.unique(self.rows[moved], return_inverse=True)
        weights = np.zeros((columns.size, len(self)))
        np.add.at(weights, (positions, owners[moved]), change[moved] * signs[moved])
        return self._grams.whole().multiply(columns, weights, None, dtype)[self.rows, owners] * signs

    def subset(self, chosen: Array) -> "ProblemSet":
        """Return the problems at which the mask ``chosen`` is true."""
        if chosen.all():
            return self
        sizes = self.starts[1:] - self.starts[:-1]
        starts, entries = np.concatenate([[0], sizes[chosen].cumsum()]), chosen.repeat(sizes)
        rows, groups, upper = self.rows[entries], self.groups[entries], self.upper[entries]
        start, gradient = (None if array is None else array[entries] for array in (self.start, self.start_gradient))
        totals = None if self.totals is None else self.totals[chosen]
        return ProblemSet(
            starts, rows, groups, upper, self._grams, self._machines[chosen], start, gradient, totals=totals
        )

    def solve_each(
        self,
        solve: Callable[[int, Any, Array | None], Solution],
        chosen: Array | None = None,
        others: SolutionSet | None = None,
    ) -> SolutionSet:
        """Call ``solve(number, problem, start)`` for each problem, on the idle threads, and join the solutions.

        The problems of one task take turns, each warm-started by the last. With a mask ``chosen``, only those are
        solved, and the rest keep their solutions from ``others``.
        """
        numbers = np.arange(len(self)) if chosen is None else np.flatnonzero(chosen)
        if others is not None and not numbers.size:
            return others
        of_task: dict[int, list[int]] = {}
        for number, machine in zip(numbers.tolist(), self._machines[numbers].tolist(), strict=True):
            of_task.setdefault(machine, []).append(number)
        turns = list(of_task.values())

        def solve_task(position: int, gram: Gram) -> dict[int, Solution]:
            warm = WarmStart()
            return {
                number: warm.solve(partial(solve, number), *self._problem(number, gram)) for number in turns[position]
            }

        rows = [self.rows[self.starts[own[0]] : self.starts[own[0] + 1]] for own in turns]
        solved = {number: one for own in self._grams.map(solve_task, rows) for number, one in own.items()}
        found = join_solutions([solved[number] for number in numbers.tolist()])
        return found if chosen is None or others is None else replace_solutions(others, self.starts, chosen, found)

    def _problem(self, number: int, gram: Gram) -> tuple[Problem, Array | None]:
        """Build one problem, with its warm start if it has one. A solver may change their arrays."""
        span = slice(self.starts[number], self.starts[number + 1])
        groups, upper, known = self.groups[span].copy(), self.upper[span].copy(), None
        if self.totals is not None:
            return NuProblem(gram, groups, upper, float(self.totals[number])), None
        if self.start is None or not self.start[span].any():
            return DualProblem(gram, groups, upper), None
        if self.start_gradient is not None and not np.isnan(self.start_gradient[span.start]):
            known = KnownGradient(gram, groups, -1.0, self.start[span], self.start_gradient[span])
        return DualProblem(gram, groups, upper, _known=known), self.start[span].copy()

    def solutions(self, alpha: Array, iterations: Array, tol: float, gradient: Array) -> SolutionSet:
        """Return the solutions at a flat α and gradient, with statuses checked as `DualProblem.solution` does."""
        if not (alpha.shape == gradient.shape == self.rows.shape and iterations.shape == (len(self),)):
            raise InputError("solutions takes one α and one gradient for each entry, and iterations for each problem.")
        matrix = self._grams.matrix
        if self.totals is not None:
            return self.nu_layout.solutions(alpha, iterations, tol, gradient, matrix.evaluator.kernel.positive_definite)
        multipliers, figures = conditions(self.starts, self.groups, 2, self.upper, alpha, gradient, NO_ERROR)
        violations, objectives, totals = figures
        converged = "optimum" if matrix.evaluator.kernel.positive_definite else "stationary point"
        statuses = np.where(violations <= tol, converged, "not converged").astype(STATUS_TYPE)
        solutions = SolutionSet(alpha, multipliers, objectives, iterations, statuses, gradient)

        def check(number: int, problem: DualProblem, start: Array | None) -> Solution:
            span = slice(self.starts[number], self.starts[number + 1])
            return problem.solution(alpha[span], int(iterations[number]), tol, gradient[span])

        doubtful = rounding_may_decide(violations, tol, totals, iterations, matrix.double_rounding)
        return self.solve_each(check, doubtful, solutions) if doubtful.any() else solutions
