"""What the density strategies share: P(c | x) = Σ αⱼ y_jc k(x, xⱼ) / Σ αⱼ k(x, xⱼ)."""

from typing import Any

import numpy as np
from scipy import sparse

import mcframe
from mcframe.calibration import Calibrated

#: A narrow kernel gives shares as small as 10⁻³⁰⁰, and beyond this their logarithm says nothing more.
_LEAST_SHARE = 1e-9


def by_class(workspace: mcframe.Workspace, alpha: np.ndarray) -> Any:
    """Return the coefficients of the class sums: one row per class, holding the α of its own training rows."""
    starts = workspace.labels.searchsorted(np.arange(workspace.n_classes + 1))
    return sparse.csr_array((alpha, np.arange(alpha.size), starts), shape=(workspace.n_classes, alpha.size))


class DensityStrategy(Calibrated):
    """Predicts the class with the largest share of a weighted kernel density.

    The shares are its probabilities, as in the paper. With ``probability`` they are calibrated.
    """

    uses_classifier = False
    narrow_kernel = True
    machines_: Any

    def check_kernel(self, kernel: mcframe.Kernel) -> None:
        if not kernel.density:
            raise mcframe.UnsupportedError(
                f"{type(self).__name__} needs a density kernel, one that is non-negative and falls with distance, "
                f"and the {type(kernel).__name__.lower()} kernel is not one: use rbf."
            )

    @property
    def has_probabilities(self) -> bool:
        return True

    def scores(self, batch: mcframe.Batch) -> np.ndarray:
        return batch.shares(self.machines_)

    def evidence(self, batch: mcframe.Batch) -> np.ndarray:
        shares = self.scores(batch)
        return np.dstack([np.log(shares + _LEAST_SHARE), shares])

    def probabilities(self, batch: mcframe.Batch) -> np.ndarray:
        return super().probabilities(batch) if self.probability else self.scores(batch)

    def formula(self) -> tuple[str, dict[str, Any]]:
        return "shares", {"machines": self.machines_, "calibration": self.calibration_ if self.probability else None}


class BalancedStrategy(DensityStrategy):
    """Weighs the rows by one joint problem, in which every class has the same total α and each α is at most 2/θ.

    That assumes equal classes. For others the bounds are scaled to give every class the same room, and the classes'
    sizes come back as priors that multiply their sums. ``priors=False`` solves the problem as it stands.
    """

    theta: float
    #: The default also serves a subclass whose constructor does not take it.
    priors: bool = True

    def validate(self) -> None:
        super().validate()
        self.require_number("theta", above=0)
        if not isinstance(self.priors, bool | np.bool_):
            raise mcframe.InputError(f"priors must be True or False, not {self.priors!r}.")

    def search_space(self, context: mcframe.SearchContext) -> dict[str, mcframe.Ladder]:
        return {"theta": mcframe.Ladder([8, 2, 0.5], reach=1)}

    def solve(self, workspace: mcframe.Workspace, coupling: float) -> tuple[mcframe.Solution, np.ndarray]:
        """Return the solution and each class's prior, which has its weight too, since bounds cannot favour a class."""
        labels = workspace.labels
        weights = workspace.weights / workspace.class_weights[labels]
        totals = np.bincount(labels, weights)
        sizes = totals / totals.mean() if self.priors else np.ones_like(totals)
        problem = mcframe.DualProblem(workspace.gram, labels, 2 / self.theta * weights / sizes[labels], coupling)
        return workspace.solve(problem), sizes * workspace.class_weights
