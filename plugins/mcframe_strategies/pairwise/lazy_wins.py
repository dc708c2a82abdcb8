"""Max Wins from few matches: Park and Fürnkranz's QWeighted, extended to ties."""

from typing import Any

import numpy as np

import mcframe
from mcframe.calibration import CalibratedPairwise
from mcframe_strategies.pairwise.max_wins import TieRule

_NOBODY = np.int32(2**31 - 1)


class LazyWins(TieRule, CalibratedPairwise):
    """Exactly the answer of max-wins, from about 1.5 N matches per row.

    A class with the fewest losses plays next. It ends when all such classes have played everyone.
    """

    unbeaten_wins = True

    def __init__(self, probability: bool = False, ties: str = "margin") -> None:
        self.probability = probability
        self.ties = ties

    def decide(self, matches: mcframe.Matches) -> np.ndarray:
        """The score of a class is the votes that it could still reach, which for a leader are its own."""
        n = matches.n_classes
        played = np.tile(np.eye(n, dtype=bool), (matches.n_rows, 1, 1))
        unplayed, half_losses = np.full((matches.n_rows, n), n - 1, np.int32), np.zeros((matches.n_rows, n), np.int32)
        due = np.zeros((3, matches.n_rows), np.int64)
        due[0], due[2] = np.arange(matches.n_rows), 1
        while due.size:
            due = _advance(matches.play(due[1], due[2], due[0]), due, played, unplayed, half_losses)
        return self.with_ties_broken(n - 1 - half_losses / 2, _tied_totals(matches, half_losses, self.most_counted))

    def formula(self) -> tuple[str, dict[str, Any]]:
        return "votes", self.formula_values() | {"ties": self.ties, "sigmoids": None}


def _tied_totals(matches: mcframe.Matches, half_losses: np.ndarray, most: float) -> np.ndarray:
    """Return the summed margins of tied leaders, added in max-wins' order so that even the rounding is the same."""
    leading = half_losses == half_losses.min(axis=1, keepdims=True)
    rows, positions = np.nonzero(leading & (leading.sum(axis=1, keepdims=True) > 1))
    totals, others = np.zeros(half_losses.shape), np.arange(matches.n_classes - 1)
    if rows.size:
        opponents = others + (others >= positions[:, None])
        margins = matches.play(np.broadcast_to(positions[:, None], opponents.shape), opponents, rows)
        totals[rows, positions] = np.minimum(margins, most).cumsum(axis=1)[:, -1]
    return totals


@mcframe.compiled
def _advance(
    margins: np.ndarray, last: np.ndarray, played: np.ndarray, unplayed: np.ndarray, half_losses: np.ndarray
) -> np.ndarray:
    """Record a round, and return the next. A round has three rows: each match's row of the batch, and its two sides."""
    n, size = unplayed.shape[1], 0
    coming = np.empty((3, len(unplayed) * n), np.int64)
    for k in range(margins.size):
        row, a, b = last[0, k], last[1, k], last[2, k]
        played[row, a, b] = played[row, b, a] = True
        unplayed[row, a] -= 1
        unplayed[row, b] -= 1
        half_losses[row, a] += (margins[k] < 0) + (margins[k] <= 0)
        half_losses[row, b] += (margins[k] > 0) + (margins[k] >= 0)
        if k + 1 < margins.size and last[0, k + 1] == row:
            continue
        # At first an unbeaten class meets each newcomer in turn. That is what the search below would find.
        winner = a if margins[k] > 0 else b
        if b + 1 < n and unplayed[row, b + 1] == n - 1 and half_losses[row, winner] == 0:
            coming[0, size], coming[1, size], coming[2, size] = row, winner, b + 1
            size += 1
            continue
        # Losses and position make one number, so that each search is a minimum, which vectorises.
        fewest = next_up = opponent = _NOBODY
        for position in range(n):
            rank = np.int32(half_losses[row, position] * n + position)
            fewest, next_up = min(fewest, rank), min(next_up, rank if unplayed[row, position] else _NOBODY)
        if next_up // n > fewest // n:
            continue
        a = next_up % n
        for position in range(n):  # The opponent is the likeliest to beat it, or else the one that most needs beating.
            rank = np.int32(half_losses[row, position] * n + position)
            opponent = min(opponent, _NOBODY if played[row, a, position] else rank)
        # A class that alone is unbeaten nearly always stays so, and plays all the rest in one round.
        alone = fewest < n and opponent >= n
        for position in range(n) if alone else range(opponent % n, opponent % n + 1):
            if not played[row, a, position]:
                coming[0, size], coming[1, size], coming[2, size] = row, a, position
                size += 1
    return coming[:, :size].copy()
