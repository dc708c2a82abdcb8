"""What the all-in-one machines have in common: one score for each class, no bias, and a solver of their own.

Crammer and Singer's all-in-one machine.

minimise    ½ Σ_c ‖w_c‖² + C Σᵢ ξᵢ
subject to  (w_yᵢ − w_c) · φ(xᵢ) ≥ 1 − ξᵢ  for every other class c,  and ξᵢ ≥ 0

Weston and Watkins' all-in-one machine, without biases and with a margin of 1. kernlab's manual has it as kbb-svc.

minimise    ½ Σ_c ‖w_c‖² + C Σᵢ Σ_c ξ_ic
subject to  (w_yᵢ − w_c) · φ(xᵢ) ≥ 1 − ξ_ic  for every other class c,  and ξ_ic ≥ 0
"""

from typing import Any

import numpy as np

import mcframe
from mcframe.calibration import TemperatureScaled
from mcframe_strategies.joint.problem import JointProblem
from mcframe_strategies.joint.solver import JointSolver


class JointMachine(TemperatureScaled):
    """One problem over all rows and classes.

    It brings its own solver, so ``C``, ``tol`` and ``max_iter`` are its own, with the meanings that
    they have for ``svm`` and ``smo``. Its steps are short, so the default limit is 5 million, or 2,000 a row if
    that is more. Once fitted, ``objective_`` is ½ Σ ‖w‖² + C Σ ξ.
    """

    uses_classifier = False
    uses_solver = False
    #: Whether each wrong class has a slack of its own, or a row has one for them all.
    slack_for_each_class: bool

    def __init__(
        self, C: float = 1.0, tol: float = 1e-3, max_iter: int | None = None, probability: bool = False
    ) -> None:
        self.C = C
        self.tol = tol
        self.max_iter = max_iter
        self.probability = probability

    def validate(self) -> None:
        super().validate()
        self.require_number("C", above=0)
        self.require_number("tol", above=0)
        if self.max_iter is not None:
            self.require_number("max_iter", above=0, whole=True)

    def search_space(self, context: mcframe.SearchContext) -> dict[str, mcframe.Ladder]:
        return {"C": mcframe.Ladder([0.5, 5, 50])}

    def train(self, workspace: mcframe.Workspace) -> None:
        problem = JointProblem(workspace.gram, workspace.labels, self.C * workspace.weights, self.slack_for_each_class)
        solution = workspace.solve(problem, JointSolver(self.tol, self.max_iter))
        assert solution.gradient is not None
        self.objective_ = problem.primal_objective(solution.alpha, solution.gradient)
        self.machines_ = workspace.expand(solution.alpha.T)

    def scores(self, batch: mcframe.Batch) -> np.ndarray:
        return batch.decisions(self.machines_)

    def sensitivity(self) -> float:
        return 1.0

    def formula(self) -> tuple[str, dict[str, Any]]:
        return "highest", {"machines": self.machines_, "temperature": self.temperature_ if self.probability else None}


class CrammerSinger(JointMachine):
    """One joint machine with a score for each class, and one slack for each row."""

    slack_for_each_class = False


class WestonWatkins(JointMachine):
    """One joint machine with a score for each class, and a slack for each row and wrong class."""

    slack_for_each_class = True
