"""Max Wins, from Kijsirikul's slides."""

import numpy as np

import mcframe


class MaxWins(mcframe.PairwiseStrategy):
    """Every pair of classes votes; a tie goes to the larger summed margin."""

    unbeaten_wins = True

    def decide(self, matches: mcframe.Matches) -> np.ndarray:
        first, second, margins = matches.play_all()
        votes, totals = _tally(first, second, np.ascontiguousarray(margins), matches.n_classes)
        return standing(votes, totals).T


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
