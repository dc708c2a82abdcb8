"""The ν-SVM, in LIBSVM's form. `mcframe.NuProblem` is its dual."""

import itertools
import math
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

import mcframe


class NuSVM(mcframe.BinaryClassifier):
    """The SVM set by nu: at most that fraction of a machine's rows violate its margin, and at least it supports it.

    The fractions count each row by its weight. Half of nu falls on each side, which limits it where one is small.
    """

    def __init__(self, nu: float = 0.5) -> None:
        self.nu = nu

    def validate(self) -> None:
        self.require_number("nu", above=0)
        if self.nu > 1:
            raise mcframe.InputError(f"nu is a fraction of the rows, so it must be at most 1, not {self.nu!r}.")

    def search_space(self, context: mcframe.SearchContext) -> dict[str, mcframe.Ladder]:
        return {"nu": mcframe.Ladder([0.27, 0.09, 0.03, 0.01], reach=1)}

    def fit(self, task: mcframe.BinaryTask) -> mcframe.Expansion:
        total = self.nu * task.weights.sum() / 2
        solution = task.solve(mcframe.NuProblem(task.gram, task.signs < 0, task.weights, total))
        if solution.status == "unbounded":
            self._warn_of_no_margin(task.description)
        margin, bias = _margins_and_biases(solution.multipliers)
        return mcframe.Expansion(solution.alpha * task.signs / margin, float(bias))

    def fit_all(self, tasks: mcframe.TaskSet) -> Any:
        return self.fit_path(tasks, [self])[0]

    def fit_path(self, tasks: mcframe.TaskSet, path: Sequence["NuSVM"]) -> list[Any]:
        sides = (np.add.reduceat(tasks.weights * (tasks.signs == sign), tasks.starts[:-1]) for sign in (1, -1))
        positive, negative = sides
        largest = 2 * np.minimum(positive, negative) / (positive + negative)
        if self.nu > largest.min() * (1 + 1e-13):
            raise mcframe.UnsupportedError(
                f"The specified nu is infeasible: for {tasks.describe(int(largest.argmin()))}, the smaller side is "
                f"too small for {self.nu:g}. Give a nu of at most {_rounded_down(largest.min()):g}."
            )
        settings = list(itertools.takewhile(lambda one: type(one) is type(self) and one.nu <= self.nu, path))
        totals = np.outer([one.nu for one in settings], (positive + negative) / 2)
        parts = tasks.solve(tasks.nu_problems(tasks.weights, totals)).parts(len(settings))
        return [one.machines(tasks, solutions) for one, solutions in zip(settings, parts, strict=True)]

    def machines(self, tasks: mcframe.TaskSet, solutions: mcframe.SolutionSet) -> mcframe.KernelMachines:
        """Scale the solutions to a margin of 1."""
        for number in np.flatnonzero(solutions.statuses == "unbounded").tolist():
            self._warn_of_no_margin(tasks.describe(number))
        margins, biases = _margins_and_biases(solutions.multipliers)
        return tasks.expand(solutions.alpha * tasks.signs / margins.repeat(np.diff(tasks.starts)), biases)

    def _warn_of_no_margin(self, sides: str) -> None:
        warnings.warn(
            f"With nu={self.nu:g} no margin is left for {sides}, which overlap more than that, so "
            "their machine is poor: raise nu.",
            stacklevel=1,
        )


def _margins_and_biases(multipliers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Take the two multipliers of one machine, or a row of them for each."""
    positive, negative = multipliers.T
    margins = np.where(positive + negative == 0, 1.0, (positive + negative) / 2)
    return margins, (negative - positive) / 2 / margins


def _rounded_down(value: float) -> float:
    """Keep three digits."""
    unit = 10.0 ** (math.floor(math.log10(value)) - 2)
    return math.floor(value / unit * (1 + 1e-14)) * unit
