"""Class probabilities from pair machines.

Each pair's margin becomes r_ij = P(i | i or j) by a sigmoid fitted on held-out margins, after Platt.
The class probabilities p then minimise Σ (r_ji p_i − r_ij p_j)², Wu, Lin and Weng's second method.
"""

import numpy as np
import scipy

from mcframe.engine.prediction.matches import pairs_of
from mcframe.engine.training.workspace import Workspace

#: Each sigmoid is regularised towards this slope and no offset.
_USUAL_SLOPE = 2.0
#: The strength of that regularisation. It decides only where rows are few.
_PULL = 0.1
#: The winner of a match is never made the less likely for winning by more.
_LEAST_SLOPE = 1e-3


def fit_sigmoids(workspace: Workspace, weighted: bool = True) -> np.ndarray:
    """Fit the slope and offset (two rows) of each pair machine's sigmoid (a column), on held-out margins.

    Unless ``weighted``, every row counts the same here, whatever its weight in training.
    """
    own_pairs = pairs_by_class(workspace.n_classes)
    rows, margins = workspace.held_out(
        lambda part: part.train_pairs(),
        lambda pairs, batch, labels: np.take_along_axis(batch.decisions(pairs), own_pairs[labels], axis=1),
    )
    weights = workspace.weights[rows] / workspace.weights.mean() if weighted else np.ones(rows.size)
    return sigmoids_of(margins, workspace.labels[rows], weights, workspace.n_classes)


def pairs_by_class(n: int) -> np.ndarray:
    """Return, in a row for each of n classes, the numbers of the pair machines that it takes part in."""
    first, second = pairs_of(n)
    numbers = np.zeros((n, n), int)
    numbers[first, second] = numbers[second, first] = np.arange(first.size)
    return numbers[~np.eye(n, dtype=bool)].reshape(n, n - 1)


def sigmoids_of(margins: np.ndarray, labels: np.ndarray, weights: np.ndarray, n: int) -> np.ndarray:
    """Fit the sigmoids to each held-out row's margins at the machines of its own class."""
    first, own_pairs = pairs_of(n)[0], pairs_by_class(n)
    pair = own_pairs[labels].ravel()
    # Platt's targets: a class of m rows is trusted only to (m + 1) / (m + 2).
    doubt = np.repeat(1 / (np.bincount(labels, minlength=n)[labels] + 2), n - 1)
    targets = np.where(first[pair] == np.repeat(labels, n - 1), 1 - doubt, doubt)
    return _logistic_fits(pair, margins.ravel(), targets, np.repeat(weights, n - 1), first.size)


def _logistic_fits(pair: np.ndarray, f: np.ndarray, targets: np.ndarray, weights: np.ndarray, size: int) -> np.ndarray:
    """Do all the two-parameter fits at once, by Newton's method. One library call a pair would outlast training."""

    def total(values: np.ndarray) -> np.ndarray:
        return np.bincount(pair, weights * values, size)

    def loss(line: np.ndarray) -> np.ndarray:
        z = line[0, pair] * f + line[1, pair]
        return total(np.logaddexp(0, z) - targets * z) + _PULL / 2 * ((line - usual) ** 2).sum(axis=0)

    # A tiny C gives tiny margins, so each pair's are measured by their own typical size.
    unit = np.sqrt(total(f * f) / np.maximum(total(np.ones_like(f)), 1e-300))
    unit[unit == 0] = 1
    f = f / unit[pair]
    usual = np.array([[_USUAL_SLOPE], [0.0]])
    line, stride = np.tile(usual, size), np.ones(size)
    current = loss(line)
    for _ in range(100):
        p = scipy.special.expit(line[0, pair] * f + line[1, pair])
        g = np.array([total((p - targets) * f), total(p - targets)]) + _PULL * (line - usual)
        curvature = p * (1 - p)
        a, b, c = total(curvature * f * f) + _PULL, total(curvature * f), total(curvature) + _PULL
        step = stride * np.array([c * g[0] - b * g[1], a * g[1] - b * g[0]]) / (a * c - b * b)
        if np.abs(step).max() < 1e-4:
            break
        tried = np.maximum(line - step, [[_LEAST_SLOPE], [-np.inf]])
        better = (found := loss(tried)) < current
        line, current = np.where(better, tried, line), np.minimum(found, current)
        stride = np.where(better, 1.0, stride / 4)
    return np.array([line[0] / unit, line[1]])


def couple(margins: np.ndarray, sigmoids: np.ndarray, n_classes: int) -> np.ndarray:
    """Return the class probabilities for each row of pair margins, given the sigmoids from `fit_sigmoids`."""
    first, second = np.triu_indices(n_classes, 1)
    wins = np.zeros((len(margins), n_classes, n_classes))
    wins[:, first, second] = scipy.special.expit(sigmoids[0] * margins + sigmoids[1]).clip(1e-9, 1 - 1e-9)
    wins[:, second, first] = 1 - wins[:, first, second]
    Q = -wins * wins.transpose(0, 2, 1)
    Q[:, range(n_classes), range(n_classes)] = (wins**2).sum(axis=1)
    # The minimiser with Σp = 1 is proportional to (Q + 11ᵀ)⁻¹ 1, and that matrix is never singular.
    p = np.linalg.solve(Q + 1, np.ones((len(margins), n_classes, 1)))[:, :, 0].clip(1e-15)
    return p / p.sum(axis=1, keepdims=True)
