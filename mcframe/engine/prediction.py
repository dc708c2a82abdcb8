"""Predicting many rows: in blocks, on several threads, and in single precision where that is safe."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from mcframe.arrays import Array, Rows
from mcframe.engine.batch import Batch
from mcframe.engine.guard import PrecisionGuard
from mcframe.engine.machines import KernelMachines, Machines
from mcframe.engine.threads import checkpoint, parallel_map
from mcframe.errors import InputError
from mcframe.interfaces.strategy import MulticlassStrategy, PairwiseStrategy

#: The most numbers that one block holds at a time.
_BLOCK_CELLS = 2**22
#: The rows of a block for a rule that plays few matches.
_FEW_MATCHES_ROWS = 2048
#: Under this many rows, preparing for single precision costs more than it saves.
_QUICK_FROM_ROWS = 64


@dataclass(frozen=True)
class Cost:
    """What a prediction takes, counted while predicting and averaged over the rows."""

    machines_per_row: float
    #: The distinct support vectors of those machines.
    kernel_values_per_row: float


def block_rows(machines: Sequence[Machines], n_features: int) -> int:
    """How many rows to predict at a time with these machines."""
    vectors = sum(m.support.size for m in machines if isinstance(m, KernelMachines))
    dense = not any(isinstance(m, KernelMachines) and m.frame.sparse for m in machines)
    cells = max(1, vectors, sum(len(m) for m in machines), n_features if dense else 1)
    return int(np.clip(_BLOCK_CELLS // cells, 32, 512 if vectors > 1024 else 2048))


def over_blocks(function: Callable[[Rows], Array], X: Rows, size: int) -> Array:
    """Apply a function to so many rows at a time, on the idle threads, and join the results."""
    if X.shape[0] <= size:
        return function(X)
    return np.concatenate(parallel_map(lambda i: function(X[i : i + size]), range(0, X.shape[0], size)))


def evaluate(method: Callable[[Batch], Array], X: Rows, size: int) -> Array:
    """Apply a function of a batch to all rows, in double precision."""
    return over_blocks(lambda block: np.asarray(method(Batch(block)), dtype=float), X, size)


def checked_scores(strategy: MulticlassStrategy, batch: Batch, n_classes: int) -> Array:
    """A strategy's scores, refused if they could not be one finite number for each row and class."""
    scores = np.asarray(strategy.scores(batch))
    if scores.shape != (batch.n_rows, n_classes) or np.isnan(scores).any():
        raise InputError(
            f"The strategy {strategy!r} must give {batch.n_rows} × {n_classes} scores with no NaN, "
            f"and gave shape {scores.shape}{' with NaN' if np.isnan(scores).any() else ''}."
        )
    return scores


def winners(strategies: Sequence[MulticlassStrategy], X: Rows, n_classes: int, size: int) -> Array:
    """The class that each strategy (a column) gives each row. Machines that they share run once.

    The answer is that of double precision, and the same as if the row were predicted alone.
    """

    def decide(batch: Batch) -> Array:
        out = np.empty((batch.n_rows, len(strategies)), np.int32)
        for column, strategy in enumerate(strategies):
            scores = checked_scores(strategy, batch, n_classes)
            out[:, column] = scores.argmax(axis=1)
            if batch._guard:
                batch._guard.check_scores(scores, strategy.sensitivity())
        return out

    if X.shape[0] > size and all(_plays_few(strategy, X) for strategy in strategies):
        size = max(size, min(_FEW_MATCHES_ROWS, 2**26 // n_classes**2, -(-X.shape[0] // 2)))
    single = X.shape[0] >= _QUICK_FROM_ROWS and all(np.isfinite(strategy.sensitivity()) for strategy in strategies)
    return _settled(decide, X, size, single)


def class_scores(method: Callable[[Batch], Array], X: Rows, size: int, sensitivity: float) -> Array:
    """Scores or probabilities in double precision, whose highest is at the class that `winners` gives."""

    def score(batch: Batch) -> Array:
        scores = np.array(method(batch), dtype=float)
        if batch._guard:
            batch._guard.check_scores(scores, sensitivity)
        return scores

    return _settled(score, X, size, single=False)


def _settled(method: Callable[[Batch], Array], X: Rows, size: int, single: bool) -> Array:
    """Apply a function of a batch to all rows, and again, more carefully, to those that rounding leaves in doubt."""
    if X.shape[0] == 1:
        return method(Batch(X))

    def guarded(start: int) -> tuple[Array, Array]:
        block = X[start : start + size]
        guard = PrecisionGuard(block.shape[0], single)
        return method(Batch(block, guard=guard)), guard.doubtful

    values, doubts = map(np.concatenate, zip(*parallel_map(guarded, range(0, X.shape[0], size)), strict=True))
    doubtful = np.flatnonzero(doubts)
    if single and doubtful.size:
        half = max(32, min(size, -(-doubtful.size // 2)))
        for start in range(0, doubtful.size, 16 * size):  # So many at a time, to keep the copy small.
            rows = doubtful[start : start + 16 * size]
            values[rows] = _settled(method, X[rows], half, single=False)
    else:
        for row in doubtful:
            checkpoint()
            values[row] = method(Batch(X[row : row + 1]))[0]
    return values


def _plays_few(strategy: MulticlassStrategy, X: Rows) -> bool:
    """Whether the strategy asks for few matches, by panels. It then needs little memory, and gains from many rows."""
    machines = getattr(strategy, "machines_", None)
    panelled = isinstance(machines, KernelMachines) and machines.by_panels and X.shape[0] > _QUICK_FROM_ROWS
    if not (panelled and isinstance(strategy, PairwiseStrategy) and type(strategy).scores is PairwiseStrategy.scores):
        return False
    counts = machines._once("matches", np.int64, dict)  # type: ignore[union-attr]
    if type(strategy) not in counts:
        counts[type(strategy)] = count(strategy, X[:1], 1).machines_per_row
    return counts[type(strategy)] < len(strategy.machines_) / 2


def count(strategy: MulticlassStrategy, X: Rows, size: int) -> Cost:
    """Predict the rows, and count the machines and kernel values that it takes."""

    def totals(block: Rows) -> Array:
        batch = Batch(block, counting=True)
        strategy.scores(batch)
        return np.array([batch._totals()])

    machines, kernel_values = over_blocks(totals, X, size).sum(axis=0) / X.shape[0]
    return Cost(float(machines), float(kernel_values))
