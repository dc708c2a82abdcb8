"""The dual problems of many binary machines, as flat arrays, so that a solver can loop over them in compiled code."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from mcframe.engine.kernels.compiled.loops import GramSource
from mcframe.engine.kernels.gram import Gram
from mcframe.engine.kernels.task_grams import TaskGrams
from mcframe.engine.kernels.values import TiledValues
from mcframe.engine.problems import kkt
from mcframe.engine.problems.dual import DualProblem, KnownGradient, checked_answer
from mcframe.engine.problems.solution import STATUS_TYPE, Solution, SolutionSet, join_solutions, replace_solutions
from mcframe.runtime.arrays import Array, Precision
from mcframe.runtime.errors import InputError


@dataclass(frozen=True, eq=False)
class ProblemSet:
    """Binary `DualProblem`s on the rows of one training set. `TaskSet.dual_problems` makes one.

    Problem k has the entries from ``starts[k]`` up to ``starts[k + 1]`` of each flat array.
    """

    starts: Array
    #: For each entry: its row of `gram`, its group (0 or 1) and its bound.
    rows: Array
    groups: Array
    upper: Array
    _grams: TaskGrams
    #: The number of each problem's machine, by which `_grams` knows it.
    _machines: Array
    #: A feasible α to begin from, which a solver may ignore; or None.
    start: Array | None = None
    #: Qα − 1 at `start`. It is NaN throughout a problem where it is not known.
    start_gradient: Array | None = None

    def __len__(self) -> int:
        return self.starts.size - 1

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
        return ProblemSet(starts, rows, groups, upper, self._grams, self._machines[chosen], start, gradient)

    def solve_each(
        self,
        solve: Callable[[int, DualProblem, Array | None], Solution],
        chosen: Array | None = None,
        others: SolutionSet | None = None,
    ) -> SolutionSet:
        """Call ``solve(number, problem, start)`` for each problem, on the idle threads, and join the solutions.

        With a mask ``chosen``, only those problems are solved, and the rest keep their solutions from ``others``.
        """
        numbers = np.arange(len(self)) if chosen is None else np.flatnonzero(chosen)
        if others is not None and not numbers.size:
            return others
        spans = [slice(self.starts[number], self.starts[number + 1]) for number in numbers]

        def solve_one(position: int, gram: Gram) -> Solution:
            problem, start = self._problem(spans[position], gram)
            return checked_answer(solve(int(numbers[position]), problem, start), problem)

        found = join_solutions(self._grams.map(solve_one, self._machines[numbers], [self.rows[span] for span in spans]))
        return found if chosen is None or others is None else replace_solutions(others, self.starts, chosen, found)

    def _problem(self, span: slice, gram: Gram) -> tuple[DualProblem, Array | None]:
        """Build one problem, with its warm start if it has one. A solver may change their arrays."""
        groups, upper, known = self.groups[span].copy(), self.upper[span].copy(), None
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
        multipliers, figures = kkt.conditions(self.starts, self.groups, 2, self.upper, alpha, gradient, kkt.NO_ERROR)
        violations, objectives, totals = figures
        converged = "optimum" if matrix.evaluator.kernel.positive_definite else "stationary point"
        statuses = np.where(violations <= tol, converged, "not converged").astype(STATUS_TYPE)
        solutions = SolutionSet(alpha, multipliers, objectives, iterations, statuses, gradient)

        def check(number: int, problem: DualProblem, start: Array | None) -> Solution:
            span = slice(self.starts[number], self.starts[number + 1])
            return problem.solution(alpha[span], int(iterations[number]), tol, gradient[span])

        doubtful = kkt.rounding_may_decide(violations, tol, totals, iterations, matrix.double_rounding)
        return self.solve_each(check, doubtful, solutions) if doubtful.any() else solutions
