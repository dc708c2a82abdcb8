"""The Decision Directed Acyclic Graph, from Kijsirikul's slides."""

from collections.abc import Sequence
from typing import Any

import numpy as np

import mcframe
from mcframe.calibration import CalibratedPairwise


class DDAG(CalibratedPairwise):
    """The first class of a list plays the last, and the loser leaves: N − 1 matches per row."""

    unbeaten_wins = True

    def __init__(self, order: Sequence[Any] | None = None, probability: bool = False) -> None:
        self.order = order
        self.probability = probability

    def decide(self, matches: mcframe.Matches) -> np.ndarray:
        """The score of a class is the number of rounds that it stayed on the list."""
        rounds = matches.n_classes - 1
        survived = np.full((matches.n_rows, matches.n_classes), rounds, np.int32)
        first, last = np.zeros(matches.n_rows, np.int64), np.full(matches.n_rows, rounds, np.int64)
        for played in range(rounds):
            _drop_losers(matches.play(first, last), first, last, survived, played)
        return survived

    def formula(self) -> tuple[str, dict[str, Any]]:
        return "ddag", self.formula_values()


@mcframe.compiled
def _drop_losers(margins: np.ndarray, first: np.ndarray, last: np.ndarray, survived: np.ndarray, played: int) -> None:
    for row in range(margins.size):
        first_wins = np.int64(margins[row] >= 0)  # A number and not a branch, which could not be predicted.
        survived[row, first[row] + first_wins * (last[row] - first[row])] = played
        first[row] += 1 - first_wins
        last[row] -= first_wins
