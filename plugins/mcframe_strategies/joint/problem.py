"""The dual of the all-in-one machines, in which w_c = Σᵢ α_ic φ(xᵢ) and row i has the cost uᵢ.

    minimise    ½ Σ_c α_cᵀ K α_c − Σᵢ α_iyᵢ
    subject to  Σ_c α_ic = 0,   α_ic ≤ 0 for every other class c,
                and α_iyᵢ ≤ uᵢ for Crammer and Singer, or α_ic ≥ −uᵢ for Weston and Watkins

α and the gradient have one row for each training row and one column for each class. Each row has an equality
constraint of its own, and so a multiplier.
"""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

import mcframe


@dataclass(frozen=True, eq=False)
class JointProblem(mcframe.Problem):
    """The dual problem of Crammer and Singer's machine, or of Weston and Watkins'."""

    kind: ClassVar[str] = "crammer-singer"

    gram: mcframe.Gram
    #: The class y of each row.
    labels: np.ndarray
    #: The cost u of each row.
    costs: np.ndarray
    slack_for_each_class: bool = False

    @property
    def upper(self) -> np.ndarray:
        """The upper bound of each row's variable for its own class."""
        return np.full(self.costs.size, np.inf) if self.slack_for_each_class else self.costs

    @property
    def lower(self) -> np.ndarray:
        """The lower bound of each row's variables."""
        return -self.costs if self.slack_for_each_class else np.full(self.costs.size, -np.inf)

    @property
    def own_class(self) -> tuple[np.ndarray, np.ndarray]:
        """The index of each row's variable for its own class."""
        return np.arange(self.labels.size), self.labels

    def start_from(self, earlier: Self, solution: mcframe.Solution) -> np.ndarray | None:
        """Return the earlier α, with each row scaled down to its new bound if it is above it."""
        if earlier.gram != self.gram or not np.array_equal(earlier.labels, self.labels):
            return None
        used = -solution.alpha.min(axis=1) if self.slack_for_each_class else solution.alpha[self.own_class]
        alpha = solution.alpha * (self.costs / np.maximum(used, self.costs))[:, None]
        return alpha.clip(self.lower[:, None], self.upper[:, None])

    def dual_objective(self, alpha: np.ndarray, gradient: np.ndarray) -> float:
        """Return the objective above."""
        return float(np.vdot(alpha, gradient) - alpha[self.own_class].sum()) / 2

    def primal_objective(self, alpha: np.ndarray, gradient: np.ndarray) -> float:
        """Return ½ Σ ‖w‖² + Σ u ξ."""
        norms = np.vdot(alpha, gradient) + alpha[self.own_class].sum()
        slacks = (gradient - gradient[self.own_class][:, None]).clip(0)
        return float(norms / 2 + self.costs @ (slacks.sum(axis=1) if self.slack_for_each_class else slacks.max(axis=1)))
