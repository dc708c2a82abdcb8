"""The checks of a solver, one problem at a time and many at once."""

import contextlib
import functools
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from unittest import SkipTest

import numpy as np
from scipy import optimize
from scipy.spatial.distance import cdist

from mcframe.engine.kernels.gram import Gram
from mcframe.engine.prediction.machines import Machines
from mcframe.engine.problems.dual import DualProblem
from mcframe.engine.problems.problem import Solution, SolutionSet
from mcframe.engine.problems.problem_set import ProblemSet
from mcframe.engine.training.tasks import TaskSet
from mcframe.plugin.classifier import BinaryClassifier
from mcframe.plugin.component import batch_method
from mcframe.plugin.kernel import Kernel
from mcframe.plugin.solver import Solver
from mcframe.runtime.arrays import Array, Rows
from mcframe.runtime.errors import UnsupportedError
from mcframe.testing.subject import ComponentUnderTest, Mismatch, Rules, blobs, require, require_close

RULES = Rules()
#: Each problem takes milliseconds. The deadline only ends a solver that would never stop, and leaves time to compile.
_PATIENCE_SECONDS = 300
_PLAIN = "two groups"


class _Bell(Kernel):
    """A Gaussian; or, with a dip, a difference of two, which is indefinite."""

    def __init__(self, dip: float = 0.0) -> None:
        self.dip = dip
        self.positive_definite = dip == 0

    def __call__(self, X: Rows, Y: Rows) -> Array:
        squares = cdist(X, Y, "sqeuclidean")
        return np.exp(-squares / 4) - self.dip * np.exp(-squares)


@functools.cache
def _problems() -> dict[str, DualProblem]:
    """Return problems that have a minimum."""
    two, apart, three, four = blobs(2, 1.5), blobs(2, 0.4), blobs(3, 1.5, 8), blobs(4, 1.5, 6)
    gram, ones = Gram.of(_Bell(), two.X), np.ones(24)
    return {
        _PLAIN: DualProblem(gram, two.y, 2 * ones),
        "a bound of its own for each row": DualProblem(gram, two.y, np.geomspace(0.05, 5, 24)),
        "bounds so low that no row is free": DualProblem(gram, two.y, ones / 1000),
        "a group of one row": DualProblem(gram, np.arange(24) == 5, ones),
        "equal rows in both groups": DualProblem(Gram.of(_Bell(), two.X[np.arange(24) % 17]), two.y, ones),
        "a hard margin": DualProblem(Gram.of(_Bell(), apart.X), apart.y, np.inf * ones),
        "an indefinite kernel": DualProblem(Gram.of(_Bell(dip=0.5), two.X), two.y, ones),
        "three groups and coupling -1/2": DualProblem(Gram.of(_Bell(), three.X), three.y, ones, coupling=-0.5),
        "four groups and coupling -1": DualProblem(Gram.of(_Bell(), four.X), four.y, ones),
    }


@functools.cache
def _minimum(name: str) -> float:
    """Return the least objective of a convex problem."""
    problem = _problems()[name]
    Q, member = problem.matrix(), np.eye(problem.n_groups)[problem.groups].T
    balance = member[1:] - member[0]
    return optimize.minimize(
        lambda alpha: (alpha @ Q @ alpha / 2 - alpha.sum(), Q @ alpha - 1),
        np.zeros(len(Q)),
        jac=True,
        method="SLSQP",
        bounds=optimize.Bounds(0, problem.upper),
        constraints={"type": "eq", "fun": lambda alpha: balance @ alpha, "jac": lambda alpha: balance},
        options={"ftol": 1e-12, "maxiter": 1000},
    ).fun


def _solve(subject: ComponentUnderTest, problem: DualProblem, start: Array | None = None) -> Solution:
    own = replace(
        problem, groups=problem.groups.copy(), upper=problem.upper.copy(), deadline=time.monotonic() + _PATIENCE_SECONDS
    )
    solution = subject.fresh().solve(own, start)
    require(isinstance(solution, Solution), f"solve() returned a {type(solution).__name__}, not a Solution")
    require(np.shape(solution.alpha) == problem.upper.shape, f"α of shape {np.shape(solution.alpha)} for 24 rows")
    return solution


def _solved(subject: ComponentUnderTest) -> Iterator[tuple[str, DualProblem, Solution]]:
    """Return each problem that the solver takes on, with its answer. It may decline any but the plainest."""
    for name, problem in _problems().items():
        if name not in subject.shared:
            try:
                subject.shared[name] = _solve(subject, problem)
            except UnsupportedError:
                if name == _PLAIN:
                    raise
                subject.shared[name] = None
        if subject.shared[name]:
            yield name, problem, subject.shared[name]


