"""Scores on resampled test rows. Every candidate gets the same resamples, so their differences are paired."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin

from mcframe.runtime.arrays import Array
from mcframe.search.metrics import METRICS

_RESAMPLES = 2000
#: A scorer takes milliseconds per call, where a named metric takes microseconds.
_SCORER_RESAMPLES = 200
_BLOCK_CELLS = 2**21


def resample_named(metric: str, truth: Array, predictions: list[Array], n_classes: int, seed: int) -> list[Array]:
    """Compute a named metric on each bootstrap resample, for each array of predicted class numbers."""
    # Rows on which everything agrees are interchangeable, so only the count of each pattern is drawn.
    patterns, counts = np.unique(np.column_stack([truth, *predictions]), axis=0, return_counts=True)
    true, *predicted = (sparse.eye_array(n_classes, format="csr")[column] for column in patterns.T)
    generator, step = np.random.default_rng(seed), max(1, _BLOCK_CELLS // counts.size)
    blocks = []
    for start in range(0, _RESAMPLES, step):
        drawn = generator.multinomial(truth.size, counts / truth.size, min(step, _RESAMPLES - start))
        blocks.append([METRICS[metric](drawn @ (true * given), drawn @ true, drawn @ given) for given in predicted])
    return list(np.hstack(blocks))


class _Replay(ClassifierMixin, BaseEstimator):
    """Answers a scorer with labels that were predicted earlier. Its rows are positions among them."""

    def __init__(self, classes: Array, predicted: Array) -> None:
        self.classes_, self.predicted = classes, predicted

    def predict(self, X: Array) -> Array:
        return self.classes_[self.predicted[X[:, 0]]]


def rescore(scorer: Callable[..., float], classes: Array, truth: Array, predicted: Array, rows: Any) -> float:
    """Return a scorer's value on some rows, from their labels alone. NaN if it needs more, such as probabilities."""
    positions = np.arange(truth.size)[rows]
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return float(scorer(_Replay(classes, predicted), positions[:, None], classes[truth[positions]]))
    except Exception:
        return np.nan


def resample_scorer(
    scorer: Callable[..., float], classes: Array, truth: Array, predicted: Array, score: float, seed: int
) -> Array | None:
    """Return a scorer's value on each resample, or None if the predicted labels do not account for ``score``."""
    if not np.isclose(rescore(scorer, classes, truth, predicted, slice(None)), score):
        return None
    generator = np.random.default_rng(seed)
    draws = (generator.integers(truth.size, size=truth.size) for _ in range(_SCORER_RESAMPLES))
    scores = np.array([rescore(scorer, classes, truth, predicted, rows) for rows in draws])
    return scores if np.isfinite(scores).all() else None
