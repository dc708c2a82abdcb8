"""The check of a solver that takes many problems at once."""

import numpy as np

from mcframe.engine.prediction.machines import Machines
from mcframe.engine.problems.dual import DualProblem
from mcframe.engine.problems.problem_set import ProblemSet
from mcframe.engine.problems.solution import SolutionSet
from mcframe.engine.training.tasks import TaskSet
from mcframe.plugin.classifier import BinaryClassifier
from mcframe.plugin.component import batch_method, is_in_force
from mcframe.plugin.solver import Solver
from mcframe.testing.rules import Rules, require, require_close
from mcframe.testing.subject import ComponentUnderTest, blobs

RULES = Rules()


@RULES.add(
    "batched",
    "solve_all and solve_path give each problem a solution that is as good as that of solve, with a true status",
    "Problem k has the entries from starts[k] up to starts[k + 1], each with its own bound. Return "
    "problems.solutions(alpha, iterations, self.tol, gradient), with the gradient at that α.",
    lambda solver: (type(solver).solve_all, type(solver).solve_path) != (Solver.solve_all, Solver.solve_path),
)
def _batched(subject: ComponentUnderTest) -> None:
    solver, data = subject.fresh(), blobs(4, spread=1.5)

    class Probe(BinaryClassifier):
        def fit_all(self, tasks: TaskSet) -> Machines:
            path = [tasks.dual_problems(C * tasks.weights) for C in (0.5, 5)]
            solve_all = batch_method(solver, Solver, "solve", "solve_all")
            answers = {"solve_all": [solve_all(problems) for problems in path]}
            if is_in_force(solver, "solve_path", "solve", "solve_all") and (found := solver.solve_path(path)):
                answers["solve_path"] = list(found)
            for method, solved in answers.items():
                require(len(solved) == len(path), f"{len(solved)} sets of solutions from {method}, not {len(path)}")
                for problems, solutions in zip(path, solved, strict=True):
                    _require_solved(tasks, problems, solutions, method, solver.tol)
            return tasks.expand(np.zeros(tasks.rows.size))

    # The classes differ in size, and the rows in weight.
    subject.model(classifier=Probe).fit(data.X[5:], data.y[5:], np.geomspace(0.3, 3, data.y.size - 5))


def _require_solved(tasks: TaskSet, problems: ProblemSet, solutions: SolutionSet, method: str, tol: float) -> None:
    require(isinstance(solutions, SolutionSet), f"a {type(solutions).__name__} from {method}, not a SolutionSet")
    for k in range(len(problems)):
        span, where = slice(*problems.starts[k : k + 2]), f"from {method} for problem {k} of {len(problems)}"
        problem = DualProblem(tasks.gram.subset(problems.rows[span]), problems.groups[span], problems.upper[span])
        checked = problem.solution(solutions.alpha[span], 0, 1.01 * tol + 1e-9)
        violation = problem.violation(checked.alpha, problem.gradient(checked.alpha))
        require(checked.converged, f"a violation of {violation:.3g} {where}")
        require(solutions.converged[k], f'"{solutions.statuses[k]}" {where}, which has converged')
        require_close(solutions.objectives[k], checked.objective, f"as the objective {where}", "at its α", 1e-3)
        gap = np.abs(solutions.multipliers[k] - checked.multipliers).max()
        require(gap <= 4 * tol + 1e-9, f"multipliers {where} that are {gap:.3g} off the gradient")
