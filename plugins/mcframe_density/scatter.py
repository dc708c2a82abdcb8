"""The scatter SVM: the kernel-density problem with a coupling of −1/(N − 1) between classes, which makes it convex."""

from typing import Any

import numpy as np

import mcframe
from mcframe_density.class_sums import BalancedStrategy, by_class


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
