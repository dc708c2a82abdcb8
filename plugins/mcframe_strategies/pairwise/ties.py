"""The rules for a tie of votes, which max-wins and lazy-wins share."""

import math

import numpy as np

import mcframe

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
