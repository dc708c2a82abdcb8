"""Probabilities for any pairwise rule, from the margins of all the pairs.

A class's evidence is its worst margin and the sum of the margins by which it lost. That is all with many classes,
for which coupled sigmoids are far too timid. With few classes and enough rows, two terms add what those do not know,
such as how common each class is: the logarithm of the coupled probability, and a ridge regression on every class's
worst margin.
"""

from collections.abc import Hashable
from typing import Any

import numpy as np

from mcframe.calibration.coupling import couple, pairs_by_class, sigmoids_of
from mcframe.calibration.softmax import HeldOut, fit_softmax
from mcframe.calibration.strategies import Calibrated
from mcframe.engine.prediction.batch import Batch
from mcframe.engine.prediction.matches import pairs_of
from mcframe.engine.training.workspace import Workspace
from mcframe.plugin.strategy import PairwiseStrategy

#: Those two terms are fitted for at most so many classes, with at least so many held-out cases a class.
_MOST_CLASSES, _FEWEST_CASES = 32, 12


class CalibratedPairwise(Calibrated, PairwiseStrategy):
    """A pairwise rule with probabilities. They evaluate every pair machine, however few the rule itself plays."""

    sigmoids_: np.ndarray | None
    #: With sigmoids: the size of a typical margin, and the coefficients of each class's tanh(worst / size) and of 1.
    regression_: tuple[float, np.ndarray] | None

    def train(self, workspace: Workspace) -> None:
        PairwiseStrategy.fit(self, workspace)

    def training_key(self) -> Hashable:
        # Calibration trains on folds of its own, and leaves the shared pair machines as they are.
        own, plain = type(self), CalibratedPairwise
        return "pairs" if (own.fit, own.train, own.scores) == (plain.fit, plain.train, plain.scores) else None

    def evidence(self, batch: Batch) -> np.ndarray:
        """Return the worst and the lost margins. With few classes, the margins of the class's own machines follow."""
        n, margins = self.order_.size, batch.decisions(self.machines_)
        found = _worst_and_lost(margins, n)
        return found if n > _MOST_CLASSES else np.concatenate([found, margins[:, pairs_by_class(n)]], axis=2)

    def calibrate(self, held_out: HeldOut) -> None:
        (evidence, labels, weights, cases), n = held_out, self.order_.size
        self.sigmoids_ = self.regression_ = None
        if n > _MOST_CLASSES or cases < _FEWEST_CASES * n:
            self.calibration_ = fit_softmax(held_out._replace(evidence=evidence[:, :, :2]))[0]
            return
        self.sigmoids_ = sigmoids_of(evidence[np.arange(labels.size), labels, 2:], labels, weights / weights.mean(), n)
        size = float(np.sqrt(np.square(evidence[:, :, 2:]).mean())) or 1.0
        inputs = np.tanh(evidence[:, :, 0] / size)
        centre = inputs.mean(axis=0)
        centred = np.column_stack([inputs - centre, np.full(labels.size, 0.5)])
        self.calibration_, B = fit_softmax(held_out._replace(evidence=_coupled(evidence, self.sigmoids_)), centred)
        self.regression_ = size, np.vstack([B[:-1], B[-1] / 2 - centre @ B[:-1]])

    def logits(self, batch: Batch) -> np.ndarray:
        evidence = self.evidence(batch)
        if self.sigmoids_ is None or self.regression_ is None:
            return evidence[:, :, :2] @ self.calibration_
        size, B = self.regression_
        return (
            _coupled(evidence, self.sigmoids_) @ self.calibration_ + np.tanh(evidence[:, :, 0] / size) @ B[:-1] + B[-1]
        )

    def formula_values(self) -> dict[str, Any]:
        """Return the values that the `formula` of every pairwise rule has."""
        calibration = (self.calibration_, self.sigmoids_, self.regression_) if self.probability else None
        return {"machines": self.machines_, "order": self.order_, "calibration": calibration}


def _coupled(evidence: np.ndarray, sigmoids: np.ndarray) -> np.ndarray:
    """Put the logarithm of the coupled probability in the place of the machines' margins."""
    first, second = pairs_of(n := evidence.shape[1])
    return np.dstack([evidence[:, :, :2], np.log(couple(evidence[:, first, second + 1], sigmoids, n))])


def _worst_and_lost(margins: np.ndarray, n: int) -> np.ndarray:
    worst, lost, start = np.full((n, len(margins)), np.inf), np.zeros((n, len(margins))), 0
    for c in range(n - 1):
        against_later, start = margins.T[start : start + n - 1 - c], start + n - 1 - c
        worst[c] = np.minimum(worst[c], against_later.min(axis=0))
        worst[c + 1 :] = np.minimum(worst[c + 1 :], -against_later)
        lost[c] += np.minimum(against_later, 0).sum(axis=0)
        lost[c + 1 :] -= np.maximum(against_later, 0)
    return np.stack([worst.T, lost.T], axis=2)
