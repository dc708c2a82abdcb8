"""One-against-the-rest, from Kijsirikul's slides."""

from typing import Any

import numpy as np

import mcframe
from mcframe.calibration import Calibrated, HeldOut, TemperatureScaled


class OneVsRest(TemperatureScaled):
    """One machine for each class against all others; the highest output wins."""

    #: It has one of these. Two classes have a temperature, as has any model from a file of format 1 or 2.
    calibration_: Any = None
    temperature_: Any = None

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

    def evidence(self, batch: mcframe.Batch) -> np.ndarray:
        """With many small classes all outputs lie near −1, so it also counts how far each stands out in its row."""
        scores = self.scores(batch)
        if scores.shape[1] == 2:
            return scores[:, :, None]
        centred = scores - scores.mean(axis=1, keepdims=True)
        return np.dstack([scores, np.arcsinh(3 * centred / (centred.std(axis=1, keepdims=True) + 1e-9))])

    def calibrate(self, held_out: HeldOut) -> None:
        (TemperatureScaled if len(self.machines_) == 1 else Calibrated).calibrate(self, held_out)

    def probabilities(self, batch: mcframe.Batch) -> np.ndarray:
        return (TemperatureScaled if self.calibration_ is None else Calibrated).probabilities(self, batch)

    def sensitivity(self) -> float:
        return 1.0

    def formula(self) -> tuple[str, dict[str, Any]]:
        return "highest", {
            "machines": self.machines_,
            "temperature": self.temperature_,
            "calibration": self.calibration_,
        }
