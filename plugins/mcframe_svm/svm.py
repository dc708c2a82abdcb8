"""The binary support vector machine (Cortes and Vapnik, 1995, as Kijsirikul's slides present it)."""

import math
from typing import Any

import mcframe


class SVM(mcframe.BinaryClassifier):
    """The maximum-margin machine, with a soft margin, or a hard one where C is infinite."""

    def __init__(self, C: float = 1.0) -> None:
        self.C = C

    def validate(self) -> None:
        self.require_number("C", above=0, infinite=True)

    def search_space(self, context: mcframe.SearchContext) -> dict[str, mcframe.Ladder]:
        return {"C": mcframe.Ladder([1, 10, 100])}

    def fit(self, task: mcframe.BinaryTask) -> mcframe.Expansion:
        solution = task.solve(mcframe.DualProblem(task.gram, task.signs < 0, self.C * task.weights))
        if math.isinf(self.C) and not solution.converged:
            cause = "overlap" if solution.status == "unbounded" else "overlap, or nearly do,"
            raise mcframe.InputError(
                f"The classes {cause} under this kernel, so no hard margin separates them: give C a finite value."
            )
        return mcframe.Expansion(solution.alpha * task.signs, -float(solution.multipliers[0]))

    def problems(self, tasks: mcframe.TaskSet) -> mcframe.ProblemSet | None:
        # Hard margins are solved one by one, so that the first pair of classes that overlap ends the fit.
        return None if math.isinf(self.C) else tasks.dual_problems(self.C * tasks.weights)

    def fit_all(self, tasks: mcframe.TaskSet) -> Any:
        if (problems := self.problems(tasks)) is None:
            return tasks.fit_each(self)
        solutions = tasks.solve(problems)
        return tasks.expand(solutions.alpha * tasks.signs, -solutions.multipliers[:, 0])
