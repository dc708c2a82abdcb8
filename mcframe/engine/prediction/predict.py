"""Predicting many rows with a strategy, in blocks, so that it takes flat memory and every thread.

A row's class is that of double precision, and is the same alone as in any batch: a `PrecisionGuard` finds the rows
that rounding could decide, and they are predicted again more carefully.
"""

from collections.abc import Callable, Sequence

import numpy as np
from scipy import sparse

from mcframe.engine.prediction.batch import Batch
from mcframe.engine.prediction.evaluation import Cost, CostCounter
from mcframe.engine.prediction.guard import PrecisionGuard
from mcframe.engine.prediction.linear import linear_route_of
from mcframe.engine.prediction.machines import Joined, KernelMachines, LinearMachines, Machines
from mcframe.engine.prediction.routes import routes_of
from mcframe.plugin.strategy import MulticlassStrategy, PairwiseStrategy
from mcframe.runtime.arrays import Array, Rows
from mcframe.runtime.errors import InputError
from mcframe.runtime.threads import parallel_map, raise_if_cancelled

#: The most numbers that one block holds at a time.
_BLOCK_CELLS = 2**22
_MOST_ROWS = 2048
#: Under this many rows, preparing for single precision costs more than it saves.
_SINGLE_FROM_ROWS = 64
#: Takes some rows, and a guard to tell of their errors unless there is only one. It gives one row of values for each.
_Method = Callable[[Rows, PrecisionGuard | None], Array]


