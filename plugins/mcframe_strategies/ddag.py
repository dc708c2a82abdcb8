"""The Decision Directed Acyclic Graph, from Kijsirikul's slides."""

from collections.abc import Sequence
from typing import Any

import numpy as np

import mcframe
from mcframe_strategies.calibration import FewMatches


class DDAG(FewMatches):
    """The first class of a list plays the last, and the loser leaves: N − 1 matches a row."""

    def __init__(self, order: Sequence[Any] | None = None, probability: bool = False) -> None:
        self.order = order
        self.probability = probability

    def decide(self, matches: mcframe.Matches) -> np.ndarray:
        """The score of a class is the number of rounds that it stayed on the list."""
        rounds, rows = matches.n_classes - 1, np.arange(matches.n_rows)
        survived = np.full((matches.n_rows, matches.n_classes), rounds, np.int32)
        first, last = np.zeros_like(rows), np.full_like(rows, rounds)
        for played in range(rounds):
            first_wins = matches.play(first, last) >= 0
            survived[rows, np.where(first_wins, last, first)] = played
            first, last = first + ~first_wins, last - first_wins
        return survived
