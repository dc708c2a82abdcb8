"""The matches of a pairwise rule: evaluated as it asks for them, and listed in order for one row."""

from __future__ import annotations

import functools
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np

from mcframe.engine.prediction.evaluation import Evaluation
from mcframe.plugin.strategy import PairwiseStrategy
from mcframe.runtime.arrays import Array
from mcframe.runtime.errors import InputError
from mcframe.runtime.jit import compiled


@functools.lru_cache(maxsize=8)
def pairs_of(n_classes: int) -> tuple[Array, Array]:
    """Return the two classes of each pair machine: (0, 1), (0, 2), …, (1, 2), …"""
    first, second = map(np.ascontiguousarray, np.triu_indices(n_classes, 1))
    return first, second


class Matches(ABC):
    """The matches of a batch of rows. A rule knows each class by its position in the class order."""

    n_rows: int
    n_classes: int

    @staticmethod
    def from_table(margins: Array, orders: Array | None = None) -> Matches:
        """Return matches whose outcomes are known: ``margins[row, i, j]`` is above zero if i beats j.

        With ``orders``, one permutation of the classes in each of its rows, every row of the table is
        replayed under every order: all rows under the first order, then all under the second, and so on.
        """
        return _TableMatches(margins, np.arange(margins.shape[1])[None] if orders is None else orders)

    def play(self, first: Array | int, second: Array | int, rows: Array | None = None) -> Array:
        """Play a match for each row, or for each of ``rows``. The margin is above zero where ``first`` wins.

        Each side is one position for all those rows, or an array of one position per row. Two arrays of shape
        (rows, k) play k matches per row at once, which is much faster than k calls.
        """
        rows = self._every_row if rows is None else np.ascontiguousarray(rows, dtype=np.int64)
        if np.ndim(first) == 2 and np.shape(first) == np.shape(second):
            shape = np.shape(first)
            return self.play(np.ravel(first), np.ravel(second), np.repeat(rows, shape[1])).reshape(shape)
        first, second = _spread(first, rows.size), _spread(second, rows.size)
        if not (first.shape == second.shape == rows.shape and _valid(first, second, rows, self.n_classes, self.n_rows)):
            raise InputError(
                f"A match needs two different positions from 0 to {self.n_classes - 1} for each row played, "
                f"and rows from 0 to {self.n_rows - 1}."
            )
        return self._play(first, second, rows)

    def play_all(self) -> tuple[Array, Array, Array]:
        """Play every pair once: the ``first`` and ``second`` positions, and margins with one row per pair."""
        first, second = pairs_of(self.n_classes)
        shape = (self.n_rows, first.size)
        return first, second, self.play(np.broadcast_to(first, shape), np.broadcast_to(second, shape)).T

    @functools.cached_property
    def _every_row(self) -> Array:
        return np.arange(self.n_rows)

    @abstractmethod
    def _play(self, first: Array, second: Array, rows: Array) -> Array: ...


def _spread(positions: Array | int, size: int) -> Array:
    return np.ascontiguousarray(positions, np.int64) if np.ndim(positions) else np.full(size, positions, np.int64)


@compiled
def _valid(first: Array, second: Array, rows: Array, n_classes: int, n_rows: int) -> bool:
    valid = True
    for k in range(rows.size):
        a, b, row = first[k], second[k], rows[k]
        valid &= (a != b) & (a >= 0) & (b >= 0) & (row >= 0) & (a < n_classes) & (b < n_classes) & (row < n_rows)
    return valid


class _TableMatches(Matches):
    def __init__(self, margins: Array, orders: Array) -> None:
        self._margins = np.ascontiguousarray(margins, dtype=float)
        self._orders = np.ascontiguousarray(orders, dtype=np.int64)
        self.n_rows, self.n_classes = len(margins) * len(orders), margins.shape[1]
        positions = np.arange(self.n_classes)
        square = margins.shape[1:] == (self.n_classes,) * 2 and self._orders.shape[1:] == positions.shape
        if not square or (np.sort(self._orders, axis=1) != positions).any():
            raise InputError("A table needs a square of margins for each row, and orders that list each class once.")

    def _play(self, first: Array, second: Array, rows: Array) -> Array:
        return _look_up(self._margins, self._orders, first, second, rows)


@compiled
def _look_up(margins: Array, orders: Array, first: Array, second: Array, rows: Array) -> Array:
    out = np.empty(rows.size)
    size = np.uint32(margins.shape[0])
    for k in range(rows.size):  # Unsigned indices spare the test for a negative one, which would halve the speed.
        number = np.uint32(rows[k])
        order = np.uint32(number // size)
        a, b = np.uint64(orders[order, np.uint64(first[k])]), np.uint64(orders[order, np.uint64(second[k])])
        out[k] = margins[np.uint32(number - order * size), a, b]
    return out


class LiveMatches(Matches):
    """Matches that trained pair machines decide. Only the machines that a rule asks for are evaluated."""

    def __init__(self, evaluation: Evaluation, order: Array, unbeaten_wins: bool, copying: bool) -> None:
        n, order = order.size, np.ascontiguousarray(order, dtype=np.int64)
        # Compiled code indexes by these without checking.
        if len(evaluation.machines) != n * (n - 1) // 2 or sorted(order.tolist()) != list(range(n)):
            raise InputError("Matches need the machines of train_pairs, and an order that lists each class once.")
        self._evaluation, self._order, self._unbeaten_wins, self._copying = evaluation, order, unbeaten_wins, copying
        self.n_rows, self.n_classes = evaluation.X.shape[0], n

    def play_all(self) -> tuple[Array, Array, Array]:
        evaluation, (first, second) = self._evaluation, pairs_of(self.n_classes)
        margins = evaluation.all()
        if evaluation.guard and evaluation.bounds:
            evaluation.guard.check_all_matches(evaluation.bounds, (first, second), margins, self._unbeaten_wins)
        position = self._order.argsort()
        return position[first], position[second], margins.copy() if self._copying else margins

    def _play(self, first: Array, second: Array, rows: Array) -> Array:
        machines, signs = _machines_of(self._order, first, second)
        return signs * self._evaluation.at(rows, machines)


@compiled
def _machines_of(order: Array, first: Array, second: Array) -> tuple[Array, Array]:
    """Return the machine of each match, and −1 where the first side is that machine's negative class, or else +1."""
    machines, signs = np.empty(first.size, np.int64), np.empty(first.size)
    for k in range(first.size):
        a, b = order[first[k]], order[second[k]]
        low, high = min(a, b), max(a, b)
        machines[k], signs[k] = low * (2 * order.size - low - 1) // 2 + high - low - 1, 1.0 if a < b else -1.0
    return machines, signs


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
