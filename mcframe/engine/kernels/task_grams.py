"""The Gram matrices of a set of binary machines, each among its own rows of one training set."""

from collections.abc import Callable
from typing import TypeVar

from mcframe.engine.kernels.compiled.loops import GramSource
from mcframe.engine.kernels.gram import Gram
from mcframe.engine.kernels.matrix import KernelMatrix
from mcframe.engine.kernels.routes import route_of, values_of
from mcframe.engine.kernels.stores import PairStore
from mcframe.engine.kernels.values import TiledValues
from mcframe.runtime.arrays import Array, Precision
from mcframe.runtime.cancellation import raise_if_cancelled
from mcframe.runtime.threads import parallel_map

Outcome = TypeVar("Outcome")
#: Smaller machines spend their time in Python, where a second thread only competes for the GIL.
_THREADED_FROM_ROWS = 300


class TaskGrams:
    """Gives each machine its `Gram`, from the store that suits them all. Nothing is computed until it is asked for.

    ``pairs`` holds the two classes of each machine, if all are pair machines and the rows are fitted only once.
    """

    def __init__(self, matrix: KernelMatrix, class_starts: Array, pairs: Array | None) -> None:
        self.matrix, self._class_starts = matrix, class_starts
        computed = not matrix.evaluator.kernel.precomputed and route_of(matrix) != "on demand"
        by_pairs = pairs is not None and computed and matrix.rows.stored is None
        self._pairs = pairs if by_pairs and PairStore.suits(matrix, class_starts) else None
        self._whole: TiledValues | None = None
        self._pair_store: PairStore | None = None

    @property
    def _values(self) -> TiledValues:
        self._whole = self._whole or values_of(self.matrix)
        return self._whole

    def prepare(self) -> TiledValues | PairStore:
        """Compute whatever is stored for all the machines. Call it before several threads need the values."""
        if self._pairs is None:
            return self._values
        self._pair_store = self._pair_store or PairStore(self.matrix, self._class_starts)
        return self._pair_store

    def whole(self) -> Gram:
        """Return the Gram matrix of all the training rows."""
        return Gram(self._values)

    def source(self, dtype: Precision) -> GramSource | None:
        """Return the whole matrix for compiled code, or None if its values need Python."""
        return None if self._pairs is not None else self._values.gram_source(dtype)

    def map(self, function: Callable[[int, Gram], Outcome], machines: Array, rows: list[Array]) -> list[Outcome]:
        """Call a function with each position in ``machines``, and the Gram matrix of that machine's ``rows``."""
        store, pairs = self.prepare(), self._pairs

        def call(position: int) -> Outcome:
            if isinstance(store, TiledValues):
                return function(position, Gram(store, rows[position]))
            assert pairs is not None
            with store.pair(*pairs[machines[position]]) as values:
                return function(position, Gram(values, rows[position]))

        return map_machines(call, [own.size for own in rows])


def map_machines(function: Callable[[int], Outcome], sizes: list[int]) -> list[Outcome]:
    """Call a function with the position of each machine of these sizes: on several threads, if they are large."""
    if sum(sizes) >= _THREADED_FROM_ROWS * len(sizes):
        # The largest go first, so that no thread is left alone with one at the end.
        order = sorted(range(len(sizes)), key=lambda position: -sizes[position])
        by_position = dict(zip(order, parallel_map(function, order), strict=True))
        return [by_position[position] for position in range(len(sizes))]
    outcomes = []
    for position in range(len(sizes)):
        raise_if_cancelled()
        outcomes.append(function(position))
    return outcomes
