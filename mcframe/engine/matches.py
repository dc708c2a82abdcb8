"""Matches between pairs of classes, evaluated when a pairwise rule asks for them."""

from __future__ import annotations

import functools
from abc import ABC, abstractmethod
from typing import TYPE_CHECKING

import numpy as np

from mcframe.arrays import Array
from mcframe.engine.jit import compiled
from mcframe.engine.machines import KernelMachines, Machines
from mcframe.errors import InputError

if TYPE_CHECKING:
    from mcframe.engine.batch import Batch

#: With fewer rows, too few of them ask for the same machine to fill a panel.
_SHARED_PANELS_FROM_ROWS = 48


@functools.lru_cache(maxsize=8)
def pairs_of(n_classes: int) -> tuple[Array, Array]:
    """The two classes of each pair machine: (0, 1), (0, 2), …, (1, 2), …"""
    first, second = np.triu_indices(n_classes, 1)
    return first, second


class Matches(ABC):
    """The matches of a batch of rows. A rule knows each class by its seat, its place in the class order."""

    n_rows: int
    n_classes: int

    @staticmethod
    def from_table(margins: Array, orders: Array | None = None) -> Matches:
        """Matches whose outcomes are known: ``margins[row, i, j]`` is above zero if i beats j.

        With ``orders``, one permutation of the classes in each of its rows, every row of the table is
        replayed under every order: all rows under the first order, then all under the second, and so on.
        """
        return _TableMatches(margins, np.arange(margins.shape[1])[None] if orders is None else orders)

    def play(self, first: Array | int, second: Array | int, rows: Array | None = None) -> Array:
        """Play a match for each row, or for each of ``rows``. The margin is above zero where ``first`` wins.

        Each side is one seat for all those rows, or an array of one seat a row. Two arrays of shape
        (rows, k) play k matches a row at once, which is much faster than k calls.
        """
        rows = self._every_row if rows is None else np.ascontiguousarray(rows, dtype=np.int64)
        if np.ndim(first) == 2 and np.shape(first) == np.shape(second):
            shape = np.shape(first)
            return self.play(np.ravel(first), np.ravel(second), np.repeat(rows, shape[1])).reshape(shape)
        first, second = _spread(first, rows.size), _spread(second, rows.size)
        if not (first.shape == second.shape == rows.shape and _valid(first, second, rows, self.n_classes, self.n_rows)):
            raise InputError(
                f"A match needs two different seats from 0 to {self.n_classes - 1} for each row played, "
                f"and rows from 0 to {self.n_rows - 1}."
            )
        return self._play(first, second, rows)

    def play_all(self) -> tuple[Array, Array, Array]:
        """Play every pair once: the ``first`` and ``second`` seats, and margins with one row a pair."""
        first, second = pairs_of(self.n_classes)
        shape = (self.n_rows, first.size)
        return first, second, self.play(np.broadcast_to(first, shape), np.broadcast_to(second, shape)).T

    @functools.cached_property
    def _every_row(self) -> Array:
        return np.arange(self.n_rows)

    @abstractmethod
    def _play(self, first: Array, second: Array, rows: Array) -> Array: ...


def _spread(seats: Array | int, size: int) -> Array:
    return np.full(size, seats, np.int64) if np.ndim(seats) == 0 else np.ascontiguousarray(seats, dtype=np.int64)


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
        seats = np.arange(self.n_classes)
        square = margins.shape[1:] == (self.n_classes,) * 2 and self._orders.shape[1:] == seats.shape
        if not square or (np.sort(self._orders, axis=1) != seats).any():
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
    """Matches decided by trained pair machines.

    Only the machines asked for are summed. With few features and many rows, only their own kernel
    values are computed too. Otherwise all come from one matrix product, which beats picking them out.
    """

    def __init__(self, batch: Batch, machines: Machines, order: Array, unbeaten_wins: bool) -> None:
        # Compiled code indexes by these without checking.
        n, order = order.size, np.ascontiguousarray(order, dtype=np.int64)
        classes = machines.starts.size - 1 if isinstance(machines, KernelMachines) else n
        if len(machines) != n * (n - 1) // 2 or classes != n or sorted(order.tolist()) != list(range(n)):
            raise InputError("Matches need the machines of train_pairs, and an order that lists each class once.")
        self._batch, self._machines, self._order = batch, machines, order
        self.n_rows, self.n_classes, self._unbeaten_wins = batch.n_rows, order.size, unbeaten_wins

    def play_all(self) -> tuple[Array, Array, Array]:
        margins = self._batch.decisions(self._machines).T
        first, second = pairs_of(self.n_classes)
        if self._batch._guard:
            self._batch._guard.check_all_matches(self._machines, (first, second), margins, self._unbeaten_wins)
        seat = np.argsort(self._order)
        return seat[first], seat[second], margins

    @functools.cached_property
    def _kernel_values(self) -> Array:
        assert isinstance(self._machines, KernelMachines)
        return self._machines.kernel_values(*self._batch._place(self._machines))

    @functools.cached_property
    def _operand(self) -> Array:
        assert isinstance(self._machines, KernelMachines)
        return self._machines.evaluator.left(*self._batch._place(self._machines))

    def _play(self, first: Array, second: Array, rows: Array) -> Array:
        batch, machines = self._batch, self._machines
        low, high, pair, sign = _arrange(self._order, first, second)
        batch._visit(machines, rows, pair)
        if machines in batch._decisions:
            margins = batch._decisions[machines][pair, rows]
        elif isinstance(machines, KernelMachines) and machines.by_panels and self.n_rows >= _SHARED_PANELS_FROM_ROWS:
            margins = batch._checked(machines, machines.asked(self._operand, rows, pair))
        elif isinstance(machines, KernelMachines):
            values = self._kernel_values
            sums = _pair_sums(values, machines.against(values.dtype.type), machines.starts, low, high, rows)
            margins = batch._checked(machines, sums + machines.biases[pair])
        else:
            margins = np.empty(rows.size)
            for number in np.unique(pair):
                playing = pair == number
                margins[playing] = np.ravel(machines.machines[number].decision_function(batch.X[rows[playing]]))
            batch._checked(machines, margins)
        if batch._guard:
            batch._guard.check_matches(machines, pair, rows, margins.astype(float, copy=False))
        return sign * margins


@compiled
def _arrange(order: Array, first: Array, second: Array) -> tuple[Array, Array, Array, Array]:
    """For each match: its lower and higher class, its machine, and −1 where the higher class is first."""
    out = np.empty((4, first.size), np.int64)
    for k in range(first.size):
        a, b = order[first[k]], order[second[k]]
        low, high = min(a, b), max(a, b)
        out[0, k], out[1, k], out[3, k] = low, high, 1 if a < b else -1
        out[2, k] = low * (2 * order.size - low - 1) // 2 + high - low - 1
    return out[0], out[1], out[2], out[3]


@compiled
def _pair_sums(values: Array, against: Array, starts: Array, low: Array, high: Array, rows: Array) -> Array:
    out = np.zeros(rows.size)
    for k in range(rows.size):
        for own, other in ((low[k], high[k]), (high[k], low[k])):
            kernel = values[rows[k], starts[own] : starts[own + 1]]
            weights = against[other, starts[own] : starts[own + 1]]
            total = values.dtype.type(0)
            for t in range(kernel.size):
                total += kernel[t] * weights[t]
            out[k] += total
    return out
