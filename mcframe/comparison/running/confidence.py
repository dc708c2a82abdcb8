"""How sure a model is of each prediction: its probability, or without probabilities its lead over the nearest rival."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mcframe.engine.prediction.blocks import over_blocks
from mcframe.engine.training.fit import Fit
from mcframe.plugin.strategy import PairwiseStrategy
from mcframe.runtime.arrays import Array, Rows


def confidences(fits: Sequence[Fit], X: Rows, predicted: Sequence[Array]) -> list[Array]:
    """Return each fit's confidence in the class numbers that it predicted.

    The lead of a pairwise rule is its class's worst margin against any other, which is negative if it lost a match.
    """
    found, worst_margins = [], {}
    for fit, classes in zip(fits, predicted, strict=True):
        rule = fit.strategy
        if rule.has_probabilities:
            values = fit.probabilities(X)
        elif isinstance(rule, PairwiseStrategy) and rule.training_key() == "pairs":
            if rule.machines_ not in worst_margins:
                worst_margins[rule.machines_] = _worst_margins(fit, X)
            values = worst_margins[rule.machines_]
        else:
            values = _leads(fit.scores(X))
        found.append(values[np.arange(classes.size), classes].astype(np.float32))
    return found


def external_confidences(model: Any, X: Rows, predicted: Array) -> Array | None:
    """As `confidences`, for another library's classifier and its labels; or None if it gives only labels."""
    classes = np.asarray(getattr(model, "classes_", ()))
    if hasattr(model, "predict_proba"):
        values = np.asarray(model.predict_proba(X))
    elif hasattr(model, "decision_function"):
        scores = np.asarray(model.decision_function(X))
        values = np.column_stack([-scores, scores]) if scores.ndim == 1 else _leads(scores)
    else:
        return None
    if values.shape != (predicted.size, classes.size):
        return None
    return values[np.arange(predicted.size), (predicted[:, None] == classes).argmax(axis=1)].astype(np.float32)


def _leads(scores: Array) -> Array:
    return scores - np.partition(scores, -2, axis=1)[:, [-2]]


def _worst_margins(fit: Fit, X: Rows) -> Array:
    n = fit.classes.size
    is_rival = np.isin(np.arange(n), fit.trained_classes) & ~np.eye(n, dtype=bool)
    size = max(1, min(fit.block_rows, 2**21 // n**2))
    return over_blocks(lambda rows: fit.margins(rows).min(axis=2, where=is_rival, initial=np.inf), X, size)
