"""Max Wins, from Kijsirikul's slides."""

import math

import numpy as np

import mcframe
from mcframe_strategies.calibration import OptionalProbabilities
from mcframe_strategies.coupling import couple, fit_sigmoids


class MaxWins(OptionalProbabilities, mcframe.PairwiseStrategy):
    """Every pair of classes votes; a tie goes to the larger summed margin.

    With ``probability``, the pairs are calibrated and coupled, and the likeliest class wins instead.
    """

    unbeaten_wins = True

    def __init__(self, probability: bool = False) -> None:
        self.probability = probability

    def decide(self, matches: mcframe.Matches) -> np.ndarray:
        first, second, margins = matches.play_all()
        votes, totals = _tally(first, second, np.ascontiguousarray(margins), matches.n_classes)
        return standing(votes, totals).T

    def fit(self, workspace: mcframe.Workspace) -> None:
        super().fit(workspace)
        if self.probability:
            self.sigmoids_ = fit_sigmoids(workspace)

    def scores(self, batch: mcframe.Batch) -> np.ndarray:
        return self.probabilities(batch) if self.probability else super().scores(batch)

    def probabilities(self, batch: mcframe.Batch) -> np.ndarray:
        return couple(batch.decisions(self.machines_), self.sigmoids_, self.order_.size)

    def sensitivity(self) -> float:
        return math.inf if self.probability else max(1.0, self.order_.size / 5)


def standing(votes: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """The votes, plus a share of the summed margin that is too small to outweigh half a vote."""
    return votes + totals / (5 * (np.abs(totals) + 1))


@mcframe.compiled
def _tally(first: np.ndarray, second: np.ndarray, margins: np.ndarray, n_classes: int) -> tuple[np.ndarray, np.ndarray]:
    """The votes and summed margin of each class. A margin of exactly 0 gives half a vote to each side."""
    n_rows = margins.shape[1]
    votes, totals = np.zeros((n_classes, n_rows)), np.zeros((n_classes, n_rows))
    for pair in range(first.size):
        margin = margins[pair]
        for seat, side in ((first[pair], 1.0), (second[pair], -1.0)):
            seat_votes, seat_totals = votes[seat], totals[seat]
            for row in range(n_rows):
                lead = side * margin[row]
                seat_votes[row] += 1.0 if lead > 0 else 0.5 if lead == 0 else 0.0
                seat_totals[row] += lead
    return votes, totals
