from collections.abc import Sequence
from typing import Any

import numpy as np

import mcframe


class Swiss(mcframe.PairwiseStrategy):
    """A Swiss tournament: in each of ⌈log₂ N⌉ rounds, neighbours in the standings play."""

    # Each round halves the unbeaten classes, so at most one is left.
    unbeaten_wins = True

    def __init__(self, order: Sequence[Any] | None = None) -> None:
        self.order = order

    def decide(self, matches: mcframe.Matches) -> np.ndarray:
        n, rows = matches.n_classes, np.arange(matches.n_rows)[:, None]
        wins, leads = np.zeros((2, matches.n_rows, n))
        for _ in range((n - 1).bit_length()):
            standings = np.argsort(-wins, axis=1, kind="stable")
            first, second = standings[:, 0 : n - 1 : 2], standings[:, 1::2]
            margins = matches.play(first, second)
            wins[rows, np.where(margins >= 0, first, second)] += 1
            leads[rows, first] += margins
            leads[rows, second] -= margins
            if n % 2:  # The last class has a bye, which counts as a win.
                wins[rows, standings[:, -1:]] += 1
        return wins + np.tanh(leads) / 4  # Margins rank the classes with equal wins.