def block_rows(machines: Sequence[Machines], n_features: int) -> int:
    """Return how many rows to predict at a time with these machines."""
    vectors = [one.vectors for one in machines if isinstance(one, KernelMachines)]
    n_vectors, is_dense = sum(own.shape[0] for own in vectors), not any(map(sparse.issparse, vectors))
    n_machines = sum(map(len, machines))
    if machines and all(isinstance(one, LinearMachines) for one in machines):
        # Their work on a row is so slight that a block's fixed cost shows. Rows this wide are sparse.
        return max(32, 2**19 // (n_machines + min(n_features, 256)))
    cells = max(1, n_vectors, n_machines, n_features if is_dense else 1)
    return min(max(_BLOCK_CELLS // cells, 32), 512 if n_vectors > 1024 else _MOST_ROWS * (1 + (cells < 512)))


def lazy_block_rows(n_rows: int, n_classes: int) -> int:
    """Return the block size for a rule that plays few matches. It needs little memory, and gains from many rows."""
    return min(_MOST_ROWS, 2**26 // n_classes**2, -(-n_rows // 2))


def over_blocks(function: Callable[[Rows], Array], X: Rows, size: int) -> Array:
    """Apply a function to so many rows at a time, on the idle threads, and join the results."""
    if X.shape[0] <= size:
        return function(X)
    return np.concatenate(parallel_map(lambda i: function(X[i : i + size]), range(0, X.shape[0], size)))


def best_classes(
    strategies: Sequence[MulticlassStrategy], X: Rows, n_classes: int, size: int, single: bool, joined: Joined | None
) -> Array:
    """Return the class that each strategy (a column) gives each row. Machines that they share are evaluated once.

    ``single`` says that single precision would save time, and ``joined`` holds the strategies' machines as one set.
    """

    def decide(block: Rows, guard: PrecisionGuard | None) -> Array:
        # A row that goes alone must be summed as it is without the other strategies.
        batch = Batch(block, guard, shared=len(strategies) > 1, joined=joined if guard else None)
        out = np.empty((batch.n_rows, len(strategies)), np.int32)
        for column, strategy in enumerate(strategies):
            values = _checked_scores(strategy, batch, n_classes)
            out[:, column] = guard.best_classes(values, strategy.sensitivity()) if guard else values.argmax(axis=1)
        return out

    single = single and X.shape[0] >= _SINGLE_FROM_ROWS and all(one.sensitivity() < np.inf for one in strategies)
    return _until_sure(decide, X, size, single)


def scores(strategy: MulticlassStrategy, X: Rows, n_classes: int, size: int) -> Array:
    """Return the strategy's scores in double precision. The highest is at the class that `best_classes` gives."""
    return _class_values(lambda batch: _checked_scores(strategy, batch, n_classes), X, size, strategy.sensitivity())


def probabilities(strategy: MulticlassStrategy, X: Rows, size: int) -> Array:
    """Return the strategy's probabilities in double precision."""
    return _class_values(strategy.probabilities, X, size, np.inf)


def decisions(machines: Machines, X: Rows, size: int) -> Array:
    """Return the decision values of all the machines in double precision, as rows × machines."""
    return over_blocks(lambda block: Batch(block).decisions(machines), X, size)


def cost(strategy: MulticlassStrategy, X: Rows, size: int) -> Cost:
    """Predict the rows, and count the machines and kernel values that it takes."""

    def totals(block: Rows) -> Array:
        counter = CostCounter(block.shape[0])
        strategy.scores(Batch(block, counter=counter))
        return np.array([counter.totals()])

    machines, kernel_values = over_blocks(totals, X, size).sum(axis=0) / X.shape[0]
    return Cost(float(machines), float(kernel_values))


def evaluates_lazily(rule: PairwiseStrategy) -> bool:
    """Say whether a rule plays under half the matches, by a route that computes only those matches' kernel values."""
    machines = getattr(rule, "machines_", None)
    if not (isinstance(machines, KernelMachines) and type(rule).scores is PairwiseStrategy.scores):
        return False
    if linear_route_of(machines) or not (routes_of(machines).by_panels and machines.vectors.shape[0]):
        return False
    row = machines.vectors[:1] + routes_of(machines).transform.centre
    return cost(rule, row, 1).machines_per_row < len(machines) / 2


def _checked_scores(strategy: MulticlassStrategy, batch: Batch, n_classes: int) -> Array:
    """Return a strategy's scores, and refuse them unless they are one number for each row and class."""
    values = np.asarray(strategy.scores(batch))
    if values.shape != (batch.n_rows, n_classes) or np.isnan(values).any():
        raise InputError(
            f"The strategy {strategy!r} must give {batch.n_rows} × {n_classes} scores with no NaN, "
            f"and gave shape {values.shape}{' with NaN' if np.isnan(values).any() else ''}."
        )
    return values


def _class_values(method: Callable[[Batch], Array], X: Rows, size: int, sensitivity: float) -> Array:
    def evaluate(block: Rows, guard: PrecisionGuard | None) -> Array:
        values = np.array(method(Batch(block, guard)), dtype=float)
        if guard:
            guard.best_classes(values, sensitivity)
        return values

    return _until_sure(evaluate, X, size, single=False)


def _until_sure(method: _Method, X: Rows, size: int, single: bool) -> Array:
    """Apply a method to all the rows, and again to those in doubt: after single precision in double, and then alone."""
    if X.shape[0] == 1:
        return method(X, None)

    def guarded(start: int) -> tuple[Array, Array]:
        block = X[start : start + size]
        guard = PrecisionGuard(block.shape[0], single)
        return method(block, guard), start + guard.doubtful.nonzero()[0]

    if X.shape[0] <= size:
        values, doubtful = guarded(0)
    else:
        values, doubtful = map(np.concatenate, zip(*parallel_map(guarded, range(0, X.shape[0], size)), strict=True))
    if single:
        half = max(32, min(size, -(-doubtful.size // 2)))
        for start in range(0, doubtful.size, 16 * size):  # So many at a time, to keep the copy small.
            rows = doubtful[start : start + 16 * size]
            values[rows] = _until_sure(method, X[rows], half, single=False)
        return values
    for row in doubtful:
        raise_if_cancelled()
        values[row] = method(X[row : row + 1], None)[0]
    return values
