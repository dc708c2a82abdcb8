"""The Adaptive Directed Acyclic Graph, from Kijsirikul's slides."""

from collections.abc import Sequence
from typing import Any

import numpy as np

import mcframe
from mcframe.calibration import CalibratedPairwise


class ADAG(CalibratedPairwise):
    """A knock-out, first against last: N − 1 matches per row, at most ⌈log₂ N⌉ for any one class."""

    unbeaten_wins = True

    def __init__(self, order: Sequence[Any] | None = None, probability: bool = False) -> None:
        self.order = order
        self.probability = probability

    def decide(self, matches: mcframe.Matches) -> np.ndarray:
        """The score of a class is the number of rounds that it survived."""
        rounds = (matches.n_classes - 1).bit_length()
        survived = np.full((matches.n_rows, matches.n_classes), rounds, np.int32)
        field = np.tile(np.arange(matches.n_classes), (matches.n_rows, 1))
        for played in range(rounds):
            # The field shrinks to a power of two at once, so every bye falls in the first round, to the
            # middle of the list. The slides' formula for the expected accuracy holds only then.
            going_on = 2 ** (rounds - played - 1)
            first, last = field[:, : field.shape[1] - going_on], field[:, : going_on - 1 : -1]
            field = _knock_out(matches.play(first, last), field, survived, played)
        return survived

    def formula(self) -> tuple[str, dict[str, Any]]:
        return "adag", self.formula_values()


@mcframe.compiled
def _knock_out(margins: np.ndarray, field: np.ndarray, survived: np.ndarray, played: int) -> np.ndarray:
    """Return the next round's field: the winners, and then those who had a bye."""
    size, games = field.shape[1], margins.shape[1]
    going_on = field[:, : size - games].copy()
    for row in range(len(field)):
        for game in range(games):
            first, last = field[row, game], field[row, size - 1 - game]
            going_on[row, game] = winner = last + (margins[row, game] >= 0) * (first - last)
            survived[row, first + last - winner] = played
    return going_on
