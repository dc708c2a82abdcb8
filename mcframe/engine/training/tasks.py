"""The training of binary machines, as a classifier receives it: all of a strategy's tasks at once, or one by one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy import sparse

from mcframe.engine.kernels.gram import Gram, TaskGrams, map_machines
from mcframe.engine.prediction.machines import KernelMachines, Machines, OpaqueMachines
from mcframe.engine.problems.problem import Convergence, Problem, Solution, SolutionSet
from mcframe.engine.problems.problem_set import ProblemSet
from mcframe.engine.training.training_set import Splits, TaskWarmStarts, TrainingSet, expand
from mcframe.plugin.classifier import BinaryClassifier, Expansion
from mcframe.plugin.component import batch_method, unfitted_copy
from mcframe.plugin.kernel import Kernel
from mcframe.plugin.solver import Solver, require_kind
from mcframe.runtime.arrays import Array, Rows
from mcframe.runtime.errors import InputError, UnsupportedError, listing


@dataclass(eq=False)
class BinaryTask:
    """The rows of one binary machine."""

    #: +1 or −1 for each row.
    signs: Array
    #: The weight of each row, its class's weight included. All are positive.
    weights: Array
    #: The kernel values among the rows; None for a classifier that declares ``uses_kernel = False``.
    gram: Gram
    #: The seed for any random choice: that of the run, or else 0.
    seed: int
    _all_rows: Callable[[], Rows]
    _members: Array
    _solve: Callable[[Problem], Solution]
    _describe: Callable[[], str]

    @property
    def description(self) -> str:
        """The labels on its two sides, for a message: such as "'a' against 'b'"."""
        return self._describe()

    @cached_property
    def X(self) -> Rows:
        """The rows themselves, as the user gave them."""
        return self._all_rows()[self._members]

    def solve(self, problem: Problem) -> Solution:
        """Solve with the chosen solver, warm-started in a search. The estimator reports the status."""
        return self._solve(problem)


class TaskSet:
    """The rows of all the binary machines of a strategy, as flat arrays. Do not change them.

    Task k has the entries from ``starts[k]`` up to ``starts[k + 1]`` of `rows`, `signs` and `weights`.
    """

    def __init__(
        self,
        training: TrainingSet,
        splits: Splits,
        weights: Array,
        grams: TaskGrams | None,
        solver: Solver,
        warm_starts: TaskWarmStarts,
        settings: int,
    ) -> None:
        self._training, self._splits, self._task_grams = training, splits, grams
        self._solver, self._warm_starts = solver, warm_starts
        # For each setting of a path: how its solves ended, and the iterations of each task.
        self._logs: list[list[Convergence]] = [[] for _ in range(settings)]
        self._iterations = np.zeros((settings, len(self)), np.int64)
        #: The rows are sorted by class, and class c has those from ``class_starts[c]`` up to ``class_starts[c + 1]``.
        self.class_starts: Array = training.class_starts
        #: The weight of each row of `X`.
        self.row_weights: Array = weights
        #: What a classifier leaves here is there again for the next setting of a search, until the kernel changes.
        self.warm_state: dict[Any, Any] = warm_starts.own
        #: The seed for any random choice: that of the run, or else 0.
        self.seed: int = training.seed
        #: The iterations that the solver has taken on each task so far.
        self.iterations: Array = self._iterations[0]

    def __len__(self) -> int:
        return len(self._splits.sizes)

    @property
    def X(self) -> Rows:
        """All the training rows, as the user gave them."""
        return self._training.X

    @property
    def starts(self) -> Array:
        """Where each task's entries begin, and then where the last one's end."""
        return self._training.task_rows(self._splits).starts

    @property
    def rows(self) -> Array:
        """Each entry's row of `X`."""
        return self._training.task_rows(self._splits).rows

    @property
    def _groups(self) -> Array:
        return self._training.task_rows(self._splits).groups

    @property
    def sides(self) -> Any:
        """A CSR matrix of tasks × classes, with +1 or −1 where a class takes part. It is far smaller than `rows`."""
        sizes = self._splits.sizes
        signs = np.tile([1.0, -1.0], len(sizes)).repeat(sizes.ravel())
        entries = signs, self._splits.classes, np.concatenate([[0], sizes.sum(axis=1).cumsum()])
        return sparse.csr_array(entries, shape=(len(sizes), self.class_starts.size - 1), copy=True)

    def describe(self, number: int) -> str:
        """Name the labels on the two sides of a task, for a message: such as "'a' against 'b'"."""
        span, training = slice(self.starts[number], self.starts[number + 1]), self._training
        classes = training.trained_classes[training.labels[self.rows[span]]]
        sides = (np.unique(classes[self._groups[span] == side]) for side in (0, 1))
        return " against ".join(listing(training.classes[side].tolist(), 4) for side in sides)

    @property
    def signs(self) -> Array:
        """+1 or −1 for each entry."""
        return np.array([1.0, -1.0])[self._groups]

    @property
    def weights(self) -> Array:
        """The weight of each entry, its class's weight included. All are positive."""
        return self.row_weights[self.rows]

    @property
    def kernel(self) -> Kernel:
        """The kernel, with its data-dependent defaults fixed."""
        return self._grams.matrix.evaluator.kernel

    @property
    def gram(self) -> Gram:
        """The kernel values among all the training rows."""
        return self._grams.whole()

    @property
    def _grams(self) -> TaskGrams:
        if self._task_grams is None:
            raise UnsupportedError("This classifier asks for kernel values: let it set uses_kernel = True.")
        return self._task_grams

    def dual_problems(self, upper: Array, C: Sequence[float] = (1.0,)) -> ProblemSet:
        """Pose the SVM's dual problem for every task and each C, with C times one positive bound for each entry."""
        upper, times = np.multiply.outer(C, np.asarray(upper, dtype=float)), len(C)
        if upper.shape[1:] != self.rows.shape or not upper.min() > 0:
            raise InputError("Dual problems need one positive bound for each entry of the tasks.")
        starts = np.append(self.starts[:-1] + self.rows.size * np.arange(times)[:, None], upper.size)
        rows, groups, machines = (
            one if times == 1 else np.tile(one, times) for one in (self.rows, self._groups, np.arange(len(self)))
        )
        return ProblemSet(starts, rows, groups, upper.ravel(), self._grams, machines, C=tuple(C))

    def nu_problems(self, upper: Array, totals: Array) -> ProblemSet:
        """Pose a `NuProblem` for every task. ``totals`` has one for each task, or a row of them for each setting."""
        if (totals := np.array(totals, float, ndmin=2)).shape[1:] != (len(self),):
            raise InputError("ν problems need one total for each task.")
        problems = replace(self.dual_problems(upper, [1.0] * len(totals)), totals=totals.ravel())
        problems.nu_layout.validate()
        return problems

    def solve(self, problems: ProblemSet) -> SolutionSet:
        """Solve with the chosen solver. The estimator reports the status."""
        require_kind(solver := self._solver, problems.kind)
        solutions = batch_method(solver, Solver, "solve", "solve_all")(problems)
        if not isinstance(solutions, SolutionSet) or solutions.alpha.shape != problems.rows.shape:
            raise InputError(
                f"{solver!r}.solve_all must return what problems.solutions or problems.solve_each gives.", "solver"
            )
        for number, part in enumerate(solutions.parts(len(problems.C))):
            setting = min(number, len(self._logs) - 1)
            self._logs[setting].append(Convergence.of(part))
            self._iterations[setting] += part.iterations if part.iterations.size == len(self) else 0
        return solutions

    def outcome(self, setting: int = 0) -> tuple[Convergence, Array]:
        """Return how the solves for one setting of a path have ended, and the iterations of each task."""
        return sum(self._logs[setting], Convergence()), self._iterations[setting]

    def report_all(self, iterations: Array, converged: Array) -> None:
        """Record how a classifier's own optimiser did on each task, so that a failure to converge reaches the user."""
        self.iterations += iterations
        failed, steps = int(np.count_nonzero(~converged)), (int(iterations.sum()), int(iterations.max()))
        self._logs[0].append(Convergence(len(self), failed, 0, *steps))

    def expand(self, coefficients: Array, biases: Array | None = None) -> KernelMachines:
        """Build kernel machines from one coefficient for each entry, and one bias for each task."""
        coefficients = np.asarray(coefficients, dtype=float)
        if coefficients.shape != self.rows.shape:
            raise InputError(f"expand takes one coefficient for each of the tasks' {self.rows.size:,} entries.")
        return expand(self._training, self._grams.matrix, (coefficients, self.rows, self.starts), biases)

    def fit_each(self, classifier: BinaryClassifier) -> Machines:
        """Call ``fit`` on a fresh copy of the classifier for each task, on the idle threads, and join the machines."""
        rows, signs = np.split(self.rows, self.starts[1:-1]), np.split(self.signs, self.starts[1:-1])

        def fit_one(number: int, gram: Any = None) -> Any:
            members, warm_start = rows[number], self._warm_starts.single[number]
            weights = self.row_weights[members]

            def solve(problem: Problem) -> Solution:
                require_kind(self._solver, problem.kind)
                solution = warm_start.solve(self._solver.solve, problem)
                self.iterations[number] += solution.iterations
                self._logs[0].append(Convergence.of(solution))
                return solution

            describe = partial(self.describe, number)
            task = BinaryTask(signs[number], weights, gram, self.seed, lambda: self.X, members, solve, describe)
            return _checked_machine(classifier, unfitted_copy(classifier).fit(task), members.size)

        if self._task_grams is None:
            fitted = map_machines(fit_one, [members.size for members in rows])
        else:
            fitted = self._task_grams.map(fit_one, rows)
        expansions = [machine for machine in fitted if isinstance(machine, Expansion)]
        if not expansions:
            return OpaqueMachines(fitted)
        if len(expansions) < len(fitted):
            raise InputError(
                f"{classifier!r}.fit gave an Expansion for some tasks and a machine of its own for others: "
                "return the same kind for all. A constant machine is an Expansion with zeros for coefficients."
            )
        return self.expand(np.concatenate([one.coefficients for one in fitted]), np.array([one.bias for one in fitted]))


def _checked_machine(classifier: BinaryClassifier, machine: Any, n_rows: int) -> Any:
    if not (isinstance(machine, Expansion) or hasattr(machine, "decision_function")):
        raise InputError(f"{classifier!r}.fit gave {machine!r}: return an Expansion, or self with a decision_function.")
    if isinstance(machine, Expansion) and np.shape(machine.coefficients) != (n_rows,):
        raise InputError(
            f"{classifier!r}.fit gave coefficients of shape {np.shape(machine.coefficients)}: "
            f"return one for each of the task's {n_rows} rows."
        )
    return machine
