"""Probabilities for any pairwise rule, from the margins of all the pairs.

Each pair's margin becomes r_ij = P(i | i or j) by a sigmoid fitted on held-out margins, after Platt.
The class probabilities p then minimise Σ (r_ji p_i − r_ij p_j)², Wu, Lin and Weng's second method.

A class's evidence is its worst margin and the sum of the margins by which it lost. That is all with many classes,
for which coupled sigmoids are far too timid. With few classes and enough rows, two terms add what those do not know,
such as how common each class is: the logarithm of the coupled probability, and a ridge regression on every class's
worst margin.
"""

from collections.abc import Hashable
from typing import Any

import numpy as np
import scipy

from mcframe.calibration.strategies import Calibrated, HeldOut, fit_softmax
from mcframe.engine.prediction.batch import Batch
from mcframe.engine.prediction.matches import pairs_of
from mcframe.engine.training.workspace import Workspace
from mcframe.plugin.strategy import PairwiseStrategy

#: Each sigmoid is regularised towards this slope and no offset.
_USUAL_SLOPE = 2.0
#: The strength of that regularisation. It decides only where rows are few.
_PULL = 0.1
#: The winner of a match is never made the less likely for winning by more.
_LEAST_SLOPE = 1e-3
#: Those two terms are fitted for at most so many classes, with at least so many held-out cases a class.
_MOST_CLASSES, _FEWEST_CASES = 32, 12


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


class CalibratedPairwise(Calibrated, PairwiseStrategy):
    """A pairwise rule whose ``__init__`` takes ``probability=False``. Its probabilities evaluate every pair machine."""

    sigmoids_: np.ndarray | None
    #: With sigmoids: the size of a typical margin, and the coefficients of each class's tanh(worst / size) and of 1.
    regression_: tuple[float, np.ndarray] | None

    def train(self, workspace: Workspace) -> None:
        PairwiseStrategy.fit(self, workspace)

    def training_key(self) -> Hashable:
        # Calibration trains on folds of its own, and leaves the shared pair machines as they are.
        own, plain = type(self), CalibratedPairwise
        return "pairs" if (own.fit, own.train, own.scores) == (plain.fit, plain.train, plain.scores) else None

    def evidence(self, batch: Batch) -> np.ndarray:
        """Return the worst and the lost margins. With few classes, the margins of the class's own machines follow."""
        n, margins = self.order_.size, batch.decisions(self.machines_)
        found = _worst_and_lost(margins, n)
        return found if n > _MOST_CLASSES else np.concatenate([found, margins[:, pairs_by_class(n)]], axis=2)

    def calibrate(self, held_out: HeldOut) -> None:
        (evidence, labels, weights, cases), n = held_out, self.order_.size
        self.sigmoids_ = self.regression_ = None
        if n > _MOST_CLASSES or cases < _FEWEST_CASES * n:
            self.calibration_ = fit_softmax(held_out._replace(evidence=evidence[:, :, :2]))[0]
            return
        self.sigmoids_ = sigmoids_of(evidence[np.arange(labels.size), labels, 2:], labels, weights / weights.mean(), n)
        size = float(np.sqrt(np.square(evidence[:, :, 2:]).mean())) or 1.0
        inputs = np.tanh(evidence[:, :, 0] / size)
        centre = inputs.mean(axis=0)
        centred = np.column_stack([inputs - centre, np.full(labels.size, 0.5)])
        self.calibration_, B = fit_softmax(held_out._replace(evidence=_coupled(evidence, self.sigmoids_)), centred)
        self.regression_ = size, np.vstack([B[:-1], B[-1] / 2 - centre @ B[:-1]])

    def logits(self, batch: Batch) -> np.ndarray:
        evidence = self.evidence(batch)
        if self.sigmoids_ is None or self.regression_ is None:
            return evidence[:, :, :2] @ self.calibration_
        size, B = self.regression_
        return (
            _coupled(evidence, self.sigmoids_) @ self.calibration_ + np.tanh(evidence[:, :, 0] / size) @ B[:-1] + B[-1]
        )

    def formula_values(self) -> dict[str, Any]:
        """Return the values that the `formula` of every pairwise rule has."""
        calibration = (self.calibration_, self.sigmoids_, self.regression_) if self.probability else None
        return {"machines": self.machines_, "order": self.order_, "calibration": calibration}


def _coupled(evidence: np.ndarray, sigmoids: np.ndarray) -> np.ndarray:
    """Put the logarithm of the coupled probability in the place of the machines' margins."""
    first, second = pairs_of(n := evidence.shape[1])
    return np.dstack([evidence[:, :, :2], np.log(couple(evidence[:, first, second + 1], sigmoids, n))])


def _worst_and_lost(margins: np.ndarray, n: int) -> np.ndarray:
    worst, lost, start = np.full((n, len(margins)), np.inf), np.zeros((n, len(margins))), 0
    for c in range(n - 1):
        against_later, start = margins.T[start : start + n - 1 - c], start + n - 1 - c
        worst[c] = np.minimum(worst[c], against_later.min(axis=0))
        worst[c + 1 :] = np.minimum(worst[c + 1 :], -against_later)
        lost[c] += np.minimum(against_later, 0).sum(axis=0)
        lost[c + 1 :] -= np.maximum(against_later, 0)
    return np.stack([worst.T, lost.T], axis=2)
