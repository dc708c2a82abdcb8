"""One-against-the-rest, from Kijsirikul's slides."""

from typing import Any

import numpy as np

import mcframe
from mcframe.calibration import TemperatureScaled


class OneVsRest(TemperatureScaled):
    """One machine for each class against all others; the highest output wins."""

    def __init__(self, probability: bool = False) -> None:
        self.probability = probability

    def train(self, workspace: mcframe.Workspace) -> None:
        classes = range(workspace.n_classes)
        splits = [([c], [other for other in classes if other != c]) for c in classes]
        # With two classes the second machine would be the first one negated.
        self.machines_ = workspace.train(splits[:1] if workspace.n_classes == 2 else splits)

    def scores(self, batch: mcframe.Batch) -> np.ndarray:
        outputs = batch.decisions(self.machines_)
        return np.hstack([outputs, -outputs]) / 2 if len(self.machines_) == 1 else outputs

    def sensitivity(self) -> float:
        return 1.0

    def formula(self) -> tuple[str, dict[str, Any]]:
        return "highest", {"machines": self.machines_, "temperature": self.temperature_ if self.probability else None}
