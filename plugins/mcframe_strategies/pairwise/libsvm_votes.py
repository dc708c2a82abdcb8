"""Max Wins as LIBSVM plays it, for models that must answer as ``svm-predict`` or scikit-learn's ``SVC`` do."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

import mcframe
from mcframe.calibration import OptionalProbabilities, fit_sigmoids
from mcframe_strategies.pairwise.max_wins import votes_with_tiebreak

#: LIBSVM keeps the probability of a match this far from 0 and 1.
_LEAST_CHANCE = 1e-7
#: It ends its coupling at this error divided by the classes, or else after so many sweeps or one a class.
_COUPLING_TOL, _MOST_SWEEPS = 0.005, 100


class LibsvmVotes(OptionalProbabilities, mcframe.PairwiseStrategy):
    """LIBSVM's max-wins: a tie goes to the first class in the order, or with break_ties to the larger summed margin.

    The votes decide even with ``probability``, so the likeliest class is not always the prediction. The sigmoids are
    fitted without the rows' weights.
    """

    unbeaten_wins = True

    def __init__(self, order: Sequence[Any] | None = None, break_ties: bool = False, probability: bool = False) -> None:
        self.order = order
        self.break_ties = break_ties
        self.probability = probability

    def validate(self) -> None:
        super().validate()
        if not isinstance(self.break_ties, bool | np.bool_):
            raise mcframe.InputError(f"break_ties must be True or False, not {self.break_ties!r}.")

    def check_kernel(self, kernel: mcframe.Kernel) -> None:
        if type(kernel).learn is not mcframe.Kernel.learn:
            raise mcframe.UnsupportedError("LIBSVM has no kernel that learns from the labels: use rbf, or max-wins.")

    def training_key(self) -> Hashable:
        return "pairs" if (type(self).fit, type(self).scores) == (LibsvmVotes.fit, LibsvmVotes.scores) else None

    def fit(self, workspace: mcframe.Workspace) -> None:
        super().fit(workspace)
        if self.probability:
            self.sigmoids_ = fit_sigmoids(workspace, weighted=False)

    def scores(self, batch: mcframe.Batch) -> np.ndarray:
        if self.order_.size > 2:
            return super().scores(batch)
        # A margin of exactly 0 is a win for the later class.
        scores = super().scores(batch)
        scores[scores[:, 0] == 0, self.order_[1]] = np.finfo(scores.dtype).tiny
        return scores

    def decide(self, matches: mcframe.Matches) -> np.ndarray:
        first, second, margins = matches.play_all()
        votes, totals = _tally(first, second, np.ascontiguousarray(margins), matches.n_classes, bool(self.break_ties))
        if self.break_ties:
            return votes_with_tiebreak(votes, totals).T
        return votes.T - np.arange(matches.n_classes) / (2 * matches.n_classes)

    def sensitivity(self) -> float:
        return max(1.0, self.order_.size / 5) if self.break_ties or self.order_.size == 2 else 0.0

    def probabilities(self, batch: mcframe.Batch) -> np.ndarray:
        slopes, offsets = self.sigmoids_
        chances = (0.5 + np.tanh((slopes * batch.decisions(self.machines_) + offsets) / 2) / 2).astype(float)
        chances = chances.clip(_LEAST_CHANCE, 1 - _LEAST_CHANCE)
        if self.order_.size == 2:
            return np.hstack([chances, 1 - chances])
        return _couple(np.ascontiguousarray(chances), self.order_.astype(np.int64))

    def formula(self) -> tuple[str, dict[str, Any]]:
        ties, sigmoids = "margin" if self.break_ties else "first", self.sigmoids_ if self.probability else None
        return "votes", {"machines": self.machines_, "order": self.order_, "ties": ties, "sigmoids": sigmoids}


@mcframe.compiled
def _tally(
    first: np.ndarray, second: np.ndarray, margins: np.ndarray, n_classes: int, break_ties: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Count the votes and summed margin of each position.

    A margin of exactly 0 is a vote for the later one in LIBSVM, and for the earlier where scikit-learn breaks ties.
    """
    n_rows = margins.shape[1]
    votes, totals = np.zeros((n_classes, n_rows)), np.zeros((n_classes, n_rows))
    for pair in range(first.size):
        early, late = min(first[pair], second[pair]), max(first[pair], second[pair])
        margin, side = margins[pair], 1.0 if early == first[pair] else -1.0
        for position, sign in ((early, 1.0), (late, -1.0)):
            own_votes, own_totals = votes[position], totals[position]
            for row in range(n_rows):
                own_votes[row] += ((side * margin[row] > 0) | (break_ties & (margin[row] == 0))) == (sign > 0)
                own_totals[row] += sign * side * margin[row]
    return votes, totals


@mcframe.compiled
def _couple(chances: np.ndarray, order: np.ndarray) -> np.ndarray:
    """Minimise pᵀQp as `mcframe.calibration.couple` does, but by Wu, Lin and Weng's sweeps, stopping as LIBSVM does.

    A sweep moves each p in turn to where (Qp) there equals pᵀQp, and scales p to sum to 1 again.
    """
    n = order.size
    out, Q, product = np.empty((len(chances), n)), np.empty((n, n)), np.empty(n)
    for row in range(len(chances)):
        p, pair = out[row], 0
        for i in range(n):
            p[i], Q[i, i] = 1 / n, 0.0
        for i in range(n):
            for j in range(i + 1, n):
                wins, loses = chances[row, pair], 1 - chances[row, pair]
                Q[i, j] = Q[j, i] = -wins * loses
                Q[i, i], Q[j, j], pair = Q[i, i] + loses * loses, Q[j, j] + wins * wins, pair + 1
        for _ in range(max(_MOST_SWEEPS, n)):
            value = worst = 0.0
            for i in range(n):
                product[i] = 0.0
                for j in range(n):
                    product[i] += Q[i, j] * p[j]
                value += p[i] * product[i]
            for i in range(n):
                worst = max(worst, abs(product[i] - value))
            if worst < _COUPLING_TOL / n:
                break
            for i in order:
                change = (value - product[i]) / Q[i, i]
                value = float(value + change * (2 * product[i] + change * Q[i, i])) / float(1 + change) ** 2
                p[i] += change
                for j in range(n):
                    product[j], p[j] = (product[j] + change * Q[i, j]) / (1 + change), p[j] / (1 + change)
    return out
