"""Learning which directions matter, after Recursive Feature Machines (Radhakrishnan, Beaglehole, Pandit and Belkin).

Kernel ridge regression is fitted to the labels, and the mean outer product G of its gradients says how much the fit
changes along each direction. Rows are stretched by the square root of a metric made from G, and the fit is repeated
on the stretched rows.
"""

import numpy as np
import scipy  # It loads a subpackage on first use, and most runs need none of them.

from mcframe.runtime.arrays import Array
from mcframe.runtime.threads import raise_if_cancelled

#: Beyond this many columns no metric is learnt: the rows that it is learnt from could not pin it down.
MOST_COLUMNS = 500
_ROWS, _RIDGE = 2000, 0.01
#: For each round, the most rows that it fits and the share of the correlations in G that it keeps. The first two only
#: weigh the columns, so that columns of noise have faded before the last one mixes them. More rounds overfit.
_ROUNDS = ((1000, 0.0), (1000, 0.0), (_ROWS, 0.5))
#: With more classes, as many random mixtures of them stand in for their gradients.
_MOST_OUTPUTS = 32


def squared_distances(X: Array, Y: Array) -> Array:
    """Return ‖x − y‖² for each pair of rows, which must be scaled and near the origin."""
    values = X @ (-2 * Y.T)
    values += np.einsum("ij,ij->i", X, X)[:, None]
    values += np.einsum("ij,ij->i", Y, Y)
    return np.maximum(values, 0, out=values)


def centred_targets(labels: Array) -> Array:
    """Return a 0/1 column for each class, less its mean."""
    targets = (labels[:, None] == np.unique(labels)).astype(float)
    return targets - targets.mean(axis=0)


def ridge_coefficients(K: Array, targets: Array, ridge: float) -> Array:
    """Solve (K + ridge · I) coefficients = targets, and leave K as it is."""
    system = K.copy()
    system.flat[:: len(K) + 1] += ridge
    factor = scipy.linalg.cho_factor(system.T, overwrite_a=True, check_finite=False)
    return scipy.linalg.cho_solve(factor, targets.astype(K.dtype), check_finite=False)


def learn_metric(X: Array, labels: Array, seed: int) -> Array:
    """Return the matrix A for which the rows X A suit these labels, and are as spread out as X."""
    rng = np.random.default_rng(seed)
    if len(X) > _ROWS:
        rows = rng.choice(len(X), _ROWS, replace=False)
        X, labels = X[rows], labels[rows]
    X, targets, A = X - X.mean(axis=0, dtype=float), centred_targets(labels), np.eye(X.shape[1])
    if targets.shape[1] > _MOST_OUTPUTS:
        targets = targets @ rng.normal(size=(targets.shape[1], _MOST_OUTPUTS))
    for most_rows, correlation in _ROUNDS:
        raise_if_cancelled()
        rows = np.sort(rng.permutation(len(X))[:most_rows])
        G = A @ _gradient_products(X[rows] @ A, targets[rows]) @ A.T
        values, vectors = np.linalg.eigh(correlation * G + (1 - correlation) * np.diag(np.diag(G)))
        root = (vectors * np.sqrt(values.clip(0))) @ vectors.T
        if not (spread := np.linalg.norm(X @ root)) > 0:  # The rows, or the labels, are all alike.
            break
        A = root * (np.linalg.norm(X) / spread)
    return A


def _gradient_products(Z: Array, targets: Array) -> Array:
    """Fit the kernel exp(−‖z − z′‖ / width), and sum the outer products of the fit's gradients at the rows."""
    squares, G = squared_distances(Z, Z), np.zeros((Z.shape[1],) * 2)
    # The fit has a cusp at a row's own term and at its copies, so those are left out.
    is_apart = squares > 1e-10 * squares.max()
    if not is_apart.any():
        return G
    distances = np.sqrt(squares, out=squares)
    distances *= is_apart
    K = np.exp(distances / (-2 * np.median(distances[is_apart][:: 1 + len(Z) // 50])))
    coefficients = ridge_coefficients(K, targets, _RIDGE).astype(np.float32)
    slopes = np.divide(K, distances, out=np.zeros(K.shape, np.float32), where=is_apart, casting="same_kind")
    Z = Z.astype(np.float32)
    for own, totals in zip(coefficients.T, (slopes @ coefficients).T, strict=True):
        gradients = slopes @ (own[:, None] * Z) - totals[:, None] * Z
        G += gradients.T @ gradients
    return G
