"""Solving many large binary problems in lockstep, so that a kernel value is computed once for all of them.

Machines that each split most of the rows in half, as those of an output code do, keep largely the same support vectors.
In a round every problem solves one working set, and one shared product then moves all the gradients. Once the problems
no longer change the same rows, each goes on in a `Descent` of its own, which also checks its solution.
"""

import dataclasses
from collections.abc import Callable
from typing import Any

import numpy as np

import mcframe
from mcframe_smo.descent import WHOLE_ROWS, Descent
from mcframe_smo.gradient import precision_for

#: Fewer problems than this share too little.
_FEWEST_PROBLEMS = 16
#: The rounds go on while a changed row has changed in this many problems, on average.
_LEAST_SHARING = 3
#: A problem that needs more rounds than this may have stalled, and only a `Descent` mends that.
_MOST_ROUNDS = 60


def lockstep_pays(problems: mcframe.ProblemSet) -> bool:
    """Say whether there are many problems, each on a large part of the rows, with sides of similar size."""
    sizes = np.diff(problems.starts)
    if len(problems) < _FEWEST_PROBLEMS or sizes.min() <= WHOLE_ROWS or 3 * sizes.mean() < len(problems.gram):
        return False
    imbalance = np.abs(np.add.reduceat(problems.groups, problems.starts[:-1], dtype=int) / sizes - 0.5)
    return bool(np.median(imbalance) < 0.3 and problems.upper.max() < np.inf)


def solve_in_lockstep(problems: mcframe.ProblemSet, tol: float, limit_of: Callable[[Any], Any]) -> mcframe.SolutionSet:
    """Solve the problems. ``limit_of`` gives the most steps for so many rows."""
    dtype, steps = precision_for(problems.gram, tol), np.zeros(len(problems), np.int64)

    def descent(number: int, problem: mcframe.DualProblem, start: np.ndarray | None) -> Descent:
        return Descent(problem, start, tol, int(limit_of(len(problem.gram))), int(steps[number]))

    def take_one_set(number: int, problem: mcframe.DualProblem, start: np.ndarray | None) -> mcframe.Solution:
        (own := descent(number, problem, start)).take_one_set()
        return mcframe.Solution(own.alpha, np.zeros(2), np.nan, own.steps, "not converged")

    alpha, gradient = (
        np.zeros(problems.rows.size) if problems.start is None else problems.start,
        problems.start_gradient,
    )
    if gradient is None or np.isnan(gradient).any():
        gradient = problems.multiply(alpha, dtype) - 1
    for done in range(_MOST_ROUNDS):
        found = dataclasses.replace(problems, start=alpha, start_gradient=gradient).solve_each(take_one_set)
        changed = problems.rows[found.alpha != alpha]
        alpha, gradient, steps = found.alpha, gradient + problems.multiply(found.alpha - alpha, dtype), found.iterations
        # The first working sets are arbitrary rows, so they say little about what the problems share.
        if changed.size <= (_LEAST_SHARING if done else 1) * np.count_nonzero(np.bincount(changed)):
            break
    started = dataclasses.replace(problems, start=alpha, start_gradient=gradient)
    return started.solve_each(lambda number, problem, start: descent(number, problem, start).run())
