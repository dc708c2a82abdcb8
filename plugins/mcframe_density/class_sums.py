"""What the density strategies share: P(c | x) = Σ αⱼ y_jc k(x, xⱼ) / Σ αⱼ k(x, xⱼ)."""

from typing import Any

import numpy as np
from scipy import sparse

import mcframe


def by_class(workspace: mcframe.Workspace, alpha: np.ndarray) -> Any:
    """Return the coefficients of the class sums: one row per class, holding the α of its own training rows."""
    starts = workspace.labels.searchsorted(np.arange(workspace.n_classes + 1))
    return sparse.csr_array((alpha, np.arange(alpha.size), starts), shape=(workspace.n_classes, alpha.size))


class DensityStrategy(mcframe.MulticlassStrategy):
    """Predicts the class with the largest share of a weighted kernel density."""

    uses_classifier = False
    narrow_kernel = True
    machines_: Any

    def check_kernel(self, kernel: mcframe.Kernel) -> None:
        if not kernel.density:
            raise mcframe.UnsupportedError(
                f"{type(self).__name__} needs a density kernel, one that is non-negative and falls with distance, "
                f"and the {type(kernel).__name__.lower()} kernel is not one: use rbf."
            )

    def scores(self, batch: mcframe.Batch) -> np.ndarray:
        return self.probabilities(batch)

    def probabilities(self, batch: mcframe.Batch) -> np.ndarray:
        return batch.shares(self.machines_)

    def formula(self) -> tuple[str, dict[str, Any]]:
        return "shares", {"machines": self.machines_}


class BalancedStrategy(DensityStrategy):
    """Weighs the rows by one joint problem, in which every class has the same total α and each α is at most 2/θ."""

    theta: float

    def validate(self) -> None:
        self.require_number("theta", above=0)

    def search_space(self, context: mcframe.SearchContext) -> dict[str, mcframe.Ladder]:
        return {"theta": mcframe.Ladder([8, 2, 0.5], reach=1)}

    def solve(self, workspace: mcframe.Workspace, coupling: float) -> mcframe.Solution:
        """Solve it. Bounds cannot favour a class, so a class's weight is left out here, to scale its score instead."""
        upper = 2 / self.theta * workspace.weights / workspace.class_weights[workspace.labels]
        return workspace.solve(mcframe.DualProblem(workspace.gram, workspace.labels, upper, coupling))
