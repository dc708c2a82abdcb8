"""Predicting by guessing each row's class, and proving the guess from that class's own pair machines.

A class that wins all its matches is the answer of every rule that declares ``unbeaten_wins``. Its machines use a
fraction of all the vectors, and the kernel values are the whole cost where rows are wide. The first guess is a ridge
regression's, and each later one is the class that beat the last by most. A guess never decides anything.
"""

import weakref

import numpy as np
import scipy

from mcframe.engine.prediction.linear import linear_route_of
from mcframe.engine.prediction.machines import KernelMachines
from mcframe.engine.prediction.routes import Route, routes_of
from mcframe.engine.prediction.sums import PairTable
from mcframe.plugin.component import is_in_force
from mcframe.plugin.strategy import MulticlassStrategy, PairwiseStrategy
from mcframe.runtime.arrays import Array, Rows
from mcframe.runtime.jit import compiled
from mcframe.runtime.memory import scratch
from mcframe.runtime.threads import parallel_map, raise_if_cancelled

#: Proofs need so many rows for each class, and so many kernel values in all, to repay their preparation.
_ROWS_A_CLASS, _FEWEST_VALUES = 16, 2 * 10**6
#: The guess is fitted to so many vectors for each feature and class, and may cost this share of all kernel values.
_VECTORS_A_FEATURE, _GUESS_SHARE = 5, 0.15
#: The cells of the rows that are held at a time, and the sides of a tile.
_BLOCK_CELLS, _TILE_ROWS, _TILE_VECTORS = 2**23, 512, 432
_UNPROVEN = -1

_guesses: "weakref.WeakKeyDictionary[KernelMachines, Array]" = weakref.WeakKeyDictionary()


def proven_classes(rule: MulticlassStrategy, X: Rows) -> Array | None:
    """Return the class of each row, or −1 where none was proved; or None if proofs would not pay."""
    machines = getattr(rule, "machines_", None)
    if not (isinstance(rule, PairwiseStrategy) and isinstance(machines, KernelMachines) and rule.unbeaten_wins):
        return None
    (n_vectors, width), n_classes, kernel = machines.vectors.shape, rule.order_.size, machines.kernel
    n_values, n_fitted = X.shape[0] * n_vectors, min(n_vectors, _VECTORS_A_FEATURE * (width + 4 * n_classes))
    if n_classes < 5 or X.shape[0] < _ROWS_A_CLASS * n_classes or n_values < _FEWEST_VALUES:
        return None
    is_plain = is_in_force(rule, "unbeaten_wins", "decide", "scores") and rule.sensitivity() < np.inf
    if not is_plain or kernel.precomputed or kernel.takes_objects or linear_route_of(machines):
        return None
    routes, is_dear = routes_of(machines), (n_fitted + width / 3) * width > _GUESS_SHARE * n_values
    if routes.by_panels or routes.transform.sparse or (is_dear and machines not in _guesses):
        return None
    if machines not in _guesses:
        _guesses[machines] = _ridge_regression(machines, n_fitted)
    step = 1 + _BLOCK_CELLS // max(width, n_classes)
    return np.concatenate([_proven(machines, X[start : start + step]) for start in range(0, X.shape[0], step)])


def _ridge_regression(machines: KernelMachines, count: int) -> Array:
    """Return the weights, and in a last row the biases, that best give so many of the vectors their own classes."""
    chosen, starts = np.linspace(0, len(machines.vectors) - 1, count).astype(int), np.asarray(machines.class_starts)
    X, classes = machines.vectors[chosen], starts.searchsorted(chosen, side="right") - 1
    X -= (mean := X.mean(axis=0))
    X /= (unit := float(max(X.max(), -X.min())) or 1.0)
    X, targets = X.astype(np.float32), (classes[:, None] == np.arange(starts.size - 1)).astype(np.float32)
    square = X.T @ X
    square.flat[:: len(square) + 1] += 0.3 * square.diagonal().mean() + 1e-6
    weights = scipy.linalg.cho_solve(scipy.linalg.cho_factor(square), X.T @ targets) / np.float64(unit)
    return np.vstack([weights, targets.mean(axis=0) - mean @ weights])


def _proven(machines: KernelMachines, X: Rows) -> Array:
    routes, found, weights = routes_of(machines), np.full(X.shape[0], _UNPROVEN), _guesses[machines]
    X = routes.transform.take(X, rows := np.arange(found.size))
    route, bounds = routes.quickest(X, True)
    if (table := route.pair_table) is None:
        return found
    left, guesses = route.evaluator.left(X, route.dtype), (X @ weights[:-1] + weights[-1]).argmax(axis=1)
    # A guess is proved if, against each other class, its signed sum is above this.
    least, (first, second) = np.full((len(table.by_opponent),) * 2, -np.inf), (table.first, table.second)
    least[first, second] = bounds.by_machine - machines.biases
    least[second, first] = bounds.by_machine + machines.biases

    def attempt(own: Array) -> int:
        guess = guesses[own[0]]
        sums, n_vectors = _sums_of_class(route, table, guess, left[own])
        leads = np.sign(np.arange(len(least)) - guess)[:, None] * sums - least[guess, :, None]
        found[own[leads.min(axis=0) > 0]], guesses[own] = guess, leads.argmin(axis=0)
        return n_vectors * own.size

    while rows.size:
        rows = rows[np.argsort(guesses[rows], kind="stable")]
        by_class = np.split(rows, 1 + np.flatnonzero(np.diff(guesses[rows])))
        parts = [part for own in by_class for part in np.array_split(own, -(-own.size // _TILE_ROWS))]
        cost, is_open = sum(parallel_map(attempt, parts)) / len(machines.vectors), found[rows] == _UNPROVEN
        # Another round is tried while the last one has saved more than it cost.
        rows = rows[is_open & (np.count_nonzero(~is_open) > max(cost, 2 * len(parts)))]
    return found


def _sums_of_class(route: Route, table: PairTable, own: int, left: Array) -> tuple[Array, int]:
    """Return the sums of a class's machines, as other classes × rows, and the number of vectors that they took."""
    classes, evaluator = np.arange(len(table.by_opponent)).repeat(np.diff(table.class_starts)), route.evaluator
    vectors = np.flatnonzero((classes == own) | (table.by_opponent[own] != 0))
    right, sums = evaluator.as_right_operand(left), np.zeros((len(table.by_opponent), len(left)))
    for part in np.split(vectors, range(_TILE_VECTORS, vectors.size, _TILE_VECTORS)):
        raise_if_cancelled()
        tile = evaluator.block(
            route.vectors_operand[part], right, scratch("strip", (part.size, len(left)), route.dtype)
        )
        _add_terms(tile, part, classes, own, table.by_opponent, sums)
    return sums, vectors.size


@compiled
def _add_terms(tile: Array, vectors: Array, classes: Array, own: int, by_opponent: Array, sums: Array) -> None:
    for k, vector in enumerate(vectors):
        values, theirs = tile[k], classes[vector]
        for other in range(len(sums)) if theirs == own else range(theirs, theirs + 1):
            weight, target = by_opponent[other if theirs == own else own, vector], sums[other]
            for t in range(values.size if weight else 0):
                target[t] += weight * values[t]
