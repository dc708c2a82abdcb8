"""What the density strategies share: P(c | x) = Σ αⱼ y_jc k(x, xⱼ) / Σ αⱼ k(x, xⱼ).

The Bayes classifier of section 2 of Jackson (2022).

The multi-class SVM with kernel densities: section 3.3 of Jackson (2022).

    maximise    Σᵢⱼ αᵢ αⱼ (1 − 2 yᵢ·yⱼ) kᵢⱼ + θ Σ α
    subject to  0 ≤ α ≤ 1,  and every class has the same sum of α

With κ = 2/θ, κα solves the common dual problem with one group a class and bounds κ, and the
objective above is −2/κ² times that problem's. For three classes or more it need not be convex.

The scatter SVM: the kernel-density problem with a coupling of −1/(N − 1) between classes, which makes it convex.
"""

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


class Parzen(DensityStrategy):
    """The Bayes classifier on kernel densities: every training row counts, and nothing is solved."""

    uses_solver = False

    def __init__(self, probability: bool = False) -> None:
        self.probability = probability

    def train(self, workspace: mcframe.Workspace) -> None:
        self.machines_ = workspace.expand(by_class(workspace, workspace.weights))


class KernelDensity(BalancedStrategy):
    """Jackson's multiclass SVM: one joint problem picks the rows of a Bayes classifier.

    Once fitted it has ``alpha_``, the paper's α for each row passed to ``fit``, and ``objective_``.
    """

    def __init__(self, theta: float = 2.0, probability: bool = False, priors: bool = True) -> None:
        self.theta = theta
        self.priors = priors
        self.probability = probability

    def train(self, workspace: mcframe.Workspace) -> None:
        (solution, priors), kappa = self.solve(workspace, coupling=-1.0), 2 / self.theta
        alpha = solution.alpha / kappa
        self.alpha_: np.ndarray = workspace.in_given_order(alpha)
        self.objective_ = -2 * solution.objective / kappa**2
        self.machines_ = workspace.expand(by_class(workspace, alpha * priors[workspace.labels]))


class Scatter(BalancedStrategy):
    """The convex relative of the kernel-density SVM, deciding by the same class sums.

    With ``bias``, each class's sum is measured from its own margin. That helps on some data, but the
    scores are then no shares, and it has probabilities only with ``probability``.
    """

    def __init__(self, theta: float = 2.0, bias: bool = False, probability: bool = False, priors: bool = True) -> None:
        self.theta = theta
        self.bias = bias
        self.priors = priors
        self.probability = probability

    def validate(self) -> None:
        super().validate()
        if not isinstance(self.bias, bool | np.bool_):
            raise mcframe.InputError(f"bias must be True or False, not {self.bias!r}.")

    @property
    def has_probabilities(self) -> bool:
        return bool(self.probability) or not self.bias

    def train(self, workspace: mcframe.Workspace) -> None:
        n = workspace.n_classes
        solution, priors = self.solve(workspace, coupling=-1 / (n - 1))
        # At a free row of class c, N/(N − 1) times the class's sum is λ_c plus a term that all classes share.
        biases = -solution.multipliers * (n - 1) / n * priors if self.bias else None
        self.machines_ = workspace.expand(by_class(workspace, solution.alpha * priors[workspace.labels]), biases)

    def scores(self, batch: mcframe.Batch) -> np.ndarray:
        return batch.decisions(self.machines_) if self.bias else super().scores(batch)

    def evidence(self, batch: mcframe.Batch) -> np.ndarray:
        return self.scores(batch)[:, :, None] if self.bias else super().evidence(batch)

    def formula(self) -> tuple[str, dict[str, Any]]:
        if not self.bias:
            return super().formula()
        temperature = 1 / float(self.calibration_[0]) if self.probability else None
        return "highest", {"machines": self.machines_, "temperature": temperature}
