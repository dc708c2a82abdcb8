"""The dual of Crammer and Singer's machine, in which w_c = Σᵢ α_ic φ(xᵢ).

    minimise    ½ Σ_c α_cᵀ K α_c − Σᵢ α_iyᵢ
    subject to  Σ_c α_ic = 0,   α_iyᵢ ≤ uᵢ,   α_ic ≤ 0 for every other class c

α and the gradient have one row for each training row and one column for each class. Each row has an equality
constraint of its own, and so a multiplier.
"""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

import mcframe


@dataclass(frozen=True, eq=False)
class JointProblem(mcframe.Problem):
    """Crammer and Singer's dual problem."""

    kind: ClassVar[str] = "crammer-singer"

    gram: mcframe.Gram
    #: The class y of each row.
    labels: np.ndarray
    #: The bound u of each row.
    upper: np.ndarray

    @property
    def own_class(self) -> tuple[np.ndarray, np.ndarray]:
        """The index of each row's variable for its own class."""
        return np.arange(self.labels.size), self.labels

    def start_from(self, earlier: Self, solution: mcframe.Solution) -> np.ndarray | None:
        """Return the earlier α, with each row scaled down to its new bound if it is above it."""
        if earlier.gram != self.gram or not np.array_equal(earlier.labels, self.labels):
            return None
        own = solution.alpha[self.own_class]
        alpha = solution.alpha * (self.upper / np.maximum(own, self.upper))[:, None]
        alpha[self.own_class] = np.minimum(own, self.upper)
        return alpha

    def dual_objective(self, alpha: np.ndarray, gradient: np.ndarray) -> float:
        """Return the objective above."""
        return float(np.vdot(alpha, gradient) - alpha[self.own_class].sum()) / 2

    def primal_objective(self, alpha: np.ndarray, gradient: np.ndarray) -> float:
        """Return ½ Σ ‖w‖² + Σ u ξ."""
        norms = np.vdot(alpha, gradient) + alpha[self.own_class].sum()
        return float(norms / 2 + self.upper @ (gradient.max(axis=1) - gradient[self.own_class]))
