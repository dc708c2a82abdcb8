"""The multi-class SVM with kernel densities: section 3.3 of Jackson (2022).

    maximise    Σᵢⱼ αᵢ αⱼ (1 − 2 yᵢ·yⱼ) kᵢⱼ + θ Σ α
    subject to  0 ≤ α ≤ 1,  and every class has the same sum of α

With κ = 2/θ, κα solves the common dual problem with one group a class and bounds κ, and the
objective above is −2/κ² times that problem's. For three classes or more it need not be convex.
"""

import numpy as np

import mcframe
from mcframe_density.class_sums import BalancedStrategy, by_class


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