def _violation(problem: DualProblem, solution: Solution) -> float:
    alpha = np.asarray(solution.alpha, dtype=float)
    return problem.violation(alpha, problem.matrix() @ alpha - 1)


def _tolerance(subject: ComponentUnderTest) -> float:
    return 1.01 * subject.original.tol + 1e-9


@RULES.add(
    "feasibility",
    "0 ≤ α ≤ upper, and every group has the same sum of α",
    "Keep both constraints at every step, or end with problem.feasible(alpha). "
    "Raise mcframe.UnsupportedError for a kind of problem that the solver cannot take.",
)
def _feasibility(subject: ComponentUnderTest) -> None:
    for name, problem, solution in _solved(subject):
        alpha = solution.alpha
        row = np.argmin((alpha >= 0) & (alpha <= problem.upper))
        require(
            0 <= alpha[row] <= problem.upper[row],
            f"α = {alpha[row]:.6g} where the bound is {problem.upper[row]:.6g}, on the problem with {name}",
        )
        sums = np.bincount(problem.groups, alpha)
        require(np.ptp(sums) <= 1e-6 * sums.max(), f"sums of {sums.round(8).tolist()} on the problem with {name}")


@RULES.add(
    "optimality",
    "α meets the optimality conditions to within tol",
    "Stop only when problem.violation(alpha, gradient) <= self.tol. A row at a bound must be exactly on it: "
    "1e-12 counts as free.",
)
def _optimality(subject: ComponentUnderTest) -> None:
    for name, problem, solution in _solved(subject):
        violation = _violation(problem, solution)
        require(violation <= _tolerance(subject), f"a violation of {violation:.3g} on the problem with {name}")


@RULES.add(
    "objective",
    "the objective is ½ αᵀQα − Σ α, and on a convex problem it is the known minimum",
    "Minimise with Q = problem.matrix(), and build the answer with problem.solution(alpha, iterations, self.tol).",
)
def _objective(subject: ComponentUnderTest) -> None:
    for name, problem, solution in _solved(subject):
        alpha = solution.alpha
        actual = alpha @ problem.matrix() @ alpha / 2 - alpha.sum()
        require_close(solution.objective, actual, f"reported on the problem with {name}", "at its α", 1e-5)
        if problem.convex:
            allowed = 1e-6 + 10 * _tolerance(subject)
            require_close(actual, _minimum(name), f"on the problem with {name}", "at the minimum", allowed)


@RULES.add(
    "multipliers",
    "one multiplier per group, summing to 0, equal to the gradient at that group's free rows",
    "Build the answer with problem.solution(alpha, iterations, self.tol). The multipliers become the bias.",
)
def _multipliers(subject: ComponentUnderTest) -> None:
    for name, problem, solution in _solved(subject):
        alpha, multipliers = solution.alpha, np.asarray(solution.multipliers)
        came = f"{multipliers.round(5).tolist()} on the problem with {name}"
        require(multipliers.shape == (problem.n_groups,) and abs(multipliers.sum()) <= 1e-6, came)
        if _violation(problem, solution) <= _tolerance(subject):
            excess = problem.matrix() @ alpha - 1 - multipliers[problem.groups]
            gap = max(excess[alpha > 0].max(initial=0), -excess[alpha < problem.upper].min(initial=0))
            require(gap <= 2 * _tolerance(subject), f"{came}, which is {gap:.3g} off the gradient")


@dataclass(frozen=True, eq=False)
class _Overdue(DualProblem):
    """A problem whose deadline has passed. It counts the solver's calls, and breaks a loop that would never end."""

    calls: Counter[str] = field(default_factory=Counter)

    def _count(self, method: str, most: int) -> None:
        self.calls[method] += 1
        require(self.calls[method] <= most, f"over {most:,} calls of {method}() after the deadline had passed")

    def out_of_time(self) -> bool:
        self._count("out_of_time", 20)
        return True

    def violation(self, alpha: Array, gradient: Array, error: Array | None = None) -> float:
        self._count("violation", 20_000)
        return super().violation(alpha, gradient, error)


def _overdue(subject: ComponentUnderTest) -> Iterator[tuple[str, _Overdue, Solution]]:
    """Return the answers to problems that take long or have no minimum, given no time."""
    plain, overlapping = _problems()[_PLAIN], _problems()["equal rows in both groups"]
    for name, base, bound in (
        ("no time left", plain, 2),
        ("huge bounds and no time left", overlapping, 1e6),
        ("overlapping groups and no bounds", overlapping, np.inf),
    ):
        problem = _Overdue(base.gram, base.groups, np.full(24, bound), deadline=time.monotonic())
        try:
            yield name, problem, subject.fresh().solve(problem, None)
        except UnsupportedError:
            continue


