"""Learning the adaptive kernel's weights, by MacKay's fixed-point steps on the evidence of a Gaussian process.

The process has the covariance K + 1 + ridge · I, and is fitted to the centred one-hot labels Y of a sample of rows.
With H its inverse, A = HY and G = AAᵀ n / Σ(A∘Y), a part P of the kernel adds Σ(G∘P) to the fit and Σ(H∘P) to the
complexity. Each step multiplies the part's weight by the ratio of the two, so a column of noise fades.
"""

from typing import NamedTuple

import numpy as np
import scipy  # It loads a subpackage on first use, and predicting needs none.

import mcframe
from mcframe_kernels.distances import both_distances, weighted_distances

#: The rows of each step, which are drawn anew. The first steps are rough anyway, and the cost grows as the cube.
_ROWS = (150, 150, 250, 250, 400, 400)
#: Beyond so many training rows the samples grow, up to twice their size, since the fit then outlasts them anyway.
_MANY_ROWS = 2500
#: A sample holds no more classes than leave each about so many rows. One row alone says nothing of its class.
_CLASS_ROWS = 8
#: Further rows of a group are drawn only while the sample has fewer rows than this.
_FEWEST_ROWS = 100
#: What is added to both sides of a column's ratio, so that slight evidence moves its weight little.
_DAMPING = 2.0
#: No step multiplies or divides a weight by more than this, and each term keeps at least this share of the kernel.
_STRIDE, _LEAST_SHARE = 4.0, 0.1


class Weights(NamedTuple):
    """The kernel share · exp(−Σ near · min(|Δ|, cap)) + (1 − share) · exp(−far · ‖Δ‖²)."""

    near: np.ndarray
    far: float
    share: float


def samples(examples: mcframe.Examples) -> list[np.ndarray]:
    """Draw the rows of each step: classes in proportion to the root of their size, and linked rows last."""
    random, labels, found = np.random.default_rng(examples.seed), examples.labels, []
    pool = random.permutation(labels.size)[: 100 * _ROWS[-1]]
    for size in (int(size * np.clip(labels.size / _MANY_ROWS, 1, 4) ** 0.5) for size in _ROWS):
        classes = random.permutation(labels.max() + 1)[: size // _CLASS_ROWS]
        rows = random.permutation(pool[np.isin(labels[pool], classes)])
        if examples.groups is not None:
            turns = _turns(np.unique(examples.groups[rows], return_inverse=True)[1] * (labels.max() + 1) + labels[rows])
            rows = rows[np.argsort(turns, kind="stable")][: max(_FEWEST_ROWS, np.count_nonzero(turns == 0))]
        priority = (_turns(labels[rows]) + 0.5) / np.sqrt(np.bincount(labels[rows])[labels[rows]])
        found.append(rows[np.argsort(priority, kind="stable")[:size]])
    return found


def _turns(keys: np.ndarray) -> np.ndarray:
    """Count, for each key, the earlier ones that equal it."""
    order, turns = np.argsort(keys, kind="stable"), np.empty(keys.size, np.intp)
    turns[order] = np.arange(keys.size) - keys[order].searchsorted(keys[order])
    return turns


def learn_weights(steps: list[tuple[np.ndarray, np.ndarray]], caps: np.ndarray) -> Weights:
    """Learn from the mapped rows and the labels of each step."""
    near, far, share, ridge = np.ones(caps.size), 0.5, 0.5, 0.1
    first = steps[0][0][:, : caps.size]
    near *= 0.5 / (np.minimum(abs(first - np.roll(first, len(first) // 2 + 1, axis=0)), caps).sum(axis=1).mean() or 1)
    for mapped, labels in steps:
        targets = (labels[:, None] == np.unique(labels)).astype(np.float32)
        if targets.shape[1] < 2:
            continue
        targets -= targets.mean(axis=0)
        rows = (mapped * np.concatenate([near, np.full(mapped.shape[1] - caps.size, far**0.5)])).astype(np.float32)
        columns, own_caps = rows.T.copy(), (caps * near).astype(np.float32)
        both_distances(rows, columns, own_caps, *(distances := np.empty((2, len(rows), len(rows)), np.float32)))
        terms = np.log([[[share]], [[1 - share]]], dtype=np.float32) - np.minimum(distances, 30, out=distances)
        np.exp(terms, out=terms)
        sides = _fit_and_complexity(terms[0] + terms[1] + 1, ridge, targets)
        ridge = np.clip(ridge * np.divide(*np.trace(sides, axis1=1, axis2=2)), 1e-3, 10)
        flat = sides.reshape(2, -1)
        odds = share / (1 - share) * np.divide(*np.divide(*(flat @ terms.reshape(2, -1).T).clip(0) + 1))
        share = np.clip(odds / (1 + odds), _LEAST_SHARE, 1 - _LEAST_SHARE)
        far *= _bounded(np.divide(*(-flat @ np.multiply(terms[1], distances[1], out=distances[1]).ravel()).clip(0) + 1))
        fit, complexity = (-weighted_distances(np.multiply(sides, terms[0], out=sides), columns, own_caps)).clip(0)
        common = _bounded((fit.sum() + 1e-3) / (complexity.sum() + 1e-3))
        near *= _bounded((fit + common * _DAMPING) / (complexity + _DAMPING))
    return Weights(near, float(far), float(share))


def _bounded(ratio: np.ndarray) -> np.ndarray:
    return np.clip(ratio, 1 / _STRIDE, _STRIDE)


def _fit_and_complexity(covariance: np.ndarray, ridge: float, targets: np.ndarray) -> np.ndarray:
    """Return G and H, one above the other."""
    covariance.flat[:: len(covariance) + 1] += ridge
    factor, failed = scipy.linalg.lapack.spotrf(covariance.T)
    if failed:  # Rounding has outweighed the ridge.
        return _fit_and_complexity(covariance, 10 * ridge, targets)
    half, (G, H) = (
        scipy.linalg.lapack.spotri(factor, overwrite_c=True)[0],
        (sides := np.empty((2, *factor.shape), "f4")),
    )
    np.add(half, half.T, out=H).flat[:: len(H) + 1] /= 2
    A = H @ targets
    np.matmul(A, A.T * (len(A) / np.vdot(A, targets)), out=G)
    return sides
