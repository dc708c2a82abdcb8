"""The check of a solver that takes many problems at once."""

import numpy as np

from mcframe.engine.prediction.machines import Machines
from mcframe.engine.problems.dual import DualProblem
from mcframe.engine.problems.problem import SolutionSet
from mcframe.engine.problems.problem_set import ProblemSet
from mcframe.engine.training.tasks import TaskSet
from mcframe.plugin.classifier import BinaryClassifier
from mcframe.plugin.component import batch_method
from mcframe.plugin.solver import Solver
from mcframe.testing.rules import Rules, require, require_close
from mcframe.testing.subject import ComponentUnderTest, blobs

RULES = Rules()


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
