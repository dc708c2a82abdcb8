"""Values for training rows from machines that did not see them, as calibration needs."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from mcframe.arrays import Array
from mcframe.engine.batch import Batch
from mcframe.engine.prediction import block_rows, over_blocks
from mcframe.engine.training import TrainingSet

if TYPE_CHECKING:
    from mcframe.engine.workspace import Workspace

FOLDS = 5


def assign_folds(labels: Array, groups: Array | None, seed: int) -> Array:
    """Give each row a fold, or −1 if it is never held out. Groups stay whole, and every fold trains on every class."""
    groups = np.arange(labels.size) if groups is None else np.unique(groups, return_inverse=True)[1]
    # Each group stands for its rarest class, and the shuffled groups of each class are dealt to the folds in turn.
    by_rarity = np.lexsort((np.bincount(labels)[labels], groups))
    rarest = labels[by_rarity[np.unique(groups[by_rarity], return_index=True)[1]]]
    dealt = np.argsort(np.lexsort((np.random.default_rng(seed).random(rarest.size), rarest))) % FOLDS
    for rows in np.split(np.argsort(labels, kind="stable"), np.cumsum(np.bincount(labels))[:-1]):
        if np.ptp(dealt[groups[rows]]) == 0:  # Holding that fold out would leave the class no training row.
            dealt[groups[rows[0]]] = -1
    return dealt[groups]


def held_out(
    whole: Workspace, fit: Callable[[Workspace], Any], measure: Callable[[Any, Batch, Array], Array]
) -> tuple[Array, Array]:
    """See `Workspace.held_out`."""
    training, labels = whole._training, whole.labels
    fold = assign_folds(labels, training.groups, training.seed)
    # The kernel keeps the width that it took from all the rows, so that every part has the same one.
    kernel = whole._values.kernel if whole._values else None

    def measured(rows: Array) -> Array:
        kept = np.setdiff1d(np.arange(labels.size), rows)
        X = training.X[:, training.origin[kept]] if kernel and kernel.precomputed else training.X
        weights = training.weights[kept] / training.class_weights[labels[kept]]
        classes = training.all_classes[training.present]
        subset = TrainingSet(
            X[kept],
            labels[kept],
            classes,
            training.sample_weights[kept],
            weights,
            training.class_weights,
            training.budget,
            None if training.groups is None else training.groups[kept],
            training.seed,
        )
        part = type(whole)(subset, kernel, whole._classifier, whole._solver)
        fitted = fit(part)
        whole._solutions += part._solutions
        size = block_rows(part._machines, X.shape[1])
        return over_blocks(lambda some: np.asarray(measure(fitted, Batch(X[some]), labels[some])), rows, size)

    parts = [np.flatnonzero(fold == number) for number in np.unique(fold[fold >= 0])]
    if not parts:
        return np.empty(0, np.intp), np.empty((0, 0))
    return np.concatenate(parts), np.concatenate([measured(rows) for rows in parts])
