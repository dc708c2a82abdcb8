"""The matches that a pairwise rule plays for one row, in order."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mcframe.engine.prediction.matches import Matches
from mcframe.plugin.strategy import PairwiseStrategy
from mcframe.runtime.arrays import Array


@dataclass(frozen=True)
class Match:
    """One match between two labels. The margin is above zero where ``first`` wins."""

    first: Any
    second: Any
    margin: float
    winner: Any


class _Recorder(Matches):
    def __init__(self, margins: Array) -> None:
        self.n_rows, self.n_classes, self.margins = 1, len(margins), margins
        self.played: dict[frozenset[int], tuple[int, int]] = {}

    def _play(self, first: Array, second: Array, rows: Array) -> Array:
        for sides in zip(first.tolist(), second.tolist(), strict=True):
            self.played.setdefault(frozenset(sides), sides)
        return self.margins[first, second]


def history(rule: PairwiseStrategy, margins: Array, order: Array, classes: list[Any]) -> list[Match]:
    """List the matches that the rule asks for, given the square of margins and the class order."""
    recorder = _Recorder(margins[np.ix_(order, order)])
    if order.size == 2:  # The one machine decides, as it does in predicting.
        recorder.play(0, 1)
    else:
        rule.decide(recorder)
    pairs = [(order[a], order[b]) for a, b in recorder.played.values()]
    return [
        Match(classes[a], classes[b], float(margins[a, b]), classes[a if margins[a, b] >= 0 else b]) for a, b in pairs
    ]
