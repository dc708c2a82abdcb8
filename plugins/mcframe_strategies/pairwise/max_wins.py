"""Max Wins, from Kijsirikul's slides."""

import math
from collections.abc import Hashable
from typing import Any

import numpy as np

import mcframe
from mcframe.calibration import CalibratedPairwise, couple
from mcframe_strategies.pairwise.ties import TieRule


class MaxWins(TieRule, CalibratedPairwise):
    """Every pair of classes votes, and the class with most votes wins."""

    unbeaten_wins = True

    def __init__(self, probability: bool = False, ties: str = "margin") -> None:
        self.probability = probability
        self.ties = ties

    def decide(self, matches: mcframe.Matches) -> np.ndarray:
        first, second, margins = matches.play_all()
        votes, totals = _tally(first, second, np.ascontiguousarray(margins), matches.n_classes, self.most_counted)
        return self.with_ties_broken(votes.T, totals.T)

    @property
    def _couples(self) -> bool:
        """Whether it is from a model file of format 1 or 2, in which the likeliest class of the coupled pairs wins."""
        return self.probability and not hasattr(self, "calibration_")

    def training_key(self) -> Hashable:
        own = type(self)
        return "pairs" if (own.fit, own.train, own.scores) == (MaxWins.fit, MaxWins.train, MaxWins.scores) else None

    def scores(self, batch: mcframe.Batch) -> np.ndarray:
        return self.probabilities(batch) if self._couples else super().scores(batch)

    def probabilities(self, batch: mcframe.Batch) -> np.ndarray:
        if self._couples and self.sigmoids_ is not None:
            return couple(batch.decisions(self.machines_), self.sigmoids_, self.order_.size)
        return super().probabilities(batch)

    def sensitivity(self) -> float:
        return math.inf if self._couples else max(1.0, self.order_.size / 5)

    def formula(self) -> tuple[str, dict[str, Any]]:
        if self._couples:
            return "coupling", {"machines": self.machines_, "sigmoids": self.sigmoids_}
        return "votes", self.formula_values() | {"ties": self.ties, "sigmoids": None}


@mcframe.compiled
def _tally(
    first: np.ndarray, second: np.ndarray, margins: np.ndarray, n_classes: int, most: float
) -> tuple[np.ndarray, np.ndarray]:
    """Count each class's votes, and sum its margins, each up to ``most``. A margin of 0 is half a vote for each."""
    n_rows = margins.shape[1]
    votes, totals = np.zeros((n_classes, n_rows)), np.zeros((n_classes, n_rows))
    for pair in range(first.size):
        margin = margins[pair]
        for position, side in ((first[pair], 1.0), (second[pair], -1.0)):
            own_votes, own_totals = votes[position], totals[position]
            for row in range(n_rows):
                lead = side * margin[row]
                own_votes[row] += 1.0 if lead > 0 else 0.5 if lead == 0 else 0.0
                own_totals[row] += lead if lead < most else most
    return votes, totals
