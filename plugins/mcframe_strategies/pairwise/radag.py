"""The reordering ADAG, after the abstract of Phetkaew, Kijsirikul and Rivepiboon, “Reordering adaptive directed
acyclic graphs: an improved algorithm for multiclass support vector machines” (2003).

Each round pairs the classes that are left so that the estimated errors of their machines sum to the least.
"""

from collections.abc import Hashable
from typing import Any

import numpy as np

import mcframe
from mcframe.calibration import CalibratedPairwise
from mcframe_strategies.pairwise.matching import pair_all, pair_up


class RADAG(CalibratedPairwise):
    """A knock-out whose draw lets the most reliable machines play: N − 1 matches per row, and no class order.

    A machine's error is estimated by Σα over the weight of its rows. For an SVM, Σα is ‖w‖² + C Σξ, which grows as the
    margin narrows and as rows violate it. Linear machines have ‖w‖² in its place.
    """

    unbeaten_wins = True

    def __init__(self, probability: bool = False) -> None:
        self.probability = probability

    def training_key(self) -> Hashable:
        own = type(self)
        return "pairs" if (own.fit, own.train, own.scores) == (RADAG.fit, RADAG.train, RADAG.scores) else None

    def train(self, workspace: mcframe.Workspace) -> None:
        super().train(workspace)
        n, masses = workspace.n_classes, np.bincount(workspace.labels, workspace.weights)
        first, second = np.triu_indices(n, 1)
        errors = _complexities(self.machines_) / (masses[first] + masses[second])
        self.errors_ = np.zeros((n, n))
        # Equal errors are made exactly equal, so that rounding does not choose the draw.
        self.errors_[first, second] = self.errors_[second, first] = (errors / (errors.max() or 1)).round(7)
        self.first_round_ = pair_all(self.errors_)

    def decide(self, matches: mcframe.Matches) -> np.ndarray:
        """The score of a class is the number of rounds that it survived."""
        rounds, rows = (matches.n_classes - 1).bit_length(), np.arange(matches.n_rows)[:, None]
        survived = np.full((matches.n_rows, matches.n_classes), rounds, np.int32)
        field = np.tile(self.first_round_, (matches.n_rows, 1))
        for played in range(rounds):
            field = pair_up(self.errors_, field) if played else field
            first, second, bye = field[:, 0:-1:2], field[:, 1::2], field[:, field.shape[1] // 2 * 2 :]
            first_wins = matches.play(first, second) >= 0
            survived[rows, np.where(first_wins, second, first)] = played
            field = np.hstack([np.where(first_wins, first, second), bye])
        return survived


def _complexities(machines: Any) -> np.ndarray:
    if isinstance(machines, mcframe.KernelMachines):
        return abs(machines.coefficients).sum(axis=1)
    if isinstance(machines, mcframe.LinearMachines):
        return (machines.weights * machines.weights).sum(axis=1)
    raise mcframe.UnsupportedError("radag reads the coefficients of its machines, and these have none: use adag.")
