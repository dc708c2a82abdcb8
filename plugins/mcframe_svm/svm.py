"""The binary support vector machine (Cortes and Vapnik, 1995, as Kijsirikul's slides present it)."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

import mcframe


class SVM(mcframe.BinaryClassifier):
    """The maximum-margin machine, with a soft margin, or a hard one where C is infinite."""

    def __init__(self, C: float = 1.0) -> None:
        self.C = C

    def validate(self) -> None:
        self.require_number("C", above=0, infinite=True)

    def search_space(self, context: mcframe.SearchContext) -> dict[str, mcframe.Ladder]:
        return {"C": mcframe.Ladder([2, 8, 32] if context.has_learnt_width else [1, 10, 100])}

    def fit(self, task: mcframe.BinaryTask) -> mcframe.Expansion:
        solution = task.solve(mcframe.DualProblem(task.gram, task.signs < 0, self.C * task.weights))
        if math.isinf(self.C) and not solution.converged:
            cause = "overlap" if solution.status == "unbounded" else "overlap, or nearly do,"
            raise mcframe.InputError(
                f"The classes {cause} under this kernel, so no hard margin separates them: give C a finite value."
            )
        return mcframe.Expansion(solution.alpha * task.signs, -float(solution.multipliers[0]))

    def fit_all(self, tasks: mcframe.TaskSet) -> Any:
        return self.fit_path(tasks, [self])[0]

    def fit_path(self, tasks: mcframe.TaskSet, path: Sequence["SVM"]) -> list[Any]:
        if math.isinf(self.C):  # Hard margins are solved one by one, so that the first pair that overlaps ends the fit.
            return [tasks.fit_each(self)]
        C = [one.C for one in itertools.takewhile(lambda one: type(one) is type(self) and math.isfinite(one.C), path)]
        solutions, signs = tasks.solve(tasks.dual_problems(tasks.weights, C)), tasks.signs
        return [tasks.expand(one.alpha * signs, -one.multipliers[:, 0]) for one in solutions.parts(len(C))]
