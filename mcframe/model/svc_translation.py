"""Between scikit-learn's `SVC` and our estimator: its parameters, and the layout of its fitted attributes.

Programs and warning filters match some of scikit-learn's messages, so those begin with its words.
"""

import math
import numbers
import os
import warnings
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import check_random_state, compute_class_weight

from mcframe.engine.prediction.machines import KernelMachines
from mcframe.engine.prediction.matches import pairs_of
from mcframe.engine.training.fit import Fit
from mcframe.model.classifier import MulticlassClassifier, make
from mcframe.model.inputs import as_input_errors, require_finite
from mcframe.plugin.kernel import scale_gamma
from mcframe.runtime.arrays import Array, Rows, dense
from mcframe.runtime.errors import InputError, listing, unknown
from mcframe.runtime.threads import parallel_map, thread_count

#: scikit-learn's default for ``probability``, which means False.
UNSET = "deprecated"
#: The rows that a kernel function is given at a time. Its temporary arrays then stay in the cache.
_BLOCK_ROWS = 192
#: For each of its kernels, the name here and the parameters that it reads.
_KERNELS = {
    "linear": ("linear", ()),
    "poly": ("poly", ("degree", "gamma", "coef0")),
    "rbf": ("rbf", ("gamma",)),
    "sigmoid": ("tanh", ("gamma", "coef0")),
    "precomputed": ("precomputed", ()),
}


def wants_probabilities(svc: Any) -> bool:
    """Say whether ``probability`` is on."""
    return svc.probability != UNSET and bool(svc.probability)


def check_parameters(svc: Any) -> None:
    """Refuse a wrong value of a parameter that no component will see."""
    if not callable(svc.kernel) and not (isinstance(svc.kernel, str) and svc.kernel in _KERNELS):
        raise InputError(f"{unknown('kernel', svc.kernel, _KERNELS)} mcframe.make takes every installed kernel.")
    if svc.decision_function_shape not in ("ovr", "ovo"):
        raise unknown("decision_function_shape", svc.decision_function_shape, ("ovr", "ovo"))
    for name in ("shrinking", "break_ties", *(() if svc.probability == UNSET else ("probability",))):
        if not isinstance(getattr(svc, name), bool | np.bool_):
            raise InputError(f"{name} must be True or False, not {getattr(svc, name)!r}.")
    if not (isinstance(svc.cache_size, numbers.Real) and 0 < float(svc.cache_size) < math.inf):
        raise InputError(f"cache_size must be a number of megabytes above 0, not {svc.cache_size!r}.")
    if not (svc.class_weight is None or isinstance(svc.class_weight, dict) or svc.class_weight == "balanced"):
        raise InputError(f"class_weight must be None, 'balanced' or a dict, not {svc.class_weight!r}.")
    if svc.probability != UNSET:
        message = "The `probability` parameter is deprecated in scikit-learn 1.9. mcframe will go on taking it."
        warnings.warn(message, FutureWarning, stacklevel=3)


def sound_rows(X: Rows) -> Rows:
    """Return the rows, unless one is not finite or its square overflows, on which LIBSVM's arithmetic fails."""
    cells = (X := require_finite(X)).data if sparse.issparse(X) else X.ravel("K")
    if not math.isfinite(np.vdot(cells, cells)) and (largest := float(np.abs(require_finite(X)).max())) > 1e150:
        raise InputError(
            f"The dual coefficients or intercepts are not finite for values as large as {largest:.0e}: "
            "scale the features."
        )
    return X


def dense_values(values: Any) -> Array:
    """Return what a kernel function gave as an array."""
    return np.asarray(dense(values), dtype=float)


def values_by_blocks(kernel: Any, X: Any, Y: Any) -> Array | None:
    """Call a kernel function on a few rows of X at a time, on the idle threads.

    It gives None for few rows, and if a row's values turn out to depend on the rows that come with it.
    """
    if not (type(X) is type(Y) is np.ndarray and len(X) > 2 * _BLOCK_ROWS and len(X) * len(Y) > 2**20):
        return None
    try:
        few, more = dense_values(kernel(X[:8], Y)), dense_values(kernel(X[:24], Y))
        if not (few.shape == (8, len(Y)) and np.allclose(few, more[:8], 1e-6, 1e-9 * np.abs(few).max())):
            return None
    except Exception:  # The one call with all the rows raises it again, if it is due.
        return None
    out, step = np.empty((len(X), len(Y))), _BLOCK_ROWS
    parallel_map(
        lambda i: np.copyto(out[i : i + step], dense_values(kernel(X[i : i + step], Y))), range(0, len(X), step)
    )
    return out


def estimator_for(svc: Any, X: Rows, classifier: str, strength: str) -> MulticlassClassifier:
    """Build the unfitted estimator for these training rows. ``strength`` names the classifier's one parameter."""
    kernel, names = _KERNELS["precomputed" if callable(svc.kernel) else svc.kernel]
    options = {f"kernel__{name}": getattr(svc, name) for name in names}
    if isinstance(svc.gamma, str) and options.get("kernel__gamma") == "scale":
        options["kernel__gamma"] = scale_gamma(X)  # scikit-learn's does not count the rows by their weights.
    return make(
        "libsvm-votes",
        kernel=kernel,
        classifier=classifier,
        cache_mb=max(1, svc.cache_size),
        strategy__break_ties=svc.break_ties,
        strategy__probability=wants_probabilities(svc),
        solver__tol=svc.tol,
        solver__max_iter=None if svc.max_iter == -1 else svc.max_iter,
        **{f"classifier__{strength}": getattr(svc, strength)},
        **options,
    )


def threads() -> int:
    """Return every core, or as many as ``OMP_NUM_THREADS`` allows. joblib sets that in its workers."""
    limit = os.environ.get("OMP_NUM_THREADS", "")
    return max(1, min(int(limit), thread_count(None))) if limit.isdecimal() else thread_count(None)


def seed_of(random_state: Any) -> int:
    """Return the seed of the calibration folds. With no ``random_state`` a fit is repeatable all the same."""
    with as_input_errors():
        return 0 if random_state is None else int(check_random_state(random_state).randint(2**31 - 1))


def class_weights(class_weight: Any, classes: Array, y: Array) -> Array:
    """Return each class's weight. "balanced" counts the rows, and not their weights."""
    with as_input_errors():
        weights = compute_class_weight(class_weight, classes=classes, y=y) if class_weight else np.ones(classes.size)
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise InputError(f"class_weight must hold finite numbers that are not negative, not {class_weight!r}.")
    return weights


def row_weights(sample_weight: Any, labels: Array, classes: Array, cause: str) -> Array:
    """Return each row's weight, with a negative one as 0. ``cause`` begins the error if one class is left."""
    weights = np.ones(labels.size) if sample_weight is None else np.asarray(sample_weight, dtype=float)
    if weights.shape != labels.shape or not np.isfinite(weights).all():
        raise InputError(f"sample_weight needs one finite value for each of the {labels.size:,} rows.")
    left = classes[np.unique(labels[weights > 0])].tolist()
    if not left:
        raise InputError("Invalid input - all samples have zero or negative weights. Give two classes some weight.")
    if len(left) == 1:
        raise InputError(f"{cause}: only {listing(left)} has any weight, and a classifier needs two classes.")
    return weights.clip(0)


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