@RULES.add(
    "status",
    'the status is true: "optimum" only at the minimum of a convex problem, "not converged" after giving up',
    "Build the answer with problem.solution(alpha, iterations, self.tol), which works out the status.",
)
def _status(subject: ComponentUnderTest) -> None:
    answers = list(_solved(subject))
    with contextlib.suppress(Mismatch):  # A solver that does not stop fails the check of the deadline.
        answers.extend(_overdue(subject))
    for name, problem, solution in answers:
        violation, came = _violation(problem, solution), f'"{solution.status}" on the problem with {name}'
        require(solution.status in ("optimum", "stationary point", "not converged", "unbounded"), came)
        require(solution.status != "optimum" or problem.convex, f"{came}, which is not convex")
        require(solution.status != "unbounded" or name.endswith("no bounds"), f"{came}, which has a minimum")
        false_claim = violation > _tolerance(subject) if solution.converged else violation < subject.original.tol / 2
        require(not false_claim, f"{came}, at a violation of {violation:.3g}")


@RULES.add(
    "deadline",
    "a solver that is getting nowhere asks problem.out_of_time(), and stops when it is true",
    "Add `if problem.out_of_time(): break` to the main loop. Time limits and Ctrl-C depend on it.",
)
def _deadline(subject: ComponentUnderTest) -> None:
    for name, problem, solution in _overdue(subject):
        gave_up = solution.status == "not converged"
        require(problem.calls["out_of_time"] or not gave_up, f"no call on the problem with {name}")


@RULES.add(
    "warm-start",
    "a feasible start leads to as good an answer as no start",
    "Compute the gradient at the start with problem.gradient(start), or ignore the start.",
)
def _warm_start(subject: ComponentUnderTest) -> None:
    for name, problem, cold in _solved(subject):
        if _violation(problem, cold) > _tolerance(subject):
            raise SkipTest("the solver does not converge from a cold start")
        for start in (cold.alpha.copy(), cold.alpha / 3, problem.feasible(np.ones(24))):
            violation = _violation(problem, _solve(subject, problem, start))
            require(violation <= _tolerance(subject), f"a violation of {violation:.3g} on the problem with {name}")


@RULES.add(
    "batched",
    "solve_all gives each problem a solution that is as good as that of solve, with a true status",
    "Problem k has the entries from starts[k] up to starts[k + 1], each with its own bound. Return "
    "problems.solutions(alpha, iterations, self.tol, gradient), with the gradient at that α.",
    lambda solver: type(solver).solve_all is not Solver.solve_all,
)
def _batched(subject: ComponentUnderTest) -> None:
    solver, data = subject.fresh(), blobs(4, spread=1.5)

    class Probe(BinaryClassifier):
        def fit_all(self, tasks: TaskSet) -> Machines:
            for C in (0.5,), (0.5, 5):
                problems = tasks.dual_problems(tasks.weights, C)
                _require_solved(
                    tasks, problems, batch_method(solver, Solver, "solve", "solve_all")(problems), solver.tol
                )
            return tasks.expand(np.zeros(tasks.rows.size))

    # The classes differ in size, and the rows in weight.
    subject.model(classifier=Probe).fit(data.X[5:], data.y[5:], np.geomspace(0.3, 3, data.y.size - 5))


def _require_solved(tasks: TaskSet, problems: ProblemSet, solutions: SolutionSet, tol: float) -> None:
    require(isinstance(solutions, SolutionSet), f"a {type(solutions).__name__} from solve_all, not a SolutionSet")
    for k in range(len(problems)):
        span, where = slice(*problems.starts[k : k + 2]), f"from solve_all for problem {k} of {len(problems)}"
        problem = DualProblem(tasks.gram.subset(problems.rows[span]), problems.groups[span], problems.upper[span])
        checked = problem.solution(solutions.alpha[span], 0, 1.01 * tol + 1e-9)
        violation = problem.violation(checked.alpha, problem.gradient(checked.alpha))
        require(checked.converged, f"a violation of {violation:.3g} {where}")
        require(solutions.converged[k], f'"{solutions.statuses[k]}" {where}, which has converged')
        require_close(solutions.objectives[k], checked.objective, f"as the objective {where}", "at its α", 1e-3)
        gap = np.abs(solutions.multipliers[k] - checked.multipliers).max()
        require(gap <= 4 * tol + 1e-9, f"multipliers {where} that are {gap:.3g} off the gradient")
