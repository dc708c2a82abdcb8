"""Max Wins, from Kijsirikul's slides, and the rules for a tie of votes, which other strategies share."""

import math
from collections.abc import Hashable
from typing import Any

import numpy as np

import mcframe
from mcframe.calibration import CalibratedPairwise, couple

_RULES = ("margin", "lost", "first")


class TieRule(mcframe.MulticlassStrategy):
    """Adds the parameter ``ties``.

    A tie goes to the larger summed "margin", to the class whose "lost" matches sum to the least, or to the "first".
    """

    #: The default also serves a subclass whose constructor does not take it.
    ties: str = "margin"

    def validate(self) -> None:
        super().validate()
        if not isinstance(self.ties, str) or self.ties not in _RULES:
            raise mcframe.InputError(f"ties must be one of {', '.join(_RULES)}, not {self.ties!r}.")

    def search_space(self, context: mcframe.SearchContext) -> dict[str, list[str]]:
        # The choice costs no training only where a search runs anyway. "first" is there to match LIBSVM.
        is_free = context.is_searching and "ties" in self.get_params()
        return {"ties": ["margin", "lost"]} if is_free else {}

    @property
    def most_counted(self) -> float:
        """The most that one match adds to a class's total."""
        return 0.0 if self.ties == "lost" else math.inf

    def with_ties_broken(self, votes: np.ndarray, totals: np.ndarray) -> np.ndarray:
        """Return the scores, from the votes and totals of each row and class."""
        return votes_with_tiebreak(votes, -np.arange(votes.shape[1]) if self.ties == "first" else totals)


def votes_with_tiebreak(votes: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """Return the votes, plus a fraction of the totals that is too small to outweigh half a vote."""
    return votes + totals / (5 * (np.abs(totals) + 1))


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
