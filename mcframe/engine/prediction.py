"""Predicting many rows: in blocks, on several threads, and in single precision where that is safe."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from mcframe.arrays import Array, Rows
from mcframe.engine.batch import Batch
from mcframe.engine.machines import KernelMachines, Machines
from mcframe.engine.threads import parallel_map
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

    The answer is that of double precision: rows that single precision leaves in doubt are repeated.
    """
    sensitivities = [strategy.sensitivity() for strategy in strategies]

    def decide(block: Rows, quick: bool) -> Array:
        batch = Batch(block, quick=quick)
        out = np.empty((batch.n_rows, len(strategies) + 1), np.int32)
        for column, strategy in enumerate(strategies):
            scores = checked_scores(strategy, batch, n_classes)
            out[:, column] = best = scores.argmax(axis=1)
            if batch._rounding:
                floor = scores[np.arange(batch.n_rows), best] - 2 * sensitivities[column] * batch._rounding
                batch._doubtful |= (scores >= floor[:, None]).sum(axis=1) > 1
        out[:, -1] = batch._doubtful
        return out

    if X.shape[0] > size and all(_plays_few(strategy, X) for strategy in strategies):
        size = max(size, min(_FEW_MATCHES_ROWS, 2**26 // n_classes**2, -(-X.shape[0] // 2)))
    quick = X.shape[0] >= _QUICK_FROM_ROWS and bool(np.isfinite(sensitivities).all())
    decided = over_blocks(lambda block: decide(block, quick), X, size)
    doubtful = np.flatnonzero(decided[:, -1])
    if doubtful.size:
        half = max(32, min(size, -(-doubtful.size // 2)))
        decided[doubtful] = over_blocks(lambda rows: decide(X[rows], False), doubtful, half)
    return decided[:, :-1]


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
