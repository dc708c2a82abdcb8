"""A fit's pair machines in the layout of scikit-learn's ``SVC``, which is LIBSVM's with two classes turned round."""

from typing import Any

import numpy as np
from scipy import sparse

from mcframe.engine.prediction.machines import KernelMachines
from mcframe.engine.prediction.matches import pairs_of
from mcframe.engine.training.fit import Fit
from mcframe.runtime.arrays import Array


def pair_machines(fit: Fit) -> KernelMachines:
    """Return the machines of the pairs of trained classes."""
    (machines,) = fit.machines
    assert isinstance(machines, KernelMachines)
    return machines


def trained_pairs(fit: Fit) -> Array:
    """Return a mask of the pairs whose classes both had weight, and so a machine."""
    is_trained = np.isin(np.arange(fit.classes.size), fit.trained_classes)
    first, second = pairs_of(fit.classes.size)
    return is_trained[first] & is_trained[second]


def decisions_of_all_pairs(fit: Fit, values: Array) -> Array:
    """Put the machines' values (the last axis) among all pairs, in which a class without weight loses by 1."""
    if fit.trained_classes.size == fit.classes.size:
        return -values if fit.classes.size == 2 else values
    first, _ = pairs_of(fit.classes.size)
    every = np.zeros((*values.shape[:-1], 1)) + np.where(np.isin(first, fit.trained_classes), 1.0, -1.0)
    every[..., trained_pairs(fit)] = values
    return every


def class_scores(decisions: Array, n_classes: int) -> Array:
    """Return each class's votes, plus a fraction of its summed margin that is too small to outweigh one."""
    first, second = pairs_of(n_classes)
    entries = np.tile([1.0, -1.0], first.size), np.column_stack([first, second]).ravel(), 2 * np.arange(first.size + 1)
    sides = sparse.csr_array(entries, (first.size, n_classes))
    votes, totals = (np.where(decisions < 0, -1.0, 1.0) @ sides + n_classes - 1) / 2, decisions @ sides
    return votes + totals / (3 * (np.abs(totals) + 1))


def dual_coefficients(fit: Fit) -> Array:
    """Return ``dual_coef_``: for each support vector, its coefficients against the other classes in order."""
    machines, n = pair_machines(fit), fit.classes.size
    table = machines.pair_coefficients()
    assert table is not None
    assert machines.class_starts is not None
    if fit.trained_classes.size == n:
        return -table if n == 2 else table
    own, others = np.arange(fit.trained_classes.size).repeat(np.diff(machines.class_starts)), np.arange(len(table))
    rows = np.where(others[:, None] < own, fit.trained_classes[:-1, None], fit.trained_classes[1:, None] - 1)
    every = np.zeros((n - 1, own.size))
    np.put_along_axis(every, rows, table, axis=0)
    return every


def feature_weights(fit: Fit) -> Any:
    """Return ``coef_`` of a linear kernel, dense or sparse: one row per pair."""
    linear = pair_machines(fit).as_linear()
    assert linear is not None
    trained = trained_pairs(fit)
    entries = (
        np.full(len(linear), -1.0 if trained.size == 1 else 1.0),
        (np.flatnonzero(trained), np.arange(len(linear))),
    )
    return sparse.csr_array(entries, (trained.size, len(linear))) @ linear.weights
