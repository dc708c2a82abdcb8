"""The folds from which calibration gets decision values for rows that the machines did not train on."""

import numpy as np

from mcframe.arrays import Array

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
